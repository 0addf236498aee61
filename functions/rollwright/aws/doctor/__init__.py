"""`doctor` on AWS."""

from collections import defaultdict
from functools import partial

from rollwright.aws.doctor import deployment, groups, images, keys, permissions, stacks
from rollwright.aws.rollout.adapter import AwsPass
from rollwright.aws.rollout.groups import as_aws
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.commands import doctor_fleet
from rollwright.commands.doctor import Examination
from rollwright.planner.group_view import GroupView


def examine(exam: Examination) -> None:
    assert isinstance(exam.reader, AwsPass)
    every = exam.reader.scopes
    aws = every[0].aws
    readers: dict[ScopeReader, list[GroupView]] = defaultdict(list)
    for member in exam.members:
        readers[as_aws(member.listed).native.reader].append(member)

    doctor_fleet.check_copies(exam)
    doctor_fleet.check_channels(exam)
    doctor_fleet.check_calendars(
        exam,
        f"Create the calendar in {aws.region}, or correct the freeze's `calendar`. A calendar in another "
        "Region, or one that is shared with this account, is named by its ARN.",
    )
    for reader, members in readers.items():
        with exam.checking("application status checks", reader.scope.name):
            groups.find_application_checks(reader, members)
    doctor_fleet.check_signals(
        exam,
        "The group has only EC2 status checks.",
        "Attach a target group with a health check, add an application status check, or name an alarm under "
        "`refresh.alarms` in the policy.",
    )
    function = deployment.find_function(exam, aws)
    deployment.check_reach(exam, every, deployed=bool(function))
    if function:
        with exam.checking("subscriptions", exam.name):
            deployment.check_topic(exam, aws, function)
    for reader, members in readers.items():
        for check, run in (
            ("trail", deployment.check_trail),
            ("templates", groups.check_templates),
            ("alarms", groups.check_alarms),
            ("grace periods", groups.check_grace_periods),
            ("stacks", stacks.check_signals),
            ("images", images.check_sharing),
            ("keys", partial(keys.check_keys, every=every)),
        ):
            with exam.checking(check, reader.scope.name):
                run(exam, reader, members)
    with exam.checking("rollback images", exam.name):
        images.check_ways_back(exam, readers)
    images.check_sharing_from_home(exam, aws)
    with exam.checking("your permissions", aws.region):
        permissions.check_caller(exam, aws)
    if function:
        permissions.check_function(exam, aws, function, readers)
    else:
        permissions.note_instance_roles(exam, readers)
