"""CloudFormation's calls about stacks and their drift."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from threading import Lock

import msgspec

from rollwright.aws.session import Aws, Json
from rollwright.drift.coverage import NESTED_STACK, Outcome
from rollwright.drift.model import ResourceDrift, StackResource
from rollwright.errors import BadInputError, CloudError

_DETECTABLE = (
    "CREATE_COMPLETE",
    "UPDATE_COMPLETE",
    "UPDATE_ROLLBACK_COMPLETE",
    "UPDATE_ROLLBACK_FAILED",
    "IMPORT_COMPLETE",
    "IMPORT_ROLLBACK_COMPLETE",
)
_WITHOUT_RESOURCES = ("REVIEW_IN_PROGRESS", "ROLLBACK_COMPLETE", "DELETE_COMPLETE")


@dataclass(frozen=True)
class Detection:
    id: str
    stack_id: str
    running: bool
    started: datetime
    outcome: Outcome


def is_detectable(stack: Json) -> bool:
    return stack["StackStatus"] in _DETECTABLE


def deployed_at(stack: Json) -> datetime:
    """When its latest deployment began."""
    time: datetime = stack.get("LastUpdatedTime") or stack["CreationTime"]
    return time


def last_outcome(stack: Json) -> Outcome:
    information = stack.get("DriftInformation", {})
    return Outcome(information.get("LastCheckTimestamp"), information.get("StackDriftStatus") == "UNKNOWN")


@dataclass
class Stacks:
    """The stacks of one scope, for one run: listings are read once. `aws` must be able to read resources."""

    aws: Aws
    scope: str
    _resources: dict[str, list[StackResource]] = field(default_factory=dict)
    _templates: dict[str, str | Json] = field(default_factory=dict)
    # One for each stack: the thread that reviews a stack and a search for attachments may both ask for it.
    _reading: dict[str, Lock] = field(default_factory=lambda: defaultdict(Lock))

    def in_region(self, region: str) -> "Stacks":
        return self if region == self.aws.region else Stacks(self.aws.in_region(region), region)

    @cached_property
    def all(self) -> list[Json]:
        listed = self.aws.items("cloudformation", "describe_stacks", "Stacks")
        return [stack for stack in listed if stack["StackStatus"] not in _WITHOUT_RESOURCES]

    def outputs(self) -> dict[str, str]:
        """Every stack's outputs: by export name, and by the stack's id and the key with a space between."""
        return self._outputs

    @cached_property
    def _outputs(self) -> dict[str, str]:
        return {
            name: output["OutputValue"]
            for stack in self.all
            for output in stack.get("Outputs", ())
            for name in (output.get("ExportName"), f"{stack['StackId']} {output['OutputKey']}")
            if name
        }

    def named(self, name: str) -> Json:
        try:
            stack: Json = self.aws.call("cloudformation", "describe_stacks", StackName=name)["Stacks"][0]
        except CloudError as error:
            if error.code != "ValidationError":
                raise
            raise BadInputError(f"There is no stack {name[:300]!r} in {self.scope}.") from error
        return stack

    def family(self, name: str) -> list[Json]:
        """A stack and those nested in it, which CloudFormation checks only when each is asked for."""
        family = [self.named(name)]
        for parent in family:
            for resource in self.resources(parent["StackId"]):
                if resource.resource_type == NESTED_STACK and resource.physical_resource_id:
                    family.append(self.named(resource.physical_resource_id))
        return family

    def resources(self, stack_id: str) -> list[StackResource]:
        with self._reading[stack_id]:
            if stack_id not in self._resources:
                listed = self.aws.items(
                    "cloudformation", "list_stack_resources", "StackResourceSummaries", StackName=stack_id
                )
                resources = (msgspec.convert(resource, StackResource) for resource in listed)
                self._resources[stack_id] = [r for r in resources if r.resource_status != "DELETE_COMPLETE"]
        return self._resources[stack_id]

    def template(self, stack_id: str) -> str | Json:
        """After any transform, such as SAM's."""
        with self._reading[stack_id]:
            if stack_id not in self._templates:
                reply = self.aws.call(
                    "cloudformation", "get_template", StackName=stack_id, TemplateStage="Processed"
                )
                self._templates[stack_id] = reply["TemplateBody"]
        return self._templates[stack_id]

    def detect(self, stack_id: str) -> str:
        return str(
            self.aws.call("cloudformation", "detect_stack_drift", StackName=stack_id)["StackDriftDetectionId"]
        )

    def detection(self, detection_id: str, *, own: bool = True) -> Detection:
        """Rollwright's own detections cover every resource. Someone else's may not."""
        reply = self.aws.call(
            "cloudformation", "describe_stack_drift_detection_status", StackDriftDetectionId=detection_id
        )
        status, started = reply["DetectionStatus"], reply["Timestamp"]
        failed = status != "DETECTION_COMPLETE" or reply.get("StackDriftStatus", "UNKNOWN") == "UNKNOWN"
        outcome = Outcome(started, failed, reply.get("DetectionStatusReason", "") if failed else "", own)
        return Detection(detection_id, reply["StackId"], status == "DETECTION_IN_PROGRESS", started, outcome)

    def results(self, stack_id: str) -> list[ResourceDrift]:
        """The latest result for each resource, in sync or not."""
        results = self.aws.items(
            "cloudformation",
            "describe_stack_resource_drifts",
            "StackResourceDrifts",
            StackName=stack_id,
            MaxResults=100,
        )
        return [msgspec.convert(result, ResourceDrift) for result in results]


def with_nested(stacks: list[Json], chosen: set[str]) -> list[Json]:
    """Of a listing, the stacks with these ids and those nested in them."""
    parents = {stack["StackId"]: stack.get("ParentId") for stack in stacks}

    def inherits(stack_id: str | None) -> bool:
        return stack_id is not None and (stack_id in chosen or inherits(parents.get(stack_id)))

    return [stack for stack in stacks if inherits(stack["StackId"])]
