"""The group's instances were launched with other settings than it has now."""

from rollwright.model.operations import Kind
from rollwright.model.reasons import Decision, Reason
from rollwright.planner.changes import has_launch_drift, tag_change
from rollwright.planner.gates import edits_have_settled
from rollwright.planner.group_view import GroupView
from rollwright.planner.proposals import Proposal, new_operation
from rollwright.planner.view import View


def propose_refresh_for_drift(view: View, group: GroupView) -> Proposal | Decision | None:
    # A change of tags goes first. If that replaces the instances, it mends the drift too.
    if not has_launch_drift(group) or tag_change(group):
        return None
    operation = new_operation(view, group, Kind.REFRESH, Reason.LAUNCH_DRIFT, group.launches)
    detail = "The group's launch settings changed, so its instances are replaced."
    return edits_have_settled(view, group) or Proposal(group, operation, detail)
