"""The group has an image that failed in it, or that an operator rolled back."""

from collections.abc import Collection

from msgspec import structs

from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.groups import InstanceState
from rollwright.model.health import GroupHealth, Result
from rollwright.model.images import labels
from rollwright.model.operations import Kind
from rollwright.model.reasons import Decision, Reason, hold
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import new_and_old
from rollwright.planner.proposals import Proposal, new_operation
from rollwright.planner.view import ASKED, View
from rollwright.planner.way_back import way_back, why_no_way_back


def note_if_it_has_left(group: GroupView) -> None:
    if group.avoids and group.releases.isdisjoint(group.must_leave):
        group.hold = structs.replace(group.avoids, must_leave=False)


def propose_rollback(view: View, group: GroupView) -> Proposal | Decision | None:
    if not (avoids := group.avoids) or not avoids.must_leave:
        return None
    if not (images := way_back(view, group, avoids.releases)):
        return hold(Reason.NO_WAY_BACK, f"{why_no_way_back(group)} {avoids.detail}")
    if (health := view.read(ReadHealth(group.key, Priority.WAY_BACK), GroupHealth)) is ASKED:
        return ASKED
    idle = 0
    # In a group that was ill beforehand, a check may refuse by design instances that are at work.
    if isinstance(health, GroupHealth) and not group.record.illness:
        idle = _serving_nothing(health, avoids.releases)
    operation = new_operation(
        view, group, Kind.ROLL_BACK, Reason.GOING_BACK, images, group.launches, idle=idle
    )
    return Proposal(group, operation, f"The group rolls back to {labels(images)}.")


def _serving_nothing(health: GroupHealth, leaving: Collection[str]) -> int:
    """Of the instances on these releases. One that may only be starting is worth no more than a new one."""
    return sum(
        instance.state is not InstanceState.HEALTHY
        or any(signal.result is not Result.UNKNOWN for signal in instance.signals)
        for instance in new_and_old(health, leaving)[0]
        if instance.state is not None
    )
