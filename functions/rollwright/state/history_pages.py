"""The pages that the history is stored in.

Events are added to one open page. Whenever that is full, its events move to a closed page, which has the
next number and is never written again. So an append costs the same however long the history is.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from rollwright.model.events import Event
from rollwright.state.store import ConflictError, DamagedError, Store, Stored, decode, overwrite

PAGE_SIZE = 500
OPEN = "history-open", "page"
CLOSED = "history-closed"
CAPPED, CAP = "history", 1000
"""Older releases kept up to 17 pages of this kind, each with only its latest entries."""
EVER = datetime.min.replace(tzinfo=UTC)
_SECOND = timedelta(seconds=1)


class Page(Struct):
    entries: list[Event] = []
    after: datetime = EVER
    """No earlier page has an event that is later than this."""

    @property
    def until(self) -> datetime:
        return max([self.after, *(event.time for event in self.entries)])

    def has_earlier(self, since: datetime) -> bool:
        """Whether an earlier page can have an event from `since` on."""
        return self.after > EVER and self.after >= since


class OpenPage(Page):
    closed: int = 0
    """How many pages are closed."""
    starts: datetime | None = None
    """From when the history is complete. The first append sets it."""
    late_by: timedelta = timedelta()
    """The most by which any event was earlier than the `after` of its page."""

    def note_lateness(self) -> None:
        self.late_by = max([self.late_by, *(self.after - event.time for event in self.entries)])

    def follow(self, closed: Page | None) -> None:
        """One more page is closed. It is None if it cannot be read."""
        self.note_lateness()
        self.closed += 1
        if closed:
            moved = {event.id for event in closed.entries}
            self.entries = [event for event in self.entries if event.id not in moved]
            self.after = max(self.after, closed.until)
            self.late_by = max([self.late_by, *(closed.after - event.time for event in closed.entries)])


class _ClosedPage(Struct):
    """The groups of one rollout have nearly the same events. Sharing those makes a long read much cheaper."""

    after: datetime
    shared: list[Event]
    rows: list[tuple[int, str, datetime, str, datetime | None, datetime | None]]
    """For each event: its place in `shared`, and then the fields that differ from group to group."""

    def __post_init__(self) -> None:
        if not all(0 <= row[0] < len(self.shared) for row in self.rows):
            raise ValueError("A row has no event")

    @classmethod
    def of(cls, page: Page) -> Self:
        places, rows = dict[Event, int](), []
        for e in page.entries:
            shared = replace(e, id="", time=EVER, group="", began=None, all_ran=None)
            rows.append((places.setdefault(shared, len(places)), e.id, e.time, e.group, e.began, e.all_ran))
        return cls(page.after, list(places), rows)

    def page(self) -> Page:
        events = [
            replace(self.shared[place], id=key, time=time, group=group, began=began, all_ran=all_ran)
            for place, key, time, group, began, all_ran in self.rows
        ]
        return Page(events, self.after)


T = TypeVar("T")


class Pages:
    """Reads pages as they are needed, and notes what is missing from them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.problems: dict[tuple[str, str], str] = {}
        self._lost_until = EVER
        self._follows_a_loss = False

    @cached_property
    def open(self) -> OpenPage:
        """For a reader. It takes in the pages that were closed since the open one was last written."""
        stored = self._store.get(*OPEN)
        page = self._decode(*OPEN, OpenPage, stored) or OpenPage()
        if page.starts is None:
            self.begin(page, is_lost=stored is not None)
        while stored := self._store.get(CLOSED, _name(page.closed)):
            page.follow(self._closed(page.closed, stored))
        page.note_lateness()
        return page

    def starts(self, pending: Iterable[Event]) -> datetime | None:
        """As far as the pages that have been read show."""
        starts = self.open.starts
        if starts is None and not self._follows_a_loss:
            starts = min((event.time for event in pending), default=None)
        return starts and max(starts, self._lost_until + _SECOND)

    def begin(self, page: OpenPage, *, is_lost: bool) -> bool:
        """Makes a blank open page follow the stored pages. Returns whether events are lost in between."""
        page.after = self._capped.until
        stored = self._store.scan(CLOSED)
        for name in sorted(filter(str.isdecimal, stored)):
            page.closed = int(name)
            page.follow(self._closed(page.closed, stored[name]))
        self._follows_a_loss = is_lost or bool(stored) or bool(self.problems)
        if self._capped.entries and not self._follows_a_loss:
            page.starts = max(min(event.time for event in self._capped.entries), self._lost_until + _SECOND)
        return self._follows_a_loss

    def close(self, page: OpenPage) -> None:
        """An append that has died, or that runs at the same time, may have closed it already."""
        full = Page(page.entries[:PAGE_SIZE], page.after)
        try:
            overwrite(self._store, CLOSED, _name(page.closed), _ClosedPage.of(full), None)
        except ConflictError:
            page.follow(self._closed(page.closed))
        else:
            page.follow(full)

    def newest_first(self, last: OpenPage, since: datetime) -> Iterator[Page]:
        """The pages that can have an event from `since` on."""
        later: Page = last
        yield last
        for number in reversed(range(last.closed)):
            if not later.has_earlier(since):
                return
            if page := self._closed(number):
                yield (later := page)
            else:
                self._lost_until = max(self._lost_until, later.after)
        if later.has_earlier(since):
            yield self._capped

    def oldest_first(self, since: datetime) -> Iterator[Page]:
        """The pages that can have an event from `since` on."""

        def may_have_one(number: int) -> bool:
            page = self._closed(number)
            return not page or page.until >= since

        last = self.open
        # The search may come across damage that is outside the time that is asked for.
        known = dict(self.problems)
        first = (
            bisect_left(range(last.closed), True, key=may_have_one) if last.after >= since else last.closed
        )
        self.problems, follows_a_gap = known, False
        for number in range(first, last.closed + 1):
            page = self._closed(number) if number < last.closed else last
            if number == 0 and (not page or page.has_earlier(since)):
                yield self._capped
            if page and follows_a_gap:
                self._lost_until = max(self._lost_until, page.after)
            if page:
                yield page
            follows_a_gap = not page

    @cached_property
    def _capped(self) -> Page:
        """Those of older releases, as one page that comes before all others."""
        entries = []
        for name, stored in self._store.scan(CAPPED).items():
            page = self._decode(CAPPED, name, Page, stored)
            entries += page.entries if page else []
            if page and len(page.entries) >= CAP:
                self._lost_until = max(self._lost_until, page.entries[0].time)
        whole = Page(entries)
        if any(kind == CAPPED for kind, _ in self.problems):
            self._lost_until = max(self._lost_until, whole.until)
        return whole

    def _closed(self, number: int, stored: Stored | None = None) -> Page | None:
        stored = stored or self._store.get(CLOSED, _name(number))
        closed = self._decode(CLOSED, _name(number), _ClosedPage, stored)
        return closed.page() if closed else None

    def _decode(self, kind: str, name: str, shape: type[T], stored: Stored | None) -> T | None:
        try:
            return decode(self._store, kind, name, shape, stored).value if stored else None
        except DamagedError as error:
            self.problems[kind, name] = f"Some history is left out. {error}"
            return None


def _name(number: int) -> str:
    return f"{number:06}"
