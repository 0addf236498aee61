"""Keeps a storm of unrelated events from causing a pass for each. Imports no SDK.

Many events do not say whether they concern the fleet: a new image's event has only its id. Each cloud's
`Lookout` finds that out, from memory or with one read for many events. The reads are rationed, and events
wait here for the next read or pass. Only the process remembers all this. A new process makes a pass for its
first event, and the sweep makes good any mistake.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from enum import IntEnum
from functools import reduce
from typing import NamedTuple, Protocol

from rollwright.errors import CloudError
from rollwright.events import Doubt, Hint, Subject

_SAVED_CALLS = 12
"""The most that the allowance holds. Likely events may overdraw it by as many."""
_REORDERING = timedelta(seconds=30)


class Relevance(IntEnum):
    NONE = 0
    UNKNOWN = 1
    LIKELY = 2
    CERTAIN = 3


class Finding(NamedTuple):
    needs_a_pass: bool
    wasted_calls: int = 0
    """Calls that turn up nothing are taken from the allowance."""


class Lookout(Protocol):
    def recall(self, subject: Subject, now: datetime) -> Relevance:
        """Makes no call. A lookout that knows too little says CERTAIN."""

    def look(self, subjects: Collection[Subject], now: datetime, *, thorough: bool) -> Finding:
        """`thorough` means that there are calls to spare."""

    def forget(self) -> None: ...


class Sieve:
    def __init__(self, lookout: Lookout, seconds_a_call: int) -> None:
        self._lookout, self._seconds_a_call = lookout, seconds_a_call
        self._waiting: dict[Doubt, None] = {}
        self._allowance = float(_SAVED_CALLS)
        self._counted: datetime | None = None

    def sift(self, doubts: Iterable[Doubt], now: datetime) -> bool:
        """Whether these events, or those that wait, call for a pass now."""
        self._earn(now)
        relevance = Relevance.NONE
        for doubt in doubts:
            if its := max(self._lookout.recall(subject, now) for subject in doubt.subjects):
                self._waiting[doubt], relevance = None, max(relevance, its)
        if relevance is Relevance.CERTAIN:
            return True
        least = -_SAVED_CALLS if relevance is Relevance.LIKELY else 1
        return bool(self._waiting) and self._allowance >= least and self._look(now)

    def sift_before_sweep(self, now: datetime) -> bool:
        """A sweep finds all that the waiting events say, apart from the times at which images were tagged."""
        self._earn(now)
        self._waiting = {doubt: None for doubt in self._waiting if doubt.hint.tagged}
        return bool(self._waiting) and self._look(now)

    @contextmanager
    def passing(self, hint: Hint) -> Iterator[Hint]:
        """Surrounds a pass, and adds to its hint what the waiting events carry."""
        try:
            yield reduce(Hint.merge, dict.fromkeys(doubt.hint for doubt in self._waiting), hint)
        except Exception:
            # The event will come again, and must not then look like old news.
            self._lookout.forget()
            raise
        self._waiting.clear()

    def _look(self, now: datetime) -> bool:
        subjects = {subject for doubt in self._waiting for subject in doubt.subjects}
        try:
            finding = self._lookout.look(subjects, now, thorough=self._allowance > _SAVED_CALLS / 2)
        except CloudError:
            # The pass will meet the same fault, and knows how to report it.
            return True
        self._allowance -= finding.wasted_calls
        if finding.needs_a_pass and not finding.wasted_calls:
            # Changes that matter come in bursts, as when an image is made and then labelled.
            self._allowance = _SAVED_CALLS
        if not finding.needs_a_pass:
            self._waiting.clear()
        return finding.needs_a_pass

    def _earn(self, now: datetime) -> None:
        if not self._counted or now < self._counted - _REORDERING:
            self._allowance, self._counted = _SAVED_CALLS, now
        elif now > self._counted:
            earned = (now - self._counted).total_seconds() / self._seconds_a_call
            self._allowance, self._counted = min(_SAVED_CALLS, self._allowance + earned), now
