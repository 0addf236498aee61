"""Where a stack replaces the instances, and does it otherwise than Rollwright's own refresh would."""

from rollwright.aws.rollout.draining import is_protected_by_ecs
from rollwright.aws.rollout.ecs import is_in_ecs
from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.stacks.update_policy import UpdatePolicy
from rollwright.aws.rollout.updates.preferences import needs_close_watch, own_warmup, time_to_judge
from rollwright.model.operations import Kind, Operation
from rollwright.model.reasons import Reason
from rollwright.policy.aws import Protected


def replacing_problem(group: AwsGroup, operation: Operation, policy: UpdatePolicy) -> str:
    """The end of a sentence about the update policy, then the remedy. Empty if there is none."""
    if not (policy.replaces_instances and group.size):
        return ""
    return _protection_problem(group, operation, policy) or _haste(group, operation, policy)


def slow_start_problem(group: AwsGroup, operation: Operation, policy: UpdatePolicy) -> str:
    """Why the stack cannot give new instances the operation's extra warm-up. Empty if it can."""
    pause, extra = _blind_pause(group, policy), int(operation.extra_warmup.total_seconds())
    if not extra or pause is None or pause >= (needed := time_to_judge(group) + extra):
        return ""
    return (
        f"The stack's update policy goes on after {pause} seconds, and Rollwright needs {needed} seconds to "
        f"tell a slow image from a bad one. {_longer_pause(policy, needed)}."
    )


def _blind_pause(group: AwsGroup, policy: UpdatePolicy) -> int | None:
    """The seconds after which the stack ends further old instances, although the new ones do not serve."""
    if rolling := policy.rolling:
        is_one_batch = not rolling.floor and rolling.batch >= group.size
        return None if rolling.signals or is_one_batch else rolling.pause
    if policy.refresh is None or not needs_close_watch(group):
        return None
    return policy.refresh.get("InstanceWarmup", own_warmup(group.native.asg) or 0)


def _haste(group: AwsGroup, operation: Operation, policy: UpdatePolicy) -> str:
    brings_an_image = operation.kind is Kind.ROLL and operation.reason != Reason.IMAGE_GONE
    pause, needed = _blind_pause(group, policy), time_to_judge(group)
    if not brings_an_image or pause is None or pause >= needed or (pause and not needs_close_watch(group)):
        return ""
    unseen = "passes its load balancer's check" if needs_close_watch(group) else "is healthy"
    unseen = "joins its ECS cluster" if is_in_ecs(group.native.asg) else unseen
    return (
        f"goes on after {pause} seconds whether or not a new instance {unseen}, and Rollwright needs "
        f"{needed} seconds to stop a bad image. {_longer_pause(policy, needed)}"
    )


def _longer_pause(policy: UpdatePolicy, seconds: int) -> str:
    if policy.rolling:
        return f"Raise its PauseTime to PT{-(-seconds // 60)}M, or give it WaitOnResourceSignals"
    return f"Raise its InstanceWarmup to {seconds}"


def _protection_problem(group: AwsGroup, operation: Operation, policy: UpdatePolicy) -> str:
    chosen, by_ecs = group.settings.refresh.protected, is_protected_by_ecs(group, operation)
    if not (by_ecs or any(each.get("ProtectedFromScaleIn") for each in group.native.instances)):
        return ""
    if policy.protected is Protected.WAIT and chosen is not Protected.WAIT:
        return (
            "waits for instances that are protected from scale-in, and would fail after an hour. "
            f"Set ScaleInProtectedInstances to {(chosen or Protected.REFRESH).title()} in its Preferences"
        )
    # ECS protects an instance for the sake of its tasks, so there it is enough that those are drained.
    if policy.protected is Protected.REFRESH and chosen in (Protected.IGNORE, Protected.WAIT) and not by_ecs:
        return (
            f"replaces instances that are protected from scale-in, although `refresh.protected` is {chosen}. "
            "Lift the protection, or set `refresh.protected: refresh` in Rollwright's policy"
        )
    return ""
