"""The judge: which instances count as failing, and whose fault a failed update is."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from rollwright.model.groups import InstanceState
from rollwright.model.health import Ending, Fate, InstanceHealth, Result, Signal
from rollwright.model.operations import Blame, Kind
from rollwright.model.updates import Cause, Problem, Schedule
from rollwright.planner.health import tally
from tests.planner.table import FAILING, NOW, Planned, active, ago, group, health, operation, status, wave

HEALTHY, STARTING = InstanceState.HEALTHY, InstanceState.STARTING
FIVE = timedelta(minutes=5)
IMAGE, GROUP, PERSON, SUSPECTED, *_ = Blame
REPAIRED, PREEMPTED = Ending(ago(5), Fate.ILL, "It was recreated."), Ending(ago(6), Fate.TAKEN_AWAY)
NO_VERDICT = Signal(Result.PENDING, FIVE, "Nothing has said that it is healthy.")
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
        (instance(HEALTHY, 5, Signal(Result.PENDING, FIVE)), None, "silent"),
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

    assert "".join(name for name in counted._fields[:-1] if getattr(counted, name)) == verdict


@pytest.mark.parametrize(
    ("facts", "blame"),
    [
        ({}, None),
        ({"problems": (Problem(Cause.STOPPED_BY_OTHER, ""),), "new_instances": health(failing=1)}, PERSON),
        ({"problems": (Problem(Cause.ALARM, ""),)}, IMAGE),
        ({"problems": (Problem(Cause.UNHEALTHY, ""),)}, SUSPECTED),
        ({"problems": (Problem(Cause.CANNOT_LAUNCH, ""),)}, GROUP),
        ({"problems": (Problem(Cause.UNRECOGNISED, ""),), "new_instances": health(well=1)}, GROUP),
        ({"problems": (Problem(Cause.UNRECOGNISED, ""),), "new_instances": health(failing=1)}, SUSPECTED),
        ({"problems": (Problem(Cause.CANNOT_LAUNCH, "", ago(1)),)}, None),
        ({"problems": (Problem(Cause.CANNOT_LAUNCH, "", ago(2)),)}, GROUP),
        ({"problems": (Problem(Cause.SHORTAGE, "", ago(9)),)}, None),
        ({"problems": (Problem(Cause.SHORTAGE, "", ago(10)),)}, GROUP),
        ({"new_instances": health(well=1, alarms=("5xx",))}, IMAGE),
        ({"new_instances": health(others=[instance(HEALTHY, 9, FAILING, foreign=True)])}, GROUP),
        ({"new_instances": health(others=[instance(HEALTHY, 4, NO_VERDICT)])}, None),
        ({"new_instances": health(others=[instance(HEALTHY, 5, NO_VERDICT)])}, GROUP),
        ({"schedule": ON_TIME}, None),
        ({"schedule": replace(OVERDUE, to_leave=FIVE)}, None),
        ({"schedule": OVERDUE}, GROUP),
        ({"schedule": OVERDUE, "new_instances": health(others=[instance(STARTING, 1)])}, GROUP),
        ({"schedule": OVERDUE, "new_instances": health(others=[instance(STARTING, 25)])}, SUSPECTED),
    ],
)
def test_an_image_is_blamed_only_on_evidence_against_it(facts, blame):
    assert blame_for(operation(), facts) is blame


@pytest.mark.parametrize(("schedule", "blame"), [(None, None), (ON_TIME, IMAGE)])
def test_a_rollback_is_given_up_early_only_on_a_cloud_that_would_try_for_ever(schedule, blame):
    facts = {"new_instances": health(failing=2), "schedule": schedule}

    assert blame_for(operation(Kind.ROLL_BACK, "v1", "v2"), facts) is blame


def blame_for(of, facts):
    planned = Planned(
        group("a"), states={"a": active(of=of)}, statuses={"a": status(**facts)}, waves={1: wave()}
    )
    failure = getattr(planned.state("a").phase, "failure", None)
    return failure and failure.blame
