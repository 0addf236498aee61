"""Whether an image can boot where a group would put it."""

from rollwright.gcp.api import Json
from rollwright.gcp.rollout.features import NEEDED_FOR, features_of, is_windows
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.native import GcpGroup
from rollwright.gcp.rollout.templates.read import Template
from rollwright.model.images import Image, changes_platform


def misfit(inventory: Inventory, group: GcpGroup, template: Template, new: Image) -> str:
    """A sentence with the cause and the remedy, or nothing."""
    if not (image := inventory.library.raw(new.id)):
        return ""
    old = group.launches[0]
    present = _present(inventory, group, old)
    was_windows = is_windows(present) if present else old.windows if old.created else new.windows
    if was_windows != new.windows:
        return f"{new.label} does not fit. {changes_platform(to_windows=new.windows)}"
    if 0 < template.boot_size < (size := int(image.get("diskSizeGb", 0))):
        return (
            f"{new.label} needs {size} GB, and the template's boot disk has {template.boot_size}. Enlarge "
            "the boot disk."
        )
    absent = set(template.needs) - features_of(image)
    # A feature that the group's present image does without cannot be needed.
    if lacking := sorted(absent & features_of(present) if present else absent):
        uses = " and ".join(dict.fromkeys(NEEDED_FOR[feature] for feature in lacking))
        return (
            f"{new.label} lacks {' and '.join(lacking)}, which the template needs for {uses}. Rebuild the "
            f"image with --guest-os-features={','.join(lacking)}."
        )
    return ""


def _present(inventory: Inventory, group: GcpGroup, old: Image) -> Json | None:
    """The group's image or, once that is deleted, a boot disk that has inherited its features."""
    if old.created and (image := inventory.library.find(old)):
        return image
    vm = next((vm for vm in group.native.read_vms(inventory) if vm.created), None)
    if not vm:
        return None
    fields = "name,licenses,guestOsFeatures"
    disks = inventory.google.everywhere(group.owner, "disks", fields, set(), filter=f'name eq "{vm.name}"')
    return next(disks, None)
