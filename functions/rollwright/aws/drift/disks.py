"""An instance's disks, and their settings, that come from its image and not from the template."""

from dataclasses import dataclass, field
from typing import Any

from rollwright.aws.session import Aws, Json
from rollwright.drift.effects import member
from rollwright.drift.model import Change, Difference, Finding, Verdict
from rollwright.errors import CloudError
from rollwright.normalize.scalars import as_text

_MAPPINGS = "BlockDeviceMappings"
_REASON = "The template does not set this, and the value comes from the instance's image."


@dataclass
class ImageDisks:
    aws: Aws
    _images: dict[str, dict[str, Json]] = field(default_factory=dict)

    def settle(self, finding: Finding) -> None:
        image = finding.declared.get("ImageId") or finding.reported.get("ImageId")
        if finding.drift.resource_type != "AWS::EC2::Instance" or not isinstance(image, str):
            return
        for position, difference in enumerate(finding.differences):
            is_added = difference.change is Change.ADDED and difference.steps[:1] == (_MAPPINGS,)
            if is_added and difference.verdict.alerts and _is_of(self._disks(image), difference):
                finding.differences[position] = difference.judged(Verdict.NOISE, "image-disk", _REASON)

    def _disks(self, image: str) -> dict[str, Json]:
        """By device name. An image that cannot be read excuses nothing."""
        if image not in self._images:
            try:
                found = self.aws.call("ec2", "describe_images", ImageIds=[image], IncludeDisabled=True)[
                    "Images"
                ]
            except CloudError:
                found = []
            self._images[image] = {
                disk["DeviceName"]: disk for one in found for disk in one.get(_MAPPINGS, ())
            }
        return self._images[image]


def _is_of(disks: dict[str, Json], addition: Difference) -> bool:
    if len(addition.steps) == 1:
        mappings = addition.actual if isinstance(addition.actual, list) else [None]
        return all(_is_part(mapping, disks.get(str(member(mapping, "DeviceName")))) for mapping in mappings)
    return _is_part(addition.actual, member(disks, *addition.steps[1:]))


def _is_part(value: Any, of: Any) -> bool:
    if isinstance(value, dict):
        return isinstance(of, dict) and all(_is_part(part, of.get(key)) for key, part in value.items())
    return of is not None and as_text(value) == as_text(of)
