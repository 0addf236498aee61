"""One filtered listing that answers for several groups, in place of a call for each."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from rollwright.errors import CloudError
from rollwright.gcp.api import Google, Json

FRESH_FOR = timedelta(seconds=15)
"""A listing answers for so long. That is less than it takes to recreate a VM."""
_LONGEST_FILTER = 1500
"""In characters. Google documents no limit, but the filter has to fit in a URL."""
MOST_ROWS = 500
"""One page, so that an urgent group never waits for a long listing about other groups."""

log = logging.getLogger(__name__)


class Listed(NamedTuple):
    rows: list[tuple[str, Json]]
    """Each with the name that the filter matched."""
    missed: Collection[str] = ()
    """The zones and regions that did not answer."""


class Wanted(NamedTuple):
    place: str
    """Where the listing is made, such as a project or a zone."""
    pattern: str
    """A regular expression for the names."""
    rows: int
    """About how many match."""


class SharedListing:
    def __init__(self, google: Google, fetch: Callable[[str, list[str]], Listed]) -> None:
        """`fetch` lists what matches any of the patterns in one place."""
        self._google, self.fetch = google, fetch
        self._waiting: dict[str, dict[str, int]] = defaultdict(dict)
        self._answers: dict[tuple[str, str], tuple[datetime, Listed]] = {}

    def expect(self, wanted: Iterable[Wanted]) -> None:
        """Earlier answers are dropped."""
        self._waiting.clear()
        self._answers.clear()
        for place, pattern, rows in wanted:
            self._waiting[place][pattern] = self._waiting[place].get(pattern, 0) + rows

    def get(self, place: str, patterns: list[str]) -> Listed | None:
        """None if no shared listing answers, as for a name that nobody expected. Then `fetch` it alone."""
        if len(patterns) != 1:
            return None
        (pattern,) = patterns
        if not self._is_fresh(place, pattern):
            self._list_with_others(place, pattern)
        self._waiting[place].pop(pattern, None)
        if not (answer := self._answers.get((place, pattern))):
            return None
        matches = re.compile(pattern).fullmatch
        return answer[1]._replace(rows=[row for row in answer[1].rows if matches(row[0])])

    def _is_fresh(self, place: str, pattern: str) -> bool:
        answer = self._answers.get((place, pattern))
        return bool(answer and self._google.now() - answer[0] <= FRESH_FOR)

    def _list_with_others(self, place: str, pattern: str) -> None:
        self._answers.pop((place, pattern), None)
        if len(batch := self._batch(place, pattern)) < 2:
            return
        began = self._google.now()
        try:
            listed = self.fetch(place, batch)
        except CloudError as error:
            log.info("Each group in %s is read by itself. %s", place, error)
            self._waiting[place].clear()
        else:
            self._answers |= {(place, each): (began, listed) for each in batch}

    def _batch(self, place: str, first: str) -> list[str]:
        """The pattern and those that are expected after it, as many as fit."""
        waiting = self._waiting[place]
        if first not in waiting:
            return []
        line, batch, length, rows = list(waiting), [], 0, 0
        start = line.index(first)
        for pattern in (*line[start:], *line[:start]):
            if not self._is_fresh(place, pattern):
                length, rows = length + len(pattern) + 1, rows + waiting[pattern]
                if length > _LONGEST_FILTER or rows > MOST_ROWS:
                    break
                batch.append(pattern)
        return batch
