"""What happens to a group next, and the stable code for why. docs/reference/reasons.md explains each code."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple


class Action(StrEnum):
    ROLL = "roll"
    ROLL_BACK = "roll-back"
    REFRESH = "refresh"
    RETAG = "retag"
    WAIT = "wait"
    """It will go on by itself."""
    HOLD = "hold"
    """It needs a person, or a newer image."""
    NONE = "none"


class Reason(StrEnum):
    # Nothing to do.
    UP_TO_DATE = "up-to-date"
    PARTIAL = "partial"
    AHEAD = "ahead"
    NO_IMAGE = "no-image"
    PINNED = "pinned"
    FOLLOWS_PARAMETER = "follows-parameter"
    # Why work starts.
    OUTDATED = "outdated"
    IMAGE_GONE = "image-gone"
    TAGS_CHANGED = "tags-changed"
    LAUNCH_DRIFT = "launch-drift"
    TOO_OLD = "too-old"
    STACK_BEHIND = "stack-behind"
    GOING_BACK = "going-back"
    # Waiting.
    IN_PROGRESS = "in-progress"
    VERIFYING = "verifying"
    SOAKING = "soaking"
    EARLIER_WAVE = "earlier-wave"
    CANARY_FIRST = "canary-first"
    SECOND_TRY = "second-try"
    NEEDS_APPROVAL = "needs-approval"
    NEEDS_CHECK = "needs-check"
    NEEDS_SCAN = "needs-scan"
    FROZEN = "frozen"
    OUTSIDE_WINDOW = "outside-window"
    ONE_AT_A_TIME = "one-at-a-time"
    PEER_UNWELL = "peer-unwell"
    NO_SLOT = "no-slot"
    SETTLING = "settling"
    IMAGE_COMING = "image-coming"
    FOREIGN_UPDATE = "foreign-update"
    NO_COPY = "no-copy"
    UNREACHABLE = "unreachable"
    DEFERRED = "deferred"
    # Held after something happened.
    PAUSED = "paused"
    IMAGE_FAILED = "image-failed"
    INCONCLUSIVE = "inconclusive"
    FAILING = "failing"
    GROUP_FAILED = "group-failed"
    REFRESH_FAILED = "refresh-failed"
    ROLLBACK_FAILED = "rollback-failed"
    CANCELLED = "cancelled"
    ROLLED_BACK = "rolled-back"
    QUARANTINED = "quarantined"
    TOO_SEVERE = "too-severe"
    CONTESTED = "contested"
    NO_PROOF = "no-proof"
    NO_WAY_BACK = "no-way-back"
    # Held by how the group is set up.
    BAD_TAG = "bad-tag"
    MISSPELT_CHANNEL = "misspelt-channel"
    UNHEALTHY = "unhealthy"
    ALARM = "alarm"
    DOES_NOT_FIT = "does-not-fit"
    UNPROVEN_IMAGE = "unproven-image"
    FOREIGN_OWNER = "foreign-owner"
    UNSUPPORTED = "unsupported"
    UPDATE_POLICY = "update-policy"
    PENDING_CHANGES = "pending-changes"
    LAUNCH_CONFIGURATION = "launch-configuration"
    SUSPENDED = "suspended"
    PROTECTED_INSTANCES = "protected-instances"
    UNDRAINED = "undrained"
    SHARED_TEMPLATE = "shared-template"
    STACK_BUSY = "stack-busy"
    STACK_MISMATCH = "stack-mismatch"
    ERROR = "error"


class Decision(NamedTuple):
    action: Action
    reason: Reason
    detail: str
    """A sentence that names the cause and the remedy."""


class Blocker(NamedTuple):
    """Something in the cloud that keeps an update from starting. The planner decides how long to wait."""

    reason: Reason
    detail: str
    since: datetime | None = None
    """When it began, if it can pass by itself. None means that a person has to act."""
    batch_time: timedelta | None = None
    """For someone else's update that was last seen to move at `since`: how long its new instances warm up."""
    overdue_detail: str = ""
    """What to say in place of `detail` once the planner has stopped waiting."""


def wait(reason: Reason, detail: str) -> Decision:
    return Decision(Action.WAIT, reason, detail)


def hold(reason: Reason, detail: str) -> Decision:
    return Decision(Action.HOLD, reason, detail)


def nothing(reason: Reason, detail: str) -> Decision:
    return Decision(Action.NONE, reason, detail)
