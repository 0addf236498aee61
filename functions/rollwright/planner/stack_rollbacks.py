"""A failed stack update rolls back to the stack's last image, which the group may have left since."""

from msgspec import structs

from rollwright.model.images import labels, releases_of
from rollwright.model.phases import Active
from rollwright.model.reasons import Reason
from rollwright.planner.failures import hold_back, tell_of_second_return
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View


def leave_what_its_stack_brought_back(view: View, group: GroupView) -> None:
    """In the pass in which its operation ends, once any failure has given the group its hold."""
    ended = group.stored.phase
    if not isinstance(ended, Active) or group.operation or not group.settings.stack_parameter:
        return
    expected = releases_of(ended.operation.before) | releases_of(ended.operation.images)
    quarantined = view.control.quarantine.keys() - expected
    if not (bad := {name: image for name, image in group.launches.items() if image.release in quarantined}):
        return
    detail = f"The update of the group's stack was rolled back to {labels(bad)}, which is quarantined."
    if avoids := group.avoids:
        releases = tuple(sorted(releases_of(bad).union(avoids.releases)))
        group.hold = structs.replace(avoids, releases=releases, must_leave=True)
    else:
        hold_back(view, group, list(bad.values()), Reason.IMAGE_FAILED, detail, must_leave=True)
    view.note("redeployed", detail, group)
    tell_of_second_return(view, group, bad.values(), detail)
