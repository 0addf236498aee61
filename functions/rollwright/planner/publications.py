"""When each track's images were published, and the notice for a build that has gone quiet."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import pairwise
from statistics import median

from rollwright.planner.patching import missing_patch
from rollwright.planner.patience import LAG
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.moments import in_utc
from rollwright.policy.values import spoken

_DAYS_KEPT = 12
"""Of those on which an image was published."""
_ARRIVALS_KEPT = 50
"""An older image that no group lacks counts as published when it was built."""
_DAYS_FOR_A_HABIT = 4
_LONG_WEEKEND = timedelta(days=4, hours=12)


def note_arrivals(view: View, first: WaveView) -> None:
    """An image may enter its channel days after it was built, by a parameter or by a tag.

    Only an event says when a tag was set. A tag that was changed after the image had been seen in the
    channel cannot be what brought it there.
    """
    if first.catalogue.problem or not (newest := first.newest) or not first.follows_its_channel:
        return
    track = view.control.tracks[first.track]
    if track.published and newest.id not in track.published:
        track.found = view.now
    ids, found = {image.id for image in newest.images}, track.found
    tagged = (time for image, time in view.snapshot.tagged if image in ids and found and time <= found + LAG)
    joined = max([newest.rank, *tagged])
    if joined > (newest.images[0].created or joined) and newest.id not in track.joined:
        track.joined = track.joined | {newest.id: joined}


def note_publications(view: View, first: WaveView) -> None:
    """Cleanup jobs delete old images, so the catalogue alone does not tell when they came.

    An image that goes while it is the newest was withdrawn, and is forgotten.
    """
    if first.catalogue.problem or not first.newest or not first.follows_its_channel:
        return
    track, newest = view.control.tracks[first.track], first.newest.rank
    known = {release: time for release, time in track.published.items() if time < newest}
    known |= {release.id: release.rank for release in first.by_rank}
    lacked = set(_lacked(view, first)) if view.policy.channel(first.channel).patch_within else set()
    kept = {first.newest.id, *lacked, *(release for release, _ in _first_of_each_day(known))}
    track.published = {release: time for release, time in known.items() if release in kept}
    kept.update(release.id for release in first.by_rank[-_ARRIVALS_KEPT:])
    track.joined = {release: time for release, time in track.joined.items() if release in kept}


def _first_of_each_day(published: dict[str, datetime]) -> list[tuple[str, datetime]]:
    by_day: dict[date, tuple[str, datetime]] = {}
    for release, time in sorted(published.items(), key=lambda pair: pair[::-1]):
        by_day.setdefault(time.date(), (release, time))
    return list(by_day.values())[-_DAYS_KEPT:]


def _lacked(view: View, first: WaveView) -> Iterator[str]:
    """The releases from which the groups' `patch_within` runs."""
    groups = (group for wave in first.onwards() for group in wave.groups)
    return (missing.release for group in groups if (missing := missing_patch(view, group)))


def tell_if_quiet(view: View, first: WaveView) -> None:
    track, newest = view.control.tracks[first.track], first.newest
    if first.catalogue.problem or not newest or view.starts_nothing or track.quiet_after == newest.id:
        return
    times = [time for _, time in _first_of_each_day(track.published)]
    if len(times) < _DAYS_FOR_A_HABIT:
        return
    gaps = sorted((later - earlier).total_seconds() for earlier, later in pairwise(times))
    usual, quiet = timedelta(seconds=median(gaps)), view.now - newest.rank
    # The longest gap may have been a broken build too, so the next longest shows what is normal.
    if quiet <= max(2.5 * usual, timedelta(seconds=1.5 * gaps[-2]), _LONG_WEEKEND):
        return
    track.quiet_after = newest.id
    has_others = any(wave.channel == first.channel and wave.track != first.track for wave in view.waves)
    image = f"{first.architecture} image" if has_others else "image"
    title = f"{first.channel} has had no new {image} for {quiet.days} days"
    body = (
        f"The channel usually gets an image every {spoken(usual)}, so the image build may have broken. The "
        f"newest image is {newest.label}, from {in_utc(newest.rank)}. Rollwright looks among "
        f"{first.catalogue.source}."
    )
    view.note("quiet", f"{title}.", first.channel, images=(newest.id,))
    status = view.command("status", first.channel)
    view.tell("quiet", title, body, status, about=first.channel, images=newest.images[:1])
