"""An image reaches a few instances of a group before the rest."""

import pytest

from tests.fleets import HOUR, MINUTE, fleet, images, plan, quarantined, settle, until
from tests.verdicts.trial import count, groups, into_the_step, launched, lost, publish

NO_STEPS = "channels: {web: {waves: {1: {steps: []}}}}"


def steps_shown(user, name):
    """Each step that `status` shows, with how many instances had the image by its end."""
    shown = {}
    while count(user, name, "v01"):
        if step := plan(user)[name]["step"]:
            shown[step["number"], step["of"], step["instances"]] = count(user, name, "v02")
        user.sandbox.advance(3 * MINUTE)
    return shown


def test_a_canary_takes_one_instance_and_then_a_tenth_and_status_shows_each_step(user):
    fleet(user, a=(1, 30))
    publish(user)
    until(user, lambda: count(user, "a", "v02"))

    assert "Step 1 of 2: 1 instance." in plan(user)["a"]["detail"]
    assert steps_shown(user, "a") == {(1, 2, 1): 1, (2, 2, 3): 3}
    settle(user)
    assert (launched(user, "a", "v02"), images(user, "a")) == (30, {"v02"})


def test_the_policy_sets_the_steps_and_how_long_each_is_held(user):
    fleet(user, "channels: {web: {waves: {1: {steps: [2, 50%], step_time: 40m}}}}", a=(1, 10))
    publish(user)

    user.sandbox.advance(38 * MINUTE)
    assert count(user, "a", "v02") == 2
    user.sandbox.advance(35 * MINUTE)
    assert count(user, "a", "v02") == 5


def test_steps_can_be_turned_off(user):
    fleet(user, NO_STEPS, a=(1, 4))
    publish(user)

    assert steps_shown(user, "a") == {}
    assert images(user, "a") == {"v02"}


def test_an_image_that_fails_after_ten_minutes_costs_one_instance_at_most(user):
    fleet(user, a=(1, 30))
    began = publish(user, after_seconds=10 * MINUTE)

    settle(user)

    assert (quarantined(user), images(user, "a")) == (["v02"], {"v01"})
    assert lost(user, "a", 30, began) <= 1


def test_an_image_that_never_serves_costs_no_instance(user):
    groups(user, a=20)
    began = publish(user, application_only=True)

    settle(user)

    assert (quarantined(user), lost(user, "a", 20, began)) == (["v02"], 0)


def test_a_later_group_takes_a_step_too_since_its_application_may_differ(user):
    fleet(user, a=(1, 2), b=(2, 30))
    if user.cloud == "gcp":
        user.patch("b", updatePolicy={"maxSurge": {"percent": 20}})
    began = publish(user, after_seconds=8 * MINUTE, group="b")

    settle(user)

    assert (quarantined(user), images(user, "b")) == (["v02"], {"v01"})
    assert lost(user, "b", 30, began) <= 1


def test_the_verdict_does_not_depend_on_how_many_activities_one_read_returns(aws_user):
    groups(aws_user, a=600)
    began = publish(aws_user, after_seconds=25 * MINUTE, application_only=True)

    until(aws_user, lambda: quarantined(aws_user), 10 * MINUTE, 3 * HOUR)

    assert lost(aws_user, "a", 600, began) <= 60


def test_a_groups_own_checkpoints_replace_its_steps(aws_user):
    fleet(aws_user, "groups: [{match: a, refresh: {checkpoints: [50], checkpoint_delay: 5m}}]", a=(1, 20))
    publish(aws_user)
    settle(aws_user)

    assert aws_user.refreshes("a")[0]["Preferences"]["CheckpointPercentages"] == [50, 100]


@pytest.mark.parametrize(
    ("shape", "most"),
    [
        ({}, 1),
        ({"stateful": True}, 1),
        ({"regional": True}, 1),
        ({"regional": True, "stateful": True}, 1),
        (
            {
                "regional": True,
                "distributionPolicy": {"targetShape": "BALANCED"},
                "updatePolicy": {"instanceRedistributionType": "NONE"},
            },
            0,
        ),
    ],
)
def test_every_kind_of_mig_takes_a_step_and_a_good_image_replaces_each_vm_once(gcp, shape, most):
    gcp.sandbox.set_policy("")
    gcp.enrol(size=12, **shape)
    began = publish(gcp, "web-2", after_seconds=8 * MINUTE)
    settle(gcp)
    assert (quarantined(gcp), images(gcp, "web")) == (["web-2"], {"web-1"})
    assert lost(gcp, "web", 12, began, "web-1") <= most

    publish(gcp, "web-3")
    settle(gcp)

    assert (images(gcp, "web"), launched(gcp, "web", "web-3")) == ({"web-3"}, 12)
    assert len(gcp.describe("web")["versions"]) == 1


def test_someones_own_template_on_the_new_image_ends_the_steps_and_stays(gcp):
    gcp.sandbox.set_policy("")
    gcp.enrol(size=20)
    into_the_step(gcp, "web", "web-2")

    theirs = gcp.new_template("web", "web-2", machineType="e2-standard-4")
    gcp.patch("web", versions=[{"instanceTemplate": theirs}])
    settle(gcp)

    assert (gcp.template_of("web")["selfLink"], launched(gcp, "web", "web-1")) == (theirs, 20)


def test_someones_edit_of_the_main_version_in_a_step_stays_and_the_canary_goes(gcp):
    gcp.sandbox.set_policy("")
    gcp.enrol(size=4)
    into_the_step(gcp, "web", "web-2")
    canary = {"instanceTemplate": gcp.describe("web")["versions"][1]["instanceTemplate"]}

    theirs = gcp.new_template("web", machineType="e2-standard-4")
    gcp.patch("web", versions=[{"instanceTemplate": theirs}, canary | {"targetSize": {"fixed": 1}}])
    gcp.sandbox.advance(30 * MINUTE)
    assert [version["instanceTemplate"] for version in gcp.describe("web")["versions"]] == [theirs]

    publish(gcp, "web-3")
    settle(gcp)
    assert images(gcp, "web") == {"web-3"}
    assert gcp.template_of("web")["properties"]["machineType"] == "e2-standard-4"
