"""Stacks whose update policy replaces instances that Auto Scaling cannot judge, or may not simply end."""

import pytest

from tests.aws import clusters
from tests.fleets import MINUTE, events, images, notices, plan, quarantined, reasons, settle, until
from tests.organisation import stacks
from tests.organisation.stacks import group


def rolling(pause, floor=1, **more):
    return {"AutoScalingRollingUpdate": {"MinInstancesInService": floor, "PauseTime": pause} | more}


def refresh(**preferences):
    return {"AutoScalingInstanceRefresh": {"Strategy": "Rolling", "Preferences": preferences}}


def quick(user, more=""):
    user.sandbox.set_policy(
        "channels: {web: {waves: {1: {soak: 10m, steps: []}}}}\n"
        f"groups: [{{match: '*', refresh: {{warmup: 30s, {more}}}}}]"
    )


@pytest.fixture
def user(aws_user):
    aws_user.publish("v01")
    return aws_user


def ecs_stack(user, policy, draining="ENABLED", protection="ENABLED", size=2):
    own = group("app", policy=policy, NewInstancesProtectedFromScaleIn=protection == "ENABLED")
    stacks.create(user, size=size, Group=own)
    clusters.attach(user, "app", size, protection, draining)
    user.sandbox.advance(5 * MINUTE)


def decision(user):
    user.publish("v02")
    return plan(user)["app"]


@pytest.mark.parametrize(("pause", "action"), [("PT0S", "hold"), ("PT3M", "roll")])
def test_a_rolling_update_that_neither_waits_for_signals_nor_pauses_is_held(user, pause, action):
    stacks.create(user, size=4, Group=group("app", policy=rolling(pause)))

    found = decision(user)

    assert (found["action"], "Raise its PauseTime" in found["detail"]) == (action, action == "hold")


@pytest.mark.parametrize("protected", ["Wait", "Refresh"])
@pytest.mark.parametrize(("weight", "is_held"), [(3, False), (4, True)])
def test_stacks_refresh_is_held_if_weights_let_every_instance_go_at_once(user, protected, weight, is_held):
    own = group("app", policy=refresh(ScaleInProtectedInstances=protected))
    weights = {"m6i.large": 2, "m5.large": 2, "m6i.xlarge": weight}
    own["Properties"]["MixedInstancesPolicy"] = {
        "LaunchTemplate": {
            "LaunchTemplateSpecification": own["Properties"].pop("LaunchTemplate"),
            "Overrides": [{"InstanceType": name, "WeightedCapacity": str(n)} for name, n in weights.items()],
        }
    }
    stacks.create(user, size=4, Group=own)

    found = decision(user)

    assert (found["action"] == "hold", "instances at once" in found["detail"]) == (is_held, is_held)


@pytest.mark.parametrize(
    ("policy", "remedy"),
    [
        (rolling("PT3M"), "Raise its PauseTime to PT7M"),
        (refresh(InstanceWarmup=120), "Raise its InstanceWarmup to 420"),
        (refresh(), "Raise its InstanceWarmup to 420"),
    ],
)
def test_a_stack_that_would_outrun_the_check_on_an_ecs_agent_is_held(user, policy, remedy):
    ecs_stack(user, policy, protection="DISABLED")

    found = decision(user)

    assert (found["action"], found["reason"]) == ("hold", "stack-mismatch")
    assert remedy in found["detail"]


def test_a_stack_that_waits_for_signals_needs_no_long_pause(user):
    ecs_stack(user, rolling("PT3M", WaitOnResourceSignals=True))

    assert decision(user)["action"] == "roll"


@pytest.mark.parametrize(
    "policy",
    [rolling("PT7M", 3), refresh(InstanceWarmup=420, MinHealthyPercentage=75, MaxHealthyPercentage=100)],
    ids=["rolling", "refresh"],
)
def test_an_agent_that_never_joins_stops_at_one_instance_in_both_tries(user, policy):
    ecs_stack(user, policy, protection="DISABLED", size=4)
    user.sandbox.break_image(user.publish("v02"), application_only=True)
    seen = []

    until(user, lambda: seen.append(user.running("app").count("v02")) or quarantined(user), MINUTE)

    assert max(seen) == 1
    assert 0 in seen[seen.index(1) :]


@pytest.mark.parametrize("chosen", ["wait", "ignore"])
def test_a_stacks_rolling_update_stops_no_ecs_task_undrained(user, chosen):
    quick(user, f"protected: {chosen}")
    ecs_stack(user, stacks.ROLLING, "DISABLED")

    user.publish("v02")
    user.sandbox.advance(6 * MINUTE)

    assert (clusters.stop_codes(user, "app"), reasons(user)) == ([], {"app": "undrained"})


def test_a_stacks_rolling_update_ends_no_instance_that_the_policy_spares(user):
    quick(user, "protected: ignore")
    stacks.create(user, Group=group("app", policy=stacks.ROLLING, NewInstancesProtectedFromScaleIn=True))

    found = decision(user)

    assert found["reason"] == "stack-mismatch"
    assert "`refresh.protected` is ignore" in found["detail"]


def test_a_stacks_instance_refresh_that_would_wait_for_ecs_is_held_beforehand(user):
    ecs_stack(user, refresh(InstanceWarmup=420))

    found = decision(user)

    assert found["reason"] == "stack-mismatch"
    assert "Set ScaleInProtectedInstances to Refresh" in found["detail"]


@pytest.mark.parametrize("choice", ["Refresh", "Ignore"])
def test_a_protected_ecs_group_is_rolled_if_its_stack_does_not_wait(user, choice):
    quick(user)
    ecs_stack(user, refresh(InstanceWarmup=150, ScaleInProtectedInstances=choice), size=1)

    user.publish("v02")
    until(user, lambda: reasons(user)["app"] == "soaking", 2 * MINUTE)

    assert images(user, "app") == {"v02"}


def test_a_direct_way_back_launches_no_neighbour_for_an_instance_whose_stack_ends_it_first(user):
    quick(user)
    stacks.create(user, size=1, Group=group("app", policy=rolling("PT1M", 0), MaxSize="1"))
    user.publish("v02")
    until(user, lambda: reasons(user)["app"] == "soaking", 2 * MINUTE)
    user.autoscaling.update_auto_scaling_group(AutoScalingGroupName="app", MinSize=0)

    user.command(action="rollback", channel="web")
    until(user, lambda: images(user, "app") == {"v01"})

    (chosen,) = (each["Preferences"] for each in user.refreshes("app"))
    assert (chosen["MinHealthyPercentage"], chosen["MaxHealthyPercentage"]) == (0, 100)


@pytest.mark.parametrize(
    "policy",
    [rolling("PT7M"), refresh(InstanceWarmup=420)],
    ids=["rolling", "refresh"],
)
def test_an_image_that_starts_more_slowly_than_the_stack_pauses_is_not_quarantined(user, policy):
    ecs_stack(user, policy, protection="DISABLED")
    user.sandbox.break_image(user.publish("v02"), application_only=True, until_seconds=9 * MINUTE)

    settle(user)

    assert (quarantined(user), user.running("app"), reasons(user)) == ([], ["v02"] * 2, {"app": "up-to-date"})
    (notice,) = notices(user, "held")
    assert f"Image to {user.ids['v02']}" in str(notice)


def test_a_stack_whose_pause_has_room_for_a_slow_start_makes_the_second_try_itself(user):
    ecs_stack(user, rolling("PT17M"), protection="DISABLED")
    user.sandbox.break_image(user.publish("v02"), application_only=True, until_seconds=9 * MINUTE)

    settle(user)

    assert (quarantined(user), user.running("app"), notices(user, "held")) == ([], ["v02"] * 2, [])
    assert "suspected" in events(user)
    assert stacks.values(user)["Image"] == user.ids["v02"]


def test_a_stack_that_rolls_back_behind_a_direct_second_try_is_not_taken_for_a_person(user):
    ecs_stack(user, rolling("PT7M"), protection="DISABLED")

    for image in "v02", "v03":
        user.sandbox.break_image(user.publish(image), application_only=True, until_seconds=9 * MINUTE)
        settle(user)

    assert (user.running("app"), notices(user, "contested")) == (["v03"] * 2, [])
    assert "redeployed" in events(user)
