"""Records in the history when a group falls past a deadline, and when it is within the limit again."""

from rollwright.model.evidence import Priority
from rollwright.planner.ages import read_ages
from rollwright.planner.deadlines import (
    Deadline,
    Limit,
    describe,
    is_known_to_be_missed,
    may_be_about_replaced_instances,
    risk_of,
)
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View


def note_misses(view: View, group: GroupView, deadlines: list[Deadline]) -> None:
    """Notices are sent in batches, but an auditor needs every miss, however short."""
    past = {deadline.limit: deadline for deadline in deadlines if deadline.due <= view.now}
    for limit, deadline in past.items():
        if limit in group.past_since or may_be_about_replaced_instances(view, group, deadline):
            continue
        if is_known_to_be_missed(view, group, deadline):
            if limit is Limit.AGE:
                # The pass is planned again with the answer, so an instance that has gone is not recorded.
                read_ages(view, group, Priority.START)
            risk = risk_of(view, group, deadline)
            note_deadline(view, group, "overdue", deadline, risk.cause if risk else "")
            group.past_since = group.past_since | {limit: deadline.due}
    for name, due in group.past_since.items():
        if name not in past and can_be_judged_afresh(group, Limit(name)):
            view.note(
                "overdue-ended", f"The group is no longer past its {name}.", group, reason=name, due=due
            )
            group.past_since = {key: time for key, time in group.past_since.items() if key != name}


def can_be_judged_afresh(group: GroupView, limit: Limit) -> bool:
    """A miss does not end during an update or a failed read, or it could begin again and count twice."""
    is_unread = limit is Limit.PATCH and any(wave.catalogue.problem for wave in group.waves)
    return not (group.absent or group.operation or is_unread)


def note_deadline(view: View, group: GroupView, event: str, deadline: Deadline, cause: str) -> None:
    images = (deadline.release,) * bool(deadline.release)
    detail = f"{describe(view, group, deadline)} {cause}".strip()
    view.note(event, detail, group, images=images, reason=str(deadline.limit), due=deadline.due)
