"""What one pass has read of the projects. Each listing is made once, and only if it is needed."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from rollwright.gcp.api import Google, GoogleError, Json, any_of
from rollwright.gcp.rollout import migs
from rollwright.gcp.rollout.images import Library
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.shared_listing import FRESH_FOR, MOST_ROWS, Listed, SharedListing, Wanted
from rollwright.gcp.rollout.templates.read import Template, template_of
from rollwright.gcp.rollout.vm_listings import BootDisk, VmListings, require_zones
from rollwright.normalize.google import resource_name, resource_path

_WHOLE_TEMPLATES_KEPT = 50
"""Each may have 512 KB of metadata."""


class Balancer(NamedTuple):
    path: str
    checks: tuple[str, ...]
    draining: int = 0
    """For how many seconds a VM that is being deleted may keep its connections."""


class Inventory:
    def __init__(self, google: Google) -> None:
        self.google = google
        self.library = Library(google)
        self.vm_listings = VmListings(google)
        self.project_numbers: dict[str, str] = {}
        self.whole_template = lru_cache(_WHOLE_TEMPLATES_KEPT)(self._whole_template)
        self._whole_templates = SharedListing(google, self._list_whole_templates)
        self._listed_at: dict[str, datetime] = {}
        self.seen: dict[str, Manager] = {}
        """By key, every group that was listed, even if no more of it could be read."""
        self.templates: dict[str, Template] = {}
        self.in_use: set[str] = set()
        """The templates that any group names, enrolled or not."""
        self._by_number: dict[str, Template] = {}
        self._gone: set[str] = set()
        self._services: dict[str, dict[str, list[Balancer]]] = {}
        self._pools: dict[str, Balancer] = {}
        self._disks: dict[str, tuple[dict[tuple[str, str], list[BootDisk]], Collection[str]]] = {}
        self._quotas: dict[str, Json] = {}
        self._reservations: dict[str, Json] = {}

    def managers(self, project: str, missed: set[str]) -> list[Manager]:
        listed = self.google.everywhere(project, "instanceGroupManagers", migs.FIELDS, missed)
        managers = [migs.manager_of(raw) for raw in listed]
        self._listed_at[project] = self.google.now()
        self.seen |= {manager.key: manager for manager in managers}
        if managers:
            for raw in self.google.everywhere(project, "instanceTemplates", "selfLink,id,properties", set()):
                self._keep(raw)
        self.in_use.update(template for manager in managers for template, _ in manager.versions)
        return managers

    def just_listed(self, manager: Manager) -> bool:
        return self.google.now() - self._listed_at[manager.project] <= FRESH_FOR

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

    def expect_clones(self, templates: Iterable[str]) -> None:
        rows = MOST_ROWS // _WHOLE_TEMPLATES_KEPT
        self._whole_templates.expect(
            Wanted(t.split("/")[1], resource_name(t), rows) for t in dict.fromkeys(templates)
        )

    def _whole_template(self, path: str) -> Json:
        """Only beta shows every field. A template never changes, so an earlier answer will do."""
        listed = self._whole_templates.get(path.split("/")[1], [resource_name(path)]) or Listed([])
        found = (raw for _, raw in listed.rows if resource_path(raw["selfLink"]) == path)
        return next(found, None) or self.google.compute("GET", path, api="beta")

    def _list_whole_templates(self, project: str, names: list[str]) -> Listed:
        listed = self.google.everywhere(
            project, "instanceTemplates", "", set(), "beta", filter=any_of("name", names)
        )
        return Listed([(raw["name"], raw) for raw in listed])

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
            by_base, (by_vm, missed) = defaultdict(list), self.vm_listings.every_boot_disk(manager.project)
            for vm, disk in by_vm.items():
                _, _, _, zone, _, name = vm.split("/")
                by_base[zone, name.rpartition("-")[0]].append(disk)
            self.library.load(disk.image for disks in by_base.values() for disk in disks if disk.image)
            self._disks[manager.project] = by_base, missed
        found, missed = self._disks[manager.project]
        require_zones(manager, missed)
        return [disk for zone in manager.zones for disk in found.get((zone, manager.base_name), ())]

    def listed_disks(self, manager: Manager) -> list[BootDisk] | None:
        """The boot disks of a stable group's VMs, if the project's listing is enough to tell them."""
        disks = self._likely_disks(manager)
        # With any other count, some are abandoned or another group's, or a VM has a name of its own.
        return disks if len(disks) == manager.size else None

    def _keep(self, raw: Json) -> Template:
        template = template_of(raw)
        self.templates[template.path] = self._by_number[raw["id"]] = template
        return template
