"""The fields that an event has about an update and its images."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rollwright.model.events import NotedImage
from rollwright.model.images import Image, Images, releases_of
from rollwright.model.operations import Operation
from rollwright.planner.group_view import GroupView

if TYPE_CHECKING:
    from rollwright.planner.view import View


def of_update(view: "View", group: GroupView, operation: Operation) -> dict[str, Any]:
    return {
        "images": operation.releases_to_note,
        "target": _in_group(view, group, operation.images),
        "previous": _in_group(view, group, operation.before if operation.kind.changes_image else {}),
        "kind": str(operation.kind),
        "reason": str(operation.reason),
        "began": operation.created,
        "expedited": operation.expedited,
    }


def of_verdict(
    view: "View", group: GroupView, releases: Iterable[str], operation: Operation | None
) -> dict[str, Any]:
    """A verdict that comes after the update has ended still says what the group ran before."""
    judged = tuple(releases)
    earlier = (each for each in reversed(group.record.past) if releases_of(each).isdisjoint(judged))
    return {"images": judged} | ({} if operation else {"previous": _in_group(view, group, next(earlier, {}))})


def of_releases(view: "View", about: GroupView | str, releases: Iterable[str]) -> tuple[NotedImage, ...]:
    """For a group that has one of them, the image is the group's own copy."""
    stream, own = (about, ()) if isinstance(about, str) else (about.record.stream, about.listed.launches)
    copies = {image.release: image for image in own}
    return tuple(_noted(view, stream, copies.get(each) or view.image_of(stream, each)) for each in releases)


def _in_group(view: "View", group: GroupView, images: Images) -> tuple[NotedImage, ...]:
    return tuple(_noted(view, group.record.stream, image) for _, image in sorted(images.items()))


def _noted(view: "View", stream: str, image: Image) -> NotedImage:
    return NotedImage(image.id, image.name, image.source, view.published(stream, image))
