"""The report's groups as CSV, one to a row."""

import csv
import io
from collections import Counter

from msgspec import structs

from rollwright.commands.compliance import Standing
from rollwright.notices.notice import printable
from rollwright.report.document import Report

_FORMULA_STARTS = ("=", "+", "-", "@", *map(chr, (0xFF1D, 0xFF0B, 0xFF0D, 0xFF20)))
"""Some spreadsheets take the full-width forms too."""
_PLAIN = (
    *("cloud", "scope", "name", "key", "channel", "wave", "state", "image", "oldest_instance_seconds"),
    *("max_instance_age_seconds", "patch_seconds", "patch_within_seconds"),
)


def render(report: Report) -> str:
    missed = Counter((miss.cloud, miss.key) for miss in report.missed)
    text = io.StringIO()
    columns = _row(Standing(cloud="", name=""), 0, report)
    # Quotes keep a cell whole in a spreadsheet that also splits at semicolons.
    writer = csv.DictWriter(text, list(columns), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for group in report.groups:
        row = _row(group, missed[group.cloud, group.key], report)
        writer.writerow(
            {name: _as_text(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
        )
    return text.getvalue()


def _row(group: Standing, missed: int, report: Report) -> dict[str, object]:
    due = min((each.due for each in group.deadlines), default=None)
    starts = report.history_starts.get(group.cloud, report.since) or report.time
    return {
        **{name: getattr(group, name) for name in _PLAIN},
        "image_ids": " ".join(image.id for image in group.images),
        "due": due and due.isoformat(timespec="seconds"),
        **{f"instances_{name}": count for name, count in structs.asdict(group.instances).items()},
        "spared": group.spared,
        "finding": group.finding and group.finding.severity,
        "missed": missed,
        "missed_since": starts.isoformat(timespec="seconds"),
        "time": report.time.isoformat(timespec="seconds"),
        "detail": group.detail,
    }


def _as_text(cell: str) -> str:
    """A spreadsheet takes a cell that begins with an apostrophe as text."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
