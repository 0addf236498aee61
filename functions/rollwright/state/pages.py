"""Opens pages of history or of waiting notices. No decision rests on one, so a damaged page stops nothing."""

from collections.abc import Callable
from typing import TypeVar
from zlib import crc32

from rollwright.notices.notice import Notice
from rollwright.state.store import DamagedError, Document, Store, overwrite

T = TypeVar("T")
OnDamage = Callable[[Notice], None]


def open_page(store: Store, kind: str, name: str, shape: type[T], on_damage: OnDamage) -> Document[T]:
    """A damaged page is set aside under another name, and an empty one takes its place."""
    stored = store.get(kind, name)
    try:
        return Document(store, kind, name, shape, stored)
    except DamagedError:
        assert stored
    aside = f"{kind}-{name}-{crc32(stored.body):08x}"
    if not store.get("damaged", aside):
        store.put("damaged", aside, stored.body, None)
    body = (
        f"Rollouts go on. What the page held is kept as {store.locate('damaged', aside)}, and "
        f"{store.locate(kind, name)} begins anew. {store.way_to_restore(kind, name)}"
    )
    on_damage(Notice("damaged", f"The stored {kind}/{name} was damaged, and has been set aside", body))
    overwrite(store, kind, name, shape(), stored)
    return Document.read(store, kind, name, shape)
