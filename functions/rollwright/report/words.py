"""The wording that the page and the Markdown share. None of it has users' text, unless it says so."""

import re
from datetime import UTC, datetime, timedelta

from rollwright.commands.compliance import Standing, State
from rollwright.model.events import ROLLWRIGHT
from rollwright.model.reasons import Reason
from rollwright.planner.deadlines import Limit
from rollwright.policy.values import spoken
from rollwright.report.document import Drift, Exemption, Mark, Report, Rollout, Summary, WaveTimeline

STATES = {
    State.PAST: "Past deadline",
    State.UNKNOWN: "Unknown",
    State.AT_RISK: "At risk",
    State.NO_DEADLINE: "No deadline set",
    State.WITHIN: "Within",
}
CLOUDS = {"aws": "AWS", "gcp": "Google Cloud"}
LIMITS = {"max_instance_age": "Instance age", "patch_within": "Patch time"}
KINDS = {"pause": "Pause", "pin": "Pin", "freeze": "Freeze", "expedite": "Expedite", "spared": "Spared"}
PARTIAL = "It may have begun before the period, so its first steps may be missing."
_ALARMING = (Reason.QUARANTINED, Reason.FAILING, Reason.NO_IMAGE)
"""These are worth a sentence even in a group that is within its deadlines."""
_MARKS = {"approve": "Approved", "expedite": "Expedited", "rollback": "Rolled back", "retry": "Tried again"}


def number(value: int) -> str:
    return f"{value:,}"


def count(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'s' * (value != 1)}"


def share(summary: Summary) -> str:
    """Rounded down, so that only every instance makes 100%."""
    if not summary.instances.total:
        return "n/a"
    whole, tenths = divmod(1000 * summary.instances.within // summary.instances.total, 10)
    return f"{whole}.{tenths}%" if tenths else f"{whole}%"


def verdict(report: Report) -> str:
    groups = report.summary.groups
    if not report.groups:
        return "No group is enrolled."
    if groups[State.NO_DEADLINE] == len(report.groups):
        return "No group has a deadline. Set max_instance_age or patch_within in the policy."
    found = [
        f"{count(groups[state], 'group')} {one if groups[state] == 1 else several}."
        for state, one, several in (
            (State.PAST, "is past a deadline", "are past a deadline"),
            (State.AT_RISK, "is at risk", "are at risk"),
            (State.NO_DEADLINE, "has no deadline", "have no deadline"),
        )
        if groups[state]
    ]
    if groups[State.UNKNOWN] or report.summary.instances.unknown:
        found.append("Part of the fleet cannot be read, so the share is an estimate.")
    return " ".join(found) or "Every group is within its deadlines."


def span(seconds: float | None) -> str:
    """As in "3d 4h". Seconds show only below a minute."""
    if seconds is None:
        return ""
    rounded = timedelta(seconds=seconds if seconds < 60 else seconds // 60 * 60)
    return re.sub(r"(?<=\D)(?=\d)", " ", spoken(rounded))


def moment(time: datetime | None) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M}" if time else ""


def patch_time(group: Standing) -> str:
    if group.patch_seconds is not None:
        return span(group.patch_seconds)
    if not group.channel or not any(image.instances for image in group.images):
        return ""
    return "not finished" if group.mixed else "not recorded"


def waited(group: Standing, now: datetime) -> int | None:
    """The seconds for which it has lacked a newer image, if `patch_within` counts them."""
    waits = (int((now - each.since).total_seconds()) for each in group.deadlines if each.limit is Limit.PATCH)
    return next(waits, None)


def instances(group: Standing) -> str:
    counts = group.instances
    if not group.key or (counts.unknown and not group.images):
        return "unknown"
    return f"{counts.past:,} of {counts.total:,} past" if counts.past else f"{counts.total:,}"


def progress(wave: WaveTimeline) -> str:
    counts = {
        "started": wave.groups_started * (wave.groups_started != wave.groups_finished),
        "updated": wave.groups_finished,
        "failed": wave.groups_failed,
        "rolled back": wave.groups_rolled_back,
    }
    parts = [f"{groups:,} {what}" for what, groups in counts.items() if groups]
    return f"Groups: {', '.join(parts)}" if parts else "No group was updated"


def happened(mark: Mark) -> str:
    if mark.event == "check" and mark.passed is not None:
        return "Check passed" if mark.passed else "Check failed"
    return _MARKS.get(mark.event) or mark.event.capitalize()


def sender(mark: Mark) -> str:
    """Empty unless a person or a pipeline did it. It is users' text."""
    return "" if mark.by == ROLLWRIGHT else mark.by


def particulars(mark: Mark, rollout: Rollout) -> str:
    """What its fields do not tell already. It is users' text."""
    if mark.event == "approve" or (mark.event == "check" and mark.passed):
        return "; ".join(
            filter(None, (mark.check, "" if mark.wave is None else f"wave {mark.wave}", mark.why))
        )
    has_cause = any(each.event == "failed" or each.passed is False for each in rollout.events)
    return "" if mark.event == "quarantined" and has_cause else mark.detail


def ending(exemption: Exemption) -> str:
    if exemption.in_force:
        return f"in force until {moment(exemption.until)}" if exemption.until else "in force"
    return moment(exemption.until) or "ended"


def why(group: Standing) -> str:
    """Empty for a group that needs no explaining. It has users' text."""
    is_plain = group.state in (State.WITHIN, State.NO_DEADLINE) and group.reason not in _ALARMING
    refused = (
        f"max_severity refuses {', '.join(group.refused)}, and a refused image starts no deadline."
        * bool(group.refused)
    )
    return refused if is_plain else group.detail


def finding(group: Standing) -> str:
    if not (found := group.finding):
        return ""
    return f"{found.severity.capitalize()} finding{', fix available' * found.fix_available}"


def outcome(rollout: Rollout) -> str:
    left_out = f", {count(rollout.groups_left_out, 'group')} left out" * bool(rollout.groups_left_out)
    return rollout.outcome.replace("-", " ").capitalize() + left_out


def drift(found: Drift) -> str:
    if not found.stacks_watched:
        return "The drift function watches no stack."
    findings = sum(len(stack.findings) for stack in found.stacks)
    unknown = sum(not stack.complete for stack in found.stacks)
    return (
        f"The drift function watches {count(found.stacks_watched, 'stack')}, and has "
        f"{count(findings, 'open finding') if findings else 'no open finding'}."
    ) + f" It has no complete and recent result for {count(unknown, 'stack')}." * bool(unknown)
