"""What a wave makes sure of before it promotes an image, and what a failure stops."""

import pytest

from rollwright.model.evidence import NoTime, ReadFailed
from rollwright.model.phases import GroupState
from rollwright.model.updates import UpdateState
from tests.planner.table import (
    Planned,
    active,
    done,
    group,
    health,
    soaked,
    soaking,
    status,
    tried_before,
    wave,
)

CANARY, B, LATE = group("canary", "v2", size=1), group("b", "v2", size=4), group("late", wave=2)
PROVEN = {1: wave(canary="canary", proven=True)}


@pytest.mark.parametrize(
    ("b", "state", "given", "promotes"),
    [
        pytest.param(B, soaked(), {}, True, id="every group has soaked"),
        pytest.param(B, soaking(15), {}, True, id="the last soak ends in this pass"),
        pytest.param(B, soaking(14), {}, False, id="a group still soaks"),
        pytest.param(group("b"), active(), {}, False, id="a group is being updated"),
        pytest.param(group("b"), GroupState(), {}, False, id="a group has yet to start"),
        pytest.param(
            group("b", settings={"paused": True}), GroupState(), {}, True, id="a held group stops no other"
        ),
        pytest.param(B, soaked(), {"healths": {"b": health(3, 1)}}, False, id="one is ill after the soak"),
        pytest.param(
            B, soaked(), {"healths": {"b": NoTime()}}, False, id="there was no time for the last look"
        ),
        pytest.param(
            B, soaked(), {"healths": {"b": ReadFailed("", True)}}, False, id="the last look was throttled"
        ),
    ],
)
def test_the_next_wave_starts_only_when_the_whole_wave_is_through(b, state, given, promotes):
    planned = Planned(CANARY, b, LATE, states={"canary": soaked(), "b": state}, waves=PROVEN, **given)

    assert (planned.wave(1).done, "late" in planned.started) == (promotes, promotes)
    assert planned.control.quarantine == {}


@pytest.mark.parametrize(
    ("state", "ill"),
    [
        pytest.param(tried_before(soaking(5)), health(3, 1), id="one in four in a second try"),
        pytest.param(tried_before(soaked()), health(1, 3), id="most of them after its soak"),
        pytest.param(soaked(), health(4, alarms=("5xx",)), id="an alarm after it"),
    ],
)
def test_a_failure_quarantines_the_image_and_only_that_group_goes_back(state, ill):
    planned = Planned(
        CANARY, B, LATE, states={"canary": soaked(), "b": state}, waves=PROVEN, healths={"b": ill}
    )

    assert (list(planned.control.quarantine), planned.started) == (["v2"], {"b": "v1"})
    assert "rollwright rollback web --image v2 --cloud aws" in planned.control.outbox[0].commands


def test_no_group_starts_on_an_image_that_the_same_pass_quarantines():
    resumed, canary, b = group("resumed"), group("canary", "v2", 2), group("b", "v2", 2)

    planned = Planned(
        *(group("first", "v2"), resumed, canary, b),
        states={"canary": soaked(), "b": tried_before(soaked())},
        waves={1: done(), 2: wave(canary="canary", proven=True)},
        healths={"b": health(failing=2)},
    )

    assert (list(planned.control.quarantine), planned.started) == (["v2"], {"b": "v1"})


def test_a_last_look_is_taken_again_if_the_wave_has_had_more_to_do_since():
    states = {"canary": soaked(confirmed=("v2",))}

    planned = Planned(CANARY, group("joined"), states=states, waves=PROVEN)

    assert planned.state("canary").phase.confirmed == ()


def test_another_group_is_watched_closely_when_the_canary_is_scaled_to_zero():
    groups = group("canary", "v2", size=0), B, group("c")

    planned = Planned(*groups, states={"canary": soaked(), "b": soaked(), "c": active()}, waves=PROVEN)

    assert planned.wave(1).canary == "b"


@pytest.mark.parametrize(
    ("allowed", "proven", "failed_before", "stops"),
    [(0, True, (), True), (1, True, (), False), (1, True, ("other",), True), (1, False, (), True)],
)
def test_max_failures_tolerates_that_many_groups_after_the_canary(allowed, proven, failed_before, stops):
    planned = Planned(
        *(CANARY, B, group("last")),
        policy=f"channels: {{web: {{max_failures: {allowed}}}}}",
        states={"canary": soaked() if proven else soaking(1), "b": tried_before(soaking(1))},
        waves={1: wave(canary="canary", proven=proven, failed=failed_before)},
        healths={"b": health(failing=4)},
    )

    assert (bool(planned.control.quarantine), planned.started) == (
        stops,
        {"b": "v1"} | ({} if stops else {"last": "v2"}),
    )


def test_max_failures_does_not_cover_a_canary_whose_image_has_been_withdrawn():
    given = {"published": "v1", "policy": "channels: {web: {max_failures: 1}}", "waves": {1: done("v1")}}

    planned = Planned(
        CANARY,
        states={"canary": tried_before(soaking(1), "canary")},
        healths={"canary": health(failing=1)},
        **given,
    )

    assert list(planned.control.quarantine) == ["v2"]


def test_a_group_that_is_ahead_does_not_count_as_having_the_image():
    planned = Planned(CANARY, group("b", "v3"), states={"canary": soaked()}, waves=PROVEN, announced=("v2",))

    assert (planned.reasons["b"], planned.notices) == ("ahead", ["finished"])
    assert "1 of 2 groups have the image" in planned.control.outbox[0].body


def test_a_withdrawn_image_reaches_no_further_group_and_people_are_told():
    given = {"states": {"canary": soaking(5)}, "waves": {1: wave(canary="canary")}, "announced": ("v2",)}

    planned = Planned(CANARY, LATE, published="v1", **given)

    assert (planned.started, planned.control.outbox[0].title) == ({}, "v2 was withdrawn in wave 1 of web")


@pytest.mark.parametrize("name", ["a", "z"])
def test_no_next_step_brings_an_image_that_the_same_pass_doubts(name):
    """As when a stack's change set is ready. The order of the groups makes no difference."""
    planned = Planned(
        *(CANARY, group(name)),
        states={"canary": soaked(), name: active()},
        waves=PROVEN,
        statuses={name: status(UpdateState.READY_FOR_NEXT)},
        healths={"canary": health(failing=1)},
    )

    assert [effect.group for effect in planned.plan.effects] == ["canary"]
