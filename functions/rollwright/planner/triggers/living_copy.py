"""The image that the group launches is gone, and the channel has a copy of it."""

from rollwright.model.images import labels
from rollwright.model.operations import Kind
from rollwright.model.reasons import Reason
from rollwright.planner.group_view import GroupView
from rollwright.planner.proposals import Proposal, new_operation
from rollwright.planner.view import View
from rollwright.planner.way_back import living_copy


def propose_living_copy(view: View, group: GroupView) -> Proposal | None:
    """The copy is the same release, so it needs no turn, approval or canary."""
    if group.avoids and group.avoids.reason == Reason.REFRESH_FAILED:
        # The move has failed. It is not tried again while the group waits for a newer release.
        return None
    listed = group.listed
    gone = {name: image for name, image in group.launches.items() if image.id in listed.gone}
    copies = {
        name: copy
        for name, image in gone.items()
        if (copy := living_copy(view, group, image)) and copy.release not in view.control.quarantine
    }
    # With instances on another release, an update would spread this one out of turn.
    if not copies or listed.image_parameter or (group.is_mixed and not listed.swaps_in_place):
        return None
    images, in_place = group.launches | copies, listed.swaps_in_place
    operation = new_operation(
        view, group, Kind.ROLL, Reason.IMAGE_GONE, images, group.launches, in_place=in_place
    )
    detail = f"{labels(gone)} is gone, so the group moves to the copy {labels(copies)}."
    then = "Since on-drift is set, a refresh may then replace the group's instances."
    effect = then if group.settings.on_drift else "No instance is replaced."
    return Proposal(group, operation, f"{detail} {effect}" if in_place else detail)
