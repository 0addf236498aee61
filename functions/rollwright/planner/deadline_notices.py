"""Tells people before a group misses a deadline, and again when it has. Groups share one notice."""

from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

from rollwright.model.ages import Told
from rollwright.model.evidence import Priority
from rollwright.model.reasons import Reason
from rollwright.planner.ages import read_ages
from rollwright.planner.announcements import bulleted
from rollwright.planner.deadlines import (
    Deadline,
    Limit,
    Risk,
    deadlines_of,
    describe,
    is_known_to_be_missed,
    may_be_about_replaced_instances,
    risk_of,
)
from rollwright.planner.group_view import GroupView
from rollwright.planner.misses import can_be_judged_afresh, note_deadline, note_misses
from rollwright.planner.view import View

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
    for group in filter(_is_judged, view.groups.values()):
        deadlines = deadlines_of(view, group) if group.settings.enrolled or group.absent else []
        note_misses(view, group, deadlines)
        for deadline in deadlines:
            kind = _MISSED if is_known_to_be_missed(view, group, deadline) else _COMING
            is_past_when_last_seen = group.absent and deadline.limit in group.past_since
            if is_past_when_last_seen or _last_word(view, group, deadline) in (kind, _MISSED):
                continue
            risk = risk_of(view, group, deadline)
            if risk and not may_be_about_replaced_instances(view, group, deadline):
                news[kind, deadline.limit].append(_News(group, deadline, risk))
        _forget_what_is_over(view, group, deadlines)
    for (kind, limit), found in sorted(news.items()):
        last = view.control.deadline_notices.get(f"{kind} {limit}")
        is_urgent = kind == _COMING and any(each.risk.is_urgent for each in found)
        if is_urgent or not last or view.now - last >= _BETWEEN_NOTICES:
            # The pass is planned again with these answers, so people hear of no instance that has gone.
            for group in (each.group for each in found if limit is Limit.AGE and not each.group.absent):
                read_ages(view, group, Priority.START)
            _tell(view, kind, limit, sorted(found, key=lambda each: (each.deadline.due, each.group.key)))


def _is_judged(group: GroupView) -> bool:
    """An unreachable group is judged by its record. A group that the next pass will read waits for that."""
    if group.absent:
        return group.absent.reason is Reason.UNREACHABLE
    return not (group.in_doubt and group.decision and group.decision.reason is Reason.SETTLING)


def _last_word(view: View, group: GroupView, deadline: Deadline) -> str:
    """The kind of the notice that people have had about this deadline, if any.

    A notice also serves for the deadlines that follow within a tenth of the limit, and `overdue` for as long
    as the group stays overdue. Otherwise each instance, or each day's image, would bring its own.
    """
    if not (told := group.told_of_deadlines.get(deadline.limit)):
        return ""
    is_still_overdue = told.kind == _MISSED and deadline.due <= view.now
    return told.kind if is_still_overdue or deadline.due <= told.due + deadline.span / 10 else ""


def _forget_what_is_over(view: View, group: GroupView, deadlines: list[Deadline]) -> None:
    if not group.told_of_deadlines:
        return
    kept = {deadline.limit for deadline in deadlines if _last_word(view, group, deadline)}
    group.told_of_deadlines = {
        limit: told
        for limit, told in group.told_of_deadlines.items()
        if limit in kept or not can_be_judged_afresh(group, Limit(limit))
    }


def _tell(view: View, kind: str, limit: Limit, found: list[_News]) -> None:
    view.control.deadline_notices = view.control.deadline_notices | {f"{kind} {limit}": view.now}
    groups, lines = [each.group for each in found], []
    for group, deadline, risk in found:
        group.told_of_deadlines = group.told_of_deadlines | {limit: Told(kind, deadline.due)}
        if kind == _COMING:
            note_deadline(view, group, kind, deadline, risk.cause)
        lines.append(f"{view.name(group)}: {describe(view, group, deadline)} {risk.cause}")
    who = f"{len(groups)} groups" if groups[1:] else view.name(groups[0])
    verb = "may miss" if kind == _COMING else "have missed" if groups[1:] else "has missed"
    title = f"{who} {verb} {'their' if groups[1:] else 'its'} {limit}"
    channels = {group.record.channel for group in groups}
    about: GroupView | str = groups[0] if not groups[1:] else channels.pop() if len(channels) == 1 else ""
    view.tell(
        kind,
        title,
        bulleted(lines),
        view.command("status", groups[0]),
        about=about,
        groups=groups,
        limit=str(limit),
    )
