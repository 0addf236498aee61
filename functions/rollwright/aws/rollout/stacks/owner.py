"""The stack that owns a group, and its template."""

from typing import NamedTuple

from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.preflight import owning_stack
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.rollout.templates.refs import tags_of
from rollwright.aws.session import Json
from rollwright.aws.stack_template import StackTemplate
from rollwright.errors import CloudError, RollwrightError

DIRECTLY = "remove the tag rollwright-stack-parameter to roll the group by instance refresh"


class MismatchError(RollwrightError):
    """Its message names the cause and the remedy."""


class Owner(NamedTuple):
    stack: Json
    template: StackTemplate
    """After its transforms."""
    transforms: list[str]
    group: str
    """The group's logical id."""

    @property
    def name(self) -> str:
        return str(self.stack["StackName"])

    @property
    def declared(self) -> Json:
        return self.template.resources[self.group]


def logical_id(group: AwsGroup) -> str:
    return tags_of(group.native.asg).get("aws:cloudformation:logical-id", "")


def owner_of(group: AwsGroup) -> Owner | None:
    """A group that was retained when it left its stack keeps the stack's tags, and has no owner."""
    if not (stack := owning_stack(group)):
        return None
    reader = group.native.reader
    template, transforms = reader.once(lambda: _read(reader, stack), "stack template", stack["StackId"])
    own = logical_id(group)
    return Owner(stack, template, transforms, own) if own in template.resources else None


def explained(error: CloudError, stack: Json) -> Exception:
    if not error.is_denial:
        return error
    return MismatchError(
        f"Rollwright may not update the stack {stack['StackName']}: {str(error).rstrip('.')}. Tag the stack "
        "itself with rollwright-stack-parameter, or add it to the deployment's NamedStacks."
    )


def _read(reader: ScopeReader, stack: Json) -> tuple[StackTemplate, list[str]]:
    def body(stage: str) -> str | Json:
        reply = reader.aws.call(
            "cloudformation", "get_template", StackName=stack["StackId"], TemplateStage=stage
        )
        found: str | Json = reply["TemplateBody"]
        return found

    template = StackTemplate.of(original := body("Original"), stack)
    # A macro can also be called from anywhere inside the template.
    processed = StackTemplate.of(body("Processed"), stack) if "Transform" in str(original) else template
    return processed, template.transforms
