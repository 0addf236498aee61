"""The policy's settings for AWS."""

import re
from datetime import timedelta
from typing import Annotated

from msgspec import Meta

from rollwright.policy.values import Choice, Duration, Section

_LONGEST_PAUSE = timedelta(hours=48)

Percent = Annotated[int, Meta(ge=0, le=100)]
Text = Annotated[str, Meta(min_length=1)]
AccountId = Annotated[str, Meta(pattern=r"^[0-9]{12}$")]
Region = Annotated[str, Meta(pattern=r"^[a-z]{2,4}(-[a-z]+)+-[0-9]+$")]


class Protected(Choice):
    REFRESH = "refresh"
    IGNORE = "ignore"
    WAIT = "wait"


class Standby(Choice):
    TERMINATE = "terminate"
    IGNORE = "ignore"
    WAIT = "wait"


class Account(Section, frozen=True):
    """A further account, or further Regions of the deployment's own. The default is the home Region."""

    id: AccountId
    regions: tuple[Region, ...] = ()


class AwsSource(Section, frozen=True):
    """Where a channel's AMIs come from. With no source named: those tagged rollwright-publish."""

    name: Text | None = None
    parameter: Text | tuple[Text, ...] = ()
    image_builder: Text | tuple[Text, ...] = ()
    owners: Text | tuple[Text, ...] = ()
    tags: dict[str, str] = {}

    def __post_init__(self) -> None:
        named = [key for key in ("name", "parameter", "image_builder") if getattr(self, key)]
        if len(named) > 1:
            raise ValueError(f"A channel has one source, but this one has {' and '.join(named)}")
        if self.name and not self.owners:
            raise ValueError(
                "`name` needs `owners`, because anyone can publish an AMI under any name. "
                "For this account's own, write owners: [self]"
            )
        for owner in listed(self.owners):
            if not re.fullmatch(r"[0-9]{12}|self|amazon", owner):
                raise ValueError(f"The owner {owner!r} is not a 12-digit account id, `self` or `amazon`")

    @property
    def parameters(self) -> tuple[str, ...]:
        return listed(self.parameter)


class Refresh(Section, frozen=True):
    """Preferences for an instance refresh. Every field is None unless the policy sets it."""

    min_healthy: Percent | None = None
    max_healthy: Annotated[int, Meta(ge=100, le=200)] | None = None
    warmup: Duration | None = None
    checkpoints: tuple[Annotated[int, Meta(ge=1, le=100)], ...] | None = None
    checkpoint_delay: Duration | None = None
    bake_time: Duration | None = None
    alarms: Annotated[tuple[Text, ...], Meta(max_length=10)] | None = None
    protected: Protected | None = None
    standby: Standby | None = None

    def __post_init__(self) -> None:
        if self.min_healthy is not None and (self.max_healthy or 100) - self.min_healthy > 100:
            raise ValueError("`max_healthy` may be at most 100 above `min_healthy`")
        if self.checkpoints and list(self.checkpoints) != sorted(set(self.checkpoints)):
            raise ValueError("`checkpoints` must ascend, with no repeats")
        if self.checkpoint_delay is not None and not self.checkpoints:
            raise ValueError("`checkpoint_delay` needs `checkpoints`")
        for key in ("checkpoint_delay", "bake_time"):
            check_pause(key, getattr(self, key))


def check_pause(key: str, pause: timedelta | None) -> None:
    """An instance refresh takes no longer one."""
    if pause and pause > _LONGEST_PAUSE:
        raise ValueError(f"`{key}` may be at most 48h")


def listed(value: str | tuple[str, ...]) -> tuple[str, ...]:
    """A setting that may be written as one value or as a list."""
    return (value,) if isinstance(value, str) else value
