"""The control record: everything that two invocations must agree on before either acts."""

from datetime import UTC, datetime
from enum import StrEnum

from msgspec import Struct

from rollwright.model.events import UNNAMED, Event, Order, StandingFreeze
from rollwright.model.images import Image
from rollwright.model.phases import GroupState, Stall
from rollwright.model.records import Records
from rollwright.model.trials import Suspicion
from rollwright.notices.notice import Notice
from rollwright.policy.moments import in_utc

PROMOTIONS_KEPT = 5
"""How many of its latest promotions a wave remembers."""
EVERYTHING = "*"


def channel_subject(channel: str) -> str:
    return f"channel:{channel}"


def subject_name(subject: str) -> str:
    return "everything" if subject == EVERYTHING else subject.removeprefix("channel:")


def channel_of_track(name: str) -> str:
    return name.rpartition("/")[0].partition(" via ")[0]


class Quarantine(Struct, frozen=True, omit_defaults=True):
    name: str
    channel: str
    since: datetime
    detail: str


class Pause(Struct, frozen=True, omit_defaults=True):
    since: datetime
    by: str = ""
    reason: str = ""
    every_cloud: bool = False
    """One `pause` stopped every cloud, so one `resume` may lift it on them all."""
    until: datetime | None = None
    """When it ends by itself."""

    @property
    def order(self) -> Order:
        return Order(self.since, self.by or UNNAMED, self.reason, self.until)

    def __str__(self) -> str:
        who, why = f" by {self.by}" * bool(self.by), f" ({self.reason})" * bool(self.reason)
        end = f", until {in_utc(self.until)}" if self.until else ""
        return f"on {in_utc(self.since)}{who}{why}{', for every cloud' * self.every_cloud}{end}"


class Expedite(Struct, frozen=True, omit_defaults=True):
    since: datetime
    by: str = ""
    reason: str = ""

    @property
    def order(self) -> Order:
        return Order(self.since, self.by or UNNAMED, self.reason)


class Stage(StrEnum):
    WAITING = "waiting"
    APPROVAL = "needs-approval"
    CHECK = "needs-check"
    BLOCKED = "blocked"
    CANARY = "canary"
    ROLLING = "rolling"
    SOAKING = "soaking"
    DONE = "done"


class Wave(Struct, omit_defaults=True):
    """One wave of one track, and the one release that it works on."""

    release: str = ""
    since: datetime | None = None
    stage: Stage = Stage.WAITING
    canary: str = ""
    started: bool = False
    proven: bool = False
    approved: bool = False
    checks_wanted: datetime | None = None
    """Since when its canary has run the release, if the wave has outside checks."""
    checks_passed: tuple[str, ...] = ()
    checks_asked: tuple[str, ...] = ()
    """The checks for which a `check` notice has been sent."""
    asked: tuple[Stage, ...] = ()
    """The stages for which a notice has been sent."""
    failed: tuple[str, ...] = ()
    """The groups in which the release has failed."""
    promoted: tuple[str, ...] = ()
    """Oldest first."""

    @property
    def done(self) -> bool:
        return bool(self.promoted) and self.promoted[-1] == self.release


class Track(Struct, omit_defaults=True):
    """One architecture of one channel."""

    waves: dict[str, Wave] = {}
    """By number."""
    announced: tuple[str, ...] = ()
    """Releases that have had a `started` notice, and no notice of their end yet."""
    expedited: dict[str, Expedite] = {}
    """By release."""
    approved: dict[str, tuple[str, ...]] = {}
    """By wave: the releases that are approved in advance."""
    young: Image | None = None
    """The next image to reach `min_age`."""
    told_of_loss: bool = False
    """A notice has said that images are deleted before they reach the last wave."""
    published: dict[str, datetime] = {}
    """By release: its `rank`. Only the newest, the first of each recent day, and those that groups lack."""
    found: datetime | None = None
    """When the newest release of `published` was first seen."""
    joined: dict[str, datetime] = {}
    """By release: when it came into the channel, if that is known to be after it was built."""
    quiet_after: str = ""
    """The release after which a `quiet` notice said that no new image has come for unusually long."""
    refused: dict[str, str] = {}
    """By release: its worst finding, once a notice has said that `max_severity` refuses the release."""
    unscanned: tuple[str, ...] = ()
    """The releases that have had a notice about their long wait for a scan."""

    def publication(self, release: str, rank: datetime) -> datetime:
        """When the release came into the channel, as by a tag or a parameter, or else when it was built."""
        return self.joined.get(release, rank).astimezone(UTC)


class Lease(Struct, frozen=True, omit_defaults=True):
    holder: str
    until: datetime
    dead_by: datetime | None = None
    """When the holder's invocation times out."""


class Control(Struct, omit_defaults=True):
    lease: Lease | None = None
    again: bool = False
    """Another invocation found the lease held. The holder stops renewing it, and makes one more pass."""
    groups: dict[str, GroupState] = {}
    tracks: dict[str, Track] = {}
    quarantine: dict[str, Quarantine] = {}
    """By release. Only `retry` takes an entry out."""
    suspects: dict[str, Suspicion] = {}
    """By release: those that have failed once, and have yet to come through their second try."""
    left_failing: dict[str, str] = {}
    """By release: a group that was failing on it, and has left it with no verdict."""
    pauses: dict[str, Pause] = {}
    """By subject: everything, a channel or a group's key."""
    paused_by_tag: dict[str, datetime] = {}
    """By the group's key: when it was first seen with rollwright-paused. Only the history goes by this."""
    pins: dict[str, dict[str, str]] = {}
    """By subject: a release for each architecture."""
    pin_orders: dict[str, Order] = {}
    """By subject: who set its pin, when and why. A pin that an older release stored has no entry."""
    freezes: tuple[StandingFreeze, ...] = ()
    """The policy's freezes for this cloud, so that the history can keep one that is taken out."""
    last_starts: dict[str, datetime] = {}
    """By channel: when it last took one of the `max_parallel` slots. The empty name is for no channel."""
    remind_from: datetime | None = None
    """Since when something has waited for people, or when they were last reminded."""
    ages_read: datetime | None = None
    """When the launch times of every group that may have changed were last read."""
    deadline_notices: dict[str, datetime] = {}
    """By its kind and limit, when the last notice about deadlines was sent."""
    vulnerable: tuple[str, ...] = ()
    """Releases in use that have had a notice about a critical finding with a fix."""
    outages: dict[str, Stall] = {}
    """The scopes that cannot be read."""
    scopes: list[str] = []
    """The scopes that have been read at least once."""
    commands: dict[str, datetime] = {}
    """When each recent command took effect, by its id, so that one delivered twice acts once."""
    policy: str = ""
    """A digest of the policy that is stored for the CLI."""
    outbox: list[Notice] = []
    """Notices that have yet to be sent, oldest first."""
    overflow: list[str] = []
    """The pages of still older notices that have yet to be sent, oldest first."""
    claimed: dict[str, datetime] = {}
    """Notices and pages that an invocation with a lapsed lease may have sent, and when it times out."""
    journal: list[Event] = []
    """Events that have not reached the history yet."""


class State(Struct, frozen=True):
    control: Control
    records: Records
