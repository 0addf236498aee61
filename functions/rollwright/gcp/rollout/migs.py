"""A managed instance group, as Compute Engine describes it."""

from dataclasses import dataclass

from rollwright.gcp.api import Google, Json
from rollwright.normalize.google import resource_name, resource_path

FIELDS = (
    "selfLink,id,fingerprint,baseInstanceName,instanceTemplate,versions,targetSize,updatePolicy,status,"
    "currentActions,allInstancesConfig,autoHealingPolicies,distributionPolicy,statefulPolicy,"
    "instanceFlexibilityPolicy,targetPools,targetStoppedSize,targetSuspendedSize,standbyPolicy/mode"
)
LIMITS = ("maxSurge", "maxUnavailable")
_CHOICES = (
    *("type", "minimalAction", "mostDisruptiveAllowedAction"),
    *("replacementMethod", "instanceRedistributionType"),
)


@dataclass(frozen=True, slots=True)
class Manager:
    path: str
    number: str
    """A group that is made again under the same name has another."""
    project: str
    location: str
    name: str
    regional: bool
    zones: tuple[str, ...]
    shape: str
    fingerprint: str
    base_name: str
    size: int
    versions: tuple[tuple[str, str], ...]
    """Each one's template and name. The main one is first."""
    policy: Json
    """The part of the update policy that can be written through v1."""
    config: Json
    """The all-instances configuration: labels and metadata."""
    actions: dict[str, int]
    reached: bool
    stable: bool
    effective: bool
    """Every VM has the all-instances configuration."""
    stateful: bool
    preserved: tuple[str, ...]
    """The device names of its stateful disks."""
    flexible: bool
    health_check: str
    """The one that it autoheals by, if any."""
    initial_delay: int
    pools: tuple[str, ...]
    standby: int = 0
    """How many stopped and suspended VMs it keeps, beyond its size."""
    takes_a_canary: bool = True
    autoscaled: bool = False
    min_ready: int = 0
    """Its `minReadySec`, if it was read through beta."""

    @property
    def scope(self) -> str:
        return f"{self.project}/{self.location}"

    @property
    def key(self) -> str:
        return f"{self.scope}/{self.name}"

    @property
    def region(self) -> str:
        return self.location if self.regional else self.location.rpartition("-")[0]

    @property
    def template(self) -> str:
        return self.versions[0][0]

    @property
    def instance_group(self) -> str:
        return self.path.replace("/instanceGroupManagers/", "/instanceGroups/")

    @property
    def proactive(self) -> bool:
        return self.policy.get("type") == "PROACTIVE"

    @property
    def applied(self) -> bool:
        """Making it proactive would touch no VM."""
        return self.reached and self.effective

    @property
    def is_at_its_target(self) -> bool:
        """As after an update: it has one version, every VM is on it, and none is changing."""
        return self.applied and self.stable and len(self.versions) == 1

    @property
    def surplus(self) -> bool:
        """It has VMs beyond its size that are not being deleted, as after a halted surge."""
        staying = (
            count for action, count in self.actions.items() if action not in ("deleting", "abandoning")
        )
        return not self.stable and sum(staying) > self.size + self.standby


def read_manager(google: Google, path: str, api: str = "v1") -> Manager:
    return manager_of(google.compute("GET", path, api=api, fields=FIELDS))


def ready_seconds(google: Google, manager: Manager) -> int:
    beta = google.compute("GET", manager.path, api="beta", fields="updatePolicy/minReadySec")
    return int(beta.get("updatePolicy", {}).get("minReadySec", 0))


def manager_of(raw: Json) -> Manager:
    path = resource_path(raw["selfLink"])
    _, project, kind, location, _, name = path.split("/")
    status, spread, given = (raw.get(key, {}) for key in ("status", "distributionPolicy", "updatePolicy"))
    policy = {key: given[key] for key in _CHOICES if key in given}
    for key in LIMITS:
        if limit := {form: given[key][form] for form in ("fixed", "percent") if form in given.get(key, ())}:
            policy[key] = limit
    versions = sorted(raw.get("versions") or [raw], key=_is_canary)
    config = raw.get("allInstancesConfig", {}).get("properties", {})
    healing: Json = next((each for each in raw.get("autoHealingPolicies", ()) if each.get("healthCheck")), {})
    return Manager(
        path=path,
        number=raw["id"],
        project=project,
        location=location,
        name=name,
        regional=kind == "regions",
        zones=tuple(resource_name(each["zone"]) for each in spread.get("zones", ())) or (location,),
        shape=spread.get("targetShape", "EVEN"),
        fingerprint=raw.get("fingerprint", ""),
        base_name=raw.get("baseInstanceName", name),
        size=raw.get("targetSize", 0),
        versions=tuple((resource_path(v["instanceTemplate"]), v.get("name", "")) for v in versions),
        policy=policy,
        config={key: value for key, value in config.items() if key in ("labels", "metadata")},
        actions={action: count for action, count in raw.get("currentActions", {}).items() if count},
        reached=status.get("versionTarget", {}).get("isReached", False),
        stable=status.get("isStable", False),
        effective=status.get("allInstancesConfig", {}).get("effective", True),
        stateful=status.get("stateful", {}).get("hasStatefulConfig", False),
        preserved=tuple(raw.get("statefulPolicy", {}).get("preservedState", {}).get("disks", ())),
        flexible=bool(raw.get("instanceFlexibilityPolicy", {}).get("instanceSelections")),
        health_check=resource_path(healing.get("healthCheck", "")),
        initial_delay=healing.get("initialDelaySec", 0),
        pools=tuple(map(resource_path, raw.get("targetPools", ()))),
        standby=raw.get("targetStoppedSize", 0) + raw.get("targetSuspendedSize", 0),
        takes_a_canary=spread.get("targetShape", "EVEN") == "EVEN"
        and raw.get("standbyPolicy", {}).get("mode") != "SCALE_OUT_POOL",
        autoscaled="autoscaler" in status,
        min_ready=given.get("minReadySec", 0),
    )


def _is_canary(version: Json) -> bool:
    size = version.get("targetSize")
    return isinstance(size, dict) and bool(size.keys() - {"calculated"})
