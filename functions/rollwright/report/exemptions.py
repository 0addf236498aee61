"""The exceptions to the rules that stood at some time in the period."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from rollwright.model.control import EVERYTHING, channel_of_track, channel_subject, subject_name
from rollwright.model.events import Event, NotedFreeze, Order
from rollwright.report.document import Exemption
from rollwright.report.sources import Sources, group_name

_STARTS = ("pause", "pin", "expedite", "tag-paused")
_ENDS = {"tag-resumed": "tag-paused", "resume": "pause", "unpin": "pin", "expedite-ended": "expedite"}
_POLICY = "the policy"


class _Which(NamedTuple):
    kind: str
    subject: str
    release: str = ""
    """For an expedite, since a channel can have several at once."""


class _Begun(NamedTuple):
    order: Order
    image: str = ""


def exemptions(sources: Sources, since: datetime) -> list[Exemption]:
    found = (*_of_commands(sources), *_of_freezes(sources), *_of_spared(sources))
    return [each for each in found if each.in_force or (each.until or each.since or since) >= since]


def _of_commands(sources: Sources) -> Iterator[Exemption]:
    """An end repeats its start. In entries that do not, the start is the earlier event, if that was read."""
    begun: dict[_Which, _Begun] = {}
    for event in sources.events:
        if event.event not in _STARTS and event.event not in _ENDS:
            continue
        which = _which(event)
        image = " and ".join(sources.image_name(release, event) for release in event.images)
        earlier = begun.pop(which, None)
        if earlier or event.ends or event.event in _ENDS:
            was_pinned = " and ".join(sources.image_name(each.release, event) for each in event.previous)
            earlier = earlier or _Begun(Order(), was_pinned or image * (event.event in _ENDS))
            order = event.ends or earlier.order
            ended = min(event.time, order.until or event.time)
            yield _exemption(sources, which, _Begun(order, earlier.image), ended, ended_by=event.by)
        if event.event in _STARTS:
            begun[which] = _Begun(Order(event.time, event.by, event.why, event.until), image)
    for which, (order, image) in _standing(sources):
        earlier = begun.pop(which, None)
        order = earlier.order if earlier and not order.since else order
        in_force = not order.until or order.until > sources.compliance.time
        yield _exemption(sources, which, _Begun(order, image), order.until, in_force=in_force)
    # These are over, and the history does not say since when.
    yield from (_exemption(sources, which, start, None) for which, start in begun.items())


def _which(event: Event) -> _Which:
    kind = _ENDS.get(event.event, event.event)
    if kind == "expedite":
        return _Which(kind, channel_subject(event.channel), " ".join(event.images))
    return _Which(kind, event.group or (channel_subject(event.channel) if event.channel else EVERYTHING))


def _standing(sources: Sources) -> Iterator[tuple[_Which, _Begun]]:
    control = sources.control
    for subject, pause in control.pauses.items():
        yield _Which("pause", subject), _Begun(pause.order)
    for key, since in control.paused_by_tag.items():
        yield _Which("tag-paused", key), _Begun(Order(since))
    for subject, releases in control.pins.items():
        image = " and ".join(map(sources.image_name, releases.values()))
        yield _Which("pin", subject), _Begun(control.pin_orders.get(subject, Order()), image)
    for name, track in control.tracks.items():
        subject = channel_subject(channel_of_track(name))
        for release, each in track.expedited.items():
            yield _Which("expedite", subject, release), _Begun(each.order, sources.image_name(release))


def _exemption(
    sources: Sources,
    which: _Which,
    start: _Begun,
    until: datetime | None,
    *,
    in_force: bool = False,
    ended_by: str = "",
) -> Exemption:
    name = subject_name(which.subject)
    key = which.subject if name == which.subject else ""
    # The cloud does not say who sets a tag.
    is_tag = which.kind == "tag-paused"
    return Exemption(
        kind="pause" if is_tag else which.kind,
        cloud=sources.cloud,
        subject=group_name(key) or name,
        key=key,
        image=start.image,
        since=start.order.since,
        until=until,
        in_force=in_force,
        by="" if is_tag else start.order.by,
        why="The tag or label rollwright-paused" if is_tag else start.order.why,
        ended_by="" if is_tag else ended_by,
    )


def _of_freezes(sources: Sources) -> Iterator[Exemption]:
    """A freeze counts only for the time in which it was in the policy."""
    now = sources.compliance.time
    removed = (event for event in sources.events if event.event == "unfreeze")
    stays = [
        *((each.freeze, each.ends and each.ends.since, each.time) for each in removed if each.freeze),
        *((each.freeze, each.since, None) for each in sources.control.freezes),
    ]
    for freeze, added, taken_out in stays:
        start = max(filter(None, (freeze.start, added or None)), default=None)
        end = min(filter(None, (freeze.end, taken_out)), default=None)
        if not start or (start <= now and (not end or start < end)):
            calendar = f"While the calendar {freeze.calendar} is closed" * bool(freeze.calendar)
            yield Exemption(
                kind="freeze",
                cloud=sources.cloud,
                subject=_frozen(freeze),
                since=start,
                until=end,
                in_force=not end or end > now,
                by=_POLICY,
                why=": ".join(filter(None, (calendar, freeze.why))),
            )


def _frozen(freeze: NotedFreeze) -> str:
    channels, waves = " and ".join(freeze.channels), " and ".join(freeze.waves)
    return ", ".join(filter(None, (channels, waves and f"wave {waves}"))) or subject_name(EVERYTHING)


def _of_spared(sources: Sources) -> Iterator[Exemption]:
    """The cloud shows these only as they are now, and does not say who protected an instance."""
    for group in (each for each in sources.compliance.groups if each.spared):
        yield Exemption(
            kind="spared",
            cloud=group.cloud,
            subject=group.name,
            key=group.key,
            in_force=True,
            by=_POLICY,
            why="It leaves instances that are protected or on standby",
            instances=group.spared,
        )
