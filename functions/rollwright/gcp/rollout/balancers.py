"""What load balancers make of a group's VMs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rollwright.gcp.api import LINK, Google, GoogleError, Json
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager
from rollwright.normalize.google import resource_name, resource_path

_ENOUGH_IN_A_ROW = 10


class Verdicts(NamedTuple):
    """By the VM's path, the name of a load balancer."""

    refused: dict[str, str]
    silent: dict[str, str]
    """It lists VMs, and has no verdict on this one."""


def read_verdicts(inventory: Inventory, manager: Manager, by_image: Iterable[list[str]]) -> Verdicts:
    """`by_image` has the running VMs of each image, in order of age."""
    google, verdicts, cohorts = inventory.google, Verdicts({}, {}), list(by_image)

    def note(balancer: str, asked: Iterable[str], states: Mapping[str, bool | None]) -> None:
        # One that lists no VM, such as a backend service that no frontend uses, is no signal.
        for vm in asked if states else ():
            if not (state := states.get(vm)):
                (verdicts.silent if state is None else verdicts.refused)[vm] = balancer

    for service in inventory.services(manager):
        reply = google.compute("POST", f"{service.path}/getHealth", {"group": LINK + manager.instance_group})
        note(
            f"the backend service {resource_name(service.path)}",
            (vm for vms in cohorts for vm in vms),
            _states(reply),
        )
    for pool in inventory.pools(manager):
        answers: dict[str, bool | None] = {}
        for vms in cohorts:
            at_either_end = [_ask_pool(google, pool.path, run, answers) for run in (vms, vms[::-1])]
            if not any(at_either_end):
                answers |= {vm: None for vm in vms if vm not in answers}
        states = {vm: is_healthy for vm, is_healthy in answers.items() if is_healthy is not None}
        note(f"the target pool {resource_name(pool.path)}", answers, states)
    return verdicts


def _ask_pool(google: Google, pool: str, vms: Sequence[str], answers: dict[str, bool | None]) -> bool:
    """A pool answers for one VM a call, so it is asked only until the verdict is plain.

    Returns whether that is because enough VMs in a row were healthy.
    """
    accepted = refused = 0
    for vm in vms:
        if vm not in answers:
            try:
                answers[vm] = _states(
                    google.compute("POST", f"{pool}/getHealth", {"instance": LINK + vm})
                ).get(vm)
            except GoogleError as error:
                # It has yet to join the pool, or has just left it.
                if error.transient or error.status not in (400, 404):
                    raise
                answers[vm] = None
        accepted, refused = (0, refused + 1) if answers[vm] is False else (accepted + 1, refused)
        if accepted >= _ENOUGH_IN_A_ROW:
            return True
        if refused > max(len(vms) // 4, _ENOUGH_IN_A_ROW):
            break
    return False


def _states(reply: Json) -> dict[str, bool | None]:
    """Whether each VM is healthy, or None with no verdict. Each port has an entry, and IPv6 its own field."""
    states: dict[str, bool | None] = {}
    for entry in reply.get("healthStatus", ()):
        vm = resource_path(entry["instance"])
        states.setdefault(vm, None)
        if said := {entry[key] for key in ("healthState", "ipv6HealthState") if key in entry}:
            states[vm] = states[vm] is not False and "HEALTHY" in said
    return states
