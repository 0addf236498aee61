"""Tells people before a group misses a deadline, and again when it has. Groups share one notice."""

from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

from rollwright.model.evidence import Priority
from rollwright.model.reasons import Decision, Reason
from rollwright.planner.ages import read_ages
from rollwright.planner.announcements import bulleted
from rollwright.planner.deadlines import Deadline, Limit, Risk, deadlines_of, risk_of
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View
from rollwright.policy.moments import in_utc
from rollwright.policy.values import spoken

_BETWEEN_NOTICES = timedelta(hours=6)
"""Of one kind and about one limit. An urgent warning does not wait."""
_COMING, _MISSED = "deadline", "overdue"


class _News(NamedTuple):
    group: GroupView
    deadline: Deadline
    risk: Risk


def tell_of_deadlines(view: View) -> None:
    if view.starts_nothing:
        return
    news: dict[tuple[str, Limit], list[_News]] = defaultdict(list)
    for group in view.groups.values():
        if group.absent and group.absent.reason is not Reason.UNREACHABLE:
            continue
        told: list[str] = []
        for deadline in deadlines_of(view, group) if group.settings.enrolled or group.absent else ():
            risk = risk_of(view, group, deadline)
            kind = _MISSED if view.now >= deadline.due else _COMING
            # A warning stands for as long as that deadline does, even if its obstacle comes and goes.
            earlier = group.told_of_deadlines.get(deadline.limit)
            if earlier and (risk or view.now >= deadline.due - (deadline.due - deadline.since) / 4):
                told.append(deadline.limit)
            if risk and earlier not in (kind, _MISSED):
                news[kind, deadline.limit].append(_News(group, deadline, risk))
        if not (group.absent or group.in_doubt):
            group.told_of_deadlines = {limit: group.told_of_deadlines[limit] for limit in told}
    for (kind, limit), found in sorted(news.items()):
        last = view.control.deadline_notices.get(f"{kind} {limit}")
        is_urgent = kind == _COMING and any(each.risk.is_urgent for each in found)
        if (is_urgent or not last or view.now - last >= _BETWEEN_NOTICES) and _are_confirmed(view, found):
            _tell(view, kind, limit, sorted(found, key=lambda each: (each.deadline.due, each.group.key)))


def _are_confirmed(view: View, found: list[_News]) -> bool:
    """Remembered launch times are read again. If that is refused, people are told what is remembered."""
    of_age = (each.group for each in found if each.deadline.limit is Limit.AGE and not each.group.absent)
    answers = [read_ages(view, group, Priority.START) for group in of_age]
    return not any(isinstance(each, Decision) and each.reason is Reason.DEFERRED for each in answers)


def _tell(view: View, kind: str, limit: Limit, found: list[_News]) -> None:
    view.control.deadline_notices = view.control.deadline_notices | {f"{kind} {limit}": view.now}
    groups, lines = [each.group for each in found], []
    for group, deadline, risk in found:
        group.told_of_deadlines = group.told_of_deadlines | {limit: kind}
        detail = f"{describe(view, group, deadline)} {risk.cause}"
        images = (deadline.release,) * bool(deadline.release)
        view.note(kind, detail, group, images=images, reason=str(limit), due=deadline.due)
        lines.append(f"{view.name(group)}: {detail}")
    who = f"{len(groups)} groups" if groups[1:] else view.name(groups[0])
    verb = "may miss" if kind == _COMING else "have missed" if groups[1:] else "has missed"
    title = f"{who} {verb} {'their' if groups[1:] else 'its'} {limit}"
    channels = {group.record.channel for group in groups}
    about: GroupView | str = groups[0] if not groups[1:] else channels.pop() if len(channels) == 1 else ""
    view.tell(kind, title, bulleted(lines), view.command("status", groups[0]), about=about, groups=groups)


def describe(view: View, group: GroupView, deadline: Deadline) -> str:
    """The deadline, in a sentence."""
    span, when = spoken(deadline.due - deadline.since), in_utc(deadline.due)
    is_past = deadline.due <= view.now
    if deadline.limit is Limit.AGE:
        return f"Its oldest instance {'passed' if is_past else 'passes'} the age limit of {span} on {when}."
    image = view.image_of(group.record.channel, deadline.release).label
    due = f"{'was' if is_past else 'is'} due on {when}"
    return f"{image} or a newer image {due}, {span} after it was published."
