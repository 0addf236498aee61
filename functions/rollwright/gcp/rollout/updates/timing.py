"""How fast a rolling update should go, from what a listing shows. pacing.py has the waits that it borrows."""

import math
from datetime import datetime, timedelta

from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.native import GcpGroup
from rollwright.gcp.rollout.updates.pacing import TO_HALT, TO_RELEASE, has_unheard_checks
from rollwright.gcp.rollout.updates.policy import batch_size, policy_for
from rollwright.gcp.rollout.updates.steps import is_stepping
from rollwright.gcp.rollout.updates.tokens import UpdateToken
from rollwright.gcp.rollout.vms import warm_up
from rollwright.model.operations import Operation
from rollwright.model.pace import Pace
from rollwright.model.reasons import Blocker
from rollwright.policy.gcp import Disruption

_TO_BOOT = timedelta(seconds=30)
_TO_REPLACE = _TO_BOOT + timedelta(seconds=40)
"""For a VM to boot and pass its check, and for the old one to be deleted."""
_TO_NOTICE_A_STEP = timedelta(minutes=1)
"""No event tells that a step was reached, so the next sweep finds it."""
_TO_NOTICE = timedelta(seconds=10)
"""Nor does an event tell of the end, which the next probe finds. See gcp/waking.py."""


def pace(inventory: Inventory, group: GcpGroup, operation: Operation) -> Pace:
    manager, settings, replace = group.native.manager, group.settings, Disruption.REPLACE
    policy = policy_for(manager, manager.policy, settings.mig, replace, replace)
    batch = batch_size(manager, manager.policy if isinstance(policy, Blocker) else policy)
    steps, warmup = operation.steps.fitted(manager.size, batch), warm_up(manager, settings)
    if group.has_signal and not manager.health_check:
        # Only a load balancer can tell when a VM serves, so every batch waits for it.
        return Pace(manager.size, _TO_BOOT + warmup + TO_HALT, batch, steps=steps, once=_TO_NOTICE)
    services = [] if settings.ignore_load_balancer else inventory.known_services(manager)
    if steps.sizes:
        # The first step is the first batch's trial.
        trial = timedelta()
    elif has_unheard_checks(manager, services):
        trial = warmup + TO_HALT
    else:
        trial = timedelta() if manager.health_check else warmup + TO_RELEASE
    step_warmup = warmup + _TO_NOTICE_A_STEP
    return Pace(
        manager.size, _TO_REPLACE, batch, steps=steps, step_warmup=step_warmup, once=trial + _TO_NOTICE
    )


def earliest_end(
    inventory: Inventory, group: GcpGroup, operation: Operation, update: UpdateToken
) -> datetime | None:
    """From when it is worth asking whether the update has ended. None while it waits for Rollwright."""
    if not update.started or update.selective or is_stepping(operation, update):
        return None
    manager, now = group.native.manager, inventory.google.now()
    if not operation.kind.changes_image:
        return now
    begun = [vm for vm in group.native.vms or () if vm.template and vm.template.path == update.target]
    a_batch = _TO_REPLACE + timedelta(seconds=(update.min_ready and update.min_ready.lent) or 0)
    present_batch_ends = max([now, *((vm.created or now) + a_batch for vm in begun)])
    further = math.ceil(max(0, manager.size - len(begun)) / batch_size(manager, update.limits))
    return present_batch_ends + further * a_batch
