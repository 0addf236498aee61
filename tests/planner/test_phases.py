"""The group's state machine: from each phase, what the evidence leads to."""

import re
from datetime import timedelta
from pathlib import Path

import pytest

from rollwright.model.control import Pause
from rollwright.model.effects import Advance, CleanUp, Stop
from rollwright.model.evidence import NoTime, ReadFailed
from rollwright.model.groups import Instance, InstanceState
from rollwright.model.health import InstanceHealth, Result, Signal
from rollwright.model.operations import Blame, Failure, Kind, Refusal
from rollwright.model.phases import MOVES, GroupState, Idle, Soaking, Starting, Stopping, Updating, Verifying
from rollwright.model.updates import Cause, Problem, UpdateState
from rollwright.planner.inventory import take_inventory
from tests.planner.table import (
    Planned,
    active,
    ago,
    group,
    health,
    image,
    moment,
    operation,
    soaked,
    soaking,
    status,
    wave,
)

OLD, NEW, MIXED = group("a"), group("a", "v2"), group("a", "v1", launches="v2")
RUNNING, ENDED, NOT_FOUND = status(), status(UpdateState.ENDED), status(UpdateState.NOT_FOUND)
READY, ILL = status(UpdateState.READY_FOR_NEXT), status(new_instances=health(failing=1))
GIVEN_UP = status(UpdateState.ENDED, problems=(Problem(Cause.UNRECOGNISED, "It went wrong."),))
FAILED = {"failure": Failure(Blame.IMAGE, "It fails.")}
RETAG = {"of": operation(Kind.RETAG, "v2", "v2")}
PAUSED = {"pauses": {"*": Pause(ago(1))}}
STARTING_UP = InstanceHealth(
    "", InstanceState.HEALTHY, ago(20), (Signal(Result.FAILING, timedelta(hours=1)),)
)


@pytest.mark.parametrize(
    ("listed", "state", "answer", "given", "phase", "effect"),
    [
        (OLD, GroupState(), None, {}, Starting, Advance),
        (OLD, active(Starting), RUNNING, {}, Updating, None),
        (OLD, active(Starting), NOT_FOUND, {}, Starting, None),
        (OLD, active(Starting, missing_since=ago(1)), NOT_FOUND, PAUSED, Idle, CleanUp),
        (OLD, active(Starting, refused=Refusal("No.")), NOT_FOUND, {}, Idle, CleanUp),
        (OLD, active(Starting, refused=Refusal("No.")), RUNNING, {}, Stopping, Stop),
        (OLD, active(Starting), status(UpdateState.NOT_LISTED), {}, Updating, None),
        (OLD, active(), READY, {}, Updating, Advance),
        (OLD, active(), READY, PAUSED, Idle, CleanUp),
        (MIXED, active(), READY, PAUSED, Updating, Advance),
        (OLD, active(), ILL, {}, Stopping, Stop),
        (OLD, active(), GIVEN_UP, {}, Idle, CleanUp),
        (OLD, active(), ReadFailed("Throttled", True), {}, Updating, None),
        (OLD, active(), NoTime(), {}, Updating, None),
        (MIXED, active(), ENDED, {}, Verifying, None),
        (MIXED, active(Verifying), READY, {}, Updating, Advance),
        (NEW, active(), ENDED, {}, Soaking, CleanUp),
        (NEW, active(), ENDED, {"healths": {"a": health()}}, Verifying, None),
        (
            NEW,
            active(Verifying, 11),
            ENDED,
            {"healths": {"a": health(others=[STARTING_UP])}},
            Verifying,
            None,
        ),
        (NEW, active(of=operation(Kind.REFRESH, "v2", "v2")), ENDED, {"published": ""}, Idle, CleanUp),
        (NEW, active(**RETAG, interrupted=soaking(5).phase), ENDED, {}, Soaking, CleanUp),
        (OLD, active(Stopping, **FAILED), RUNNING, {}, Stopping, Stop),
        (OLD, active(Stopping, sent=True, **FAILED), RUNNING, {}, Stopping, None),
        (OLD, active(Stopping, sent=True, **FAILED), ENDED, PAUSED, Idle, CleanUp),
        (NEW, soaking(14), None, {}, Soaking, None),
        (NEW, soaking(15), None, {"healths": {"a": NoTime()}}, Soaking, None),
        (NEW, soaking(15), None, {"healths": {"a": health(1, others=[STARTING_UP])}}, Soaking, None),
        (NEW, soaking(15), None, {}, Idle, CleanUp),
        (NEW, soaking(5), None, {"healths": {"a": health(failing=2)}}, Starting, Advance),
        (group("a", "v3"), soaking(5), None, {}, Idle, CleanUp),
        (NEW, soaked(), None, {}, Idle, CleanUp),
    ],
)
def test_a_phase_and_its_evidence_lead_to_the_next(listed, state, answer, given, phase, effect):
    waves = {1: wave(canary="a" if state != GroupState() else "")}

    planned = Planned(listed, states={"a": state}, statuses={"a": answer}, waves=waves, **given)

    assert type(planned.state("a").phase) is phase
    assert [type(each) for each in planned.plan.effects] == [effect] * bool(effect)


@pytest.mark.parametrize(
    ("listed", "given", "events", "held"),
    [
        pytest.param(NEW, {}, ["finished"], None, id="healthy instances run the target"),
        pytest.param(
            MIXED, {}, ["abandoned", "failed", "roll-back"], "group-failed", id="instances were left"
        ),
        pytest.param(
            NEW,
            {"healths": {"a": health()}},
            ["abandoned", "suspected", "roll-back"],
            "second-try",
            id="none serves",
        ),
        pytest.param(OLD, {}, ["superseded", "contested"], None, id="someone put the old image back"),
    ],
)
def test_ten_minutes_after_an_update_has_ended_the_history_says_what_is_so(listed, given, events, held):
    given = given | {"statuses": {"a": ENDED}, "waves": {1: wave(canary="a")}, "ran": {"a": "v1"}}

    planned = Planned(listed, states={"a": active(Verifying, 10)}, **given)

    hold = planned.state("a").hold
    assert (planned.events, hold and hold.reason) == (events, held)


@pytest.mark.parametrize(
    ("spared", "seen", "all_ran"),
    [
        pytest.param(0, ago(20), ago(20), id="from the first look that found no other image"),
        pytest.param(0, None, ago(0), id="or from this one"),
        pytest.param(1, ago(20), None, id="never with a spared instance"),
    ],
)
def test_a_finished_roll_says_since_when_every_instance_has_run_its_image(spared, seen, all_ran):
    instances = (Instance(image("v2")), *[Instance(image("v1"), spared=True)] * spared)
    states = {"a": active(Verifying, 10, all_ran=seen)}

    planned = Planned(group("a", "v2", instances=instances), states=states, statuses={"a": ENDED})

    event = planned.plan.events[0]
    assert (event.event, event.spared, event.all_ran) == ("finished", spared, all_ran)


@pytest.mark.parametrize(
    ("state", "answer", "notices"),
    [
        pytest.param(active(minutes=359), RUNNING, [], id="not yet"),
        pytest.param(active(minutes=360), RUNNING, ["held"], id="after six hours"),
        pytest.param(active(Verifying, 360), RUNNING, ["held"], id="one that ran again"),
        pytest.param(active(minutes=900, told=True), RUNNING, [], id="once"),
        pytest.param(active(minutes=900), status(percent=10), [], id="not if it has moved"),
        pytest.param(
            active(minutes=900), status(longest_pause=timedelta(hours=12)), [], id="not while it bakes"
        ),
        pytest.param(
            active(Stopping, 360, sent=True, **FAILED), RUNNING, ["held"], id="a stop that never ends"
        ),
    ],
)
def test_people_hear_of_an_update_that_makes_no_progress(state, answer, notices):
    planned = Planned(OLD, states={"a": state}, statuses={"a": answer}, waves={1: wave()}, announced=("v2",))

    assert planned.notices == notices


def test_a_move_that_is_not_in_the_table_is_refused():
    view = take_inventory(*moment(OLD), "seed")

    with pytest.raises(AssertionError, match="a cannot go from Idle to Soaked"):
        view.groups["a"].move(soaked().phase)


def test_the_docs_have_the_same_table_as_the_code():
    page = (Path(__file__).parents[2] / "docs/contributing/architecture.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| ([^|]+) \| `(\w+)`(?: or `(\w+)`)? \|$", page, re.MULTILINE)

    documented = {(old, when, new) for old, when, *targets in rows for new in targets if new}

    assert documented == {
        (old.__name__, when, new.__name__) for old in MOVES for new, when in MOVES[old].items()
    }
