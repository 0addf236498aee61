"""The largest documents that the product's limits allow fit DynamoDB, whose items hold 400 KB."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from msgspec.structs import replace

from rollwright.aws.access import open_store
from rollwright.engine.outbox import PAGE_SIZE
from rollwright.model.control import Pause, Quarantine
from rollwright.model.events import DETAIL_LIMIT, Event, NotedImage, Order
from rollwright.model.images import Image
from rollwright.model.opaque import pack
from rollwright.model.operations import Blame, Failure, Kind, Operation, Refusal, TagChange
from rollwright.model.phases import AvoidReleases, GroupState, Soaked, Stall, Stopping
from rollwright.model.records import GroupRecord, Records, Sighting, TagWatch
from rollwright.model.trials import Failing, Trial
from rollwright.notices.notice import Notice
from rollwright.planner.gates import MAX_OPERATIONS
from rollwright.state import history
from rollwright.state.control import read_control
from rollwright.state.records import StoredRecords

GROUPS, TAGS = 5000, 50
_random = Random(0)


def noise(length):
    """Ids and generated names, which do not compress."""
    return _random.randbytes(length // 2).hex()


def some_time():
    return datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=_random.randrange(10**7))


def images():
    image = Image(
        f"ami-{noise(18)}", "x86_64", f"web-{noise(12)}", f"ami-{noise(18)}", some_time(), "eu-west-1"
    )
    return {"x86_64": image}


def failing_trial(release, failure):
    """Three instances have failed, which is as many as a verdict names."""
    ids, balancer = [noise(18) for _ in range(3)], noise(32)
    failing = Failing(some_time(), " ".join(failure.format(each, balancer) for each in ids))
    failed = {f"i-{each}": 1 for each in ids}
    return Trial((release,), some_time(), ran=3, failed=failed, taken=some_time(), failing=failing)


def entry(key):
    by, why, ends = noise(500), noise(500), Order(some_time(), noise(500), noise(500))
    return Event(noise(30), some_time(), "pin", noise(DETAIL_LIMIT), "web", key, by, why=why, ends=ends)


@pytest.fixture(scope="module")
def keys():
    return [f"111122223333/eu-west-1/stack-{noise(16)}-Group-{noise(12)}" for _ in range(GROUPS)]


@pytest.fixture
def store(sandbox):
    return open_store("rollwright")


def test_the_control_record_holds_every_group_held_paused_and_pinned_with_every_slot_taken(store, keys):
    document = read_control(store)
    control, failure = (
        document.value,
        "i-{} is unhealthy in {}: Health checks failed with these codes: [502].",
    )
    for key in keys:
        detail = f"web-1 failed on {key}: {failure.format(noise(18), noise(32))} Run: rollwright retry {key}"
        release = f"ami-{noise(18)}"
        control.groups[key] = GroupState(
            Soaked((release,), some_time(), (release,)),
            AvoidReleases("image-failed", detail, (f"ami-{noise(18)}",), {"x86_64": some_time()}),
            cleanup_due=True,
            refusal=Refusal(f"No access to {key} ({noise(150)})", told=True),
            stall=Stall(some_time(), told=True),
            trial=failing_trial(release, failure),
        )
        control.pauses[key] = Pause(some_time(), f"arn:aws:sts::111122223333:assumed-role/ops/{noise(16)}")
        control.pins[key] = {"x86_64": f"ami-{noise(18)}"}
        control.pin_orders[key] = control.pauses[key].order
        control.paused_by_tag[key] = some_time()
        noted = (NotedImage(release, f"web-{noise(12)}", published=some_time()),)
        facts = {"target": noted, "previous": noted, "began": some_time()}
        control.journal.append(Event(noise(30), some_time(), "failed", detail, "web", key, **facts))
    for key in keys[:MAX_OPERATIONS]:
        tags, token = TagChange({f"tag-{number}": noise(36) for number in range(TAGS)}), pack(noise(200))
        operation = Operation(noise(30), Kind.REFRESH, "", some_time(), images(), images(), tags, token=token)
        phase = Stopping(operation=operation, since=some_time(), failure=Failure(Blame.GROUP, noise(400)))
        control.groups[key] = replace(control.groups[key], phase=phase)
    control.quarantine = {
        noise(20): Quarantine(noise(20), "web", some_time(), noise(500)) for _ in range(300)
    }
    # Three failures a day for ten years. Only the latest entries keep their cause.
    control.quarantine |= {
        f"ami-{noise(18)}": Quarantine(f"web-{noise(12)}", "web", some_time(), "Long ago.")
        for _ in range(11_000)
    }
    control.outbox = [Notice("failed", noise(100), noise(6000)) for _ in range(PAGE_SIZE)]

    document.save()

    assert read_control(store).value == control


def test_the_records_hold_every_group_with_every_tag(store, keys):
    records = Records({}, {})
    for key in keys:
        names = [f"tag-{noise(8)}" for _ in range(TAGS)]
        record = GroupRecord(key.rpartition("/")[2], "111122223333/eu-west-1", "web", runs=images())
        record.past = [images() for _ in range(3)]
        record.tags = TagWatch({name: noise(8) for name in names}, {name: [noise(8)] for name in names})
        record.unapplied = record.reading = Sighting(noise(16), some_time())
        record.cache = pack({f"lt-{noise(18)}:7": [7, f"ami-{noise(18)}", "m6i.large", noise(16)]})
        records.groups[key] = record

    StoredRecords(store).save(records)

    assert StoredRecords(store).value == records


def test_a_page_of_history_holds_its_entries_at_their_longest(store, keys):
    entries = [entry(keys[0]) for _ in range(2 * history.PAGE_SIZE - 1)]

    history.append(store, entries, on_damage=pytest.fail)

    assert set(history.read(store).events) == set(entries)
