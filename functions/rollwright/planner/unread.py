"""An update whose instances cannot be read. The cloud would go on replacing them with nobody to judge."""

from rollwright.model.evidence import Priority, ReadUpdate
from rollwright.model.operations import Blame, Failure, Kind, Operation
from rollwright.model.reasons import Action, Decision, Reason
from rollwright.model.updates import UpdateState, UpdateStatus
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import LAG, TO_ANSWER
from rollwright.planner.view import ASKED, View


def judge_unread(view: View, group: GroupView, operation: Operation, unread: Decision) -> Failure | Decision:
    """`unread` says why there is no status. A failure is the group's: nothing tells against the image."""
    if unread.reason is not Reason.ERROR or operation.kind not in (Kind.ROLL, Kind.REFRESH):
        return unread
    # The group has stalled since the first of the reads that have failed in a row.
    lasted = view.now - (group.stall.since if group.stall else view.now)
    if lasted < (LAG if unread.action is Action.HOLD else TO_ANSWER):
        view.wake_in(LAG)
        return unread
    # This read needs no health signal. If it fails too, or the update is over, there is nothing to stop.
    status = view.read(ReadUpdate(group.key, Priority.WAY_BACK, operation, stopping=True), UpdateStatus)
    if isinstance(status, UpdateStatus) and status.state is UpdateState.RUNNING:
        return Failure(Blame.GROUP, f"The health of the new instances could not be read. {unread.detail}")
    return ASKED if status is ASKED else unread
