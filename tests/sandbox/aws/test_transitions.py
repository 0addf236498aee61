"""Lifecycle hooks and connection draining, and how a refresh waits for them."""

import pytest

SURGE = {"MinHealthyPercentage": 100, "MaxHealthyPercentage": 110}
HOOK = {"AutoScalingGroupName": "web", "LifecycleHookName": "hook"}


def hook(user, transition, **settings):
    kind = f"autoscaling:EC2_INSTANCE_{transition}"
    user.scaling.put_lifecycle_hook(LifecycleTransition=kind, **HOOK, **settings)


def resize(user, size):
    user.scaling.set_desired_capacity(AutoScalingGroupName="web", DesiredCapacity=size)


def test_launch_hook_holds_an_instance_and_its_grace_period_starts_afterwards(user, refused):
    user.web(0, HealthCheckGracePeriod=300)
    hook(user, "LAUNCHING")
    heard = user.listen(**{"detail-type": ["EC2 Instance-launch Lifecycle Action"]})
    user.sandbox.break_image(user.old)
    resize(user, 1)
    user.sandbox.advance(1000)
    assert user.instances("LifecycleState") == ["Pending:Wait"]
    assert (user.activities()[0]["StatusCode"], user.activities()[0].get("EndTime")) == (
        "MidLifecycleAction",
        None,
    )

    token = heard()[0]["detail"]["LifecycleActionToken"]
    answer = HOOK | {"LifecycleActionToken": token, "LifecycleActionResult": "CONTINUE"}
    user.scaling.complete_lifecycle_action(**answer)

    assert user.activities()[0]["EndTime"] == user.sandbox.world.clock.now
    assert refused(user.scaling.complete_lifecycle_action, **answer) == "ValidationError"
    user.sandbox.advance(290)
    assert (user.instances("LifecycleState"), user.instances("HealthStatus")) == (["InService"], ["Healthy"])
    user.sandbox.advance(10)
    assert user.instances("HealthStatus") == ["Unhealthy"]


@pytest.mark.parametrize(("result", "status"), [("CONTINUE", "Successful"), ("ABANDON", "Cancelled")])
def test_launch_hook_times_out_from_its_last_heartbeat(user, result, status):
    user.web(0)
    hook(user, "LAUNCHING", HeartbeatTimeout=300, DefaultResult=result)
    resize(user, 1)
    (first,) = user.instances()
    user.sandbox.advance(200)
    user.scaling.record_lifecycle_action_heartbeat(InstanceId=first, **HOOK)

    user.sandbox.advance(290)
    assert user.instances("LifecycleState") == ["Pending:Wait"]
    user.sandbox.advance(10)

    launch = user.activities()[-1]
    assert (launch["StatusCode"], first in user.instances()) == (status, result == "CONTINUE")
    assert ("Heartbeat Timeout" in launch.get("StatusMessage", "")) == (result == "ABANDON")


def test_no_old_instance_goes_for_a_replacement_that_a_hook_abandons(user):
    user.web()
    before = user.instances()
    hook(user, "LAUNCHING", HeartbeatTimeout=300)
    user.roll(**SURGE)
    user.sandbox.advance(4000)

    assert (user.refresh()["Status"], user.instances()) == ("Failed", before)


def test_refresh_waits_for_draining_and_then_for_the_termination_hook(user):
    arn = user.target_group("web")
    delay = {"Key": "deregistration_delay.timeout_seconds", "Value": "200"}
    user.client("elbv2").modify_target_group_attributes(TargetGroupArn=arn, Attributes=[delay])
    user.web(1, TargetGroupARNs=[arn])
    hook(user, "TERMINATING", HeartbeatTimeout=5000)
    user.roll(**SURGE)

    user.sandbox.advance(230)
    assert (user.instances("LifecycleState"), user.targets(arn)) == (
        ["InService", "Terminating"],
        ["healthy", "draining"],
    )
    assert user.activities()[0]["StatusCode"] == "WaitingForELBConnectionDraining"
    user.sandbox.advance(5000)
    assert (user.instances("LifecycleState")[1], user.targets(arn)) == ("Terminating:Wait", ["healthy"])
    assert (user.refresh()["Status"], user.activities()[0].get("EndTime")) == ("InProgress", None)
    user.sandbox.advance(10)

    assert (user.refresh()["Status"], user.instances("ImageId")) == ("Successful", [user.new])
    assert user.activities()[0]["StatusCode"] == "Successful"


@pytest.mark.parametrize(("wait", "status"), [(True, "Cancelling"), (False, "Cancelled")])
def test_cancel_waits_for_instances_in_transition_unless_told_not_to(user, wait, status):
    user.web()
    hook(user, "TERMINATING")
    user.roll(**SURGE)
    user.sandbox.advance(60)

    user.scaling.cancel_instance_refresh(AutoScalingGroupName="web", WaitForTransitioningInstances=wait)
    user.sandbox.advance(600)
    assert user.refresh()["Status"] == status

    user.scaling.delete_lifecycle_hook(**HOOK)
    assert (user.refresh()["Status"], user.instances("ImageId")) == ("Cancelled", [user.old, user.new])


@pytest.mark.parametrize("settings", [{"HeartbeatTimeout": 7201}, {"DefaultResult": "RETRY"}])
def test_bad_hook_is_refused(user, refused, settings):
    user.web()

    assert refused(hook, user, "LAUNCHING", **settings) == "ValidationError"
