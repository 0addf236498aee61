"""The policy that the functions run with, so that a CLI with no copy of the file agrees with them."""

from msgspec import Struct

from rollwright.state.store import DamagedError, Document, Store, overwrite


class _Deployed(Struct):
    source: bytes = b""


def read_policy(store: Store) -> bytes:
    try:
        return Document.read(store, "control", "policy", _Deployed).value.source
    except DamagedError as error:
        raise DamagedError(
            f"{error} Or have the function store its policy again. Run: rollwright sync"
        ) from error


def repair_policy(store: Store, source: bytes) -> None:
    try:
        read_policy(store)
    except DamagedError:
        write_policy(store, source)


def write_policy(store: Store, source: bytes) -> None:
    overwrite(store, "control", "policy", _Deployed(source), store.get("control", "policy"))
