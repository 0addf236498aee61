"""Plans a rollback so that it replaces only the VMs that have the bad image.

A proactive update replaces every VM that is not on the group's version, and the VMs of an opportunistic
group need not be. So the group borrows the version that they are on, and the cleanup gives it its
own back. If no one version matches them all, the update is selective.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from rollwright.gcp.rollout.groups import image_of
from rollwright.gcp.rollout.images import is_family
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.native import Native
from rollwright.gcp.rollout.restore import BorrowedPolicy, BorrowedVersion, Origin, Ran, Restore
from rollwright.gcp.rollout.templates.clones import clone_for
from rollwright.gcp.rollout.templates.read import Template
from rollwright.gcp.rollout.updates.tokens import UpdateToken
from rollwright.gcp.rollout.vms import Vm
from rollwright.model.images import Image, releases_of
from rollwright.model.operations import Operation


def origin_of(inventory: Inventory, native: Native, vms: Iterable[Vm]) -> Origin | None:
    """What most of these were made from."""
    origins = Counter(
        Origin(vm.template.path, vm.version_name, image_of(inventory, native.template, vm).id)
        for vm in vms
        if vm.template
    )
    return origins.most_common(1)[0][0] if origins else None


def note_staged(inventory: Inventory, native: Native, image: Image, launched: Image) -> Ran | None:
    """Before a roll. None unless the group's template holds an edit that most of its VMs lack."""
    present, vms = native.template, native.read_vms(inventory)
    origin = origin_of(inventory, native, (vm for vm in vms if image_of(inventory, present, vm) != image))
    if origin and (inventory.template(origin.template).content, origin.image) != (
        present.content,
        launched.id,
    ):
        return Ran(origin, launched.id)
    return None


def earlier_template(inventory: Inventory, native: Native, restore: Restore, image: Image) -> Template | None:
    """The template that the group had with this image. One that named a family must still be pinned."""
    present = native.template
    lineage = reversed(restore.lineage) if restore.lineage[-1:] == [present.path] else ()
    had = [template for path in lineage if (template := inventory.find_template(path))]
    # If someone else brought the image, VMs may still be on a template that differs in nothing else.
    left = (vm.template for vm in native.read_vms(inventory) if vm.template)
    had += (t for t in left if replace(t, path=present.path, image=present.image) == present)
    exact = (template for template in had if template.image == image.id)
    return next(exact, None) or next((template for template in had if is_family(template.image)), None)


def spare_the_rest(
    inventory: Inventory,
    native: Native,
    operation: Operation,
    restore: Restore,
    update: UpdateToken,
    home: Template,
    image: Image,
) -> None:
    """`update` aims at the template that the group is to be left with: `home`, or its clone for `image`."""
    vms = native.read_vms(inventory)
    releases = {vm.path: image_of(inventory, native.template, vm).release for vm in vms}
    ran = _ran(inventory, native, restore, image)
    trusted = {inventory.library.image(ran.image).release} if ran else set()
    others = set(releases.values()) - {image.release}
    leaving = releases_of(operation.before) - {image.release} or others - trusted or others
    staying = [vm for vm in vms if releases[vm.path] not in leaving]
    if trusted & leaving:
        ran = None

    wanted = ran.image if ran else image.id
    origin = origin_of(
        inventory, native, (vm for vm in staying if image_of(inventory, native.template, vm).id == wanted)
    )
    origin = origin or ran or _before_an_edit(inventory, native, image)
    template = inventory.template(origin.template) if origin else None
    exact = origin and template and template.image == origin.image
    matched = {(vm.template and vm.template.path, vm.version_name) for vm in staying}
    # An update would bring a pending all-instances change to every VM too.
    if staying and not (
        origin and exact and native.manager.effective and matched == {(origin.template, origin.name)}
    ):
        update.selective = True
        update.update_policy = BorrowedPolicy(
            update.update_policy.own, update.update_policy.lent | {"type": "OPPORTUNISTIC"}
        )
    update.leaving = sorted(leaving)
    if not origin or not template:
        return
    same = (template.content, origin.image) == (home.content, image.id)
    if same and (update.selective or not staying):
        return
    via = origin.template
    if not exact:
        update.clones.append(clone_for(inventory, origin.template, origin.image, vms))
        via = update.clones[-1].path
    # On a proactive group, a name that came with someone's restart would replace the VMs after all.
    if via != update.target or (
        origin.name != update.version_name and not update.update_policy.was_proactive
    ):
        update.version = BorrowedVersion(via, update.target, update.version_name)
    update.target, update.version_name = via, origin.name


def _ran(inventory: Inventory, native: Native, restore: Restore, image: Image) -> Origin | None:
    """What the VMs ran before the roll that is being undone, if that was not the group's template."""
    templates = (native.template, *(vm.template for vm in native.read_vms(inventory)))
    for ran in (restore.ran[each.path] for each in templates if each and each.path in restore.ran):
        origin = ran.origin
        usable = inventory.find_template(origin.template) and inventory.library.is_usable(origin.image)
        return origin if usable and image.id in (origin.image, ran.launched) else None
    return None


def _before_an_edit(inventory: Inventory, native: Native, image: Image) -> Origin | None:
    """An edit that was staged after the roll stays staged."""
    origin = origin_of(inventory, native, native.read_vms(inventory))
    if origin and inventory.template(origin.template).content != native.template.content:
        return Origin(origin.template, origin.name, image.id)
    return None
