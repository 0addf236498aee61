"""An update that stands still at a step is called off when its group is to get an expedited image."""

from datetime import timedelta

from rollwright.model.operations import Blame, Failure, Kind, Operation
from rollwright.model.phases import Updating
from rollwright.model.reasons import Reason, wait
from rollwright.planner.gates import turn_in_wave
from rollwright.planner.group_view import GroupView
from rollwright.planner.pauses import pause_on
from rollwright.planner.relation import is_behind
from rollwright.planner.severity import objection_for
from rollwright.planner.updating import call_off
from rollwright.planner.view import View

_WORTH_A_RESTART = timedelta(minutes=15)
"""A pause no longer than this ends about as soon as the same image could be stopped and begun anew."""
_SOON = timedelta(seconds=1)


def make_way_for_expedited_image(view: View, group: GroupView) -> None:
    """A cloud fixes an update's pauses when it begins, so only a new update can have shorter ones."""
    phase = group.phase
    # Stopping a stack's update rolls the whole stack back.
    if not isinstance(phase, Updating) or group.settings.stack_parameter or group.percent is None:
        return
    operation = phase.operation
    if operation.kind is not Kind.ROLL or operation.expedited or operation.in_place:
        return
    if not any(view.control.tracks[wave.track].expedited for wave in group.waves):
        return
    # Only in its turn, or it could be left half updated if the expedited image fails elsewhere.
    waves = (wave for wave in group.waves if wave.release and not wave.state.done)
    waves = (w for w in waves if w.release and not objection_for(view, group, w, w.release))
    releases = (w.release for w in waves if w.state.canary == group.key or not turn_in_wave(view, group, w))
    lacking = (r for r in releases if r and (r.id in operation.releases or is_behind(view, group, r)))
    release = next((each for each in lacking if view.is_expedited(group, [each.id])), None)
    if not release or group.key in view.control.pins or pause_on(view, group):
        return
    if _is_in_the_way(view, group, operation, release.id):
        detail = f"The group makes way for {release.label}, which is expedited."
        call_off(view, group, Failure(Blame.ELSEWHERE, detail))
        group.effect, group.step, group.decision = None, None, wait(Reason.GOING_BACK, detail)
        view.note("overtaken", f"The running update is stopped. {detail}", group, operation)
        view.wake_in(_SOON)


def _is_in_the_way(view: View, group: GroupView, operation: Operation, release: str) -> bool:
    """Past its steps, an update is left to finish, unless all that is left is a long bake time."""
    if group.step is not None:
        return release not in operation.releases or operation.steps.time > _WORTH_A_RESTART
    bake_time = group.settings.refresh.bake_time if view.snapshot.cloud == "aws" else None
    return bool(bake_time and bake_time > _WORTH_A_RESTART) and not group.listed.lacking(operation.images)
