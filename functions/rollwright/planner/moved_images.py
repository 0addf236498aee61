"""Who changed a group's image: an ordinary deployment of its stack, or a person."""

from datetime import datetime, timedelta

from msgspec import structs

from rollwright.model.evidence import Priority, ReadStack, StackState
from rollwright.model.images import labels, releases_of
from rollwright.model.reasons import Action, Decision, Reason
from rollwright.planner.failures import hold_back, tell_of_second_return
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import moved_images
from rollwright.planner.patience import wait_or_hold
from rollwright.planner.view import View

_SEEN_WITHIN = timedelta(minutes=15)
"""A deployment that ended longer than this before the change was seen did not make it."""


def trace_images(view: View, group: GroupView) -> Decision | None:
    """It asks once for each change, so that a later deployment cannot claim a person's emergency fix.

    A decision says that the answer has yet to come.
    """
    record, launched = group.record, sorted(releases_of(group.launches))
    if not (moved := moved_images(group)):
        record.traced = []
        _notice_stack_catching_up(view, group)
    if not moved or not group.listed.in_stack or record.traced == launched or group.must_leave:
        return None
    # An operator who cancelled an update has not asked for the way back.
    avoids = group.avoids if group.avoids and group.avoids.reason != Reason.CANCELLED else None
    left = {*view.control.quarantine, *(avoids.releases if avoids else ())}
    bad = [image for image in moved.values() if image.release in left]
    stack = view.read(ReadStack(group.key, Priority.WAY_BACK if bad else Priority.START), StackState)
    if isinstance(stack, Decision) and stack.action is Action.WAIT:
        return stack
    seen = record.reading.since if record.reading else view.now
    if not (isinstance(stack, StackState) and _made_the_change(group, stack, seen)):
        record.traced = launched
        return None
    if not (source := _unchosen_source(group, stack)):
        if stack.busy:
            # If the deployment fails, the image that it brings must not have become the way back.
            return wait_or_hold(stack.busy, view.now)
        record.traced = record.stack_releases = launched
        return None
    detail = f"A deployment of the group's stack brought back {labels(moved)}, which {source}."
    view.note("redeployed", detail, group)
    if not bad:
        record.runs = group.launches
        return None
    group.remember(record.runs)
    detail += f" The group had left that image. Give the stack {labels(record.runs)} or a newer one."
    if avoids and all(image.release in avoids.releases for image in bad):
        group.hold = structs.replace(avoids, must_leave=True)
    else:
        hold_back(view, group, bad, Reason.IMAGE_FAILED, detail, must_leave=True)
    tell_of_second_return(view, group, bad, detail)
    return None


def _unchosen_source(group: GroupView, stack: StackState) -> str:
    """Where a deployment found the group's image, if nobody chose it. It ends a sentence."""
    if stack.took_a_copy:
        return "the launch template's latest version still had"
    if stack.rolled_back:
        return "the stack had before that deployment failed"
    is_as_before = group.record.stack_releases == sorted(releases_of(group.launches))
    return "the stack still named" if is_as_before else ""


def _notice_stack_catching_up(view: View, group: GroupView) -> None:
    """Once the owner has given the stack the group's image, going back to the earlier one is their choice."""
    record, launched = group.record, sorted(releases_of(group.launches))
    if record.stack_source != group.listed.stack_source and group.listed.in_stack and launched:
        if record.stack_releases != launched:
            stack = view.read(ReadStack(group.key, Priority.START), StackState)
            if isinstance(stack, Decision) and stack.action is Action.WAIT:
                return
            if isinstance(stack, StackState) and _made_the_change(group, stack, view.now):
                record.stack_releases = launched
        record.stack_source = group.listed.stack_source


def _made_the_change(group: GroupView, stack: StackState, seen: datetime) -> bool:
    if not stack.updated or stack.updated < max(seen - _SEEN_WITHIN, group.record.wrote_at or stack.updated):
        return False
    has_its_image = any(image.id == stack.image for image in group.listed.launches)
    return stack.rolled_back or not stack.image or has_its_image
