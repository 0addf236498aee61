"""A rollback that names the VMs to replace. Compute Engine recreates those at once, and with no surge."""

from datetime import timedelta

from rollwright.gcp.rollout.groups import image_of
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.updates.policy import batch_size
from rollwright.gcp.rollout.updates.tokens import UpdateToken
from rollwright.gcp.rollout.vms import Vm
from rollwright.model.groups import InstanceState

_SURPLUS_GOES = timedelta(minutes=5)


def still_to_leave(inventory: Inventory, update: UpdateToken, vms: list[Vm]) -> list[Vm]:
    target = inventory.template(update.target)
    return [vm for vm in vms if image_of(inventory, target, vm).release in update.leaving]


def next_batch(inventory: Inventory, manager: Manager, update: UpdateToken, vms: list[Vm]) -> list[str]:
    """All that serve nothing, or else as many as may be unavailable, once the batch before is ready."""
    assert update.started
    if manager.proactive or (manager.surplus and inventory.google.now() - update.started < _SURPLUS_GOES):
        # If the surge VM were mended, the group would delete a good one instead.
        return []
    target = inventory.template(update.target)
    leaving = still_to_leave(inventory, update, vms)
    due = [vm for vm in leaving if vm.template != target]
    if idle := [vm.path for vm in due if vm.state is not InstanceState.HEALTHY]:
        return idle
    if len(due) < len(leaving) or any(vm.is_coming_up and vm.template == target for vm in vms):
        return []
    return [vm.path for vm in due[: batch_size(manager, update.limits)]]
