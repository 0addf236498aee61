"""Keeps old VMs until their replacements have been judged.

Compute Engine deletes an old VM once a new one passes the autohealing check, or merely runs if there is
none. It never asks a load balancer. So an operation makes it wait by borrowing beta's `minReadySec`.
A canary version could not do this: it too takes old VMs at once, some shapes of group refuse one, and two
versions cannot share the name that the group must keep.
"""

from datetime import datetime, timedelta

from rollwright.gcp.api import Google, Json
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager, ready_seconds
from rollwright.gcp.rollout.native import Native
from rollwright.gcp.rollout.restore import BorrowedMinReady, Restore
from rollwright.gcp.rollout.updates.tokens import UpdateToken
from rollwright.gcp.rollout.vms import Vm, warm_up
from rollwright.model.groups import InstanceState
from rollwright.model.operations import Kind

_TO_HALT = timedelta(minutes=3)
"""After the warm-up, for a sweep to ask the load balancer and halt the update."""
_TO_RELEASE = timedelta(minutes=1)
"""After the warm-up, so that a sweep comes before the second batch is running."""
_MOST_SECONDS = 3600


def min_ready_for(
    inventory: Inventory, native: Native, restore: Restore, kind: Kind, update: UpdateToken
) -> BorrowedMinReady | None:
    """None if the group's `minReadySec` is its own, and will do."""
    manager = native.manager
    unheard = blind = False
    if kind is not Kind.RETAG and manager.size > 0 and not update.selective:
        unheard = any(each.checks != (manager.health_check,) for each in inventory.balancers(manager))
        blind = not manager.health_check
    # Where only a load balancer can tell when a VM serves, every batch waits for it.
    every_batch = unheard and blind
    waits = unheard or blind
    if kind is Kind.ROLL_BACK:
        # Its image needs no trial, and VMs that serve nothing are not worth keeping.
        waits = every_batch and _mostly_serve(native.read_vms(inventory), update.target)
    if not (waits or restore.min_ready):
        return None
    present = ready_seconds(inventory.google, manager)
    own = lent = restore.min_ready.own if restore.min_ready and present == restore.min_ready.lent else present
    if waits and (unheard or not own):
        wait = warm_up(manager) + (_TO_HALT if unheard else _TO_RELEASE)
        lent = min(max(own or 0, int(wait.total_seconds())), _MOST_SECONDS)
    if lent == own == present:
        return None
    return BorrowedMinReady(own, lent, trial=lent != own and not every_batch)


def has_passed(new: list[Vm], started: datetime) -> bool:
    """Whether a VM that the operation made has come through its warm-up."""
    return any(vm.tried and vm.created and vm.created >= started for vm in new)


def giving_back(google: Google, manager: Manager, min_ready: BorrowedMinReady) -> Json:
    """The change to the update policy. It is empty if that is done, or someone has set another value."""
    return (
        {"minReadySec": min_ready.own}
        if min_ready.own != min_ready.lent == ready_seconds(google, manager)
        else {}
    )


def _mostly_serve(vms: list[Vm], target: str) -> bool:
    leaving = [vm for vm in vms if not vm.template or vm.template.path != target]
    return 2 * sum(vm.state is InstanceState.HEALTHY for vm in leaving) > len(leaving)
