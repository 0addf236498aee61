"""Since when a group has lacked an image of its channel."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from rollwright.model.images import Image
from rollwright.planner.group_view import GroupView
from rollwright.planner.severity import objection_to
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView


class MissingPatch(NamedTuple):
    published: datetime
    release: str


def missing_patch(view: View, group: GroupView) -> MissingPatch | None:
    """The earliest good image that is newer than what some instance runs, counting spared instances.

    It is the earliest, or else a daily build would put off the deadline of a stuck group for ever.
    """
    images = group.listed.all_images
    missing = (each for wave in group.waves for each in _missing(view, group, wave, images))
    return min(missing, default=None)


def _missing(view: View, group: GroupView, wave: WaveView, images: set[Image]) -> Iterator[MissingPatch]:
    first, track = wave.first, view.control.tracks[wave.track]
    for image in (each for each in images if each.architecture == first.architecture):
        rank = view.rank(group, image)
        place = bisect_right(first.by_rank, rank, key=lambda release: release.rank) if rank else 0
        newer = islice(first.by_rank, place, None)
        if release := next((each for each in newer if _is_good(view, wave, each.id, image)), None):
            yield MissingPatch(track.publication(release.id, release.rank), release.id)
            # An image that a cleanup job has deleted since came earlier still.
            for key, time in track.published.items():
                if (not rank or time > rank) and key != image.release and _is_good(view, wave, key, image):
                    yield MissingPatch(track.publication(key, time), key)


def _is_good(view: View, wave: WaveView, release: str, running: Image) -> bool:
    """An unscanned release counts as good. Otherwise turning Inspector off would put off every deadline."""
    objection = wave.bar_on(release) or objection_to(view, wave, release, [running])
    return release not in view.control.quarantine and not (objection and objection.finding)
