"""The gate for the policy's freezes. A rollback, an expedited image and a move in place pass it."""

from rollwright.model.evidence import CalendarState, Priority, ReadCalendar
from rollwright.model.reasons import Decision, Reason, wait
from rollwright.planner.group_view import GroupView
from rollwright.planner.proposals import Proposal, Starts
from rollwright.planner.view import View
from rollwright.policy.freezes import Freeze
from rollwright.policy.moments import in_utc


def freezes_over(view: View, group: GroupView) -> list[Freeze]:
    """Those that concern the group and have not ended. Dates come first, since a calendar costs a call."""
    channel, cloud = group.settings.channel, view.snapshot.cloud
    words = view.policy.channel(channel).wave_words(group.settings.wave)
    found = (f for f in view.policy.freezes if not f.has_ended(view.now) and f.covers(cloud, channel, words))
    return sorted(found, key=lambda freeze: bool(freeze.calendar))


def it_is_not_frozen(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    if not view.policy.freezes or proposal.operation.expedited or proposal.operation.in_place:
        return None
    for freeze in freezes_over(view, proposal.group):
        if freeze.calendar and (closed := _if_closed(view, proposal, freeze)):
            return closed
        if not freeze.calendar and freeze.has_begun(view.now):
            return wait(Reason.FROZEN, f"The group is frozen {freeze}.")
    return None


def _if_closed(view: View, proposal: Proposal, freeze: Freeze) -> Decision | None:
    assert freeze.calendar
    state = view.read(ReadCalendar(proposal.group.key, Priority.START, freeze.calendar), CalendarState)
    if isinstance(state, CalendarState):
        if state.is_open:
            return None
        until = f" The calendar opens on {in_utc(state.changes)}." if state.changes else ""
        return wait(Reason.FROZEN, f"The group is frozen {freeze}.{until}")
    if state.reason is Reason.DEFERRED:
        return state
    proposal.group.waits_for_a_remedy = True
    cause = f"The calendar {freeze.calendar} cannot be read, so it counts as closed. {state.detail}"
    return wait(Reason.FROZEN, cause)
