"""Whether an image can boot where a group would put it."""

from fnmatch import fnmatchcase

from rollwright.aws.rollout.images.amis import is_windows
from rollwright.aws.rollout.running import describe_instances
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.session import Json
from rollwright.model.images import Image, changes_platform

_TRAITS = {"VirtualizationType": "virtualization type", "RootDeviceType": "root device type"}


def misfit(reader: ScopeReader, new: Json, old: Json | None, data: Json, instance_type: str) -> str:
    """A sentence with the cause and the remedy, or nothing. `data` is the template version's."""
    if old is not None and is_windows(old) != is_windows(new):
        return changes_platform(to_windows=is_windows(new))
    mappings = data.get("BlockDeviceMappings", [])
    return _machine(reader, new, instance_type) or _options(new, data) or _disks(new, old, mappings)


def traits_of_gone_image(
    reader: ScopeReader, instances: list[Json], launches: tuple[Image, ...]
) -> Json | None:
    """Its platform, as a running instance or the group's record still shows it."""
    ids = [instance["InstanceId"] for instance in instances[:1]]
    for instance in describe_instances(reader, ids):
        return {"Platform": instance.get("Platform", "")}
    return next(({"Platform": "windows" * image.windows} for image in launches if image.created), None)


def _machine(reader: ScopeReader, new: Json, name: str) -> str:
    if not name:
        return ""
    machine = reader.instance_type(name)
    architectures = machine.get("ProcessorInfo", {}).get("SupportedArchitectures")
    if architectures and new.get("Architecture", "x86_64") not in architectures:
        return f"The image is for {new['Architecture']}, which {name} cannot run. Change the instance type."
    modes = machine.get("SupportedBootModes")
    if modes and new.get("BootMode") in ("uefi", "legacy-bios") and new["BootMode"] not in modes:
        return (
            f"The image boots with {new['BootMode']}, which {name} does not support. Change the instance "
            "type or the image."
        )
    if machine.get("NetworkInfo", {}).get("EnaSupport") == "required" and not new.get("EnaSupport"):
        return (
            f"The image lacks ENA support, which {name} needs. Build the image with the ENA driver, and "
            "with --ena-support."
        )
    for trait, words in _TRAITS.items():
        supported = machine.get(f"Supported{trait}s")
        if supported and trait in new and new[trait] not in supported:
            remedy = "Change the instance type or the image."
            return f"The image's {words} is {new[trait]}, which {name} does not support. {remedy}"
    lists = new.get("InstanceTypeSpecification", {})
    allowed, refused = (
        [fnmatchcase(name, entry["InstanceType"]) for entry in lists.get(key, ())]
        for key in ("SupportedInstanceTypes", "UnsupportedInstanceTypes")
    )
    if any(refused) or (allowed and not any(allowed)):
        return f"The image's publisher does not support {name}. Change the instance type."
    return ""


def _options(new: Json, data: Json) -> str:
    """The template's settings that rely on the image."""
    if new.get("RootDeviceType") == "instance-store" and data.get("HibernationOptions", {}).get("Configured"):
        return (
            "The image's root device type is instance-store, and hibernation needs EBS. Build an EBS image."
        )
    is_confidential = data.get("CpuOptions", {}).get("AmdSevSnp") == "enabled"
    if is_confidential and new.get("BootMode") not in ("uefi", "uefi-preferred"):
        return (
            "The image does not boot with uefi, which the launch template's AMD SEV-SNP needs. Rebuild the "
            "image with uefi."
        )
    needs_ena = any(
        nic.get("InterfaceType", "").startswith("efa")
        or nic.get("EnaSrdSpecification", {}).get("EnaSrdEnabled")
        for nic in data.get("NetworkInterfaces", ())
    )
    if needs_ena and not new.get("EnaSupport"):
        return (
            "The image lacks ENA support, which the launch template's network interface needs. Rebuild the "
            "image with ENA support."
        )
    return ""


def _disks(new: Json, old: Json | None, mappings: list[Json]) -> str:
    disks = {mapping.get("DeviceName"): mapping.get("Ebs", {}) for mapping in mappings}
    old_root, new_root = (old or {}).get("RootDeviceName"), new.get("RootDeviceName")
    if old_root and new_root and old_root != new_root and (old_root in disks or new_root in disks):
        return (
            f"The image's root device is {new_root}, not {old_root}, so the launch template's disk settings "
            f"would apply to another disk. Build the image with {old_root}, or change the launch template."
        )
    for mapping in new.get("BlockDeviceMappings", ()):
        device = mapping["DeviceName"]
        needed, given = mapping.get("Ebs", {}).get("VolumeSize"), disks.get(device, {}).get("VolumeSize")
        if needed and given and given < needed:
            return (
                f"The image needs {needed} GiB on {device}, and the launch template gives {given}. Raise "
                "the volume size in the launch template."
            )
    return ""
