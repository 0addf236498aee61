"""Reads launch template versions and launch configurations, in as few calls as will do."""

from collections.abc import Collection
from typing import Any, NamedTuple

from rollwright.aws.rollout.templates.refs import DEFAULT, LATEST, Ref
from rollwright.aws.session import Aws, Json, batches
from rollwright.errors import CloudError
from rollwright.normalize.digest import digest
from rollwright.normalize.launch import canonical_launch_data

_PAGE = 200


class VersionSummary(NamedTuple):
    """What a sweep needs of a version. A numbered version never changes, so this can be remembered."""

    number: int
    image: str
    instance_type: str
    content: str

    @classmethod
    def of(cls, data: Json, number: int = 0) -> "VersionSummary":
        content = digest(canonical_launch_data(data))
        return cls(number, data.get("ImageId", ""), data.get("InstanceType", ""), content)


class Templates:
    def __init__(self, aws: Aws) -> None:
        self._aws = aws
        self._versions: dict[Ref, Json | None] = {}
        self._configurations: dict[str, Json | None] = {}
        self.summaries: dict[Ref, VersionSummary] = {}
        self.histories: dict[str, list[Json]] = {}
        """By template, as `history` last read it."""

    def preload(self, wanted: Collection[Ref], groups: int) -> None:
        """Read every template's newest and default version, if that is cheaper than asking for each."""
        for alias, other in ((LATEST, DEFAULT), (DEFAULT, LATEST)):
            missing = {ref for ref in wanted if ref not in self._versions}
            if sum(ref.version != other for ref in missing) <= 2 + groups // _PAGE:
                continue
            for version in self._describe(Versions=[alias], MaxResults=_PAGE):
                template = version["LaunchTemplateId"]
                names = [
                    alias,
                    str(version["VersionNumber"]),
                    *[DEFAULT] * version.get("DefaultVersion", False),
                ]
                for ref in missing.intersection(Ref(template, name) for name in names):
                    self._versions[ref] = version

    def version(self, ref: Ref) -> Json | None:
        """As read in this pass. None if it has been deleted."""
        if ref not in self._versions:
            try:
                found = self._describe(LaunchTemplateId=ref.template, Versions=[ref.version])
            except CloudError as error:
                if "NotFound" not in error.code:
                    raise
                found = []
            self._versions[ref] = found[0] if found else None
        return self._versions[ref]

    def summary(self, ref: Ref) -> VersionSummary | None:
        if ref not in self.summaries and (version := self.version(ref)):
            self.summaries[ref] = VersionSummary.of(version["LaunchTemplateData"], version["VersionNumber"])
        return self.summaries.get(ref)

    def history(self, template: str) -> list[Json]:
        """Every version, read afresh, newest first."""
        versions = self._describe(LaunchTemplateId=template, MaxResults=_PAGE)
        self.histories[template] = sorted(versions, key=lambda version: -version["VersionNumber"])
        return list(self.histories[template])

    def forget_aliases(self, template: str) -> None:
        for alias in (LATEST, DEFAULT):
            self._versions.pop(Ref(template, alias), None)
            self.summaries.pop(Ref(template, alias), None)

    def configurations(self, names: Collection[str]) -> dict[str, Json | None]:
        for batch in batches(sorted(set(names) - self._configurations.keys()), 50):
            self._configurations |= dict.fromkeys(batch)
            for found in self._aws.items(
                "autoscaling",
                "describe_launch_configurations",
                "LaunchConfigurations",
                LaunchConfigurationNames=batch,
            ):
                self._configurations[found["LaunchConfigurationName"]] = found
        return self._configurations

    def _describe(self, **params: Any) -> list[Json]:
        return list(
            self._aws.items("ec2", "describe_launch_template_versions", "LaunchTemplateVersions", **params)
        )
