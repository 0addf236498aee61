"""`mode: observe` decides, and changes nothing."""

from tests.fleets import MINUTE, calls, plan, reasons, rolled, settle, writes


def test_observe_mode_reports_a_tag_change_which_is_applied_when_the_mode_is(aws_user):
    aws_user.sandbox.set_policy("mode: observe")
    aws_user.group("a", aws_user.publish("v01"), tags={"rollwright-on-tags": "refresh"})
    aws_user.sandbox.advance(10 * MINUTE)
    assert reasons(aws_user) == {"a": "up-to-date"}

    aws_user.set_tags("a", {"team": "shop"})
    aws_user.sandbox.advance(15 * MINUTE)
    assert (plan(aws_user)["a"]["action"], aws_user.updates("a")) == ("refresh", 0)

    aws_user.sandbox.set_policy("")
    settle(aws_user)
    assert aws_user.updates("a") == 1


def test_a_command_in_observe_mode_lists_once_and_stores_nothing_of_it(aws_user):
    rolled(aws_user, policy="mode: observe")
    seen = len(aws_user.sandbox.calls)

    aws_user.command(action="sync", channel="web")

    assert len(calls(aws_user.sandbox, "DescribeAutoScalingGroups", seen)) == 1
    assert writes(aws_user.sandbox, seen) == []


def test_observe_mode_reports_launch_drift(aws_user):
    aws_user.sandbox.set_policy("mode: observe")
    template = aws_user.template("web", aws_user.publish("v01"), "$Latest")
    aws_user.group("a", "v01", tags={"rollwright-on-drift": "refresh"}, LaunchTemplate=template)
    aws_user.new_version("web", InstanceType="m5.large")

    aws_user.sandbox.advance(15 * MINUTE)

    assert (reasons(aws_user), aws_user.updates("a")) == ({"a": "launch-drift"}, 0)


def test_observe_mode_decides_and_changes_nothing(user):
    rolled(user, policy="mode: observe")
    seen = len(user.sandbox.calls)

    user.publish("v02")
    user.sandbox.advance(30 * MINUTE)
    user.command(action="sync")

    assert (plan(user)["a"]["action"], writes(user.sandbox, seen)) == ("roll", [])
    logs = [line for lines in user.sandbox.function_logs.values() for line in lines]
    assert any("The group goes from v01 to v02" in line and '"outdated"' in line for line in logs)
