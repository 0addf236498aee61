"""What is remembered about each group. It must be safe if the control record's later write is lost."""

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
    """Other values that the tags had for a while, which instances launched at that time may have."""


class Sighting(Struct, frozen=True):
    """A digest of some part of a group, and when that digest was first seen."""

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
    """The group's images at the last listing that was not suspected of being stale."""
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
    """Set while the group is unhealthy each time that an update is about to start."""
    incarnation: str = ""
    """The `incarnation` of the group that `runs` describes. It differs if the group was made again."""
    stack_releases: list[str] = []
    """If a stack owns it: what the stack's own deployments give it, as far as is known."""
    stack_source: str = ""
    """The group's `stack_source` when `stack_releases` was last checked."""
    stack_tried: list[str] = []
    """What `stack_releases` was when an update to bring the stack into line failed. It is tried only once."""
    traced: list[str] = []
    """What the group launches after someone else's change, once `trace_images` has found who made it."""
    one_at_a_time: str = ""
    """The name that it shares with its peers, who have to wait for it even when it cannot be read."""
    spare: list[str] = []
    """The ids of the images that a cleanup job must spare, for the adapter to publish."""
    spare_due: bool = False
    """`spare` has gained an image since it was published."""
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
