"""Which images a group goes back to."""

from collections.abc import Collection

from rollwright.model.images import Image, Images, labels
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import remedy_for_follower
from rollwright.planner.view import View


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
        is_at_hand = image in group.listed.launches and image.id not in group.listed.gone
        images[architecture] = image if is_at_hand else living_copy(view, group, image) or image
    return images


def living_copy(view: View, group: GroupView, image: Image) -> Image | None:
    """If the channel does not list the image: a copy that it does list, and that the group can launch."""
    release = view.release_of(group, image)
    if not release or any(each.id == image.id for each in release.images):
        return None
    return release.copy_in(group.listed.region, group.listed.owner)


def has_a_way_back(view: View, group: GroupView, leaving: Collection[str]) -> bool:
    """As far as can be told before the preflight. What an update replaces is not in the group's past yet."""
    operation = group.operation
    images = operation.before if operation else way_back(view, group, leaving)
    if not images or group.listed.image_parameter or not group.listed.reversible:
        return False
    unsound = {*leaving, *view.control.quarantine}
    return all(image.created and image.release not in unsound for image in images.values())


def whereabouts(view: View, group: GroupView, leaving: Collection[str]) -> str:
    """For a notice of failure: whether the group is back yet."""
    name, operation = view.name(group), group.operation
    if not operation and group.releases.isdisjoint(leaving):
        return f"{name} is back on {labels(group.launches)}."
    if not has_a_way_back(view, group, leaving):
        return f"{name} cannot go back. {why_no_way_back(group)}"
    images = operation.before if operation else way_back(view, group, leaving)
    return f"{name} is still rolling back to {labels(images or {})}."


def why_no_way_back(group: GroupView) -> str:
    return remedy_for_follower(group) or "The group has no earlier image to roll back to."
