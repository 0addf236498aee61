"""A group's pools of stopped and suspended VMs, which no update limit counts."""

from collections import Counter

from rollwright.sandbox.gcp.group import Group
from rollwright.sandbox.gcp.group_rules import POOLS
from rollwright.sandbox.gcp.lifecycle import Lifecycle, emptiest_zone


def fill_pools(lifecycle: Lifecycle, group: Group, at_once: bool = False) -> None:
    for target, key in POOLS.items():
        size = group.document.get(key, 0)
        pool = [vm for vm in group.standby if vm.target == target]
        for vm in pool[size:]:
            lifecycle.delete(group, vm)
        taken = Counter(vm.zone for vm in pool)
        for _ in range(size - len(pool)):
            lifecycle.launch(group, group.main_version, emptiest_zone(group, taken), at_once, target)
