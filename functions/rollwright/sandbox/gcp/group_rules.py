"""The defaults of a managed instance group, and the settings that Compute Engine refuses."""

from rollwright.sandbox.gcp.call import Json, check_choice, check_range, invalid
from rollwright.sandbox.gcp.resources import check_labels, merge_patch, without

ACTIONS = ("NONE", "REFRESH", "RESTART", "REPLACE")
"""From the least disruptive to the most."""
LIMITS = ("maxSurge", "maxUnavailable")
POOLS = {"STOPPED": "targetStoppedSize", "SUSPENDED": "targetSuspendedSize"}
"""The size of each standby pool, by its VMs' `targetStatus`."""

_POLICY = "resource.updatePolicy"
_CHOICES = {
    "type": ("OPPORTUNISTIC", "PROACTIVE"),
    "minimalAction": ACTIONS,
    "mostDisruptiveAllowedAction": ACTIONS,
    "replacementMethod": ("SUBSTITUTE", "RECREATE"),
    "instanceRedistributionType": ("PROACTIVE", "NONE"),
}
_MOST = 2**31 - 1


def exceeds(action: str, ceiling: str) -> bool:
    return ACTIONS.index(action) > ACTIONS.index(ceiling)


def is_stateful(document: Json) -> bool:
    return any(document.get("statefulPolicy", {}).get("preservedState", {}).values())


def amount(given: Json | None) -> Json:
    """A fixed number or a percentage. Clients echo `calculated`, which is output only."""
    return {key: value for key, value in without(given or {}, "calculated").items() if value is not None}


def with_defaults(document: Json, zones: int, regional: bool) -> Json:
    given = document.get("updatePolicy", {})
    policy = {"type": "OPPORTUNISTIC", "minimalAction": "REPLACE", "replacementMethod": "SUBSTITUTE"}
    defaults: Json = {
        "baseInstanceName": document["name"][:58],
        "listManagedInstancesResults": "PAGELESS",
        "instanceLifecyclePolicy": {"defaultActionOnFailure": "REPAIR", "forceUpdateOnRepair": "NO"},
        "updatePolicy": policy,
    }
    if regional:
        policy["instanceRedistributionType"] = "PROACTIVE"
        defaults["distributionPolicy"] = {"targetShape": "EVEN"}
    merged: Json = merge_patch(defaults, document)
    surge = 0 if given.get("replacementMethod") == "RECREATE" else zones
    merged["updatePolicy"] = merged["updatePolicy"] | {
        "maxSurge": amount(given.get("maxSurge")) or {"fixed": surge},
        "maxUnavailable": amount(given.get("maxUnavailable")) or {"fixed": zones},
    }
    return merged


def check(document: Json, zones: int, regional: bool) -> None:
    check_range("resource.targetSize", document.get("targetSize"), 0, 4000 if regional else 1000)
    _check_policy(document, zones, regional)
    _check_versions(document)
    _check_shape(document, regional)
    _check_standby(document)
    if is_stateful(document):
        _check_stateful(document["updatePolicy"])
    for healing in document.get("autoHealingPolicies", ()):
        check_range(
            "resource.autoHealingPolicies[0].initialDelaySec", healing.get("initialDelaySec", 0), 0, 3600
        )
    labels = document.get("allInstancesConfig", {}).get("properties", {}).get("labels", {})
    check_labels("resource.allInstancesConfig.properties.labels", labels)


def _check_amount(field: str, value: Json, size: int) -> None:
    if len(value) > 1:
        raise invalid(field, value, "Only one of fixed and percent can be set.")
    if "percent" not in value:
        check_range(f"{field}.fixed", value.get("fixed"), 0, _MOST)
        return
    check_range(f"{field}.percent", value["percent"], 0, 100)
    if size < 10:
        why = "A percentage is only allowed for managed instance groups with size at least 10."
        raise invalid(f"{field}.percent", value["percent"], why)


def _check_policy(document: Json, zones: int, regional: bool) -> None:
    policy = document["updatePolicy"]
    for key in policy.keys() & _CHOICES.keys():
        check_choice(f"{_POLICY}.{key}", policy[key], _CHOICES[key])
    check_range(f"{_POLICY}.minReadySec", policy.get("minReadySec", 0), 0, 3600)
    for key in LIMITS:
        _check_amount(f"{_POLICY}.{key}", policy[key], document["targetSize"])
        if 0 < policy[key].get("fixed", 0) < zones:
            raise invalid(
                f"{_POLICY}.{key}.fixed",
                policy[key]["fixed"],
                f"Fixed updatePolicy.{key} for regional managed instance group has to be either 0 or at "
                "least equal to the number of zones.",
            )
    surges, may_be_unavailable = (any(policy[key].values()) for key in LIMITS)
    if not surges and not may_be_unavailable:
        raise invalid(_POLICY, policy, "maxSurge and maxUnavailable cannot both be equal to 0.")
    if surges and policy["replacementMethod"] == "RECREATE":
        raise invalid(_POLICY, policy, "maxSurge must be equal to 0 when the replacement method is RECREATE.")
    if exceeds(policy["minimalAction"], policy.get("mostDisruptiveAllowedAction", "REPLACE")):
        raise invalid(_POLICY, policy, "minimalAction cannot exceed mostDisruptiveAllowedAction.")
    if not regional and "instanceRedistributionType" in policy:
        raise invalid(_POLICY, policy, "Instance redistribution applies only to regional groups.")


def _check_versions(document: Json) -> None:
    versions = document["versions"]
    if len(versions) > 2:
        raise invalid("resource.versions", "", "A group can have at most 2 versions.")
    if sum("targetSize" not in version for version in versions) != 1:
        raise invalid("resource.versions", "", "Exactly one version must leave targetSize unset.")
    if len({version["instanceTemplate"] for version in versions}) < len(versions):
        raise invalid("resource.versions", "", "Each version must have a different instance template.")
    if len(versions) == 2 and versions[0].get("name") and versions[0]["name"] == versions[1].get("name"):
        raise invalid("resource.versions[1].name", versions[1]["name"], "Version names must be unique.")
    for index, version in enumerate(versions):
        if "targetSize" in version:
            field = f"resource.versions[{index}].targetSize"
            _check_amount(field, version["targetSize"], document["targetSize"])


def _check_shape(document: Json, regional: bool) -> None:
    field, policy = "resource.distributionPolicy.targetShape", document["updatePolicy"]
    if not regional and "distributionPolicy" in document:
        raise invalid("resource.distributionPolicy", "", "Only a regional group has a distribution policy.")
    shape = document.get("distributionPolicy", {}).get("targetShape", "EVEN")
    check_choice(field, shape, ("EVEN", "BALANCED", "ANY", "ANY_SINGLE_ZONE"))
    if shape != "EVEN" and len(document["versions"]) > 1:
        raise invalid(field, shape, "This target shape does not support canary updates.")
    if shape in ("BALANCED", "ANY_SINGLE_ZONE") and policy["instanceRedistributionType"] != "NONE":
        raise invalid(field, shape, "This target shape requires instance redistribution type NONE.")
    if document.get("instanceFlexibilityPolicy", {}).get("instanceSelections"):
        field = "resource.instanceFlexibilityPolicy"
        if shape == "EVEN":
            raise invalid(field, "", "Instance flexibility needs a regional group whose shape is not EVEN.")
        if policy["type"] == "PROACTIVE":
            raise invalid(field, "", "Instance flexibility does not support PROACTIVE updates.")


def _check_standby(document: Json) -> None:
    field, policy = "resource.standbyPolicy", document.get("standbyPolicy", {})
    for key in POOLS.values():
        check_range(f"resource.{key}", document.get(key, 0), 0, 4000)
    check_range(f"{field}.initialDelaySec", policy.get("initialDelaySec", 0), 0, 3600)
    check_choice(f"{field}.mode", policy.get("mode", "MANUAL"), ("MANUAL", "SCALE_OUT_POOL"))
    if policy.get("mode") == "SCALE_OUT_POOL" and len(document["versions"]) > 1:
        raise invalid(f"{field}.mode", policy["mode"], "A scale-out pool does not support canary updates.")


def _check_stateful(policy: Json) -> None:
    if policy.get("instanceRedistributionType", "NONE") != "NONE":
        raise invalid(
            _POLICY, policy, "A stateful regional group requires instance redistribution type NONE."
        )
    if policy["type"] == "PROACTIVE" and policy["replacementMethod"] != "RECREATE":
        raise invalid(
            _POLICY, policy, "A stateful group can be updated only with replacement method RECREATE."
        )
