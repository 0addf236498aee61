"""Reports on a rolling update. Compute Engine has no failed status: it keeps trying for ever."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from rollwright.gcp.rollout.groups import build_group, has_borrowed_version
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager, read_manager, ready_seconds
from rollwright.gcp.rollout.native import GcpGroup
from rollwright.gcp.rollout.operations import look_up
from rollwright.gcp.rollout.restore import BorrowedVersion, Restore, restore_of
from rollwright.gcp.rollout.templates.clones import note_move, note_update
from rollwright.gcp.rollout.updates.pacing import has_passed
from rollwright.gcp.rollout.updates.policy import batch_size
from rollwright.gcp.rollout.updates.progress import observe
from rollwright.gcp.rollout.updates.renewal import is_marking, marks_old_vms, unmarked
from rollwright.gcp.rollout.updates.rollback import origin_of
from rollwright.gcp.rollout.updates.rolling import can_be_halted, is_ours, schedule
from rollwright.gcp.rollout.updates.selective import next_batch
from rollwright.gcp.rollout.updates.steps import is_stepping, note_if_reached
from rollwright.gcp.rollout.updates.tokens import Stepping, UpdateToken, token_of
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
        words = "Compute Engine has not yet applied the change to the group."
        return UpdateStatus(UpdateState.RUNNING, group, operation.token, words=words)
    if refusal and not refusal.transient and not update.started:
        problem = Problem(Cause.UNRECOGNISED, str(refusal))
        return UpdateStatus(UpdateState.NOT_FOUND, group, operation.token, problems=(problem,))
    manager = _present_manager(inventory, group.native.manager, read, update)
    if not pending:
        update.unfinished = ""
    if manager.number != update.number:
        # It was deleted and made again, so nothing is left of the update, and nothing is known of the image.
        return UpdateStatus(UpdateState.NOT_FOUND, group, operation.token)
    _follow_restart(inventory, manager, read, update)
    if (
        update.stepping is Stepping.CANARY
        and len(manager.versions) == 1
        and (update.started or is_ours(inventory, manager, update))
    ):
        # The reply to its last patch was lost, or someone has promoted the canary or set a template.
        update.step = len(operation.steps.sizes)
    if not update.started:
        # The reply was lost, or there was a crash. The group shows whether the patch arrived.
        lent, unwritten = (
            manager.policy == update.update_policy.lent | update.update_policy.first,
            group.tags_pending and manager.effective,
        )
        restore = restore_of(group.restore)
        if is_marking(manager):
            restore.update_policy = update.update_policy
            state = UpdateState.ENDED if read.stopping else UpdateState.READY_FOR_NEXT
            return UpdateStatus(state, replace(group, restore=pack(restore)), pack(update))
        if marks_old_vms(operation, update) and unmarked(group.native.read_vms(inventory), operation, update):
            unwritten = True
        if not (is_ours(inventory, manager, update) and (update.moves or (lent and not unwritten))):
            if lent:
                # It may have arrived, and someone has set another template since.
                restore.update_policy, restore.min_ready = (
                    update.update_policy,
                    restore.min_ready or update.min_ready,
                )
            return UpdateStatus(UpdateState.NOT_FOUND, replace(group, restore=pack(restore)), operation.token)
        update.started = operation.created
    update.schedule = update.schedule or schedule(
        inventory, group, operation, update, ready_seconds(inventory.google, manager)
    )
    return _follow(inventory, group, read, manager, update)


def _present_manager(inventory: Inventory, listed: Manager, read: ReadUpdate, update: UpdateToken) -> Manager:
    """The survey's listing will do if it is fresh, and shows the update going on as Rollwright left it."""
    is_usual = update.started and not (update.unfinished or read.stopping) and listed.proactive
    if is_usual and inventory.just_listed(listed) and is_ours(inventory, listed, update):
        return listed
    return read_manager(inventory.google, listed.path)


def _follow(
    inventory: Inventory, group: GcpGroup, read: ReadUpdate, manager: Manager, update: UpdateToken
) -> UpdateStatus:
    """An update that has started."""
    operation, restore, ours = read.operation, restore_of(group.restore), is_ours(inventory, manager, update)
    restore.update_policy, restore.min_ready = update.update_policy, update.min_ready
    if ours:
        restore.known = digest(manager.versions)
        note_update(restore, update, operation.kind)
    is_as_listed = manager is group.native.manager
    vms = group.native.read_vms(inventory) if is_as_listed else read_vms(inventory, manager, group.settings)
    group = build_group(inventory, manager, group.settings, restore, vms)
    templates = [inventory.template(path) for path, _ in manager.versions]
    new = [vm for vm in vms if vm.template in (templates[-1:] if ours else templates)]
    if marks_old_vms(operation, update):
        new = [vm for vm in new if vm.version_name == manager.versions[0][1]]
    update.batch, update.at_step = [], False
    if not read.stopping:
        _note_progress(update, new, inventory.google.now())
        found = observe(inventory, group, operation, update, new)
        if found.state is UpdateState.RUNNING and _has_next_step(inventory, group, operation, update, new):
            found = replace(found, state=UpdateState.READY_FOR_NEXT)
        if update.stepping:
            found = _with_step(found, manager, operation, update, new, inventory.google.now())
    else:
        is_running = can_be_halted(inventory, manager, update) and not read.stop_sent
        if is_running and (borrowed := _retreat(inventory, group, operation, update)):
            restore.version = update.version = borrowed
            note_move(restore, update.target, borrowed.home)
        elif is_running and update.reverts and ours:
            note_move(restore, update.target, update.before)
        group = replace(group, restore=pack(restore))
        # The clone can be deleted only after the surge VM. If other VMs have it, the rollback comes first.
        has_left = update.reverts and not any(vm.template and vm.template.path == update.target for vm in vms)
        is_deleting = has_left and bool(manager.actions.get("deleting")) and not manager.reached
        is_running = is_running or is_deleting or _is_shedding(inventory, manager, restore)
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


def _note_progress(update: UpdateToken, new: list[Vm], now: datetime) -> None:
    """The deadline runs from the last VM that came up, so it does not depend on the group's size."""
    assert update.started
    assert update.schedule
    made = (vm for vm in new if vm.created and vm.created >= update.started)
    if (replaced := sum(not vm.is_coming_up for vm in made)) > update.replaced:
        update.replaced, update.schedule = replaced, replace(update.schedule, started=now)


def _with_step(
    found: UpdateStatus,
    manager: Manager,
    operation: Operation,
    update: UpdateToken,
    new: list[Vm],
    now: datetime,
) -> UpdateStatus:
    if is_stepping(operation, update) and found.state is UpdateState.RUNNING and not update.unfinished:
        note_if_reached(manager, operation, update, new, now)
        update.at_step = update.reached is not None
    state = UpdateState.AT_STEP if update.at_step else found.state
    return replace(
        found, state=state, step=update.step, step_reached=update.reached, longest_pause=operation.steps.time
    )


def _has_next_step(
    inventory: Inventory, group: GcpGroup, operation: Operation, update: UpdateToken, new: list[Vm]
) -> bool:
    """If that step recreates VMs, the token gets their names."""
    assert update.started
    manager = group.native.manager
    if update.unfinished:
        return False
    if update.selective and is_ours(inventory, manager, update):
        update.batch = next_batch(inventory, manager, update, group.native.read_vms(inventory))
    elif update.stepping is Stepping.ONE_VM and is_stepping(operation, update) and not new:
        running = (
            vm.path for vm in group.native.read_vms(inventory) if vm.state is not InstanceState.RESERVE
        )
        update.batch = sorted(running)[:1]
    # Between steps, opting out would end the operation and leave the group with the borrowed policy.
    on_trial = update.min_ready and update.min_ready.trial and group.settings.enrolled
    return bool(update.batch or (on_trial and has_passed(new, update.started)))


def _follow_restart(inventory: Inventory, manager: Manager, read: ReadUpdate, update: UpdateToken) -> None:
    """`rolling-action replace` renames the version. On the template that we set, our update goes on."""
    (template, name), *canary = (
        manager.versions[-1:] if update.stepping is Stepping.CANARY else manager.versions
    )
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
        update.version_name, update.replaced = name, 0
        # The old VMs have the earlier name, which a rollback knows how to keep.
        update.reverts = len(manager.versions) > 1
        update.update_policy = replace(update.update_policy, lent=update.update_policy.lent | action)
        update.schedule = update.schedule and replace(
            update.schedule, started=inventory.google.now(), batches=manager.size
        )


def _retreat(
    inventory: Inventory, group: GcpGroup, operation: Operation, update: UpdateToken
) -> BorrowedVersion | None:
    """Where a failed operation goes when it is halted, if no rollback follows.

    Its surge VMs would keep the limits from going back. And a group that has opted out must not be left
    to launch the image that failed.
    """
    native = group.native
    if len(native.manager.versions) > 1:
        return None
    if operation.kind is not Kind.REFRESH and (operation.kind is not Kind.ROLL or group.settings.enrolled):
        return None
    home = update.before if operation.kind is Kind.ROLL else update.target
    serving = (vm for vm in native.read_vms(inventory) if vm.state is InstanceState.HEALTHY)
    origin = origin_of(inventory, native, (vm for vm in serving if vm.template != native.template))
    via = origin.template if origin and native.manager.surplus else home
    if via == update.target and not (marks_old_vms(operation, update) and native.manager.surplus):
        return None
    return BorrowedVersion(via, home, update.version_name, inventory.google.now() + _TO_SHED)


def _is_shedding(inventory: Inventory, manager: Manager, restore: Restore) -> bool:
    until = restore.version and restore.version.until
    has_time = bool(until and inventory.google.now() < until)
    too_many = sum(manager.actions.values()) > manager.size + manager.standby
    return has_time and too_many and has_borrowed_version(inventory, manager, restore)
