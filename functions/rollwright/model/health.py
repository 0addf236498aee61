"""What the cloud says of each instance's health. These are facts: planner/health.py gives the verdict."""

from datetime import datetime, timedelta
from enum import Enum, auto

from msgspec import Struct

from rollwright.model.groups import InstanceState


class Result(Enum):
    FAILING = auto()
    PENDING = auto()
    """The instance gets no traffic until the check has a result, as at a load balancer."""
    UNKNOWN = auto()
    """The check has no result, through no known fault of the instance."""


class Signal(Struct, frozen=True):
    """A check that an instance does not pass. Checks that pass are left out."""

    result: Result
    allowed: timedelta = timedelta()
    """How long after its start the group's own settings allow an instance not to pass this check."""
    words: str = ""
    since: datetime | None = None
    """When it began to fail, for a check that also fails while a sound instance restarts."""


class Fate(Enum):
    ILL = auto()
    POWERED_OFF = auto()
    """It shut itself down."""
    TAKEN_AWAY = auto()
    """By Spot loss, a host error, maintenance or a person."""


class Ending(Struct, frozen=True):
    """The instance was ended or recreated. Scaling in is left out."""

    time: datetime
    fate: Fate
    words: str = ""


class InstanceHealth(Struct, frozen=True):
    id: str
    state: InstanceState | None
    """None if it is gone."""
    launched: datetime | None = None
    """None if that was long ago, or if the cloud has not been able to create it."""
    signals: tuple[Signal, ...] = ()
    endings: tuple[Ending, ...] = ()
    last_pending: datetime | None = None
    """When it was last seen on its way into service. Its allowed time runs from then."""
    foreign: bool = False
    """It was launched during our update, but from a template that someone else set."""
    release: str = ""
    """Of its image, if that is known."""


class GroupHealth(Struct, frozen=True):
    time: datetime
    """When it was read."""
    instances: tuple[InstanceHealth, ...] = ()
    alarms: tuple[str, ...] = ()
    """The group's alarms that are firing."""
