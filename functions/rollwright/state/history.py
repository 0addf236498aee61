"""What was changed, when, why and by whom."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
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
    starts: datetime | None
    """No event from this time on is lost, though some earlier ones may be there. None if none is stored."""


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


def read(store: Store, pending: Iterable[Event] = (), since: datetime | None = None) -> History:
    """Every event from `since` on. `pending` are those of the control record's journal."""
    events, problems, cuts = dict[str, Event](), [], []
    for name, stored in store.scan(_KIND).items():
        try:
            entries = Document(store, _KIND, name, _Page, stored).value.entries
            events |= {event.id: event for event in entries}
            cuts += [entries[0].time + timedelta(seconds=1)] if len(entries) >= KEPT_PER_PAGE else []
        except DamagedError as error:
            problems.append(f"Some history is left out. {error}")
    events |= {event.id: event for event in pending}
    ordered = sorted(events.values(), key=lambda event: (event.time, event.id))
    starts = max(cuts, default=ordered[0].time if ordered else None)
    return History([event for event in ordered if not since or event.time >= since], problems, starts)
