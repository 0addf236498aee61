"""Lists the projects' groups, and the images of their channels."""

from rollwright.errors import CloudError
from rollwright.gcp.rollout.catalogue import catalogues
from rollwright.gcp.rollout.groups import build_group, own_version
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.native import GcpGroup
from rollwright.gcp.rollout.restore import Restore, about, restore_of
from rollwright.gcp.rollout.vm_listings import unreachable
from rollwright.model.images import Catalogue
from rollwright.model.records import Records
from rollwright.policy.enrolment import Enrolment, Settings
from rollwright.policy.model import Policy


class Survey:
    def __init__(self, inventory: Inventory, policy: Policy, records: Records) -> None:
        self._inventory, self._policy, self._records = inventory, policy, records
        self._enrolment = Enrolment(policy)
        self._restores = {key: restore_of(record.restore) for key, record in records.groups.items()}
        self.listed: set[str] = set()
        self.unreachable: dict[str, CloudError] = {}
        self.catalogues: dict[str, Catalogue] = {}

    def groups(self) -> list[GcpGroup]:
        """Those that are enrolled, and those that have a record."""
        inventory, library = self._inventory, self._inventory.library
        found = [
            (manager, settings)
            for project in dict.fromkeys((inventory.google.project, *self._policy.projects))
            for manager, settings in self._discover(project)
            if settings.enrolled or manager.key in self._records.groups
        ]
        library.remembered = {n: root for each in self._restores.values() for n, root in each.roots.items()}
        channels = {its.channel for _, its in found if its.channel}
        self.catalogues = catalogues(library, inventory.google.project, self._policy, channels)
        library.load(filter(None, (inventory.template(manager.template).image for manager, _ in found)))
        inventory.vm_listings.expect([each for each, _ in found if not (each.stable and each.reached)])
        groups = []
        for manager, settings in found:
            if not self._is_down(manager):
                restore = self._restores[manager.key]
                try:
                    groups.append(build_group(inventory, manager, settings, restore))
                except CloudError as error:
                    self.unreachable[manager.scope] = error
        return groups

    def _discover(self, project: str) -> list[tuple[Manager, Settings]]:
        missed: set[str] = set()
        try:
            managers = self._inventory.managers(project, missed)
        except CloudError as error:
            self.unreachable[project] = error
            return []
        self.listed.add(project)
        self.unreachable |= {f"{project}/{location}": unreachable(location) for location in missed}
        found = []
        for manager in managers:
            if self._is_down(manager):
                continue
            restore = about(self._restores.get(manager.key) or Restore(), manager.number)
            self._restores[manager.key] = restore
            try:
                template = own_version(self._inventory, manager, restore)[0]
            except CloudError as error:
                self.unreachable[manager.scope] = error
                continue
            labels = template.labels | manager.config.get("labels", {})
            found.append(
                (manager, self._enrolment(manager.name, labels, project=project, region=manager.region))
            )
        return found

    def _is_down(self, manager: Manager) -> bool:
        """One failure stands for its zone or region: asking again for each group could take all the time."""
        return manager.scope in self.unreachable and self.unreachable[manager.scope].transient
