"""Brings a group's VMs to its size and, as its update policy allows, to its versions."""

from collections import Counter, defaultdict

from rollwright.sandbox.gcp.call import Json, LateError
from rollwright.sandbox.gcp.engine import Engine
from rollwright.sandbox.gcp.group import Group, Version, Vm
from rollwright.sandbox.gcp.group_rules import ACTIONS, exceeds
from rollwright.sandbox.gcp.lifecycle import Lifecycle, emptiest_zone
from rollwright.sandbox.gcp.standby import fill_pools
from rollwright.sandbox.gcp.templates import Template

_ACTION_FOR = dict.fromkeys(("labels", "metadata", "tags", "disks"), "REFRESH") | {"machineType": "RESTART"}


class Updater:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.lifecycle = Lifecycle(engine, self._step_soon)
        engine.world.on_break.append(self._look_at_images)

    def step(self, group: Group) -> None:
        group.step_is_due = False
        proactive = group.policy["type"] == "PROACTIVE"
        surge, unavailable = group.limits()
        spare = sum(vm.available for vm in group.vms) - (group.size - unavailable)
        outdated, vacancies = assign(group)
        leaving = set()
        for vm, version in outdated:
            action = self._action(group, vm, version) if version and proactive else None
            if version is None or action == "SUBSTITUTE":
                leaving.add(vm)
                vacancies += [version] if version else []
            elif action is None:
                continue
            # A VM that is unavailable already costs nothing to take down.
            if vm.available and action not in ("NONE", "REFRESH"):
                if spare <= 0:
                    continue
                spare -= 1
            if vm in leaving:
                self.lifecycle.delete(group, vm)
            elif version and action:
                self.lifecycle.update(group, vm, version, action)
        room = group.size + (surge if proactive else 0) - len(group.vms)
        taken = Counter(vm.zone for vm in group.staying if vm not in leaving)
        for version in vacancies[: max(room, 0)]:
            self.lifecycle.launch(group, version, emptiest_zone(group, taken))
        self._update_standby(group, proactive)

    def shrink(self, group: Group, count: int) -> None:
        """Scaling in takes the unavailable VMs first, then the outdated, and obeys no update limit."""

        def rank(vm: Vm) -> tuple[bool, bool]:
            return vm.available, vm.version in group.versions

        # Each zone's VMs, with the first to go at the end. Between equals, the fullest zone gives one up.
        zones: defaultdict[str, list[Vm]] = defaultdict(list)
        staying = group.staying if count > 0 else []
        for vm in sorted(staying, key=rank)[::-1]:
            zones[vm.zone].append(vm)
        for _ in range(min(count, len(staying))):
            queue = min(filter(None, zones.values()), key=lambda vms: (rank(vms[-1]), -len(vms)))
            self.lifecycle.delete(group, queue.pop())

    def _update_standby(self, group: Group, proactive: bool) -> None:
        fill_pools(self.lifecycle, group)
        for vm in group.standby if proactive else ():
            main = group.main_version
            if (vm.version, vm.config) != (main, group.config) and (action := self._action(group, vm, main)):
                self.lifecycle.update(group, vm, main, "REPLACE" if action == "SUBSTITUTE" else action)

    def _look_at_images(self) -> None:
        for group in self._engine.resources.all("instanceGroupManagers"):
            for vm in group.vms:
                self.lifecycle.review(group, vm)
            self._step_soon(group)

    def _step_soon(self, group: Group) -> None:
        """One step serves all the VMs that change in the same instant."""
        if not group.step_is_due:
            group.step_is_due = True
            self._engine.world.clock.after(0, lambda: self.step(group))

    def _action(self, group: Group, vm: Vm, version: Version) -> str | None:
        ceiling = group.policy.get("mostDisruptiveAllowedAction", "REPLACE")
        action = needed_action(group, vm, version, group.policy["minimalAction"])
        if exceeds(action, ceiling):
            if not vm.error:
                error = LateError(400, "UNSUPPORTED_OPERATION", too_disruptive(action, ceiling))
                self.lifecycle.report(group, vm, "NONE", error)
            return None
        if vm.instance:
            vm.error = {}
        # With no VM allowed to be unavailable, only a substitute can stand in for a restart.
        if action == "RESTART" and ceiling == "REPLACE" and not group.limits()[1]:
            action = "REPLACE"
        substitutes = action == "REPLACE" and group.policy["replacementMethod"] == "SUBSTITUTE"
        return "SUBSTITUTE" if substitutes else action


def assign(group: Group) -> tuple[list[tuple[Vm, Version | None]], list[Version]]:
    """The outdated VMs, each with its version to be (None if it is surplus), and the VMs yet to be made."""
    room, config = Counter(group.shares()), group.config
    outdated = []
    for vm in sorted(group.staying, key=lambda vm: not vm.available):
        if room[vm.version] and vm.config == config:
            room[vm.version] -= 1
        else:
            outdated.append(vm)
    assigned = []
    for vm in outdated:
        version = next((version for version in (vm.version, *group.versions) if room[version]), None)
        if version:
            room[version] -= 1
        assigned.append((vm, version))
    # The surplus goes first: their substitutes are running already.
    return assigned[::-1], list(room.elements())


def needed_action(group: Group, vm: Vm, version: Version, minimal: str) -> str:
    actions = [minimal, *_template_actions(vm.version.template, version.template)]
    if vm.config != group.config:
        actions.append("REFRESH")
    return max(actions, key=ACTIONS.index)


def too_disruptive(action: str, ceiling: str) -> str:
    return f"The update needs {action}, which exceeds the most disruptive allowed action, {ceiling}."


def _template_actions(old: Template, new: Template) -> list[str]:
    if old.boot_disk != new.boot_disk:
        return ["REPLACE"]
    before: Json = old.properties
    changed = (key for key in {*before, *new.properties} if before.get(key) != new.properties.get(key))
    return [_ACTION_FOR.get(key, "REPLACE") for key in changed]
