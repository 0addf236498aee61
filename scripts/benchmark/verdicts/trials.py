"""One run of each section, from its seed to its result."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from rollwright.sandbox.server import Sandbox
from scripts.benchmark.verdicts import scenarios, truth
from scripts.benchmark.verdicts.clouds import CHANNEL, NEW, OLD, set_up
from scripts.benchmark.verdicts.noise import NoiseMaker
from scripts.benchmark.verdicts.rollouts import Rollout, run_own_update
from scripts.benchmark.verdicts.scenarios import LARGE, MINUTE, Fault, Fleet, Group

_FIRST_STEP = timedelta(minutes=15)


@dataclass
class Story:
    """What a run was, for a replay to print. It outlives a run that raises."""

    scenario: tuple[object, ...] = ()
    rollout: Rollout | None = None
    notes: list[tuple[datetime, str]] = field(default_factory=list)
    """What the sandbox did."""

    def begin(self, sandbox: Sandbox, fleet: Fleet, *rest: object) -> Rollout:
        self.scenario = (replace(fleet, groups=()), *fleet.groups, *rest)
        self.rollout = Rollout(set_up(sandbox, fleet))
        return self.rollout

    def lines(self) -> Iterator[str]:
        yield from (str(part).replace(" groups=(),", "") for part in self.scenario)
        if rollout := self.rollout:
            told = [(e["time"], f"{e['event']:12} {e['name']:7} {e['detail']}") for e in rollout.history]
            done = [(time, f"{'(sandbox)':20} {text}") for time, text in self.notes]
            for time, text in sorted(done + told, key=lambda line: line[0]):
                yield f"{rollout.minutes_to(time):7.1f} min  {text}"


@dataclass(frozen=True)
class Loss:
    """In the group where the fault showed first."""

    group: str
    size: int
    lost: int
    baseline: int
    limit: int | None
    """None unless the group takes a step, and its first new instance fails within that step."""
    is_compared: bool
    """Whether the group is large and the fault shows within 30 minutes."""


@dataclass(frozen=True)
class BadImage:
    cloud: str
    outcome: str
    loss: Loss | None
    """None if the fault never showed."""
    failed_before_promotion: int
    strikes_a_share: bool = False


@dataclass(frozen=True)
class NoisyRollout:
    cloud: str
    outcome: str
    undone: int


class Timing(NamedTuple):
    cloud: str
    case: str
    minutes: float | None
    """None if it never happened."""


def bad_image(sandbox: Sandbox, seed: int, story: Story) -> BadImage:
    fleet, fault = scenarios.bad_image(seed)
    rollout = story.begin(sandbox, fleet, fault)
    _break(sandbox, fault)
    rollout.follow()
    failures = truth.failures(sandbox.world, NEW)
    story.notes = [(time, f"a new instance of {group} fails") for time, group in failures[:10]]
    # A group's steps and soaks are over when its own wave has promoted the image.
    promotions = [entry["time"] for entry in rollout.history if entry["event"] == "promoted"]
    in_time = (time < promotions[fleet.group(name).wave - 1] for time, name in failures)
    before_promotion = sum(in_time) if rollout.promoted else 0
    loss = _loss(rollout, fault, fleet.group(failures[0].group)) if failures else None
    return BadImage(fleet.cloud, rollout.outcome, loss, before_promotion, fault.share < 1)


def noisy_rollout(sandbox: Sandbox, seed: int, story: Story) -> NoisyRollout:
    fleet, noise = scenarios.noisy_rollout(seed)
    rollout = story.begin(sandbox, fleet, noise)
    NoiseMaker(rollout.cloud, seed, story.notes).start(noise)
    rollout.follow()
    return NoisyRollout(fleet.cloud, rollout.outcome, rollout.undone)


def rollback(sandbox: Sandbox, seed: int, story: Story) -> Timing:
    fleet = scenarios.rollback(seed)
    (group,), rollout = fleet.groups, story.begin(sandbox, fleet)
    rollout.follow()
    if rollout.outcome != "promoted":
        raise RuntimeError(f"The good image is {rollout.outcome}, so there is nothing to roll back.")
    story.notes.append((rollout.now, "nothing serves"))
    sandbox.break_image(NEW, application_only=fleet.health != "none")
    sandbox.advance(2 * MINUTE)
    asked, restored = rollout.now, None
    rollout.cloud.user.command(action="rollback", channel=CHANNEL, image=NEW)
    while not restored and rollout.now - asked < timedelta(hours=4):
        sandbox.advance(2 * MINUTE)
        restored = truth.restored_at(sandbox.world, OLD, group.name, group.size, asked)
    rollout.read_history()
    story.notes += [(restored, "capacity is back")] if restored else []
    case = " ".join(filter(None, (f"{fleet.health},", group.shape, str(group.size))))
    return Timing(fleet.cloud, case, (restored - asked).total_seconds() / MINUTE if restored else None)


def wide_fleet(sandbox: Sandbox, seed: int, story: Story) -> Timing:
    fleet = scenarios.wide_fleet(seed)
    rollout = story.begin(sandbox, fleet)
    rollout.follow()
    return Timing(
        fleet.cloud, "50 groups of 2", rollout.minutes_to(rollout.promoted) if rollout.promoted else None
    )


def _break(sandbox: Sandbox, fault: Fault) -> None:
    sandbox.break_image(NEW, **{name: value for name, value in vars(fault).items() if name != "kind"})


def _loss(rollout: Rollout, fault: Fault, group: Group) -> Loss:
    """The baseline comes last, because it resets the sandbox."""
    sandbox, fleet = rollout.cloud.sandbox, rollout.cloud.fleet
    lost = truth.lost(sandbox.world, OLD, group.name, group.size, rollout.published)
    first = truth.machines(sandbox.world, NEW, group.name)[0]
    fails_at = truth.fails_at(sandbox.world, first)
    is_early = fails_at is not None and fails_at - first.started < _FIRST_STEP
    limit = loss_limit(fleet, fault, group) if is_early and _takes_a_step(rollout, group) else None
    is_compared = group.size >= LARGE and fault.after_seconds <= 30 * MINUTE
    alone = set_up(sandbox, replace(fleet, groups=(group,)), deliver=False)
    alone.user.publish(NEW, CHANNEL)
    _break(sandbox, fault)
    return Loss(group.name, group.size, lost, run_own_update(alone), limit, is_compared)


def loss_limit(fleet: Fleet, fault: Fault, group: Group) -> int:
    never_serves = not fault.after_seconds and fault.share == 1
    # A MIG with no check takes any VM that is running for available, so the old VM goes at once.
    is_blind = (fleet.cloud, fleet.health) == ("gcp", "none")
    return 0 if never_serves and group.can_surge and not is_blind else math.ceil(group.size / 100)


def _takes_a_step(rollout: Rollout, group: Group) -> bool:
    """A wave's canary does if it has several instances, and another group if its first batch would."""
    fleet = rollout.cloud.fleet
    launches = (machine.group or "" for machine in truth.machines(rollout.cloud.sandbox.world, NEW))
    canary = next(name for name in launches if fleet.group(name).wave == group.wave)
    return group.size > 1 and (group.name == canary or fleet.first_batch(group) > 1)


Result = BadImage | NoisyRollout | Timing
Trial = Callable[[Sandbox, int, Story], Result]
