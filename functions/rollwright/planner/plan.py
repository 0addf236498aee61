"""The planner's stages. Everything is judged before anything starts."""

from datetime import timedelta
from typing import NamedTuple

from rollwright.model.control import State
from rollwright.model.effects import Advance, Effect, Stop
from rollwright.model.events import Event
from rollwright.model.evidence import Read, Snapshot
from rollwright.model.operations import Kind
from rollwright.model.reasons import Decision
from rollwright.planner.admission import admit, propose
from rollwright.planner.ages import note_ages
from rollwright.planner.announcements import tell_of_wave
from rollwright.planner.canary import find_proof
from rollwright.planner.changes import notice_passing
from rollwright.planner.checks import want_checks
from rollwright.planner.cleanup import plan_cleanup
from rollwright.planner.deadline_notices import tell_of_deadlines
from rollwright.planner.endings import tell_of_ends, tell_of_lost_track, tell_of_returns
from rollwright.planner.exception_notes import note_freezes, note_pauses_by_tag
from rollwright.planner.explain import explain
from rollwright.planner.failures import apply_failures
from rollwright.planner.group_view import GroupView
from rollwright.planner.inventory import take_inventory
from rollwright.planner.lifecycle import advance
from rollwright.planner.making_way import make_way_for_expedited_image
from rollwright.planner.permits import forget_spent_permits
from rollwright.planner.publications import note_arrivals, note_publications, tell_if_quiet
from rollwright.planner.releases import choose_release
from rollwright.planner.reminders import remind
from rollwright.planner.scan_notices import tell_of_critical_findings, tell_of_images_kept_back
from rollwright.planner.second_tries import forget_old_suspicions
from rollwright.planner.spare import plan_publishing
from rollwright.planner.stack_rollbacks import leave_what_its_stack_brought_back
from rollwright.planner.stalls import tell_of_holds, tell_of_outages, tell_of_refusals
from rollwright.planner.updating import is_recalled, withhold_step_if_called_off
from rollwright.planner.view import View
from rollwright.planner.watching import tell_of_failing
from rollwright.planner.waves import advance_waves, set_stage
from rollwright.policy.model import Policy


class Plan(NamedTuple):
    state: State
    """To be stored before any effect is carried out. It has the new notices and events too."""
    decisions: dict[str, Decision]
    effects: tuple[Effect, ...]
    """Most urgent first: stops, rollbacks, other steps, then cleanups."""
    events: tuple[Event, ...]
    reads: tuple[Read, ...]
    """If there are any, the rest is provisional: add their answers to the snapshot, and plan again."""
    wake: timedelta | None
    """When to look again, sooner than the next sweep."""
    view: View
    """The fleet as it was planned, for reports."""


def plan(
    snapshot: Snapshot, state: State, policy: Policy, seed: str, *, starts_nothing: bool = False
) -> Plan:
    """The same arguments give the same plan, and are left as they were. New ids begin with `seed`."""
    view = take_inventory(snapshot, state, policy, seed)
    view.starts_nothing = starts_nothing
    listed = [group for group in view.groups.values() if not group.absent]
    note_freezes(view)
    note_pauses_by_tag(view)
    for wave in view.waves:
        if not wave.earlier:
            note_arrivals(view, wave)

    apply_failures(view, [failed for group in listed for failed in advance(view, group)])
    recalled = [group for group in listed if is_recalled(view, group)]
    apply_failures(view, [failed for group in recalled for failed in advance(view, group)])
    for group in listed:
        leave_what_its_stack_brought_back(view, group)
    note_ages(view, listed)

    while True:
        for wave in view.waves:
            choose_release(view, wave)
        for wave in view.waves:
            find_proof(view, wave)
            want_checks(view, wave)
        starts = propose(view)
        # A promotion gives the next wave its release. A failure at the last look takes one away.
        if not advance_waves(view):
            break

    for group in listed:
        withhold_step_if_called_off(view, group)
    admit(view, starts)
    # A plan that asks for reads is made again, so nobody would read its explanations and notices.
    if not view.reads:
        _conclude(view, listed)
    return _as_plan(view)


def _conclude(view: View, listed: list[GroupView]) -> None:
    for group in listed:
        make_way_for_expedited_image(view, group)
        group.decision = group.decision or explain(view, group)
        plan_cleanup(view, group)
        plan_publishing(view, group)
        if group.operation:
            notice_passing(group)

    for wave in view.waves:
        set_stage(view, wave)
    for wave in view.waves:
        tell_of_wave(view, wave)
    for wave in view.waves:
        if not wave.earlier:
            tell_of_ends(view, wave)
            forget_spent_permits(view, wave)
            note_publications(view, wave)
            tell_if_quiet(view, wave)
            tell_of_images_kept_back(view, wave)
    while view.lost_tracks:
        tell_of_lost_track(view, *view.lost_tracks.popitem())
    forget_old_suspicions(view)
    tell_of_returns(view)
    tell_of_failing(view)
    tell_of_refusals(view)
    tell_of_holds(view)
    tell_of_outages(view)
    tell_of_critical_findings(view)
    tell_of_deadlines(view)
    remind(view)


def is_stop_or_rollback(effect: Effect) -> bool:
    """It stops a failed update, or takes a group off a bad image."""
    return isinstance(effect, Stop) or (
        isinstance(effect, Advance) and effect.operation.kind is Kind.ROLL_BACK
    )


def _as_plan(view: View) -> Plan:
    def urgency(effect: Effect) -> tuple[bool, bool, bool, str]:
        return (
            not isinstance(effect, Stop),
            not is_stop_or_rollback(effect),
            not isinstance(effect, Advance),
            effect.group,
        )

    groups = view.groups.values()
    decisions = {group.key: group.decision for group in groups if group.decision}
    effects = tuple(sorted((group.effect for group in groups if group.effect), key=urgency))
    reads = tuple(sorted(view.reads.values(), key=lambda read: (read.priority, read.group)))
    return Plan(view.state(), decisions, effects, tuple(view.events), reads, view.wake, view)
