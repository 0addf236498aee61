"""What the simulated clouds share: one clock, its agenda, what is broken, and the record of calls."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import TYPE_CHECKING, Any, Protocol

from rollwright.sandbox.breakages import Breakages, Disturbance, Machine

if TYPE_CHECKING:
    from werkzeug import Request, Response

Task = Callable[[], None]

# These keep SDKs and tools from asking a metadata server for credentials, and from calling home.
SAFETY = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
    "SAM_CLI_TELEMETRY": "0",
    "CHECKPOINT_DISABLE": "1",
}


@dataclass
class Clock:
    """Stands still until it is advanced."""

    now: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    _agenda: list[tuple[datetime, int, Task]] = field(default_factory=list)
    _order: "count[int]" = field(default_factory=count)
    _last_stamp: datetime = datetime(2000, 1, 1, tzinfo=UTC)

    def stamp(self) -> datetime:
        """A creation time. Things made while the clock stands still get their order, a millisecond apart."""
        self._last_stamp = max(self.now, self._last_stamp + timedelta(milliseconds=1))
        return self._last_stamp

    def stamp_after(self, moment: datetime) -> None:
        """Whatever is made from now on is newer than this, even if that is ahead of the clock."""
        self._last_stamp = max(self._last_stamp, moment)

    @contextmanager
    def earlier(self, seconds: float) -> Iterator[None]:
        """Turn the clock back for a moment, to make things that already have an age."""
        now, last_stamp = self.now, self._last_stamp
        self.now -= timedelta(seconds=seconds)
        if seconds:
            self._last_stamp = self.now - timedelta(milliseconds=1)
        try:
            yield
        finally:
            self.now, self._last_stamp = now, max(last_stamp, self._last_stamp)

    def after(self, seconds: float, task: Task) -> None:
        heapq.heappush(self._agenda, (self.now + timedelta(seconds=seconds), next(self._order), task))

    def advance(self, seconds: float) -> None:
        """Run everything that falls due, in order, including what those tasks put on the agenda."""
        end = self.now + timedelta(seconds=seconds)
        while self._agenda and self._agenda[0][0] <= end:
            due, _, task = heapq.heappop(self._agenda)
            self.now = max(self.now, due)
            task()
        self.now = end


@dataclass(frozen=True)
class Home:
    """Where Rollwright is deployed."""

    account: str = "123456789012"
    region: str = "us-east-1"
    project: str = "rollwright-sandbox"


@dataclass
class World:
    clock: Clock = field(default_factory=Clock)
    home: Home = field(default_factory=Home)
    calls: list[dict[str, Any]] = field(default_factory=list)
    breakages: Breakages = field(default_factory=Breakages)
    on_break: list[Task] = field(default_factory=list)
    """Run after an image is broken or mended, since instances of it may be running already."""


class SimulatedCloud(Protocol):
    """One cloud behind the sandbox's port."""

    def serves(self, path: str) -> bool: ...

    def respond(self, request: "Request") -> "Response": ...

    def environment(self, url: str) -> dict[str, str]:
        """The variables that point a client at this cloud."""

    def image_names(self, image: str) -> set[str]:
        """The id and the name of each image that has this id or name."""

    def group_names(self) -> set[str]: ...

    def balancer_names(self) -> set[str]: ...

    def machines(self, group: str) -> list[Machine]:
        """Those that are up in the groups of this name, oldest first."""

    def disturb(self, group: str, machines: set[Machine], what: Disturbance) -> None:
        """Machines of another cloud are passed over."""
