"""The images of a channel that are newer than a group's, and that it does not get."""

from collections.abc import Iterator

from rollwright.model.images import Image, PassedOver, releases_of
from rollwright.planner.group_view import GroupView
from rollwright.planner.releases import is_old_enough, newest_quarantined
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.values import spoken

_NAMED = 3


def passed_over(view: View, group: GroupView) -> list[PassedOver]:
    """The newest few, without those that the group has or that its wave's release overtakes."""
    found = []
    past = {release for images in group.record.past for release in releases_of(images)}
    had = group.releases.union(past if group.must_leave else ())
    for wave in group.waves:
        own = group.launches.get(wave.architecture)
        least = wave.release.images[0].created if wave.release else None
        dates = [date for date in (least, own.created if own and least else None) if date]
        if wave not in view.passed_over:
            view.passed_over[wave] = sorted(_in_wave(view, wave), key=lambda each: _age(view, each.image))
        found += [
            each
            for each in view.passed_over[wave][-_NAMED:]
            if each.image.release not in had
            and not (own and each.image.release in past and view.is_newer(group, own, each.image.created))
            and all(date < (each.image.created or view.now) for date in dates)
        ]
    return list(dict.fromkeys(reversed(found)))[:_NAMED]


def _age(view: View, image: Image) -> tuple[float, str]:
    return (image.created or view.now).timestamp(), image.id


def _in_wave(view: View, wave: WaveView) -> Iterator[PassedOver]:
    catalogue, architecture = wave.catalogue, wave.architecture
    followed = {each.architecture for each in view.waves if each.channel == wave.channel}
    ours = {release.id for release in catalogue.releases if release.architecture == architecture}
    listed = [e for e in catalogue.passed_over if e.architecture in ("", architecture)]
    yield from (each for each in listed if each.image.release not in ours)
    explained = {each.image.release for each in listed}
    least, newest_bad = view.policy.channel(wave.channel).min_age, newest_quarantined(view, wave)
    for release in catalogue.releases:
        if release.id not in ours:
            # Another architecture's image is worth naming only if no group of the channel can take it.
            if release.architecture not in followed and release.id not in explained:
                yield PassedOver(release.images[0], f"is for {release.architecture}")
            continue
        if release.id in view.control.quarantine:
            yield PassedOver(release.images[0], "is quarantined")
        elif objection := wave.bar_on(release.id):
            yield PassedOver(release.images[0], str(objection))
        elif not is_old_enough(view, wave, release):
            yield PassedOver(release.images[0], f"is younger than the channel's min_age of {spoken(least)}")
        elif newest_bad and release.rank < newest_bad and release.id not in wave.first.state.promoted:
            yield PassedOver(release.images[0], "was skipped for a newer image, which failed")
