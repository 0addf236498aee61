"""What is stored for each group: the settings that an operation has borrowed, and its templates' lineage."""

from datetime import datetime
from typing import Any

from msgspec import UNSET, Raw, Struct, UnsetType, field

from rollwright.gcp.api import Json
from rollwright.model.opaque import unpack

_VALID_TOGETHER = (
    ("maxSurge", "maxUnavailable", "replacementMethod"),
    ("minimalAction", "mostDisruptiveAllowedAction"),
    ("instanceRedistributionType",),
)


class BorrowedPolicy(Struct, frozen=True, omit_defaults=True):
    """An update policy stays on the group, so an operation borrows it and `clean_up` gives it back."""

    own: dict[str, Any]
    lent: dict[str, Any]
    first: dict[str, Any] = {}
    """What differs from `lent` during the update's first step."""

    @property
    def was_proactive(self) -> bool:
        return self.own.get("type") == "PROACTIVE"

    def with_edits(self, policy: Json) -> "BorrowedPolicy":
        """What someone has edited is the group's own now. A halt changes the type, so that never counts."""
        own, lent = self.own, self.lent
        for keys in _VALID_TOGETHER:
            if any(
                policy.get(key) not in (lent.get(key), own.get(key), (lent | self.first).get(key))
                for key in keys
            ):
                own, lent = (
                    {key: value for key, value in each.items() if key not in keys}
                    | {key: policy[key] for key in keys if key in policy}
                    for each in (own, lent)
                )
        return BorrowedPolicy(own, lent, self.first)


class BorrowedMinReady(Struct, frozen=True):
    """`minReadySec`, which is borrowed too. v1 does not show it, so it goes back whatever else is edited."""

    own: int | None
    lent: int | None
    trial: bool = False
    """It goes back as soon as the first batch has passed."""
    first: int | UnsetType = UNSET
    """What takes the place of `lent` during the update's first step."""


class BorrowedVersion(Struct, frozen=True, omit_defaults=True):
    """The group is on the template `via` for a short while, and counts as being on `home`."""

    via: str
    home: str
    name: str
    """Of the version that it gets back."""
    until: datetime | None = None
    """How long it may stay, for its surplus VMs to go."""


class Origin(Struct, frozen=True):
    """What a VM was made from."""

    template: str
    name: str
    image: str


class Ran(Struct, frozen=True):
    origin: Origin
    launched: str
    """The image that the group's template had at the time."""


class Clone(Struct, frozen=True, omit_defaults=True):
    path: str
    source: str
    image: str
    tags: dict[str, dict[str, str]] = {}
    """Resource Manager's."""
    disk_type: str = ""


class Watch(Struct, frozen=True):
    """Someone else's update, and when it was last seen to move."""

    aim: str
    began: datetime
    moved: datetime
    left: int | None = None


class Restore(Struct, omit_defaults=True):
    number: str = ""
    """Of the group that this is about."""
    update_policy: BorrowedPolicy | None = None
    min_ready: BorrowedMinReady | None = None
    version: BorrowedVersion | None = None
    watch: Watch | None = None
    ran: dict[str, Ran] = {}
    """By the template that a roll set, if that brought the VMs a staged edit too: what they ran before."""
    made: list[str] = []
    """The clones that were made for it, and have not been pruned."""
    pinning: str = ""
    """The template that a cleanup is about to pin. It is stored first, in case that is cut short."""
    lineage: list[str] = []
    """The templates that the group has had, oldest first. Each is a clone of the one before."""
    origin: str = ""
    """The user's template that the lineage began with."""
    known: str = ""
    """A digest of the versions, when they were last seen at rest or set by an operation."""
    unfinished: str = field(default="", name="operation")
    """A Compute Engine operation that a cleanup began, and did not see the end of."""
    roots: dict[str, tuple[str, datetime | None]] = {}
    """For late copies of its channel's older images, what only their source can tell while it exists."""
    rolling: bool = False
    """Its operation is over, and it is still published as rolling."""
    labels: list[str] = []
    """The all-instances labels that came from the policy."""
    applied: dict[str, str] = {}
    """Digests of the all-instances configuration's values, when every VM last had them."""


def about(restore: Restore, number: str) -> Restore:
    """A group that was made again has lent nothing. Its templates have outlived it."""
    if restore.number == number:
        return restore
    kept = ("lineage", "origin", "made", "roots", "rolling")
    return Restore(number, **{name: getattr(restore, name) for name in kept})


def restore_of(packed: Raw) -> Restore:
    return unpack(packed, Restore)
