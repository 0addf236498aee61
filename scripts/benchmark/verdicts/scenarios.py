"""What a seed stands for: a fleet, and a fault or some noise."""

import math
from dataclasses import dataclass, replace
from random import Random

MINUTE, HOUR, DAY = 60, 3600, 86400

HEALTH = {
    "aws": ("none", "balancer", "elb-checks", "application-checks"),
    "gcp": ("none", "balancer", "autohealing", "both"),
}
"""With `balancer` the group itself ignores its load balancer. With the last two it replaces what is ill."""
FAULTS = ("never-boots", "at-the-balancer", "late", "share", "one-group", "powers-off")
ZONES = 3
LARGE = 30
"""From this size a MIG is updated by percentages, and a group's loss is compared with the baseline's."""
_ZONAL_LIMIT = 1000

# The least size, the greatest, and a weight. A run costs about as much as it has instances.
_SMALL = ((1, 1, 10), (2, 4, 45), (5, 12, 25), (13, 29, 8))
_SIZES = (*_SMALL, (30, 80, 16), (100, 100, 3), (500, 500, 0.7), (1000, 1000, 0.4), (3000, 3000, 0.3))


@dataclass(frozen=True)
class Group:
    name: str
    wave: int
    size: int
    shape: str = ""
    """Of a MIG: `zonal`, `regional`, `balanced`, `named-version` or `stateful`."""
    phase: float = 0
    """Where a fault that strikes a share of instances starts."""

    @property
    def is_regional(self) -> bool:
        return self.shape in ("regional", "balanced") or self.size > _ZONAL_LIMIT

    @property
    def can_surge(self) -> bool:
        return self.shape != "stateful"

    @property
    def largest(self) -> int:
        """The size that it can be scaled to."""
        return min(2 * self.size, _ZONAL_LIMIT if self.shape and not self.is_regional else 4000)


@dataclass(frozen=True)
class Fleet:
    cloud: str
    health: str
    groups: tuple[Group, ...]
    grace: int = 5 * MINUTE
    """The groups' grace period or initial delay."""
    offset: int = 0
    """Seconds by which the publication is shifted against the sweeps."""

    def group(self, name: str) -> Group:
        return next(group for group in self.groups if group.name == name)

    def first_batch(self, group: Group) -> int:
        """How many instances the group would replace at once, with no steps."""
        if self.cloud == "aws":
            return max(1, group.size // 10)
        return math.ceil(group.size / 10) if group.size >= LARGE else ZONES if group.is_regional else 1


@dataclass(frozen=True)
class Fault:
    kind: str
    after_seconds: int = 0
    application_only: bool = False
    group: str | None = None
    share: float = 1
    powers_off: bool = False


@dataclass(frozen=True)
class Noise:
    """It strikes old and new instances alike."""

    scaling: bool
    spot: bool
    failures_a_day: float
    """The share of instances that fail by chance."""
    outage: tuple[int, int] | None
    """Its start, in seconds after the publication, and its length."""
    slow_start: int


def bad_image(seed: int) -> tuple[Fleet, Fault]:
    dice = Random(f"bad {seed}")
    # A bad image's run is short, and only large groups are compared with the baseline.
    fleet = _fleet(dice, favour_large=3)
    sees_application = fleet.health != "none"
    kind = dice.choice([kind for kind in FAULTS if sees_application or kind != "at-the-balancer"])
    is_late = kind == "late" or (kind in ("share", "one-group", "powers-off") and dice.random() < 0.5)
    either_way = kind in ("late", "share", "one-group") and sees_application
    return fleet, Fault(
        kind,
        after_seconds=dice.randint(MINUTE, HOUR) if is_late else 0,
        application_only=kind == "at-the-balancer" or (either_way and dice.random() < 0.5),
        group=dice.choice(fleet.groups).name if kind == "one-group" else None,
        share=round(dice.uniform(0.1, 0.6), 2) if kind == "share" else 1,
        powers_off=kind == "powers-off",
    )


def noisy_rollout(seed: int) -> tuple[Fleet, Noise]:
    dice = Random(f"noisy {seed}")
    fleet = _fleet(dice)
    outage = dice.randint(0, 90 * MINUTE), dice.randint(3 * MINUTE, 40 * MINUTE)
    noise = Noise(
        scaling=dice.random() < 0.4,
        spot=dice.random() < 0.3,
        failures_a_day=round(dice.uniform(0, 0.01), 4),
        outage=outage if dice.random() < 0.3 else None,
        slow_start=dice.randint(MINUTE, 12 * MINUTE) if dice.random() < 0.3 else 0,
    )
    if fleet.health not in ("none", "balancer"):
        # Otherwise the cloud would replace every instance before it had started.
        fleet = replace(fleet, grace=max(fleet.grace, noise.slow_start + MINUTE))
    return fleet, noise


def rollback(seed: int) -> Fleet:
    """Any 16 seeds in a row cover both clouds, every health set-up and both sizes."""
    dice = Random(f"rollback {seed}")
    cloud, size = list(HEALTH)[seed % 2], (20, 500)[seed // 8 % 2]
    group = _group(dice, cloud, "app", 1, size)
    return Fleet(cloud, HEALTH[cloud][seed // 2 % 4], (group,), offset=dice.randrange(5 * MINUTE))


def wide_fleet(seed: int) -> Fleet:
    """The clouds take turns."""
    cloud = list(HEALTH)[seed % 2]
    groups = (Group(f"app-{number:02}", 1, 2, "zonal" if cloud == "gcp" else "") for number in range(50))
    return Fleet(cloud, "none", tuple(groups))


def _fleet(dice: Random, favour_large: int = 1) -> Fleet:
    cloud = dice.choice(list(HEALTH))
    count = dice.choices((1, 2, 3, 4), (50, 30, 13, 7))[0]
    first_wave = dice.randint(1, count)
    weights = [weight * (favour_large if least >= LARGE else 1) for least, _, weight in _SIZES]
    groups = []
    for number in range(count):
        least, most, _ = dice.choices(_SIZES, weights)[0]
        wave = 1 if number < first_wave else 2
        groups.append(_group(dice, cloud, f"app-{'abcd'[number]}", wave, dice.randint(least, most)))
    return Fleet(cloud, dice.choice(HEALTH[cloud]), tuple(groups), offset=dice.randrange(5 * MINUTE))


def _group(dice: Random, cloud: str, name: str, wave: int, size: int) -> Group:
    shapes = ("zonal", "regional", "balanced", "named-version", "stateful")
    shape = dice.choices(shapes, (3, 3, 1, 1, 1))[0] if cloud == "gcp" else ""
    if shape == "zonal" and size > _ZONAL_LIMIT:
        shape = "regional"
    return Group(name, wave, size, shape, round(dice.random(), 3) % 1)
