"""What scans have found in each release, and in the images that a group runs."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from rollwright.model.groups import Group
from rollwright.model.image_facts import Scan
from rollwright.model.images import Image
from rollwright.policy.values import Severity


class Objection(NamedTuple):
    """Why `max_severity` keeps a release back."""

    limit: Severity
    finding: str = ""
    """The severity of its worst finding. Empty if it has yet to be scanned."""

    def __str__(self) -> str:
        """Follows the image's name."""
        if self.finding:
            return f"has a {self.finding} finding, above the channel's max_severity of {self.limit}"
        return "has no scan yet, which the channel's max_severity needs"


def by_release(scans: Mapping[Image, Scan]) -> dict[str, Scan]:
    """Copies have the same packages, so one scanned copy speaks for those that have no scan yet."""
    copies = defaultdict(list)
    for image, scan in scans.items():
        copies[image.release].append(scan)
    return {release: _together(found) for release, found in copies.items()}


def worst_finding(scans: Mapping[str, Scan], group: Group) -> Scan | None:
    """Of what its instances run, or else of what it launches. None if no scan has found anything."""
    running = {instance.image.release for instance in group.instances} or {i.release for i in group.launches}
    found = [scan for release in running if (scan := scans.get(release)) and scan.worst]
    return _together(found) if found else None


def level(severity: str) -> int:
    """0 for no finding. A severity that the cloud has added since counts as the worst."""
    known = ["", *Severity]
    return known.index(severity) if severity in known else len(known)


def _together(scans: list[Scan]) -> Scan:
    worst = max(scans, key=lambda scan: (level(scan.worst), scan.time))
    fixable = {severity for scan in scans for severity in scan.fixable}
    return Scan(worst.time, worst.worst, tuple(sorted(fixable, key=level, reverse=True)))
