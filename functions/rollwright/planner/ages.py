"""Remembers when each group's oldest instance was launched, so that a settled sweep need not ask.

Replacing instances only makes a group younger, so a remembered time can bring a renewal forward but not
delay it. The time is read again before a renewal starts or a notice is sent.
"""

from datetime import timedelta

from msgspec import structs

from rollwright.model.ages import LaunchTimes, Oldest
from rollwright.model.evidence import Evidence, NoTime, Priority, ReadAges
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
        if not (setting := group.settings.max_instance_age):
            group.record.oldest = None
            continue
        if _must_be_read(group, is_time=is_time):
            answers.append(read_ages(view, group, Priority.SOAK))
        _remember(view, group, timedelta(seconds=setting.whole_seconds))
    is_cut_short = any(isinstance(each, Decision) and each.reason is Reason.DEFERRED for each in answers)
    if is_time and answers and not is_cut_short:
        view.control.ages_read = view.now


def read_ages(view: View, group: GroupView, priority: Priority) -> LaunchTimes | Decision:
    return view.read(ReadAges(group.key, priority), LaunchTimes)


def answer_on_ages(view: View, group: GroupView) -> Evidence | None:
    """The launch times or why there are none, if this pass has asked. This asks for nothing."""
    return view.snapshot.evidence.get(ReadAges(group.key, Priority.SOAK).key)


def may_show_replaced_instances(view: View, group: GroupView) -> bool:
    """The remembered times may be from before an update. The loop then looks again.

    That is so for a minute after the update, and during it if there was no time to read them.
    """
    if group.operation and isinstance(answer_on_ages(view, group), NoTime):
        return True
    oldest = group.record.oldest
    return bool(oldest and oldest.updated and not view.has_lasted(oldest.updated))


def _must_be_read(group: GroupView, *, is_time: bool) -> bool:
    known = group.record.oldest
    if not known or known.updated:
        return True
    if known.members and known.members == group.listed.members:
        return False
    # No renewal would come due for a group that was empty, or for an instance that is no longer spared.
    return is_time or bool(known.spared or (group.listed.size and not known.replaceable))


def _remember(view: View, group: GroupView, limit: timedelta) -> None:
    known, times = group.record.oldest, answer_on_ages(view, group)
    if isinstance(times, LaunchTimes):
        replaceable, spared = (min(each, default=None) for each in (times.replaceable, times.spared))
        updated = known.updated if known and known.updated and view.now - known.updated < LAG else None
        group.record.oldest = Oldest(limit, replaceable, spared, group.listed.members, updated)
    elif known and known.limit != limit:
        group.record.oldest = structs.replace(known, limit=limit)
