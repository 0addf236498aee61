"""The policy that the functions run with, so that a CLI with no copy of the file agrees with them."""

from msgspec import Struct

from rollwright.state.store import Document, Store, overwrite


class _Deployed(Struct):
    source: bytes = b""


def read_policy(store: Store) -> bytes:
    return Document.read(store, "control", "policy", _Deployed).value.source


def write_policy(store: Store, source: bytes) -> None:
    overwrite(store, "control", "policy", _Deployed(source), store.get("control", "policy"))
