"""Whether ECS tasks and Kubernetes pods would leave an instance before it is terminated."""

import re
from base64 import b64decode
from contextlib import suppress

from rollwright.aws.rollout.blockers import protection_blocker
from rollwright.aws.rollout.ecs import ECS_TAG, Provider, is_in_ecs, provider_of
from rollwright.aws.rollout.groups import AwsGroup, launch_data, template_tags
from rollwright.aws.rollout.templates.refs import tags_of
from rollwright.errors import CloudError
from rollwright.model.operations import Kind, Operation
from rollwright.model.reasons import Blocker, Reason
from rollwright.policy.aws import Protected

_MANAGED_HOOK = "ecs-managed-draining-termination-hook"
_OF_A_NODE = re.compile(
    r"kubernetes\.io/cluster/|k8s\.io/(cluster-autoscaler|role)/|KubernetesCluster$|eks:cluster-name$"
    r"|alpha\.eksctl\.io/nodegroup-name$|kops\.k8s\.io/|sigs\.k8s\.io/cluster-api-provider-aws/cluster/"
)
"""The tag keys that Kubernetes, its autoscaler, eksctl, kOps and Cluster API look for or set."""
_JOINS_A_CLUSTER = re.compile(
    rb"^[^#\n]*?((?<![A-Z_${])ECS_CLUSTER(?![A-Z_])|Initialize-ECSAgent|\[settings\.(ecs|kubernetes)\]"
    rb"|/etc/eks/bootstrap\.sh|node\.eks\.aws/|kubeadm join)",
    re.MULTILINE,
)
"""How user data has an instance join ECS or Kubernetes, on Amazon Linux, Windows and Bottlerocket."""
_OR_ALLOW_IT = "or set `replace_undrained: true` for the group in the policy."


def is_node_tag(key: str) -> bool:
    return bool(_OF_A_NODE.match(key))


def sign_of_joining(user_data: str) -> str:
    """The words in base64 user data that have an instance join a cluster. Empty if there are none."""
    with suppress(ValueError):
        if found := _JOINS_A_CLUSTER.search(b64decode(user_data)):
            return found[1].decode()
    return ""


def is_protected_by_ecs(group: AwsGroup, operation: Operation) -> bool:
    """A way back does not wait for ECS to answer. It takes the protection in an ECS group to be ECS's."""
    reader, asg, *_ = group.native
    try:
        provider = provider_of(reader, asg) if is_in_ecs(asg) else None
    except CloudError:
        if operation.kind is not Kind.ROLL_BACK:
            raise
        return True
    return bool(provider and provider.protects)


def protected_choice(group: AwsGroup, operation: Operation) -> Protected | None:
    """ECS never lifts its protection from a busy instance, so a refresh has to replace it regardless."""
    chosen = group.settings.refresh.protected
    return chosen or (Protected.REFRESH if is_protected_by_ecs(group, operation) else None)


def draining_problem(group: AwsGroup, operation: Operation, *, spares_none: bool = False) -> Blocker | None:
    """With `spares_none`, the update replaces protected instances whatever the policy says."""
    asg, is_forward = group.native.asg, operation.kind is not Kind.ROLL_BACK
    if is_forward and (problem := _ecs_problem(group, spares_none=spares_none) or _node_problem(group)):
        return problem
    return protection_blocker(asg) if is_in_ecs(asg) and not protected_choice(group, operation) else None


def _ecs_problem(group: AwsGroup, *, spares_none: bool) -> Blocker | None:
    reader, asg, *_ = group.native
    try:
        provider = provider_of(reader, asg)
    except CloudError as error:
        # A group that shows no sign of ECS is not held because ECS may not be read.
        if error.transient or is_in_ecs(asg):
            raise
        return None
    if provider and not is_in_ecs(asg):
        return Blocker(
            Reason.UNSUPPORTED,
            f"The group belongs to the ECS capacity provider {provider.name}, but has lost the tag "
            f"{ECS_TAG}. Without the tag, Rollwright does not check that new instances join the cluster. "
            f"Put the tag {ECS_TAG} back.",
        )
    if not provider and is_in_ecs(asg):
        return Blocker(
            Reason.UNSUPPORTED,
            f"The group has the tag {ECS_TAG}, but no ECS cluster has a capacity provider for the group, so "
            "Rollwright cannot check that new instances join. Add the group's capacity provider to the "
            "cluster, or remove the tag.",
        )
    return _task_problem(group, provider, spares_none=spares_none) if provider else None


def _task_problem(group: AwsGroup, provider: Provider, *, spares_none: bool) -> Blocker | None:
    chosen = group.settings.refresh.protected
    spares_busy_ones = provider.protects and chosen in (Protected.IGNORE, Protected.WAIT) and not spares_none
    if group.settings.replace_undrained or spares_busy_ones:
        return None
    hooks = _termination_hooks(group)
    if provider.drains:
        detail = (
            f"The hook {_MANAGED_HOOK} is gone, so replacing an instance would stop its ECS tasks without "
            "draining them. Turn managed draining off and on again for the capacity provider "
            f"{provider.name}, "
        )
        return None if hooks else Blocker(Reason.UNDRAINED, detail + _OR_ALLOW_IT)
    remedy = f"Turn on managed draining for the capacity provider {provider.name}, "
    has_own_hook = bool(hooks - {_MANAGED_HOOK})
    if provider.protects and not chosen:
        cause = "ECS protects the instances that run tasks, and does not drain them. "
        by_its_hook = "or set `refresh.protected: refresh` in the policy if the group's own hook drains them."
        return Blocker(
            Reason.PROTECTED_INSTANCES, cause + remedy + (by_its_hook if has_own_hook else _OR_ALLOW_IT)
        )
    cause = "Replacing an instance would stop its ECS tasks without draining them. "
    cause += "The stack's update policy ignores `refresh.protected`. " * spares_none
    return None if has_own_hook else Blocker(Reason.UNDRAINED, cause + remedy + _OR_ALLOW_IT)


def _node_problem(group: AwsGroup) -> Blocker | None:
    if group.settings.replace_undrained or not group.size:
        return None
    keys = (*tags_of(group.native.asg), *template_tags(group.native))
    signs = (sign_of_joining(data.get("UserData", "")) for data in launch_data(group.native))
    if tag := next(filter(is_node_tag, keys), ""):
        detail = (
            f"The tag {tag} marks the instances as Kubernetes nodes, and the group has no termination hook, "
            "so replacing them would kill pods without draining. Add a termination lifecycle hook that "
            "drains the node, as for the AWS Node Termination Handler, "
        )
    elif not is_in_ecs(group.native.asg) and (sign := next(filter(None, signs), "")):
        detail = (
            f"The user data has {sign}, so the instances join a cluster. The group has no termination hook, "
            "so replacing them would kill tasks or pods without draining. Give the group an ECS capacity "
            "provider, or add a termination lifecycle hook that drains the instance, "
        )
    else:
        return None
    return None if _termination_hooks(group) else Blocker(Reason.UNDRAINED, detail + _OR_ALLOW_IT)


def _termination_hooks(group: AwsGroup) -> set[str]:
    hooks = group.native.reader.aws.items(
        "autoscaling", "describe_lifecycle_hooks", "LifecycleHooks", AutoScalingGroupName=group.name
    )
    return {
        each["LifecycleHookName"] for each in hooks if each["LifecycleTransition"].endswith("TERMINATING")
    }
