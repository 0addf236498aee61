"""Facts about a group's health: the checks that its VMs fail, and the repairs that they have had."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from rollwright.gcp.rollout.groups import image_of
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.native import GcpGroup
from rollwright.gcp.rollout.vm_listings import REPAIR, TAKEN_AWAY
from rollwright.gcp.rollout.vms import Vm
from rollwright.model.groups import InstanceState
from rollwright.model.health import Ending, Fate, GroupHealth, InstanceHealth
from rollwright.normalize.google import resource_name, resource_path

_THE_GROUP = re.compile(r"system|\d+@cloudservices\.gserviceaccount\.com")
_TO_BE_REPAIRED = timedelta(minutes=15)


def health(inventory: Inventory, group: GcpGroup, since: datetime | None, *, thorough: bool) -> GroupHealth:
    manager = group.native.manager
    # A listing shows that VMs are being recreated, but not whether that is for ill health.
    if not thorough and not manager.actions.get("recreating"):
        listed = (
            InstanceHealth(str(number), each.state, release=each.image.release)
            for number, each in enumerate(group.instances)
        )
        return GroupHealth(inventory.google.now(), tuple(listed))
    vms = group.native.read_vms(inventory)
    return examine(inventory, group, vms, even_healthy=since is not None, needs_balancers=thorough)


def examine(
    inventory: Inventory,
    group: GcpGroup,
    vms: Collection[Vm],
    *,
    even_healthy: bool,
    needs_balancers: bool,
    repairs_from: Mapping[str, datetime] | None = None,
    foreign: Collection[str] = (),
) -> GroupHealth:
    """Autohealing can recreate a VM between two readings, so its repairs are read too.

    `repairs_from` leaves out earlier repairs, by the VM's name. `foreign` has someone else's VMs.
    Without `needs_balancers`, a load balancer that may not be read is left out.
    """
    for vm in vms:
        if vm.unread and (needs_balancers or vm.unread.transient):
            raise vm.unread
    skipped = (InstanceState.RESERVE,) if even_healthy else (InstanceState.RESERVE, InstanceState.HEALTHY)
    endings = _endings(
        inventory, group.native.manager, [vm for vm in vms if vm.state not in skipped], repairs_from or {}
    )
    instances = (
        InstanceHealth(
            vm.name,
            vm.state,
            None if vm.uncreated and not vm.signals else vm.created or inventory.google.now(),
            vm.signals,
            tuple(endings.get(vm.path, ())),
            foreign=vm.path in foreign,
            release=image_of(inventory, group.native.template, vm).release,
        )
        for vm in vms
    )
    return GroupHealth(inventory.google.now(), tuple(instances))


def _endings(
    inventory: Inventory, manager: Manager, vms: list[Vm], repairs_from: Mapping[str, datetime]
) -> dict[str, list[Ending]]:
    endings: dict[str, list[Ending]] = defaultdict(list)
    # A VM that is down is blamed unless an operation explains it, which may be only a second old.
    afresh = any(vm.state is InstanceState.UNHEALTHY and not vm.is_coming_up for vm in vms)
    for found in (
        inventory.vm_listings.endings(manager, (vm.path for vm in vms), afresh=afresh) if vms else ()
    ):
        path, time = resource_path(found["targetLink"]), datetime.fromisoformat(found["insertTime"])
        name = resource_name(path)
        if found["operationType"] == "delete" and _THE_GROUP.fullmatch(found.get("user", "system")):
            # That is how it recreates a VM, a failed one too.
            continue
        if found["operationType"] in TAKEN_AWAY:
            endings[path].append(Ending(time, Fate.TAKEN_AWAY))
        elif time >= repairs_from.get(name, time):
            fate, how = (
                (Fate.ILL, "failed, and the group recreated it")
                if found["operationType"] == REPAIR
                else (Fate.POWERED_OFF, "powered itself off")
            )
            endings[path].append(Ending(time, fate, f"{name} {how}."))
    return {path: _once_each(its) for path, its in endings.items()}


def _once_each(endings: list[Ending]) -> list[Ending]:
    """The repair of a VM that has powered itself off is no second failure."""
    kept = list[Ending]()
    for ending in sorted(endings, key=lambda each: each.time):
        was_off = kept and kept[-1].fate is Fate.POWERED_OFF and ending.time - kept[-1].time < _TO_BE_REPAIRED
        kept += [] if was_off and ending.fate is Fate.ILL else [ending]
    return kept
