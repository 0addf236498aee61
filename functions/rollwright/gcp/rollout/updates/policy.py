"""The update policy for one operation on one group: valid there, and no more disruptive than was allowed."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from rollwright.gcp.api import Json
from rollwright.gcp.rollout.foreign import is_updating
from rollwright.gcp.rollout.migs import LIMITS, Manager
from rollwright.gcp.rollout.restore import Restore
from rollwright.gcp.rollout.updates.room import Room
from rollwright.model.reasons import Blocker, Reason
from rollwright.policy.gcp import Amount, Disruption, Mig, Replacement

PERCENT_FROM = 10
"""Compute Engine takes a percentage only for a group of at least this size."""


def policy_for(
    manager: Manager, own: Json, mig: Mig, least: Disruption, needed: Disruption, room: Room | None = None
) -> Json | Blocker:
    """`least` is done to every outdated VM, and `needed` is the most that the operation takes."""
    ceiling = mig.most_disruptive_allowed_action or Disruption(
        own.get("mostDisruptiveAllowedAction", "replace")
    )
    if needed.exceeds(ceiling):
        whose = "The policy" if mig.most_disruptive_allowed_action else "The group's update policy"
        return _held(
            f"The change needs the action {needed}. {whose} allows at most {ceiling}. "
            f"To allow it, set mig.most_disruptive_allowed_action to {needed}."
        )
    policy = own | {"type": "PROACTIVE", "minimalAction": least.upper()}
    if needed is not Disruption(own.get("mostDisruptiveAllowedAction", "replace")):
        # For labels this is the guarantee that no VM is replaced.
        policy["mostDisruptiveAllowedAction"] = needed.upper()

    why_recreated = _why_recreated(manager, room)
    method = mig.replacement_method or ("RECREATE" if why_recreated else own.get("replacementMethod"))
    policy["replacementMethod"] = (method or "SUBSTITUTE").upper()
    if why_recreated and policy["replacementMethod"] != "RECREATE":
        return _held(f"{why_recreated}. Set mig.replacement_method to recreate.")
    if manager.regional and mig.instance_redistribution_type:
        policy["instanceRedistributionType"] = mig.instance_redistribution_type.upper()
        if problem := _redistribution_problem(manager, own, policy["instanceRedistributionType"]):
            return _held(f"{problem}. Remove mig.instance_redistribution_type.")

    limits = _limits(manager, own, mig, room, recreates=policy["replacementMethod"] == "RECREATE")
    return limits if isinstance(limits, Blocker) else policy | limits


def allowing_a_dip(manager: Manager, own: Json, mig: Mig) -> Mig:
    """For a rollback with no room to surge. It is never held, so it takes the least dip that there is."""
    allowed = _fixed(manager, _given(mig.max_unavailable) or own.get("maxUnavailable", {}), math.floor)
    dip = Amount(max(allowed, len(manager.zones)))
    return replace(mig, max_surge=None, max_unavailable=dip, replacement_method=Replacement.RECREATE)


def hurried(manager: Manager, policy: Json, mig: Mig, idle: int, leaving: int, room: Room | None) -> Json:
    """For a rollback. Compute Engine may take VMs that serve nothing for available, and spare them."""
    if not idle:
        return policy
    at_once, limits = {"fixed": max(idle, len(manager.zones))}, {}
    if idle >= leaving:
        limits["maxUnavailable"] = at_once
    surge = _fixed(manager, policy["maxSurge"], math.ceil)
    if 0 < surge < idle and (idle >= leaving or not mig.max_surge):
        limits["maxSurge"] = {"fixed": _within(room, at_once["fixed"])}
    return policy | limits


def batch_size(manager: Manager, policy: Json) -> int:
    surge, unavailable = (policy.get(key, {}) for key in LIMITS)
    return max(1, _fixed(manager, surge, math.ceil) + _fixed(manager, unavailable, math.floor))


def policy_patch(manager: Manager, wanted: Json) -> Json:
    """A patch is merged, so what must go is named too: a key, or the other form of a limit."""
    patch = dict.fromkeys(manager.policy) | wanted
    for key in wanted.keys() & LIMITS:
        patch[key] = dict.fromkeys(manager.policy.get(key, ())) | wanted[key]
    return patch


def due_back(manager: Manager, restore: Restore, *, moving: bool = False) -> tuple[Json, bool]:
    """The policy with all that can safely go back by now, and whether that is everything."""
    assert restore.update_policy
    if is_updating(manager, restore):
        return manager.policy, False
    present = {key: manager.policy[key] for key in (*LIMITS, "replacementMethod") if key in manager.policy}
    own = policy = restore.update_policy.own
    if manager.size < PERCENT_FROM and any("percent" in own.get(key, ()) for key in LIMITS):
        # A group that has shrunk cannot have its percentages back.
        own = policy = own | present
    if restore.update_policy.was_proactive and (moving or not manager.applied):
        # It would replace the VMs that are not on its template.
        policy = policy | {"type": "OPPORTUNISTIC"}
    if manager.surplus and not manager.applied:
        # Looser limits would let it delete a good VM, and keep the one that failed.
        policy = policy | present
    return policy, policy == own


def _why_recreated(manager: Manager, room: Room | None) -> str:
    """Empty if its VMs may be substituted."""
    if room and not room.vms:
        return f"{room.cause}, so an old VM must go before its replacement starts"
    return "A stateful group's VMs must keep their names" * manager.stateful


def _redistribution_problem(manager: Manager, own: Json, wanted: str) -> str:
    if wanted == "NONE":
        is_turned_off = manager.shape == "EVEN" and own.get("instanceRedistributionType") != "NONE"
        return "An autoscaled group must go on redistributing VMs" * (manager.autoscaled and is_turned_off)
    if manager.stateful:
        return "A group that is stateful cannot redistribute VMs"
    is_refused = manager.shape in ("BALANCED", "ANY_SINGLE_ZONE")
    return f"A group of the shape {manager.shape} cannot redistribute VMs" * is_refused


def _limits(manager: Manager, own: Json, mig: Mig, room: Room | None, *, recreates: bool) -> Json | Blocker:
    """Always as numbers: Compute Engine may raise a percentage of 0 VMs, and a small group takes none."""
    zones, is_full = len(manager.zones), bool(room and not room.vms)
    if recreates and not is_full and mig.max_surge and mig.max_surge.number:
        return _held(
            "The group's VMs are recreated under their own names, so none can surge. Remove mig.max_surge."
        )
    surge = _given(mig.max_surge) or own.get("maxSurge", {"fixed": zones})
    surges = not recreates and any(surge.values())
    # Compute Engine's default takes VMs down at once. With a surge, each waits for its replacement.
    unavailable = _given(mig.max_unavailable) or (
        {"fixed": 0} if surges else own.get("maxUnavailable", {"fixed": zones})
    )

    # A regional group takes 0, or at least one for each zone. Unavailability only ever rounds down.
    down = _fixed(manager, unavailable, math.floor)
    if down < zones and not surges:
        if recreates or mig.max_surge:
            why = (
                "The group's VMs are recreated, so capacity must dip"
                if recreates
                else "The group may not surge"
            )
            return _held(
                f"{_why_recreated(manager, room) if is_full else why}, and Compute Engine needs at least "
                f"{zones} unavailable at a time for this group. The group's limit comes to {down}. To allow "
                f"that, set mig.max_unavailable to {zones}."
            )
        surges = True
    up = _within(room, max(_fixed(manager, surge, math.ceil), zones)) if surges else 0
    return {"maxSurge": {"fixed": up}, "maxUnavailable": {"fixed": down if down >= zones else 0}}


def _within(room: Room | None, surge: int) -> int:
    return min(surge, room.vms) if room else surge


def _given(amount: Amount | None) -> Json | None:
    return {"percent" if amount.endswith("%") else "fixed": amount.number} if amount else None


def _fixed(manager: Manager, limit: Json, rounded: Callable[[float], int]) -> int:
    """A percentage is rounded in each zone, as Compute Engine does it."""
    if "percent" not in limit:
        return int(limit.get("fixed", 0))
    each, extra = divmod(manager.size, zones := len(manager.zones))
    return sum(rounded(limit["percent"] * (each + (zone < extra)) / 100) for zone in range(zones))


def _held(detail: str) -> Blocker:
    return Blocker(Reason.UPDATE_POLICY, detail)
