"""What load balancers make of a group's VMs."""

from rollwright.gcp.api import LINK, Google, GoogleError, Json
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager
from rollwright.normalize.google import resource_name, resource_path

_ENOUGH_IN_A_ROW = 20


def rejections(inventory: Inventory, manager: Manager, newest_first: list[str]) -> dict[str, str]:
    """The VMs that one finds unhealthy, with its name. Only the VMs given are asked about one by one."""
    google, rejected = inventory.google, dict[str, str]()
    for service, _ in inventory.services(manager):
        reply = google.compute("POST", f"{service}/getHealth", {"group": LINK + manager.instance_group})
        rejected |= dict.fromkeys(_unhealthy(reply), f"the backend service {resource_name(service)}")
    for pool, _ in inventory.pools(manager):
        found = _ask_pool(google, pool, newest_first)
        rejected |= dict.fromkeys(found, f"the target pool {resource_name(pool)}")
    return rejected


def _ask_pool(google: Google, pool: str, vms: list[str]) -> list[str]:
    """A pool answers for one VM a call, so a large group is read only until the verdict is plain."""
    rejected: list[str] = []
    accepted = 0
    for vm in vms:
        try:
            unhealthy = _unhealthy(google.compute("POST", f"{pool}/getHealth", {"instance": LINK + vm}))
        except GoogleError as error:
            # It has yet to join the pool, or has just left it.
            if error.transient or error.status not in (400, 404):
                raise
            continue
        accepted = 0 if unhealthy else accepted + 1
        rejected += [vm] if unhealthy else []
        if accepted >= _ENOUGH_IN_A_ROW or len(rejected) > max(len(vms) // 2, _ENOUGH_IN_A_ROW):
            break
    return rejected


def _unhealthy(reply: Json) -> list[str]:
    states = reply.get("healthStatus", ())
    return [resource_path(each["instance"]) for each in states if each.get("healthState") == "UNHEALTHY"]
