"""Each image's way through the waves of its channel, from the history."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from rollwright.model.events import Event
from rollwright.model.operations import Kind
from rollwright.report.document import Mark, Outcome, Rollout, WaveTimeline
from rollwright.report.sources import Sources, group_name
from rollwright.report.updates import with_kinds

FAILURES = frozenset({"failed", "suspected", "inconclusive", "failing"})
_MARKED = FAILURES | {"approve", "check", "expedite", "rollback", "retry", "quarantined", "withdrawn"}
_ENDS = {"finished": Outcome.FINISHED, "superseded": Outcome.SUPERSEDED, "stopped": Outcome.STOPPED}
_OF_A_ROLLOUT = _MARKED | {*_ENDS, Kind.ROLL, "abandoned", "promoted"}


def rollouts(sources: Sources, since: datetime) -> Iterator[Rollout]:
    """Those in which something happened in the period. Proving an image that groups run already is none."""
    unended = {release for track in sources.control.tracks.values() for release in track.announced}
    for (channel, release), events in _by_image(sources.events).items():
        is_rollout = any(event.group or event.event in _MARKED for event in events)
        if is_rollout and (events[-1].time >= since or release in unended):
            yield _rollout(sources, channel, release, events, release in unended)


def _by_image(events: list[Event]) -> dict[tuple[str, str], list[Event]]:
    """By channel and release. The start of a rollback goes with the image that the group leaves."""
    found: dict[tuple[str, str], list[Event]] = defaultdict(list)
    rolled: dict[str, tuple[str, ...]] = {}
    for event, kind in with_kinds(events):
        releases = event.images
        if event.event == Kind.ROLL_BACK:
            kept = {image.release for image in event.target}
            left = tuple(image.release for image in event.previous if image.release not in kept)
            releases = left or rolled.get(event.group, ())
        elif event.event not in _OF_A_ROLLOUT:
            continue
        elif event.event == Kind.ROLL:
            rolled[event.group] = releases
        elif event.group and event.event not in _MARKED and kind != Kind.ROLL:
            continue
        elif event.event == "failed" and not releases and kind == Kind.ROLL:
            releases = rolled.get(event.group, ())
        for release in releases:
            found[event.channel, release].append(event)
    return found


def _published(release: str, events: list[Event]) -> datetime | None:
    noted = (image.published for event in events for image in event.target if image.release == release)
    return next(filter(None, noted), None)


def _rollout(sources: Sources, channel: str, release: str, events: list[Event], unended: bool) -> Rollout:
    by_wave: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        if event.wave is not None:
            by_wave[event.wave].append(event)
    policy = sources.policy.channel(channel)
    waves = [_wave(number, policy.wave_name(number), by_wave[number]) for number in sorted(by_wave)]
    outcome, published = _outcome(events, waves, unended), _published(release, events)
    ends = [event for event in events if event.event in _ENDS and not event.group]
    return Rollout(
        cloud=sources.cloud,
        channel=channel,
        image=sources.image_name(release, events[0]),
        image_id=release,
        published=published,
        started=events[0].began or events[0].time,
        ended=None if outcome is Outcome.IN_PROGRESS else events[-1].time,
        outcome=outcome,
        groups_left_out=ends[-1].left_out if ends and outcome is Outcome.FINISHED else 0,
        whole=not (published and sources.read_from and published < sources.read_from),
        waves=waves,
        events=[_mark(event) for event in events if event.event in _MARKED],
    )


def _wave(number: int, name: str, events: list[Event]) -> WaveTimeline:
    of: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        of[event.event].append(event)
    finished = [event for event in of["finished"] if event.group]
    updates = (*of[Kind.ROLL], *finished)
    return WaveTimeline(
        number,
        name,
        started=min((event.began or event.time for event in updates), default=None),
        finished=finished[-1].time if finished else None,
        promoted=of["promoted"][-1].time if of["promoted"] else None,
        groups_started=len({event.group for event in updates}),
        groups_finished=len({event.group for event in finished}),
        groups_failed=len({event.group for event in of["failed"]}),
        groups_rolled_back=len(
            {event.group for event in events if event.undone or event.event == Kind.ROLL_BACK}
        ),
    )


def _outcome(events: list[Event], waves: list[WaveTimeline], unended: bool) -> Outcome:
    """An image that only a pin brought has no end in the history, so its groups tell."""
    ended, is_quarantined, updating = None, False, set[str]()
    for event in events:
        if event.event in ("quarantined", "rollback", "retry"):
            is_quarantined = event.event != "retry"
        elif event.event == Kind.ROLL:
            updating.add(event.group)
        elif event.group:
            updating.discard(event.group)
        else:
            ended = _ENDS.get(event.event, ended)
    if is_quarantined:
        return Outcome.QUARANTINED
    if unended or (updating and not ended):
        return Outcome.IN_PROGRESS
    started, finished = (sum(w.groups_started for w in waves), sum(w.groups_finished for w in waves))
    return ended or (Outcome.FINISHED if started and finished == started else Outcome.STOPPED)


def _mark(event: Event) -> Mark:
    return Mark(
        time=event.time,
        event=event.event,
        wave=event.wave,
        group=group_name(event.group),
        by=event.by,
        why=event.why,
        check=event.check,
        passed=event.passed,
        detail=event.detail,
    )
