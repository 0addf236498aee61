"""Starts a rolling update, takes its further steps, and halts it."""

import logging
import math
from datetime import datetime

from rollwright.errors import CloudError
from rollwright.gcp.api import Google, Json
from rollwright.gcp.rollout import labels
from rollwright.gcp.rollout.changes import as_version, patch_group, recreate_vms
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager, read_manager, ready_seconds
from rollwright.gcp.rollout.native import GcpGroup
from rollwright.gcp.rollout.operations import UnfinishedError
from rollwright.gcp.rollout.restore import BorrowedMinReady, BorrowedPolicy, restore_of
from rollwright.gcp.rollout.templates.clones import make_clone
from rollwright.gcp.rollout.updates.pacing import giving_back
from rollwright.gcp.rollout.updates.policy import batch_size, policy_patch
from rollwright.gcp.rollout.updates.tokens import UpdateToken, token_of
from rollwright.gcp.rollout.vms import batch_time
from rollwright.model.operations import Kind, Operation
from rollwright.model.updates import Schedule

log = logging.getLogger(__name__)


def advance(inventory: Inventory, group: GcpGroup, operation: Operation) -> UpdateToken:
    """Start the update or, once it runs, recreate some VMs or end the trial of its first batch."""
    update = token_of(operation)
    try:
        if update.batch:
            recreate_vms(inventory.google, group.native.manager, update.batch)
        elif update.started:
            _end_trial(inventory.google, group.native.manager, update)
        else:
            _start(inventory, group, operation, update)
    except UnfinishedError as error:
        update.unfinished = error.operation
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
    patch = as_version(update.target, update.version_name)
    patch["updatePolicy"] = policy_patch(manager, update.update_policy.lent)
    if update.min_ready:
        patch["updatePolicy"]["minReadySec"] = update.min_ready.lent
    if operation.kind is not Kind.ROLL_BACK:
        patch |= labels.as_patch(labels.label_edits(manager, group.settings, restore_of(group.restore)))
    inventory.in_use.add(update.target)
    started = google.now()
    patch_group(google, manager, patch)
    manager = read_manager(google, manager.path)
    if not (manager.proactive or update.selective):
        raise CloudError("Compute Engine took the update but left the group opportunistic, so nothing rolls.")
    # As it reads back, so that a default which Compute Engine filled in is not taken for someone's edit.
    update.update_policy = BorrowedPolicy(
        update.update_policy.own, update.update_policy.lent | manager.policy
    )
    update.started, update.schedule = started, schedule(inventory, manager, started, update.limits)


def stop(inventory: Inventory, group: GcpGroup, operation: Operation) -> None:
    manager = group.native.manager
    update = token_of(operation)
    if update.unfinished and not update.started:
        raise UnfinishedError(update.unfinished, manager.path)
    if not (manager.proactive and is_ours(inventory, manager, update)):
        return
    halt = {"updatePolicy": {"type": "OPPORTUNISTIC"}}
    if update.version and update.version.until:
        # On the template of its old VMs, a halted group deletes the surge VMs that failed.
        try:
            patch_group(inventory.google, manager, halt | as_version(update.version.via, update.version_name))
            return
        except CloudError as error:
            if error.transient:
                raise
            log.info("The VMs that failed stay. %s", error)
    patch_group(inventory.google, manager, halt)


def is_ours(inventory: Inventory, manager: Manager, update: UpdateToken) -> bool:
    versions = [(inventory.template(template).path, name) for template, name in manager.versions]
    return manager.number == update.number and versions == [(update.target, update.version_name)]


def schedule(inventory: Inventory, manager: Manager, started: datetime, limits: Json) -> Schedule:
    batches = math.ceil(manager.size / batch_size(manager, limits))
    return Schedule(started, batches, batch_time(manager, ready_seconds(inventory.google, manager)))
