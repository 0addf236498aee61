"""Stores the groups' records. They are kept in shards, so that a fleet is read in bulk."""

from math import ceil
from typing import Any

from msgspec import Raw, Struct

from rollwright.model.records import GroupRecord, Records
from rollwright.state.store import Document, Store

SHARDS = 16
_KIND = "groups"
_NUMBERED = tuple(f"{number:02}" for number in range(SHARDS))
_NAMES = ("shared", *_NUMBERED)
_ROOM = 32
"""For records in a shard, until the fleet is too large for that."""


class _Shard(Struct, omit_defaults=True):
    groups: dict[str, GroupRecord] = {}
    shared: dict[str, Raw] = {}


class _PlainShard(Struct):
    groups: dict[str, dict[str, Any]] = {}


class StoredRecords:
    def __init__(self, store: Store) -> None:
        stored = store.scan(_KIND)
        self._shards = {n: Document(store, _KIND, n, _Shard, stored.get(n), _upgrade) for n in _NAMES}
        groups = {
            key: record for shard in self._shards.values() for key, record in shard.value.groups.items()
        }
        self.value = Records(groups, self._shards["shared"].value.shared)

    def save(self, records: Records) -> None:
        """Writes the shards that have changed, and the first one if there are new records."""
        shards = {name: _Shard() for name in _NAMES} | {"shared": _Shard(shared=records.shared)}
        homes = {key: name for name, shard in self._shards.items() for key in shard.value.groups}
        for key in records.groups.keys() & homes.keys():
            shards[homes[key]].groups[key] = records.groups[key]
        new = {key: record for key, record in records.groups.items() if key not in homes}
        _place(new, shards)
        for name, shard in shards.items():
            self._shards[name].value = shard
            # Two passes may put one new record in different shards. Both write the first, so one fails.
            self._shards[name].save(even_if_unchanged=bool(new) and name == _NUMBERED[0])
        self.value = records


def _place(new: dict[str, GroupRecord], shards: dict[str, _Shard]) -> None:
    """Groups that are rolled together go into one shard, so that a pass writes few. There they stay."""
    total = len(new) + sum(len(shard.groups) for shard in shards.values())
    room = max(_ROOM, ceil(total / SHARDS))
    places = (shards[name] for name in _NUMBERED for _ in range(room - len(shards[name].groups)))
    in_order = sorted(new, key=lambda key: (new[key].channel, new[key].wave, key))
    for key, shard in zip(in_order, places, strict=False):
        shard.groups[key] = new[key]


def read_as_json(store: Store) -> dict[str, dict[str, Any]]:
    """Each group's record, by key, with whatever fields its format has."""
    shards = (Document(store, _KIND, name, _PlainShard, stored) for name, stored in store.scan(_KIND).items())
    return {key: record for shard in shards for key, record in shard.value.groups.items()}


def _upgrade(old: dict[str, Any]) -> dict[str, Any]:
    from rollwright.state.migrate import upgrade_shard

    return upgrade_shard(old)
