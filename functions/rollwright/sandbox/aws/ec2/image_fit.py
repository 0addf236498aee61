"""Why EC2 would refuse to start an AMI on an instance type."""

from rollwright.sandbox.aws.ec2.instance_types import instance_types
from rollwright.sandbox.aws.replies import Json

_USUAL = {"EnaSupport": True, "VirtualizationType": "hvm", "RootDeviceType": "ebs", "BootMode": None}


def machine_problem(image: Json, instance_type: str) -> str | None:
    # The table of instance types is slow to load, and most images run on them all.
    if all(image.get(trait) == value for trait, value in _USUAL.items()):
        return None
    if not (machine := instance_types().get(instance_type)):
        return None
    if machine["NetworkInfo"]["EnaSupport"] == "required" and not image.get("EnaSupport"):
        return (
            "Enhanced networking with the Elastic Network Adapter (ENA) is required for the "
            f"'{instance_type}' instance type. Ensure that you are using an AMI that is enabled for ENA."
        )
    for trait in ("VirtualizationType", "RootDeviceType", "BootMode"):
        value, supported = image.get(trait), machine.get(f"Supported{trait}s")
        if supported and value not in (None, "uefi-preferred", *supported):
            return f"The instance type '{instance_type}' does not support an AMI whose {trait} is '{value}'."
    return None
