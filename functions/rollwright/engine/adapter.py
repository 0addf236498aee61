"""What an adapter provides. It reports facts and makes changes, and gives no verdict.

Any method may raise CloudError. After a transient one the pass carries on, and a later pass tries again.
Any other from `advance` fails the operation. An answer may be up to a minute old. tests/contract holds each
adapter to these terms.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Protocol

from msgspec import Raw

from rollwright.events import Hint
from rollwright.model.ages import LaunchTimes
from rollwright.model.evidence import CalendarState, Prepared, Read, ReadUpdate, Snapshot, StackState
from rollwright.model.groups import Group
from rollwright.model.health import GroupHealth
from rollwright.model.image_facts import ImageFacts
from rollwright.model.images import Image
from rollwright.model.operations import Operation, TagChange
from rollwright.model.pace import Pace
from rollwright.model.reasons import Blocker
from rollwright.model.records import Records
from rollwright.model.updates import UpdateStatus


class Adapter(Protocol):
    name: str

    def now(self) -> datetime:
        """The cloud's time at its latest reply, from whichever Region or service."""

    def survey(self, records: Records, hint: Hint) -> "Reader":
        """Begin a pass. The calls must not grow with the number of settled groups, beyond listing them."""


class Reader(Protocol):
    """One pass's reads. They change nothing, stored or remote. A group is named by its key."""

    snapshot: Snapshot

    def group(self, key: str) -> Group:
        """As last read, with the cloud's own description of it, which `doctor` examines."""

    def expect(self, reads: Sequence[Read]) -> None:
        """These reads come next, so the adapter may answer several from one call. It makes no call itself."""

    def status(self, read: ReadUpdate) -> UpdateStatus: ...

    def health(self, key: str, since: datetime | None, *, thorough: bool) -> GroupHealth: ...

    def lacks_tags(self, key: str, change: TagChange) -> bool: ...

    def stack_state(self, key: str) -> StackState: ...

    def launch_times(self, key: str) -> LaunchTimes: ...

    def calendar(self, name: str) -> CalendarState: ...

    def obstacle(self, key: str, operation: Operation) -> Blocker | None:
        """The checks of `preflight` on how the group is set up. A plain group costs no call of its own."""

    def preflight(self, key: str, operation: Operation) -> Blocker | Prepared: ...

    def pace(self, key: str, operation: Operation) -> Pace:
        """How fast the operation should go. It makes no call."""

    def image_facts(self, image: Image) -> ImageFacts | None:
        """None if the survey has not read the image. It makes no call."""

    def writing(self, records: Records, before_call: Callable[[], None]) -> AbstractContextManager["Writer"]:
        """`records` have just been stored. `before_call` raises if it is too late to send a call."""


class Writer(Protocol):
    """Changes the cloud, under the lease. After a crash, any of this may be repeated."""

    shared: dict[str, Raw]
    """The shared record, as cleanups have left it."""

    def advance(self, key: str, operation: Operation) -> Raw:
        """Start the update, or take the step that its status asked for. Returns the new token."""

    def stop(self, key: str, operation: Operation) -> None:
        """Halt our own update, and no other, so that it comes to an end."""

    def clean_up(self, key: str, busy: Collection[str], pin: Image | None) -> Raw:
        """Put settings back, prune and publish, and return the new `restore`.

        The groups in `busy` are being updated, or have an image that is on trial or bad. They come again.
        The group may have been deleted. Its record's `runs` then has the last images that it could trust.
        """

    def publish_spare(self, key: str) -> None:
        """For a group that `is_published`: put its record's `spare` into what is published already."""
