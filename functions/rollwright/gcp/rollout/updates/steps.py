"""How a rolling update takes its steps. docs/reference/gcp.md says which group takes them in which way."""

from datetime import datetime

from msgspec.structs import replace

from rollwright.gcp.api import LINK, Json
from rollwright.gcp.rollout import labels
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import LIMITS, Manager
from rollwright.gcp.rollout.native import GcpGroup
from rollwright.gcp.rollout.restore import Restore
from rollwright.gcp.rollout.updates.policy import PERCENT_FROM, batch_size, policy_patch
from rollwright.gcp.rollout.updates.tokens import Stepping, UpdateToken
from rollwright.gcp.rollout.vms import Vm
from rollwright.model.operations import Operation
from rollwright.model.steps import NO_STEPS, Steps


def plan_steps(
    inventory: Inventory, group: GcpGroup, operation: Operation, restore: Restore, update: UpdateToken
) -> Steps:
    """For a roll. It notes in `update` how the steps are taken, and whether one patch can undo them."""
    native, lent = group.native, update.update_policy.lent
    manager, template = native.manager, native.template
    update.reverts = (
        template.is_pinned
        and inventory.library.is_usable(template.image)
        and update.target != update.before
        and not (restore.version or labels.label_edits(manager, group.settings, restore))
        and manager.effective
        and all(
            (vm.template, vm.version_name) == (template, update.version_name)
            for vm in native.read_vms(inventory)
        )
    )
    steps = operation.steps.fitted(manager.size, batch_size(manager, lent))
    if not steps.sizes:
        return NO_STEPS
    # Two versions cannot share a name, and a version that is renamed has its VMs replaced again.
    if update.reverts and manager.takes_a_canary and not update.version_name:
        update.stepping = Stepping.CANARY
        return steps
    if lent["maxSurge"] == {"fixed": 0}:
        update.stepping, size, first = Stepping.ONE_VM, 1, dict[str, object](type="OPPORTUNISTIC")
    else:
        update.stepping, size = Stepping.LONG_WAIT, len(manager.zones)
        first = {"maxSurge": {"fixed": size}, "maxUnavailable": {"fixed": 0}}
    update.update_policy = replace(update.update_policy, first=first)
    # There is only one step, so it is held for as long as all would be.
    return Steps((min(size, manager.size),), steps.time * len(steps.sizes))


def is_stepping(operation: Operation, update: UpdateToken) -> bool:
    return update.stepping is not None and update.step < len(operation.steps.sizes)


def versions_for(operation: Operation, update: UpdateToken, main_name: str = "") -> Json:
    """The patch that gives the group the versions of the step that `update` is in."""

    def version(template: str, name: str) -> Json:
        return {"instanceTemplate": LINK + template} | ({"name": name} if name else {})

    new = version(update.target, update.version_name)
    if update.stepping is Stepping.CANARY and is_stepping(operation, update):
        size = {"targetSize": {"fixed": operation.steps.sizes[update.step]}}
        return {"versions": [version(update.before, main_name), new | size]}
    return {"versions": [new]}


def next_step(manager: Manager, operation: Operation, update: UpdateToken) -> Json:
    """Move `update` on to its next step, and return the patch that does the same to the group."""
    update.step, update.reached = update.step + 1, None
    if update.stepping is Stepping.CANARY:
        return versions_for(operation, update, manager.versions[0][1])
    first, lent = update.update_policy.first, update.update_policy.lent
    wanted = {key: lent[key] for key in first}
    has_shrunk = manager.size < PERCENT_FROM and any("percent" in wanted.get(key, ()) for key in LIMITS)
    if has_shrunk or any(manager.policy.get(key) != value for key, value in first.items()):
        # Someone's own edit stands.
        return {}
    return {"updatePolicy": policy_patch(manager, manager.policy | wanted)}


def note_if_reached(
    manager: Manager, operation: Operation, update: UpdateToken, new: list[Vm], now: datetime
) -> None:
    """A step is reached when its VMs are past their warm-up, whether or not they pass their checks."""
    decided = sum(vm.tried or (vm.warm and bool(vm.signals)) for vm in new)
    wanted = operation.steps.sizes[update.step] if update.stepping is Stepping.CANARY else 1
    if not update.reached and decided >= min(wanted, manager.size):
        update.reached = now
