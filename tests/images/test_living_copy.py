"""A move to a living copy, where something else holds the group or the move fails."""

import pytest

from tests.fleets import MINUTE, WEB, images, notices, plan, reasons, until, with_short_rollouts
from tests.images.publishing import copy
from tests.organisation import stacks

STEP = 2 * MINUTE


@pytest.fixture
def user(aws_user):
    return with_short_rollouts(aws_user)


def with_a_copy(user, tags=WEB):
    user.group("a", "", 1, tags, LaunchTemplate=user.template("a", "v01", "1"))
    copy(user, "v01", "sealed")
    user.sandbox.advance(5 * MINUTE)


def refuse_a_move(user):
    user.sandbox.fail("autoscaling", "UpdateAutoScalingGroup", "AccessDenied", times=1)
    user.delete("v01")
    until(user, lambda: reasons(user)["a"] == "refresh-failed", STEP, 30 * MINUTE)


def test_a_group_whose_move_was_refused_once_still_takes_a_newer_image(user):
    with_a_copy(user)
    refuse_a_move(user)
    user.sandbox.advance(10 * MINUTE)
    assert (reasons(user)["a"], len(notices(user, "failed"))) == ("refresh-failed", 1)

    user.publish("v02")
    until(user, lambda: reasons(user)["a"] == "up-to-date", STEP)

    assert (user.launches("a"), images(user, "a")) == ("v02", {"v02"})


def test_a_move_that_was_refused_is_made_after_a_retry(user):
    with_a_copy(user)
    refuse_a_move(user)

    user.command(action="retry", group="a")
    user.sandbox.advance(5 * MINUTE)

    assert (user.launches("a"), reasons(user)["a"]) == ("sealed", "up-to-date")


def test_a_contested_group_moves_to_a_living_copy_and_stays_contested(user):
    with_a_copy(user)
    user.publish("v02")
    until(user, lambda: reasons(user)["a"] == "soaking", STEP)
    user.set_image("a", "v01")
    until(user, lambda: reasons(user)["a"] == "contested", STEP)

    user.delete("v01")
    user.sandbox.advance(15 * MINUTE)

    assert (user.launches("a"), reasons(user)["a"]) == ("sealed", "contested")


def test_a_stack_that_replaces_nothing_moves_to_a_living_copy_although_it_holds_an_interface(user):
    holder = stacks.template(NetworkInterfaces=[{"DeviceIndex": 0, "NetworkInterfaceId": "eni-0123"}])
    stacks.create(user, size=1, Template=holder)
    instances = user.instance_ids("app")
    copy(user, "v01", "sealed")
    user.sandbox.advance(5 * MINUTE)

    user.delete("v01")
    user.sandbox.advance(15 * MINUTE)

    assert (user.launches("app"), user.instance_ids("app")) == ("sealed", instances)


def test_the_plan_does_not_promise_a_group_with_on_drift_its_instances(user):
    with_a_copy(user, WEB | {"rollwright-on-drift": "refresh"})

    user.delete("v01")

    assert plan(user)["a"]["detail"].endswith(
        "Since on-drift is set, a refresh may then replace the group's instances."
    )
