"""A drift report, for a pull request. Names and values appear only as code, where no markup works."""

import json
import re
from collections.abc import Iterable, Iterator

from rollwright.cli import drift_words as words
from rollwright.drift.model import Difference
from rollwright.drift.report import Report
from rollwright.notices.markdown import block, code

_SECRET_NAME = (
    r"environment|variables|userdata|passw|secret|token|credential|authorization|connectionstring|header"
    r"|(api|access|private).?key"
)
_IN_A_PATH = re.compile(_SECRET_NAME, re.IGNORECASE)
_IN_A_VALUE = re.compile(rf'({_SECRET_NAME})\w*\\?("[:,]|=)|://[^/\s]+:[^/\s]+@', re.IGNORECASE)
"""As a key, as the name in a name-value pair, before an equals sign, or as the password in a URL."""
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
        rows = [row for difference in finding.alerting for row in _rows(difference, explain)]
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


def _rows(difference: Difference, explain: bool) -> tuple[str, ...]:
    if _may_be_secret(difference):
        return f"# {difference.path}", _LEFT_OUT
    return f"# {words.heading(difference, explain)}", *words.diff(difference)


def _may_be_secret(difference: Difference) -> bool:
    """More people can read a pull request than can read the account."""
    values = json.dumps([difference.expected, difference.actual], sort_keys=True, default=str)
    return bool(_IN_A_PATH.search(difference.path) or _IN_A_VALUE.search(values))


def _folded(title: str, body: Iterable[str]) -> tuple[str, ...]:
    return (f"<details><summary>{title}</summary>", "", *body, "</details>", "")
