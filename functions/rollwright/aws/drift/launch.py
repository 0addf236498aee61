"""Launch templates: what rollouts wrote, and the edits that CloudFormation does not see."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from rollwright.aws.session import Aws, Json
from rollwright.drift.confirm import live_differences
from rollwright.drift.expected import ROLLOUT, mark_rollouts
from rollwright.drift.model import Change, Difference, Finding, ResourceDrift, Verdict
from rollwright.errors import CloudError
from rollwright.model.records import GroupRecord
from rollwright.state.records import StoredRecords
from rollwright.state.store import Store

_DATA = "LaunchTemplateData"
_CLOCKS = timedelta(seconds=5)


@dataclass
class LaunchAudit:
    aws: Aws
    store: Store
    scope: str

    def review(self, finding: Finding) -> None:
        mark_rollouts(finding, self._set_on_group)
        if finding.drift.resource_type == "AWS::EC2::LaunchTemplate" and _was_read(finding):
            self._compare_latest(finding)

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
                template_id = self._latest(LaunchTemplateName=template.get("LaunchTemplateName"))[
                    "LaunchTemplateId"
                ]
            except CloudError:
                return frozenset()
        return frozenset(wrote.get(str(template_id), ()))

    def _compare_latest(self, finding: Finding) -> None:
        """A stack update always makes a new version, so the latest one should be the template's."""
        template_id = finding.drift.physical_resource_id
        try:
            latest = self._latest(LaunchTemplateId=template_id)
            if latest["CreateTime"] > finding.drift.timestamp + _CLOCKS:
                # It may be a later stack update's, which the next detection will know about.
                return
            declared = finding.declared.get(_DATA) or self._deployed(finding.drift, latest)
        except CloudError as error:
            _doubt(finding, f"the versions could not be read ({error.code})")
            return
        if declared is None:
            _doubt(finding, "the version that the stack made is gone")
            return
        version = str(latest["VersionNumber"])
        others = [difference for difference in finding.differences if difference.steps[:1] != (_DATA,)]
        finding.differences = others
        for difference in live_differences(
            replace(finding, declared={_DATA: declared}), _DATA, latest[_DATA]
        ):
            if _is_masked(difference.expected):
                continue
            if difference.steps == (_DATA, "ImageId") and any(
                version in record.wrote.get(str(template_id), ()) for record in self._groups.values()
            ):
                difference = difference.judged(
                    Verdict.EXPECTED, ROLLOUT, "A recorded rollout made this version."
                )
            finding.differences.append(difference)

    def _deployed(self, drift: ResourceDrift, latest: Json) -> Json | None:
        """For a result that leaves the data out: the newest version when the stack last touched it."""
        versions = [latest]
        if latest["VersionNumber"] > 1:
            touched = self.aws.call(
                "cloudformation",
                "describe_stack_resource",
                StackName=drift.stack_id,
                LogicalResourceId=drift.logical_resource_id,
            )["StackResourceDetail"]["LastUpdatedTimestamp"]
            if latest["CreateTime"] > touched:
                every = self.aws.items(
                    "ec2",
                    "describe_launch_template_versions",
                    "LaunchTemplateVersions",
                    LaunchTemplateId=drift.physical_resource_id,
                )
                versions = [version for version in every if version["CreateTime"] <= touched]
        return max(versions, key=itemgetter("VersionNumber"))[_DATA] if versions else None

    def _latest(self, **template: Any) -> dict[str, Any]:
        reply = self.aws.call("ec2", "describe_launch_template_versions", Versions=["$Latest"], **template)
        latest: dict[str, Any] = reply["LaunchTemplateVersions"][0]
        return latest


def _was_read(finding: Finding) -> bool:
    return finding.drift.stack_resource_drift_status in ("IN_SYNC", "MODIFIED")


def _doubt(finding: Finding, why: str) -> None:
    reason = f"CloudFormation misses edits here, and {why}."
    finding.differences.append(Difference((_DATA,), Change.UNKNOWN, Verdict.UNVERIFIED, "not-read", reason))


def _is_masked(value: Any) -> bool:
    """CloudFormation's copy of a NoEcho parameter or a dynamic reference is not the value that it sent."""
    return isinstance(value, str) and ("****" in value or "{{resolve:" in value)
