"""Offers each idle group its work, takes the proposals through their gates, and starts those that pass."""

from collections.abc import Iterable
from itertools import chain

from msgspec import structs

from rollwright.model.effects import Advance
from rollwright.model.operations import Kind
from rollwright.model.phases import Starting
from rollwright.model.reasons import Action, Decision, Reason, hold, nothing
from rollwright.model.trials import Trial
from rollwright.planner import gates
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import ABOUT_THE_IMAGE, accept_images, contested, held, review_hold
from rollwright.planner.moved_images import trace_images
from rollwright.planner.patience import SOON
from rollwright.planner.pauses import pause_on
from rollwright.planner.proposals import Proposal, Starts
from rollwright.planner.queueing import in_turn
from rollwright.planner.relation import due_releases
from rollwright.planner.renewals import due_renewal
from rollwright.planner.second_tries import lift_hold_once_well
from rollwright.planner.steps import watch_its_end
from rollwright.planner.triggers import TRIGGERS, Trigger
from rollwright.planner.triggers.image import propose_roll
from rollwright.planner.triggers.living_copy import propose_living_copy
from rollwright.planner.triggers.rollback import note_if_it_has_left, propose_rollback
from rollwright.planner.view import ASKED, View
from rollwright.planner.watching import end_watch


def propose(view: View) -> Starts:
    """Each idle group that has work, or is kept from it, gets a decision. No group changes its phase."""
    starts, wanting, others = Starts(), list[GroupView](), list[GroupView]()
    for group in view.groups.values():
        group.due = due_releases(view, group)
        if group.operation:
            starts.count(group, group.operation)
            starts.stand_as_canary(group, group.operation)
        elif not group.in_doubt:
            wants = group.due or group.hold or group.record.unapplied or due_renewal(view, group)
            (wanting if wants else others).append(group)
    for group in chain(in_turn(view, wanting, starts), others):
        group.decision, group.obstacles = None, {}
        group.decision = _decide_absent(view, group, starts) if group.absent else _decide(view, group, starts)
    return starts


def admit(view: View, starts: Starts) -> None:
    for channel in view.control.last_starts.keys() - view.channels:
        del view.control.last_starts[channel]
    for proposal in starts.admitted:
        group, prepared = proposal.group, proposal.prepared
        assert prepared
        for wave in proposal.waves:
            wave.state.started = True
        for wave in proposal.proves:
            wave.state.canary = group.key
        operation = structs.replace(proposal.operation, token=prepared.token, steps=prepared.steps)
        if operation.kind is not Kind.RETAG:
            view.control.last_starts[group.record.channel] = view.now
        if operation.kind is Kind.ROLL and not operation.in_place:
            _begin_trial(view, proposal)
        group.move(Starting(operation=operation, interrupted=group.soak, since=view.now))
        group.effect, group.percent, group.cleanup_due = Advance(group.key, operation, is_start=True), 0, True
        if prepared.changes_soon:
            view.wake_in(SOON)
        elif prepared.steps.sizes:
            watch_its_end(view, operation, view.now)
        if prepared.restore is not None:
            group.record.restore = prepared.restore
        view.shared = view.shared | prepared.shared
        view.note(operation.kind, proposal.detail, group, operation)
        if prepared.left_to_do:
            title = f"The {operation.kind} of {view.name(group)} needs a manual step"
            view.tell("held", title, prepared.left_to_do, about=group)


def _begin_trial(view: View, proposal: Proposal) -> None:
    group, releases, suspects = proposal.group, tuple(proposal.operation.releases), view.control.suspects
    before = proposal.usual, proposal.ill, proposal.powers_off
    end_watch(view, group)
    group.trial = Trial(releases, view.now, *before, proposal.second_try)
    for release in suspects.keys() & releases if proposal.second_try else ():
        suspects[release] = structs.replace(suspects[release], group=group.key)


def _decide(view: View, group: GroupView, starts: Starts) -> Decision | None:
    if not group.settings.enrolled:
        return nothing(Reason.UP_TO_DATE, "The group has opted out.")
    # Images are traced only in a group that need not go back. Its stack's rollback may have changed them.
    note_if_it_has_left(group)
    if untraced := trace_images(view, group):
        return untraced
    going_back = _try(view, group, (propose_rollback,), starts)
    if going_back and going_back.action is Action.WAIT:
        starts.waiting_to_go_back.add(group)
    if going_back and going_back.action is not Action.HOLD:
        return going_back
    if group.settings.problem:
        return hold(Reason.BAD_TAG, group.settings.problem)
    review_hold(view, group)
    if group.is_held and group.is_to_be_tried_again and not group.must_leave:
        lift_hold_once_well(view, group)
    stays = (going_back or held(group)) if group.is_held else None
    if stays and stays.reason not in ABOUT_THE_IMAGE:
        return _unless_it_moves(view, group, stays, starts)
    if put_back := contested(view, group):
        return _unless_it_moves(view, group, put_back, starts)
    accept_images(view, group)
    if paused := pause_on(view, group):
        return stays or paused
    return _try(view, group, TRIGGERS, starts) or stays


def _unless_it_moves(view: View, group: GroupView, stays: Decision, starts: Starts) -> Decision:
    """A held group must still be able to launch. So if its image is gone, it may move to a copy of it."""
    if not group.listed.swaps_in_place or group.must_leave or pause_on(view, group):
        return stays
    moves = _try(view, group, (propose_living_copy,), starts)
    return moves if moves and (moves.action is Action.ROLL or moves.reason is Reason.DEFERRED) else stays


def _decide_absent(view: View, group: GroupView, starts: Starts) -> Decision | None:
    """The gates find out whether it is the turn of a group that the event was not about."""
    if group.was_skipped and not pause_on(view, group):
        _try(view, group, (propose_roll,), starts)
    return group.absent


def _try(view: View, group: GroupView, triggers: Iterable[Trigger], starts: Starts) -> Decision | None:
    """The decision of the first proposal that passes its gates, or else why the first one was stopped."""
    first = None
    for trigger in triggers:
        found = trigger(view, group)
        decision = _through_gates(view, found, starts) if isinstance(found, Proposal) else found
        if decision and decision.action not in (Action.WAIT, Action.HOLD):
            return decision
        if decision and isinstance(found, Proposal):
            group.obstacles[found.operation.reason] = decision
        # Later gates can see here what stopped an earlier trigger.
        first = group.decision = first or decision
    group.decision = None
    return first


def _through_gates(view: View, proposal: Proposal, starts: Starts) -> Decision:
    operation = proposal.operation
    # A change in place replaces no instance, so it takes the gates of a retag.
    kind = Kind.RETAG if operation.in_place else operation.kind
    for gate in gates.GATES[kind]:
        if stopped := gate(view, proposal, starts):
            return stopped
    for gate in gates.GATES_THAT_READ[kind]:
        if stopped := gate(view, proposal, starts):
            _keep_its_place(proposal, stopped, starts)
            return stopped
    starts.reserve(proposal)
    starts.admitted.append(proposal)
    return Decision(Action(operation.kind), Reason(operation.reason), proposal.detail)


def _keep_its_place(proposal: Proposal, stopped: Decision, starts: Starts) -> None:
    """A group keeps its slot while the cloud is asked about it, so that no more are asked than can start.

    Asking one by one would take a round for each group that is refused. So a group that was held last time
    keeps no slot, and each new refusal lets one more group be asked at once.
    """
    was_held = proposal.group.stall is not None
    if stopped.reason is not Reason.DEFERRED:
        starts.turned_away += not was_held
    elif stopped is not ASKED or not (was_held or starts.turned_away):
        starts.reserve(proposal)
    elif not was_held:
        starts.turned_away -= 1
