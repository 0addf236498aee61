"""Updates that someone else started. This reports when one last moved. None is ever cancelled."""

from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager, ready_seconds
from rollwright.gcp.rollout.restore import Restore, Watch
from rollwright.gcp.rollout.vms import Vm, batch_time, warm_up
from rollwright.model.reasons import Blocker, Reason
from rollwright.normalize.digest import digest
from rollwright.policy.enrolment import Settings


def is_updating(manager: Manager, restore: Restore) -> bool:
    """The target counts as reached while an update's last VMs are still being made."""
    return manager.proactive and not (manager.applied and digest(manager.versions) == restore.known)


def foreign_update(
    inventory: Inventory, manager: Manager, settings: Settings, restore: Restore, vms: list[Vm] | None
) -> Blocker | None:
    if len(manager.versions) > 1 or not is_updating(manager, restore):
        restore.watch = None
        canary = (
            "Someone else is running a canary update on the group. Rollwright continues when the group has "
            "one version again."
        )
        return Blocker(Reason.FOREIGN_UPDATE, canary) if len(manager.versions) > 1 else None
    now, aim = inventory.google.now(), digest([manager.versions, manager.config])
    watch = restore.watch if restore.watch and restore.watch.aim == aim else Watch(aim, now, now)
    if vms is not None:
        # Neither count falls when a VM that the update made fails, and is made again.
        version = inventory.template(manager.template), manager.versions[0][1]
        left = sum((vm.template, vm.version_name) != version for vm in vms)
        left += sum(bool(vm.created and vm.created <= watch.began) for vm in vms)
        if watch.left is None or left < watch.left:
            watch = Watch(aim, watch.began, now, left)
    restore.watch = watch
    # Reading minReadySec takes a call, which is not needed while the update has moved lately.
    ready = ready_seconds(inventory.google, manager) if now - watch.moved >= warm_up(manager, settings) else 0
    where = f"--{'region' if manager.regional else 'zone'} {manager.location} --project {manager.project}"
    return Blocker(
        Reason.FOREIGN_UPDATE,
        "Someone else's update is running on the group. Rollwright continues when that update has ended.",
        watch.moved,
        batch_time(manager, settings, ready),
        f"Someone else's update has made no progress since {watch.moved:%Y-%m-%d at %H:%M} UTC. Give the "
        "group a template that works, or stop the update: gcloud compute instance-groups managed "
        f"rolling-action stop-proactive-update {manager.name} {where}",
    )
