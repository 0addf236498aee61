"""Everything that was read from the cloud in one pass, and the reads that the planner can ask for."""

from datetime import datetime
from enum import IntEnum, auto

from msgspec import Raw, Struct

from rollwright.errors import CloudError
from rollwright.model.ages import LaunchTimes
from rollwright.model.groups import Group
from rollwright.model.health import GroupHealth
from rollwright.model.image_facts import Scan
from rollwright.model.images import Catalogue, Image
from rollwright.model.operations import Operation, TagChange
from rollwright.model.reasons import Blocker
from rollwright.model.steps import NO_STEPS, Steps
from rollwright.model.updates import UpdateStatus


class Priority(IntEnum):
    """The order in which reads are made, for as long as time lasts."""

    WAY_BACK = auto()
    """To stop a failed update, or to start a rollback."""
    UPDATE = auto()
    PROOF = auto()
    """A wave is waiting for it: a canary, a soak whose time is up, or the last look before a promotion."""
    START = auto()
    SOAK = auto()


class ReadUpdate(Struct, frozen=True):
    group: str
    priority: Priority
    operation: Operation
    stopping: bool = False
    """The planner has found that the update failed. The answer says whether there is something to stop."""
    stop_sent: bool = False

    @property
    def key(self) -> str:
        return f"update {self.group} {self.stopping}"


class ReadHealth(Struct, frozen=True):
    group: str
    priority: Priority
    since: datetime | None = None
    """With a time, the answer has the instances that have ended since then too."""
    thorough: bool = True
    """Otherwise the answer comes from the listing, and seldom costs a call for this group alone."""

    @property
    def key(self) -> str:
        return f"health {self.group} {self.since} {self.thorough}"


class ReadTags(Struct, frozen=True):
    """Whether the change would alter any running instance. It is asked only of groups that have `tags`."""

    group: str
    priority: Priority
    change: TagChange

    @property
    def key(self) -> str:
        return f"tags {self.group}"


class ReadPreflight(Struct, frozen=True):
    """Whether the cloud can carry the operation out."""

    group: str
    priority: Priority
    operation: Operation

    @property
    def key(self) -> str:
        return f"preflight {self.group} {self.operation.id}"


class ReadStack(Struct, frozen=True):
    """It is asked only of groups that are `in_stack`."""

    group: str
    priority: Priority

    @property
    def key(self) -> str:
        return f"stack {self.group}"


class ReadAges(Struct, frozen=True):
    group: str
    priority: Priority

    @property
    def key(self) -> str:
        return f"ages {self.group}"


class ReadCalendar(Struct, frozen=True):
    """An AWS Change Calendar. One answer serves every group; `group` is the first that asked."""

    group: str
    priority: Priority
    name: str

    @property
    def key(self) -> str:
        return f"calendar {self.name}"


Read = ReadUpdate | ReadHealth | ReadTags | ReadPreflight | ReadStack | ReadAges | ReadCalendar


class CalendarState(Struct, frozen=True):
    is_open: bool
    changes: datetime | None = None
    """When it next opens or closes, if it ever does."""


class StackState(Struct, frozen=True):
    updated: datetime | None = None
    """When a deployment last updated the group itself."""
    image: str = ""
    """The id that the group's stack parameter stands for, if it has one."""
    took_a_copy: bool = False
    """The group launches a copy of an earlier version, which Rollwright had made the template's latest."""
    busy: Blocker | None = None
    """The stack is being updated."""
    rolled_back: bool = False
    """Its last update failed, and the group launches the image that the parameter was rolled back to."""


class Prepared(Struct, frozen=True):
    """The operation can start. All of this is stored with it, before anything is changed."""

    token: Raw
    restore: Raw | None = None
    """Takes the place of the `restore` in the group's record."""
    shared: dict[str, Raw] = {}
    """Entries to add to the shared record."""
    steps: Steps = NO_STEPS
    """The operation's steps, as far as the cloud can take them in this group."""
    left_to_do: str = ""
    """What people must do afterwards, because the operation cannot."""
    changes_soon: bool = False
    """As in an update's status: it has to be looked at before the next sweep."""


class ReadFailed(Struct, frozen=True):
    words: str
    transient: bool = False
    code: str = ""

    @classmethod
    def of(cls, error: Exception) -> "ReadFailed":
        return (
            cls(str(error), error.transient, error.code) if isinstance(error, CloudError) else cls(str(error))
        )

    def __str__(self) -> str:
        return self.words


class NoTime(Struct, frozen=True):
    """The pass had no time left for the read."""


Evidence = (
    UpdateStatus
    | GroupHealth
    | bool
    | Blocker
    | Prepared
    | StackState
    | LaunchTimes
    | CalendarState
    | ReadFailed
    | NoTime
)


class Snapshot(Struct, frozen=True):
    cloud: str
    now: datetime
    groups: tuple[Group, ...] = ()
    """Those that are enrolled, and those that have a record: an operation may outlast enrolment."""
    catalogues: dict[str, Catalogue] = {}
    """For the channel of each of those groups."""
    listed: frozenset[str] = frozenset()
    """This and the next two name scopes, or prefixes of scopes that end before a slash."""
    unreachable: dict[str, ReadFailed] = {}
    skipped: frozenset[str] = frozenset()
    """Left out because the event was about another scope."""
    shared: dict[str, Raw] = {}
    """Entries to add to the shared record."""
    evidence: dict[str, Evidence] = {}
    """The answers to the planner's reads, by each read's key."""
    sweep: int = 0
    """If the pass is a scheduled sweep: how many seconds apart those come."""
    tagged: tuple[tuple[str, datetime], ...] = ()
    """The images whose tags were changed, and when, by the events that caused this pass."""
    scans: dict[Image, Scan] | None = None
    """Of the channels' and the groups' images that have been scanned. None on a cloud that reports none."""
