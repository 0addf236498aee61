"""Tells a group's rolls from its other updates, in the history's entries of any age."""

from collections.abc import Iterable, Iterator

from rollwright.model.events import Event
from rollwright.model.operations import Kind

_STARTS = frozenset(Kind)


def with_kinds(events: Iterable[Event]) -> Iterator[tuple[Event, str]]:
    """Each event, with the kind of its group's update. An older entry has that only in the update's start."""
    started: dict[str, str] = {}
    for event in events:
        if event.event in _STARTS:
            started[event.group] = event.event
        yield event, event.kind or started.get(event.group, "")
