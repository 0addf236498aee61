"""Judges each instance as serving, failing or undecided."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from rollwright.model.groups import InstanceState
from rollwright.model.health import Ending, Fate, GroupHealth, InstanceHealth, Result, Signal
from rollwright.planner.patience import FOR_A_SLOW_START, TO_RESTART

_LATELY = timedelta(minutes=15)
_AT_ONCE = timedelta(seconds=5)
_NAMED = 3


class Casualty(NamedTuple):
    """An instance that has failed."""

    id: str
    words: str
    """How, in the cloud's words."""
    time: datetime
    age: timedelta | None
    """How old it was by then, if that is known."""
    times: int = 1
    is_down: bool = False
    """It is still in the group, and still does not serve."""
    may_be_slow: bool = False
    """It is young enough that it may yet start."""
    powered_off: bool = False

    def took(self, began: datetime) -> timedelta:
        """How long its failure took to show, at most, in an update that began then."""
        return self.time - began if self.age is None else self.age


class Tally(NamedTuple):
    serving: list[InstanceHealth]
    failing: list[Casualty]
    undecided: list[InstanceHealth]
    """They do not serve, and still have time to."""
    silent: list[InstanceHealth]
    """Their time is up, and a check still says nothing of them."""
    seen: int
    """All of them, with those that are gone."""

    @property
    def down(self) -> int:
        return sum(each.is_down for each in self.failing)

    @property
    def share(self) -> float:
        """Of those that have had time to show how they fare, the share that has failed."""
        failed = {each.id for each in self.failing}
        return len(failed) / (len(failed.union(each.id for each in self.serving)) or 1)

    @property
    def causes(self) -> str:
        more = len(self.failing) - _NAMED
        return " ".join(each.words for each in self.failing[:_NAMED]) + f" {more} more failed too." * (
            more > 0
        )


def tally(
    instances: Iterable[InstanceHealth],
    now: datetime,
    since: datetime | None = None,
    *,
    extra_warmup: timedelta = timedelta(),
    powers_off: bool = False,
) -> Tally:
    """Instances that were ended for ill health after `since` count as failing too.

    With no `since`, such an ending counts only if it is recent and the instance has yet to recover.
    With `powers_off`, an instance that powers itself off has not failed.
    """
    excused = (Fate.TAKEN_AWAY, Fate.POWERED_OFF) if powers_off else (Fate.TAKEN_AWAY,)
    counted, seen = Tally([], [], [], [], 0), 0
    for instance in instances:
        if instance.state is InstanceState.RESERVE:
            continue
        seen += 1
        if instance.state is InstanceState.HEALTHY and not (instance.signals or instance.endings):
            counted.serving.append(instance)
            continue
        in_time = [s for s in instance.signals if _has_time(instance, s, now, extra_warmup)]
        doubted = bool(in_time) or any(signal.result is Result.FAILING for signal in instance.signals)
        is_pending = any(signal.result is Result.PENDING for signal in instance.signals)
        # Once its time is up, a check that can tell nothing is no reason to doubt the instance.
        if serves := instance.state is InstanceState.HEALTHY and not (doubted or is_pending):
            counted.serving.append(instance)
        recovered = serves or instance.state is None
        ended = _ended(instance, since or (None if recovered else now - _LATELY), excused)
        if casualty := _with_signals(instance, ended, now, in_time, excused):
            counted.failing.append(casualty)
        elif doubted:
            counted.undecided.append(instance)
        elif is_pending:
            counted.silent.append(instance)
    return counted._replace(seen=seen)


def new_and_old(
    health: GroupHealth, releases: Collection[str]
) -> tuple[list[InstanceHealth], list[InstanceHealth]]:
    """Those on these releases, and the others. One whose image is not known is taken to be new."""
    new, old = list[InstanceHealth](), list[InstanceHealth]()
    for instance in health.instances:
        (new if not instance.release or instance.release in releases else old).append(instance)
    return new, old


def a_tenth(instances: int) -> int:
    """A group is well while no more of its instances than this are down."""
    return instances // 10


def illness(health: GroupHealth, counted: Tally, size: int, usual: float = 0) -> str:
    """What is wrong with the group, or nothing. `usual` is the share of it that always fails."""
    if alarm := firing_alarm(health):
        return alarm
    return failed_checks(counted, size) if len(counted.failing) > a_tenth(size) + round(usual * size) else ""


def firing_alarm(health: GroupHealth) -> str:
    return f"The alarm {health.alarms[0]} is firing." if health.alarms else ""


def failed_checks(counted: Tally, size: int, which: str = "instances") -> str:
    failed = len(counted.failing)
    return f"{failed} of {max(size, failed)} {which} failed their health checks. {counted.causes}".strip()


def is_proof(counted: Tally, size: int, since: datetime, usual: float = 0) -> bool:
    """A soak proves nothing while the instances that it began with could yet fail it.

    Instances that were launched later never delay it.
    """
    doubtful = sum(not each.launched or each.launched <= since for each in counted.undecided)
    not_serving = counted.down + doubtful + len(counted.silent)
    return bool(counted.serving) and not_serving <= a_tenth(size) + round(usual * size)


def _ended(instance: InstanceHealth, since: datetime | None, excused: Collection[Fate]) -> Casualty | None:
    endings = sorted(
        (
            ending
            for ending in instance.endings
            if since and ending.time >= since and not _is_excused(instance.endings, ending.time, excused)
        ),
        key=lambda ending: ending.time,
    )
    if not endings:
        return None
    last = endings[-1]
    # A VM that has been repaired has the date of its repair.
    age = (
        last.time - instance.launched
        if instance.launched and instance.launched < last.time - _AT_ONCE
        else None
    )
    return Casualty(
        instance.id, last.words, last.time, age, len(endings), powered_off=last.fate is Fate.POWERED_OFF
    )


def _with_signals(
    instance: InstanceHealth,
    ended: Casualty | None,
    now: datetime,
    in_time: list[Signal],
    excused: Collection[Fate],
) -> Casualty | None:
    failing = [
        signal
        for signal in instance.signals
        if signal.result is Result.FAILING and signal not in in_time
        if not (signal.since and now - signal.since < TO_RESTART)
    ]
    if not failing or _is_excused(instance.endings, now, excused):
        return ended
    if ended:
        # If it was made again after it ended, this is a further failure.
        return ended._replace(
            times=ended.times + (ended.age is None and bool(instance.launched)), is_down=True
        )
    began = failing[0].since or now
    age = began - instance.launched if instance.launched else None
    slow = all(_has_time(instance, signal, now, FOR_A_SLOW_START) for signal in failing)
    return Casualty(instance.id, failing[0].words, now, age, is_down=True, may_be_slow=slow)


def _has_time(instance: InstanceHealth, signal: Signal, now: datetime, extra: timedelta) -> bool:
    started = max(filter(None, (instance.launched, instance.last_pending)), default=None)
    return bool(started and signal.allowed and now - started < signal.allowed + extra)


def _is_excused(endings: tuple[Ending, ...], moment: datetime, excused: Collection[Fate]) -> bool:
    """Spot loss and a host error make an instance look ill for a while, and are no fault of its image."""
    return any(each.fate in excused and timedelta() <= moment - each.time <= _LATELY for each in endings)
