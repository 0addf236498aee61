"""Whether an image can boot where a group would put it."""

from fnmatch import fnmatchcase

from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.session import Json


def misfit(reader: ScopeReader, new: Json, old: Json | None, data: Json, instance_type: str) -> str:
    """A sentence with the cause and the remedy, or nothing. `data` is the template version's."""
    return _machine(reader, new, instance_type) or _disks(new, old, data.get("BlockDeviceMappings", []))


def _machine(reader: ScopeReader, new: Json, name: str) -> str:
    if not name:
        return ""
    machine = reader.instance_type(name)
    architectures = machine.get("ProcessorInfo", {}).get("SupportedArchitectures")
    if architectures and new.get("Architecture", "x86_64") not in architectures:
        return f"It is for {new['Architecture']}, which {name} cannot run. Change the instance type."
    modes = machine.get("SupportedBootModes")
    if modes and new.get("BootMode") in ("uefi", "legacy-bios") and new["BootMode"] not in modes:
        return f"It boots with {new['BootMode']}, which {name} cannot. Change the instance type or the image."
    lists = new.get("InstanceTypeSpecification", {})
    allowed, refused = (
        [fnmatchcase(name, entry["InstanceType"]) for entry in lists.get(key, ())]
        for key in ("SupportedInstanceTypes", "UnsupportedInstanceTypes")
    )
    if any(refused) or (allowed and not any(allowed)):
        return f"Its publisher does not support {name}. Change the instance type."
    return ""


def _disks(new: Json, old: Json | None, mappings: list[Json]) -> str:
    disks = {mapping.get("DeviceName"): mapping.get("Ebs", {}) for mapping in mappings}
    old_root, new_root = (old or {}).get("RootDeviceName"), new.get("RootDeviceName")
    if old_root and new_root and old_root != new_root and (old_root in disks or new_root in disks):
        return (
            f"Its root device is {new_root}, not {old_root}, so the template's disk settings would reach "
            f"another disk. Build it with {old_root}, or change the template."
        )
    for mapping in new.get("BlockDeviceMappings", ()):
        device = mapping["DeviceName"]
        needed, given = mapping.get("Ebs", {}).get("VolumeSize"), disks.get(device, {}).get("VolumeSize")
        if needed and given and given < needed:
            return f"It needs {needed} GiB on {device}, and the template gives {given}. Raise that."
    return ""
