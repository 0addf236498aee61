"""A stack with no service role is updated with Rollwright's permissions, and rolled back with them too.

An update that lacks one can leave the stack in UPDATE_ROLLBACK_FAILED, so such a stack may need no more than
the StackUpdates statements in template.yaml grant.
"""

import json
import re
from collections.abc import Collection, Iterator

from rollwright.aws.rollout.stacks.owner import DIRECTLY, MismatchError, Owner
from rollwright.aws.rollout.stacks.update_policy import UpdatePolicy

_READABLE = re.compile(r"AWS::((AutoScaling|EC2|ElasticLoadBalancing(V2)?)::\w+|IAM::InstanceProfile)")


def check_service_role(owner: Owner, policy: UpdatePolicy, templates: Collection[str]) -> None:
    if not owner.stack.get("RoleARN") and (need := next(_needs(owner, policy, templates), None)):
        raise MismatchError(
            f"The group's stack {owner.name} has no service role, so an update would run as Rollwright, and "
            f"{need}. Deploy the stack once with --role-arn, or {DIRECTLY}."
        )


def _needs(owner: Owner, policy: UpdatePolicy, templates: Collection[str]) -> Iterator[str]:
    template = owner.template
    resources = template.resources
    if policy.refresh is not None:
        yield "an AutoScalingInstanceRefresh can outlast Rollwright's credentials"
    for name, resource in resources.items():
        if resource["Type"] == "AWS::CloudFormation::Stack":
            yield f"Rollwright may not make a change set for the nested stack {name}"
    for name, parameter in template.document.get("Parameters", {}).items():
        if "AWS::Route53::" in parameter["Type"]:
            yield f"Rollwright may not look up the hosted zone in {name}"
    # An update works out the outputs again, and the properties of whatever it may change.
    touched = [resources[name] for name in sorted(template.with_dependants(owner.group, *templates))]
    for name in sorted(template.attributes_in([touched, template.document.get("Outputs")])):
        if name in resources and not _READABLE.fullmatch(resources[name]["Type"]):
            yield f"Rollwright may not read {name} for an Fn::GetAtt"
    if re.search(r"\{\{resolve:(secretsmanager|ssm-secure):", json.dumps(touched)):
        yield "Rollwright may not read the secret that the template refers to"
