"""Status checks, load balancers and alarms, and why an instance ended."""

import json
from datetime import timedelta

import pytest

SURGE = {"MinHealthyPercentage": 100, "MaxHealthyPercentage": 110}


def ending(user, instance):
    """EC2's reason, and Auto Scaling's cause."""
    (found,) = user.ec2.describe_instances(InstanceIds=[instance])["Reservations"][0]["Instances"]
    (activity,) = (
        a for a in user.activities() if a["Description"] == f"Terminating EC2 instance: {instance}"
    )
    assert found["State"]["Name"] == "terminated"
    return found["StateReason"]["Code"], activity["Cause"]


def status(user, kind):
    (found,) = user.ec2.describe_instance_status(InstanceIds=user.instances())["InstanceStatuses"]
    return found[kind]["Status"]


def application_check(user, **settings):
    made = user.ec2.create_application_status_check(Protocol="http", Port=80, **settings)
    name = made["ApplicationStatusCheck"]["ApplicationStatusCheckId"]
    tag = {"Key": "aws:autoscaling:groupName", "Value": "web"}
    user.ec2.associate_application_status_check(ApplicationStatusCheckId=name, TargetTagAssociations=[tag])
    return name


@pytest.fixture
def alarm(user):
    cloudwatch = user.client("cloudwatch")
    metric = {"Namespace": "app", "MetricName": "errors", "Statistic": "Sum", "Period": 60, "Threshold": 1}
    cloudwatch.put_metric_alarm(
        AlarmName="5xx", EvaluationPeriods=1, ComparisonOperator="GreaterThanThreshold", **metric
    )
    return lambda state: cloudwatch.set_alarm_state(AlarmName="5xx", StateValue=state, StateReason="test")


def test_instance_that_powers_off_is_replaced_within_its_grace_period(user):
    user.web(1, HealthCheckGracePeriod=3600)
    (first,) = user.instances()
    user.sandbox.break_image(user.old, 100, powers_off=True)

    user.sandbox.advance(110)
    (found,) = user.ec2.describe_instances()["Reservations"][0]["Instances"]
    assert found["State"]["Name"] == "stopped"
    user.sandbox.advance(60)

    reason, cause = ending(user, first)
    assert reason == "Client.InstanceInitiatedShutdown"
    assert "terminated or stopped" in cause


@pytest.mark.parametrize(
    ("what", "reason", "cause"),
    [
        ("spot", "Server.SpotInstanceTermination", "Spot Instance interruption notice"),
        ("maintenance", "Server.ScheduledStop", "terminated or stopped"),
        ("stop", "Client.UserInitiatedShutdown", "terminated or stopped"),
        ("failure", "Client.UserInitiatedShutdown", "status checks failure"),
    ],
)
def test_each_disturbance_leaves_its_own_trace(user, what, reason, cause):
    user.web()
    last = user.instances()[-1]

    user.sandbox.disturb("web", what, instance=last)
    user.sandbox.advance(60)

    assert ending(user, last)[0] == reason
    assert cause in ending(user, last)[1]


def test_two_target_groups_disagree_and_one_refusal_is_enough(user):
    inner, outer = user.target_group("inner"), user.target_group("outer")
    user.web(1, TargetGroupARNs=[inner, outer], HealthCheckType="ELB")
    (first,) = user.instances()

    user.sandbox.break_image(user.old, balancer="outer")
    assert (user.targets(inner), user.targets(outer)) == (["healthy"], ["unhealthy"])
    user.sandbox.mend_image(user.old)
    user.sandbox.advance(60)

    assert "ELB system health check" in ending(user, first)[1], "once marked, it is replaced all the same"


def test_group_acts_on_an_application_check_after_its_grace_period(user):
    user.web(1, HealthCheckGracePeriod=600)
    (first,) = user.instances()
    assert status(user, "ApplicationStatus") == "not-applicable"
    application_check(user)
    assert status(user, "ApplicationStatus") == "initializing"
    user.sandbox.advance(310)
    assert status(user, "ApplicationStatus") == "ok"

    user.sandbox.break_image(user.old, application_only=True)
    assert (status(user, "ApplicationStatus"), status(user, "InstanceStatus")) == ("impaired", "ok")
    assert user.instances("HealthStatus") == ["Healthy"]
    user.sandbox.advance(360)

    assert "application status check" in ending(user, first)[1]


def test_excluded_or_deleted_application_check_counts_for_nothing(user, refused):
    user.web(1)
    before = user.instances()
    application_check(user, Aggregation="excluded")
    user.ec2.delete_application_status_check(ApplicationStatusCheckId=application_check(user))
    user.sandbox.break_image(user.old, application_only=True)
    user.sandbox.advance(900)

    (check,) = user.ec2.describe_application_status_checks()["ApplicationStatusChecks"]
    assert (check["TargetTagAssociations"][0]["Value"], user.instances()) == ("web", before)
    assert refused(application_check, user, InitializationGracePeriodSeconds=601) == "InvalidParameterValue"


@pytest.mark.parametrize(("checks", "after"), [("EC2", "impaired"), ("EC2,EBS", "ok")])
def test_impaired_volumes_count_only_with_ebs_health_checks(user, checks, after):
    user.web(1, HealthCheckType=checks)
    user.sandbox.aws.impair_volumes(*user.instances())
    assert status(user, "AttachedEbsStatus") == "impaired"
    user.sandbox.advance(120)

    assert status(user, "AttachedEbsStatus") == after


def test_old_instance_stays_until_its_slow_replacement_is_well(user):
    user.web(1, TargetGroupARNs=[user.target_group("web")], HealthCheckType="ELB", HealthCheckGracePeriod=900)
    user.sandbox.break_image(user.new, application_only=True, until_seconds=600)
    user.roll(InstanceWarmup=0, **SURGE)

    user.sandbox.advance(630)
    assert user.instances("ImageId") == [user.old, user.new]
    user.sandbox.advance(10)
    assert (user.instances("ImageId"), user.refresh()["Status"]) == ([user.new], "Successful")


@pytest.mark.parametrize(("recovers", "outcome"), [(True, "Successful"), (False, "Failed")])
def test_alarm_without_data_stalls_a_refresh_for_up_to_an_hour(user, alarm, recovers, outcome):
    user.web(3)
    alarm("OK")
    user.roll(AlarmSpecification={"Alarms": ["5xx"]}, InstanceWarmup=60, **SURGE)
    user.sandbox.advance(20)
    alarm("INSUFFICIENT_DATA")

    user.sandbox.advance(3500)
    assert (user.refresh()["Status"], user.instances("ImageId").count(user.old)) == ("InProgress", 3)
    if recovers:
        alarm("OK")
    user.sandbox.advance(600)

    assert user.refresh()["Status"] == outcome
    assert ("INSUFFICIENT_DATA: 5xx" in user.refresh().get("StatusReason", "")) != recovers


def test_alarm_history_keeps_a_firing_that_is_over(user, alarm):
    alarm("INSUFFICIENT_DATA")
    user.sandbox.advance(600)
    since = user.sandbox.world.clock.now - timedelta(seconds=1)
    for state in ("ALARM", "ALARM", "OK"):
        alarm(state)

    items = user.client("cloudwatch").describe_alarm_history(
        AlarmName="5xx", HistoryItemType="StateUpdate", StartDate=since
    )["AlarmHistoryItems"]

    changes = [json.loads(item["HistoryData"]) for item in items]
    assert [(each["oldState"]["stateValue"], each["newState"]["stateValue"]) for each in changes] == [
        ("ALARM", "OK"),
        ("INSUFFICIENT_DATA", "ALARM"),
    ]
    assert items[0]["Timestamp"] > since
