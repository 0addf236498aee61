"""Whole rollouts through the real handlers, on each cloud. tests/planner has the rules case by case."""

import pytest

from tests.fleets import (
    MINUTE,
    fleet,
    images,
    in_wave,
    kinds,
    notices,
    reasons,
    settle,
    until,
)

pytestmark = pytest.mark.own_processes

THIRTY = {f"g{wave}-{number}": (wave, 1 + number % 3) for wave in (1, 2, 3) for number in range(10)}


@pytest.mark.parametrize("after_seconds", [None, 5 * MINUTE])
def test_a_broken_image_touches_one_group_of_thirty_which_ends_as_it_began(user, after_seconds):
    names = fleet(user, **THIRTY)
    before = {name: (user.snapshot(name), user.instance_ids(name)) for name in names}

    user.sandbox.break_image(user.publish("v02"), after_seconds)
    settle(user)

    (canary,) = [name for name in names if user.updates(name)]
    assert THIRTY[canary] == (1, 1)
    assert (user.snapshot(canary), user.running(canary)) == (before.pop(canary)[0], ["v01"])
    assert {name: (user.snapshot(name), user.instance_ids(name)) for name in before} == before
    # On AWS, several instances that never boot have failed by the first look, which is conclusive.
    is_conclusive = user.cloud == "aws" and not after_seconds
    assert kinds(user) == ["started", *["suspected"] * (not is_conclusive), "failed", "back"]


def test_a_good_image_follows_a_broken_one_with_no_command(user):
    names = fleet(user, a=1, b=2)
    user.sandbox.break_image(user.publish("v02"))
    settle(user)

    user.publish("v03")
    settle(user)

    assert (images(user, *names), set(reasons(user).values())) == ({"v03"}, {"up-to-date"})
    assert kinds(user)[-4:] == ["failed", "back", "started", "finished"]


@pytest.fixture
def midway(user):
    """The canary and then b have soaked, and c waits. Only b's load balancer can tell if it is ill."""
    user.sandbox.set_policy("{max_parallel: 1, channels: {web: {waves: {1: {soak: 5m}}}}}")
    user.group("canary", user.publish("v01"), 1, in_wave(1))
    user.group("production", "v01", 1, in_wave(2))
    for name, size in (("b", 2), ("c", 3)):
        user.group(name, "v01", size, in_wave(1))
    user.publish("v02")
    until(user, lambda: user.updates("canary"))
    user.balance("b")
    until(user, lambda: reasons(user)["b"] == "in-progress")
    user.command(action="pause", channel="web")
    until(user, lambda: images(user, "b") == {"v02"})
    user.sandbox.advance(30 * MINUTE)
    return user


def failures(user):
    return [notice["message"] for notice in notices(user, "failed")]


def test_a_group_that_falls_ill_after_its_soak_stops_the_promotion(midway):
    midway.sandbox.break_image("v02", application_only=True)

    midway.command(action="resume", channel="web")
    settle(midway)

    assert (midway.updates("production"), images(midway, "b")) == (0, {"v01"})
    assert ["v02 failed on b" in message for message in failures(midway)] == [True]


def test_a_group_that_is_unhealthy_beforehand_is_held_and_the_image_is_not_blamed(user):
    fleet(user, sound=(1, 3))
    user.sandbox.break_image(user.publish("ill", None), application_only=True)
    user.group("sick", "ill", 1, in_wave(1), signal=True)
    user.sandbox.advance(10 * MINUTE)

    user.publish("v02")
    until(user, lambda: images(user, "sound") == {"v02"})

    assert user.command(action="status")["quarantine"] == []


def test_scaling_during_the_soak_is_no_failure(user):
    fleet(user, a=1, b=2)
    user.publish("v02")
    until(user, lambda: reasons(user)["a"] == "soaking")

    for size in (5, 1):
        user.resize("a", size)
        user.sandbox.advance(4 * MINUTE)
    settle(user)

    assert images(user, "a", "b") == {"v02"}


def test_someone_elses_update_is_waited_for(user):
    fleet(user, a=1)
    user.start_foreign_update("a")
    user.publish("v02")
    assert reasons(user) == {"a": "foreign-update"}

    settle(user)

    assert images(user, "a") == {"v02"}


def test_the_next_group_starts_on_the_event_that_ends_the_last(aws_user):
    fleet(aws_user, "{max_parallel: 1, channels: {web: {waves: {1: {soak: 0}}}}}", a=1, b=1, c=2)
    aws_user.publish("v02")
    settle(aws_user)

    a, b, c = (aws_user.refreshes(name)[0] for name in "abc")

    assert (b["StartTime"] - a["EndTime"]).total_seconds() < 30
    assert (c["StartTime"] - b["EndTime"]).total_seconds() < 30
