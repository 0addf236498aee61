"""Which release a group is meant to have, and whether it is behind or ahead of it."""

from enum import Enum, auto

from rollwright.model.images import Release
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView


class VersionRelation(Enum):
    ON = auto()
    BEHIND = auto()
    AHEAD = auto()
    """It has a newer image, or one that a parameter gives it. It is not moved."""


def relation(view: View, group: GroupView, release: Release) -> VersionRelation:
    architecture, wanted = release.architecture, release.id
    others = [i for i in group.images if i.architecture == architecture and i.release != wanted]
    if not others:
        return VersionRelation.ON
    if group.listed.image_parameter:
        is_ahead = any(image in others for image in group.listed.launches)
    else:
        is_ahead = not release.forced and any(view.is_newer(group, image, release.rank) for image in others)
    return VersionRelation.AHEAD if is_ahead else VersionRelation.BEHIND


def is_behind(view: View, group: GroupView, release: Release | None) -> bool:
    return release is not None and relation(view, group, release) is VersionRelation.BEHIND


def has_it(view: View, group: GroupView, release: Release) -> bool:
    """A group that launches the release does not count while all its instances are spared."""
    return relation(view, group, release) is VersionRelation.ON and not group.is_all_spared


def target(view: View, group: GroupView, wave: WaveView) -> Release | None:
    """The group's own pin, or else its wave's release."""
    pinned = view.pinned(group.key, wave)
    if pinned is None:
        return wave.release
    return next((release for release in pinned if release.id not in view.control.quarantine), None)


def due_releases(view: View, group: GroupView) -> dict[WaveView, Release]:
    """The targets that the group is behind."""
    targets = ((wave, target(view, group, wave)) for wave in group.waves)
    return {wave: release for wave, release in targets if release and is_behind(view, group, release)}


def coming_from(view: View, group: GroupView) -> WaveView | None:
    """The earlier wave that is working on an image which this group will get."""
    for own in group.waves if group.key not in view.control.pins else ():
        wave = own.earlier
        while wave:
            if is_behind(view, group, wave.release) and not own.bar_on(wave.state.release):
                return wave
            wave = wave.earlier
    return None


def is_needed(view: View, wave: WaveView) -> bool:
    """Whether any group, in this wave or a later one, has yet to get this wave's release."""
    release = wave.release or next((r for r in wave.catalogue.releases if r.id == wave.state.release), None)
    return any(
        group.key not in view.control.pins and is_behind(view, group, release)
        for each in wave.onwards()
        for group in each.groups
    )
