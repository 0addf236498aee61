"""Which shard a group's record is stored in."""

import pytest
from msgspec.structs import replace

from rollwright.model.records import GroupRecord, Records
from rollwright.state.records import SHARDS, StoredRecords
from rollwright.state.store import ConflictError
from tests.memory_store import MemoryStore


def records(count, channel="web"):
    return {f"{channel}-{n:04}": GroupRecord(str(n), "east", channel) for n in range(count)}


def saved(store, groups):
    """The shards that saving these records writes."""
    before = dict(store.documents)
    StoredRecords(store).save(Records(groups))
    assert StoredRecords(store).value.groups == groups
    return [name for (kind, name), stored in store.documents.items() if before.get((kind, name)) != stored]


@pytest.mark.parametrize("count", [100, 5000])
def test_ten_groups_that_are_rolled_together_take_two_writes_at_most(count):
    store, groups = MemoryStore(), records(count) | records(count, "api")
    assert len(saved(store, groups)) == min(SHARDS, -(-2 * count // 32))

    changed = {key: replace(groups[key], spare_due=True) for key in list(groups)[25:35]}

    assert 1 <= len(saved(store, groups | changed)) <= 2


def test_a_new_group_moves_no_other_and_a_fleet_can_outgrow_its_shards():
    store, groups = MemoryStore(), records(32 * SHARDS)
    saved(store, groups)

    assert len(saved(store, groups | records(1, "api"))) == 1
    assert len(saved(store, groups | records(2000, "api"))) == SHARDS


def test_of_two_passes_that_add_the_same_group_one_fails():
    store, groups = MemoryStore(), records(40)
    saved(store, groups)
    late = StoredRecords(store)
    saved(store, groups | records(1, "db"))

    with pytest.raises(ConflictError):
        late.save(Records(groups | records(30, "api") | records(1, "db")))


def test_a_group_is_not_stored_twice_when_another_leaves_at_the_same_time():
    store, groups = MemoryStore(), records(40)
    saved(store, groups)
    late, new = StoredRecords(store), records(1, "db")
    saved(store, dict(list(groups.items())[1:]))
    saved(store, dict(list(groups.items())[1:]) | new)

    with pytest.raises(ConflictError):
        late.save(Records(groups | new))
