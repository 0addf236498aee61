"""Amazon Inspector's scans of AMIs, as DescribeImages reports them."""

from collections.abc import Mapping

from rollwright.errors import BadInputError, unknown
from rollwright.sandbox.aws.ec2.images import IMAGES
from rollwright.sandbox.aws.region import Region
from rollwright.sandbox.aws.replies import Json, iso

_SEVERITIES = ("informational", "low", "medium", "high", "critical")
_FIX_FIELDS = {severity: f"{severity.title()}FixAvailableSince" for severity in _SEVERITIES}

SCAN_FILTERS = {
    "finding-scan-date": "FindingScanDate",
    "highest-finding-severity-label": "HighestFindingSeverityLabel",
} | {f"{severity}-fix-available-since": field for severity, field in _FIX_FIELDS.items()}


def scan_image(region: Region, image: str, findings: Mapping[str, bool]) -> None:
    """By id or name, in any account and Region. A copy has no result until it is scanned itself."""
    for severity in findings.keys() - set(_SEVERITIES):
        raise unknown("severity", severity, _SEVERITIES)
    everywhere = (each for images in IMAGES[region.cloud].values() for each in images.values())
    named = [each.fields for each in everywhere if image in (each.id, each.fields["Name"])]
    if not named:
        raise BadInputError(f"No account here has an AMI with the id or name {image[:300]!r}.")
    for fields in named:
        _give_results(fields, findings, iso(region.clock.now))


def _give_results(fields: Json, findings: Mapping[str, bool], now: str) -> None:
    earlier, fixed = (
        fields.get("ScanResults", {}),
        [_FIX_FIELDS[s] for s, has_fix in findings.items() if has_fix],
    )
    results = {"FindingScanDate": now} | {field: earlier.get(field, now) for field in fixed}
    if findings:
        results["HighestFindingSeverityLabel"] = max(findings, key=_SEVERITIES.index)
    fields["ScanResults"] = results
