"""Has a rolling update replace only a group's old VMs, with its usual surge.

Compute Engine replaces the VMs that are not on the group's version, and a version's name is part of it. So
the group takes another name for a moment, and the old VMs are refreshed to that name, which does not stop
them. When the update gives the group its own name back, those VMs alone are outdated.
"""

from rollwright.gcp.rollout.changes import apply_version, as_version, patch_group
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager, read_manager
from rollwright.gcp.rollout.updates.tokens import UpdateToken
from rollwright.gcp.rollout.vms import Vm
from rollwright.model.operations import Operation

MARK = "rollwright-old"


def marks_old_vms(operation: Operation, update: UpdateToken) -> bool:
    """On another template every VM is outdated anyway."""
    return operation.launched_before is not None and update.target == update.before


def is_marking(manager: Manager) -> bool:
    return [name for _, name in manager.versions] == [MARK]


def unmarked(vms: list[Vm], operation: Operation, update: UpdateToken) -> list[Vm]:
    """The old VMs that an update would leave as they are."""
    assert operation.launched_before
    return [
        vm
        for vm in vms
        if vm.created and vm.created < operation.launched_before
        if vm.template and (vm.template.path, vm.version_name) == (update.target, update.version_name)
    ]


def mark_old_vms(
    inventory: Inventory, manager: Manager, vms: list[Vm], operation: Operation, update: UpdateToken
) -> Manager:
    """It may be repeated. Returns the group as it is afterwards."""
    google = inventory.google
    if not (old := unmarked(vms, operation, update)):
        return manager
    if not is_marking(manager):
        halt = {"updatePolicy": {"type": "OPPORTUNISTIC"}}
        patch_group(google, manager, halt | as_version(update.target, MARK))
    apply_version(google, manager, [vm.path for vm in old], "REFRESH")
    return read_manager(google, manager.path)


def unmark(inventory: Inventory, manager: Manager, vms: list[Vm], template: str) -> None:
    """After a renewal that did not finish. Otherwise the group's own proactive policy would replace them."""
    marked = [
        vm.path for vm in vms if vm.template and (vm.template.path, vm.version_name) == (template, MARK)
    ]
    if marked:
        apply_version(inventory.google, manager, marked, "REFRESH")
