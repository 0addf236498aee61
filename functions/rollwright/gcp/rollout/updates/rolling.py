"""Starts a rolling update, takes its further steps, and halts it."""

import logging
import math
from datetime import timedelta

from msgspec.structs import replace

from rollwright.errors import CloudError
from rollwright.gcp.api import Google
from rollwright.gcp.rollout import labels
from rollwright.gcp.rollout.changes import apply_version, as_version, patch_group
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager, read_manager
from rollwright.gcp.rollout.native import GcpGroup
from rollwright.gcp.rollout.operations import UnfinishedError
from rollwright.gcp.rollout.restore import BorrowedMinReady, restore_of
from rollwright.gcp.rollout.templates.clones import make_clone
from rollwright.gcp.rollout.updates.pacing import changing_to, giving_back
from rollwright.gcp.rollout.updates.policy import batch_size, policy_patch
from rollwright.gcp.rollout.updates.renewal import MARK, mark_old_vms, marks_old_vms
from rollwright.gcp.rollout.updates.steps import next_step, versions_for
from rollwright.gcp.rollout.updates.tokens import Stepping, UpdateToken, token_of
from rollwright.gcp.rollout.vms import batch_time
from rollwright.model.operations import Kind, Operation
from rollwright.model.updates import Schedule

log = logging.getLogger(__name__)


def advance(inventory: Inventory, group: GcpGroup, operation: Operation) -> UpdateToken:
    """Start the update or, once it runs, recreate some VMs, or end a step or its first batch's trial."""
    update = token_of(operation)
    try:
        if update.batch:
            apply_version(inventory.google, group.native.manager, update.batch, "REPLACE")
        elif update.at_step:
            update = _end_step(inventory, group, operation, update)
        elif update.started:
            _end_trial(inventory.google, group.native.manager, update)
        else:
            _start(inventory, group, operation, update)
    except UnfinishedError as error:
        update.unfinished = error.operation
    return update


def _end_step(inventory: Inventory, group: GcpGroup, operation: Operation, at: UpdateToken) -> UpdateToken:
    """If the patch is not seen to arrive, the token stays at its step, and the patch is sent again."""
    google, manager, update = inventory.google, group.native.manager, replace(at, at_step=False)
    patch, min_ready = next_step(manager, operation, update), update.min_ready
    if min_ready and min_ready.first and (shorter := changing_to(google, manager, min_ready, min_ready.lent)):
        patch["updatePolicy"] = patch.get("updatePolicy", {}) | shorter
    if patch:
        patch_group(google, manager, patch)
    update.schedule = update.schedule and replace(update.schedule, started=google.now())
    return update


def _end_trial(google: Google, manager: Manager, update: UpdateToken) -> None:
    assert update.min_ready
    if released := giving_back(google, manager, update.min_ready):
        patch_group(google, manager, {"updatePolicy": released})
    update.min_ready = BorrowedMinReady(update.min_ready.own, update.min_ready.own)


def _start(inventory: Inventory, group: GcpGroup, operation: Operation, update: UpdateToken) -> None:
    google = inventory.google
    manager = group.native.manager
    for clone in update.clones:
        make_clone(inventory, clone.source, clone.image, clone.tags, clone.disk_type)
    if marks_old_vms(operation, update):
        manager = mark_old_vms(inventory, manager, group.native.read_vms(inventory), operation, update)
    patch, borrowed = versions_for(operation, update), update.update_policy
    patch["updatePolicy"] = policy_patch(manager, borrowed.lent | borrowed.first)
    if update.min_ready:
        patch["updatePolicy"]["minReadySec"] = update.min_ready.first or update.min_ready.lent or 0
    if operation.kind is not Kind.ROLL_BACK:
        patch |= labels.as_patch(labels.label_edits(manager, group.settings, restore_of(group.restore)))
    inventory.in_use.add(update.target)
    started = google.now()
    patch_group(google, manager, patch)
    manager = read_manager(google, manager.path, "beta")
    if not (manager.proactive or update.selective or update.stepping is Stepping.ONE_VM):
        raise CloudError("Compute Engine took the update but left the group opportunistic, so nothing rolls.")
    # As it reads back, so that a default which Compute Engine filled in is not taken for someone's edit.
    read_back = {key: value for key, value in manager.policy.items() if key not in borrowed.first}
    update.update_policy = replace(borrowed, lent=borrowed.lent | read_back)
    update.started = started
    update.schedule = schedule(inventory, group, operation, update, manager.min_ready)


def stop(inventory: Inventory, group: GcpGroup, operation: Operation) -> None:
    manager = group.native.manager
    update = token_of(operation)
    if update.unfinished and not update.started:
        raise UnfinishedError(update.unfinished, manager.path)
    if not can_be_halted(inventory, manager, update):
        return
    halt = {"updatePolicy": {"type": "OPPORTUNISTIC"}}
    if update.version and update.version.until:
        # On the template of its old VMs, a halted group deletes the surge VMs that failed.
        name = MARK if update.version.via == update.target else update.version_name
        try:
            patch_group(inventory.google, manager, halt | as_version(update.version.via, name))
            return
        except CloudError as error:
            if error.transient:
                raise
            log.info("The failed VMs could not be removed. %s", error)
    if update.reverts:
        # Otherwise the good VMs would be outdated, and the first to go when the group has one too many.
        main, name = manager.versions[0]
        main = main if len(manager.versions) > 1 else update.before
        try:
            patch_group(inventory.google, manager, halt | as_version(main, name))
            return
        except CloudError as error:
            if error.transient or len(manager.versions) > 1:
                raise
            log.info("The group cannot have its earlier template back. %s", error)
    patch_group(inventory.google, manager, halt)


def can_be_halted(inventory: Inventory, manager: Manager, update: UpdateToken) -> bool:
    """An update that has been given another template is someone else's."""
    is_running = is_ours(inventory, manager, update) and (manager.proactive or update.reverts)
    return is_running or has_our_canary(inventory, manager, update)


def has_our_canary(inventory: Inventory, manager: Manager, update: UpdateToken) -> bool:
    """Whatever its main version is."""
    canaries = [inventory.template(template).path for template, _ in manager.versions[1:]]
    return (
        update.stepping is Stepping.CANARY and manager.number == update.number and canaries == [update.target]
    )


def is_ours(inventory: Inventory, manager: Manager, update: UpdateToken) -> bool:
    versions = [(inventory.template(template).path, name) for template, name in manager.versions]
    if update.stepping is Stepping.CANARY and versions[0][0] == update.before:
        del versions[0]
    return manager.number == update.number and versions == [(update.target, update.version_name)]


def schedule(
    inventory: Inventory, group: GcpGroup, operation: Operation, update: UpdateToken, ready_seconds: int
) -> Schedule:
    """A new image shows its progress VM by VM. Another change may not, so it gets time for every batch."""
    assert update.started
    manager = group.native.manager
    every_batch = math.ceil((manager.size + manager.standby) / batch_size(manager, update.limits))
    draining = max((service.draining for service in inventory.services(manager)), default=0)
    return Schedule(
        update.started,
        1 if operation.kind.changes_image else every_batch,
        batch_time(manager, group.settings, ready_seconds),
        timedelta(seconds=draining + group.native.template.shutdown_seconds),
    )
