"""What was changed, when, why and by whom. No event is ever dropped."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from rollwright.model.events import Event
from rollwright.state.history_pages import CAPPED, EVER, OPEN, PAGE_SIZE, OpenPage, Page, Pages
from rollwright.state.pages import OnDamage, open_page
from rollwright.state.store import Store

Wanted = Callable[[Event], bool]
place_of = attrgetter("time", "id")


class History(NamedTuple):
    events: list[Event]
    """Oldest first."""
    problems: list[str]
    """About the pages that are damaged, and left out."""
    starts: datetime | None
    """No event is missing from this time on, though earlier ones may be there too. None if no time is known.

    Only the pages that were read count, so compare it with the `since` that was asked for.
    """


def append(store: Store, events: Iterable[Event], on_damage: OnDamage) -> None:
    """Appending an event again changes nothing."""
    if not (new := {event.id: event for event in events}):
        return
    times = [event.time for event in new.values()]
    document = open_page(store, *OPEN, OpenPage, on_damage)

    def add(page: OpenPage) -> None:
        pages = Pages(store)
        if page.starts is None:
            # A page that exists and is blank has taken the place of a damaged one.
            follows_a_loss = pages.begin(page, is_lost=document.exists)
            page.starts = page.starts or (max(times) if follows_a_loss else min(times))
            for name in (name for kind, name in pages.problems if kind == CAPPED):
                open_page(store, CAPPED, name, Page, on_damage)
        known = {event.id for each in pages.newest_first(page, min(times)) for event in each.entries}
        page.entries = [*page.entries, *(event for event in new.values() if event.id not in known)]
        while len(page.entries) >= PAGE_SIZE:
            pages.close(page)

    document.update(add)


def read(store: Store, pending: Collection[Event] = (), since: datetime | None = None) -> History:
    """Every event from `since` on. `pending` are those in the control record's journal."""
    pages, since = Pages(store), since or EVER
    stored = [page.entries for page in pages.newest_first(pages.open, since)]
    found = {e.id: e for entries in (*reversed(stored), pending) for e in entries if e.time >= since}
    return _history(pages, pending, sorted(found.values(), key=place_of))


def latest(
    store: Store, pending: Collection[Event], wanted: Wanted, count: int, most_pages: int | None = None
) -> History:
    """The last events that are wanted. It reads no further back than it must, nor than `most_pages`."""
    pages, found = Pages(store), {event.id: event for event in pending if wanted(event)}
    for number, page in enumerate(pages.newest_first(pages.open, EVER), 1):
        found |= {event.id: event for event in page.entries if wanted(event)}
        if number == most_pages or sum(event.time > page.after for event in found.values()) >= count:
            break
    return _history(pages, pending, sorted(found.values(), key=place_of)[-count:])


def earliest(
    store: Store, pending: Collection[Event], wanted: Wanted, count: int, since: datetime
) -> History:
    """The first events from `since` on that are wanted. It reads no further than it must."""
    pages, found = Pages(store), {e.id: e for e in pending if e.time >= since and wanted(e)}
    for page in pages.oldest_first(since):
        found |= {event.id: event for event in page.entries if event.time >= since and wanted(event)}
        if len(found) >= count:
            until, late_by = page.until, pages.open.late_by
            if sum(until - event.time > late_by for event in found.values()) >= count:
                break
    return _history(pages, pending, sorted(found.values(), key=place_of)[:count])


def _history(pages: Pages, pending: Iterable[Event], events: list[Event]) -> History:
    return History(events, list(pages.problems.values()), pages.starts(pending))
