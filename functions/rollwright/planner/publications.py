"""When each track's images were published, and the notice for a build that has gone quiet."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import pairwise, takewhile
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
    """An image may be tagged for its channel days after it was built, and no API says when.

    A new image came after the last look that did not find it, so that look stands for its publication.
    """
    if first.catalogue.problem or not first.follows_its_channel:
        return
    track = view.control.tracks[first.track]
    latest = max(track.published.values(), default=None)
    for release in takewhile(lambda each: not latest or each.rank > latest, reversed(first.by_rank)):
        joined = max(release.rank, track.looked or release.rank)
        if joined > (release.images[0].created or joined) and release.id not in track.joined:
            track.joined = track.joined | {release.id: joined}
    # Whole hours keep this to one write an hour. An answer may be a minute old.
    if view.policy.channel(first.channel).patch_within and not view.snapshot.skipped:
        track.looked = (view.now - LAG).replace(minute=0, second=0, microsecond=0)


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


def _lacked(view: View, wave: WaveView | None) -> Iterator[str]:
    """The releases from which the groups' `patch_within` runs."""
    while wave:
        yield from (missing.release for group in wave.groups if (missing := missing_patch(view, group)))
        wave = wave.later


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
        f"It usually gets one every {spoken(usual)}, so its build may have broken. The newest is "
        f"{newest.label}, from {in_utc(newest.rank)}. Rollwright looks among {first.catalogue.source}."
    )
    view.note("quiet", f"{title}.", first.channel, images=(newest.id,))
    status = view.command("status", first.channel)
    view.tell("quiet", title, body, status, about=first.channel, images=newest.images[:1])
