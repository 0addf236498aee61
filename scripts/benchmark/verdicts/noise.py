"""Puts a scenario's noise on the sandbox's agenda."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from random import Random

from rollwright.sandbox.breakages import Disturbance
from scripts.benchmark.verdicts.clouds import NEW, OLD, Cloud
from scripts.benchmark.verdicts.scenarios import DAY, HOUR, MINUTE, Group, Noise

# The mean time between two events in one group.
_SCALING_EVERY = 45 * MINUTE
_SPOT_EVERY = HOUR


class NoiseMaker:
    def __init__(self, cloud: Cloud, seed: int, notes: list[tuple[datetime, str]]) -> None:
        self._cloud, self._seed, self._notes = cloud, seed, notes
        self._sandbox, self._world = cloud.sandbox, cloud.sandbox.world

    def start(self, noise: Noise) -> None:
        """Both images must exist."""
        for group in self._cloud.fleet.groups:
            if noise.scaling:
                self._repeat(self._scale, group, _SCALING_EVERY)
            if noise.spot:
                self._repeat(self._take_spot, group, _SPOT_EVERY)
            if noise.failures_a_day:
                self._repeat(self._fail_one, group, DAY / (noise.failures_a_day * group.size))
            for image in (OLD, NEW) if noise.slow_start else ():
                self._sandbox.break_image(
                    image, application_only=True, group=group.name, until_seconds=noise.slow_start
                )
        if noise.outage:
            self._world.clock.after(noise.outage[0], partial(self._begin_outage, noise.outage[1]))

    def _repeat(self, event: Callable[[Group, Random], None], group: Group, mean: float) -> None:
        # The times have dice of their own, so they are the same whatever Rollwright does.
        times, choices = (Random(f"{self._seed} {group.name} {event.__name__} {use}") for use in (1, 2))

        def schedule() -> None:
            self._world.clock.after(min(round(times.expovariate(1 / mean)) + 1, 366 * DAY), happen)

        def happen() -> None:
            event(group, choices)
            schedule()

        schedule()

    def _scale(self, group: Group, dice: Random) -> None:
        size = min(max(1, round(group.size * dice.uniform(0.5, 1.6))), group.largest)
        self._cloud.user.resize(group.name, size)
        self._note(f"{group.name} is scaled to {size}")

    def _take_spot(self, group: Group, dice: Random) -> None:
        self._strike(group, dice, "spot", dice.randint(1, max(1, group.size // 10)))

    def _fail_one(self, group: Group, dice: Random) -> None:
        self._strike(group, dice, "failure", 1)

    def _strike(self, group: Group, dice: Random, what: Disturbance, count: int) -> None:
        simulated = self._cloud.simulated
        running = simulated.machines(group.name)
        struck = dice.sample(running, min(count, len(running)))
        simulated.disturb(group.name, set(struck), what)
        new = sum(NEW in machine.images for machine in struck)
        self._note(f"{what} strikes {len(struck) - new} old and {new} new instances of {group.name}")

    def _begin_outage(self, seconds: int) -> None:
        breakages = [self._sandbox.break_image(image, application_only=True) for image in (OLD, NEW)]
        self._world.clock.after(seconds, lambda: self._sandbox.mend(*breakages))
        self._note(f"a shared outage of {seconds / MINUTE:.0f} minutes begins")

    def _note(self, text: str) -> None:
        self._notes.append((self._world.clock.now, text))
