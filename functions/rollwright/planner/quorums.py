"""The gates for groups that share a `one_at_a_time` name, such as the brokers of one Kafka cluster."""

from collections.abc import Iterator

from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.health import GroupHealth
from rollwright.model.operations import Kind
from rollwright.model.reasons import Action, Blocker, Decision, Reason, wait
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import failed_checks, firing_alarm, tally
from rollwright.planner.patience import ENDS_BY_ITSELF, wait_or_hold
from rollwright.planner.proposals import Proposal, Starts
from rollwright.planner.view import View


def no_peer_is_changing(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    if not (name := proposal.group.record.one_at_a_time):
        return None
    for peer in _peers(view, proposal.group):
        goes_first = peer in starts.waiting_to_go_back and proposal.operation.kind is not Kind.ROLL_BACK
        if goes_first or peer in starts.groups or _is_changing(view, peer):
            detail = (
                f"The group waits for {view.name(peer)}, since the groups of {name} change one at a time."
            )
            return wait(Reason.ONE_AT_A_TIME, detail)
        if peer.was_skipped:
            view.look_wider = True
            return peer.absent
    return None


def its_peers_are_well(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    """Every instance has to serve, since a quorum may have none to spare."""
    group, unread = proposal.group, None
    for peer in _peers(view, group):
        problem = _problem_of(view, peer)
        if isinstance(problem, Decision):
            # The others are asked about too, or the fleet would be planned again for each of them.
            unread = unread or problem
        elif problem:
            name = group.record.one_at_a_time
            detail = (
                f"The group waits until {view.name(peer)}, another group of {name}, is healthy. {problem}"
            )
            since = group.stall.since if group.stall else view.now
            return wait_or_hold(Blocker(Reason.PEER_UNWELL, detail, since), view.now)
    return unread


def _peers(view: View, group: GroupView) -> Iterator[GroupView]:
    return (peer for peer in view.quorums.get(group.record.one_at_a_time, ()) if peer is not group)


def _is_changing(view: View, peer: GroupView) -> bool:
    """Someone else's update counts too, until it has gone on for so long that the peer is held for it."""
    blocker = peer.listed.blocker
    if peer.operation:
        return True
    is_foreign = blocker and blocker.reason in ENDS_BY_ITSELF
    return bool(blocker and is_foreign and wait_or_hold(blocker, view.now).action is Action.WAIT)


def _problem_of(view: View, peer: GroupView) -> str | Decision:
    """Empty if the peer is well. A decision if that is yet to be read."""
    if unknown := peer.absent or (peer.decision if peer.in_doubt else None):
        return unknown.detail
    if (blocker := peer.listed.blocker) and blocker.reason in ENDS_BY_ITSELF:
        return blocker.detail
    if isinstance(health := view.read(ReadHealth(peer.key, Priority.START), GroupHealth), Decision):
        return (
            health
            if health.reason is Reason.DEFERRED
            else f"The health of {view.name(peer)} cannot be read. {health.detail}"
        )
    counted, size = tally(health.instances, health.time), peer.listed.size
    if health.alarms or counted.down:
        return firing_alarm(health) or failed_checks(counted, size)
    lacking = max(size - len(counted.serving), peer.listed.missing)
    return f"Instances that are not yet healthy and in service: {lacking}." if lacking else ""
