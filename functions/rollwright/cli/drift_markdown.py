"""A drift report, for a pull request. Names and values appear only as code, where no markup works."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from rollwright.cli import drift_words as words
from rollwright.drift.model import Difference, Finding
from rollwright.drift.pairing import label_of
from rollwright.drift.report import Report
from rollwright.drift.unshown import MASK
from rollwright.notices.markdown import block, code

_SECRET_NAME = (
    r"environment|variables|userdata|passw|pwd|secret|token|credential|authorization|connectionstring|header"
    r"|(api|access|private).?key"
)
_IN_A_PATH = re.compile(_SECRET_NAME, re.IGNORECASE)
_IN_A_VALUE = re.compile(
    rf"""({_SECRET_NAME})[\w.-]{{0,80}}(\\?["'][:,]|\s?=|:\s)|--[\w-]{{0,80}}({_SECRET_NAME})[\w-]{{0,80}}\s"""
    r"|://[^/\s:]*:[^/\s]+@",
    re.IGNORECASE,
)
"""As a key, the name in a name-value pair, a setting in a text, an option, or the password in a URL."""
_DECLARED_SECRET = (MASK, "{{resolve:secretsmanager:", "{{resolve:ssm-secure:")
_LEFT_OUT = "  The values may be secret. To see them, run the command without --format markdown."


def lines(report: Report, *, explain: bool) -> Iterator[str]:
    yield from ("## CloudFormation drift", "", words.summary(report), "")
    if report.unknown:
        yield from ("**The result is not complete.**", "", *block(report.unknown))
    for finding in words.shown(report, explain):
        about = filter(None, (code(finding.drift.resource_type), words.age_of(finding, report)))
        yield from (
            f"### {finding.verdict.title()}: {code(words.name_of(finding))}",
            "",
            ", ".join(about),
            "",
        )
        rows = [row for difference in finding.alerting for row in _rows(finding, difference, explain)]
        notes = (f"# {line}" for line in (*words.edits(finding), *words.suppressed(finding, explain)))
        yield from block([*rows, *notes], "diff")
    if unchecked := words.unchecked(report):
        rows = [
            row for reason, names in unchecked.items() for row in (reason, *(f"  {name}" for name in names))
        ]
        yield from _folded(f"{report.counts['unchecked']} unchecked", block(rows))
    if entries := words.accept_entries(report, _may_be_secret):
        yield from _folded("Accept entries", (words.ACCEPT_HINT, "", *block(entries, "yaml")))
    if remarks := list(words.remarks(report)):
        yield from block(remarks)


def _rows(finding: Finding, difference: Difference, explain: bool) -> tuple[str, ...]:
    if _may_be_secret(finding, difference):
        return f"# {difference.path}", _LEFT_OUT
    return f"# {words.heading(difference, explain)}", *words.diff(difference)


def _may_be_secret(finding: Finding, difference: Difference) -> bool:
    """More people can read a pull request than can read the account."""
    pair = _pair_around(finding, difference)
    values = json.dumps([difference.expected, difference.actual, pair], sort_keys=True, default=str)
    is_declared_so = any(mark in values for mark in _DECLARED_SECRET)
    return bool(is_declared_so or _IN_A_PATH.search(difference.path) or _IN_A_VALUE.search(values))


def _pair_around(finding: Finding, difference: Difference) -> Any:
    """The declared name-value pair whose value differs, if the path has its position and not its name."""
    steps = difference.steps
    if len(steps) < 2 or not (steps[-2].isdecimal() and steps[-1].lower().endswith("value")):
        return None
    found: Any = finding.declared
    for step in steps[:-1]:
        if isinstance(found, list):
            found = {label_of(entry) or str(position): entry for position, entry in enumerate(found)}
        found = found.get(step) if isinstance(found, dict) else None
    return found


def _folded(title: str, body: Iterable[str]) -> tuple[str, ...]:
    return (f"<details><summary>{title}</summary>", "", *body, "</details>", "")
