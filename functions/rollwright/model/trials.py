"""What is remembered of how an image fares in one group, from its update until a day after."""

from datetime import datetime, timedelta

from msgspec import Struct


class Suspicion(Struct, frozen=True, omit_defaults=True):
    """An image has failed once, which is not enough to quarantine it. It gets a second try."""

    group: str
    """The key of the group that makes the second try."""
    detail: str
    took: timedelta = timedelta()
    """How long the failure took to show."""
    extra_warmup: timedelta = timedelta()
    """For the second try, if the instances may only have been slow to start."""
    was_slow: bool = False
    """The instances showed no fault other than a slow start."""
    is_repeated: bool = False
    """The image had been suspected in this group before, and had passed that second try."""


class Failing(Struct, frozen=True, omit_defaults=True):
    """Many of a group's instances fail, and it has not been shown that their image is the cause."""

    since: datetime
    detail: str
    shared: bool = False
    """Groups on older images fail too."""


class Trial(Struct, frozen=True, omit_defaults=True):
    releases: tuple[str, ...]
    began: datetime
    usual: float = 0
    """The share of the group's instances that fail on any image."""
    ill: float = 0
    """The share that failed just before the update, if that was not usual."""
    powers_off: bool = False
    """Instances on the old image powered themselves off, so that is no failure here."""
    second_try: Suspicion | None = None
    """What the first try showed, if the second is due or under way."""
    is_cleared: bool = False
    """Instances of the second try have outlived the age at which those of the first try failed."""
    ran: int = 0
    """How many instances have run the image. It is kept from the first failure, or the update's end."""
    failed: dict[str, int] = {}
    """By id, how often an instance has failed. A VM that is repaired keeps its name."""
    last_failure: datetime | None = None
    took: timedelta = timedelta()
    """The longest that one of those failures took to show."""
    taken: datetime | None = None
    """When the update ended. The group is watched for a day from then."""
    failing: Failing | None = None
    spells: int = 0
    """How many times the group has begun to fail while groups on older images did not."""
    slow_by: timedelta = timedelta()
    """The extra warm-up with which a second try passed, showing that the instances were only slow."""

    @property
    def extra_warmup(self) -> timedelta:
        return self.second_try.extra_warmup if self.second_try else self.slow_by
