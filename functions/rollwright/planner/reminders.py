"""One notice a day, of everything that has been waiting for people."""

from datetime import timedelta

from rollwright.model.control import Stage
from rollwright.model.reasons import Action, Reason
from rollwright.planner.announcements import commands_for, decision_lines
from rollwright.planner.checks import missing_checks
from rollwright.planner.group_view import GroupView
from rollwright.planner.pauses import pauses_over
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView

_EVERY = timedelta(days=1)
_LISTED = 10
_ON_A_GOOD_IMAGE = (Reason.IMAGE_FAILED, Reason.ROLLED_BACK, Reason.TOO_SEVERE)
"""The group is back from a bad image or is kept from one, and takes the next one by itself."""


def remind(view: View) -> None:
    if view.snapshot.skipped or view.starts_nothing:
        return
    control = view.control
    waves = [wave for wave in view.waves if wave.state.stage in (Stage.APPROVAL, Stage.CHECK, Stage.BLOCKED)]
    waves = [wave for wave in waves if wave.release and not _is_soaking(wave)]
    groups = [group for group in view.groups.values() if _needs_a_person(view, group)]
    if not (waves or groups):
        # A closed window hides a hold, and does not end it.
        is_hidden = any(group.stall and not group.stall.waits for group in view.groups.values())
        # So does a refresh of the only group that could be the canary, for a wave that needs approval.
        decisions = filter(None, (group.decision for group in view.groups.values()))
        is_hidden = is_hidden or any(each.reason is Reason.NEEDS_APPROVAL for each in decisions)
        control.remind_from = control.remind_from if is_hidden else None
        return
    control.remind_from = control.remind_from or view.now
    if view.now - control.remind_from < _EVERY:
        return
    control.remind_from = view.now
    counts = [
        f"{len(each)} {noun}{'s' * (len(each) > 1)}"
        for noun, each in (("wave", waves), ("group", groups))
        if each
    ]
    title = f"Still waiting for you on {view.now:%Y-%m-%d}: {' and '.join(counts)}"
    body = "\n".join(filter(None, (*map(_line, waves[:_LISTED]), decision_lines(view, groups))))
    commands = [command for wave in waves[:_LISTED] for command in commands_for(view, wave)]
    view.tell("reminder", title, body, *commands, view.command("status"), groups=groups)


def _is_soaking(wave: WaveView) -> bool:
    """A check may take as long as the canary's soak, and delay nothing."""
    return wave.state.stage is Stage.CHECK and not wave.state.proven


def _needs_a_person(view: View, group: GroupView) -> bool:
    decision = group.decision
    assert decision
    if decision.reason is Reason.PAUSED:
        is_endless = group.settings.paused or not all(pause.until for pause in pauses_over(view, group))
        return is_endless and bool(group.due or group.record.unapplied or group.told_of_deadlines)
    if decision.reason in _ON_A_GOOD_IMAGE:
        return bool(group.must_leave)
    return group.waits_for_a_remedy or (
        decision.action is Action.HOLD and decision.reason is not Reason.NO_PROOF
    )


def _line(wave: WaveView) -> str:
    assert wave.release
    needs = {
        Stage.APPROVAL: "needs approval for",
        Stage.CHECK: f"needs a result from {', '.join(missing_checks(wave))} in",
        Stage.BLOCKED: "has no group that can test it in",
    }
    return f"- {wave.release.label} {needs[wave.state.stage]} {wave.title}."
