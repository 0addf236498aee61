"""What was changed, when, why and by whom."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from rollwright.state.records import shard_of
from rollwright.state.store import Document, Store

KEPT_PER_PAGE = 1000
_KIND = "history"


class Entry(Struct, frozen=True, omit_defaults=True):
    id: str
    """Unique, and ascending within one invocation."""
    time: datetime
    event: str
    detail: str
    channel: str = ""
    group: str = ""
    by: str = ""
    images: tuple[str, ...] = ()
    wave: int = 0
    blame: str = ""
    without_proof: tuple[str, ...] = ()


class _Page(Struct):
    entries: list[Entry] = []


def append(store: Store, entries: Iterable[Entry]) -> None:
    """Appending an entry again changes nothing."""
    pages: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        pages[shard_of(entry.group) if entry.group else "channels"].append(entry)
    for name, new in pages.items():

        def add(page: _Page, new: list[Entry] = new) -> None:
            known = {entry.id for entry in page.entries}
            page.entries = [*page.entries, *(entry for entry in new if entry.id not in known)]
            del page.entries[:-KEPT_PER_PAGE]

        Document.read(store, _KIND, name, _Page).update(add)


def read(store: Store, pending: Iterable[Entry] = ()) -> list[Entry]:
    """Oldest first."""
    pages = (Document(store, _KIND, name, _Page, stored) for name, stored in store.scan(_KIND).items())
    entries = {entry.id: entry for page in pages for entry in page.value.entries}
    entries.update((entry.id, entry) for entry in pending)
    return sorted(entries.values(), key=lambda entry: (entry.time, entry.id))
