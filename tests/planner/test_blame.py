"""The judge: which instances count as failing, and whose fault a failed update is."""

from datetime import timedelta

import pytest

from rollwright.model.groups import InstanceState
from rollwright.model.health import Ending, InstanceHealth, Result, Signal
from rollwright.model.operations import Blame, Kind
from rollwright.model.updates import Cause, Problem, Schedule
from rollwright.planner.blame import judge_update
from rollwright.planner.health import tally
from tests.planner.table import FAILING, NOW, ago, group, health, status

HEALTHY, STARTING = InstanceState.HEALTHY, InstanceState.STARTING
FIVE = timedelta(minutes=5)
IMAGE, GROUP, PERSON = Blame
REPAIRED, PREEMPTED = Ending(ago(5), True, "It was recreated."), Ending(ago(6), False)
ON_TIME, OVERDUE = (Schedule(ago(minutes), 1, FIVE) for minutes in (29, 30))


def instance(state=HEALTHY, launched=60, *signals, **fields):
    return InstanceHealth("", state, ago(launched), signals, **fields)


@pytest.mark.parametrize(
    ("facts", "since", "verdict"),
    [
        (instance(), None, "serving"),
        (instance(STARTING), None, ""),
        (instance(InstanceState.RESERVE, 60, FAILING), None, ""),
        (instance(HEALTHY, 0, FAILING), None, "failing"),
        (instance(HEALTHY, 4, Signal(Result.FAILING, FIVE, "Refused.")), None, "undecided"),
        (instance(HEALTHY, 5, Signal(Result.FAILING, FIVE, "Refused.")), None, "failing"),
        (
            instance(HEALTHY, 9, Signal(Result.FAILING, FIVE, "Refused."), last_pending=ago(4)),
            None,
            "undecided",
        ),
        (instance(HEALTHY, 60, Signal(Result.FAILING, FIVE, "Impaired.", ago(4))), None, "undecided"),
        (instance(HEALTHY, 60, Signal(Result.FAILING, FIVE, "Impaired.", ago(5))), None, "failing"),
        (instance(HEALTHY, 4, Signal(Result.UNKNOWN, FIVE)), None, "undecided"),
        (instance(HEALTHY, 5, Signal(Result.UNKNOWN, FIVE)), None, "serving"),
        (instance(HEALTHY, 5, Signal(Result.PENDING, FIVE)), None, ""),
        (instance(None, endings=(REPAIRED,)), ago(10), "failing"),
        (instance(None, endings=(REPAIRED,)), ago(4), ""),
        (instance(None, endings=(REPAIRED,)), None, ""),
        (instance(STARTING, endings=(REPAIRED,)), None, "failing"),
        (instance(HEALTHY, endings=(REPAIRED,)), None, "serving"),
        (instance(STARTING, endings=(PREEMPTED, REPAIRED)), ago(10), ""),
        (instance(HEALTHY, 60, FAILING, endings=(PREEMPTED,)), None, "undecided"),
    ],
)
def test_an_instance_is_judged_from_its_signals_its_age_and_how_it_ended(facts, since, verdict):
    counted = tally([facts], NOW, since)

    assert "".join(name for name, found in counted._asdict().items() if found) == verdict


@pytest.mark.parametrize(
    ("facts", "blame"),
    [
        ({}, None),
        ({"problems": (Problem(Cause.STOPPED_BY_OTHER, ""),), "new_instances": health(failing=1)}, PERSON),
        ({"problems": (Problem(Cause.ALARM, ""),)}, IMAGE),
        ({"problems": (Problem(Cause.UNHEALTHY, ""),)}, IMAGE),
        ({"problems": (Problem(Cause.CANNOT_LAUNCH, ""),)}, GROUP),
        ({"problems": (Problem(Cause.UNRECOGNISED, ""),), "new_instances": health(well=1)}, GROUP),
        ({"problems": (Problem(Cause.UNRECOGNISED, ""),), "new_instances": health(failing=1)}, IMAGE),
        ({"problems": (Problem(Cause.CANNOT_LAUNCH, "", ago(1)),)}, None),
        ({"problems": (Problem(Cause.CANNOT_LAUNCH, "", ago(2)),)}, GROUP),
        ({"problems": (Problem(Cause.SHORTAGE, "", ago(9)),)}, None),
        ({"problems": (Problem(Cause.SHORTAGE, "", ago(10)),)}, GROUP),
        ({"new_instances": health(well=1, alarms=("5xx",))}, IMAGE),
        ({"new_instances": health(others=[instance(HEALTHY, 9, FAILING, foreign=True)])}, GROUP),
        ({"schedule": ON_TIME}, None),
        ({"schedule": OVERDUE}, GROUP),
        ({"schedule": OVERDUE, "new_instances": health(others=[instance(STARTING, 1)])}, GROUP),
        ({"schedule": OVERDUE, "new_instances": health(others=[instance(STARTING, 25)])}, IMAGE),
    ],
)
def test_an_image_is_blamed_only_on_evidence_against_it(facts, blame):
    failure = judge_update(status(**facts)(group("a")), Kind.ROLL, NOW)

    assert (failure and failure.blame) is blame


@pytest.mark.parametrize(
    ("size", "well", "failing", "tries_again", "fails"),
    [
        (2, 1, 1, False, True),
        (2, 0, 1, True, False),
        (2, 0, 2, True, True),
        (100, 0, 1, False, True),
        (100, 1, 1, False, False),
        (100, 8, 2, False, True),
        (100, 45, 5, False, False),
        (100, 44, 6, False, True),
        (3000, 44, 6, False, True),
    ],
)
def test_one_new_instance_in_ten_may_fail_by_chance(size, well, failing, tries_again, fails):
    found = status(new_instances=health(well, failing), tries_again=tries_again)(group("a", size=size))

    assert bool(judge_update(found, Kind.ROLL, NOW)) is fails


@pytest.mark.parametrize(("schedule", "fails"), [(None, False), (ON_TIME, True)])
def test_a_rollback_is_given_up_early_only_on_a_cloud_that_would_try_for_ever(schedule, fails):
    found = status(new_instances=health(failing=2), schedule=schedule)(group("a"))

    assert bool(judge_update(found, Kind.ROLL_BACK, NOW)) is fails
