"""A group's phases and holds. docs/contributing/architecture.md has the same table as MOVES."""

from datetime import datetime

from msgspec import Struct

from rollwright.model.ages import Told
from rollwright.model.operations import Failure, Operation, Refusal
from rollwright.model.trials import Trial


class _Phase(Struct, frozen=True, omit_defaults=True, tag=str.lower, tag_field="phase"):
    pass


class Idle(_Phase, frozen=True):
    pass


class Soak(_Phase, frozen=True):
    """The group's health is watched, to prove the releases that its instances run."""

    releases: tuple[str, ...]
    since: datetime
    rolled: tuple[str, ...] = ()
    """Those of `releases` that Rollwright has just rolled out. The group already ran the others."""


class Soaking(Soak, frozen=True):
    pass


class Soaked(Soak, frozen=True):
    confirmed: tuple[str, ...] = ()
    """The releases for which the group passed the last health read before its wave's promotion."""


class Active(_Phase, frozen=True, kw_only=True):
    """An operation is stored, and its result is not known yet."""

    operation: Operation
    interrupted: Soaking | Soaked | None = None
    """The soak that resumes afterwards, if the operation replaces no instance."""
    missing_since: datetime | None = None
    """Since when the cloud has shown no sign of the update."""
    refused: Refusal | None = None
    """The cloud's answer to the last step, if it refused it."""
    since: datetime
    """When the phase began, or when the update was last noted to make progress."""
    percent: int = 0
    """How far the update had come at that time."""
    told: bool = False
    """People have had a notice that it makes no progress."""
    all_ran: datetime | None = None
    """Since when every instance has been on the operation's images."""


class Starting(Active, frozen=True, kw_only=True):
    pass


class Updating(Active, frozen=True, kw_only=True):
    pass


class Verifying(Active, frozen=True, kw_only=True):
    pass


class Stopping(Active, frozen=True, kw_only=True):
    failure: Failure
    sent: bool = False
    """The cloud has accepted the request to stop."""


Phase = Idle | Starting | Updating | Verifying | Stopping | Soaking | Soaked
IDLE = Idle()

_SOAK_GOES_ON = "The operation had interrupted a soak, and replaced no instance"
_BACK_TO_THE_SOAK: dict[type[Phase], str] = {Soaking: _SOAK_GOES_ON, Soaked: _SOAK_GOES_ON}
_ADMITTED = "A proposal passes its gates"

MOVES: dict[type[Phase], dict[type[Phase], str]] = {
    Idle: {
        Starting: _ADMITTED,
        Soaking: "The group is chosen to prove an image that it runs, or launches an image's first instance",
    },
    Starting: {
        Updating: "The update shows in the cloud",
        Stopping: "The cloud refused a call that may have had an effect, or an operator rolls the image back",
        Idle: "The start was refused or never sent, or two reads a minute apart find no update",
        **_BACK_TO_THE_SOAK,
    },
    Updating: {
        Verifying: "The cloud says that the update has ended",
        Stopping: "The update fails or is overdue, or its image is quarantined",
        Idle: "The update is given up by the cloud, vanishes, or is cancelled between two steps",
        **_BACK_TO_THE_SOAK,
    },
    Verifying: {
        Updating: "The update turns out to need a further step",
        Soaking: "Healthy instances run the new image, or a retag is over and the soak resumes",
        Soaked: _SOAK_GOES_ON,
        Stopping: "The update runs again and fails, or an operator rolls the image back",
        Idle: "Any other operation is verified, the instances fail, or someone changed the image again",
    },
    Stopping: {Idle: "The cloud's update has stopped", **_BACK_TO_THE_SOAK},
    Soaking: {
        Soaked: "The soak time is up and the instances are healthy",
        Starting: _ADMITTED,
        Idle: "The group fails, or its health can no longer prove the image",
    },
    Soaked: {
        Idle: "The wave promotes the image, the group fails, or its health can no longer prove the image",
        Starting: _ADMITTED,
        Soaking: "The group is chosen to prove the image again, or a failed instance lengthens the soak",
    },
}
"""From each phase, the phases that can follow and what leads there. No other move is allowed."""


def is_trial(phase: Phase) -> bool:
    """The group was rolled to an image that its wave has not promoted yet."""
    return isinstance(phase, Soaking | Soaked) and bool(phase.rolled)


class AvoidReleases(Struct, frozen=True, omit_defaults=True, tag="avoid-releases", tag_field="hold"):
    """Keeps a group off some releases, and off anything older, until a newer one is due."""

    reason: str
    detail: str
    releases: tuple[str, ...]
    ranks: dict[str, datetime]
    """By architecture. A release above this rank lifts the hold."""
    must_leave: bool = False
    """The group still has one of the releases, and is to go back."""
    lifted: bool = False
    """A newer release is due. The hold is kept until the group has that release, in case it is stopped."""


class UntilSettingsChange(
    Struct, frozen=True, omit_defaults=True, tag="until-settings-change", tag_field="hold"
):
    """Keeps a failed refresh or retag from being tried again as it was."""

    reason: str
    detail: str
    fingerprint: str = ""
    """The group's fingerprint when the operation failed. If empty, the next one that is read is used."""


Hold = AvoidReleases | UntilSettingsChange


class Stall(Struct, frozen=True, omit_defaults=True):
    """A group that is held, or a scope that cannot be read."""

    since: datetime
    told: bool = False
    waits: bool = False
    """The group is not held, but waits for something that may never come."""
    urgent: str = ""
    """The reason code, if it was urgent enough for a notice at once, as when a rollback cannot start."""


class GroupState(Struct, frozen=True, omit_defaults=True):
    """What the control record has of one group. It has nothing of a group that is idle and untroubled."""

    phase: Phase = IDLE
    hold: Hold | None = None
    cleanup_due: bool = False
    """An operation has begun since the adapter last put the group's settings in order."""
    refusal: Refusal | None = None
    """Why the cloud will not stop its failed update, or clean up after one."""
    stall: Stall | None = None
    may_replace: tuple[str, ...] = ()
    """Older releases that someone put back, and that `retry` has allowed Rollwright to replace."""
    warned_of: tuple[str, ...] = ()
    """Quarantined releases that someone has just given it, and that people were told of."""
    trial: Trial | None = None
    unsettled: tuple[str, ...] = ()
    """Its releases that were unproven or bad in the last pass. A cleanup is due when one drops out."""
    told_of_deadlines: dict[str, Told] = {}
    """By the limit's name."""
    past_since: dict[str, datetime] = {}
    """By the limit's name: the deadline that it missed, for as long as it stays past that limit."""


AT_REST = GroupState()
