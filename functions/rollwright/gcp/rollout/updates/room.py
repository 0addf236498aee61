"""How many VMs can start beside a group's present ones, where they need what only one VM can hold."""

from typing import NamedTuple

from rollwright.gcp.api import GoogleError
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.templates.read import Template
from rollwright.normalize.google import resource_name


class Room(NamedTuple):
    vms: int
    """0, or at least one for each zone, as a surge has to be."""
    cause: str
    """Why there is none, if so."""


def room_to_surge(inventory: Inventory, manager: Manager, template: Template) -> Room | None:
    """None if nothing limits it."""
    if not manager.size:
        return None
    if template.exclusive:
        return Room(0, f"Only one VM at a time can have {template.exclusive}")
    if not template.reservations:
        return None
    names = " and ".join(map(resource_name, template.reservations))
    try:
        free = [_free_places(inventory, manager, template, zone) for zone in manager.zones]
    except GoogleError as error:
        if error.transient or error.status != 403:
            raise
        return Room(0, f"Without compute.reservations.get, the reservation {names} counts as full")
    # An even group surges in every zone. The other shapes go where there is room.
    vms = min(free) * len(free) if manager.shape == "EVEN" else sum(free)
    where = " in each zone" * manager.regional
    return Room(vms if vms >= len(free) else 0, f"The reservation {names} has no spare capacity{where}")


def _free_places(inventory: Inventory, manager: Manager, template: Template, zone: str) -> int:
    free = 0
    for name in template.reservations:
        # A shared reservation is named as projects/OWNER/reservations/NAME.
        owner = name.split("/")[1] if name.startswith("projects/") else manager.project
        counts = inventory.reservation(f"projects/{owner}/zones/{zone}/reservations/{resource_name(name)}")
        usable = int(counts["assuredCount"] if "assuredCount" in counts else counts.get("count", 0))
        free += max(0, usable - int(counts.get("inUseCount", 0)))
    return free
