"""What can be told from a group's description alone to stand in the way of a refresh."""

from rollwright.aws.rollout.ecs import is_in_ecs
from rollwright.aws.rollout.templates.refs import slots, suspended, tags_of
from rollwright.aws.session import Json
from rollwright.model.reasons import Blocker, Reason
from rollwright.policy.aws import Protected, Standby
from rollwright.policy.enrolment import Settings

_OWNER_TAGS = {
    "eks:nodegroup-name": "EKS",
    "elasticbeanstalk:environment-id": "Elastic Beanstalk",
    "CodeDeployProvisioningDeploymentId": "CodeDeploy",
}
_NEEDED_PROCESSES = {"Launch", "Terminate", "InstanceRefresh", "HealthCheck"}


def blocker(asg: Json, settings: Settings) -> Blocker | None:
    if owner := _owner(asg):
        return Blocker(
            Reason.FOREIGN_OWNER,
            f"{owner} manages the group. Update the group there, and remove it from Rollwright.",
        )
    balanced = asg.get("TargetGroupARNs") or asg.get("LoadBalancerNames") or asg.get("TrafficSources")
    needed = _NEEDED_PROCESSES | ({"AddToLoadBalancer"} if balanced else set())
    if missing := sorted(needed & suspended(asg)):
        return Blocker(
            Reason.SUSPENDED,
            f"The group has suspended {' and '.join(missing)}, which an instance refresh needs. Resume the "
            "suspended processes.",
        )
    instances, choices = asg.get("Instances", ()), settings.refresh
    # Only its capacity provider tells whether the protection is ECS's own, so the preflight decides.
    if not (choices.protected or is_in_ecs(asg)) and (protected := protection_blocker(asg)):
        return protected
    if not choices.standby and (count := sum("Standby" in i["LifecycleState"] for i in instances)):
        return Blocker(
            Reason.PROTECTED_INSTANCES,
            f"Instances on standby: {count}. Return them to service, or set `refresh.standby` to "
            "terminate, ignore or wait in the policy.",
        )
    return None


def protection_blocker(asg: Json) -> Blocker | None:
    """For a group that has no choice for its protected instances."""
    if not (count := sum(each.get("ProtectedFromScaleIn", False) for each in asg.get("Instances", ()))):
        return None
    return Blocker(
        Reason.PROTECTED_INSTANCES,
        f"Instances protected from scale-in: {count}. Lift the protection, or set `refresh.protected` "
        "to refresh, ignore or wait in the policy.",
    )


def image_blocker(asg: Json, parameters: list[str]) -> Blocker | None:
    if not slots(asg):
        detail = (
            "The group's image is in a launch configuration, which cannot be changed. Move the group to a "
            "launch template."
        )
        return Blocker(Reason.LAUNCH_CONFIGURATION, detail)
    if any(parameters) and not all(parameters):
        detail = (
            "Some of the group's launch templates take their image from a parameter, and some do not. Use "
            "a parameter in all of them or in none."
        )
        return Blocker(Reason.UNSUPPORTED, detail)
    return None


def is_spared(instance: Json, settings: Settings) -> bool:
    if "Standby" in instance["LifecycleState"]:
        return settings.refresh.standby is Standby.IGNORE
    return bool(instance.get("ProtectedFromScaleIn")) and settings.refresh.protected is Protected.IGNORE


def _owner(asg: Json) -> str:
    tags = tags_of(asg)
    tagged = next((owner for key, owner in _OWNER_TAGS.items() if key in tags), "")
    return tagged or asg.get("Operator", {}).get("Principal", "")
