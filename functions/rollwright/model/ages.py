"""How old a group's instances are. An instance is as old as its boot disk, so a restart does not renew it."""

from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import Struct


class LaunchTimes(Struct, frozen=True):
    """Of every instance in a group, oldest first."""

    replaceable: tuple[datetime, ...] = ()
    spared: tuple[datetime, ...] = ()
    """Of the protected and standby instances that the policy says to leave."""


class Told(NamedTuple):
    """The last notice that was sent about one of a group's deadlines."""

    kind: str
    due: datetime


class Oldest(Struct, frozen=True, omit_defaults=True):
    """What is remembered of a group that has a `max_instance_age`."""

    limit: timedelta
    """It is kept so that people can be warned while the group cannot be read."""
    replaceable: datetime | None = None
    spared: datetime | None = None
    members: str = ""
    """The group's `members` when these were read."""
    updated: datetime | None = None
    """When the last update ended. It is cleared once launch times are read that are surely from after it."""

    @property
    def launched(self) -> datetime | None:
        """None for an empty group."""
        return min(filter(None, (self.replaceable, self.spared)), default=None)
