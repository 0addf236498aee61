"""When a group is cleaned up: once its update is over, and again once its image is promoted or left."""

from rollwright.model.effects import CleanUp
from rollwright.model.groups import Group
from rollwright.model.images import releases_of
from rollwright.model.operations import Kind
from rollwright.model.phases import GroupState, is_trial
from rollwright.model.reasons import Action, Reason, nothing
from rollwright.planner.floating import image_to_pin
from rollwright.planner.group_view import GroupView
from rollwright.planner.pauses import pause_on
from rollwright.planner.relation import is_needed
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.enrolment import Settings


def plan_cleanup(view: View, group: GroupView) -> None:
    if group.absent or group.in_doubt:
        return
    unsettled = _unsettled_releases(view, group)
    group.cleanup_due |= not unsettled.issuperset(group.unsettled)
    group.unsettled = tuple(sorted(unsettled))
    if group.operation:
        return
    pin = image_to_pin(group)
    if (group.cleanup_due or group.listed.needs_cleanup or pin) and _may_clean_up(view, group):
        group.effect = CleanUp(group.key, pin)


def _may_clean_up(view: View, group: GroupView) -> bool:
    if group.cleanup_due and not group.settings.enrolled:
        return True
    decision = group.decision
    if group.must_leave and decision and decision.action is Action.WAIT:
        # Its rollback has yet to start, and needs the group as the failed update left it.
        return False
    # A pause starts nothing, but an operation that has ended still gives the group its own settings back.
    return group.cleanup_due or not pause_on(view, group)


def plan_last_cleanup(view: View, group: GroupView) -> GroupView:
    """A stand-in for a deleted group, kept until its templates and its published image are cleaned up."""
    record = group.record
    doubtful = _unsettled_releases(view, group).union(group.unsettled, view.control.quarantine)
    trusted = (each for each in (record.runs, *reversed(record.past)) if not releases_of(each) & doubtful)
    record.runs, record.channel = next(trusted, record.runs), ""
    last = GroupView(
        Group(group.key, record.name, record.scope, Settings()),
        record,
        GroupState(cleanup_due=True, refusal=group.refusal),
        nothing(Reason.UP_TO_DATE, "The group has been deleted."),
    )
    last.effect = CleanUp(group.key)
    return last


def is_owed_a_cleanup(state: GroupState) -> bool:
    """Whether a cleanup is due now, or will be once the group's image is promoted or left."""
    return state.cleanup_due or is_trial(state.phase) or bool(state.unsettled)


def has_leftovers(group: GroupView) -> bool:
    """Whether a cleanup that was owed is now planned, or its group has vanished from the listing."""
    is_over = isinstance(group.effect, CleanUp) and group.cleanup_due
    return is_owed_a_cleanup(group.stored) and (is_over or bool(group.record.missed))


def is_unsettled(view: View, group: GroupView) -> bool:
    """Whether the group is updating, or has an unproven or bad image that other groups must not launch."""
    return bool(group.operation or _unsettled_releases(view, group))


def _unsettled_releases(view: View, group: GroupView) -> set[str]:
    found = set(group.soak.rolled if group.soak else ())
    if (operation := group.operation) and operation.kind is Kind.ROLL and not operation.in_place:
        found.update(operation.releases)
    if group.settings.channel:
        found.update(group.must_leave, group.releases & view.control.quarantine.keys())
    # Its soak may have been cut short, or a quarantine lifted, and neither proves the image.
    kept = group.releases.intersection(group.unsettled) - found
    return found | {release for release in kept if _awaits_promotion(view, group, release)}


def _awaits_promotion(view: View, group: GroupView, release: str) -> bool:
    """The group's wave, or one before it, is still trying the release, or may be."""
    waves = (wave for own in group.waves for wave in own.first.onwards() if wave.number <= own.number)
    return any(_may_be_trying(view, wave, release) for wave in waves)


def _may_be_trying(view: View, wave: WaveView, release: str) -> bool:
    if wave.state.release == release:
        return not wave.state.done and bool(wave.state.canary or is_needed(view, wave))
    # A wave whose channel cannot be read cannot tell which release it is trying.
    return bool(wave.catalogue.problem) and release not in wave.state.promoted
