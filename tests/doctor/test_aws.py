"""The findings about groups, images and keys on AWS."""

import json
import shlex
from uuid import uuid4

import pytest

from rollwright.sandbox.demo.aws_user import AwsUser
from tests.fleets import MINUTE, WEB, set_alarm

MEMBER = "210987654321"
SERVICE_ROLE = (
    "arn:aws:iam::123456789012:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"
)


@pytest.fixture
def user(aws_user):
    aws_user.publish("v01")
    return aws_user


@pytest.fixture
def member(user, monkeypatch):
    """A further account, with a group on the home account's image."""
    # Warm processes would keep the role's keys from an earlier test. A new environment is a new session.
    monkeypatch.setenv("AWS_SDK_UA_APP_ID", uuid4().hex)
    user.sandbox.functions.stop()
    user.sandbox.set_policy(f"accounts: [{{id: '{MEMBER}'}}]")
    share(user, "v01")
    other = AwsUser(user.sandbox, account=MEMBER, ids=user.ids)
    other.group("far", "v01", 1, WEB, signal=True)
    return other


def share(user, image):
    user.ec2.modify_image_attribute(ImageId=user.ids[image], LaunchPermission={"Add": [{"UserId": MEMBER}]})


def close_to_the_user(user):
    user.sandbox.fail(
        "sts", "AssumeRole", "AccessDenied", 403, 999, when=lambda call: call["caller"] == "user"
    )


def new_key(user):
    return user.client("kms").create_key()["KeyMetadata"]["Arn"]


def publish_encrypted(user, name, key):
    source = {"SourceImageId": user.ids[user.publish(f"{name}-plain", None)], "SourceRegion": user.region}
    user.ids[name] = user.ec2.copy_image(Name=name, Encrypted=True, KmsKeyId=key, **source)["ImageId"]
    user.ec2.create_tags(Resources=[user.ids[name]], Tags=[{"Key": "rollwright-publish", "Value": "web"}])


@pytest.mark.parametrize("tags", [WEB, {"rollwright-on-tags": "refresh"}])
def test_a_template_that_was_deleted_since_the_last_sweep_is_found(user, doctor, tags):
    user.group("a", "v01", 1, tags, signal=True)
    user.sandbox.advance(5 * MINUTE)
    user.ec2.delete_launch_template(LaunchTemplateId=user.versions("a")[0]["LaunchTemplateId"])
    user.publish("v02")

    finding = doctor(user).only

    assert (finding["code"], finding["fix"]) == ("error", "Point the group at a version that exists.")


def test_a_template_that_an_outsider_follows_is_found_before_any_image_is_due(user, doctor):
    template = user.template("shared", "v01", "$Latest")
    user.group("a", "v01", 1, WEB, signal=True, LaunchTemplate=template)
    user.group("pinned", "v01", 1, LaunchTemplate=template | {"Version": "1"})
    assert doctor(user).found == []

    user.group("outsider", "v01", 1, LaunchTemplate=template)

    finding = doctor(user).only
    assert (finding["code"], finding["fix"]) == (
        "shared-template",
        "Enrol outsider, or pin it to a version number.",
    )
    assert finding["cause"].startswith("outsider is in no channel")


def test_an_alias_that_two_channels_follow_is_found(user, doctor):
    user.publish("api-1", "api")
    template = user.template("shared", "v01", "$Latest")
    for name in ("a", "b"):
        user.group(name, "v01", 1, WEB, signal=True, LaunchTemplate=template)
    assert doctor(user).found == []

    user.set_tags("b", {"rollwright-channel": "api"})

    assert doctor(user).found == [("shared-alias", "a"), ("shared-alias", "b")]


def test_an_image_that_does_not_fit_is_found_while_an_earlier_wave_still_has_it(user, doctor):
    disks = [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 10}}]
    template = user.template("small", "v01", BlockDeviceMappings=disks)
    user.group("a", "v01", 1, WEB, signal=True)
    user.group("b", "v01", 1, WEB | {"rollwright-wave": "2"}, signal=True, LaunchTemplate=template)
    user.sandbox.advance(5 * MINUTE)
    user.publish("v02", gib=20)

    verdict = doctor(user)

    assert verdict.found == [("does-not-fit", "b")]
    assert "20 GiB" in verdict.only["cause"]


def test_what_would_hold_a_group_is_found_before_it_does(user, doctor):
    for name in ("suspended", "protected"):
        user.group(name, "v01", 1, WEB, signal=True, NewInstancesProtectedFromScaleIn=name == "protected")
    user.autoscaling.suspend_processes(AutoScalingGroupName="suspended", ScalingProcesses=["Launch"])
    user.group("eks", "v01", 1, WEB | {"eks:nodegroup-name": "nodes"}, signal=True)
    user.autoscaling.create_launch_configuration(
        LaunchConfigurationName="old", ImageId=user.ids["v01"], InstanceType="t3.micro"
    )
    user.group("old", "v01", 1, WEB, signal=True, LaunchConfigurationName="old")
    user.group("broken", "v01", 1, WEB, signal=True)
    user.ec2.delete_launch_template(LaunchTemplateName="broken")

    assert doctor(user).found == [
        ("error", "broken"),
        ("foreign-owner", "eks"),
        ("launch-configuration", "old"),
        ("protected-instances", "protected"),
        ("suspended", "suspended"),
    ]


def test_a_template_that_takes_its_image_from_a_parameter_is_unguarded(user, doctor):
    user.client("ssm").put_parameter(Name="/golden", Value=user.ids["v01"], Type="String")
    user.group("a", "resolve:ssm:/golden", 1, WEB, signal=True)

    assert doctor(user).found == [("unguarded-image", "a")]


def test_an_alarm_that_would_block_every_refresh_is_found(user, doctor):
    user.sandbox.set_policy("groups: [{match: a, refresh: {alarms: [errors]}}]")
    user.group("a", "v01", 1, WEB)
    assert "does not exist" in doctor(user).only["cause"]

    watch = user.client("cloudwatch")
    watch.put_metric_alarm(AlarmName="errors", EvaluationPeriods=1, ComparisonOperator="GreaterThanThreshold")
    watch.set_alarm_state(AlarmName="errors", StateValue="INSUFFICIENT_DATA", StateReason="quiet")
    assert (doctor(user).only["code"], "no data" in doctor(user).only["cause"]) == ("alarm", True)

    watch.set_alarm_state(AlarmName="errors", StateValue="OK", StateReason="fine")
    assert doctor(user).found == []


def test_a_stopped_trail_matters_only_where_tags_or_drift_are_watched(user, doctor, is_sound):
    user.client("cloudtrail").stop_logging(Name="sandbox")
    user.group("a", "v01", 1, WEB, signal=True)
    assert is_sound(user)

    user.set_tags("a", {"rollwright-on-tags": "retag"})
    finding = doctor(user).only
    assert (finding["code"], finding["subject"]) == ("no-trail", "us-east-1")

    user.client("cloudtrail").start_logging(Name=shlex.split(finding["command"])[4])
    assert is_sound(user)


def test_a_trail_of_reads_alone_does_not_count(user, doctor):
    user.group("a", "v01", 1, {"rollwright-on-tags": "retag"})
    user.sandbox.trail, trails = False, user.client("cloudtrail")
    user.client("s3").create_bucket(Bucket="logs")
    trails.create_trail(Name="audit", S3BucketName="logs")
    trails.start_logging(Name="audit")

    for kind, found in (("ReadOnly", [("no-trail", "us-east-1")]), ("WriteOnly", [])):
        selector = {"ReadWriteType": kind, "IncludeManagementEvents": True}
        trails.put_event_selectors(TrailName="audit", EventSelectors=[selector])
        verdict = doctor(user)
        assert (verdict.found, verdict.unchecked) == (found, [])


def test_an_application_status_check_is_a_health_signal(user, doctor):
    user.group("a", "v01", 1, WEB)
    user.sandbox.advance(5 * MINUTE)
    assert doctor(user).found == [("no-health-signal", "a")]

    user.check_application("a")

    assert doctor(user).found == []


def test_settings_that_would_stall_a_refresh_are_noted(user, doctor):
    set_alarm(user, "errors", "OK")
    user.sandbox.set_policy("groups: [{match: a, refresh: {alarms: [errors]}}]")
    user.group("a", "v01", 1, WEB, signal=True, HealthCheckGracePeriod=3600)
    user.sandbox.advance(5 * MINUTE)

    notes = " ".join(doctor(user).report["notes"])

    assert "If the alarm errors loses its data" in notes
    assert "The grace period of a is 60 minutes" in notes


def test_no_subscriber_is_a_note_and_an_unconfirmed_one_a_finding(user, doctor):
    assert "Nobody is subscribed" in doctor(user).report["notes"][0]
    sns, (topic, *_) = user.client("sns"), user.sandbox.aws.deployment.topics

    sns.subscribe(TopicArn=topic, Protocol="email", Endpoint="ops@example.com")
    assert doctor(user).found == [("unconfirmed-subscription", "ops@example.com")]

    sns.confirm_subscription(TopicArn=topic, Token="from-the-mail")
    (note,) = doctor(user).report["notes"]
    assert (doctor(user).found, note.partition(".")[0]) == ([], "No group is enrolled")


def test_a_chat_channel_on_the_prose_topic_is_found(user, doctor):
    sns, (prose, chat) = user.client("sns"), user.sandbox.aws.deployment.topics
    channel = {"Protocol": "https", "Endpoint": "https://global.sns-api.chatbot.amazonaws.com"}

    sns.subscribe(TopicArn=prose, **channel)
    assert ("wrong-topic", prose) in doctor(user).found

    sns.subscribe(TopicArn=chat, **channel)
    assert ("wrong-topic", prose) not in doctor(user).found


def test_an_image_with_no_copy_in_a_groups_region_is_found(user, doctor):
    user.sandbox.set_policy("accounts: [{id: '123456789012', regions: [eu-west-1]}]")
    abroad = AwsUser(user.sandbox, "eu-west-1")
    abroad.group("far", abroad.publish("local", None), 1, WEB, signal=True)
    user.publish("v02")

    assert doctor(user).found == [("no-copy", "far")]


def test_an_image_that_is_not_shared_with_a_groups_account_is_found(user, member, doctor, is_sound):
    user.publish("v02")

    finding = doctor(user).only
    assert finding["code"] == "image-not-shared"
    assert f"{user.ids['v02']} --launch-permission 'Add=[{{UserId={MEMBER}}}]'" in finding["command"]

    share(user, "v02")
    assert is_sound(user)


def test_an_account_that_only_the_function_can_read_is_checked_as_far_as_it_shows(user, member, doctor):
    user.sandbox.advance(5 * MINUTE)
    close_to_the_user(user)
    verdict = doctor(user)
    assert (verdict.exit_code, verdict.found, verdict.unchecked) == (2, [], ["groups"])

    user.publish("v02")
    member.autoscaling.suspend_processes(AutoScalingGroupName="far", ScalingProcesses=["Launch"])

    assert doctor(user).found == [("image-not-shared", "far"), ("suspended", "far")]


def test_an_account_that_the_function_cannot_reach_is_found(user, member, doctor):
    user.sandbox.fail("sts", "AssumeRole", "AccessDenied", 403, 999)

    finding = doctor(user).only

    assert (finding["code"], finding["subject"]) == ("unreachable", f"{MEMBER}/us-east-1")
    assert "member.yaml" in finding["fix"]


def test_an_images_key_needs_a_grant_and_must_be_enabled(user, doctor, is_sound):
    user.group("a", "v01", 1, WEB, signal=True)
    publish_encrypted(user, "v02", key := new_key(user))
    finding = doctor(user).only
    assert finding["code"] == "key-not-granted"

    words = shlex.split(finding["command"])
    user.client("kms").create_grant(KeyId=words[4], GranteePrincipal=words[6], Operations=words[8:-2])
    assert is_sound(user)

    user.client("kms").disable_key(KeyId=key)
    finding = doctor(user).only
    assert (finding["code"], shlex.split(finding["command"])[2:5]) == (
        "key-disabled",
        ["enable-key", "--key-id", key],
    )


def test_a_templates_key_may_admit_auto_scaling_in_its_policy(user, doctor, is_sound):
    disks = [
        {"DeviceName": "/dev/xvdb", "Ebs": {"VolumeSize": 8, "Encrypted": True, "KmsKeyId": new_key(user)}}
    ]
    user.group(
        "a", "v01", 1, WEB, signal=True, LaunchTemplate=user.template("a", "v01", BlockDeviceMappings=disks)
    )
    assert doctor(user).found == [("key-not-granted", "a")]

    statement = {"Effect": "Allow", "Principal": {"AWS": SERVICE_ROLE}, "Action": "kms:*", "Resource": "*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    user.client("kms").put_key_policy(KeyId=disks[0]["Ebs"]["KmsKeyId"], PolicyName="default", Policy=policy)
    assert is_sound(user)


def test_the_accounts_default_key_counts_once_encryption_is_the_default(user, doctor, is_sound):
    user.group("a", "v01", 1, WEB, signal=True)
    user.ec2.enable_ebs_encryption_by_default()
    assert is_sound(user)

    user.ec2.modify_ebs_default_kms_key_id(KmsKeyId=new_key(user))

    assert doctor(user).found == [("key-not-granted", "a")]


def test_a_key_that_cannot_be_read_is_not_called_sound(user, doctor):
    user.group("a", "v01", 1, WEB, signal=True)
    publish_encrypted(user, "v02", new_key(user))
    user.sandbox.fail("kms", "DescribeKey", "AccessDeniedException")

    verdict = doctor(user)

    assert (verdict.exit_code, verdict.found, verdict.unchecked) == (2, [], ["keys"])
