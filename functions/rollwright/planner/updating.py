"""The phases of an operation: Starting, Updating, Verifying and Stopping.

Each function moves the group on and returns None, or leaves it in its phase and returns why.
"""

from datetime import datetime
from typing import Any, TypeVar

from msgspec import structs

from rollwright.model.effects import Advance, Stop
from rollwright.model.evidence import Priority, ReadUpdate
from rollwright.model.images import labels, releases_of
from rollwright.model.operations import Blame, Failure, Kind, Operation
from rollwright.model.phases import Active, Starting, Stopping, Updating, Verifying
from rollwright.model.reasons import Decision, Reason, wait
from rollwright.model.updates import UpdateState, UpdateStatus
from rollwright.planner import blame, steps
from rollwright.planner.closing import Conclusion, close
from rollwright.planner.failures import Failed
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import SOON
from rollwright.planner.pauses import pause_on
from rollwright.planner.second_tries import sits_out_an_outage
from rollwright.planner.stalls import watch_progress
from rollwright.planner.trials import judge_operation
from rollwright.planner.unread import judge_unread
from rollwright.planner.verifying import VERIFYING, result_of
from rollwright.planner.view import View

P = TypeVar("P", bound=Active)

_DOING = {
    Kind.ROLL: "Rolling to {images}",
    Kind.ROLL_BACK: "Going back to {images}",
    Kind.REFRESH: "Replacing instances",
    Kind.RETAG: "Retagging instances",
}


def follow_update(
    view: View, group: GroupView, phase: Starting | Updating, failures: list[Failed]
) -> Decision | None:
    if isinstance(status := _read_status(view, group, phase), Decision):
        if not isinstance(found := judge_unread(view, group, phase.operation, status), Failure):
            return found
        failures.append(Failed(group, found, phase.operation))
        call_off(view, group, found)
        return None
    state = blame.state_of(status, phase.operation, view.now)
    if _has_failed(view, group, status, failures):
        return None
    if state is UpdateState.NOT_FOUND:
        return _unless_lost(view, group, status)
    if isinstance(phase, Starting):
        group.move(_next(view, group, Updating))
    elif state is UpdateState.ENDED:
        group.move(_next(view, group, Verifying))
    elif state is UpdateState.READY_FOR_NEXT and _is_called_off(view, group):
        close(view, group, status, Conclusion.ABANDONED)
    elif is_recalled(view, group):
        failure = Failure(Blame.ELSEWHERE, "The image is quarantined.")
        failures.append(Failed(group, failure, phase.operation))
        call_off(view, group, failure)
    else:
        operation = _phase(group).operation
        group.step = steps.present_step(group, operation, status)
        if state is UpdateState.READY_FOR_NEXT or (
            state is UpdateState.AT_STEP and steps.is_over(view, operation, status)
        ):
            group.effect = Advance(group.key, operation)
        elif group.step is not None and status.step_reached and state is UpdateState.RUNNING:
            steps.watch_its_end(view, operation, status.step_reached)
        return _stay(view, group, status, _in_progress(phase, status, group.step))
    return None


def verify(view: View, group: GroupView, phase: Verifying, failures: list[Failed]) -> Decision | None:
    """Done means that healthy instances run the target, and not that the cloud says so."""
    if isinstance(status := _read_status(view, group, phase), Decision):
        return status
    state = blame.state_of(status, phase.operation, view.now)
    if _has_failed(view, group, status, failures):
        return None
    if state is UpdateState.NOT_FOUND:
        return _unless_lost(view, group, status)
    if state in (UpdateState.READY_FOR_NEXT, UpdateState.AT_STEP):
        group.move(_next(view, group, Updating))
        return None
    match found := result_of(view, group, phase) if state is UpdateState.ENDED else VERIFYING:
        case Decision():
            return _stay(view, group, status, found)
        case Failure():
            failures.append(Failed(group, found, phase.operation))
            close(view, group, status, Conclusion.ABANDONED)
        case Conclusion():
            close(view, group, status, found)
    return None


def follow_stop(view: View, group: GroupView, phase: Stopping) -> Decision | None:
    if isinstance(status := _read_status(view, group, phase), Decision):
        return status
    state = blame.state_of(status, phase.operation, view.now)
    if state is UpdateState.NOT_FOUND:
        return _unless_lost(view, group, status)
    if state not in (UpdateState.RUNNING, UpdateState.AT_STEP):
        close(view, group, status, Conclusion.ABANDONED)
        return None
    if not phase.sent:
        group.effect = Stop(group.key, _phase(group).operation)
    return _stay(view, group, status, _being_undone(phase))


def withhold_step_if_called_off(view: View, group: GroupView) -> None:
    """Its next step was planned before this pass's failures were known. The next pass ends the operation."""
    # An update that is in its steps has changed the group already, and is seen through to its end.
    is_next = isinstance(group.effect, Advance) and group.step is None
    if (is_next and _is_called_off(view, group)) or is_recalled(view, group):
        group.effect = None
        view.wake_in(SOON)


def is_recalled(view: View, group: GroupView) -> bool:
    """Its update would go on spreading an image that is quarantined."""
    phase = group.phase
    is_rolling = isinstance(phase, Updating) and phase.operation.kind is Kind.ROLL
    return is_rolling and bool(view.control.quarantine.keys() & _phase(group).operation.releases)


def call_off(view: View, group: GroupView, failure: Failure) -> None:
    """Have the group's operation stopped. The caller sees to the consequences of the failure."""
    if not isinstance(group.phase, Stopping):
        group.move(_next(view, group, Stopping, failure=failure))


def _phase(group: GroupView) -> Starting | Updating | Verifying | Stopping:
    assert isinstance(group.phase, Active)
    return group.phase


def _next(view: View, group: GroupView, kind: type[P], **fields: Any) -> P:
    phase = _phase(group)
    carried: dict[str, Any] = {"interrupted": phase.interrupted, "missing_since": phase.missing_since}
    return kind(operation=phase.operation, since=view.now, all_ran=phase.all_ran, **carried, **fields)


def _read_status(view: View, group: GroupView, phase: Active) -> UpdateStatus | Decision:
    if isinstance(phase, Stopping):
        read = ReadUpdate(group.key, Priority.WAY_BACK, phase.operation, stopping=True, stop_sent=phase.sent)
    else:
        read = ReadUpdate(group.key, Priority.UPDATE, phase.operation)
    if isinstance(status := view.read(read, UpdateStatus), Decision):
        return status
    # The inventory may have kept a mistagged group in its wave, and the adapter does not know of that.
    keeps_its_wave = status.group.settings.problem and group.settings.problem
    group.see(structs.replace(status.group, settings=group.settings) if keeps_its_wave else status.group)
    record = group.record
    record.cache, record.restore = status.group.cache, status.group.restore
    for template, version in status.wrote.items():
        record.wrote = record.wrote | {template: sorted({*record.wrote.get(template, ()), version})}
        record.wrote_at = phase.operation.created
    is_missing = blame.state_of(status, phase.operation, view.now) is UpdateState.NOT_FOUND
    group.move(
        structs.replace(
            _phase(group),
            operation=structs.replace(phase.operation, token=status.token),
            missing_since=(phase.missing_since or view.now) if is_missing else None,
            all_ran=_all_ran(view, group, phase),
        )
    )
    return status


def _all_ran(view: View, group: GroupView, phase: Active) -> datetime | None:
    """An instance that has been ended, and not yet replaced, does not count as running the image."""
    operation, listed = phase.operation, group.listed
    others = group.instances_not_on(releases_of(operation.images))
    if others or not operation.kind.changes_image:
        return None
    return phase.all_ran or (view.now if listed.instances and not listed.missing else None)


def _has_failed(view: View, group: GroupView, status: UpdateStatus, failures: list[Failed]) -> bool:
    """Whether the update has failed. If so, the operation is stopped or closed."""
    phase = _phase(group)
    refused = phase.refused and blame.judge_refusal(phase.refused, view.now)
    if not (failure := refused or _judge(view, group, phase.operation, status)):
        return False
    failures.append(Failed(group, failure, phase.operation))
    given_up = status.state is UpdateState.ENDED and status.problems
    if phase.missing_since or given_up:
        close(view, group, status, Conclusion.NEVER_BEGAN if phase.missing_since else Conclusion.ABANDONED)
    else:
        call_off(view, group, failure)
    return True


def _judge(view: View, group: GroupView, operation: Operation, status: UpdateStatus) -> Failure | None:
    goes_on = all(problem.since for problem in status.problems)
    if (
        operation.kind is Kind.ROLL_BACK
        and goes_on
        and (sits_out_an_outage(view, group) or not status.schedule)
    ):
        # A rollback has no better image to try. So failing instances end it only on a cloud that would
        # otherwise try for ever, and not in what may be an outage.
        status = structs.replace(status, new_instances=None, schedule=None)
    of_instances = None
    if new := status.new_instances:
        ours = structs.replace(new, instances=tuple(each for each in new.instances if not each.foreign))
        in_a_step = steps.present_step(group, operation, status) is not None
        of_instances = judge_operation(
            view, group, operation, ours, status.old_instances, in_a_step=in_a_step
        )
    return blame.judge_update(status, operation, of_instances, view.now)


def _unless_lost(view: View, group: GroupView, status: UpdateStatus) -> Decision | None:
    """A start whose reply was lost may take a moment to show, and may have come long after the intent."""
    phase = _phase(group)
    assert phase.missing_since
    if view.has_lasted(phase.missing_since):
        close(view, group, status, Conclusion.NEVER_BEGAN)
        return None
    waiting = _being_undone(phase) if isinstance(phase, Stopping) else _in_progress(phase, status)
    return _stay(view, group, status, waiting)


def _stay(view: View, group: GroupView, status: UpdateStatus, decision: Decision) -> Decision:
    group.percent = status.percent
    if status.changes_soon:
        view.wake_in(SOON)
    return watch_progress(view, group, _phase(group), status, decision)


def _in_progress(phase: Active, status: UpdateStatus, step: int | None = None) -> Decision:
    doing = _DOING[phase.operation.kind].format(images=labels(phase.operation.images))
    sentences = f"{doing}: {status.percent}%.", steps.describe_step(phase.operation, step), status.words
    return wait(Reason.IN_PROGRESS, " ".join(filter(None, sentences)))


def _being_undone(phase: Stopping) -> Decision:
    return wait(Reason.GOING_BACK, f"The {phase.operation.kind} is being undone. {phase.failure.detail}")


def _is_called_off(view: View, group: GroupView) -> bool:
    """Whether to end the operation between steps. A pause ends a roll only until the group has its image."""
    operation = _phase(group).operation
    if not group.settings.enrolled:
        return True
    if operation.kind is Kind.RETAG:
        return bool(group.settings.problem or pause_on(view, group))
    if operation.kind is not Kind.ROLL or group.releases.intersection(operation.releases):
        return False
    suspects = {release for release, each in view.control.suspects.items() if each.group != group.key}
    return bool(
        pause_on(view, group) or (suspects | view.control.quarantine.keys()) & set(operation.releases)
    )
