"""The role that template.yaml deploys, simulated against each fleet."""

import json

import pytest

from rollwright.sandbox.aws.autoscaling.groups import GROUPS
from tests.fleets import WEB

ROLE = "rollwright-RolloutRole"


@pytest.fixture
def user(aws_user):
    aws_user.publish("v01")
    return aws_user


def document(effect, action, resource="*"):
    statement = {"Effect": effect, "Action": action, "Resource": resource}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def amend_role(user, *statement):
    user.client("iam").put_role_policy(RoleName=ROLE, PolicyName="local", PolicyDocument=document(*statement))


def test_the_deployed_role_serves_every_way_of_opting_in_by_tag(user, is_sound):
    for name, tags in {
        "channel": {"Rollwright-Channel": "web"},
        "refresh": {"rollwright-on-tags": "refresh"},
        "retag": {"rollwright-on-tags": "retag"},
        "drift": {"rollwright-on-drift": "refresh"},
    }.items():
        user.group(name, "v01", 1, tags, signal=True)

    assert is_sound(user)


@pytest.mark.parametrize(
    ("action", "subject"),
    [
        ("ec2:DescribeImages", "rollwright"),
        ("dynamodb:PutItem", "rollwright"),
        ("sns:Publish", "rollwright"),
        ("events:PutEvents", "rollwright"),
        ("autoscaling:RollbackInstanceRefresh", "a"),
        ("ec2:CreateLaunchTemplateVersion", "a"),
        ("ec2:RunInstances", "a"),
        ("ec2:DeleteTags", "a"),
    ],
)
def test_an_action_that_the_role_lacks_is_named(user, doctor, action, subject):
    user.group("a", "v01", 1, WEB | {"rollwright-on-tags": "retag"}, signal=True)
    amend_role(user, "Deny", action)

    verdict = doctor(user)

    # There are two topics.
    assert verdict.found == [("function-permission", subject)] * (2 if action == "sns:Publish" else 1)
    assert all(f"lacks {action} on" in finding["cause"] for finding in verdict.report["findings"])


def test_only_the_group_that_is_denied_is_found(user, doctor):
    for name in ("a", "b"):
        user.group(name, "v01", 1, WEB, signal=True)
    amend_role(user, "Deny", "autoscaling:*", user.describe("b")["AutoScalingGroupARN"])

    assert doctor(user).found == [("function-permission", "b")]


def test_a_group_that_only_the_policy_enrols_is_outside_the_roles_tag_condition(user, doctor, is_sound):
    user.sandbox.set_policy("groups: [{match: a, channel: web}]")
    user.group("a", "v01", 1, signal=True)

    finding = doctor(user).only
    assert "autoscaling:StartInstanceRefresh" in finding["cause"]
    assert "NamedGroups" in finding["fix"]
    assert "Key=rollwright-channel,Value=web" in finding["command"]

    user.set_tags("a", WEB)
    assert is_sound(user)


def test_a_group_that_only_has_an_age_limit_is_not_told_to_take_a_tag_that_does_more(user, doctor):
    user.sandbox.set_policy("groups: [{match: a, max_instance_age: 30d}]")
    user.group("a", "v01", 1, signal=True)

    finding = doctor(user).only

    assert "autoscaling:StartInstanceRefresh" in finding["cause"]
    assert (finding["fix"], finding["command"]) == (
        "Add a to the NamedGroups parameter of Rollwright's stack.",
        "",
    )


def test_an_instance_role_must_exist_and_be_passable(user, doctor, is_sound):
    template = user.template("a", "v01", IamInstanceProfile={"Name": "web"})
    user.group("a", "v01", 1, WEB, signal=True, LaunchTemplate=template)
    assert doctor(user).found == [("profile-gone", "a")]

    iam = user.client("iam")
    role = iam.create_role(RoleName="server", Path="/app/", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    iam.create_instance_profile(InstanceProfileName="web")
    iam.add_role_to_instance_profile(InstanceProfileName="web", RoleName="server")
    finding = doctor(user).only
    assert "lacks iam:PassRole" in finding["cause"]
    assert finding["fix"].startswith("Add app/server to the InstanceRoles parameter")

    (note,) = doctor(user, "--deployment", "planned").report["notes"]
    assert note.endswith("InstanceRoles=app/server")

    amend_role(user, "Allow", "iam:PassRole", role)
    assert is_sound(user)


def test_a_stack_that_the_role_may_not_change_is_found(user, doctor):
    body = json.dumps({"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}})
    for name, tags in (("tagged", [{"Key": "rollwright-stack-parameter", "Value": "Image"}]), ("bare", [])):
        stack = user.client("cloudformation").create_stack(StackName=name, TemplateBody=body, Tags=tags)
        user.group(name, "v01", 1, WEB | {"rollwright-stack-parameter": "Image"}, signal=True)
        tag = {"Key": "aws:cloudformation:stack-id", "Value": stack["StackId"], "PropagateAtLaunch": False}
        GROUPS[user.sandbox.aws.region()][name].tags[tag["Key"]] = tag

    verdict = doctor(user)

    # Neither stack declares its group.
    mismatches = [("stack-mismatch", "bare"), ("stack-mismatch", "tagged")]
    assert verdict.found == [("function-permission", "bare"), *mismatches]
    assert "NamedStacks" in verdict.report["findings"][0]["fix"]


def test_what_plan_needs_and_the_caller_lacks_is_named(user, doctor):
    user.group("a", "v01", 1, WEB, signal=True)
    iam = user.client("iam")
    iam.create_user(UserName="sandbox")
    iam.put_user_policy(
        UserName="sandbox", PolicyName="own", PolicyDocument=document("Allow", ["ec2:*", "autoscaling:*"])
    )

    finding = doctor(user).only

    assert finding["code"] == "caller-permission"
    assert finding["cause"] == "`plan` needs elasticloadbalancing:DescribeTargetHealth."


def test_permissions_that_cannot_be_simulated_are_not_called_sound(user, doctor, cli):
    user.group("a", "v01", 1, WEB, signal=True)
    user.sandbox.fail("iam", "*", "AccessDenied", 403, times=99)

    verdict = doctor(user)

    assert (verdict.exit_code, verdict.found) == (2, [])
    assert set(verdict.unchecked) == {"the function's permissions", "your permissions"}
    assert "not checked: your permissions" in cli("--cloud", "aws").stdout
