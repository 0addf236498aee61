"""Changes a group's image through its stack: a change set, the update, then a refresh if one is needed.

The change set and both requests carry a name made from the operation's id, so a step can be repeated, and the
stack's events tell our update from anyone else's.
"""

import re
from datetime import datetime, timedelta
from itertools import dropwhile, takewhile
from typing import Any

from msgspec.structs import replace

from rollwright.aws.rollout import preflight
from rollwright.aws.rollout.activities import refused_launch
from rollwright.aws.rollout.alarms import fired_alarms, firing_alarms
from rollwright.aws.rollout.draining import draining_problem
from rollwright.aws.rollout.groups import AwsGroup, read_group
from rollwright.aws.rollout.health import new_and_old
from rollwright.aws.rollout.stacks.owner import MismatchError, explained
from rollwright.aws.rollout.stacks.parameter import image_parameter
from rollwright.aws.rollout.stacks.replacing import slow_start_problem
from rollwright.aws.rollout.templates.refs import incarnation
from rollwright.aws.rollout.updates import change_set, refresh, refresh_status
from rollwright.aws.rollout.updates.pace import pace_problem, weight_problem
from rollwright.aws.rollout.updates.preferences import needs_close_watch, steps_of
from rollwright.aws.rollout.updates.stack_checks import Route, find_route
from rollwright.aws.rollout.updates.tokens import RefreshToken, StackToken
from rollwright.aws.session import Json
from rollwright.errors import CloudError
from rollwright.model.evidence import Prepared
from rollwright.model.opaque import pack, unpack
from rollwright.model.operations import Kind, Operation
from rollwright.model.reasons import Blocker, Reason
from rollwright.model.steps import NO_STEPS
from rollwright.model.updates import Cause, Problem, UpdateState, UpdateStatus
from rollwright.policy.aws import Protected

_CLOCKS_DIFFER = timedelta(minutes=2)
_FAILED_CHECKS = re.compile(r"signal|health", re.IGNORECASE)
# Our earlier attempt, or another update of the stack, came first. The next pass sees which.
_OVERTAKEN = (
    "AlreadyExistsException",
    "TokenAlreadyExistsException",
    "InvalidChangeSetStatus",
    "ChangeSetNotFound",
)


def obstacle(group: AwsGroup, operation: Operation) -> Blocker | None:
    try:
        route = find_route(group, operation)
    except MismatchError as error:
        return Blocker(Reason.STACK_MISMATCH, str(error))
    return _first_problem(group, operation) or _route_problem(group, operation, route)


def _first_problem(group: AwsGroup, operation: Operation) -> Blocker | None:
    checks = preflight.in_place_problem if _replaces_nothing(group, operation) else preflight.first_problem
    return checks(group, operation)


def _replaces_nothing(group: AwsGroup, operation: Operation) -> bool:
    """It moves to a copy of the image that the instances run, and the stack leaves them alone."""
    if operation.reason != Reason.IMAGE_GONE or group.lacking(operation.images):
        return False
    try:
        return not find_route(group, operation).policy.replaces_instances
    except MismatchError:
        return False


def _route_problem(group: AwsGroup, operation: Operation, route: Route) -> Blocker | None:
    """Where the stack's own policy replaces no instance, Rollwright's refresh follows the update."""
    is_stop_or_rollback = operation.kind is Kind.ROLL_BACK
    if route.policy.refresh is not None and not is_stop_or_rollback and (problem := weight_problem(group)):
        return problem
    if route.policy.protected is Protected.REFRESH:
        return draining_problem(group, operation, spares_none=True)
    if route.policy.replaces_instances or _replaces_nothing(group, operation):
        return None
    return pace_problem(group, operation)


def prepare(group: AwsGroup, operation: Operation) -> Blocker | Prepared:
    checked = _first_problem(group, operation) or refresh.refresh_token(group, operation)
    if isinstance(checked, Blocker):
        return checked
    parameter = image_parameter(group)
    if parameter and [parameter.image] == list(preflight.swaps(group, operation).values()):
        # Only the group lacks the image, and CloudFormation makes no update that changes nothing.
        return refresh.prepare(group, operation)
    try:
        route = find_route(group, operation)
    except MismatchError as error:
        if operation.kind is Kind.ROLL_BACK:
            return _going_back_directly(group, operation, str(error))
        return Blocker(Reason.STACK_MISMATCH, str(error))
    if problem := _route_problem(group, operation, route):
        return problem
    if why := slow_start_problem(group, operation, route.policy):
        return _trying_again_directly(group, operation, route, why)
    steps = NO_STEPS if route.policy.replaces_instances else steps_of(group, operation)
    return Prepared(pack(StackToken(route.stack["StackId"])), steps=steps)


def _trying_again_directly(
    group: AwsGroup, operation: Operation, route: Route, why: str
) -> Blocker | Prepared:
    """A refresh can wait for a slow instance. The stack would go on before there was a verdict."""
    if isinstance(prepared := refresh.prepare(group, operation), Blocker):
        return prepared._replace(
            detail=f"{why} Until then the image's second try needs an instance refresh. {prepared.detail}"
        )
    return replace(
        prepared,
        left_to_do="The image's second try uses an instance refresh, and does not update the group's stack. "
        f"{why}\n\nIf the image passes, make that change and give the group a longer `refresh.warmup`. "
        f"Then have the stack's next deployment resolve {route.parameter} to {route.image}, or it may "
        "bring the older image back.",
    )


def _going_back_directly(group: AwsGroup, operation: Operation, why: str) -> Blocker | Prepared:
    """A stack that is out of line with its group is the lesser harm, beside a group on a bad image."""
    if isinstance(prepared := refresh.prepare(group, operation), Blocker):
        return prepared
    if (parameter := image_parameter(group)) and parameter.names_our_entry:
        # The cleanup puts the image into that entry.
        return prepared
    images = " and ".join(preflight.swaps(group, operation).values())
    return replace(
        prepared,
        left_to_do="The group rolls back by instance refresh, so its stack still names the bad image. "
        f"Set the parameter {group.settings.stack_parameter} to {images} in the stack's next deployment, "
        "or that deployment may bring the bad image back. Rollwright sets the parameter as soon as the "
        f"stack can be updated.\n\nRollwright could not update the stack: {why}",
    )


def status(group: AwsGroup, operation: Operation, token: StackToken, *, stopping: bool) -> UpdateStatus:
    return replace(_status(group, operation, token, stopping=stopping), through_stack=True)


def _status(group: AwsGroup, operation: Operation, token: StackToken, *, stopping: bool) -> UpdateStatus:
    if token.refresh:
        found = refresh_status.status(group, operation, token.refresh, stopping=stopping)
        is_unsent = found.state is UpdateState.NOT_FOUND and token.refresh.incarnation == incarnation(
            group.native.asg
        )
        # The stack set the version, so it is no drift for a rollout to answer for.
        return replace(
            _with_refresh(found, token),
            state=UpdateState.READY_FOR_NEXT if is_unsent else found.state,
            wrote={},
            changes_soon=needs_close_watch(group) if is_unsent else found.changes_soon,
        )
    reader, events = group.native.reader, _our_events(group, operation)
    if not events:
        return _before_the_update(group, operation, token)
    last = next(event for event in reversed(events) if _is_of_stack(event))
    if last["ResourceStatus"] == "UPDATE_COMPLETE":
        found = _after_the_update(read_group(reader, group.name), operation, token, last["Timestamp"])
        # The stack's update is over and no refresh has begun, so there is nothing to stop.
        return replace(found, state=UpdateState.ENDED) if stopping else found
    problem = None if stopping else _problem(group, operation, events)
    is_judged = not (stopping or (problem and problem.cause is Cause.STOPPED_BY_OTHER))
    facts: dict[str, Any] = {"problems": (problem,) if problem else ()}
    if is_judged:
        # A rolling update without signals would go on through the whole group, and it watches no alarm.
        new, old = new_and_old(group, operation, began := events[0]["Timestamp"])
        alarms = fired_alarms(group, began) if problem else firing_alarms(group)
        facts |= {"new_instances": replace(new, alarms=alarms), "old_instances": old}
    if _is_final(last):
        return UpdateStatus(UpdateState.ENDED, read_group(reader, group.name), operation.token, **facts)
    percent = 100 - 100 * group.lacking(operation.images) // max(1, len(group.instances))
    words, soon = (
        f"The group's stack {last['StackName']} is in {last['ResourceStatus']}.",
        not (problem or stopping),
    )
    return UpdateStatus(
        UpdateState.RUNNING, group, operation.token, percent, words, changes_soon=soon, **facts
    )


def advance(group: AwsGroup, operation: Operation, token: StackToken) -> StackToken:
    if token.refresh:
        if preflight.swaps(group, operation):
            raise MismatchError(
                "The group's image was changed again before its instances could be refreshed."
            )
        return replace(token, refresh=refresh.start(group, operation, token.refresh))
    if preflight.stack_problem(group):
        return token
    try:
        return change_set.take_step(group, operation, token)
    except (MismatchError, CloudError) as error:
        if isinstance(error, CloudError) and error.transient:
            raise
        if isinstance(error, CloudError) and error.code in _OVERTAKEN:
            return token
        change_set.discard(group, operation)
        stack = preflight.owning_stack(group)
        raise explained(error, stack) if stack and isinstance(error, CloudError) else error from None


def stop(group: AwsGroup, operation: Operation, token: StackToken) -> None:
    if token.refresh:
        refresh_status.stop(group, operation, token.refresh)
        return
    # The call names no update, so make sure that the running one is still ours.
    statuses = {event["ResourceStatus"] for event in _our_events(group, operation) if _is_of_stack(event)}
    if statuses == {"UPDATE_IN_PROGRESS"}:
        change_set.call(
            group,
            operation,
            "cancel_update_stack",
            ClientRequestToken=f"{change_set.name_of(operation)}-cancel",
        )


def _with_refresh(found: UpdateStatus, token: StackToken) -> UpdateStatus:
    return replace(found, token=pack(replace(token, refresh=unpack(found.token, RefreshToken))))


def _before_the_update(group: AwsGroup, operation: Operation, token: StackToken) -> UpdateStatus:
    try:
        found = change_set.call(
            group, operation, "describe_change_set", ChangeSetName=change_set.name_of(operation)
        )
    except CloudError as error:
        if error.code != "ChangeSetNotFound":
            raise
        found = {}
    if not found or found["ExecutionStatus"] == "OBSOLETE":
        # It was never made, or another update overtook it. Either way the operation is planned afresh.
        return UpdateStatus(UpdateState.NOT_FOUND, group, operation.token, changes_soon=True)
    created = pack(replace(token, created=True))
    if isinstance(foreign := refresh.refresh_token(group, operation), Blocker):
        return UpdateStatus(UpdateState.RUNNING, group, created, words=foreign.detail, blocker=foreign)
    ready = found["Status"] == "FAILED" or found["ExecutionStatus"] == "AVAILABLE"
    state = UpdateState.READY_FOR_NEXT if ready else UpdateState.RUNNING
    return UpdateStatus(
        state, group, created, words="CloudFormation is creating the change set.", changes_soon=True
    )


def _after_the_update(
    group: AwsGroup, operation: Operation, token: StackToken, ended: datetime
) -> UpdateStatus:
    if preflight.swaps(group, operation):
        problem = Problem(
            Cause.NO_EFFECT, "The stack was updated, but the group launches another image", ended
        )
        return UpdateStatus(
            UpdateState.RUNNING, group, operation.token, problems=(problem,), changes_soon=True
        )
    found = refresh_status.after_update(
        group, operation, group.native.reader.aws.now() - ended, operation.token
    )
    return _with_refresh(found, token) if found.state is UpdateState.READY_FOR_NEXT else found


def _our_events(group: AwsGroup, operation: Operation) -> list[Json]:
    """From the start of our update to its end, oldest first. A cancellation's events have its own token."""
    every = group.native.reader.aws.items(
        "cloudformation", "describe_stack_events", "StackEvents", StackName=change_set.stack_id(operation)
    )
    recent = list(takewhile(lambda event: event["Timestamp"] >= operation.created - _CLOCKS_DIFFER, every))
    ours = []
    for event in dropwhile(
        lambda event: event.get("ClientRequestToken") != change_set.name_of(operation), reversed(recent)
    ):
        ours.append(event)
        if _is_final(event):
            break
    return ours


def _is_of_stack(event: Json) -> bool:
    return bool(event.get("PhysicalResourceId") == event["StackId"])


def _is_final(event: Json) -> bool:
    return _is_of_stack(event) and not event["ResourceStatus"].endswith("_IN_PROGRESS")


def _problem(group: AwsGroup, operation: Operation, events: list[Json]) -> Problem | None:
    """Why CloudFormation has given the update up, if it has. It says so only in free text."""
    wrong = (e for e in events if "FAILED" in e["ResourceStatus"] or "ROLLBACK" in e["ResourceStatus"])
    if not (first := next(wrong, None)):
        return None
    reason, stack = first.get("ResourceStatusReason", ""), events[0]["StackName"]
    if re.search(r"user initiated|update cancelled", reason, re.IGNORECASE):
        return Problem(Cause.STOPPED_BY_OTHER, f"Someone cancelled the update of the stack {stack}")
    words = f"The update of the stack {stack} failed: {reason.rstrip('.')}."
    if (message := refused_launch(group, operation.created, ("Failed",))) is not None:
        return Problem(Cause.CANNOT_LAUNCH, f"{words} {message}".strip())
    return Problem(Cause.UNHEALTHY if _FAILED_CHECKS.search(reason) else Cause.UNRECOGNISED, words)
