"""The phases of an operation: Starting, Updating, Verifying and Stopping.

Each function moves the group on and returns None, or leaves it in its phase and returns why.
"""

from datetime import timedelta
from typing import Any, TypeVar

from msgspec import structs

from rollwright.model.effects import Advance, Stop
from rollwright.model.evidence import Priority, ReadHealth, ReadUpdate
from rollwright.model.health import GroupHealth
from rollwright.model.images import labels, releases_of
from rollwright.model.operations import Failure, Kind
from rollwright.model.phases import Active, Starting, Stopping, Updating, Verifying
from rollwright.model.reasons import Decision, Reason, wait
from rollwright.model.updates import UpdateState, UpdateStatus
from rollwright.planner import blame
from rollwright.planner.closing import Conclusion, close
from rollwright.planner.failures import Failed
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import tally
from rollwright.planner.patience import TO_VERIFY
from rollwright.planner.pauses import pause_on
from rollwright.planner.stalls import watch_progress
from rollwright.planner.view import View

P = TypeVar("P", bound=Active)

_SOON = timedelta(seconds=20)
_DOING = {
    Kind.ROLL: "Rolling to {images}",
    Kind.ROLL_BACK: "Going back to {images}",
    Kind.REFRESH: "Replacing instances",
    Kind.RETAG: "Retagging instances",
}
_VERIFYING = wait(Reason.VERIFYING, "The update has ended, and its instances are not ready yet.")


def follow_update(
    view: View, group: GroupView, phase: Starting | Updating, failures: list[Failed]
) -> Decision | None:
    if isinstance(status := _read_status(view, group, phase), Decision):
        return status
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
    else:
        if state is UpdateState.READY_FOR_NEXT:
            group.effect = Advance(group.key, _phase(group).operation)
        return _stay(view, group, status, _in_progress(phase, status))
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
    if state is UpdateState.READY_FOR_NEXT:
        group.move(_next(view, group, Updating))
        return None
    match found := _result(view, group, phase) if state is UpdateState.ENDED else _VERIFYING:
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
    if state is not UpdateState.RUNNING:
        close(view, group, status, Conclusion.ABANDONED)
        return None
    if not phase.sent:
        group.effect = Stop(group.key, _phase(group).operation)
    return _stay(view, group, status, _being_undone(phase))


def withhold_step_if_called_off(view: View, group: GroupView) -> None:
    """Its next step was planned before this pass's failures were known. The next pass ends the operation."""
    if isinstance(group.effect, Advance) and _is_called_off(view, group):
        group.effect = None
        view.wake_in(_SOON)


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
    return kind(operation=phase.operation, since=view.now, **carried, **fields)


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
    is_missing = blame.state_of(status, phase.operation, view.now) is UpdateState.NOT_FOUND
    group.move(
        structs.replace(
            _phase(group),
            operation=structs.replace(phase.operation, token=status.token),
            missing_since=(phase.missing_since or view.now) if is_missing else None,
        )
    )
    return status


def _has_failed(view: View, group: GroupView, status: UpdateStatus, failures: list[Failed]) -> bool:
    """If it has, the group is moved on."""
    phase = _phase(group)
    refused = phase.refused and blame.judge_refusal(phase.refused, view.now)
    if not (failure := refused or blame.judge_update(status, phase.operation.kind, view.now)):
        return False
    failures.append(Failed(group, failure, phase.operation))
    given_up = status.state is UpdateState.ENDED and status.problems
    if phase.missing_since or given_up:
        close(view, group, status, Conclusion.NEVER_BEGAN if phase.missing_since else Conclusion.ABANDONED)
    else:
        call_off(view, group, failure)
    return True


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
        view.wake_in(_SOON)
    return watch_progress(view, group, _phase(group), status, decision)


def _in_progress(phase: Active, status: UpdateStatus) -> Decision:
    doing = _DOING[phase.operation.kind].format(images=labels(phase.operation.images))
    return wait(Reason.IN_PROGRESS, f"{doing}: {status.percent}%. {status.words}".strip())


def _being_undone(phase: Stopping) -> Decision:
    return wait(Reason.GOING_BACK, f"The {phase.operation.kind} is being undone. {phase.failure.detail}")


def _is_called_off(view: View, group: GroupView) -> bool:
    """Between two steps, what would have kept it from starting ends it, unless its image has arrived."""
    operation = _phase(group).operation
    if not group.settings.enrolled:
        return True
    if operation.kind is Kind.RETAG:
        return bool(group.settings.problem or pause_on(view, group))
    if operation.kind is not Kind.ROLL or group.releases.intersection(operation.releases):
        return False
    return bool(pause_on(view, group) or view.control.quarantine.keys() & operation.releases)


def _result(view: View, group: GroupView, phase: Verifying) -> Conclusion | Failure | Decision:
    """What an update that has ended came to, or why that cannot be told yet."""
    operation, listed, late = phase.operation, group.listed, view.now - phase.since >= TO_VERIFY
    if operation.kind is Kind.RETAG:
        return Conclusion.DONE
    if operation.kind is Kind.REFRESH:
        same = group.fingerprint == operation.applies
        left = sum(instance.stale and not instance.spared for instance in listed.instances) if same else 0
    elif releases_of(group.launches) != releases_of(operation.images):
        return Conclusion.SUPERSEDED if late else _VERIFYING
    else:
        left = listed.lacking(operation.images)
    if left:
        return blame.judge_leftovers(left) if late else _VERIFYING

    if isinstance(health := view.read(ReadHealth(group.key, Priority.UPDATE), GroupHealth), Decision):
        return health
    counted = tally(health.instances, health.time)
    if late and counted.undecided and not counted.serving:
        # They get the time that their owner allows. But a failed instance's replacement gets that time
        # anew, which could go on for ever.
        read = ReadHealth(group.key, Priority.UPDATE, operation.created)
        if isinstance(all_along := view.read(read, GroupHealth), Decision):
            return all_along
        late = bool(tally(all_along.instances, all_along.time, operation.created).failing)
    if failure := blame.judge_result(health, listed.size, out_of_time=late):
        return failure
    return Conclusion.DONE if counted.serving or not listed.size else _VERIFYING
