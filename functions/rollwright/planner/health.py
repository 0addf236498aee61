"""Judges each instance as serving, failing or undecided, and says how many failures are too many."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from rollwright.model.groups import InstanceState
from rollwright.model.health import Ending, GroupHealth, InstanceHealth, Result, Signal
from rollwright.planner.patience import TO_RESTART

_LATELY = timedelta(minutes=15)


class Tally(NamedTuple):
    serving: int
    failing: list[str]
    """For each instance that has failed, how, in the cloud's words."""
    undecided: list[InstanceHealth]
    """They do not serve, and still have time to."""

    @property
    def cause(self) -> str:
        return self.failing[0] if self.failing else ""


def tally(instances: Iterable[InstanceHealth], now: datetime, since: datetime | None = None) -> Tally:
    """Instances that were ended for ill health after `since` count as failing too.

    With no `since`, such an ending counts only if it is recent and the instance has yet to recover.
    """
    serving, failing, undecided = 0, [], []
    for instance in instances:
        if instance.state is InstanceState.RESERVE:
            continue
        doubts = [s for s in instance.signals if s.result is Result.FAILING or _has_time(instance, s, now)]
        is_pending = any(signal.result is Result.PENDING for signal in instance.signals)
        # Once its time is up, a check that can tell nothing is no reason to doubt the instance.
        serves = instance.state is InstanceState.HEALTHY and not (doubts or is_pending)
        serving += serves
        recovered = serves or instance.state is None
        if failure := _failure(instance, now, since or (None if recovered else now - _LATELY)):
            failing.append(failure)
        elif doubts:
            undecided.append(instance)
    return Tally(serving, failing, undecided)


def by_chance(instances: int) -> int:
    """How many of these may fail without telling against their image: one in ten."""
    return instances // 10


def health_failure(health: GroupHealth, counted: Tally, size: int, *, lenient: bool = False) -> str:
    """What is wrong with the group, or nothing. `lenient` asks for most of its instances to fail."""
    return firing_alarm(health) or too_many_failing(counted, size, size // 2 if lenient else by_chance(size))


def firing_alarm(health: GroupHealth) -> str:
    return f"The alarm {health.alarms[0]} is firing." if health.alarms else ""


def too_many_failing(counted: Tally, size: int, allowed: int, which: str = "instances") -> str:
    if len(counted.failing) <= allowed:
        return ""
    failed = min(len(counted.failing), size or 1)
    return f"{failed} of {size} {which} failed their health checks. {counted.cause}".strip()


def is_proof(counted: Tally, size: int, since: datetime) -> bool:
    """A soak proves nothing while the instances that it began with could yet fail it.

    Instances that were launched later never delay it.
    """
    doubtful = sum(not each.launched or each.launched <= since for each in counted.undecided)
    return bool(counted.serving) and not (doubtful and len(counted.failing) + doubtful > by_chance(size))


def _failure(instance: InstanceHealth, now: datetime, endings_since: datetime | None) -> str:
    for ending in instance.endings if endings_since else ():
        counts = ending.for_ill_health and endings_since and ending.time >= endings_since
        if counts and not _was_taken_away(instance.endings, ending.time):
            return ending.words
    for signal in instance.signals:
        is_restart = signal.since and now - signal.since < TO_RESTART
        if signal.result is Result.FAILING and not (is_restart or _has_time(instance, signal, now)):
            return "" if _was_taken_away(instance.endings, now) else signal.words
    return ""


def _has_time(instance: InstanceHealth, signal: Signal, now: datetime) -> bool:
    started = max(filter(None, (instance.launched, instance.last_pending)), default=None)
    return bool(started and signal.allowed and now - started < signal.allowed)


def _was_taken_away(endings: tuple[Ending, ...], moment: datetime) -> bool:
    """Spot loss and a host error make an instance look ill for a while, and are no fault of its image."""
    return any(not each.for_ill_health and timedelta() <= moment - each.time <= _LATELY for each in endings)
