"""Tells Terraform what each group runs, through a parameter in the group's own account and Region."""

import json
import logging
import re
from hashlib import sha256

from rollwright.aws.events import PUBLISHED_PARAMETERS
from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.images.sources import read_parameter
from rollwright.aws.rollout.preflight import STACK_TAG
from rollwright.aws.rollout.templates.refs import slots, tags_of
from rollwright.errors import CloudError

log = logging.getLogger(__name__)


def parameter_name(group: str) -> str:
    """Terraform can work out either form."""
    if re.fullmatch(r"[A-Za-z0-9_.-]+", group):
        return f"{PUBLISHED_PARAMETERS}groups/{group}"
    return f"{PUBLISHED_PARAMETERS}sha256/{sha256(group.encode()).hexdigest()}"


def publish(group: AwsGroup, *, rolling: bool) -> None:
    """`rolling` comes before a rollout's first write, and asks Terraform to leave the image alone."""
    reader = group.native.reader
    # The cleanup may just have given it an alias back, which can mean a later version.
    asg = reader.asgs[group.name]
    if STACK_TAG in tags_of(asg) or group.image_parameter or not group.launches or not slots(asg):
        return
    first = slots(asg)[0].ref
    summary = reader.templates.summary(first)
    value = json.dumps(
        {
            "image": group.launches[0].id,
            "images": {image.architecture: image.id for image in reversed(group.launches)},
            "template": first.template,
            "version": str(summary.number) if summary else first.version,
            "rolling": rolling,
        }
    )
    name = parameter_name(group.name)
    try:
        present = None if rolling else read_parameter(reader.scope, name)
        # One that has left its channel in mid-rollout must not stay marked as rolling.
        if present["Value"] != value if present else group.settings.channel:
            reader.aws.call("ssm", "put_parameter", Name=name, Value=value, Type="String", Overwrite=True)
    except CloudError as error:
        error.transient |= error.code == "TooManyUpdates"
        if error.transient:
            raise
        # Most groups have no reader, so this stops no rollout. A revert shows as contested.
        log.warning("%s was not published, so Terraform may revert %s. %s", name, group.name, error)
