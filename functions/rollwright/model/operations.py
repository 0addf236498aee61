"""One change to one group, and how it can fail."""

from datetime import datetime, timedelta
from enum import StrEnum

from msgspec import Raw, Struct

from rollwright.model.images import Images, releases_of
from rollwright.model.opaque import NOTHING
from rollwright.model.steps import NO_STEPS, Steps


class Kind(StrEnum):
    ROLL = "roll"
    ROLL_BACK = "roll-back"
    REFRESH = "refresh"
    RETAG = "retag"

    @property
    def changes_image(self) -> bool:
        return self in (Kind.ROLL, Kind.ROLL_BACK)


class TagChange(Struct, frozen=True, omit_defaults=True):
    wanted: dict[str, str] = {}
    removed: dict[str, list[str]] = {}
    """For each removed key, digests of the values that came from the group. Other values are not ours."""


class Operation(Struct, frozen=True, omit_defaults=True):
    """The intent to change one group. It is stored before anything is done, and until the result is known."""

    id: str
    kind: Kind
    reason: str
    created: datetime
    images: Images
    """What the instances run when it is done."""
    before: Images = {}
    tags: TagChange | None = None
    """Set if every instance needs the change, even one that matches the group's template."""
    applies: str = ""
    """For a refresh or a retag: the group's fingerprint when it began. Empty if that is not known."""
    token: Raw = NOTHING
    """The adapter's own: how to recognise the update in the cloud, and how far it has come."""
    steps: Steps = NO_STEPS
    """Before the preflight, those that are wanted. After it, those that the cloud can take."""
    extra_warmup: timedelta = timedelta()
    """How much longer than the group's settings say that a new instance gets to start."""
    idle: int = 0
    """For a rollback: how many of the instances to replace are serving no traffic."""
    in_place: bool = False
    """For a roll to a copy of the same image: only what the group launches changes, and no instance."""
    expedited: bool = False
    """Pauses that the group's own settings ask for are cut short, as its steps have been."""
    launched_before: datetime | None = None
    """For a renewal: instances launched before this are replaced, although they match the group."""

    @property
    def releases(self) -> list[str]:
        """The releases that it brings to the group."""
        kept = releases_of(self.before)
        brought = [image.release for image in self.images.values() if image.release not in kept]
        return brought or [image.release for image in self.images.values()]

    @property
    def releases_to_note(self) -> tuple[str, ...]:
        """What the history names. A refresh or a retag is about no image."""
        return tuple(self.releases) if self.kind.changes_image else ()


class Blame(StrEnum):
    IMAGE = "image"
    GROUP = "group"
    PERSON = "person"
    SUSPECTED = "suspected"
    """The image's instances failed, but too few to rule out chance, or with nothing to compare them with."""
    INCONCLUSIVE = "inconclusive"
    """Instances on the old image fail too."""
    ELSEWHERE = "elsewhere"
    """The image was quarantined for what it did in another group."""


class Failure(Struct, frozen=True, omit_defaults=True):
    blame: Blame
    detail: str
    took: timedelta = timedelta()
    """How long it took to show in an instance."""
    extra_warmup: timedelta = timedelta()
    """For a second try, if the instances may only have been slow to start."""


class Refusal(Struct, frozen=True, omit_defaults=True):
    """The cloud refused a write, and not with a transient error such as throttling."""

    words: str
    since: datetime | None = None
    """Set if someone else's update is the cause: when that update began."""
    told: bool = False
    """People have had a notice about it."""
