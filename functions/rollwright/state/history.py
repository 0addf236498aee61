"""What was changed, when, why and by whom."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from rollwright.model.events import Event
from rollwright.state.pages import OnDamage, open_page
from rollwright.state.records import shard_of
from rollwright.state.store import DamagedError, Document, Store

KEPT_PER_PAGE = 1000
_KIND = "history"


class _Page(Struct):
    entries: list[Event] = []


class History(NamedTuple):
    events: list[Event]
    """Oldest first."""
    problems: list[str]
    """About the pages that are damaged, and left out."""


def append(store: Store, events: Iterable[Event], on_damage: OnDamage) -> None:
    """Appending an event again changes nothing."""
    pages: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        pages[shard_of(event.group) if event.group else "channels"].append(event)
    for name, new in pages.items():

        def add(page: _Page, new: list[Event] = new) -> None:
            known = {event.id for event in page.entries}
            page.entries = [*page.entries, *(event for event in new if event.id not in known)]
            del page.entries[:-KEPT_PER_PAGE]

        open_page(store, _KIND, name, _Page, on_damage).update(add)


def read(store: Store, pending: Iterable[Event] = ()) -> History:
    events, problems = dict[str, Event](), []
    for name, stored in store.scan(_KIND).items():
        try:
            events |= {event.id: event for event in Document(store, _KIND, name, _Page, stored).value.entries}
        except DamagedError as error:
            problems.append(f"Some history is left out. {error}")
    events |= {event.id: event for event in pending}
    return History(sorted(events.values(), key=lambda event: (event.time, event.id)), problems)
