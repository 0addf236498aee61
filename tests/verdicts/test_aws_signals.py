"""What the judge meets on AWS: hooks, draining, several checks, and alarms."""

import pytest

from tests.fleets import (
    HOUR,
    MINUTE,
    WEB,
    fleet,
    images,
    plan,
    quarantined,
    reasons,
    set_alarm,
    settle,
    until,
)
from tests.verdicts.trial import count, groups, history, lost, publish

ALARMED = "groups: [{match: a, refresh: {alarms: [errors]}}]"


@pytest.fixture
def user(aws_user):
    return aws_user


def add_hook(user, transition, seconds):
    user.autoscaling.put_lifecycle_hook(
        LifecycleHookName=transition,
        AutoScalingGroupName="a",
        LifecycleTransition=f"autoscaling:EC2_INSTANCE_{transition}",
        HeartbeatTimeout=seconds,
        DefaultResult="CONTINUE",
    )


def drain(user, seconds):
    (arn,) = user.describe("a")["TargetGroupARNs"]
    delay = {"Key": "deregistration_delay.timeout_seconds", "Value": str(seconds)}
    user.client("elbv2").modify_target_group_attributes(TargetGroupArn=arn, Attributes=[delay])


DELAYS = {
    "launch hook": lambda user: add_hook(user, "LAUNCHING", 20 * MINUTE),
    "termination hook": lambda user: add_hook(user, "TERMINATING", 30 * MINUTE),
    "draining": lambda user: drain(user, 30 * MINUTE),
}


@pytest.mark.parametrize("delay", DELAYS)
def test_slow_launches_and_terminations_neither_blame_a_good_image_nor_hide_a_bad_one(user, delay):
    fleet(user, a=(1, 3))
    DELAYS[delay](user)

    publish(user)
    settle(user)
    assert (images(user, "a"), user.updates("a")) == ({"v02"}, 1)

    began = publish(user, "v03", application_only=True)
    settle(user)
    user.sandbox.advance(30 * MINUTE)
    assert (quarantined(user), images(user, "a")) == (["v03"], {"v02"})
    assert lost(user, "a", 3, began, "v02") == 0


def test_an_instance_serves_only_if_every_target_group_says_so(user):
    groups(user, a=3)
    outer = user._target_group("outer")
    user.autoscaling.attach_load_balancer_target_groups(AutoScalingGroupName="a", TargetGroupARNs=[outer])

    publish(user, balancer="outer")
    settle(user)

    assert (quarantined(user), images(user, "a")) == (["v02"], {"v01"})
    assert "outer" in history(user, "quarantined")[0]


def test_an_application_status_check_is_a_signal(user):
    user.group("a", user.publish("v01"), 3, WEB, HealthCheckGracePeriod=300)
    user.check_application("a")
    user.sandbox.advance(10 * MINUTE)

    publish(user, application_only=True)
    settle(user)

    assert (quarantined(user), images(user, "a")) == (["v02"], {"v01"})
    assert "application" in history(user, "quarantined")[0]


@pytest.mark.parametrize(
    ("state", "reason", "quarantine"),
    [("INSUFFICIENT_DATA", "group-failed", []), ("ALARM", "image-failed", ["v02"])],
)
def test_an_alarm_counts_against_the_image_only_if_it_fires(user, state, reason, quarantine):
    set_alarm(user, "errors", "OK")
    fleet(user, ALARMED, a=(1, 3))
    publish(user)
    until(user, lambda: count(user, "a", "v02"))

    set_alarm(user, "errors", state)
    user.sandbox.advance(2 * HOUR)

    assert (reasons(user)["a"], quarantined(user), images(user, "a")) == (reason, quarantine, {"v01"})
    assert "errors" in plan(user)["a"]["detail"]
