"""Stores the groups' records. They are kept in shards, so that a fleet is read in bulk."""

from typing import Any
from zlib import crc32

from msgspec import Raw, Struct

from rollwright.model.records import GroupRecord, Records
from rollwright.state.store import Document, Store

SHARDS = 16
_KIND = "groups"
_NAMES = ("shared", *(f"{number:02}" for number in range(SHARDS)))


class _Shard(Struct, omit_defaults=True):
    groups: dict[str, GroupRecord] = {}
    shared: dict[str, Raw] = {}


class _PlainShard(Struct):
    groups: dict[str, dict[str, Any]] = {}


def shard_of(key: str) -> str:
    return f"{crc32(key.encode()) % SHARDS:02}"


class StoredRecords:
    def __init__(self, store: Store) -> None:
        stored = store.scan(_KIND)
        self._shards = {n: Document(store, _KIND, n, _Shard, stored.get(n), _upgrade) for n in _NAMES}
        groups = {
            key: record for shard in self._shards.values() for key, record in shard.value.groups.items()
        }
        self.value = Records(groups, self._shards["shared"].value.shared)

    def save(self, records: Records) -> None:
        """Only the shards that have changed are written."""
        shards = {name: _Shard() for name in _NAMES} | {"shared": _Shard(shared=records.shared)}
        for key, record in records.groups.items():
            shards[shard_of(key)].groups[key] = record
        for name, shard in shards.items():
            self._shards[name].value = shard
            self._shards[name].save()
        self.value = records


def read_as_json(store: Store) -> dict[str, dict[str, Any]]:
    """Each group's record, by key, with whatever fields its format has."""
    shards = (Document(store, _KIND, name, _PlainShard, stored) for name, stored in store.scan(_KIND).items())
    return {key: record for shard in shards for key, record in shard.value.groups.items()}


def _upgrade(old: dict[str, Any]) -> dict[str, Any]:
    from rollwright.state.migrate import upgrade_shard

    return upgrade_shard(old)
