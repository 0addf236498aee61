"""`doctor` finds what `plan` holds, and what it will hold once an image is due."""

import pytest

from rollwright.sandbox.demo.gcp_user import GcpUser
from tests.cli.running import document
from tests.fleets import MINUTE, WEB, fleet
from tests.organisation import stacks


def test_a_hold_that_only_the_planner_knows_of_is_found(user, doctor):
    user.publish("v01")
    user.group("a", user.publish("v02"), 1, WEB, signal=True)
    user.sandbox.advance(6 * MINUTE)
    user.set_image("a", "v01")
    user.sandbox.advance(10 * MINUTE)

    finding = doctor(user).only

    assert finding["code"] == "contested"
    (planned,) = document("plan", "--cloud", user.cloud)["groups"]
    assert f"{finding['cause']} {finding['fix']}" == planned["detail"]


def test_an_ill_group_is_found_before_an_image_is_due(user, doctor):
    user.group("a", user.publish("v01"), 4, WEB)
    user.balance("a")
    user.sandbox.deliver = False
    user.sandbox.break_image("v01", application_only=True, share=0.5)
    user.sandbox.advance(20 * MINUTE)

    assert doctor(user).found == [("unhealthy", "a")]


@pytest.mark.parametrize(("floor", "words"), [(8, "MinInstancesInService"), (1, "Raise its PauseTime")])
def test_a_stack_that_would_not_take_an_image_is_found_before_one_is_due(aws_user, doctor, floor, words):
    refused = {"AutoScalingRollingUpdate": {"MinInstancesInService": floor}}
    stacks.create(aws_user, size=1, Group=stacks.group("app", policy=refused))

    verdict = doctor(aws_user)

    assert ("stack-mismatch", "app") in verdict.found
    assert words in str(verdict.report["findings"])


def test_a_direct_rollout_that_loses_the_stacks_signals_is_found(aws_user, doctor):
    for name, tags in (("direct", WEB), ("through", stacks.THROUGH_STACK)):
        stacks.create(aws_user, name, size=2, Group=stacks.group(name, tags=tags, policy=stacks.SIGNALS))

    assert [name for code, name in doctor(aws_user).found if code == "signals-ignored"] == ["direct"]


def test_a_change_that_a_google_update_would_apply_too_is_found_before_one_is_due(sandbox, doctor):
    gcp_user = GcpUser(sandbox)
    fleet(gcp_user, a=1)
    gcp_user.patch("a", allInstancesConfig={"properties": {"metadata": {"mode": "new"}}})

    assert doctor(gcp_user).found == [("pending-changes", "a")]
