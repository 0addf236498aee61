"""The boot disks of groups' VMs, and the operations that have ended VMs."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from rollwright.errors import CloudError
from rollwright.gcp.api import Google, Json, any_of
from rollwright.gcp.rollout.identity import numbered
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.shared_listing import Listed, SharedListing, Wanted
from rollwright.normalize.google import resource_name, resource_path

REPAIR = "compute.instances.repair.recreateInstance"
POWERED_OFF = "compute.instances.guestTerminate"
TAKEN_AWAY = (
    *("compute.instances.preempted", "compute.instances.hostError"),
    *("compute.instances.terminateOnHostMaintenance", "stop", "suspend", "delete"),
)


class BootDisk(NamedTuple):
    image: str
    created: datetime
    number: str


class VmListings:
    def __init__(self, google: Google) -> None:
        self._google = google
        self._disks = SharedListing(google, self._list_disks)
        self._operations = SharedListing(google, self._list_operations)

    def expect(self, managers: Collection[Manager]) -> None:
        """The VMs of these groups are read next."""
        sized = [(each, f"{each.base_name}-.*", each.size + each.standby) for each in managers]
        self._disks.expect(Wanted(each.project, pattern, size) for each, pattern, size in sized)
        self._operations.expect(
            Wanted(scope, pattern, size) for each, pattern, size in sized for scope in _scopes(each)
        )

    def every_boot_disk(self, project: str) -> tuple[dict[str, BootDisk], Collection[str]]:
        """By the VM's path, and the zones that did not answer."""
        listed = self._list_disks(project, [])
        return _boot_disks(listed), listed.missed

    def boot_disks(
        self, manager: Manager, vms: Iterable[str], running: Iterable[str], disk_names: Iterable[str]
    ) -> dict[str, BootDisk]:
        """By the VM's path. `disk_names` are those that the group's templates give to boot disks."""
        patterns = [*_name_patterns(vms), *disk_names]
        listed = self._disks.get(manager.project, patterns)
        if listed:
            require_zones(manager, listed.missed)
        # A VM that runs has a disk, so the shared listing is older than a VM that it lacks.
        if not listed or set(running) - _boot_disks(listed).keys():
            listed = self._disks.fetch(manager.project, patterns)
            require_zones(manager, listed.missed)
        return _boot_disks(listed)

    def endings(self, manager: Manager, vms: Iterable[str], *, afresh: bool) -> list[Json]:
        """The operations, each once. Unless `afresh`, they may have been listed just before the VMs were."""
        patterns, found = _name_patterns(vms), list[Json]()
        for scope in _scopes(manager):
            shared = None if afresh else self._operations.get(scope, patterns)
            found += (row for _, row in (shared or self._operations.fetch(scope, patterns)).rows)
        return list({(o["operationType"], o["targetLink"], o["insertTime"]): o for o in found}.values())

    def _list_disks(self, project: str, patterns: list[str]) -> Listed:
        # A group names a boot disk as its VM. Listing the VMs would bring all their metadata along.
        fields, missed = "id,name,users,sourceImage,sourceImageId,creationTimestamp", set[str]()
        query = {"filter": any_of("name", patterns)} if patterns else {}
        disks = self._google.everywhere(project, "disks", fields, missed, **query)
        return Listed([(raw["name"], raw) for raw in disks], missed)

    def _list_operations(self, scope: str, patterns: list[str]) -> Listed:
        kinds, names = "|".join((REPAIR, POWERED_OFF, *TAKEN_AWAY)), "|".join(patterns)
        operations = self._google.listed(
            f"{scope}/operations",
            filter=f'(operationType eq "{kinds}") (targetLink eq ".*/instances/({names})")',
            fields="nextPageToken,items(operationType,targetLink,insertTime,user)",
        )
        return Listed([(resource_name(raw["targetLink"]), raw) for raw in operations])


def unreachable(location: str) -> CloudError:
    return CloudError(f"Compute Engine could not reach {location}.", transient=True)


def require_zones(manager: Manager, missed: Collection[str]) -> None:
    for zone in manager.zones:
        if zone in missed:
            raise unreachable(zone)


def _scopes(manager: Manager) -> list[str]:
    """Where its VMs' operations are. A regional group's repairs may be its region's."""
    scopes = [f"zones/{zone}" for zone in manager.zones] + [f"regions/{manager.region}"] * manager.regional
    return [f"projects/{manager.project}/{scope}" for scope in scopes]


def _name_patterns(vms: Iterable[str]) -> list[str]:
    """Few, however many VMs there are. They match some other names too."""
    return sorted({re.sub("-[^-]*$", "-", resource_name(vm)) + ".*" for vm in vms})


def _boot_disks(listed: Listed) -> dict[str, BootDisk]:
    disks: dict[str, BootDisk] = {}
    for name, raw in listed.rows:
        for vm in map(resource_path, raw.get("users", ())):
            if name == resource_name(vm) or ("sourceImage" in raw and vm not in disks):
                created = datetime.fromisoformat(raw["creationTimestamp"])
                image = numbered(resource_path(raw.get("sourceImage", "")), raw.get("sourceImageId"))
                disks[vm] = BootDisk(image, created, raw["id"])
    return disks
