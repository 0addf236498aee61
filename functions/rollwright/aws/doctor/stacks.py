"""What a group's stack checks in its own deployments, and a rollout would not."""

from contextlib import suppress

from rollwright.aws.rollout.groups import as_aws
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.rollout.stacks.owner import Owner, owner_of
from rollwright.aws.rollout.stacks.update_policy import UpdatePolicy
from rollwright.aws.stack_template import UnknownValueError
from rollwright.commands.doctor import Code, Examination
from rollwright.planner.group_view import GroupView


def check_signals(exam: Examination, reader: ScopeReader, members: list[GroupView]) -> None:
    for member in members:
        with exam.checking("stacks", member.key), suppress(UnknownValueError):
            if member.settings.channel and (owner := owner_of(as_aws(member.listed))):
                _check(exam, member, owner)


def _check(exam: Examination, member: GroupView, owner: Owner) -> None:
    policy = UpdatePolicy.of(owner.template, owner.declared)
    rolling, through_stack = policy.rolling, bool(member.settings.stack_parameter)
    at_creation = owner.template.value(owner.declared, "CreationPolicy", "ResourceSignal") is not None
    if not through_stack and (at_creation if policy.replaces_group else rolling and rolling.signals):
        exam.find(
            Code.SIGNALS_IGNORED,
            member,
            f"The group's stack {owner.name} waits for a resource signal from each new instance. A rollout "
            "by instance refresh does not, so an instance whose setup fails can pass as healthy.",
            "Roll the group through its stack: tag the group rollwright-stack-parameter, and give it a "
            "rolling update with WaitOnResourceSignals.",
        )
    elif at_creation:
        exam.notes.append(
            f"The stack {owner.name} waited for resource signals when it created {member.listed.name}. "
            "A rollout does not, so a health check has to notice an instance whose setup fails."
        )
