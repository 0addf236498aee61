"""The history loses nothing, and neither an append nor a short read costs more as it grows."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from rollwright.errors import CloudError
from rollwright.model.events import ROLLWRIGHT, Event, NotedImage
from rollwright.state import history
from rollwright.state.history_pages import CAP, CAPPED, CLOSED, OPEN, PAGE_SIZE, Page
from rollwright.state.store import overwrite
from tests.memory_store import MemoryStore

START = datetime(2027, 1, 1, tzinfo=UTC)
DAY, SECOND = timedelta(days=1), timedelta(seconds=1)


@dataclass
class CountingStore(MemoryStore):
    calls: Counter = field(default_factory=Counter)
    before_put: object = None

    def get(self, kind, name):
        self.calls["get"] += 1
        return super().get(kind, name)

    def scan(self, kind):
        self.calls["scan"] += 1
        return super().scan(kind)

    def put(self, kind, name, body, version):
        if self.before_put:
            self.before_put(kind)
        # The memory store's own look at the document is no call.
        self.calls.update(put=1, get=-1, bytes=len(body))
        return super().put(kind, name, body, version)


def at(seconds):
    return START + seconds * SECOND


def numbered(first, end):
    return [Event(f"{n:07}", at(n), "roll", "", "web", f"group-{n % 7}") for n in range(first, end)]


def append(store, events):
    history.append(store, events, on_damage=pytest.fail)


def filled(count):
    append(store := CountingStore(), numbered(0, count))
    store.calls.clear()
    return store


def damage(store, kind, name):
    store.put(kind, name, b"not gzip", store.get(kind, name).version)


def anything(_):
    return True


def a_day_of_rollouts(day, keys, random):
    """Five groups start in each pass, and five finish."""
    old, new = ((NotedImage(f"ami-{n:017x}", f"web-{n}", "", START + n * DAY),) for n in (day, day + 1))
    for place in range(0, len(keys), 5):
        now, seed = START + (day + place / len(keys)) * DAY, random.randbytes(12).hex()
        for step, name in enumerate(("roll", "finished")):
            for number, key in enumerate(keys[place : place + 5], 5 * step):
                yield Event(
                    f"{seed}-{number:05}", now, name, "Its instances run it.", "web", key, ROLLWRIGHT,
                    (new[0].id,), 2, target=new, previous=old, kind="roll", reason="outdated",
                    began=now - step * 700 * SECOND, all_ran=now if step else None,
                )  # fmt: skip


def test_400_days_of_500_groups_with_a_daily_image_are_all_kept_and_the_latest_take_few_calls():
    random, store = Random(0), CountingStore()
    keys = [f"111122223333/eu-west-1/stack-{random.randbytes(12).hex()}" for _ in range(500)]
    days = [list(a_day_of_rollouts(day, keys, random)) for day in range(400)]
    for events in days:
        append(store, events)

    whole = history.read(store)

    assert whole == ([event for events in days for event in events], [], START)
    assert sum(len(each.body) for each in store.documents.values()) < 12_000_000
    store.calls.clear()
    assert history.latest(store, (), anything, 50).events == days[-1][-50:]
    assert store.calls["get"] <= 3
    store.calls.clear()
    assert history.read(store, since=START + 398 * DAY).events == days[-2] + days[-1]
    assert store.calls["get"] <= 7
    store.calls.clear()
    assert history.earliest(store, (), anything, 100, START + 100 * DAY).events == days[100][:100]
    assert store.calls["get"] <= 15
    store.calls.clear()
    append(store, list(a_day_of_rollouts(400, keys, random))[:200])
    assert (store.calls["get"], store.calls["scan"], store.calls["put"]) == (1, 0, 1)


def test_appending_again_changes_nothing_even_after_the_page_was_closed():
    store = filled(3 * PAGE_SIZE + 20)
    before = dict(store.documents)

    append(store, numbered(10, 3 * PAGE_SIZE + 20))

    assert store.documents == before


def test_an_append_that_dies_after_it_closed_a_page_loses_and_doubles_nothing():
    store, new = filled(PAGE_SIZE - 10), numbered(PAGE_SIZE - 10, 2 * PAGE_SIZE + 10)

    def die(kind):
        if kind == OPEN[0]:
            raise CloudError("Access denied.")

    store.before_put = die
    with pytest.raises(CloudError):
        append(store, new)
    assert history.read(store, new).events == numbered(0, 2 * PAGE_SIZE + 10)

    store.before_put = None
    append(store, new + numbered(2 * PAGE_SIZE + 10, 3 * PAGE_SIZE))

    assert history.read(store).events == numbered(0, 3 * PAGE_SIZE)
    assert len(store.scan(CLOSED)) == 3


@pytest.mark.parametrize("before", [CLOSED, OPEN[0]])
def test_two_appends_that_close_the_same_page_both_keep_their_events(before):
    store = filled(PAGE_SIZE - 10)

    def overtake(kind):
        if kind == before:
            store.before_put = None
            append(store, numbered(PAGE_SIZE + 10, PAGE_SIZE + 40))

    store.before_put = overtake
    append(store, numbered(PAGE_SIZE - 10, PAGE_SIZE + 10))

    assert history.read(store).events == numbered(0, PAGE_SIZE + 40)


@pytest.mark.parametrize("seed", range(12))
def test_every_read_agrees_with_a_plain_list_when_events_come_late_twice_or_at_once(seed, monkeypatch):
    for module in ("history", "history_pages"):
        monkeypatch.setattr(f"rollwright.state.{module}.PAGE_SIZE", 7)
    random, store, now = Random(seed), MemoryStore(), 0
    everything = numbered(-20, -20 + seed % 3 * 10)
    overwrite(store, CAPPED, "00", Page(everything), None)
    for number in range(40):
        now += random.choice((0, 1, 30))
        when = at(now - random.choice((0, 0, 0, seed * 10)))
        new = [
            Event(f"{number}-{n}", when, "roll", "", group=f"group-{n}") for n in range(random.randrange(16))
        ]
        append(store, new + random.sample(everything, min(2, len(everything))))
        everything = sorted(everything + new, key=history.place_of)

    def wanted(event):
        return event.group < "group-3"

    for since in map(at, range(-30, now + 30, 13)):
        count, recent = random.randrange(1, 40), [event for event in everything if event.time >= since]
        assert history.read(store, since=since).events == recent
        assert history.earliest(store, (), wanted, count, since).events == [*filter(wanted, recent)][:count]
        assert history.latest(store, (), wanted, count).events == [*filter(wanted, everything)][-count:]


def test_an_empty_history_starts_with_what_is_pending():
    assert history.read(MemoryStore()) == ([], [], None)
    assert history.read(MemoryStore(), numbered(5, 7)) == (numbered(5, 7), [], at(5))


@pytest.mark.parametrize(("kept", "starts"), [(CAP - 1, 0), (CAP, 101)])
def test_a_full_page_of_an_older_release_may_have_dropped_entries(kept, starts):
    store, old = MemoryStore(), numbered(0, 3) + numbered(100, 100 + kept)
    overwrite(store, CAPPED, "channels", Page(old[:3]), None)
    overwrite(store, CAPPED, "07", Page(old[3:]), None)
    assert history.read(store) == (old, [], at(starts))

    append(store, new := numbered(2000, 2000 + PAGE_SIZE))

    assert history.read(store) == (old + new, [], at(starts))
    assert history.read(store, since=at(2000)) == (new, [], at(starts))


def test_a_damaged_page_of_an_older_release_is_set_aside_by_the_first_append():
    store, notices = MemoryStore(), []
    overwrite(store, CAPPED, "channels", Page(numbered(0, 3)), None)
    store.put(CAPPED, "07", b"not gzip", None)

    history.append(store, numbered(50, 51), notices.append)

    assert history.read(store) == (numbered(0, 3) + numbered(50, 51), [], at(50))
    assert [notice.kind for notice in notices] == ["damaged"]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_the_closed_pages_outlive_the_open_one(is_deleted):
    store, notices, closed = filled(2 * PAGE_SIZE + 9), [], numbered(0, 2 * PAGE_SIZE)
    damage(store, *OPEN)
    if is_deleted:
        del store.documents[OPEN]
    events, problems, starts = history.read(store)
    assert (events, len(problems), starts) == (closed, int(not is_deleted), None)

    history.append(store, new := numbered(5000, 5001), notices.append)

    assert history.read(store) == (closed + new, [], at(5000))
    assert len(notices) == len(store.scan("damaged")) == int(not is_deleted)


def test_an_older_copy_of_the_open_page_still_leads_to_every_closed_page():
    store = filled(10)
    copy = store.documents[OPEN]
    append(store, numbered(10, 2 * PAGE_SIZE))

    store.documents[OPEN] = copy

    assert history.read(store).events == numbered(0, 2 * PAGE_SIZE)


@pytest.mark.parametrize("is_deleted", [False, True])
def test_the_history_starts_after_a_closed_page_that_cannot_be_read(is_deleted):
    store, rest = filled(4 * PAGE_SIZE), numbered(2 * PAGE_SIZE, 4 * PAGE_SIZE)
    damage(store, CLOSED, "000001")
    if is_deleted:
        del store.documents[CLOSED, "000001"]

    for events, problems, starts in (history.read(store), history.earliest(store, (), anything, 9999, START)):
        assert (events, starts) == (numbered(0, PAGE_SIZE) + rest, rest[0].time)
        assert ["history-closed/000001 is damaged" in each for each in problems] == [True] * (not is_deleted)
    assert history.read(store, since=rest[0].time)[:2] == (rest, [])
