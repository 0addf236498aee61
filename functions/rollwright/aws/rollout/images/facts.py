"""What DescribeImages says of an AMI beyond its identity, with Amazon Inspector's result."""

from collections.abc import Iterable

from rollwright.aws.rollout.images.amis import Amis
from rollwright.aws.session import Json
from rollwright.model.groups import Group
from rollwright.model.image_facts import ImageFacts, Scan
from rollwright.model.images import Catalogue, Image
from rollwright.policy.values import Severity


def image_facts(amis: Amis, image: str, home_account: str) -> ImageFacts | None:
    if not (ami := amis.raw(image)):
        return None
    owner = ami.get("OwnerId", "")
    tags = amis.tags.get(("" if owner == home_account else owner, image))
    return ImageFacts(
        ami.get("Description", ""),
        None if tags is None else {tag["Key"]: tag.get("Value", "") for tag in tags},
        ami.get("SourceImageId", ""),
        _scan(ami.get("ScanResults", {})),
    )


def scans(amis: Amis, catalogues: Iterable[Catalogue], groups: Iterable[Group]) -> dict[Image, Scan]:
    """From what the survey has read, with no call."""
    images = {image for listed in catalogues for release in listed.releases for image in release.images}
    for group in groups:
        images.update(group.launches, (instance.image for instance in group.instances))
    results = ((image, (amis.raw(image.id) or {}).get("ScanResults")) for image in images)
    return {image: scan for image, found in results if found and (scan := _scan(found)).time}


def _scan(results: Json) -> Scan:
    fixable = tuple(str(each) for each in reversed(Severity) if f"{each.title()}FixAvailableSince" in results)
    return Scan(results.get("FindingScanDate"), results.get("HighestFindingSeverityLabel", ""), fixable)
