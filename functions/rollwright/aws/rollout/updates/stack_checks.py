"""Whether a stack's parameter can change one group's image, and nothing else.

The template tells before anything is written, so that `plan` can. The change set has the last word.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from rollwright.aws.rollout import preflight
from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.sole_holders import room_for_replacements
from rollwright.aws.rollout.stacks.owner import DIRECTLY, MismatchError, Owner, explained, owner_of
from rollwright.aws.rollout.stacks.parameter import image_parameter
from rollwright.aws.rollout.stacks.replacing import replacing_problem
from rollwright.aws.rollout.stacks.service_role import check_service_role
from rollwright.aws.rollout.stacks.side_effects import check_capacity, check_parameter_store
from rollwright.aws.rollout.stacks.update_policy import UpdatePolicy
from rollwright.aws.rollout.templates import versions
from rollwright.aws.rollout.templates.refs import LATEST, Ref, refs, slots
from rollwright.aws.rollout.updates.preferences import preferences
from rollwright.aws.session import Json
from rollwright.aws.stack_template import StackTemplate, UnknownValueError
from rollwright.errors import CloudError
from rollwright.model.operations import Operation
from rollwright.model.reasons import Reason

_IN_TEMPLATE = "/Properties/LaunchTemplateData/ImageId"
_IN_OVERRIDE = "/Properties/MixedInstancesPolicy/LaunchTemplate/Overrides/ImageId"
_LAUNCH_PROPERTIES = ("LaunchTemplate", "MixedInstancesPolicy")
_REFERENCES = ("ResourceReference", "ResourceAttribute")
_KEPT_IN_SERVICE = 50
"""The percentage that an update policy must keep, unless the group's owner asks for less."""


class Route(NamedTuple):
    stack: Json
    parameter: str
    image: str
    group: str
    templates: Collection[str]
    """This and `group` are logical ids."""
    policy: UpdatePolicy


def find_route(group: AwsGroup, operation: Operation) -> Route:
    """For an operation that changes no image, it is to the group's own. Raises MismatchError."""
    owner = _usable_owner(group)
    parameter, image = _parameter(group, operation, owner)
    templates = _path(owner.template, parameter, owner.group)
    _check_followers(group)
    policy = _update_policy(group, operation, owner)
    check_capacity(group, owner, policy)
    check_service_role(owner, policy, templates)
    check_parameter_store(group, owner, templates)
    return Route(owner.stack, parameter, image, owner.group, templates, policy)


def check_changes(route: Route, listed: Iterable[Json]) -> None:
    changes, own = list(listed), {route.group, *route.templates}
    causes, harmless = {"", route.parameter, *route.templates}, _dependants(own, changes)
    for change in changes:
        name = change["LogicalResourceId"]
        allowed = _LAUNCH_PROPERTIES if name == route.group else ("LaunchTemplateData",)
        others = [
            each["Target"].get("Name") or each["Target"]["Attribute"]
            for each in change.get("Details", ())
            if each["Target"].get("Name") not in allowed or _cause(each) not in causes
        ]
        if change["Action"] != "Modify" or name not in harmless:
            effect = f"{change['Action'].lower()} {name}"
        elif change.get("Replacement") == "True":
            effect = f"replace {name}"
        elif others and name in own:
            effect = f"change {others[0]} of {name} beyond its image"
        else:
            continue
        raise MismatchError(
            f"Setting {route.parameter} of the stack {route.stack['StackName']} would also {effect}. "
            f"Deploy that change yourself first, or {DIRECTLY}."
        )


def _cause(detail: Json) -> str:
    return str(detail.get("CausingEntity") or "").partition(".")[0]


def _dependants(names: set[str], changes: list[Json]) -> set[str]:
    """With what is listed only because it refers to one of these, in case that is replaced. None is."""

    def follows(detail: Json) -> bool:
        is_possible = detail.get("Evaluation") == "Dynamic" and detail.get("ChangeSource") in _REFERENCES
        return is_possible and _cause(detail) in names

    more = {c["LogicalResourceId"] for c in changes if c.get("Details") and all(map(follows, c["Details"]))}
    return names if more <= names else _dependants(names | more, changes)


def _usable_owner(group: AwsGroup) -> Owner:
    if not (stack := preflight.owning_stack(group)):
        raise MismatchError(f"No CloudFormation stack owns the group, so {DIRECTLY}.")
    name, status, reader = stack["StackName"], stack["StackStatus"], group.native.reader
    if stack.get("ParentId"):
        raise MismatchError(
            f"The group's stack {name} is nested. It can be updated only through its root stack, and doing "
            f"so reads every nested template again. Give the group a stack of its own, or {DIRECTLY}."
        )
    if status.endswith("_FAILED") or status == "ROLLBACK_COMPLETE":
        raise MismatchError(
            f"The group's stack {name} is in {status}, and cannot be updated. Repair the stack."
        )
    try:
        # The role may read a stack's events only if it may update the stack.
        reader.once(
            lambda: reader.aws.call("cloudformation", "describe_stack_events", StackName=stack["StackId"]),
            "stack access",
            stack["StackId"],
        )
        owner = owner_of(group)
    except CloudError as error:
        raise explained(error, stack) from None
    if not owner:
        raise MismatchError(f"The stack {name} no longer declares the group, so {DIRECTLY}.")
    if "AWS::LanguageExtensions" in owner.transforms:
        raise MismatchError(
            f"The group's stack {name} uses the AWS::LanguageExtensions transform, with which "
            "CloudFormation does not apply a new parameter value to the previous template. Do without the "
            f"transform, or {DIRECTLY}."
        )
    return owner


def _parameter(group: AwsGroup, operation: Operation, owner: Owner) -> tuple[str, str]:
    key = group.settings.stack_parameter
    if not (parameter := image_parameter(group)):
        known = (
            ", ".join(sorted(each["ParameterKey"] for each in owner.stack.get("Parameters", ()))) or "none"
        )
        raise MismatchError(
            f"The group's stack {owner.name} has no parameter {key}. Its parameters are: {known}. Correct "
            "the tag rollwright-stack-parameter."
        )
    swaps = preflight.swaps(group, operation) or {image.id: image.id for image in group.launches}
    if len(swaps) > 1:
        raise MismatchError(
            f"The group needs {len(swaps)} images changed, but the parameter {key} holds only one, so "
            f"{DIRECTLY}."
        )
    ((present, image),) = swaps.items()
    is_known = operation.reason == Reason.STACK_BEHIND or _was_rolled_directly(group)
    if parameter.image != present and not is_known:
        raise MismatchError(
            f"The group launches {present}, but {key} of the stack {owner.name} is {parameter.image}. Name "
            "the parameter that holds the group's image, or update the stack to match the group."
        )
    declared, value = (
        owner.template.document["Parameters"][key],
        parameter.spare_entry if parameter.entry else image,
    )
    if "AllowedValues" in declared or not _fits(declared.get("AllowedPattern", ".*"), value):
        raise MismatchError(
            f"{key} of the stack {owner.name} has a constraint that a new value, such as {value}, would not "
            f"meet. Take out its AllowedValues or AllowedPattern, or {DIRECTLY}."
        )
    return key, image


def _fits(pattern: str, value: str) -> bool:
    try:
        return re.fullmatch(pattern, value) is not None
    except re.error:
        # CloudFormation's patterns are Java's. The change set will tell.
        return True


def _was_rolled_directly(group: AwsGroup) -> bool:
    """Rollwright's own refreshes changed only the image, so the stack can catch up with those."""
    reader = group.native.reader
    wrote = record.wrote if (record := reader.records.groups.get(group.key)) else {}
    return all(
        ref.version in wrote.get(ref.template, ())
        or bool((version := reader.templates.version(ref)) and versions.is_ours(version))
        for ref in refs(group.native.asg)
    )


def _path(template: StackTemplate, parameter: str, own: str) -> set[str]:
    """The launch templates that carry the parameter to the group."""
    users = template.users_of(parameter)
    templates = {name for name, paths in users.items() if _IN_TEMPLATE in paths}
    for name, paths in users.items():
        if beyond := paths - {_IN_TEMPLATE, _IN_OVERRIDE if name == own else ""}:
            raise MismatchError(
                f"{parameter} is also used in {name}{min(beyond)}, and only the image may change. Give the "
                f"image a parameter of its own, or {DIRECTLY}."
            )
    followers = [template.users_of(f"{name}.LatestVersionNumber").keys() for name in templates]
    if others := sorted(set().union(*followers) - {own}):
        raise MismatchError(
            f"{parameter} also reaches {others[0]}, which would get the image before its turn. Give each "
            f"group its own launch template and parameter, or {DIRECTLY}."
        )
    if not users or not all(followers):
        raise MismatchError(
            f"{parameter} does not lead to {own} alone. Refer to it in the ImageId of the group's launch "
            "template only, and give the group that template's LatestVersionNumber."
        )
    return templates


def _check_followers(group: AwsGroup) -> None:
    for template in {slot.ref.template for slot in slots(group.native.asg) if not slot.image}:
        for asg in group.native.reader.users_of(template):
            if Ref(template, LATEST) in refs(asg) and (other := asg["AutoScalingGroupName"]) != group.name:
                raise MismatchError(
                    f"{other} follows $Latest of the same launch template, {template}, and would get the "
                    f"image before its turn. Pin {other} to a version number."
                )


def _update_policy(group: AwsGroup, operation: Operation, owner: Owner) -> UpdatePolicy:
    asg, subject = group.native.asg, f"The update policy of {owner.group}"
    try:
        policy = UpdatePolicy.of(owner.template, owner.declared)
    except UnknownValueError:
        raise MismatchError(
            f"{subject} has a value that Rollwright cannot resolve, so an update might take too many "
            f"instances out of service. Use plain values or parameters, or {DIRECTLY}."
        ) from None
    least = min(preferences(group, operation, skips=True)["MinHealthyPercentage"], _KEPT_IN_SERVICE)
    problem = policy.problem(asg["DesiredCapacity"], asg["MaxSize"], least)
    if problem := problem or replacing_problem(group, operation, policy):
        raise MismatchError(f"{subject} {problem}, or {DIRECTLY}.")
    room = room_for_replacements(group) if policy.replaces_instances else None
    old_first = policy.ends_old_first(asg["DesiredCapacity"], asg["MaxSize"])
    if room and not room.spare and not (room.is_freed and old_first):
        remedy = (
            "Have the update policy terminate an old instance first, as MinInstancesInService: 0 does, or "
        )
        raise MismatchError(
            f"{room.limit}, so the stack's update could not launch a replacement. "
            f"{remedy if room.is_freed else 'To go on, '}{room.other_remedy}."
        )
    return policy
