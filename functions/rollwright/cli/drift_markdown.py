"""A drift report, for a pull request. Names and values appear only as code, where no markup works."""

from collections.abc import Iterable, Iterator

from rollwright.cli import drift_words as words
from rollwright.drift.report import Report
from rollwright.notices.markdown import block, code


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
        rows = [
            row
            for difference in finding.alerting
            for row in (f"# {words.heading(difference, explain)}", *words.diff(difference))
        ]
        notes = (f"# {line}" for line in (*words.edits(finding), *words.suppressed(finding, explain)))
        yield from block([*rows, *notes], "diff")
    if unchecked := words.unchecked(report):
        rows = [
            row for reason, names in unchecked.items() for row in (reason, *(f"  {name}" for name in names))
        ]
        yield from _folded(f"{report.counts['unchecked']} unchecked", block(rows))
    if entries := words.accept_entries(report):
        yield from _folded("Accept entries", (words.ACCEPT_HINT, "", *block(entries, "yaml")))
    if remarks := list(words.remarks(report)):
        yield from block(remarks)


def _folded(title: str, body: Iterable[str]) -> tuple[str, ...]:
    return (f"<details><summary>{title}</summary>", "", *body, "</details>", "")
