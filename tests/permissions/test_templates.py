import json
import re

import pytest

from rollwright.sandbox.aws.messaging.patterns import matches
from rollwright.sandbox.aws.region import ACCOUNT, REGION
from tests.fleets import HOUR, SAMPLES, fleet
from tests.organisation.accounts import STAGING, WEST, member_template
from tests.permissions.policies import EVERY_OPTION, actions, granting, home_template, roles, statements


def fleet_policy(role):
    text = json.dumps(next(policy for policy in role["Policies"] if policy["PolicyName"] == "fleet"))
    return text.replace(STAGING, ACCOUNT)


def test_member_roles_have_the_same_policies_as_the_home_accounts(sandbox):
    home, member = (roles(sandbox, place, **EVERY_OPTION) for place in ("home", "member"))

    assert fleet_policy(member["RolloutRole"]) == fleet_policy(home["RolloutRole"])
    for part in ("ManagedPolicyArns", "Policies"):
        assert member["DriftRole"][part] == home["DriftReaderRole"][part]


@pytest.mark.parametrize(
    ("role", "name"), [("RolloutRole", "rollwright-rollout"), ("DriftRole", "rollwright-drift")]
)
def test_member_role_trusts_only_its_functions_role_which_may_assume_only_it(sandbox, role, name):
    member = roles(sandbox, "member")[role]

    (trust,) = member["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Principal"] == {"AWS": home_template(sandbox).arn(role)}
    (assume,) = granting(roles(sandbox)[role], "sts:AssumeRole")
    assert (assume["Resource"], member["RoleName"]) == (f"arn:aws:iam::*:role/{name}", name)


def test_by_default_only_tagged_groups_and_stacks_can_be_changed(sandbox):
    role = roles(sandbox)["RolloutRole"]
    writes = [
        statement
        for statement in statements(role)
        if any(
            re.match(r"(autoscaling|cloudformation):(?!Describe|Get|List)", name)
            for name in actions(statement)
        )
    ]

    assert len(writes) == 5
    for statement in writes:
        ((key, absent),) = statement["Condition"]["Null"].items()
        assert (key.partition("/")[2].startswith("rollwright-"), absent) == (True, "false")
    assert granting(role, "iam:PassRole") == []


def test_named_groups_stacks_and_roles_become_arns(sandbox):
    granted = {each.get("Sid"): each for each in statements(roles(sandbox, **EVERY_OPTION)["RolloutRole"])}

    groups = "arn:*:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/"
    assert granted["NamedGroups"]["Resource"] == [f"{groups}api-*", f"{groups}jobs"]
    assert granted["NamedStacks"]["Resource"] == [
        f"arn:*:cloudformation:*:*:stack/{n}/*" for n in ("shop", "bank")
    ]
    assert granted["PassInstanceRoles"]["Resource"] == ["arn:*:iam::*:role/web", "arn:*:iam::*:role/app/*"]
    assert granted["PassInstanceRoles"]["Condition"] == {
        "StringEquals": {"iam:PassedToService": "ec2.amazonaws.com"}
    }


@pytest.mark.parametrize(
    ("region", "account", "made"),
    [
        (REGION, STAGING, {"RolloutRole", "DriftRole", "ForwardingRole"}),
        (WEST, STAGING, {"ForwardingRole"}),
        (WEST, ACCOUNT, {"ForwardingRole"}),
        (REGION, ACCOUNT, set()),
    ],
)
def test_one_stack_set_serves_every_account_and_region(sandbox, region, account, made):
    template = member_template(sandbox, region, account)

    assert template.resources("AWS::IAM::Role").keys() == made
    assert bool(template.resources("AWS::Events::Rule")) == bool(made)


def test_member_forwards_every_event_that_the_home_account_acts_on(sandbox):
    home = home_template(sandbox)
    (forwarding,) = member_template(sandbox).resources("AWS::Events::Rule").values()
    patterns = [rule["EventPattern"] for rule in home.resources("AWS::Events::Rule").values()]
    patterns.append(
        home.resources("AWS::Serverless::Function")["Drift"]["Events"]["Detection"]["Properties"]["Pattern"]
    )

    for pattern in patterns:
        wanted = [event for event in SAMPLES.values() if matches(pattern, event)]
        assert wanted, pattern
        assert all(matches(forwarding["EventPattern"], event) for event in wanted)


def test_home_bus_admits_nobody_by_default_and_then_only_the_forwarding_role(sandbox):
    assert home_template(sandbox).resources("AWS::Events::EventBusPolicy") == {}

    opened = home_template(sandbox, MemberAccounts=STAGING, OrganizationId="o-abcdefghij")
    conditions = [
        each["Statement"]["Condition"] for each in opened.resources("AWS::Events::EventBusPolicy").values()
    ]
    assert [each["ArnLike"]["aws:PrincipalArn"] for each in conditions] == [
        "arn:aws:iam::*:role/rollwright-events-*"
    ] * 2
    assert roles(sandbox, "member")["ForwardingRole"]["RoleName"] == f"rollwright-events-{REGION}"


def test_alarms_may_use_the_topics_key(sandbox):
    template = home_template(sandbox)
    key = template.resources("AWS::KMS::Key")["NotificationKey"]

    assert template.resources("AWS::SNS::Topic")["Notifications"]["KmsMasterKeyId"] == template.name(
        "NotificationKey"
    )
    alarms = [
        s for s in key["KeyPolicy"]["Statement"] if s["Principal"] == {"Service": "cloudwatch.amazonaws.com"}
    ]
    assert actions(*alarms) == {"kms:Decrypt", "kms:GenerateDataKey*"}


def test_dashboard_and_sweep_alarm_name_the_metrics_that_the_functions_emit(aws_user, sandbox):
    fleet(aws_user, "groups: [{match: web, max_instance_age: 30d}]", web=1)
    sandbox.advance(HOUR // 3)

    lines = [json.loads(line) for log in sandbox.function_logs.values() for line in log if '"_aws"' in line]
    emitted = {
        (group["Namespace"], metric["Name"], dimension, line[dimension])
        for line in lines
        for group in line["_aws"]["CloudWatchMetrics"]
        for (dimension,) in group["Dimensions"]
        for metric in group["Metrics"]
    }
    template = home_template(sandbox)
    widgets = json.loads(template.resources("AWS::CloudWatch::Dashboard")["Dashboard"]["DashboardBody"])[
        "widgets"
    ]
    shown = {tuple(metric) for widget in widgets for metric in widget["properties"].get("metrics", ())}
    alarm = template.resources("AWS::CloudWatch::Alarm")["SweepAlarm"]
    assert shown | {(alarm["Namespace"], alarm["MetricName"], *alarm["Dimensions"][0].values())} == emitted
    assert alarm["TreatMissingData"] == "breaching"
