"""The update policy for one operation on one group: valid there, and no more disruptive than was allowed."""

import math

from rollwright.gcp.api import Json
from rollwright.gcp.rollout.foreign import is_updating
from rollwright.gcp.rollout.migs import LIMITS, Manager
from rollwright.gcp.rollout.restore import Restore
from rollwright.model.reasons import Blocker, Reason
from rollwright.policy.gcp import Amount, Disruption, Mig

PERCENT_FROM = 10
"""Compute Engine takes a percentage only for a group of at least this size."""


def policy_for(
    manager: Manager, own: Json, mig: Mig, least: Disruption, needed: Disruption
) -> Json | Blocker:
    """`least` is done to every outdated VM, and `needed` is the most that the operation takes."""
    ceiling = mig.most_disruptive_allowed_action or Disruption(
        own.get("mostDisruptiveAllowedAction", "replace")
    )
    if needed.exceeds(ceiling):
        whose = "The policy" if mig.most_disruptive_allowed_action else "Its update policy"
        return _held(
            f"The change needs the action {needed}. {whose} allows at most {ceiling}. "
            f"To allow it, set mig.most_disruptive_allowed_action to {needed}."
        )
    policy = own | {"type": "PROACTIVE", "minimalAction": least.upper()}
    if needed is not Disruption(own.get("mostDisruptiveAllowedAction", "replace")):
        # For labels this is the guarantee that no VM is replaced.
        policy["mostDisruptiveAllowedAction"] = needed.upper()

    method = mig.replacement_method or ("RECREATE" if manager.stateful else own.get("replacementMethod"))
    policy["replacementMethod"] = (method or "SUBSTITUTE").upper()
    if manager.stateful and policy["replacementMethod"] != "RECREATE":
        return _held("A stateful group's VMs must keep their names. Set mig.replacement_method to recreate.")
    if manager.regional and mig.instance_redistribution_type:
        policy["instanceRedistributionType"] = mig.instance_redistribution_type.upper()
        if policy["instanceRedistributionType"] != "NONE" and (manager.stateful or manager.shape != "EVEN"):
            kind = "that is stateful" if manager.stateful else f"of the shape {manager.shape}"
            return _held(f"A group {kind} cannot redistribute VMs. Remove mig.instance_redistribution_type.")

    limits = _limits(manager, own, mig, recreates=policy["replacementMethod"] == "RECREATE")
    return limits if isinstance(limits, Blocker) else policy | limits


def hurried(manager: Manager, policy: Json, mig: Mig, idle: int, leaving: int) -> Json:
    """For a rollback. Compute Engine may take VMs that serve nothing for available, and spare them."""
    if not idle:
        return policy
    at_once, limits = {"fixed": max(idle, len(manager.zones))}, {}
    if idle >= leaving:
        limits["maxUnavailable"] = at_once
    surge = _count(manager, policy["maxSurge"])
    if 0 < surge < idle and (idle >= leaving or not mig.max_surge):
        limits["maxSurge"] = at_once
    return policy | limits


def batch_size(manager: Manager, policy: Json) -> int:
    surge, unavailable = (policy.get(key, {}) for key in LIMITS)
    return max(1, math.ceil(_count(manager, surge)) + math.floor(_count(manager, unavailable)))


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


def _limits(manager: Manager, own: Json, mig: Mig, *, recreates: bool) -> Json | Blocker:
    zones = len(manager.zones)
    surge = _given(mig.max_surge) or own.get("maxSurge", {"fixed": zones})
    if recreates:
        if mig.max_surge and mig.max_surge.number:
            return _held(
                "Its VMs are recreated under their own names, so none can surge. Remove mig.max_surge."
            )
        surge = {"fixed": 0}
    surges = any(surge.values())
    # Compute Engine's default takes VMs down at once. With a surge, each waits for its replacement.
    unavailable = _given(mig.max_unavailable) or (
        {"fixed": 0} if surges else own.get("maxUnavailable", {"fixed": zones})
    )

    down = math.floor(_count(manager, unavailable))
    if "fixed" in unavailable or manager.size < PERCENT_FROM or not down:
        # A regional group takes 0, or at least one for each zone. Unavailability only ever rounds down.
        unavailable = {"fixed": down if down >= zones else 0}
    if not any(unavailable.values()) and not surges:
        if recreates or mig.max_surge:
            why = "Its VMs are recreated, so capacity must dip" if recreates else "It may not surge"
            return _held(
                f"{why}, and the least that Compute Engine takes for it is {zones} unavailable at a time. "
                f"Its limit comes to {down}. To allow that, set mig.max_unavailable to {zones}."
            )
        surges = True
    if surges and ("fixed" in surge or manager.size < PERCENT_FROM or not surge["percent"]):
        surge = {"fixed": max(math.ceil(_count(manager, surge)), zones)}
    return {"maxSurge": surge if surges else {"fixed": 0}, "maxUnavailable": unavailable}


def _given(amount: Amount | None) -> Json | None:
    return {"percent" if amount.endswith("%") else "fixed": amount.number} if amount else None


def _count(manager: Manager, limit: Json) -> float:
    return float(limit["percent"] * manager.size / 100 if "percent" in limit else limit.get("fixed", 0))


def _held(detail: str) -> Blocker:
    return Blocker(Reason.UPDATE_POLICY, detail)
