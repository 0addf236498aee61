"""What this fleet needs of the function's role, and of whoever runs `plan`."""

from collections.abc import Iterator
from typing import Any

from rollwright.aws.accounts import ROLLOUT_ROLE
from rollwright.aws.doctor import patterns
from rollwright.aws.doctor.deployment import setting
from rollwright.aws.doctor.groups import launch_data
from rollwright.aws.doctor.simulation import Need, unmet
from rollwright.aws.events import OWN_SOURCE
from rollwright.aws.rollout.groups import as_aws
from rollwright.aws.rollout.preflight import owning_stack
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.rollout.templates.refs import refs, stack_id, tags_of
from rollwright.aws.session import Aws, Json
from rollwright.commands.doctor import Code, Examination, is_replaced
from rollwright.commands.doctor_fleet import calendars
from rollwright.planner.group_view import GroupView
from rollwright.policy.model import OnTags

_REFRESH = ("autoscaling:StartInstanceRefresh", "autoscaling:CancelInstanceRefresh")
_ROLL = (*_REFRESH, "autoscaling:RollbackInstanceRefresh", "autoscaling:UpdateAutoScalingGroup")
_CLONE = ("ec2:CreateLaunchTemplateVersion", "ec2:DeleteLaunchTemplateVersions", "ec2:ModifyLaunchTemplate")
_CHANGE_SETS = tuple(
    f"cloudformation:{verb}ChangeSet" for verb in ("Create", "Describe", "Execute", "Delete")
)
_RESTORE = (
    "Deploy Rollwright's template unmodified, and lift any permissions boundary or SCP that denies these "
    "actions."
)


def check_caller(exam: Examination, aws: Aws) -> None:
    caller = aws.call("sts", "get_caller_identity")["Arn"]
    if caller.endswith(":root"):
        return
    if ":assumed-role/" in caller:
        # A session's ARN lacks the role's path.
        caller = aws.call("iam", "get_role", RoleName=caller.split("/")[1])["Role"]["Arn"]
    fix = "Allow these actions, which only read."
    needs = [Need(caller, _reads(exam), "*", fix), *_calendar_needs(exam, aws, caller, fix)]
    for need, actions in unmet(aws, caller, needs):
        exam.find(Code.CALLER_PERMISSION, caller, f"`plan` needs {', '.join(actions)}.", need.fix)


def check_function(
    exam: Examination, aws: Aws, function: Json, readers: dict[ScopeReader, list[GroupView]]
) -> None:
    role = function["Role"]
    with exam.checking("the function's permissions", exam.name):
        _report(exam, aws, role, list(_own_needs(exam, aws, function)))
    for reader, members in readers.items():
        with exam.checking("the function's permissions", reader.scope.name):
            account = reader.scope.member
            there = f"arn:{aws.partition}:iam::{account}:role/{ROLLOUT_ROLE}" if account else role
            needs = [Need(reader.scope.name, _reads(exam), "*", _RESTORE)] * (not reader.scope.home)
            needs += (need for member in members for need in _group_needs(reader, member, members[0]))
            _report(exam, reader.aws, there, needs)
        with exam.checking("instance roles", reader.scope.name):
            if passed := list(passed_roles(exam, reader, members)):
                _report(exam, reader.aws, there, passed)


def note_instance_roles(exam: Examination, readers: dict[ScopeReader, list[GroupView]]) -> None:
    """With no role to check yet, say what the deployment will ask for."""
    roles: set[str] = set()
    for reader, members in readers.items():
        with exam.checking("instance roles", reader.scope.name):
            roles.update(need.resource.partition(":role/")[2] for need in passed_roles(exam, reader, members))
    if not roles:
        return
    values, notes = patterns.fitted({"InstanceRoles": roles})
    exam.notes += [
        *notes,
        f"This fleet needs the parameter InstanceRoles={','.join(values['InstanceRoles'])}",
    ]


def _report(exam: Examination, aws: Aws, role: str, needs: list[Need]) -> None:
    for need, actions in unmet(aws, role, needs):
        where = "the group" if ":autoScalingGroup:" in need.resource else need.resource
        cause = f"The role {role.rpartition('/')[2]} lacks {', '.join(actions)} on {where}."
        exam.find(Code.FUNCTION_PERMISSION, need.subject, cause, need.fix, need.command)


def _reads(exam: Examination) -> tuple[str, ...]:
    """Those that a pass over this fleet makes."""
    groups = [as_aws(member.listed) for member in exam.members]
    sources = [exam.view.policy.channel(channel).aws for channel in {g.settings.channel for g in groups}]

    def some(key: str) -> bool:
        return any(group.native.asg.get(key) for group in groups)

    used: dict[str, Any] = {
        "autoscaling:DescribeAutoScalingGroups": True,
        "autoscaling:DescribeInstanceRefreshes": True,
        "autoscaling:DescribeLaunchConfigurations": some("LaunchConfigurationName"),
        "autoscaling:DescribeScalingActivities": True,
        "autoscaling:DescribeWarmPool": some("WarmPoolConfiguration"),
        "cloudformation:DescribeStacks": any(stack_id(group.native.asg) for group in groups),
        "cloudformation:GetTemplate": any(group.in_stack for group in groups),
        "cloudformation:ListStackResources": any(group.in_stack for group in groups),
        "cloudwatch:DescribeAlarmHistory": any(group.settings.refresh.alarms for group in groups),
        "cloudwatch:DescribeAlarms": any(group.settings.refresh.alarms for group in groups),
        "ec2:DescribeImages": True,
        "ec2:DescribeInstanceStatus": some("HealthCheckGracePeriod"),
        "ec2:DescribeInstanceTypes": True,
        "ec2:DescribeInstances": True,
        "ec2:DescribeLaunchTemplateVersions": True,
        "ec2:DescribeTags": any(group.settings.on_tags for group in groups),
        "elasticloadbalancing:DescribeInstanceHealth": some("LoadBalancerNames"),
        "elasticloadbalancing:DescribeTargetHealth": some("TargetGroupARNs"),
        "imagebuilder:ListImageBuildVersions": any(source.image_builder for source in sources),
        "imagebuilder:ListImages": any(source.image_builder for source in sources),
        "ssm:GetParameter": any(s.parameter for s in sources)
        or any(group.image_parameter for group in groups),
        "ssm:GetParameterHistory": any(source.parameter for source in sources),
        "ssm:GetParameters": any(s.parameter for s in sources)
        or any(group.image_parameter for group in groups),
    }
    return tuple(action for action, is_used in used.items() if is_used)


def _own_needs(exam: Examination, aws: Aws, function: Json) -> Iterator[Need]:
    def arn(service: str, resource: str) -> str:
        return f"arn:{aws.partition}:{service}:{aws.region}:{aws.account}:{resource}"

    table = arn("dynamodb", f"table/{setting(function, 'ROLLWRIGHT_TABLE')}")
    queue = arn("sqs", setting(function, "ROLLWRIGHT_QUEUE").rpartition("/")[2])
    members = sorted({account.id for account in exam.view.policy.accounts} - {aws.account})
    for actions, resource in (
        (_reads(exam), "*"),
        (("dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"), table),
        (("sns:Publish",), setting(function, "ROLLWRIGHT_TOPIC")),
        (("sns:Publish",), setting(function, "ROLLWRIGHT_CHAT_TOPIC")),
        (("sqs:DeleteMessage", "sqs:ReceiveMessage", "sqs:SendMessage"), queue),
        *((("sts:AssumeRole",), f"arn:{aws.partition}:iam::{each}:role/{ROLLOUT_ROLE}") for each in members),
    ):
        yield Need(exam.name, actions, resource, _RESTORE)
    bus = arn("events", "event-bus/default")
    yield Need(exam.name, ("events:PutEvents",), bus, _RESTORE, (), {"events:source": OWN_SOURCE})
    yield from _calendar_needs(exam, aws, exam.name, _RESTORE)


def _calendar_needs(exam: Examination, aws: Aws, subject: str, fix: str) -> Iterator[Need]:
    own = f"arn:{aws.partition}:ssm:{aws.region}:{aws.account}:document/"
    for name in calendars(exam):
        yield Need(subject, ("ssm:GetCalendarState",), name if name.startswith("arn:") else own + name, fix)


def _group_needs(reader: ScopeReader, member: GroupView, sample: GroupView) -> Iterator[Need]:
    settings, asg = member.settings, as_aws(member.listed).native.asg
    prefix = f"arn:{reader.aws.partition}:ec2:{reader.scope.region}:{member.listed.owner}"
    if is_replaced(settings):
        context = _tag_context(asg, "aws", "autoscaling")
        actions = _ROLL if settings.channel else _REFRESH
        yield Need(member.key, actions, asg["AutoScalingGroupARN"], *_admission(member), context)
    if settings.on_tags is OnTags.RETAG:
        # Any group's name will do, and one name keeps this to one call.
        context = {"aws:ResourceTag/aws:autoscaling:groupName": sample.listed.name}
        yield Need(
            member.key, ("ec2:CreateTags", "ec2:DeleteTags"), f"{prefix}:instance/*", _RESTORE, (), context
        )
    for template in {ref.template for ref in refs(asg)} if settings.channel else ():
        yield Need(member.key, _CLONE, f"{prefix}:launch-template/{template}", _RESTORE)
        yield Need(member.key, ("ec2:RunInstances",), f"{prefix}:instance/*", _RESTORE)
    if settings.channel and settings.stack_parameter and (stack := owning_stack(as_aws(member.listed))):
        fix = (
            f"Tag the stack {stack['StackName']} itself with rollwright-stack-parameter, or add it to "
            "the NamedStacks parameter of Rollwright's stack."
        )
        yield Need(member.key, _CHANGE_SETS, stack["StackId"], fix, (), _tag_context(stack, "aws"))


def _admission(member: GroupView) -> tuple[str, tuple[str, ...]]:
    """The role may change only groups that carry an opt-in tag, or that its stack names."""
    settings, name = member.settings, member.listed.name
    naming = f"Add {name} to the NamedGroups parameter of Rollwright's stack"
    if not (settings.channel or settings.on_drift or settings.on_tags):
        # Only its `max_instance_age` enrols it, and any of the tags would ask for more than that.
        return f"{naming}.", ()
    key, value = (
        ("rollwright-channel", settings.channel)
        if settings.channel
        else ("rollwright-on-drift" if settings.on_drift else "rollwright-on-tags", "refresh")
    )
    if key in map(str.lower, tags_of(as_aws(member.listed).native.asg)):
        return _RESTORE, ()
    tag = f"ResourceId={name},ResourceType=auto-scaling-group,Key={key},Value={value},PropagateAtLaunch=false"
    command = ("aws", "autoscaling", "create-or-update-tags", "--tags", tag, "--region", member.listed.region)
    return f"{naming}, or tag the group:", command


def _tag_context(resource: Json, *prefixes: str) -> dict[str, str]:
    return {f"{p}:ResourceTag/{key}": value for p in prefixes for key, value in tags_of(resource).items()}


def passed_roles(exam: Examination, reader: ScopeReader, members: list[GroupView]) -> Iterator[Need]:
    named = [
        (member, (profile.get("Arn") or profile.get("Name", "")).rpartition("/")[2])
        for member, versions in launch_data(reader, members).items()
        for data in (versions if is_replaced(member.settings) else ())
        # A launch configuration names its profile as text, and needs no permission to pass it.
        if isinstance(profile := data.get("IamInstanceProfile"), dict) and profile
    ]
    if not named:
        return
    listed = reader.aws.items(
        "iam", "list_instance_profiles", "InstanceProfiles", token="Marker", MaxItems=1000
    )
    roles = {profile["InstanceProfileName"].lower(): profile["Roles"] for profile in listed}
    service = "ec2.amazonaws.com.cn" if reader.aws.partition == "aws-cn" else "ec2.amazonaws.com"
    for member, profile in named:
        if profile.lower() not in roles:
            cause = f"The group's launch template names the instance profile {profile}, which does not exist."
            exam.find(
                Code.PROFILE_GONE,
                member,
                cause,
                "Create the instance profile, or name another in the launch template.",
            )
        for role in roles.get(profile.lower(), ()):
            name = role["Arn"].partition(":role/")[2]
            fix = f"Add {name} to the InstanceRoles parameter of Rollwright's stack."
            yield Need(member.key, ("iam:PassRole",), role["Arn"], fix, (), {"iam:PassedToService": service})
