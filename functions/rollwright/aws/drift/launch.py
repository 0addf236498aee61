"""Launch templates: what rollouts wrote, and the edits that CloudFormation does not see."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from rollwright.aws.rollout.templates.covers import is_cover, source_of
from rollwright.aws.rollout.templates.versions import is_ours
from rollwright.aws.session import Aws, Json
from rollwright.drift.confirm import live_differences
from rollwright.drift.declarations import is_masked
from rollwright.drift.expected import ROLLOUT, mark_rollouts
from rollwright.drift.model import Change, Difference, Finding, Verdict
from rollwright.errors import CloudError
from rollwright.model.records import GroupRecord
from rollwright.state.records import StoredRecords
from rollwright.state.store import Store

_DATA = "LaunchTemplateData"
_DEFAULT = "DefaultVersion"
_NUMBER = itemgetter("VersionNumber")


@dataclass
class LaunchAudit:
    aws: Aws
    store: Store
    scope: str

    def review(self, finding: Finding) -> None:
        drift = finding.drift
        if drift.resource_type == "AWS::AutoScaling::AutoScalingGroup" and finding.alerting:
            mark_rollouts(finding, self._set_on_group, deployed_since=self._was_deployed_since(finding))
        elif (
            drift.resource_type == "AWS::EC2::LaunchTemplate"
            and drift.stack_resource_drift_status != "DELETED"
        ):
            self._compare_versions(finding)

    def _was_deployed_since(self, group: Finding) -> bool:
        record = self._groups.get(group.drift.physical_resource_id or "")
        return not (record and record.wrote_at and group.deployed and group.deployed <= record.wrote_at)

    @cached_property
    def _groups(self) -> dict[str, GroupRecord]:
        try:
            records = StoredRecords(self.store).value.groups
        except CloudError as error:
            if error.transient:
                raise
            # A person may read stacks and not the table. Then no version is known to be a rollout's.
            return {}
        return {record.name: record for record in records.values() if record.scope == self.scope}

    def _set_on_group(self, group: str, template: Mapping[str, Any]) -> frozenset[str]:
        wrote = self._groups[group].wrote if group in self._groups else {}
        template_id = template.get("LaunchTemplateId")
        if wrote and not template_id:
            try:
                name = template.get("LaunchTemplateName")
                template_id = self._versions(LaunchTemplateName=name, Versions=["$Latest"])[0][
                    "LaunchTemplateId"
                ]
            except CloudError:
                return frozenset()
        return frozenset(wrote.get(str(template_id), ()))

    def _compare_versions(self, finding: Finding) -> None:
        """A stack update makes a new version and never moves the default, so anything else is an edit."""
        template_id = finding.drift.physical_resource_id
        try:
            versions = self._versions(LaunchTemplateId=template_id, Versions=["$Latest", "$Default"])
            latest, default = max(versions, key=_NUMBER), min(versions, key=_NUMBER)
            declared = _stated(finding) or self._deployed(finding, latest)
        except CloudError as error:
            _doubt(finding, f"the versions could not be read ({error.code})")
            return
        if declared is None:
            _doubt(finding, "the version that the stack made is gone")
            return
        finding.differences = [d for d in finding.differences if d.steps[:1] != (_DATA,)]
        finding.gaps = [gap for gap in finding.gaps if gap.steps[:1] != (_DATA,)]
        expecting = replace(finding, declared={_DATA: declared}, reported={})
        for difference in live_differences(expecting, _DATA, latest[_DATA]):
            is_rollout = difference.steps == (_DATA, "ImageId") and (
                self._is_rollouts(latest) or self._covers_a_rollouts(latest)
            )
            finding.differences.append(_expected(difference) if is_rollout else difference)
        if _NUMBER(default) not in (1, _NUMBER(latest)):
            for difference in live_differences(expecting, _DATA, default[_DATA]):
                moved = replace(difference, steps=(_DEFAULT, *difference.steps[1:]))
                finding.differences.append(_expected(moved) if self._is_rollouts(default) else moved)

    def _is_rollouts(self, version: Json) -> bool:
        number, template_id = str(_NUMBER(version)), version["LaunchTemplateId"]
        return any(number in record.wrote.get(template_id, ()) for record in self._groups.values())

    def _covers_a_rollouts(self, version: Json) -> bool:
        """A cover has the image of the version beneath it, which may be someone's edit."""
        if not is_cover(version):
            return False
        try:
            (source,) = self._versions(
                LaunchTemplateId=version["LaunchTemplateId"], Versions=[source_of(version)]
            )
        except CloudError:
            return False
        return is_ours(source) or (_NUMBER(source) < _NUMBER(version) and self._covers_a_rollouts(source))

    def _deployed(self, finding: Finding, latest: Json) -> Json | None:
        """The data of the newest version when the stack last touched the template."""
        versions, touched = [latest], finding.deployed
        if _NUMBER(latest) > 1 and touched and latest["CreateTime"] > touched:
            every = self._versions(LaunchTemplateId=finding.drift.physical_resource_id)
            versions = [version for version in every if version["CreateTime"] <= touched]
        return max(versions, key=_NUMBER)[_DATA] if versions else None

    def _versions(self, **which: Any) -> list[Json]:
        return list(
            self.aws.items("ec2", "describe_launch_template_versions", "LaunchTemplateVersions", **which)
        )


def _stated(finding: Finding) -> Json | None:
    """The template data that the drift result declares, unless it is out of date or partly masked."""
    data: Json | None = finding.declared.get(_DATA)
    return data if finding.is_current and not is_masked(data) else None


def _expected(difference: Difference) -> Difference:
    return difference.judged(Verdict.EXPECTED, ROLLOUT, "A recorded rollout made this version.")


def _doubt(finding: Finding, why: str) -> None:
    reason = f"CloudFormation misses edits here, and {why}."
    finding.differences.append(Difference((_DATA,), Change.UNKNOWN, Verdict.UNVERIFIED, "not-read", reason))
