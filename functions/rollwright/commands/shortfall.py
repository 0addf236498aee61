"""Whether the groups that a command was to move can move, judged by the pass that follows it."""

from rollwright.commands.command import Command
from rollwright.commands.reports import Report
from rollwright.commands.subjects import Subject
from rollwright.model.reasons import Action, Reason
from rollwright.notices.suggestions import joined
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import wait_or_hold
from rollwright.planner.relation import coming_from
from rollwright.planner.severity import groups_kept_from, objection_to
from rollwright.planner.view import View
from rollwright.policy.model import Mode


def with_shortfall(
    report: Report, command: Command, subject: Subject, view: View, members: list[GroupView]
) -> Report:
    """Adds `failed`, and says why, if some cannot."""
    if command.action == "rollback" or command.passed is False:
        what, meant = "going back", [member for member in members if member.must_leave]
        held = [member for member in meant if not member.can_go_on]
    elif command.action == "expedite" or (command.action in ("retry", "pin") and subject.group):
        is_for_all_waves = command.action == "expedite"
        what, meant = "moving", [m for m in members if m.due or (is_for_all_waves and coming_from(view, m))]
        refused = _refused_an_expedited_image(view).intersection(members if is_for_all_waves else ())
        held = [*refused.union(member for member in meant if _is_held(view, member))]
    else:
        return report
    # While it sees earlier updates through, `mode: observe` still takes groups back.
    if meant and view.policy.mode is Mode.OBSERVE and not (view.starts_nothing and what == "going back"):
        problem = f"Groups not {what} until the policy's mode is apply: {len(meant)}."
    elif held:
        problem = f"Groups that are held, and so not {what}: {len(held)}."
    else:
        return report
    return report | {"failed": True, "message": joined(report["message"], problem)}


def _refused_an_expedited_image(view: View) -> set[GroupView]:
    """By `max_severity`. A wave that passes an image over holds no group, so no decision shows it."""
    return {
        group
        for wave in view.waves
        for release in wave.by_rank
        if release.id in view.control.tracks[wave.track].expedited
        if (objection := objection_to(view, wave, release.id)) and objection.finding
        for group in groups_kept_from(view, [wave], release)
    }


def _is_held(view: View, member: GroupView) -> bool:
    """Now, or once its turn comes. A pause is someone's choice, and no shortfall."""
    decision, listed = member.decision, member.listed
    if not decision or decision.reason is Reason.PAUSED:
        return False
    if member.due:
        return decision.action is Action.HOLD
    # A hold that keeps it off an older image ends when a newer one is due.
    blockers = (wait_or_hold(each, view.now) for each in (listed.image_blocker, listed.blocker) if each)
    return any(each.action is Action.HOLD for each in (*blockers, *([] if member.avoids else [decision])))
