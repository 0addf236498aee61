"""What is wrong with an image, and so when each of its instances is ill. Both clouds ask here."""

import math
import zlib
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Annotated, Literal, NamedTuple

import msgspec

from rollwright.errors import BadInputError

Seconds = Annotated[float, msgspec.Meta(ge=0, le=366 * 86400)]
Disturbance = Literal["spot", "maintenance", "stop", "failure"]
"""What can happen to one instance, whatever its image."""


class Breakage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    image: str
    after_seconds: Seconds | None = None
    application_only: bool = False
    group: str | None = None
    share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1
    powers_off: bool = False
    until_seconds: Seconds | None = None
    balancer: str | None = None

    def __post_init__(self) -> None:
        if self.until_seconds is not None and self.until_seconds <= (self.after_seconds or 0):
            raise BadInputError(
                f"until_seconds is {self.until_seconds:g}, so no instance would ever fail. "
                f"It must be above {self.after_seconds or 0:g}, the age at which the failure begins."
            )
        if self.powers_off and not self.is_fatal:
            raise BadInputError(
                "powers_off cannot go with application_only, until_seconds or balancer, "
                "because those leave the instance running."
            )

    @property
    def is_fatal(self) -> bool:
        """Whether the machine itself fails, for good."""
        return not (self.application_only or self.until_seconds or self.balancer)


class Illness(NamedTuple):
    breakage: Breakage
    start: datetime
    end: datetime | None = None


@dataclass(eq=False)
class Machine:
    """One life of an instance. A VM that is recreated under its old name is a new machine."""

    name: str
    images: tuple[str, ...]
    """Everything that a breakage may call its image, the id first."""
    group: str | None
    draw: int
    """How many machines of this image its group launched before."""
    started: datetime
    """When it has booted. A breakage's ages run from here."""
    ended: datetime | None = None
    """When it stopped, or was taken out of service."""
    failed_by_chance: datetime | None = None

    def end(self, now: datetime) -> None:
        self.ended = self.ended or now

    def is_up(self, now: datetime) -> bool:
        return self.started <= now and not self.ended


@dataclass
class Breakages:
    machines: list[Machine] = field(default_factory=list)
    """Every machine that has been launched, oldest first."""
    phases: dict[str, float] = field(default_factory=dict)
    """By group, from 0 up to 1. Its first launch is in a `share` if share and phase add up to 1 or more."""
    _since: dict[Breakage, datetime] = field(default_factory=dict)
    _launches: Counter[tuple[str, str]] = field(default_factory=Counter)

    @property
    def images(self) -> set[str]:
        """The ids and names of the broken images, as they were given."""
        return {breakage.image for breakage in self._since}

    def of(self, images: tuple[str, ...]) -> list[Breakage]:
        return [breakage for breakage in self._since if breakage.image in images]

    def add(self, breakage: Breakage, now: datetime) -> None:
        """It takes the place of the image's earlier breakage for the same group and balancer."""
        for earlier in self.of((breakage.image,)):
            if (earlier.group, earlier.balancer) == (breakage.group, breakage.balancer):
                self.remove(earlier)
        self._since[breakage] = now

    def remove(self, breakage: Breakage) -> None:
        self._since.pop(breakage, None)

    def launch(
        self, name: str, images: tuple[str, ...], group: str | None, owner: str, started: datetime
    ) -> Machine:
        """`owner` tells apart groups that share a name."""
        key = owner, images[0] if images else ""
        self.machines.append(Machine(name, images, group, self._launches[key], started))
        self._launches[key] += 1
        return self.machines[-1]

    def illnesses(self, machine: Machine, now: datetime) -> list[Illness]:
        """Those that are not over by `now`, whether they have begun or not."""
        found = []
        if machine.failed_by_chance:
            found.append(Illness(Breakage(""), machine.failed_by_chance))
        for breakage, since in self._since.items():
            if breakage.image in machine.images and self._strikes(breakage, machine):
                start = max(since, machine.started + timedelta(seconds=breakage.after_seconds or 0))
                until = breakage.until_seconds
                end = machine.started + timedelta(seconds=until) if until else None
                if end is None or end > max(start, now):
                    found.append(Illness(breakage, start, end))
        return found

    def refuses(self, balancer: str, machine: Machine, now: datetime) -> bool:
        """Whether this load balancer has a reason of its own to refuse the machine."""
        return any(i.breakage.balancer == balancer and i.start <= now for i in self.illnesses(machine, now))

    def _strikes(self, breakage: Breakage, machine: Machine) -> bool:
        if breakage.group not in (None, machine.group):
            return False
        if breakage.share == 1:
            return True
        # Groups differ in phase, or a small share would spare every small group.
        group = machine.group or ""
        phase = self.phases.get(group, zlib.crc32(group.encode()) / 2**32)
        before, after = (round(phase + breakage.share * n, 9) for n in (machine.draw, machine.draw + 1))
        return math.floor(after) > math.floor(before)
