"""Reports on a rolling update. Compute Engine has no failed status: it keeps trying for ever."""

from datetime import timedelta

from msgspec.structs import replace

from rollwright.gcp.rollout.groups import build_group, has_borrowed_version
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager, read_manager
from rollwright.gcp.rollout.native import GcpGroup
from rollwright.gcp.rollout.operations import look_up
from rollwright.gcp.rollout.restore import BorrowedPolicy, BorrowedVersion, Restore, restore_of
from rollwright.gcp.rollout.templates.clones import note_move, note_update
from rollwright.gcp.rollout.updates.pacing import has_passed
from rollwright.gcp.rollout.updates.policy import batch_size
from rollwright.gcp.rollout.updates.progress import observe
from rollwright.gcp.rollout.updates.rollback import origin_of
from rollwright.gcp.rollout.updates.rolling import is_ours, schedule
from rollwright.gcp.rollout.updates.selective import next_batch
from rollwright.gcp.rollout.updates.tokens import UpdateToken, token_of
from rollwright.gcp.rollout.vms import Vm, read_vms
from rollwright.model.evidence import ReadUpdate
from rollwright.model.groups import InstanceState
from rollwright.model.opaque import NOTHING, pack
from rollwright.model.operations import Kind, Operation
from rollwright.model.updates import Cause, Problem, UpdateState, UpdateStatus
from rollwright.normalize.digest import digest

_TO_SHED = timedelta(minutes=10)
"""A halted group deletes its surge VMs within this time, if it does so at all."""


def status(inventory: Inventory, group: GcpGroup, read: ReadUpdate) -> UpdateStatus:
    operation, update = read.operation, token_of(read.operation)
    pending, refusal = look_up(inventory.google, update.unfinished) if update.unfinished else (False, None)
    if pending and not update.started:
        words = "Compute Engine is slow to take the change."
        return UpdateStatus(UpdateState.RUNNING, group, operation.token, words=words)
    if refusal and not refusal.transient and not update.started:
        problem = Problem(Cause.UNRECOGNISED, str(refusal))
        return UpdateStatus(UpdateState.NOT_FOUND, group, operation.token, problems=(problem,))
    if not pending:
        update.unfinished = ""
    manager = read_manager(inventory.google, group.native.manager.path)
    if manager.number != update.number:
        # It was deleted and made again, so nothing is left of the update, and nothing is known of the image.
        return UpdateStatus(UpdateState.NOT_FOUND, group, operation.token)
    _follow_restart(inventory, manager, read, update)
    if not update.started:
        # The reply was lost, or there was a crash. The group shows whether the patch arrived.
        lent, unwritten = (
            manager.policy == update.update_policy.lent,
            group.tags_pending and manager.effective,
        )
        if not (is_ours(inventory, manager, update) and (update.moves or (lent and not unwritten))):
            restore = restore_of(group.restore)
            if lent:
                # It may have arrived, and someone has set another template since.
                restore.update_policy, restore.min_ready = (
                    update.update_policy,
                    restore.min_ready or update.min_ready,
                )
            return UpdateStatus(UpdateState.NOT_FOUND, replace(group, restore=pack(restore)), operation.token)
        update.started = operation.created
    update.schedule = update.schedule or schedule(inventory, manager, update.started, update.limits)
    return _follow(inventory, group, read, manager, update)


def _follow(
    inventory: Inventory, group: GcpGroup, read: ReadUpdate, manager: Manager, update: UpdateToken
) -> UpdateStatus:
    """An update that has started."""
    operation, restore, ours = read.operation, restore_of(group.restore), is_ours(inventory, manager, update)
    restore.update_policy, restore.min_ready = update.update_policy, update.min_ready
    if ours:
        restore.known = digest(manager.versions)
        note_update(restore, update, operation.kind)
    vms = read_vms(inventory, manager)
    group = build_group(inventory, manager, group.settings, restore, vms)
    templates = [inventory.template(path) for path, _ in manager.versions]
    new = [vm for vm in vms if vm.template in templates]
    update.batch = []
    if not read.stopping:
        found = observe(inventory, group, operation, update, new)
        if found.state is UpdateState.RUNNING and _has_next_step(inventory, group, update, new):
            found = replace(found, state=UpdateState.READY_FOR_NEXT)
    else:
        # An update that has been given another template is someone else's, and not ours to halt.
        is_running = ours and manager.proactive and not read.stop_sent
        if is_running and (borrowed := _retreat(inventory, group, operation, update)):
            restore.version = update.version = borrowed
            note_move(restore, update.target, borrowed.home)
            group = replace(group, restore=pack(restore))
        is_running = is_running or _is_shedding(inventory, manager, restore)
        found = UpdateStatus(UpdateState.RUNNING if is_running else UpdateState.ENDED, group, NOTHING)
    if operation.kind is Kind.ROLL_BACK:
        spared = (each._replace(spared=each.image.release not in update.leaving) for each in group.instances)
        group = replace(group, instances=tuple(spared))

    ready = sum(vm.state is InstanceState.HEALTHY for vm in new)
    is_whole = found.state is UpdateState.ENDED and not found.problems
    percent = 100 if is_whole else min(99, 100 * ready // max(manager.size, 1))
    dips = update.limits["maxSurge"] == {"fixed": 0} and operation.kind is not Kind.RETAG
    words = f"Capacity dips by up to {batch_size(manager, update.limits)} VMs at a time." if dips else ""
    return replace(found, group=group, token=pack(update), percent=percent, words=words)


def _has_next_step(inventory: Inventory, group: GcpGroup, update: UpdateToken, new: list[Vm]) -> bool:
    """If that step recreates VMs, the token gets their names."""
    assert update.started
    manager = group.native.manager
    if update.unfinished:
        return False
    if update.selective and is_ours(inventory, manager, update):
        update.batch = next_batch(inventory, manager, update, group.native.read_vms(inventory))
    # Between steps, opting out would end the operation and leave the group with the borrowed policy.
    on_trial = update.min_ready and update.min_ready.trial and group.settings.enrolled
    return bool(update.batch or (on_trial and has_passed(new, update.started)))


def _follow_restart(inventory: Inventory, manager: Manager, read: ReadUpdate, update: UpdateToken) -> None:
    """`rolling-action replace` renames the version. On the template that we set, our update goes on."""
    (template, name), *canary = manager.versions
    if canary or name == update.version_name or not manager.proactive:
        return
    ours = read.operation.kind.changes_image or update.moves
    # If the reply to its first patch was lost, only the template can show that it arrived.
    ours = ours and (bool(update.started) or update.target != update.before)
    if (
        ours
        and not (read.stop_sent or update.selective)
        and inventory.template(template).path == update.target
    ):
        action = {key: value for key, value in manager.policy.items() if key == "minimalAction"}
        update.version_name, update.update_policy = (
            name,
            BorrowedPolicy(update.update_policy.own, update.update_policy.lent | action),
        )
        update.schedule = schedule(inventory, manager, inventory.google.now(), update.limits)


def _retreat(
    inventory: Inventory, group: GcpGroup, operation: Operation, update: UpdateToken
) -> BorrowedVersion | None:
    """Where a failed operation goes when it is halted, if no rollback follows.

    Its surge VMs would keep the limits from going back. And a group that has opted out must not be left
    to launch the image that failed.
    """
    native = group.native
    if operation.kind is not Kind.REFRESH and (operation.kind is not Kind.ROLL or group.settings.enrolled):
        return None
    home = update.before if operation.kind is Kind.ROLL else update.target
    serving = (vm for vm in native.read_vms(inventory) if vm.state is InstanceState.HEALTHY)
    origin = origin_of(inventory, native, (vm for vm in serving if vm.template != native.template))
    via = origin.template if origin and native.manager.surplus else home
    if via == update.target:
        return None
    return BorrowedVersion(via, home, update.version_name, inventory.google.now() + _TO_SHED)


def _is_shedding(inventory: Inventory, manager: Manager, restore: Restore) -> bool:
    until = restore.version and restore.version.until
    has_time = bool(until and inventory.google.now() < until)
    too_many = sum(manager.actions.values()) > manager.size
    return has_time and too_many and has_borrowed_version(inventory, manager, restore)
