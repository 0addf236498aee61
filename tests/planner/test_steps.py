"""Which steps a roll takes, and when it goes on to the next."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from rollwright.errors import BadInputError
from rollwright.model.groups import Instance, InstanceState
from rollwright.model.health import InstanceHealth, Result, Signal
from rollwright.model.phases import GroupState
from rollwright.model.steps import Steps
from rollwright.model.trials import Suspicion, Trial
from rollwright.model.updates import UpdateState
from rollwright.policy.load import parse_policy
from tests.planner.table import Planned, active, ago, group, health, image, operation, soaked, status, wave

TWO_STEPS = operation(steps=Steps((1, 4), timedelta(minutes=15)))


def in_wave_one(settings):
    return f"channels: {{web: {{waves: {{1: {{{settings}}}}}}}}}"


def steps(planned, key):
    found = planned.state(key).phase.operation.steps
    return found.sizes, found.time // timedelta(minutes=1)


@pytest.mark.parametrize(
    ("size", "settings", "expected"),
    [
        (1, "", ((), 0)),
        (2, "", ((1,), 15)),
        (10, "", ((1,), 15)),
        (11, "", ((1, 2), 15)),
        (3000, "", ((1, 300), 15)),
        (40, "soak: 5m", ((1, 4), 5)),
        (40, "soak: 5m, step_time: 1h", ((1, 4), 60)),
        (40, "steps: []", ((), 0)),
        (40, "steps: [3, 5 %, 25%, 40]", ((3, 10), 15)),
    ],
)
def test_a_canary_takes_each_step_that_is_smaller_than_it_and_larger_than_the_last(size, settings, expected):
    assert steps(Planned(group("a", size=size), policy=in_wave_one(settings)), "a") == expected


@pytest.mark.parametrize(("size", "sizes"), [(10, ()), (11, (1,)), (500, (1,))])
def test_another_group_takes_the_first_step_if_its_first_batch_would_be_larger(size, sizes):
    given = {"states": {"canary": soaked()}, "waves": {1: wave(canary="canary", proven=True)}}

    assert steps(Planned(group("canary", "v2"), group("b", size=size), **given), "b")[0] == sizes


def test_a_second_try_has_a_first_step_that_outlasts_the_failure_even_in_a_small_group():
    suspicion = Suspicion("b", "It failed.", timedelta(minutes=40))
    states = {"canary": soaked(), "b": GroupState(trial=Trial(("v2",), ago(5), second_try=suspicion))}
    groups = group("canary", "v2"), group("a", size=1), group("b", size=4)

    planned = Planned(*groups, states=states, waves={1: wave(proven=True)}, suspects={"v2": suspicion})

    assert (steps(planned, "b"), planned.reasons["a"]) == (((1,), 45), "second-try")


@pytest.mark.parametrize(
    ("minutes", "signals", "goes_on"),
    [(14, (), False), (15, (), True), (15, (Signal(Result.FAILING, timedelta(minutes=5)),), False)],
    ids=["too soon", "its time is up", "an instance is undecided"],
)
def test_a_step_that_waits_for_rollwright_ends_when_it_has_been_held_and_judged(minutes, signals, goes_on):
    new = health(others=[InstanceHealth("i", InstanceState.HEALTHY, ago(1), signals)])
    at_step = status(UpdateState.AT_STEP, step=0, step_reached=ago(minutes), new_instances=new)

    planned = Planned(
        group("a", size=40), states={"a": active(of=TWO_STEPS)}, statuses={"a": at_step}, waves={1: wave()}
    )

    assert bool(planned.plan.effects) is goes_on
    assert "Step 1 of 2: 1 instance." in planned.plan.decisions["a"].detail


@pytest.mark.parametrize(("minutes", "wake"), [(5, None), (10, timedelta(minutes=1))])
def test_a_step_that_ends_by_itself_is_watched_closely_before_it_does(minutes, wake):
    listed = replace(
        group("a", size=40), instances=(Instance(image("v2")),) * 4 + (Instance(image("v1")),) * 36
    )

    planned = Planned(
        listed,
        states={"a": active(of=TWO_STEPS)},
        statuses={"a": status(step_reached=ago(minutes))},
        waves={1: wave()},
    )

    assert (planned.plan.wake, "Step 2 of 2: 4 instances." in planned.plan.decisions["a"].detail) == (
        wake,
        True,
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("steps: [0]", "'0' is not a step"),
        ("steps: [100%]", "The rest of the group always follows"),
        ("steps: [2.5%]", "a whole percentage"),
        ("steps: [25%, 10%]", "`steps` must ascend"),
        ("step_time: 3d", "at most 48h"),
    ],
)
def test_steps_that_make_no_sense_are_refused_with_the_cause(settings, words):
    with pytest.raises(BadInputError, match=words):
        parse_policy(in_wave_one(settings).encode())
