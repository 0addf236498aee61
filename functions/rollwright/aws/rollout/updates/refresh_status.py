"""Finds an operation's instance refresh, reports on it, and stops it."""

import re
from datetime import datetime, timedelta

from msgspec import Raw
from msgspec.structs import replace

from rollwright.aws.rollout import preflight
from rollwright.aws.rollout.activities import refused_launch
from rollwright.aws.rollout.alarms import fired_alarms, firing_alarms
from rollwright.aws.rollout.groups import AwsGroup, read_group, remembering
from rollwright.aws.rollout.health import new_and_old
from rollwright.aws.rollout.scope import ACTIVE
from rollwright.aws.rollout.templates.refs import Ref, incarnation, refs
from rollwright.aws.rollout.updates import refresh
from rollwright.aws.rollout.updates.preferences import needs_close_watch, time_to_start
from rollwright.aws.rollout.updates.tokens import RefreshToken
from rollwright.aws.session import Json
from rollwright.errors import CloudError
from rollwright.model.health import GroupHealth, InstanceHealth
from rollwright.model.opaque import pack, unpack
from rollwright.model.operations import Kind, Operation
from rollwright.model.reasons import Blocker
from rollwright.model.updates import Cause, Problem, UpdateState, UpdateStatus

_LEAVES_WITHIN = timedelta(minutes=10)
"""A group begins to replace an unhealthy instance within this time, or else a refresh has to."""
_REMEMBERED = timedelta(minutes=15)
"""Beyond its time to start, how long an instance's last sighting as pending can matter."""
_BY_HAND = re.compile(r"user request|by (the )?user|manual", re.IGNORECASE)
_CAN_BE_STOPPED = ("Pending", "InProgress", "Baking")


def status(listed: AwsGroup, operation: Operation, token: RefreshToken, *, stopping: bool) -> UpdateStatus:
    """The status's token is a RefreshToken, even where the operation's is a stack's."""
    reader = listed.native.reader
    if token.incarnation != incarnation(listed.native.asg):
        # The group was deleted and made again, and the refresh went with it.
        return UpdateStatus(UpdateState.NOT_FOUND, listed, pack(token))
    if operation.in_place or not (found := _find(listed, token)):
        return _without_a_refresh(listed, operation, token)
    active = found["Status"] in ACTIVE
    ended = found.get("EndTime")
    is_current = active or (ended and reader.listed_after and ended < reader.listed_after)
    group = listed if is_current else read_group(reader, listed.name)
    token = replace(token, refresh=found["InstanceRefreshId"], pending=_pending(group, operation, token))
    began, preferences = found.get("StartTime", operation.created), token.preferences
    gave_up = not stopping and found["Status"] not in (*_CAN_BE_STOPPED, "Successful")
    # The alarms that the refresh watches itself are read only once it has given up.
    watched = preferences.get("AlarmSpecification", {}).get("Alarms", ())
    alarms = fired_alarms(group, began) if gave_up and watched else ()
    problem = _problem(group, operation, found, alarms) if gave_up else None
    goes_on = (
        found["Status"] in ("InProgress", "Baking") and not stopping and operation.kind is not Kind.ROLL_BACK
    )
    if goes_on and set(group.settings.refresh.alarms or ()).difference(watched):
        alarms = firing_alarms(group)
    new, old = None, tuple[InstanceHealth, ...]()
    if goes_on or (problem and problem.cause is not Cause.STOPPED_BY_OTHER):
        new, old = new_and_old(group, operation, began, token.pending if needs_close_watch(group) else None)
        new, token = replace(new, alarms=alarms), replace(token, stepped=_stepped(operation, token, new))
    reached = token.stepped and token.stepped + timedelta(seconds=preferences["InstanceWarmup"])
    at_rest = (
        reached
        and new
        and len(new.instances) <= max(operation.steps.sizes)
        and timedelta() < new.time - reached < operation.steps.time
    )
    at_checkpoint = preferences.get("CheckpointDelay", 3600) if "CheckpointPercentages" in preferences else 0
    replaces = found["Status"] in ("Pending", "InProgress") and not (stopping or at_rest)
    wrote = _wrote(group, operation, token, found)
    return UpdateStatus(
        UpdateState.RUNNING if active else UpdateState.ENDED,
        remembering(group, (Ref(*version) for version in wrote.items() if active)),
        pack(token),
        found.get("PercentageComplete", 0),
        found.get("StatusReason", ""),
        (problem,) if problem else (),
        new,
        old,
        step_reached=reached,
        longest_pause=timedelta(seconds=max(preferences.get("BakeTime", 0), at_checkpoint)),
        wrote=wrote,
        changes_soon=replaces and needs_close_watch(group),
    )


def after_update(group: AwsGroup, operation: Operation, since: timedelta, token: Raw) -> UpdateStatus:
    """The group launches the operation's images. It is refreshed only for instances that would keep others.

    The status has `token`, unless a refresh is the next step. Then it has that refresh's.
    """
    if operation.in_place or not group.lacking(operation.images):
        return UpdateStatus(UpdateState.ENDED, group, token, 100)
    if refresh.may_mend_itself(group, operation) and since < _LEAVES_WITHIN:
        words = "Rollwright waits for the group to replace the instances that failed."
        return UpdateStatus(UpdateState.RUNNING, group, token, words=words, changes_soon=True)
    prepared = preflight.stack_problem(group) or refresh.refresh_token(group, operation)
    if isinstance(prepared, Blocker):
        return UpdateStatus(UpdateState.RUNNING, group, token, words=prepared.detail)
    words = "The group's other instances are replaced next."
    soon = needs_close_watch(group)
    return UpdateStatus(UpdateState.READY_FOR_NEXT, group, pack(prepared), words=words, changes_soon=soon)


def stop(group: AwsGroup, operation: Operation, token: RefreshToken) -> None:
    # Neither call names a refresh, so make sure that the running one is still ours.
    if not (found := _find(group, token)):
        raise CloudError(f"AWS does not list the instance refresh of {group.name} yet.", transient=True)
    if found["Status"] not in _CAN_BE_STOPPED:
        return
    # AWS's own rollback keeps the refresh's gentle pace. Rollwright's is as fast as health allows.
    arrived = len(group.instances) - group.lacking(operation.images)
    is_far = arrived > max(2, group.size // 5) and bool(group.settings.channel)
    undoes = token.preferences["AutoRollback"] and found["Status"] != "Pending" and not is_far
    verb, options = ("rollback", {}) if undoes else ("cancel", {"WaitForTransitioningInstances": False})
    try:
        group.native.reader.aws.call(
            "autoscaling", f"{verb}_instance_refresh", AutoScalingGroupName=group.name, **options
        )
    except CloudError as error:
        # It has moved on since it was read, and the next pass sees to what.
        error.transient |= error.code == "ActiveInstanceRefreshNotFound"
        raise


def _without_a_refresh(listed: AwsGroup, operation: Operation, token: RefreshToken) -> UpdateStatus:
    reader = listed.native.reader
    if token.updated and not token.refresh:
        group = read_group(reader, listed.name)
        if not preflight.swaps(group, operation):
            found = after_update(group, operation, reader.aws.now() - operation.created, pack(token))
            kept = replace(unpack(found.token, RefreshToken), updated=True)
            return replace(found, token=pack(kept), wrote=_wrote(group, operation, token, {}))
    state = UpdateState.NOT_LISTED if token.refresh else UpdateState.NOT_FOUND
    return UpdateStatus(state, listed, pack(token), wrote=_wrote(listed, operation, token, {}))


def _find(group: AwsGroup, token: RefreshToken) -> Json | None:
    reader = group.native.reader
    if token.refresh:
        return next(iter(reader.refreshes(group.name, InstanceRefreshIds=[token.refresh])), None)
    ours = None
    for each in reader.refreshes(group.name, MaxRecords=10):
        if each["InstanceRefreshId"] == token.after:
            break
        alike = token.preferences.items() <= each.get("Preferences", {}).items()
        if alike and bool(each.get("DesiredConfiguration")) == token.desired:
            ours = each
    return ours


def _pending(group: AwsGroup, operation: Operation, token: RefreshToken) -> dict[str, float]:
    """When instances were last seen on their way into service. Their time to start runs only from then."""
    native, now = group.native, group.native.reader.aws.now().timestamp()
    if operation.kind is Kind.ROLL_BACK or not needs_close_watch(group):
        return {}
    oldest = now - time_to_start(native.asg, group.settings.refresh) - _REMEMBERED.total_seconds()
    earlier = {key: moment for key, moment in token.pending.items() if moment > oldest}
    coming = (each["InstanceId"] for each in native.instances if each["LifecycleState"].startswith("Pending"))
    return earlier | dict.fromkeys(coming, now)


def _stepped(operation: Operation, token: RefreshToken, new: GroupHealth) -> datetime | None:
    if len(new.instances) > max(operation.steps.sizes, default=0):
        return token.stepped
    times = (each.last_pending or each.launched for each in new.instances)
    return max(filter(None, (token.stepped, *times)), default=None)


def _problem(group: AwsGroup, operation: Operation, found: Json, fired: tuple[str, ...]) -> Problem:
    """Why AWS has given the refresh up. It says so only in free text."""
    state = found["Status"]
    reason = found.get("RollbackDetails", {}).get("RollbackReason") or found.get("StatusReason") or state
    if state.startswith("Cancel") or (state.startswith("Rollback") and _BY_HAND.search(reason)):
        return Problem(
            Cause.STOPPED_BY_OTHER, f"Someone stopped the instance refresh {found['InstanceRefreshId']}"
        )
    if fired:
        return Problem(Cause.ALARM, reason)
    if (message := refused_launch(group, operation.created, ("Failed", "Cancelled"))) is None:
        return Problem(Cause.UNRECOGNISED, reason)
    return Problem(Cause.CANNOT_LAUNCH, reason if message in reason else f"{reason} {message}")


def _wrote(group: AwsGroup, operation: Operation, token: RefreshToken, found: Json) -> dict[str, str]:
    """By template, the versions that have the operation's images."""
    native = group.native
    equal = {Ref.parse(ref).template: number for ref, number in token.equal_versions.items()}
    if not operation.kind.changes_image or operation.before == operation.images:
        return equal
    holder = found.get("DesiredConfiguration", {}) if token.desired else native.asg
    brought = {image.id for image in operation.images.values() if image not in operation.before.values()}
    summaries = ((ref, native.reader.templates.summary(ref)) for ref in refs(holder) if not ref.is_alias)
    return equal | {ref.template: ref.version for ref, each in summaries if each and each.image in brought}
