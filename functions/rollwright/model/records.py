"""What is remembered about each group. It is stored before the control record, so it is safe by itself."""

from datetime import datetime

from msgspec import Raw, Struct

from rollwright.model.ages import Oldest
from rollwright.model.images import Images
from rollwright.model.opaque import NOTHING
from rollwright.model.pace import LastRoll


class TagWatch(Struct, frozen=True, omit_defaults=True):
    """The inherited tags that instances are known to have, as digests of their values."""

    settled: dict[str, str]
    passing: dict[str, list[str]] = {}
    """Values that instances launched during an update may have caught."""


class Sighting(Struct, frozen=True):
    """Something about a group, and when it was first seen in this form."""

    digest: str
    since: datetime


class Illness(Struct, frozen=True):
    since: datetime
    share: float
    """Of the group's instances, the share that fails."""


class GroupRecord(Struct, omit_defaults=True):
    """The planner works on a shallow copy, so it replaces a field's value and never changes it in place."""

    name: str
    scope: str
    channel: str = ""
    wave: int = 1
    stream: str = ""
    runs: Images = {}
    past: list[Images] = []
    """What it ran before, oldest first."""
    tags: TagWatch | None = None
    unapplied: Sighting | None = None
    """A change that has not reached the instances."""
    reading: Sighting | None = None
    """Its images, as last believed."""
    missed: datetime | None = None
    """Since when listings have lacked it."""
    wrote: dict[str, list[str]] = {}
    """By template, the versions that rollouts set on this group."""
    wrote_at: datetime | None = None
    """When the last update that set one began."""
    cache: Raw = NOTHING
    """The adapter's own, to save calls. Losing it does no harm."""
    restore: Raw = NOTHING
    """The adapter's own, to give settings back. It cannot be read from the cloud again."""
    illness: Illness | None = None
    """Set if it was ill whenever an update was about to start, from the first such time."""
    incarnation: str = ""
    """Of the group that `runs` is about."""
    stack_releases: list[str] = []
    """If a stack owns it: what the stack's own deployments give it, as far as is known."""
    stack_source: str = ""
    """The group's, when that was last checked."""
    stack_tried: list[str] = []
    """What `stack_releases` was when an update to bring the stack into line failed. It is tried only once."""
    traced: list[str] = []
    """Releases that someone else has given it, once it is known that no ordinary deployment did."""
    one_at_a_time: str = ""
    """The name that it shares with its peers, who have to wait for it even when it cannot be read."""
    spare: list[str] = []
    """The ids of the images that a cleanup job must spare, for the adapter to publish."""
    spare_due: bool = False
    """That list has gained an image since it was published."""
    last_roll: LastRoll | None = None
    """For forecasts."""
    oldest: Oldest | None = None
    all_ran: dict[str, datetime] = {}
    """By release, of `runs` and `past`: when its last roll had reached every instance. For the report."""


class Records(Struct, frozen=True):
    groups: dict[str, GroupRecord] = {}
    """By the group's key."""
    shared: dict[str, Raw] = {}
    """Like a record's `restore`, for what concerns no single group, such as a template that several share."""
