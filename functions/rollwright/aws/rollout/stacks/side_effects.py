"""What a stack update would change besides the image, and no change set shows in time."""

from collections.abc import Collection

from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.images.sources import read_parameter
from rollwright.aws.rollout.stacks.owner import DIRECTLY, MismatchError, Owner
from rollwright.aws.rollout.stacks.update_policy import UpdatePolicy
from rollwright.aws.stack_template import UnknownValueError


def check_capacity(group: AwsGroup, owner: Owner, policy: UpdatePolicy) -> None:
    """An update sends the template's sizes again, although they have not changed."""
    asg = group.native.asg
    for size in ("DesiredCapacity", "MinSize", "MaxSize"):
        try:
            declared = owner.template.get(owner.declared, "Properties", size)
        except UnknownValueError:
            declared = "a value that Rollwright cannot resolve"
        if declared not in (None, str(asg[size])) and not _keeps_its_size(group, policy):
            remedy = (
                "Leave DesiredCapacity out of the stack's template"
                if size == "DesiredCapacity"
                else "Make the stack's template and the group agree"
            )
            raise MismatchError(
                f"A stack update would reset the group's {size} from {asg[size]} to {declared}. {remedy}, "
                f"or {DIRECTLY}."
            )


def _keeps_its_size(group: AwsGroup, policy: UpdatePolicy) -> bool:
    """CloudFormation heeds this policy only for a group that has a scheduled action."""
    if not policy.ignores_sizes:
        return False
    reply = group.native.reader.aws.call(
        "autoscaling", "describe_scheduled_actions", AutoScalingGroupName=group.name
    )
    return bool(reply["ScheduledUpdateGroupActions"])


def check_parameter_store(group: AwsGroup, owner: Owner, templates: Collection[str]) -> None:
    """Any update reads these again. A change set does not show what a dynamic reference will become."""
    stack, template, scope = owner.stack, owner.template, group.native.reader.scope

    def changed(name: str) -> MismatchError:
        return MismatchError(
            f"{name} has changed in Parameter Store since the stack {owner.name} was deployed, and an "
            "update would apply that change too. Deploy the stack yourself first."
        )

    for each in stack["Parameters"]:
        if "ResolvedValue" in each and (key := each["ParameterKey"]) != group.settings.stack_parameter:
            if not (now := read_parameter(scope, name := each["ParameterValue"])):
                raise MismatchError(
                    f"{key} of the stack {owner.name} names {name}, which is not in Parameter Store, so "
                    "CloudFormation refuses every update. Create the parameter again."
                )
            if now["Value"] != each["ResolvedValue"] and template.reaches_a_resource(key):
                raise changed(name)
    deployed = stack.get("LastUpdatedTime", stack["CreationTime"])
    for name in sorted(
        {name for each in (owner.group, *templates) for name in template.dynamic_parameters(each)}
    ):
        if not (now := read_parameter(scope, name)) or now["LastModifiedDate"] > deployed:
            raise changed(name)
