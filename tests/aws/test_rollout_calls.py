"""What a rollout over many groups costs, and that reading them together misses nothing."""

import pytest

from rollwright.sandbox.aws.autoscaling.groups import GROUPS
from tests.fleets import HOUR, MINUTE, WEB, calls, kinds, quarantined, until

NAMES = [f"group-{number}" for number in range(9)]
_ABANDONED = "Lifecycle Action with token 1 was abandoned: Heartbeat Timeout"


@pytest.fixture
def user(aws_user):
    """Eight groups have just begun to soak, after their canary."""
    sandbox = aws_user.sandbox
    sandbox.set_policy("channels: {web: {waves: {1: {soak: 20m, steps: []}}}}")
    sandbox.seed_groups(NAMES, aws_user.publish("v01"), tags=WEB)
    sandbox.advance(5 * MINUTE)
    aws_user.publish("v02")
    until(aws_user, lambda: len(calls(sandbox, "PutParameter")) == 2 * len(NAMES))
    return aws_user


def reads_of_a_sweep(sandbox):
    """By group. None stands for the whole account."""
    seen = len(sandbox.calls)
    sandbox.advance(5 * MINUTE)
    return [each.get("AutoScalingGroupName") for each in calls(sandbox, "DescribeScalingActivities", seen)]


def test_soaking_groups_share_one_read_and_one_that_lost_an_instance_is_read_by_itself(user):
    assert reads_of_a_sweep(user.sandbox) == [None]

    user.sandbox.disturb("group-4", "spot")
    user.sandbox.advance(3 * MINUTE)

    assert reads_of_a_sweep(user.sandbox) == [None, "group-4"]


def test_each_group_is_read_by_itself_if_the_accounts_activities_cannot_be(user):
    def is_for_the_account(call):
        return "AutoScalingGroupName" not in call["params"]

    user.sandbox.fail(
        "autoscaling", "DescribeScalingActivities", "AccessDenied", 403, 99, when=is_for_the_account
    )

    assert sorted(reads_of_a_sweep(user.sandbox), key=str) == [None, *NAMES]
    until(user, lambda: "finished" in kinds(user), 5 * MINUTE, HOUR)


def test_a_launch_that_began_before_the_soak_and_was_abandoned_in_it_counts(user):
    group = GROUPS[user.sandbox.aws.region()]["group-4"]
    user.sandbox.advance(MINUTE)
    for instance in ("i-0a", "i-0b", "i-0c"):
        launch = group.log(
            f"Launching a new EC2 instance: {instance}", "an instance was started.", _ABANDONED
        )
        launch["StartTime"] = group.activities[-2]["StartTime"]
    for instance in ("i-0a", "i-0b", "i-0c"):
        cause = "an instance was taken out of service in response to a launch failure."
        group.log(f"Terminating EC2 instance: {instance}", cause)

    user.sandbox.advance(5 * MINUTE)

    assert "abandoned by its launch hook" in str(user.command(action="history", group="group-4"))


def test_an_image_that_fails_while_many_groups_soak_is_quarantined(user):
    user.sandbox.break_image("v02")

    until(user, lambda: quarantined(user) == ["v02"], 5 * MINUTE, 2 * HOUR)


def test_a_group_costs_few_calls_of_its_own(user):
    until(user, lambda: "finished" in kinds(user), 5 * MINUTE, HOUR)

    template = user.describe("group-4")["LaunchTemplate"]["LaunchTemplateId"]
    own = [
        call["operation"]
        for call in user.sandbox.calls
        if call["caller"] == "rollwright" and call["service"] in ("autoscaling", "ec2", "ssm")
        if "group-4" in str(call["params"]) or template in str(call["params"])
    ]
    assert len(own) <= 16, own
