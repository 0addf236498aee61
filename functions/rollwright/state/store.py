"""Typed, versioned documents on top of a compare-and-swap store."""

import gzip
import zlib
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import msgspec

from rollwright.errors import CloudError, RollwrightError

FORMAT = 2
UPDATE_ATTEMPTS = 10
# From gzip, from msgspec, and from an upgrade that is given data of another shape.
_UNREADABLE = (
    OSError,
    EOFError,
    zlib.error,
    msgspec.MsgspecError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
)

T = TypeVar("T")
Upgrade = Callable[[dict[str, Any]], dict[str, Any]]
"""From a document's data in format 1 to its data in the present format."""


class ConflictError(CloudError):
    def __init__(self, kind: str, name: str) -> None:
        super().__init__(f"Another invocation changed {kind}/{name} first. Try again.", transient=True)


class DamagedError(RollwrightError):
    """A stored document cannot be decoded. The message names it, and says how to restore it."""


class Stored(NamedTuple):
    body: bytes
    version: str


class Store(Protocol):
    """Reads are strongly consistent. A store that is not deployed yet reads as empty.

    A document may have up to 3.5 MB.
    """

    def get(self, kind: str, name: str) -> Stored | None: ...

    def scan(self, kind: str) -> dict[str, Stored]:
        """Every document of one kind, by name."""

    def put(self, kind: str, name: str, body: bytes, version: str | None) -> str:
        """Replace `version` (None: create) and return the new one, or raise ConflictError."""

    def locate(self, kind: str, name: str) -> str:
        """Where a document is, in the cloud's own terms: "the object gs://bucket/groups/07"."""

    def way_to_restore(self, kind: str, name: str) -> str:
        """A sentence that says how to get an earlier version of a document back."""


class _Envelope(msgspec.Struct):
    format: int
    data: msgspec.Raw


class Document(Generic[T]):
    """One document as it was read. Change `value`, then `save`. A missing one starts as `shape()`."""

    value: T
    is_current: bool
    """It is stored, and in the present format."""
    _saved: bytes
    _version: str | None

    def __init__(
        self,
        store: Store,
        kind: str,
        name: str,
        shape: type[T],
        stored: Stored | None,
        upgrade: Upgrade | None = None,
    ) -> None:
        self._store, self._kind, self._name, self._shape, self._upgrade = store, kind, name, shape, upgrade
        self._adopt(stored)

    @classmethod
    def read(
        cls, store: Store, kind: str, name: str, shape: type[T], upgrade: Upgrade | None = None
    ) -> "Document[T]":
        return cls(store, kind, name, shape, store.get(kind, name), upgrade)

    @property
    def exists(self) -> bool:
        return self._version is not None

    @property
    def changed(self) -> bool:
        return _encode(self.value) != self._saved

    def save(self, *, even_if_unchanged: bool = False) -> None:
        """Write the value if it changed. Raises ConflictError if someone else wrote since the read."""
        data = _encode(self.value)
        if even_if_unchanged or data != self._saved:
            self._version = self._store.put(self._kind, self._name, _body(data), self._version)
            self._saved, self.is_current = data, True

    def update(self, change: Callable[[T], object]) -> None:
        """Apply `change` in place and save, starting again from the newer document after a conflict."""
        for attempts_left in reversed(range(UPDATE_ATTEMPTS)):
            change(self.value)
            try:
                return self.save()
            except ConflictError:
                if not attempts_left:
                    raise
                self._adopt(self._store.get(self._kind, self._name))
        return None

    def _adopt(self, stored: Stored | None) -> None:
        self._version = stored.version if stored else None
        self.value, self.is_current = (
            decode(self._store, self._kind, self._name, self._shape, stored, self._upgrade)
            if stored
            else (self._shape(), False)
        )
        self._saved = _encode(self.value)


class Decoded(NamedTuple, Generic[T]):
    value: T
    is_current: bool


def decode(
    store: Store, kind: str, name: str, shape: type[T], stored: Stored, upgrade: Upgrade | None = None
) -> Decoded[T]:
    """For a document that will not be written back, this is faster than `Document`."""
    try:
        envelope = msgspec.json.decode(gzip.decompress(stored.body), type=_Envelope)
        if envelope.format > FORMAT:
            raise RollwrightError(
                f"The stored {kind}/{name} has format {envelope.format}, and this version of "
                f"Rollwright reads up to {FORMAT}. Nothing was changed. Upgrade Rollwright."
            )
        is_current = envelope.format == FORMAT
        if is_current or not upgrade:
            return Decoded(msgspec.json.decode(envelope.data, type=shape), is_current)
        upgraded = _encode(upgrade(msgspec.json.decode(envelope.data)))
        return Decoded(msgspec.json.decode(upgraded, type=shape), is_current)
    except _UNREADABLE as error:
        raise DamagedError(
            f"The stored {kind}/{name} is damaged: {store.locate(kind, name)} cannot be decoded "
            f"({type(error).__name__}). {store.way_to_restore(kind, name)}"
        ) from error


def overwrite(store: Store, kind: str, name: str, value: object, present: Stored | None) -> None:
    """Replace a document without decoding it, so that a damaged one is no obstacle."""
    store.put(kind, name, _body(_encode(value)), present.version if present else None)


def _body(data: bytes) -> bytes:
    return gzip.compress(_encode(_Envelope(FORMAT, msgspec.Raw(data))), compresslevel=6, mtime=0)


def _encode(value: object) -> bytes:
    return msgspec.json.encode(value, order="deterministic")
