"""The group has an image that failed in it, or that an operator rolled back."""

from collections.abc import Collection

from msgspec import structs

from rollwright.model.images import Images, labels
from rollwright.model.operations import Kind
from rollwright.model.reasons import Decision, Reason, hold
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import remedy_for_follower
from rollwright.planner.pauses import pause_on
from rollwright.planner.proposals import Proposal, new_operation
from rollwright.planner.view import View


def propose_rollback(view: View, group: GroupView) -> Proposal | Decision | None:
    if not (avoids := group.avoids) or not avoids.must_leave:
        return None
    if not group.releases.intersection(avoids.releases):
        group.hold = structs.replace(avoids, must_leave=False)
        return None
    # An operator's own rollback passes an operator's pause, but not the tag.
    if (paused := pause_on(view, group)) and (group.settings.paused or avoids.reason != Reason.ROLLED_BACK):
        return paused
    if not (images := way_back(view, group, avoids.releases)):
        cause = remedy_for_follower(group) or "It has no earlier image to go back to."
        return hold(Reason.NO_WAY_BACK, f"{cause} {avoids.detail}")
    operation = new_operation(view, group, Kind.ROLL_BACK, Reason.GOING_BACK, images, group.launches)
    return Proposal(group, operation, f"It goes back to {labels(images)}.")


def way_back(view: View, group: GroupView, leaving: Collection[str]) -> Images | None:
    """What it ran before these releases. An architecture that is not affected stays as it is."""
    if group.listed.image_parameter:
        return None
    images = dict(group.launches)
    for architecture in {i.architecture for i in group.images if i.release in leaving} & images.keys():
        had = [past[architecture] for past in reversed(group.record.past) if architecture in past]
        if (launched := images[architecture]).release not in leaving:
            # Only instances are left to take back. If it launches something new, that is someone's fix.
            left = (i for i in group.images if i.architecture == architecture and i.release in leaving)
            is_earlier = all(view.is_newer(group, image, view.rank(group, launched)) for image in left)
            had = [launched] if is_earlier else [image for image in had if image.release == launched.release]
        sound = (i for i in had if i.release not in leaving and i.release not in view.control.quarantine)
        if not (image := next(sound, None)):
            return None
        images[architecture] = image
    return images
