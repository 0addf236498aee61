"""Starts an instance refresh."""

import time

from msgspec.structs import replace

from rollwright.aws.rollout import preflight
from rollwright.aws.rollout.groups import AwsGroup, Native, read_group
from rollwright.aws.rollout.images.amis import is_launchable
from rollwright.aws.rollout.scope import ACTIVE
from rollwright.aws.rollout.stacks.direct import old_first_percentages, old_first_problem
from rollwright.aws.rollout.templates import aliases, cleanup, covers, versions
from rollwright.aws.rollout.templates.read import VersionSummary
from rollwright.aws.rollout.templates.refs import (
    LATEST,
    Ref,
    configuration,
    incarnation,
    refs,
    slots,
    versions_run,
)
from rollwright.aws.rollout.updates.pace import pace_problem
from rollwright.aws.rollout.updates.preferences import needs_close_watch, preferences, steps_of
from rollwright.aws.rollout.updates.tokens import RefreshToken
from rollwright.aws.session import Json
from rollwright.errors import CloudError
from rollwright.model.evidence import Prepared
from rollwright.model.groups import InstanceState
from rollwright.model.opaque import pack
from rollwright.model.operations import Kind, Operation
from rollwright.model.reasons import Blocker, Reason

_TO_BE_SEEN = 2
"""Seconds for a template version that EC2 has just made to show to Auto Scaling."""


def obstacle(group: AwsGroup, operation: Operation) -> Blocker | None:
    if operation.in_place:
        return preflight.in_place_problem(group, operation)
    problem = preflight.first_problem(group, operation) or pace_problem(group, operation)
    return problem or old_first_problem(group, operation)


def prepare(group: AwsGroup, operation: Operation) -> Blocker | Prepared:
    token = obstacle(group, operation) or refresh_token(group, operation)
    if isinstance(token, Blocker):
        return token
    prepared = Prepared(pack(token), steps=steps_of(group, operation), changes_soon=needs_close_watch(group))
    if not (preflight.swaps(group, operation) or token.equal_versions):
        return prepared
    reader, templates = group.native.reader, preflight.templates_to_clone(group, operation)
    shared = aliases.aliases_to_save(reader, group.name, templates) | cleanup.leave_to(
        reader, group.name, templates
    )
    return replace(prepared, shared=shared)


def refresh_token(group: AwsGroup, operation: Operation) -> Blocker | RefreshToken:
    native = group.native
    last = native.reader.last_refresh(group.name)
    if last.get("Status") in ACTIVE:
        detail = (
            f"Someone else's instance refresh, {last['InstanceRefreshId']}, is running. Rollwright "
            "continues when that refresh has ended."
        )
        return Blocker(Reason.FOREIGN_UPDATE, detail, last.get("StartTime", native.reader.aws.now()))
    comparable = bool(slots(native.asg)) and not group.image_parameter and not _selects_by_attributes(native)
    # Neither a group's tags nor an instance's age is among the things that are matched.
    is_matched = operation.tags is None and not operation.launched_before
    skips = comparable and is_matched and not _differs_by_an_override(group, operation)
    if operation.in_place:
        return RefreshToken(incarnation(native.asg), "", {"SkipMatching": True}, False, {})
    swaps = comparable and bool(preflight.swaps(group, operation))
    equal_versions = _equal_versions_in_use(group, operation) if skips else {}
    way_back = all(is_launchable(native.reader.amis.raw(image.id)) for image in group.launches)
    chosen = preferences(group, operation, skips=skips)
    chosen |= old_first_percentages(group, operation, chosen)
    chosen["AutoRollback"] = swaps and way_back and operation.kind is Kind.ROLL
    # Where skipping is not supported, AWS says to leave the parameter out.
    if comparable:
        chosen["SkipMatching"] = skips
    after = last.get("InstanceRefreshId", "")
    return RefreshToken(incarnation(native.asg), after, chosen, swaps or bool(equal_versions), equal_versions)


def start(listed: AwsGroup, operation: Operation, token: RefreshToken) -> RefreshToken:
    reader = listed.native.reader
    group = read_group(reader, listed.name)
    if (group.settings, group.launches) != (listed.settings, listed.launches):
        raise CloudError(f"{group.name} has just been changed, so nothing was started.", transient=True)
    request: Json = {"AutoScalingGroupName": group.name}
    if preflight.swaps(group, operation) or token.equal_versions:
        changed = _with_images(group, operation, token)
        if token.desired:
            request["DesiredConfiguration"] = changed
        else:
            _send(group, "update_auto_scaling_group", request | changed, names_versions=True)
    replaces_all = not token.preferences.get("SkipMatching") and not token.desired
    if operation.in_place or (replaces_all and not token.updated and may_mend_itself(group, operation)):
        return replace(token, updated=True)
    try:
        request["Preferences"] = token.preferences
        reply = _send(
            group, "start_instance_refresh", request, names_versions="DesiredConfiguration" in request
        )
    except CloudError as error:
        # It may be our own, from an attempt whose reply was lost.
        error.transient |= error.code == "InstanceRefreshInProgress"
        raise
    return replace(token, refresh=reply["InstanceRefreshId"])


def may_mend_itself(group: AwsGroup, operation: Operation) -> bool:
    """Whether every instance that has to go back is starting or unhealthy, so the group may replace it."""
    staying = tuple(
        each for each in group.instances if each.state in (InstanceState.HEALTHY, InstanceState.RESERVE)
    )
    return operation.kind is Kind.ROLL_BACK and not replace(group, instances=staying).lacking(
        operation.images
    )


def _send(group: AwsGroup, operation: str, request: Json, *, names_versions: bool) -> Json:
    """EC2 is eventually consistent, so a request that may name a new version gets a second try."""
    aws = group.native.reader.aws
    try:
        return aws.call("autoscaling", operation, **request)
    except CloudError as error:
        if not (names_versions and error.code == "ValidationError"):
            raise
    time.sleep(_TO_BE_SEEN)
    return aws.call("autoscaling", operation, **request)


def _differs_by_an_override(group: AwsGroup, operation: Operation) -> bool:
    """Skip matching compares templates, versions and instance types, and may not see an override's image."""
    if any(slot.image for slot, _ in preflight.slots_to_change(group, operation)):
        return True
    overridden = {slot.ref.template for slot in slots(group.native.asg) if slot.image}
    launched = {launch.image for launch in group.native.launches}
    return any(
        instance.get("ImageId") not in launched and any(ref.template in overridden for ref in refs(instance))
        for instance in (group.native.instances if overridden else ())
    )


def _selects_by_attributes(native: Native) -> bool:
    """Such a group takes no desired configuration, and its refresh cannot skip or roll back."""
    launched = (
        native.reader.templates.version(slot.ref) for slot in slots(native.asg) if not slot.instance_type
    )
    in_template = any(
        version and version["LaunchTemplateData"].get("InstanceRequirements") for version in launched
    )
    return in_template or any(slot.by_attributes for slot in slots(native.asg))


def _equal_versions_in_use(group: AwsGroup, operation: Operation) -> dict[str, str]:
    """For each version that needs no other image, an identical one that more of the instances run.

    A refresh skips by the version's number, so it would replace those for nothing.
    """
    native = group.native
    # Rollwright may update only a group in a channel, and leaves this one's version to its stack.
    if not group.settings.channel or group.settings.stack_parameter:
        return {}
    templates, equal_versions = native.reader.templates, {}
    cloned = {slot.ref for slot, _ in preflight.slots_to_change(group, operation) if not slot.image}
    for ref in {slot.ref for slot in slots(native.asg)} - cloned:
        if not (own := templates.summary(ref)):
            continue
        running = versions_run((i for i in native.instances if i.get("ImageId") == own.image), ref.template)
        for number, count in running.most_common():
            # It is read, because a remembered one may have been deleted.
            other = templates.version(Ref(ref.template, str(number))) if count > running[own.number] else None
            if other and VersionSummary.of(other["LaunchTemplateData"]).content == own.content:
                equal_versions[str(Ref(ref.template, str(own.number)))] = str(number)
                break
    return equal_versions


def _with_images(group: AwsGroup, operation: Operation, token: RefreshToken) -> Json:
    """The group's configuration, on versions that have the new images."""
    reader, swaps = group.native.reader, preflight.swaps(group, operation)
    numbers = {Ref.parse(ref): number for ref, number in token.equal_versions.items()}
    choices = list(preflight.versions_for(group, operation))
    cloned = {choice.ref.template for choice in choices if not choice.equal_version}
    if unenrolled := aliases.unenrolled_follower(reader, group.name, cloned, [LATEST]):
        raise CloudError(unenrolled.detail, transient=True)
    aliases.pin(reader, group.name, {choice.ref.template for choice in choices})
    histories = {c.ref.template: list(reader.templates.histories[c.ref.template]) for c in choices}
    cleared = {template: covers.launched(reader, history) for template, history in histories.items()}
    for choice in choices:
        version = choice.equal_version or versions.create(reader, choice.base, choice.image, operation.id)
        if not choice.equal_version:
            histories[choice.ref.template].insert(0, version)
        pinned = Ref(choice.ref.template, str(choice.number))
        numbers[choice.ref] = numbers[pinned] = str(version["VersionNumber"])
    for template, history in histories.items():
        covers.cover(reader, history, cleared[template], operation.id)
    return configuration(
        reader.asgs[group.name], lambda ref: numbers.get(ref, ref.version), lambda i: swaps.get(i, i)
    )
