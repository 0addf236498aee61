"""When a group's instances are renewed, which is to replace them only because of their age."""

from datetime import datetime, timedelta
from typing import NamedTuple
from zlib import crc32

from rollwright.planner.group_view import GroupView
from rollwright.planner.open_times import Span, frozen_spans, open_spans
from rollwright.planner.view import View

_TO_FINISH = timedelta(hours=2)
_TO_FIND_A_WINDOW = timedelta(days=8)
_STILL_NEW = timedelta(days=1)
"""Younger instances are not replaced, or a weekly window and a limit of 7d would renew a group twice."""
_USEFUL = timedelta(minutes=30)
"""A window that the age limit cuts shorter than this is not relied on."""


class Renewal(NamedTuple):
    starts: datetime
    last_chance: datetime
    """If it has not begun by then, people are warned."""
    stops_waiting: datetime
    """It waits for a coming image until then."""


def due_renewal(view: View, group: GroupView) -> Renewal | None:
    """The group's renewal, if its time has come."""
    oldest = group.record.oldest
    if not oldest or not oldest.replaceable:
        return None
    renewal = renewal_of(view, group, oldest.replaceable, oldest.limit)
    return renewal if renewal.starts <= view.now else None


def renewal_of(view: View, group: GroupView, launched: datetime, limit: timedelta) -> Renewal:
    """In the last tenth of the limit, or else at the end of the last open time before that."""
    tenth, to_finish = limit / 10, _time_to_finish(group, limit)
    latest = launched + limit - to_finish
    wanted = Span(min(launched + limit - tenth, latest - tenth / 2), latest)
    spans = _times_to_start(view, group, launched, wanted, launched + min(tenth, _STILL_NEW))
    if not spans:
        return Renewal(wanted.start, latest - tenth / 4, latest - tenth / 4)
    # Of equally long open times, the first leaves the others for a further try.
    chosen = max(spans, key=lambda span: span.end - max(span.start, wanted.start))
    start = max(chosen.start, min(wanted.start, chosen.end - tenth / 2))
    # Groups start at their own places in the first half, so a fleet launched together is renewed apart.
    place, last = crc32(group.key.encode()) / 2**32, spans[-1]
    starts = start + (chosen.end - start) / 2 * place
    last_chance = max(starts, last.end - min(last.length / 2, tenth / 4))
    return Renewal(starts, last_chance, last_chance - (last_chance - start) / 4 * (1 - place))


def _time_to_finish(group: GroupView, limit: timedelta) -> timedelta:
    """Two hours, or twice as long as its last roll took. A short limit leaves less."""
    took = group.record.last_roll.took if group.record.last_roll else timedelta()
    return max(min(_TO_FINISH, limit / 20), min(2 * took, limit / 2))


def _times_to_start(
    view: View, group: GroupView, launched: datetime, wanted: Span, earliest: datetime
) -> list[Span]:
    """The open times that reach into the wanted time, or else the last before it."""
    closed_from = min([wanted.start, *(frozen.start for frozen in frozen_spans(view, group))])
    spans = open_spans(view, group, max(launched, closed_from - _TO_FIND_A_WINDOW), wanted.end)
    if spans[1:] and spans[-1].end == wanted.end and spans[-1].length < _USEFUL:
        spans.pop()
    if not spans or spans[-1].end > wanted.start:
        return [span for span in spans if span.end > wanted.start]
    # An early start is of use only if the new instances last until the next open time. Before a freeze
    # that is longer than the limit they do not, and one renewal would follow another.
    last, life = spans[-1], wanted.end - launched
    following = open_spans(view, group, wanted.end, last.end + life)
    start = max(last.start, earliest, following[0].start + 2 * _USEFUL - life) if following else last.end
    return [Span(start, last.end)] if start < last.end else []
