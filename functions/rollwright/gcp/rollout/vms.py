"""One group's VMs, read closely: what each one runs, and which checks it does not pass."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from rollwright.errors import CloudError
from rollwright.gcp.api import Json
from rollwright.gcp.rollout.balancers import Verdicts, read_verdicts
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.templates.read import Template
from rollwright.model.groups import InstanceState
from rollwright.model.health import Result, Signal
from rollwright.normalize.google import resource_name, resource_path
from rollwright.policy.enrolment import Settings

_WARM_UP_SECONDS = 300
_TO_BEGIN_CHECKING = timedelta(minutes=10)
"""For a VM to run, and for autohealing to begin to check it."""


class Vm(NamedTuple):
    path: str
    template: Template | None
    """The one that it is meant to have, and may still be on its way to. None if that was deleted."""
    version_name: str
    image: str | None
    """Of its boot disk. Empty if that image has been deleted, and None if it has no disk yet."""
    state: InstanceState
    signals: tuple[Signal, ...]
    uncreated: bool
    preserved: tuple[str, ...]
    created: datetime | None
    warm: bool
    """It is past its warm-up."""
    tried: bool
    """It is past its warm-up and would count as healthy, were it not for `minReadySec`."""
    unread: CloudError | None
    """Why its load balancers could not be asked. It can then be stopped or taken back, but not judged."""
    number: str
    disk_number: str
    """Of its boot disk. Each number is empty until the VM or the disk exists."""

    @property
    def is_coming_up(self) -> bool:
        """It does not serve, and is on its way or still has its warm-up."""
        in_warm_up = not self.warm and any(signal.allowed for signal in self.signals)
        return self.state is InstanceState.STARTING or (in_warm_up and self.state is InstanceState.UNHEALTHY)

    @property
    def name(self) -> str:
        return resource_name(self.path)


def warm_up(manager: Manager, settings: Settings) -> timedelta:
    chosen = settings.mig.warmup
    return timedelta(seconds=chosen.whole_seconds if chosen else max(manager.initial_delay, _WARM_UP_SECONDS))


def batch_time(manager: Manager, settings: Settings, ready_seconds: int) -> timedelta:
    """How long the group's settings have the new VMs of one batch warm up."""
    return warm_up(manager, settings) + timedelta(seconds=ready_seconds)


def read_vms(inventory: Inventory, manager: Manager, settings: Settings) -> list[Vm]:
    google = inventory.google
    listed = google.listed(f"{manager.path}/listManagedInstances", "managedInstances", "POST")
    staying = {
        # A regional group picks the zone, and with it the URL, only when it creates the VM.
        resource_path(raw.get("instance") or raw["name"]): raw
        for raw in listed
        if raw.get("currentAction") not in ("DELETING", "ABANDONING")
    }
    if not staying:
        return []
    running = [path for path, raw in staying.items() if raw.get("instanceStatus") == "RUNNING"]
    disk_names = filter(None, (inventory.template(path).boot_name for path, _ in manager.versions))
    disks = inventory.vm_listings.boot_disks(manager, staying, running, disk_names)
    by_image = defaultdict(list)
    for path in sorted(disks.keys() & running, key=lambda vm: (disks[vm].created, vm)):
        by_image[disks[path].image].append(path)
    verdicts, unread = Verdicts({}, {}), None
    if not settings.ignore_load_balancer:
        try:
            verdicts = read_verdicts(inventory, manager, by_image.values())
        except CloudError as error:
            unread = error
    vms, allowed = [], warm_up(manager, settings)
    to_be_verified = max(allowed, timedelta(seconds=manager.initial_delay)) + _TO_BEGIN_CHECKING
    for path, raw in staying.items():
        disk = disks.get(path)
        warm = disk is not None and google.now() - disk.created >= allowed
        state, signals = _condition(raw, path, verdicts, allowed, to_be_verified)
        version = raw.get("version", {})
        named, name = version.get("instanceTemplate", ""), version.get("name", "")
        if not named and manager.reached:
            named, name = manager.versions[0]
        template = inventory.find_template(resource_path(named)) if named else None
        uncreated = not raw.get("instanceStatus") or bool(raw.get("lastAttempt", {}).get("errors"))
        preserved = tuple(raw.get("preservedStateFromConfig", {}).get("disks", ()))
        image, created, disk_number = disk or (None, None, "")
        unhurried = raw | {"currentAction": "NONE"} if raw.get("currentAction") == "VERIFYING" else raw
        tried = (
            warm
            and _condition(unhurried, path, verdicts, allowed, to_be_verified)[0] is InstanceState.HEALTHY
        )
        vms.append(
            Vm(
                path,
                template,
                name,
                image,
                state,
                signals,
                uncreated,
                preserved,
                created,
                warm,
                tried,
                unread,
                raw.get("id", ""),
                disk_number,
            )
        )
    return vms


def _condition(
    raw: Json, path: str, verdicts: Verdicts, allowed: timedelta, to_be_verified: timedelta
) -> tuple[InstanceState, tuple[Signal, ...]]:
    action, status = raw.get("currentAction"), raw.get("instanceStatus")

    def failing(words: str, allowed: timedelta) -> tuple[InstanceState, tuple[Signal, ...]]:
        return InstanceState.UNHEALTHY, (Signal(Result.FAILING, allowed, f"{resource_name(path)} {words}."),)

    if raw.get("targetStatus") in ("STOPPED", "SUSPENDED"):
        return InstanceState.RESERVE, ()
    if status in ("TERMINATED", "STOPPED", "SUSPENDED") and action == "NONE":
        return failing(f"is {status}", timedelta())
    if status != "RUNNING" or action not in ("NONE", "VERIFYING", "REFRESHING"):
        return InstanceState.STARTING, ()
    states = {each.get("detailedHealthState") for each in raw.get("instanceHealth", ())}
    if failed := states & {"UNHEALTHY", "TIMEOUT"}:
        # A booting VM reads as unhealthy, and only Compute Engine knows when its initial delay ends. If it
        # fails after that, it is repaired. One that the group has finished verifying has had its time.
        return failing(
            f"is {min(failed)} in its health check", timedelta() if action == "NONE" else to_be_verified
        )
    if balancer := verdicts.refused.get(path):
        return failing(f"is unhealthy in {balancer}", allowed)
    if balancer := verdicts.silent.get(path):
        words = f"{balancer.capitalize()} has not said that {resource_name(path)} is healthy."
        return InstanceState.STARTING, (Signal(Result.PENDING, allowed, words),)
    if action == "VERIFYING" or states - {"HEALTHY"}:
        return InstanceState.STARTING, ()
    return InstanceState.HEALTHY, ()
