"""Notes the exceptions that begin or end with no command: freezes, pauses by tag, and spent expedites."""

from collections.abc import Iterable

from rollwright.model.control import Track, channel_of_track
from rollwright.model.events import NotedFreeze, Order, StandingFreeze
from rollwright.planner.view import View
from rollwright.policy.freezes import Freeze
from rollwright.policy.moments import in_utc


def note_freezes(view: View) -> None:
    here = (freeze for freeze in view.policy.freezes if freeze.cloud in (None, view.snapshot.cloud))
    present = {_noted(freeze): freeze for freeze in here}
    known = {each.freeze: each.since for each in view.control.freezes}
    for gone in (each for each in known if each not in present):
        order = Order(known[gone], why=gone.why, until=gone.end)
        detail = f"The freeze {_when(gone)} was taken out of the policy."
        view.note("unfreeze", detail, freeze=gone, ends=order)
    for new in (each for each in present if each not in known):
        detail = f"The policy has a freeze {present[new]}{present[new].limits}."
        view.note("freeze", detail, freeze=new, why=new.why, until=new.end)
    view.control.freezes = tuple(StandingFreeze(each, known.get(each, view.now)) for each in present)


def note_pauses_by_tag(view: View) -> None:
    """A group that was not read stays as it was."""
    known = view.control.paused_by_tag
    paused = [key for key, g in view.groups.items() if (key in known if g.absent else g.settings.paused)]
    view.control.paused_by_tag = {key: known.get(key, view.now) for key in paused}
    for key in sorted(known.keys() - paused):
        view.note_on(
            key,
            "tag-resumed",
            "The group is no longer paused by the tag rollwright-paused.",
            ends=Order(known[key]),
        )
    for key in (each for each in paused if each not in known):
        view.note_on(key, "tag-paused", "The group is paused by the tag rollwright-paused.")


def end_expedites(view: View, name: str, track: Track, releases: Iterable[str]) -> None:
    """One command may have expedited a release on several tracks. It ends when the last is done with it."""
    channel = channel_of_track(name)
    for release in sorted(track.expedited.keys() & releases):
        ended = track.expedited[release].order
        track.expedited = {each: kept for each, kept in track.expedited.items() if each != release}
        others = (view.control.tracks | view.lost_tracks).items()
        if not any(release in other.expedited for key, other in others if channel_of_track(key) == channel):
            detail = f"{view.image_of(channel, release).label} is no longer expedited."
            view.note("expedite-ended", detail, channel, images=(release,), ends=ended)


def _noted(freeze: Freeze) -> NotedFreeze:
    return NotedFreeze(
        freeze.start.begins if freeze.start else None,
        freeze.end.ends if freeze.end else None,
        str(freeze.calendar or ""),
        tuple(freeze.channel_names),
        tuple(freeze.wave_words),
        str(freeze.reason or ""),
    )


def _when(freeze: NotedFreeze) -> str:
    dated = freeze.start and freeze.end and f"from {in_utc(freeze.start)} to {in_utc(freeze.end)}"
    return (dated or f"of the calendar {freeze.calendar}") + f" ({freeze.why})" * bool(freeze.why)
