"""Facts about a group's health: the checks that its VMs fail, and the repairs that they have had."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

from rollwright.gcp.rollout.inventory import Inventory, name_pattern
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.native import GcpGroup
from rollwright.gcp.rollout.vms import Vm
from rollwright.model.groups import InstanceState
from rollwright.model.health import Ending, GroupHealth, InstanceHealth
from rollwright.normalize.google import resource_name, resource_path

_REPAIR = "compute.instances.repair.recreateInstance"
_TAKEN_AWAY = ("compute.instances.preempted", "compute.instances.hostError")


def health(inventory: Inventory, group: GcpGroup, since: datetime | None, *, thorough: bool) -> GroupHealth:
    manager = group.native.manager
    # A listing shows that VMs are being recreated, but not whether that is for ill health.
    if not thorough and not manager.actions.get("recreating"):
        listed = (InstanceHealth(str(number), each.state) for number, each in enumerate(group.instances))
        return GroupHealth(inventory.google.now(), tuple(listed))
    return examine(inventory, manager, group.native.read_vms(inventory), even_healthy=since is not None)


def examine(
    inventory: Inventory,
    manager: Manager,
    vms: Collection[Vm],
    *,
    even_healthy: bool,
    repairs_from: Mapping[str, datetime] | None = None,
    own_template: str = "",
) -> GroupHealth:
    """Autohealing can recreate a VM between two readings, so its repairs are read too.

    `repairs_from` leaves out earlier repairs, by the VM's name. VMs not on `own_template` are foreign.
    """
    skipped = (InstanceState.RESERVE,) if even_healthy else (InstanceState.RESERVE, InstanceState.HEALTHY)
    endings = _endings(inventory, manager, [vm for vm in vms if vm.state not in skipped], repairs_from or {})
    instances = (
        InstanceHealth(
            vm.name,
            vm.state,
            None if vm.uncreated and not vm.signals else vm.created or inventory.google.now(),
            vm.signals,
            tuple(endings.get(vm.path, ())),
            foreign=bool(own_template) and not (vm.template and vm.template.path == own_template),
        )
        for vm in vms
    )
    return GroupHealth(inventory.google.now(), tuple(instances))


def _endings(
    inventory: Inventory, manager: Manager, vms: list[Vm], repairs_from: Mapping[str, datetime]
) -> dict[str, list[Ending]]:
    endings: dict[str, list[Ending]] = defaultdict(list)
    kinds, names = "|".join((_REPAIR, *_TAKEN_AWAY)), name_pattern(vm.path for vm in vms)
    query = f'(operationType eq "{kinds}") (targetLink eq ".*/instances/({names})")'
    for found in inventory.about_vms(manager, query) if vms else ():
        path, time = resource_path(found["targetLink"]), datetime.fromisoformat(found["insertTime"])
        name = resource_name(path)
        if found["operationType"] != _REPAIR:
            endings[path].append(Ending(time, for_ill_health=False))
        elif time >= repairs_from.get(name, time):
            endings[path].append(Ending(time, True, f"{name} failed, and the group recreated it."))
    return endings
