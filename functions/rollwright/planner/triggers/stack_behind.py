"""The group went back without its stack, whose parameter still names the image that it left."""

from rollwright.model.evidence import Prepared, Priority, ReadPreflight, ReadStack, StackState
from rollwright.model.images import labels, releases_of
from rollwright.model.operations import Kind
from rollwright.model.reasons import Decision, Reason
from rollwright.planner.group_view import GroupView
from rollwright.planner.proposals import Proposal, new_operation
from rollwright.planner.view import ASKED, View


def propose_stack_update(view: View, group: GroupView) -> Proposal | Decision | None:
    record, avoids, launched = group.record, group.avoids, releases_of(group.launches)
    left = set(record.stack_releases).intersection(avoids.releases if avoids else ()) - launched
    if not left or not group.settings.stack_parameter or record.stack_tried == record.stack_releases:
        return None
    if group.cleanup_due:
        # The cleanup may bring the stack into line without an update.
        return None
    stack = view.read(ReadStack(group.key, Priority.START), StackState)
    if not isinstance(stack, StackState):
        return ASKED if stack is ASKED else None
    if any(image.id == stack.image for image in group.listed.launches):
        record.stack_releases = sorted(launched)
        return None
    operation = new_operation(view, group, Kind.REFRESH, Reason.STACK_BEHIND, group.launches)
    found = view.read(ReadPreflight(group.key, Priority.START, operation), object)
    if not isinstance(found, Prepared):
        # People were told when it went back, and its hold says more than this obstacle would.
        return ASKED if found is ASKED else None
    detail = (
        "The group's stack still names the image that was rolled back, so the stack's parameter is set to "
        f"{labels(group.launches)}."
    )
    return Proposal(group, operation, detail)
