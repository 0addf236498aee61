"""The rationing of reads, with a lookout that says what it is told to."""

from datetime import UTC, datetime, timedelta

import pytest

from rollwright.errors import CloudError
from rollwright.events import About, Doubt, Hint, Subject
from rollwright.sieve import Finding, Relevance, Sieve

START = datetime(2027, 1, 12, tzinfo=UTC)


class Lookout:
    def __init__(self):
        self.finding, self.looks, self.forgot = Finding(False, 1), [], False

    def recall(self, subject, now):
        return Relevance.__members__.get(subject.name.upper(), Relevance.UNKNOWN)

    def look(self, subjects, now, *, thorough):
        self.looks.append({subject.name for subject in subjects})
        if isinstance(self.finding, Exception):
            raise self.finding
        return self.finding

    def forget(self):
        self.forgot = True


def about(name, *, tagged=False):
    return [Doubt((Subject(About.IMAGE, "home", name),), Hint(tagged=((name, START),) * tagged))]


@pytest.fixture
def lookout():
    return Lookout()


@pytest.fixture
def spent(lookout):
    """A sieve that has no call left."""
    sieve = Sieve(lookout, seconds_a_call=25)
    for number in range(12):
        assert not sieve.sift(about(f"noise-{number}"), START)
    lookout.looks.clear()
    return sieve


def test_events_wait_for_the_next_call_and_share_it(spent, lookout):
    spent.sift(about("one"), START)
    spent.sift(about("two"), START + timedelta(seconds=24))
    spent.sift(about("none"), START + timedelta(seconds=26))

    assert lookout.looks == [{"one", "two"}]


def test_a_certain_event_needs_no_allowance(spent, lookout):
    assert spent.sift(about("certain"), START)
    assert lookout.looks == []


def test_likely_events_overdraw_the_allowance_only_so_far(spent, lookout):
    for _ in range(100):
        spent.sift(about("likely"), START)

    assert len(lookout.looks) == 13


def test_a_failed_read_leads_to_a_pass(spent, lookout):
    lookout.finding = CloudError("Throttled", transient=True)

    assert spent.sift(about("likely"), START)


def test_the_time_of_a_waiting_tag_reaches_the_first_pass_that_succeeds(spent, lookout):
    spent.sift(about("new", tagged=True), START)

    with pytest.raises(CloudError), spent.passing(Hint()):
        raise CloudError("Throttled", transient=True)
    with spent.passing(Hint()) as second:
        pass
    with spent.passing(Hint()) as third:
        pass

    assert lookout.forgot
    assert (second.tagged, third.tagged) == ((("new", START),), ())


def test_before_a_sweep_only_waiting_tags_are_looked_at(spent, lookout):
    spent.sift(about("made"), START)
    assert not spent.sift_before_sweep(START)
    spent.sift(about("labelled", tagged=True), START)
    lookout.finding = Finding(True)

    assert spent.sift_before_sweep(START)
    assert lookout.looks == [{"labelled"}]


def test_a_change_that_matters_restores_the_allowance(spent, lookout):
    lookout.finding = Finding(True)
    spent.sift(about("likely"), START)

    assert spent.sift(about("its-sequel"), START)
