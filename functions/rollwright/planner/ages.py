"""Remembers when each group's oldest instance was launched, so that a settled sweep need not ask.

Replacing instances only makes a group younger, so a remembered time is never too late to act on. It is read
again before anything starts or anyone is told.
"""

from datetime import timedelta

from msgspec import structs

from rollwright.model.ages import LaunchTimes, Oldest
from rollwright.model.evidence import Priority, ReadAges
from rollwright.model.reasons import Decision, Reason
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import LAG
from rollwright.planner.view import View

_READ_AGAIN_AFTER = timedelta(hours=6)
"""For groups whose instances may have changed. It finds an old instance that someone has attached."""


def note_ages(view: View, groups: list[GroupView]) -> None:
    last = view.control.ages_read
    is_time = not view.snapshot.skipped and (not last or view.now - last >= _READ_AGAIN_AFTER)
    answers = []
    for group in groups:
        limit, known = group.settings.max_instance_age, group.record.oldest
        if not limit:
            group.record.oldest = None
            continue
        if known and known.limit != limit:
            group.record.oldest = known = structs.replace(known, limit=timedelta(seconds=limit.whole_seconds))
        if group.operation or group.in_doubt:
            continue
        may_have_changed = not known or not known.members or known.members != group.listed.members
        if not known or known.outdated or (is_time and may_have_changed):
            answers.append(read_ages(view, group, Priority.SOAK))
        if times := ages_just_read(view, group):
            _remember(view, group, times, timedelta(seconds=limit.whole_seconds))
    is_cut_short = any(isinstance(each, Decision) and each.reason is Reason.DEFERRED for each in answers)
    if is_time and answers and not is_cut_short:
        view.control.ages_read = view.now


def read_ages(view: View, group: GroupView, priority: Priority) -> LaunchTimes | Decision:
    return view.read(ReadAges(group.key, priority), LaunchTimes)


def ages_just_read(view: View, group: GroupView) -> LaunchTimes | None:
    """If this pass has read them. It asks for nothing."""
    found = view.snapshot.evidence.get(ReadAges(group.key, Priority.SOAK).key)
    return found if isinstance(found, LaunchTimes) else None


def _remember(view: View, group: GroupView, times: LaunchTimes, limit: timedelta) -> None:
    known = group.record.oldest
    if known and not known.outdated and view.now - known.since < LAG:
        # This answer may be older than the last, and show instances that have been replaced.
        return
    replaceable, spared = (min(each, default=None) for each in (times.replaceable, times.spared))
    found = Oldest(limit, view.now, replaceable, spared, group.listed.members)
    if not known or found != structs.replace(known, since=view.now):
        group.record.oldest = found
