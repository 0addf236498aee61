"""The stack parameter that holds a group's image, itself or through an entry in Parameter Store.

A parameter of the second kind is pointed at one of two entries that Rollwright keeps for it. The new image
goes into the entry that is not in use, so no other deployment picks it up, and a stack that rolls back
names its old image again.
"""

import logging
from typing import NamedTuple

from rollwright.aws.events import PUBLISHED_PARAMETERS
from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.images.sources import read_parameter
from rollwright.aws.rollout.preflight import owning_stack, stack_problem
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.rollout.stacks.owner import logical_id
from rollwright.aws.rollout.templates import covers
from rollwright.errors import CloudError
from rollwright.model.evidence import StackState

log = logging.getLogger(__name__)


class ImageParameter(NamedTuple):
    stack: str
    key: str
    image: str
    """As last deployed."""
    entry: str = ""
    """The entry that it names, if it is backed by Parameter Store."""

    @property
    def names_our_entry(self) -> bool:
        return self.entry.startswith(self._folder)

    @property
    def spare_entry(self) -> str:
        return self._folder + ("b" if self.entry == f"{self._folder}a" else "a")

    @property
    def _folder(self) -> str:
        return f"{PUBLISHED_PARAMETERS}stacks/{self.stack}/{self.key}/"


def image_parameter(group: AwsGroup) -> ImageParameter | None:
    key = group.settings.stack_parameter
    if not key or not (stack := owning_stack(group)):
        return None
    if not (
        found := next((each for each in stack.get("Parameters", ()) if each["ParameterKey"] == key), None)
    ):
        return None
    if "ResolvedValue" in found:
        return ImageParameter(stack["StackName"], key, found["ResolvedValue"], found["ParameterValue"])
    return ImageParameter(stack["StackName"], key, found["ParameterValue"])


def stage(reader: ScopeReader, parameter: ImageParameter, image: str) -> str:
    """Returns the value that makes the parameter mean this image."""
    if not parameter.entry:
        return image
    _write(reader, parameter.spare_entry, image)
    return parameter.spare_entry


def keep_entry_current(group: AwsGroup) -> None:
    """After a refresh that went round the stack, have its next deployment keep what the group launches."""
    try:
        parameter = image_parameter(group) if len(group.launches) == 1 else None
        reader = group.native.reader
        if parameter and parameter.names_our_entry and _next_image(reader, parameter) != group.launches[0].id:
            _write(reader, parameter.entry, group.launches[0].id)
    except CloudError as error:
        if error.transient:
            raise
        # The planner finds that the stack is behind, and updates it when it can.
        log.warning(
            "The Parameter Store value that the stack of %s reads was not written. %s", group.name, error
        )


def stack_state(group: AwsGroup) -> StackState:
    if not (stack := owning_stack(group)):
        return StackState()
    reader, parameter = group.native.reader, image_parameter(group)
    resources = reader.aws.items(
        "cloudformation", "list_stack_resources", "StackResourceSummaries", StackName=stack["StackId"]
    )
    own = next((each for each in resources if each["LogicalResourceId"] == logical_id(group)), None)
    updated = own["LastUpdatedTimestamp"] if own and own["ResourceStatus"].startswith("UPDATE") else None
    has_its_image = bool(parameter and any(image.id == parameter.image for image in group.launches))
    return StackState(
        updated,
        _next_image(reader, parameter) if parameter else "",
        took_a_copy=covers.is_launched_by(reader, group.native.asg),
        busy=stack_problem(group),
        rolled_back=has_its_image and "ROLLBACK" in stack["StackStatus"],
    )


def _next_image(reader: ScopeReader, parameter: ImageParameter) -> str:
    if not parameter.names_our_entry:
        return parameter.image
    return str((read_parameter(reader.scope, parameter.entry) or {}).get("Value", ""))


def _write(reader: ScopeReader, entry: str, image: str) -> None:
    try:
        # As text, because AWS stores an entry of the type aws:ec2:image only some time after it has answered.
        reader.aws.call("ssm", "put_parameter", Name=entry, Value=image, Type="String", Overwrite=True)
    except CloudError as error:
        error.transient |= error.code == "TooManyUpdates"
        raise
