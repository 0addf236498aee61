"""What one pass has read of the projects. Each listing is made once, and only if it is needed."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from rollwright.errors import CloudError
from rollwright.gcp.api import Google, GoogleError, Json, any_of
from rollwright.gcp.rollout import migs
from rollwright.gcp.rollout.identity import numbered
from rollwright.gcp.rollout.images import Library
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.templates.read import Template, template_of
from rollwright.normalize.google import resource_name, resource_path


class BootDisk(NamedTuple):
    image: str
    created: datetime


class Balancer(NamedTuple):
    path: str
    checks: tuple[str, ...]
    draining: int = 0
    """For how many seconds a VM that is being deleted may keep its connections."""


class Inventory:
    def __init__(self, google: Google) -> None:
        self.google = google
        self.library = Library(google)
        self.seen: dict[str, Manager] = {}
        """By key, every group that was listed, even if no more of it could be read."""
        self.templates: dict[str, Template] = {}
        self.in_use: set[str] = set()
        """The templates that any group names, enrolled or not."""
        self._by_number: dict[str, Template] = {}
        self._gone: set[str] = set()
        self._services: dict[str, dict[str, list[Balancer]]] = {}
        self._pools: dict[str, Balancer] = {}
        self._disks: dict[str, tuple[dict[tuple[str, str], list[BootDisk]], set[str]]] = {}
        self._quotas: dict[str, Json] = {}
        self._reservations: dict[str, Json] = {}

    def managers(self, project: str, missed: set[str]) -> list[Manager]:
        listed = self.google.everywhere(project, "instanceGroupManagers", migs.FIELDS, missed)
        managers = [migs.manager_of(raw) for raw in listed]
        self.seen |= {manager.key: manager for manager in managers}
        if managers:
            for raw in self.google.everywhere(project, "instanceTemplates", "selfLink,id,properties", set()):
                self._keep(raw)
        self.in_use.update(template for manager in managers for template, _ in manager.versions)
        return managers

    def template(self, path: str) -> Template:
        """The path may end in the template's number instead of its name."""
        known = self.templates.get(path) or self._by_number.get(resource_name(path))
        return known or self._keep(self.google.compute("GET", path))

    def find_template(self, path: str) -> Template | None:
        try:
            return None if path in self._gone else self.template(path)
        except GoogleError as error:
            if error.status != 404:
                raise
            self._gone.add(path)
            return None

    def whole_template(self, path: str) -> Json:
        """Only beta shows every field."""
        return self.google.compute("GET", path, api="beta")

    def template_quota(self, project: str) -> Json:
        if project not in self._quotas:
            quotas = self.google.compute("GET", f"projects/{project}", fields="quotas").get("quotas", ())
            self._quotas[project] = next((q for q in quotas if q["metric"] == "INSTANCE_TEMPLATES"), {})
        return self._quotas[project]

    def reservation(self, path: str) -> Json:
        """Its counts. They are empty if the zone has no such reservation."""
        if path not in self._reservations:
            try:
                found = self.google.compute(
                    "GET", path, fields="specificReservation(count,assuredCount,inUseCount)"
                )
            except GoogleError as error:
                if error.status != 404:
                    raise
                found = {}
            self._reservations[path] = found.get("specificReservation", {})
        return self._reservations[path]

    def balancers(self, manager: Manager) -> list[Balancer]:
        """Those that check the group's health."""
        return self.services(manager) + self.pools(manager)

    def known_services(self, manager: Manager) -> list[Balancer]:
        """Empty unless its project's have been listed already."""
        return self.services(manager) if manager.project in self._services else []

    def pools(self, manager: Manager) -> list[Balancer]:
        for path in set(manager.pools) - self._pools.keys():
            checks = self.google.compute("GET", path, fields="healthChecks").get("healthChecks", ())
            self._pools[path] = Balancer(path, tuple(map(resource_path, checks)))
        return [self._pools[path] for path in manager.pools if self._pools[path].checks]

    def services(self, manager: Manager) -> list[Balancer]:
        if manager.project not in self._services:
            by_group, fields = defaultdict(list), "selfLink,healthChecks,backends/group,connectionDraining"
            for service in self.google.everywhere(manager.project, "backendServices", fields, set()):
                checks = tuple(map(resource_path, service.get("healthChecks", ())))
                draining = service.get("connectionDraining", {}).get("drainingTimeoutSec", 0)
                balancer = Balancer(resource_path(service["selfLink"]), checks, draining)
                for backend in service.get("backends", ()) if checks else ():
                    by_group[resource_path(backend["group"])].append(balancer)
            self._services[manager.project] = by_group
        return self._services[manager.project].get(manager.instance_group, [])

    def _likely_disks(self, manager: Manager) -> list[BootDisk]:
        """The boot disks of VMs that are named like the group's, from one listing of its project."""
        if manager.project not in self._disks:
            by_base, missed = defaultdict(list), set[str]()
            for vm, disk in self._boot_disks(manager.project, missed).items():
                _, _, _, zone, _, name = vm.split("/")
                by_base[zone, name.rpartition("-")[0]].append(disk)
            self.library.load(disk.image for disks in by_base.values() for disk in disks if disk.image)
            self._disks[manager.project] = by_base, missed
        found, missed = self._disks[manager.project]
        _require(manager, missed)
        return [disk for zone in manager.zones for disk in found.get((zone, manager.base_name), ())]

    def listed_disks(self, manager: Manager) -> list[BootDisk] | None:
        """The boot disks of a stable group's VMs, if the project's listing is enough to tell them."""
        disks = self._likely_disks(manager)
        # With any other count, some are abandoned or another group's, or a VM has a name of its own.
        return disks if len(disks) == manager.size else None

    def disks_of(self, manager: Manager, vms: Iterable[str]) -> dict[str, BootDisk]:
        """By the VM's path, as they are now."""
        missed: set[str] = set()
        named = filter(None, (self.template(path).boot_name for path, _ in manager.versions))
        disks = self._boot_disks(manager.project, missed, filter=any_of("name", [name_pattern(vms), *named]))
        _require(manager, missed)
        return disks

    def about_vms(self, manager: Manager, query: str) -> list[Json]:
        """The operations that match, each once. A regional group's repairs may be its region's."""
        fields = "nextPageToken,items(operationType,targetLink,insertTime,user)"
        scopes = [f"zones/{zone}" for zone in manager.zones] + [
            f"regions/{manager.region}"
        ] * manager.regional
        listed = (
            found
            for scope in scopes
            for found in self.google.listed(
                f"projects/{manager.project}/{scope}/operations", filter=query, fields=fields
            )
        )
        return list({(o["operationType"], o["targetLink"], o["insertTime"]): o for o in listed}.values())

    def _keep(self, raw: Json) -> Template:
        template = template_of(raw)
        self.templates[template.path] = self._by_number[raw["id"]] = template
        return template

    def _boot_disks(self, project: str, missed: set[str], **query: str) -> dict[str, BootDisk]:
        # A group names a boot disk as its VM. Listing the VMs would bring all their metadata along.
        disks: dict[str, BootDisk] = {}
        fields = "name,users,sourceImage,sourceImageId,creationTimestamp"
        for raw in self.google.everywhere(project, "disks", fields, missed, **query):
            for vm in map(resource_path, raw.get("users", ())):
                if raw["name"] == resource_name(vm) or ("sourceImage" in raw and vm not in disks):
                    created = datetime.fromisoformat(raw["creationTimestamp"])
                    image = numbered(resource_path(raw.get("sourceImage", "")), raw.get("sourceImageId"))
                    disks[vm] = BootDisk(image, created)
        return disks


def name_pattern(vms: Iterable[str]) -> str:
    """Short however many they are. It matches a few other names too."""
    return "|".join(sorted({re.sub("-[^-]*$", "-", resource_name(vm)) + ".*" for vm in vms}))


def unreachable(location: str) -> CloudError:
    return CloudError(f"Compute Engine could not reach {location}.", transient=True)


def _require(manager: Manager, missed: set[str]) -> None:
    for zone in missed.intersection(manager.zones):
        raise unreachable(zone)
