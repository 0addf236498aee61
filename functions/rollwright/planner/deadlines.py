"""A group's two deadlines, `max_instance_age` and `patch_within`, and what would make it miss one."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from rollwright.model.evidence import NoTime, ReadFailed
from rollwright.model.operations import Kind
from rollwright.model.reasons import Action, Decision, Reason, hold
from rollwright.planner.ages import answer_on_ages, may_show_replaced_instances
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import ABOUT_THE_IMAGE, held
from rollwright.planner.open_times import frozen_spans, open_spans, why_closed
from rollwright.planner.patching import missing_patch
from rollwright.planner.pauses import pause_on, pauses_over
from rollwright.planner.renewals import renewal_of
from rollwright.planner.view import View
from rollwright.policy.moments import in_utc
from rollwright.policy.values import spoken

_LAST_WARNING = timedelta(minutes=15), timedelta(hours=1)
"""The bounds on how long before a deadline people are warned even if an update is under way."""
_NEED_A_PERSON = {Reason.NEEDS_APPROVAL, Reason.NEEDS_CHECK, Reason.PINNED, Reason.PARTIAL}
_SPARED = hold(
    Reason.PROTECTED_INSTANCES,
    "The instance is protected or on standby, and the policy says to leave such instances. Remove the "
    "protection, return the instance to service, or terminate it.",
)


class Limit(StrEnum):
    AGE = "max_instance_age"
    PATCH = "patch_within"


class Deadline(NamedTuple):
    limit: Limit
    since: datetime
    """When the oldest instance was launched, or the missing image was published."""
    due: datetime
    release: str = ""
    """The missing image."""

    @property
    def span(self) -> timedelta:
        return self.due - self.since


class Risk(NamedTuple):
    cause: str
    is_urgent: bool
    """The warning must not wait to be sent with others."""


class _Outlook(NamedTuple):
    warn_from: datetime
    """From then on, an obstacle is worth a warning."""
    last_chance: datetime
    """From then on, any delay is worth a warning."""
    waits_for: Decision | None
    """What keeps the group from the update that would meet the deadline."""


def deadlines_of(view: View, group: GroupView) -> list[Deadline]:
    found = []
    if (oldest := group.record.oldest) and oldest.launched:
        launched = oldest.launched.astimezone(UTC)
        found.append(Deadline(Limit.AGE, launched, launched + oldest.limit))
    within = view.policy.channel(group.record.channel).patch_within
    if within and (missing := missing_patch(view, group)):
        found.append(Deadline(Limit.PATCH, missing.published, missing.published + within, missing.release))
    return found


def is_past_a_deadline(view: View, group: GroupView) -> bool:
    return any(deadline.due <= view.now for deadline in deadlines_of(view, group))


def is_known_to_be_missed(view: View, group: GroupView, deadline: Deadline) -> bool:
    """A miss needs a fresh read, since old instances may have gone. A remembered time can only warn."""
    is_unread = deadline.limit is Limit.AGE and isinstance(answer_on_ages(view, group), ReadFailed | NoTime)
    return deadline.due <= view.now and not (group.absent or is_unread)


def may_be_about_replaced_instances(view: View, group: GroupView, deadline: Deadline) -> bool:
    return deadline.limit is Limit.AGE and may_show_replaced_instances(view, group)


def describe(view: View, group: GroupView, deadline: Deadline) -> str:
    """The deadline, in a sentence."""
    span, when = spoken(deadline.span), in_utc(deadline.due)
    is_past = deadline.due <= view.now
    if deadline.limit is Limit.AGE:
        return (
            f"The group's oldest instance {'passed' if is_past else 'passes'} the age limit of {span} on "
            f"{when}."
        )
    image = view.image_of(group.record.channel, deadline.release).label
    due = f"{'was' if is_past else 'is'} due on {when}"
    return f"{image} or a newer image {due}, {span} after it was published."


def risk_of(view: View, group: GroupView, deadline: Deadline) -> Risk | None:
    """None while the group can be expected to meet the deadline, or it is too early to say."""
    assert group.decision
    least, most = _LAST_WARNING
    is_imminent = view.now >= deadline.due - max(least, min(deadline.span / 40, most))
    if deadline.limit is Limit.AGE:
        outlook = _outlook_of_age(view, group, deadline)
    else:
        outlook = _Outlook(
            deadline.due - deadline.span / 4, deadline.due - deadline.span / 10, group.decision
        )
    if group.operation and group.operation.kind is not Kind.RETAG and outlook.waits_for is not _SPARED:
        return Risk(group.decision.detail, is_urgent=True) if is_imminent else None
    if is_imminent or view.now >= outlook.last_chance:
        cause = _obstacle(view, group, deadline, outlook) or (outlook.waits_for or group.decision).detail
        return Risk(cause, is_urgent=True)
    if view.now >= outlook.warn_from and (obstacle := _obstacle(view, group, deadline, outlook)):
        return Risk(obstacle, is_urgent=False)
    return None


def _outlook_of_age(view: View, group: GroupView, deadline: Deadline) -> _Outlook:
    tenth = deadline.span / 10
    if group.record.oldest and deadline.since == group.record.oldest.spared:
        return _Outlook(deadline.due - tenth, deadline.due - tenth / 4, _SPARED)
    renewal = renewal_of(view, group, deadline.since, deadline.span)
    # Until the renewal is due, the group's decision is about other work, and only a hold says anything.
    other = group.decision if view.now >= renewal.starts else group.absent or held(group)
    waits_for = group.obstacles.get(Reason.TOO_OLD) or (
        other if other and other.reason not in ABOUT_THE_IMAGE else None
    )
    return _Outlook(
        min(deadline.due - tenth, renewal.last_chance - tenth / 2), renewal.last_chance, waits_for
    )


def _obstacle(view: View, group: GroupView, deadline: Deadline, outlook: _Outlook) -> str:
    """Something that will not pass by itself in time, in a sentence. Empty if there is none."""
    if outlook.waits_for and _needs_a_person(view, group, outlook.waits_for, deadline.limit):
        return outlook.waits_for.detail
    ends = (pause.until for pause in pauses_over(view, group))
    lasts = group.settings.paused or any(not end or end >= outlook.last_chance for end in ends)
    if lasts and (pause := pause_on(view, group)):
        return pause.detail
    if view.now < deadline.due and not open_spans(view, group, view.now, deadline.due):
        return why_closed(view, group, deadline.due)
    return ""


def _needs_a_person(view: View, group: GroupView, decision: Decision, limit: Limit) -> bool:
    if decision.reason is Reason.PAUSED:
        return False
    if decision.reason is Reason.FROZEN:
        # A freeze with dates ends by itself. Nothing says that a calendar will open.
        return not any(frozen.start <= view.now for frozen in frozen_spans(view, group))
    is_about_its_turn = limit is Limit.PATCH and decision.reason in _NEED_A_PERSON
    return is_about_its_turn or decision.action is Action.HOLD or group.waits_for_a_remedy
