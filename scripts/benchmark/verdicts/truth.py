"""What really happened, from the sandbox's record of every instance's life."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from rollwright.sandbox.breakages import Machine
from rollwright.sandbox.world import World


class Failure(NamedTuple):
    time: datetime
    group: str


def machines(world: World, image: str, group: str | None = None) -> list[Machine]:
    """In the order of their launch."""
    return [m for m in world.breakages.machines if image in m.images and group in (None, m.group)]


def running(world: World, image: str, group: str) -> int:
    return sum(machine.is_up(world.clock.now) for machine in machines(world, image, group))


def counts(world: World, image: str, group: str, since: datetime) -> Iterator[tuple[datetime, int]]:
    """How many of the group's instances ran the image at `since`, and after each change up to now."""
    changes = Counter({since: 0})
    for machine in machines(world, image, group):
        if not machine.ended or machine.ended > machine.started:
            changes[max(since, machine.started)] += 1
            if machine.ended:
                changes[max(since, machine.ended)] -= 1
    count = 0
    for moment in sorted(changes):
        count += changes[moment]
        if moment <= world.clock.now:
            yield moment, count


def lost(world: World, image: str, group: str, size: int, since: datetime) -> int:
    """The largest shortfall of instances on the image, at any moment."""
    return max(0, size - min(count for _, count in counts(world, image, group, since)))


def restored_at(world: World, image: str, group: str, size: int, since: datetime) -> datetime | None:
    return next((moment for moment, count in counts(world, image, group, since) if count >= size), None)


def fails_at(world: World, machine: Machine) -> datetime | None:
    """When it fails if it runs for long enough."""
    return min((each.start for each in world.breakages.illnesses(machine, machine.started)), default=None)


def failures(world: World, image: str) -> list[Failure]:
    """Each instance of the image that has failed in service, earliest first."""
    return sorted(
        Failure(moment, machine.group or "")
        for machine in machines(world, image)
        if (moment := fails_at(world, machine)) and moment <= (machine.ended or world.clock.now)
    )
