"""The owner's own deployments, after Rollwright has changed the group without its stack."""

import pytest

from tests.fleets import MINUTE, WEB, images, kinds, notices, plan, reasons, until
from tests.organisation import stacks
from tests.organisation.stacks import group, template

QUICK = "channels: {web: {waves: {1: {soak: 1m, steps: []}}}}\n"
EDITED = template(InstanceType="m6i.xlarge")


@pytest.fixture
def user(aws_user):
    aws_user.sandbox.set_policy(QUICK + "groups: [{match: app, refresh: {warmup: 30s}}]")
    return aws_user


def wait_for(user, image, reason):
    until(user, lambda: images(user, "app") == {image} and reasons(user) == {"app": reason}, step=2 * MINUTE)


def rolled_directly(user):
    stacks.create(user, size=1, Group=group("app", tags=WEB))
    user.publish("v02")
    wait_for(user, "v02", "up-to-date")


def went_back_directly(user):
    stacks.create(user, size=1, Group=group("app", DesiredCapacity="2"))
    user.publish("v02")
    until(user, lambda: "v02" in user.running("app"))
    user.resize("app", 3)
    user.sandbox.break_image("v02")
    wait_for(user, "v01", "image-failed")
    assert stacks.values(user)["Image"] == user.ids["v02"]


def test_deployment_that_brings_the_stacks_unchanged_image_back_is_rolled_again(user):
    rolled_directly(user)

    stacks.deploy(user, Template=EDITED)
    assert user.launches("app") == "v01"
    until(user, lambda: user.launches("app") == "v02")

    assert "contested" not in kinds(user)


def test_revert_through_the_stacks_parameter_is_contested(user):
    rolled_directly(user)
    stacks.update(user, Image=user.ids["v02"])
    user.sandbox.advance(MINUTE)

    stacks.update(user, Image=user.ids["v01"])
    user.sandbox.advance(6 * MINUTE)

    assert reasons(user) == {"app": "contested"}


def test_revert_by_hand_to_the_stacks_image_stays_contested_through_a_later_deployment(user):
    rolled_directly(user)
    own = user.describe("app")["LaunchTemplate"]["LaunchTemplateId"]
    user.autoscaling.update_auto_scaling_group(
        AutoScalingGroupName="app", LaunchTemplate={"LaunchTemplateId": own, "Version": "1"}
    )
    user.sandbox.advance(6 * MINUTE)

    stacks.deploy(user, Template=EDITED)
    user.sandbox.advance(6 * MINUTE)

    assert reasons(user) == {"app": "contested"}


def test_stack_that_still_names_a_bad_image_is_updated_as_soon_as_it_can_be(user):
    went_back_directly(user)

    user.resize("app", 2)
    until(user, lambda: stacks.values(user)["Image"] == user.ids["v01"])
    kept = user.instance_ids("app")
    wait_for(user, "v01", "image-failed")

    assert (user.instance_ids("app"), stacks.is_in_sync(user)) == (kept, True)


def test_deployment_that_brings_a_bad_image_back_first_is_undone(user):
    went_back_directly(user)

    stacks.deploy(user, Template=EDITED)
    assert user.launches("app") == "v02"
    wait_for(user, "v01", "image-failed")

    assert stacks.values(user)["Image"] == user.ids["v01"]
    assert "is rolling back again" in notices(user, "failed")[-1]["subject"]


def test_lone_instance_whose_stack_ends_it_first_gets_no_neighbour(user):
    stacks.create(user, size=1, Group=group("app", tags=WEB, policy=stacks.SIGNALS, MaxSize="1"))
    user.publish("v02")
    held = plan(user)["app"]
    assert (held["reason"], "set `refresh.min_healthy` to 0" in held["detail"]) == ("update-policy", True)

    user.sandbox.set_policy("groups: [{match: app, refresh: {min_healthy: 0}}]")
    user.command(action="sync")

    assert user.refreshes("app")[0]["Preferences"]["MaxHealthyPercentage"] == 100
