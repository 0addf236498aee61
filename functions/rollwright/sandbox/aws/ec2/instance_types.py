"""moto's table of instance types. Reading its file saves loading its EC2 backend."""

from functools import cache

from moto.utilities.utils import load_resource
from werkzeug import Response

from rollwright.sandbox.aws.operations import Call, operation
from rollwright.sandbox.aws.replies import Json


@cache
def instance_types() -> dict[str, Json]:
    return dict(load_resource("ec2/resources/instance_types.json"))


@operation("ec2")
def describe_instance_types(call: Call) -> Json | Response:
    """moto has the filters, and the error for a name that is unknown."""
    names = call.params.get("InstanceTypes")
    if not names or "Filters" in call.params or not instance_types().keys() >= {*names}:
        return call.moto()
    return {"InstanceTypes": [instance_types()[name] for name in dict.fromkeys(names)]}
