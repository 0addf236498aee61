"""The group has an instance that is close to its `max_instance_age`."""

from datetime import datetime, timedelta
from itertools import takewhile

from rollwright.model.ages import LaunchTimes
from rollwright.model.evidence import Priority
from rollwright.model.images import labels
from rollwright.model.operations import Kind
from rollwright.model.reasons import Action, Decision, Reason, hold, wait
from rollwright.planner.ages import answer_on_ages, may_show_replaced_instances, read_ages
from rollwright.planner.gates import edits_have_settled
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import remedy_for_gone_image
from rollwright.planner.proposals import Proposal, new_operation
from rollwright.planner.renewals import due_renewal, renewal_of
from rollwright.planner.view import View
from rollwright.policy.values import spoken


def propose_renewal(view: View, group: GroupView) -> Proposal | Decision | None:
    found = _renewal(view, group) if group.settings.max_instance_age else None
    if isinstance(found, Decision) and found.action is Action.HOLD:
        # A roll that waits may give the group its decision, and a warning must name this cause.
        group.obstacles[Reason.TOO_OLD] = found
    return found


def _renewal(view: View, group: GroupView) -> Proposal | Decision | None:
    if not (oldest := group.record.oldest):
        unread = read_ages(view, group, Priority.SOAK)
        return unread if isinstance(unread, Decision) else None
    if not (renewal := due_renewal(view, group)) or not oldest.replaceable:
        return None
    if group.avoids and group.avoids.reason == Reason.REFRESH_FAILED:
        # A newer image has lifted the hold for its own roll, which waits. The same renewal would fail again.
        return hold(Reason.REFRESH_FAILED, group.avoids.detail)
    if may_show_replaced_instances(view, group):
        return wait(
            Reason.SETTLING,
            "The group's update ended just now. Rollwright waits a minute for the list of instances to "
            "catch up.",
        )
    if not group.listed.reversible:
        age = f"The group's oldest instance is {spoken(view.now - oldest.replaceable)} old"
        remedy = remedy_for_gone_image(group)
        return hold(
            Reason.IMAGE_GONE, f"{age}, and cannot be replaced: {labels(group.launches)} is gone. {remedy}"
        )
    if group.record.unapplied and (settling := edits_have_settled(view, group)):
        return settling
    # The launch times are read only by the last gates, and then the pass is planned again.
    answer = answer_on_ages(view, group)
    times = answer.replaceable if isinstance(answer, LaunchTimes) else (oldest.replaceable,)
    before = _youngest_to_go(view, group, times, oldest.limit) + timedelta(seconds=1)
    operation = new_operation(
        view, group, Kind.REFRESH, Reason.TOO_OLD, group.launches, launched_before=before
    )
    detail = (
        f"The group's old instances are replaced, because its max_instance_age is {spoken(oldest.limit)}."
    )
    detail += f" New instances get {labels(group.launches)}, which the group now launches." * group.is_mixed
    return Proposal(group, operation, detail, waits_for_an_image_until=renewal.stops_waiting)


def _youngest_to_go(view: View, group: GroupView, times: tuple[datetime, ...], limit: timedelta) -> datetime:
    """Instances that would be due within a tenth of the limit go too, so that one update serves them all."""
    soon = view.now + limit / 10
    return max(takewhile(lambda launched: renewal_of(view, group, launched, limit).starts <= soon, times))
