"""The group's state machine. `advance` moves a group on for as far as the evidence takes it."""

from rollwright.model.phases import (
    Active,
    Idle,
    Soak,
    Soaked,
    Soaking,
    Starting,
    Stopping,
    Updating,
    Verifying,
)
from rollwright.model.reasons import Decision
from rollwright.planner.changes import notice_changes
from rollwright.planner.failures import Failed, without_a_second_try
from rollwright.planner.group_view import GroupView
from rollwright.planner.inventory import doubt_reading
from rollwright.planner.soaking import watch_soak
from rollwright.planner.updating import follow_stop, follow_update, verify
from rollwright.planner.view import View
from rollwright.planner.watching import watch


def advance(view: View, group: GroupView) -> list[Failed]:
    """Returns what has failed. A group that gets a decision here is offered no new work in this pass."""
    failures: list[Failed] = []
    if not group.operation and (doubt := doubt_reading(view, group)):
        group.decision, group.in_doubt = doubt, True
        return failures
    notice_changes(view, group)
    group.effect = None
    while True:
        before = group.phase
        group.decision = _step(view, group, failures)
        if type(group.phase) is type(before) or isinstance(before, Soak):
            break
        if not isinstance(group.phase, Active):
            # The operation is over, and the status read has shown the group as it is now.
            group.record.reading = group.reading(view.now)
            notice_changes(view, group)
    group.in_doubt = group.decision is not None and not group.operation
    return failures


def _step(view: View, group: GroupView, failures: list[Failed]) -> Decision | None:
    match phase := group.phase:
        case Idle():
            failures += without_a_second_try(group)
            watch(view, group, failures)
            return None
        case Starting() | Updating():
            return follow_update(view, group, phase, failures)
        case Verifying():
            return verify(view, group, phase, failures)
        case Stopping():
            return follow_stop(view, group, phase)
        case Soaking() | Soaked():
            return watch_soak(view, group, phase, failures)
