"""What stops a refresh before any write, and the preferences that it is sent with."""

import pytest

from tests.fleets import HOUR, MINUTE, WEB, calls, images, in_wave, plan, reasons, settle, until, writes


@pytest.fixture
def user(aws_user):
    aws_user.publish("v01")
    return aws_user


def assert_held(user, reason, *words):
    settle(user)
    group = plan(user)["a"]
    assert (group["action"], group["reason"]) == ("hold", reason)
    assert all(word in group["detail"] for word in words), group["detail"]
    assert set(writes(user.sandbox)) <= {"PutItem", "Publish", "PutEvents"}


def sent(user):
    user.publish("v02")
    user.sandbox.advance(MINUTE)
    return calls(user.sandbox, "StartInstanceRefresh")[0]["Preferences"]


def protect_one(user):
    chosen = min(user.instance_ids("a"))
    user.autoscaling.set_instance_protection(
        AutoScalingGroupName="a", InstanceIds=[chosen], ProtectedFromScaleIn=True
    )


@pytest.mark.parametrize(
    ("image", "words"),
    [
        ({"gib": 30}, ["30 GiB", "10"]),
        ({"RootDeviceName": "/dev/sda1"}, ["/dev/sda1", "/dev/xvda"]),
        ({"BootMode": "uefi"}, ["uefi", "m4.large"]),
    ],
)
def test_an_image_that_does_not_fit_is_held(user, image, words):
    disk = {"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 10}}
    spec = user.template("a", "v01", InstanceType="m4.large", BlockDeviceMappings=[disk])
    user.group("a", "", tags=WEB, LaunchTemplate=spec)
    user.publish("v02", **image)

    assert_held(user, "does-not-fit", *words)


def test_an_image_of_another_architecture_is_not_this_groups(user):
    user.group("a", "v01", tags=WEB)
    user.publish("v02-arm", architecture="arm64")
    settle(user)

    assert (reasons(user), user.updates("a")) == ({"a": "up-to-date"}, 0)


@pytest.mark.parametrize(
    ("key", "owner"), [("eks:nodegroup-name", "EKS"), ("elasticbeanstalk:environment-id", "Beanstalk")]
)
def test_another_services_group_is_held(user, key, owner):
    user.group("a", "v01", tags=WEB | {key: "x"})
    user.publish("v02")

    assert_held(user, "foreign-owner", owner)


@pytest.mark.parametrize(
    "process", ["Launch", "Terminate", "InstanceRefresh", "HealthCheck", "AddToLoadBalancer"]
)
def test_a_suspended_process_holds_the_group_until_it_is_resumed(user, process):
    user.group("a", "v01", tags=WEB, signal=True)
    user.autoscaling.suspend_processes(AutoScalingGroupName="a", ScalingProcesses=[process])
    user.publish("v02")
    assert_held(user, "suspended", process)

    user.autoscaling.resume_processes(AutoScalingGroupName="a")
    settle(user)
    assert images(user, "a") == {"v02"}


def test_protected_and_standby_instances_need_a_choice(user):
    user.group("a", "v01", tags=WEB)
    chosen = [min(user.instance_ids("a"))]
    user.autoscaling.enter_standby(
        AutoScalingGroupName="a", InstanceIds=chosen, ShouldDecrementDesiredCapacity=True
    )
    user.publish("v02")
    assert_held(user, "protected-instances", "refresh.standby")

    user.autoscaling.exit_standby(AutoScalingGroupName="a", InstanceIds=chosen)
    protect_one(user)
    assert_held(user, "protected-instances", "refresh.protected")


@pytest.mark.parametrize(
    ("choice", "running", "reason"),
    [("ignore", ["v01", "v02"], "partial"), ("refresh", ["v02", "v02"], "up-to-date")],
)
def test_the_choice_for_protected_instances_is_followed_with_one_refresh(user, choice, running, reason):
    user.sandbox.set_policy(f"groups: [{{match: a, refresh: {{protected: {choice}}}}}]")
    user.group("a", "v01", tags=WEB)
    protect_one(user)

    user.publish("v02")
    user.sandbox.advance(2 * HOUR)

    assert (user.running("a"), user.updates("a"), reasons(user)["a"]) == (running, 1, reason)


def test_a_groups_own_settings_are_honoured(user):
    own = {"MinHealthyPercentage": 50, "MaxHealthyPercentage": 100}
    user.group("a", "v01", tags=WEB, InstanceMaintenancePolicy=own, DefaultInstanceWarmup=0)

    assert sent(user).items() >= (own | {"InstanceWarmup": 0}).items()


def test_the_policys_preferences_are_sent_and_the_refresh_runs_past_its_last_checkpoint(user):
    user.sandbox.set_policy("""
        groups:
          - {match: "*", refresh: {min_healthy: 90, warmup: 1m, bake_time: 5m}}
          - match: a
            refresh: {max_healthy: 150, checkpoints: [25, 50], checkpoint_delay: 2m, standby: terminate}
    """)
    user.group("a", "v01", 4, WEB)

    assert (
        sent(user).items()
        >= {
            "MinHealthyPercentage": 90,
            "MaxHealthyPercentage": 150,
            "InstanceWarmup": 60,
            "BakeTime": 300,
            "CheckpointPercentages": [25, 50, 100],
            "CheckpointDelay": 120,
            "StandbyInstances": "Terminate",
        }.items()
    )
    settle(user)
    assert (images(user, "a"), user.updates("a")) == ({"v02"}, 1)


def test_a_quorum_is_replaced_one_at_a_time_and_never_falls_short(user):
    user.sandbox.set_policy("groups: [{match: a, refresh: {min_healthy: 100, max_healthy: 100}}]")
    user.group("a", "v01", 3, WEB, signal=True)
    user.publish("v02")
    sizes = set()

    until(user, lambda: sizes.add(len(user.instance_ids("a"))) or images(user, "a") == {"v02"}, step=30)

    assert sizes == {3, 4}


def test_a_load_balancer_counts_even_where_the_group_ignores_it(user):
    user.group("a", "v01", 3, WEB, signal=True, HealthCheckType="EC2")
    before = user.instance_ids("a")

    user.sandbox.break_image(user.publish("v02"), application_only=True)
    settle(user)

    assert (reasons(user), user.instance_ids("a")) == ({"a": "image-failed"}, before)


class TestAlarms:
    @pytest.fixture(autouse=True)
    def _group(self, user):
        user.sandbox.set_policy("groups: [{match: a, refresh: {alarms: [errors]}}]")
        user.group("a", "v01", tags=WEB)

    def set(self, user, state):
        watch = user.client("cloudwatch")
        rule = {"EvaluationPeriods": 1, "ComparisonOperator": "GreaterThanThreshold", "Threshold": 1}
        watch.put_metric_alarm(
            AlarmName="errors", MetricName="5xx", Namespace="a", Period=60, Statistic="Sum", **rule
        )
        watch.set_alarm_state(AlarmName="errors", StateValue=state, StateReason="test")

    @pytest.mark.parametrize(
        ("state", "word"), [(None, "does not exist"), ("INSUFFICIENT_DATA",) * 2, ("ALARM", "firing")]
    )
    def test_one_that_is_not_ok_holds_the_group(self, user, state, word):
        if state:
            self.set(user, state)
        user.publish("v02")

        assert_held(user, "alarm", "errors", word)

    @pytest.mark.parametrize("moment", ["in-progress", "soaking"])
    def test_one_that_fires_fails_the_image_and_does_not_delay_the_way_back(self, user, moment):
        self.set(user, "OK")
        user.publish("v02")
        until(user, lambda: reasons(user)["a"] == moment)

        self.set(user, "ALARM")
        user.sandbox.advance(30)
        assert [entry["name"] for entry in user.command(action="status")["quarantine"]] == ["v02"]
        settle(user)
        assert images(user, "a") == {"v01"}


def test_a_group_whose_template_is_gone_does_not_stop_the_others(user):
    user.group("a", "v01", 1, WEB)
    user.group("b", "v01", 2, WEB)
    user.ec2.delete_launch_template(LaunchTemplateId=user.versions("a")[0]["LaunchTemplateId"])

    user.publish("v02")
    settle(user)

    assert reasons(user) == {"a": "error", "b": "up-to-date"}
    assert images(user, "b") == {"v02"}


@pytest.mark.parametrize("deleted", ["version", "template"])
def test_a_group_whose_remembered_version_is_deleted_is_held_and_the_others_go_on(user, deleted):
    spec = user.template("a", "v01")
    user.group("a", "", 1, WEB, LaunchTemplate=spec | {"Version": user.new_version("a", KeyName="on-call")})
    user.group("b", "v01", 2, WEB)
    user.group("prod", "v01", 1, in_wave(2))
    user.sandbox.advance(5 * MINUTE)
    if deleted == "version":
        user.ec2.delete_launch_template_versions(LaunchTemplateId=spec["LaunchTemplateId"], Versions=["2"])
    else:
        user.ec2.delete_launch_template(LaunchTemplateId=spec["LaunchTemplateId"])

    user.publish("v02")
    settle(user)

    held = plan(user)["a"]
    assert (held["action"], held["reason"], images(user, "b", "prod")) == ("hold", "error", {"v02"})
    assert "is gone. Point the group at" in held["detail"]
    mended = user.template("mended", "v01")
    user.autoscaling.update_auto_scaling_group(AutoScalingGroupName="a", LaunchTemplate=mended)
    settle(user)
    assert images(user, "a") == {"v02"}


def test_someone_elses_long_refresh_stops_delaying_the_next_wave(user):
    user.group("a", "v01", 1, WEB)
    user.group("b", "v01", 1, WEB)
    user.group("prod", "v01", 1, in_wave(2))
    user.autoscaling.start_instance_refresh(AutoScalingGroupName="a", Preferences={"BakeTime": 3 * HOUR})

    user.publish("v02")
    user.sandbox.advance(2 * HOUR)

    held = plan(user)["a"]
    assert (held["action"], held["reason"], images(user, "prod")) == ("hold", "foreign-update", {"v02"})
    user.sandbox.advance(2 * HOUR)
    assert images(user, "a") == {"v02"}


def test_a_lack_of_capacity_holds_the_group_in_the_clouds_words_and_another_canary_goes(user):
    user.group("a", "v01", 1, WEB)
    user.group("b", "v01", 2, WEB)
    user.sandbox.limit_capacity("a")

    user.publish("v02")
    settle(user)

    assert reasons(user) == {"a": "group-failed", "b": "up-to-date"}
    assert "capacity" in plan(user)["a"]["detail"]
    assert (images(user, "a"), images(user, "b")) == ({"v01"}, {"v02"})


@pytest.mark.parametrize("operation", ["cancel_instance_refresh", "rollback_instance_refresh"])
def test_a_refresh_that_a_person_stops_halts_the_image(user, operation):
    user.group("a", "v01", 1, WEB)
    user.group("b", "v01", 2, WEB)
    user.publish("v02")
    user.sandbox.advance(2 * MINUTE)

    getattr(user.autoscaling, operation)(AutoScalingGroupName="a")
    user.sandbox.advance(2 * HOUR)

    assert (reasons(user)["a"], user.updates("a"), user.updates("b")) == ("cancelled", 1, 0)
