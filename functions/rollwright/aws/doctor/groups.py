"""What a group's templates and alarms would do to its next rollout."""

from collections import defaultdict

from msgspec.structs import replace

from rollwright.aws.rollout.alarms import read_alarms
from rollwright.aws.rollout.groups import as_aws
from rollwright.aws.rollout.preflight import template_problem
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.rollout.signals import application_status, read_statuses
from rollwright.aws.rollout.templates import aliases
from rollwright.aws.rollout.templates.refs import Ref, refs, slots
from rollwright.aws.session import Json
from rollwright.commands.doctor import Code, Examination
from rollwright.model.reasons import Blocker
from rollwright.planner.group_view import GroupView


def launch_data(reader: ScopeReader, members: list[GroupView]) -> dict[GroupView, list[Json]]:
    """Each group's template versions or launch configuration, whole. A survey keeps only summaries."""

    def read() -> dict[GroupView, list[Json]]:
        reader.templates.summaries.clear()
        wanted = {
            member: {slot.ref for slot in slots(as_aws(member.listed).native.asg)} for member in members
        }
        reader.templates.preload(set().union(*wanted.values()), len(reader.asgs))
        found = {}
        for member, its in wanted.items():
            name = as_aws(member.listed).native.asg.get("LaunchConfigurationName")
            data = [(reader.templates.version(ref) or {}).get("LaunchTemplateData") for ref in sorted(its)]
            found[member] = list(
                filter(None, [reader.templates.configurations([name])[name]] if name else data)
            )
        return found

    return reader.once(read, "launch data")


_NEARLY_AN_HOUR = 45 * 60


def check_templates(exam: Examination, reader: ScopeReader, members: list[GroupView]) -> None:
    launch_data(reader, members)
    unenrolled: dict[frozenset[Ref], Blocker | None] = {}
    followers: dict[Ref, list[GroupView]] = defaultdict(list)
    for member in members:
        group = as_aws(member.listed)
        asg = group.native.asg
        if not group.settings.channel or not group.launches or template_problem(group):
            continue
        if group.image_parameter:
            exam.find(
                Code.UNGUARDED_IMAGE,
                member,
                f"Every launch takes the image in {group.image_parameter} at once, before its wave and "
                "with no rollback.",
                "Put an AMI's id in the launch template, and make the parameter the channel's source in "
                "the policy.",
            )
            continue
        # Only an image that needs a new version meets this hold, and none may have been published yet.
        if (own := frozenset(refs(asg))) not in unenrolled:
            cloned = sorted({slot.ref.template for slot in slots(asg) if not slot.image})
            unenrolled[own] = aliases.unenrolled_follower(reader, group.name, cloned)
        exam.find_hold(member, unenrolled[own])
        for ref in own:
            followers[ref] += [member] * ref.is_alias
    for ref, sharing in followers.items():
        channels = sorted({member.settings.channel for member in sharing})
        for member in sharing if len(channels) > 1 else ():
            exam.find(
                Code.SHARED_ALIAS,
                member,
                f"Groups of the channels {' and '.join(channels)} follow {ref.version} of {ref.template}. "
                "That version holds only one image, so a rollout leaves some of the groups pinned to a "
                "version number.",
                "Give each channel a launch template of its own.",
            )


def check_alarms(exam: Examination, reader: ScopeReader, members: list[GroupView]) -> None:
    named = [(member, alarm) for member in members for alarm in member.settings.refresh.alarms or ()]
    alarms = read_alarms(reader, MaxRecords=100) if named else {}
    for member, alarm in named:
        found = alarms.get(alarm, {})
        if found.get("AlarmType") == "MetricAlarm" and found.get("TreatMissingData", "missing") == "missing":
            exam.notes.append(
                f"If the alarm {alarm} loses its data, as on a quiet night, the refresh of "
                f"{member.listed.name} stalls and the group is held. Set the alarm to treat missing data as "
                "notBreaching."
            )


def check_grace_periods(exam: Examination, reader: ScopeReader, members: list[GroupView]) -> None:
    for member in members:
        asg = as_aws(member.listed).native.asg
        if (
            "ELB" in asg.get("HealthCheckType", "")
            and asg.get("HealthCheckGracePeriod", 0) >= _NEARLY_AN_HOUR
        ):
            exam.notes.append(
                f"The grace period of {member.listed.name} is {asg['HealthCheckGracePeriod'] // 60} "
                "minutes. An instance refresh may wait that long, and fails after an hour without "
                "progress. Shorten the grace period."
            )


def find_application_checks(reader: ScopeReader, members: list[GroupView]) -> None:
    """A group's description does not show that it has one, so one of its instances is asked."""
    asked = {
        instance["InstanceId"]: member
        for member in members
        if not member.listed.has_signal
        for instance in as_aws(member.listed).native.instances[:1]
    }
    for status in read_statuses(reader.aws, asked):
        if application_status(status):
            member = asked[status["InstanceId"]]
            member.see(replace(member.listed, has_signal=True))
