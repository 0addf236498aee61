"""What all of one invocation's calls to a cloud have in common, whichever Region or service they go to."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from email.utils import parsedate_to_datetime


class Transport:
    def __init__(self) -> None:
        self.time: datetime | None = None
        """Of the latest reply, so that every process agrees with the cloud on it."""
        self._guard: Callable[[], None] | None = None

    def note_reply(self, headers: Mapping[str, str]) -> None:
        if date := headers.get("date"):
            self.time = parsedate_to_datetime(date)

    def before_call(self) -> None:
        """It comes before each attempt at a call, except to the store, through which the lease is renewed."""
        if self._guard:
            self._guard()

    @contextmanager
    def guarded(self, guard: Callable[[], None]) -> Iterator[None]:
        """Meanwhile `guard` can refuse a call, by raising."""
        self._guard = guard
        try:
            yield
        finally:
            self._guard = None
