"""`max_instance_age`, through the real handlers."""

import pytest

from tests.deadlines.ageing import DAY, limited_to, skip, told
from tests.fleets import HOUR, MINUTE, fleet, kinds, plan, quarantined, settle, until
from tests.gcp.project import Project
from tests.rehearsal import shapes

NEARLY_TEN_DAYS = 10 * DAY - 6 * HOUR


def test_old_instances_are_replaced_in_the_last_tenth_and_once(user):
    fleet(user, limited_to("10d"), a=1)
    first, settings = user.instance_ids("a"), user.snapshot("a")
    skip(user, 9 * DAY - HOUR)
    assert user.instance_ids("a") == first
    assert plan(user)["a"]["oldest_instance_seconds"] == pytest.approx(9 * DAY - 55 * MINUTE, abs=MINUTE)

    skip(user, 19 * HOUR)
    settle(user)
    skip(user, DAY)

    assert not first & user.instance_ids("a")
    assert (user.running("a"), user.updates("a"), user.snapshot("a")) == (["v01"] * 2, 1, settings)
    assert plan(user)["a"]["oldest_instance_seconds"] < DAY + HOUR
    assert kinds(user) == []


def test_google_cloud_leaves_the_young_vms_and_never_has_too_few(sandbox):
    user = Project(sandbox)
    fleet(user, limited_to("10d"), a=1)
    old = user.instance_ids("a")
    skip(user, 5 * DAY)
    user.resize("a", 5)
    skip(user, 3 * DAY)
    young = user.instance_ids("a") - old
    sandbox.deliver = False
    sandbox.advance(NEARLY_TEN_DAYS - 8 * DAY)
    sandbox.deliver = True

    def is_renewed():
        assert sum(vm["instanceStatus"] == "RUNNING" for vm in user.members("a")) >= 5
        return not old & user.instance_ids("a")

    until(user, is_renewed, 20)
    settle(user)

    assert len(user.instance_ids("a") & young) == 3


def test_a_group_whose_old_instances_were_scaled_away_is_left_alone(user):
    fleet(user, limited_to("10d"), a=1)
    skip(user, 8 * DAY)
    user.sandbox.deliver = False
    for size in (0, 2):
        user.resize("a", size)
        user.sandbox.advance(20 * MINUTE)

    skip(user, 2 * DAY)

    assert (user.updates("a"), kinds(user)) == (0, [])


def test_a_group_in_no_channel_is_renewed_on_its_own_image(user):
    user.sandbox.set_policy("groups: [{match: a, max_instance_age: 10d}]")
    user.publish("v01")
    user.group("a", "v01", 2, {"rollwright-on-drift": "refresh"}, signal=True)
    user.group("stranger", "v01")
    user.publish("v02")

    skip(user, NEARLY_TEN_DAYS)
    settle(user)

    assert (user.running("a"), user.updates("a"), user.updates("stranger")) == (["v01"] * 2, 1, 0)


def test_an_image_that_no_longer_boots_keeps_its_old_instances_until_a_newer_one_comes(user):
    fleet(user, limited_to("10d"), a=1)
    old = user.instance_ids("a")
    skip(user, 8 * DAY)
    user.sandbox.break_image("v01", until_seconds=DAY)

    skip(user, NEARLY_TEN_DAYS - 8 * DAY)
    until(user, lambda: told(user, "failed"), 5 * MINUTE)
    settle(user)

    assert (user.instance_ids("a"), quarantined(user), user.updates("a")) == (old, [], 1)
    assert "Replacing old instances failed" in told(user, "deadline")[0]
    user.publish("v02")
    settle(user)
    assert user.running("a") == ["v02"] * 2


def test_a_restart_does_not_make_an_instance_younger(aws_user):
    user = aws_user
    fleet(user, a=(1, 1))
    user.autoscaling.suspend_processes(AutoScalingGroupName="a", ScalingProcesses=["HealthCheck"])
    skip(user, 5 * DAY)
    for call in (user.ec2.stop_instances, user.ec2.start_instances):
        call(InstanceIds=[*user.instance_ids("a")])

    user.sandbox.set_policy(limited_to("10d"))
    user.sandbox.advance(5 * MINUTE)

    assert plan(user)["a"]["oldest_instance_seconds"] > 5 * DAY


def test_what_holds_a_roll_for_the_sake_of_the_instances_holds_a_renewal_and_is_told(user):
    user = Project(user.sandbox) if user.cloud == "gcp" else user
    user.sandbox.deliver = False
    reasons = getattr(shapes, f"on_{user.cloud}")(user)
    for image in ("v02", "v02-arm")[: 1 + (user.cloud == "aws")]:
        user.withdraw(image)
    for name in ("empty", "orphaned", "drifted", "drained", "floating"):
        # These have no instance, change before they are old, or take hours to replace.
        reasons.pop(name, None)
    user.sandbox.set_policy(
        f"{shapes.POLICY}  - {{match: '*', max_instance_age: 10d}}\n{shapes.own_channels(reasons)}"
    )
    user.sandbox.advance(2 * HOUR)
    before = {name: (user.instance_ids(name), user.snapshot(name)) for name in reasons}

    skip(user, NEARLY_TEN_DAYS - 2 * HOUR)
    user.sandbox.advance(40 * MINUTE)

    only_stop_an_image = ("outdated", "does-not-fit", "launch-configuration", "follows-parameter")
    only_stop_an_image += ("shared-template", "stack-mismatch")
    held = {name for name, reason in reasons.items() if reason not in only_stop_an_image} - {"refreshing"}
    assert {name for name, (old, _) in before.items() if old <= user.instance_ids(name)} == held
    assert [name for name, (_, settings) in before.items() if user.snapshot(name) != settings] == []
    warnings = "".join(told(user, "deadline"))
    assert [name for name in held if f"{name}: The group's oldest instance passes" not in warnings] == []


def test_a_settled_sweep_costs_at_most_a_tenth_more_calls(user):
    names = fleet(user, limited_to(None), **{f"g{number}": 1 for number in range(8)})
    skip(user, HOUR)

    def calls_in_a_day():
        """One sweep an hour runs, which makes the reads that go by the clock weigh more than they do."""
        skip(user, HOUR)
        since = len(user.sandbox.calls)
        for _ in range(24):
            skip(user, HOUR)
        return len(user.sandbox.calls) - since

    without = calls_in_a_day()
    user.sandbox.set_policy(limited_to("30d"))

    assert calls_in_a_day() <= 1.1 * without
    assert all(plan(user)[name]["oldest_instance_seconds"] for name in names)
