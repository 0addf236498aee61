"""What every view of a drift report says, before any colour or markup."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from difflib import unified_diff
from typing import Any

from rollwright.drift.acceptance import suggested_entry
from rollwright.drift.model import Change, Difference, Finding, stack_name
from rollwright.drift.report import Report
from rollwright.policy.values import spoken

ACCEPT_HINT = "To accept a difference, add its line to `drift.accept` in the policy, and give the reason:"

_ONE_LINE = 100
# difflib is quadratic, so longer texts are shown whole.
_DIFFED_LINES = 1000


def shown(report: Report, explain: bool) -> list[Finding]:
    return [finding for finding in report.differing if explain or finding.verdict.alerts]


def name_of(finding: Finding) -> str:
    return "/".join(filter(None, (finding.drift.stack, finding.drift.logical_resource_id)))


def age_of(finding: Finding, report: Report) -> str:
    checked = finding.drift.checked
    return f"checked {spoken(report.now - checked)} ago" if checked else ""


def heading(difference: Difference, explain: bool) -> str:
    """The diff speaks for an ordinary change."""
    plain = not explain and difference.reason.count(".") == 1 and difference.rule == difference.change
    return difference.path if plain else explained(difference)


def explained(difference: Difference) -> str:
    return f"{difference.path}  [{difference.verdict}: {difference.rule}] {difference.reason}"


def suppressed(finding: Finding, explain: bool) -> list[str]:
    return list(dict.fromkeys(explained(d) for d in finding.differences if explain and not d.verdict.alerts))


def edits(finding: Finding) -> list[str]:
    return [f"CloudTrail: {edit}." for edit in finding.edits]


def diff(difference: Difference) -> Iterator[str]:
    """Lines that start with -, + or a space."""
    old = _spelled(difference.expected) if difference.change in (Change.CHANGED, Change.REMOVED) else []
    new = _spelled(difference.actual) if difference.change in (Change.CHANGED, Change.ADDED) else []
    if not difference.steps:
        return
    rows = [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    if old and new and old != new and 2 < len(rows) < _DIFFED_LINES:
        rows = [" ..." if row[0] == "@" else row for row in list(unified_diff(old, new, n=2))[3:]]
    yield from (f"{row[0]} {row[1:]}" for row in rows)


def unchecked(report: Report) -> dict[str, list[str]]:
    """By reason, what was not checked."""
    names = defaultdict(list)
    for finding, gap in report.gaps:
        path = gap.path if gap.steps else ""
        names[gap.reason].append(
            "  ".join(filter(None, (name_of(finding), finding.drift.resource_type, path)))
        )
    return names


def accept_entries(
    report: Report, leaves_out: Callable[[Finding, Difference], bool] = lambda *_: False
) -> list[str]:
    differences = ((f, each) for f in report.differing for each in f.alerting if not leaves_out(f, each))
    entries = (suggested_entry(f, difference, report.acceptance.today) for f, difference in differences)
    return [f"- {entry}" for entry in dict.fromkeys(entries) if entry]


def remarks(report: Report) -> Iterator[str]:
    for entry in report.acceptance.expired:
        yield f"The accept entry for {entry} expired on {entry.expires}."
    for entry in report.acceptance.unused:
        yield f"The accept entry for {entry} is unused here."
    if checked := report.checked:
        oldest = min(checked, key=checked.__getitem__)
        which = (
            f"The oldest result, of stack {stack_name(oldest)}, is" if len(checked) > 1 else "The results are"
        )
        yield f"{which} {spoken(report.now - checked[oldest])} old."


def summary(report: Report) -> str:
    counts, total = report.counts, len(report.findings)
    found = f"{counts['real']} real, {counts['unverified']} unverified."
    if not (counts["real"] or counts["unverified"] or report.unknown):
        found = "No real drift in what was checked." if counts["unchecked"] else "No real drift."
    checked = f"{counts['in_sync']} in sync, {counts['unchecked']} unchecked"
    quiet = f"Suppressed: {counts['noise']} noise, {counts['expected']} expected."
    return f"{total} resource{'s' * (total != 1)}, {checked}. {found} {quiet}"


def _spelled(value: Any) -> list[str]:
    if isinstance(value, str) and "\n" in value:
        return value.split("\n")
    text = json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
    if len(text) > _ONE_LINE:
        text = json.dumps(value, ensure_ascii=False, sort_keys=True, default=str, indent=2)
    return text.split("\n")
