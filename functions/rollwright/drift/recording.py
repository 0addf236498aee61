"""Takes one detection's report into its stack's record, resource by resource."""

from datetime import datetime

from rollwright.drift.acceptance import accept_key
from rollwright.drift.memory import News, Record, fingerprint, observe, unseen_in
from rollwright.drift.model import Cause, Finding, Gap, Verdict
from rollwright.drift.report import Report

INCOMPLETE = "incomplete"
"""Stands among the differences, so that people are told once that a result is partial."""


def note_report(record: Record, report: Report) -> News:
    found = {fingerprint(f, d): (d.verdict, f.place(d.steps)) for f in report.findings for d in f.alerting}
    present = {key: verdict for key, (verdict, _) in found.items()}
    places = {place for finding in report.findings for place in finding.unseen}
    # A detection can fail without saying on which resource.
    failed = any(finding.has_failed for finding in report.findings)
    is_blind = bool(report.unknown) and not failed
    unseen = set(record.told) if is_blind else unseen_in(record, places, any_failed=failed) - {INCOMPLETE}
    news = _observe(record, present, report.now, unseen, incomplete=bool(report.unknown))
    known = record.places | {key: place for key, (_, place) in found.items()}
    record.places = {key: known[key] for key in record.told if key in known}
    counts = report.counts
    # A resource that was last seen to differ counts until it is seen not to.
    record.alerting = len({known[key].partition("/")[0] for key in (*found, *record.places)})
    record.suppressed, record.unchecked = counts["noise"] + counts["expected"], counts["unchecked"]
    record.accepted = sorted(map(accept_key, report.acceptance.used))
    return news


def note_failure(record: Record, now: datetime) -> News:
    """There is no result at all, so everything stays as it was."""
    return _observe(record, {}, now, set(record.told), incomplete=True)


def note_refusals(record: Record, report: Report) -> list[tuple[Finding, Gap]]:
    """Returns the parts that the last detection could read and this one was refused."""
    refused = {f.place(gap.steps): (f, gap) for f, gap in report.gaps if gap.cause is Cause.REFUSED}
    before, last = record.refused, record.detected
    # A part that only failed this time has not been shown to be readable.
    failed = {finding.drift.logical_resource_id for finding in report.findings if finding.has_failed}
    record.refused = sorted(
        {*refused, *(place for place in before or () if place.partition("/")[0] in failed)}
    )
    if before is None or last is None:
        return []
    return [
        (f, gap)
        for place, (f, gap) in refused.items()
        if place not in before and f.deployed and f.deployed < last
    ]


def _observe(
    record: Record, present: dict[str, Verdict], now: datetime, unseen: set[str], *, incomplete: bool
) -> News:
    record.retries = record.retries + 1 if incomplete and record.incomplete else 0
    record.incomplete = incomplete
    return observe(record, present | ({INCOMPLETE: Verdict.UNVERIFIED} if incomplete else {}), now, unseen)
