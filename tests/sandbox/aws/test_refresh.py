import pytest

TARGETS = "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/web/0123456789abcdef"


def watch(user, seconds):
    """The fewest instances in service and the most in all, over this time."""
    seen = []
    for _ in range(seconds // 10):
        user.sandbox.advance(10)
        seen.append(user.instances("LifecycleState"))
    return min(states.count("InService") for states in seen), max(map(len, seen))


def steps(events):
    return [event["detail-type"].removeprefix("EC2 Auto Scaling Instance Refresh ") for event in events]


@pytest.fixture
def heard(user):
    return user.listen(**{"detail-type": [{"prefix": "EC2 Auto Scaling Instance Refresh"}]})


def test_refresh_replaces_instances_and_rewrites_the_group_only_at_the_end(user, heard):
    user.web(3)
    user.roll(InstanceWarmup=300)
    assert user.refresh()["Status"] == "Pending"

    user.sandbox.advance(400)
    assert (user.refresh()["Status"], user.refresh()["PercentageComplete"]) == ("InProgress", 33)
    assert user.described()["LaunchTemplate"]["Version"] == "1"

    user.sandbox.advance(600)
    assert (user.refresh()["Status"], user.refresh()["PercentageComplete"]) == ("Successful", 100)
    assert user.described()["LaunchTemplate"]["Version"] == "2"
    assert user.instances("ImageId") == [user.new] * 3
    assert steps(heard()) == ["Started", "Succeeded"]


@pytest.mark.parametrize(
    ("preferences", "bounds"),
    [
        ({}, (3, 4)),
        ({"MinHealthyPercentage": 100}, (3, 4)),
        ({"MinHealthyPercentage": 100, "MaxHealthyPercentage": 100}, (4, 5)),
        ({"MinHealthyPercentage": 100, "MaxHealthyPercentage": 150}, (4, 6)),
        ({"MinHealthyPercentage": 50, "MaxHealthyPercentage": 100}, (2, 4)),
        ({"MinHealthyPercentage": 75, "MaxHealthyPercentage": 125}, (3, 5)),
    ],
)
def test_batches_keep_within_the_healthy_percentages(user, preferences, bounds):
    user.web(4)
    user.roll(**preferences)

    assert watch(user, 200) == bounds
    assert user.instances("ImageId") == [user.new] * 4


def test_defaults_come_from_the_groups_own_settings(user):
    policy = {"MinHealthyPercentage": 100, "MaxHealthyPercentage": 200}
    user.web(InstanceMaintenancePolicy=policy, DefaultInstanceWarmup=45, HealthCheckGracePeriod=99)
    user.roll()

    assert user.refresh()["Preferences"].items() >= (policy | {"InstanceWarmup": 45}).items()


@pytest.mark.parametrize(("skip", "kept"), [(True, 2), (False, 0)])
def test_skip_matching_replaces_nothing_when_nothing_changed(user, skip, kept):
    user.web()
    before = user.instances()
    user.start(SkipMatching=skip)
    user.sandbox.advance(600)

    assert user.refresh()["Status"] == "Successful"
    assert len(set(before) & set(user.instances())) == kept


def test_broken_image_fails_after_an_hour_and_rolls_back(user, heard):
    user.web()
    before = user.instances()
    user.sandbox.break_image("new")
    user.roll(AutoRollback=True, MinHealthyPercentage=100, MaxHealthyPercentage=110)

    user.sandbox.advance(3500)
    assert user.refresh()["Status"] == "InProgress"
    user.sandbox.advance(400)
    assert user.refresh()["Status"] == "RollbackSuccessful"
    assert "failed health checks" in user.refresh()["RollbackDetails"]["RollbackReason"]
    assert user.instances() == before
    assert user.described()["LaunchTemplate"]["Version"] == "1"
    assert steps(heard()) == ["Started", "Rollback Started", "Rollback Succeeded"]


def test_failed_refresh_leaves_the_group_to_heal_on_its_old_version(user):
    user.web()
    user.sandbox.break_image(user.new)
    user.roll()
    user.sandbox.advance(4200)

    assert user.refresh()["Status"] == "Failed"
    assert user.instances("ImageId") == [user.old] * 2


@pytest.mark.parametrize(("check", "status"), [("EC2", "Successful"), ("ELB", "Failed")])
def test_broken_application_is_noticed_only_with_load_balancer_health(user, check, status):
    user.web(TargetGroupARNs=[TARGETS], HealthCheckType=check)
    user.sandbox.break_image(user.new, application_only=True)
    user.roll()
    user.sandbox.advance(4000)

    assert user.refresh()["Status"] == status


def test_lack_of_capacity_is_named_and_can_be_lifted(user):
    user.web()
    user.sandbox.limit_capacity("web")
    user.roll(MinHealthyPercentage=100, MaxHealthyPercentage=110)
    user.sandbox.advance(4000)
    assert user.refresh()["Status"] == "Failed"
    assert "sufficient t3.micro capacity" in user.refresh()["StatusReason"]
    assert user.activities()[0]["StatusCode"] == "Failed"

    user.roll()
    user.sandbox.advance(600)
    user.sandbox.limit_capacity("web", False)
    user.sandbox.advance(600)
    assert user.instances("ImageId") == [user.new] * 2


def test_checkpoints_pause_and_baking_delays_success(user, heard):
    user.web(4)
    user.roll(MinHealthyPercentage=0, CheckpointPercentages=[25, 100], CheckpointDelay=600, BakeTime=900)

    user.sandbox.advance(600)
    assert user.instances("ImageId").count(user.new) == 1
    user.sandbox.advance(300)
    assert user.refresh()["Status"] == "Baking"
    user.sandbox.advance(900)
    events = heard()
    assert steps(events) == ["Started", "Checkpoint Reached", "Started Baking", "Succeeded"]
    assert events[1]["detail"]["CheckpointPercentage"] == "25"


def test_refresh_stops_at_its_last_checkpoint(user):
    user.web(4)
    user.roll(CheckpointPercentages=[50])
    user.sandbox.advance(600)

    assert user.refresh()["Status"] == "Successful"
    assert user.instances("ImageId").count(user.new) == 2


def test_alarm_blocks_the_start_and_later_rolls_back(user, refused):
    user.web()
    cloudwatch = user.client("cloudwatch")
    metric = {"Namespace": "app", "MetricName": "errors", "Statistic": "Sum", "Period": 60, "Threshold": 1}
    cloudwatch.put_metric_alarm(
        AlarmName="5xx", EvaluationPeriods=1, ComparisonOperator="GreaterThanThreshold", **metric
    )
    preferences = {"AlarmSpecification": {"Alarms": ["5xx"]}, "AutoRollback": True, "BakeTime": 3000}
    cloudwatch.set_alarm_state(AlarmName="5xx", StateValue="INSUFFICIENT_DATA", StateReason="test")
    assert refused(user.roll, **preferences) == "ValidationError"

    cloudwatch.set_alarm_state(AlarmName="5xx", StateValue="OK", StateReason="test")
    user.roll(**preferences)
    user.sandbox.advance(600)
    assert user.instances("ImageId") == [user.new] * 2
    heard = user.listen(source=["aws.cloudwatch"])
    cloudwatch.set_alarm_state(AlarmName="5xx", StateValue="ALARM", StateReason="test")
    user.sandbox.advance(600)

    assert (user.refresh()["Status"], user.refresh()["PercentageComplete"]) == ("RollbackSuccessful", 0)
    assert user.instances("ImageId") == [user.old] * 2
    assert heard()[0]["detail"]["state"]["value"] == "ALARM"


def test_cancel_reverts_nothing(user, refused):
    user.web(3)
    user.roll(InstanceWarmup=300)
    user.sandbox.advance(100)
    user.scaling.cancel_instance_refresh(AutoScalingGroupName="web")
    assert user.refresh()["Status"] == "Cancelling"
    user.sandbox.advance(3000)

    assert user.refresh()["Status"] == "Cancelled"
    assert user.instances("ImageId") == [user.old, user.old, user.new]
    assert (
        refused(user.scaling.cancel_instance_refresh, AutoScalingGroupName="web")
        == "ActiveInstanceRefreshNotFound"
    )


@pytest.mark.parametrize(
    ("preferences", "status", "old"),
    [
        ({}, "Failed", 2),
        ({"ScaleInProtectedInstances": "Ignore", "StandbyInstances": "Ignore"}, "Successful", 2),
        ({"ScaleInProtectedInstances": "Refresh", "StandbyInstances": "Terminate"}, "Successful", 0),
    ],
)
def test_protected_and_standby_instances_follow_the_choice(user, preferences, status, old):
    user.web(3)
    first, second, _ = user.instances()
    user.scaling.set_instance_protection(
        AutoScalingGroupName="web", InstanceIds=[first], ProtectedFromScaleIn=True
    )
    user.scaling.enter_standby(
        AutoScalingGroupName="web", InstanceIds=[second], ShouldDecrementDesiredCapacity=True
    )
    user.roll(**preferences)
    user.sandbox.advance(4000)

    assert user.refresh()["Status"] == status
    assert user.instances("ImageId").count(user.old) == old


def test_warm_pool_goes_last(user):
    user.web(MaxSize=3)
    user.scaling.put_warm_pool(AutoScalingGroupName="web")
    user.roll(InstanceWarmup=100)

    def warm():
        return user.images_of(user.scaling.describe_warm_pool(AutoScalingGroupName="web")["Instances"])

    user.sandbox.advance(200)
    assert (user.instances("ImageId"), warm()) == ([user.new] * 2, [user.old])
    user.sandbox.advance(200)
    assert (user.refresh()["Status"], warm()) == ("Successful", [user.new])


def test_suspended_process_stalls_the_refresh_until_it_is_resumed(user):
    user.web()
    user.scaling.suspend_processes(AutoScalingGroupName="web", ScalingProcesses=["Launch"])
    user.roll()
    user.sandbox.advance(1800)
    assert user.instances("ImageId") == [user.old] * 2

    user.scaling.resume_processes(AutoScalingGroupName="web")
    user.sandbox.advance(300)
    assert user.refresh()["Status"] == "Successful"


def test_scale_out_uses_the_desired_configuration_and_template_updates_are_refused(user, refused):
    user.web()
    user.roll()
    user.scaling.set_desired_capacity(AutoScalingGroupName="web", DesiredCapacity=3)

    assert user.instances("ImageId")[-1] == user.new
    update = user.scaling.update_auto_scaling_group
    assert refused(update, AutoScalingGroupName="web", LaunchTemplate=user.next) == "ValidationError"
    assert refused(user.roll) == "InstanceRefreshInProgress"


@pytest.mark.parametrize(
    "preferences",
    [
        {"MaxHealthyPercentage": 110},
        {"MinHealthyPercentage": 101},
        {"MinHealthyPercentage": 50, "MaxHealthyPercentage": 200},
        {"CheckpointPercentages": [50, 20]},
        {"CheckpointDelay": 60},
        {"BakeTime": 172801},
        {"StandbyInstances": "Refresh"},
        {"AlarmSpecification": {"Alarms": ["missing"]}},
    ],
)
def test_bad_preferences_are_refused(user, refused, preferences):
    user.web()

    assert refused(user.roll, **preferences) == "ValidationError"


@pytest.mark.parametrize("alias", ["$Latest", "$Default"])
def test_group_on_an_alias_cannot_roll_back(user, refused, alias):
    user.web(version=alias)
    assert refused(user.roll, AutoRollback=True) == "ValidationError"

    user.roll()
    user.sandbox.advance(10)
    assert (
        refused(user.scaling.rollback_instance_refresh, AutoScalingGroupName="web")
        == "IrreversibleInstanceRefresh"
    )


def test_no_rollback_to_a_deregistered_image(user, refused):
    user.web()
    user.ec2.deregister_image(ImageId=user.old)

    assert refused(user.roll, AutoRollback=True) == "ValidationError"


def test_image_of_another_architecture_is_refused(user, refused):
    user.web()
    arm = user.version(user.image("arm", Architecture="arm64"))

    assert refused(user.start, {"LaunchTemplate": arm}) == "ValidationError"


def test_parameter_image_allows_only_a_plain_refresh(user, refused):
    ssm, old, new = user.client("ssm"), user.image("old"), user.image("new")
    ssm.put_parameter(Name="/golden", Value=old, Type="String", DataType="aws:ec2:image")
    template = user.template("web", "resolve:ssm:/golden")
    user.group(LaunchTemplate=template)
    ssm.put_parameter(Name="/golden", Value=new, Overwrite=True)

    assert refused(user.start, SkipMatching=True) == "ValidationError"
    assert refused(user.start, {"LaunchTemplate": template}) == "ValidationError"
    user.start()
    user.sandbox.advance(300)
    assert user.instances("ImageId") == [new] * 2


def test_instance_requirements_allow_no_desired_configuration(user, refused):
    needs = {"InstanceRequirements": {"VCpuCount": {"Min": 2}, "MemoryMiB": {"Min": 2048}}}
    template = user.template("web", user.image("old"))
    policy = {"LaunchTemplate": {"LaunchTemplateSpecification": template, "Overrides": [needs]}}
    user.group(MixedInstancesPolicy=policy)

    assert refused(user.start, {"MixedInstancesPolicy": policy}) == "ValidationError"


def test_sending_only_a_template_removes_the_mixed_policy(user):
    template = user.template("web", user.image("old"))
    overrides = [{"InstanceType": "m5.large", "WeightedCapacity": "2"}]
    user.group(
        4,
        MixedInstancesPolicy={
            "LaunchTemplate": {"LaunchTemplateSpecification": template, "Overrides": overrides}
        },
    )
    assert user.instances("WeightedCapacity") == ["2", "2"]

    user.start({"LaunchTemplate": template}, SkipMatching=True)
    user.sandbox.advance(600)
    assert "MixedInstancesPolicy" not in user.described()
    assert user.instances("InstanceType") == ["t3.micro"] * 4


@pytest.mark.parametrize(("size", "new"), [(7, 1), (100, 1), (101, 2)])
def test_checkpoint_is_a_share_of_the_group_rounded_up(user, size, new):
    user.web(size, MaxSize=size)
    user.roll(CheckpointPercentages=[1, 100])
    user.sandbox.advance(1800)

    assert sum(template["Version"] == "2" for template in user.instances("LaunchTemplate")) == new


def test_checkpoint_counts_the_instances_that_match_already(user):
    user.web(6)
    user.scaling.update_auto_scaling_group(
        AutoScalingGroupName="web", LaunchTemplate=user.next, DesiredCapacity=10
    )
    user.start(SkipMatching=True, MinHealthyPercentage=0, CheckpointPercentages=[50, 100])
    user.sandbox.advance(1800)

    assert user.instances("ImageId").count(user.new) == 5


def test_pending_refresh_can_be_cancelled_but_not_rolled_back(user, refused):
    user.web()
    user.roll()

    rollback = user.scaling.rollback_instance_refresh
    assert refused(rollback, AutoScalingGroupName="web") == "ActiveInstanceRefreshNotFound"
    user.scaling.cancel_instance_refresh(AutoScalingGroupName="web")
    user.sandbox.advance(60)
    assert (user.refresh()["Status"], user.instances("ImageId")) == ("Cancelled", [user.old] * 2)


def test_every_activity_of_a_large_refresh_is_kept_for_six_weeks(user):
    user.web(3000, MaxSize=3000)
    user.sandbox.advance(60)
    since = [{"Name": "StartTimeLowerBound", "Values": [user.sandbox.world.clock.now.isoformat()]}]
    user.roll(MinHealthyPercentage=100, MaxHealthyPercentage=110)
    user.sandbox.advance(600)

    assert user.refresh()["Status"] == "Successful"
    last = user.scaling.describe_scaling_activities(Filters=since, NextToken="page-5950")
    assert (len(last["Activities"]), last.get("NextToken")) == (50, None)
    user.sandbox.advance(43 * 86400)
    assert user.activities() == []
