"""Plans, makes the reads that the plan asks for, most urgent first, and plans again."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from msgspec import structs

from rollwright.engine.adapter import Reader
from rollwright.engine.deployment import Deployment, new_seed
from rollwright.errors import RollwrightError
from rollwright.events import Hint
from rollwright.model.control import State
from rollwright.model.evidence import (
    Evidence,
    NoTime,
    Priority,
    Read,
    ReadAges,
    ReadCalendar,
    ReadFailed,
    ReadHealth,
    ReadPreflight,
    ReadStack,
    ReadTags,
    ReadUpdate,
)
from rollwright.model.groups import Group
from rollwright.planner.plan import Plan, is_stop_or_rollback, plan

# All in seconds.
_KEPT_FOR_ACTING = 70
"""Of the invocation. No read begins with less than this left, except for a stop or a rollback."""
_KEPT_FOR_ROLLBACKS = 45
_BETWEEN_PLANS = 20
"""So that a failure among the first answers is not kept waiting by the rest."""
_ONCE_URGENT = 15
"""For other reads, once the plan has a stop or a rollback."""
_FOR_SOAKS = 45
"""For the soaks that no wave is waiting on, so that the rest of the plan is still fresh when it is stored."""
_FAILURES_OF_A_SCOPE = 3
"""After so many in a row, the scope's other groups are taken to fail in the same way."""
_GOLDEN_RATIO = (1 + 5**0.5) / 2

_NO_EVENT = Hint()

log = logging.getLogger(__name__)


def plan_with_evidence(
    deployment: Deployment,
    state: State,
    reader: Reader,
    hint: Hint = _NO_EVENT,
    known: dict[str, Evidence] | None = None,
) -> Plan:
    """The plan that it returns asks for no read. A read that there was no time for is answered NoTime.

    `known` has the answers to reads that were made already.
    """
    snapshot = structs.replace(
        reader.snapshot,
        sweep=hint.sweep,
        tagged=hint.tagged,
        evidence=reader.snapshot.evidence | (known or {}),
    )
    seed, budget = new_seed(), _Budget(deployment.seconds_left)
    policy, starts_nothing = deployment.policy, deployment.starts_nothing
    while (planned := plan(snapshot, state, policy, seed, starts_nothing=starts_nothing)).reads:
        if any(map(is_stop_or_rollback, planned.effects)):
            budget.hurry()
        answers: dict[str, Evidence] = {}
        began = deployment.seconds_left()
        reader.expect(planned.reads)
        for read in _in_turn(planned.reads, snapshot.now.timestamp()):
            if not budget.allows(read.priority):
                answers[read.key] = NoTime()
            elif not answers or began - deployment.seconds_left() < _BETWEEN_PLANS:
                before = deployment.seconds_left()
                answers[read.key] = _answer(reader, read)
                budget.spend(read.priority, before - deployment.seconds_left())
        snapshot = structs.replace(snapshot, evidence=snapshot.evidence | answers)
    return planned


def read_every_age(deployment: Deployment, reader: Reader, groups: list[Group]) -> dict[ReadAges, Evidence]:
    """The launch times of all these groups, whether or not a plan asks for them."""
    reads, answers = [ReadAges(group.key, Priority.SOAK) for group in groups], dict[ReadAges, Evidence]()
    failures: dict[str, list[ReadFailed]] = defaultdict(list)
    reader.expect(reads)
    for group, read in zip(groups, reads, strict=True):
        in_a_row = failures[group.scope]
        if len(in_a_row) >= _FAILURES_OF_A_SCOPE:
            answers[read] = in_a_row[-1]
        elif deployment.seconds_left() <= _KEPT_FOR_ROLLBACKS:
            answers[read] = ReadFailed("The function ran out of time.", transient=True)
        else:
            answer = answers[read] = _answer(reader, read)
            failures[group.scope] = [*in_a_row, answer] if isinstance(answer, ReadFailed) else []
    return answers


class _Budget:
    def __init__(self, seconds_left: Callable[[], float]) -> None:
        self._seconds_left = seconds_left
        self._kept: float = _KEPT_FOR_ACTING
        self._on_soaks = 0.0

    def hurry(self) -> None:
        self._kept = max(self._kept, self._seconds_left() - _ONCE_URGENT)

    def allows(self, priority: Priority) -> bool:
        if priority is Priority.SOAK and self._on_soaks >= _FOR_SOAKS:
            return False
        return self._seconds_left() > (_KEPT_FOR_ROLLBACKS if priority is Priority.WAY_BACK else self._kept)

    def spend(self, priority: Priority, seconds: float) -> None:
        self._on_soaks += seconds * (priority is Priority.SOAK)


def _in_turn(reads: Sequence[Read], clock: float) -> Iterator[Read]:
    """Within a priority it begins at a place that the clock gives, so that no group is always last."""
    for _, same in groupby(reads, lambda read: read.priority):
        line = list(same)
        first = int(len(line) * math.modf(clock * _GOLDEN_RATIO)[0])
        yield from (*line[first:], *line[:first])


def _answer(reader: Reader, read: Read) -> Evidence:
    """One group's error never stops the others."""
    try:
        match read:
            case ReadUpdate():
                return reader.status(read)
            case ReadHealth():
                return reader.health(read.group, read.since, thorough=read.thorough)
            case ReadTags():
                return reader.lacks_tags(read.group, read.change)
            case ReadStack():
                return reader.stack_state(read.group)
            case ReadAges():
                return reader.launch_times(read.group)
            case ReadCalendar():
                return reader.calendar(read.name)
            case ReadPreflight():
                return reader.preflight(read.group, read.operation)
    except Exception as error:
        log.warning("%s: %s", read.group, error, exc_info=not isinstance(error, RollwrightError))
        return ReadFailed.of(error)
