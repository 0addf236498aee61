"""Copies Auto Scaling groups, their instances, and what holds or follows those."""

from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta

from rollwright.sandbox.aws.autoscaling.group_calls import put_tags
from rollwright.sandbox.aws.autoscaling.groups import GROUPS, Group, balancer_name
from rollwright.sandbox.aws.autoscaling.refresh import Refresh
from rollwright.sandbox.aws.autoscaling.scaling import BOOT, wake_at
from rollwright.sandbox.aws.ec2.images import IMAGES, Image, find_image, usable_image
from rollwright.sandbox.aws.ec2.instances import (
    APPLICATION_CHECKS,
    INSTANCES,
    ApplicationCheck,
    Instance,
    Launch,
)
from rollwright.sandbox.aws.ec2.launching import DEFAULT_TYPE, SOURCES, launch_problem, launches_of
from rollwright.sandbox.aws.ec2.templates import TEMPLATES
from rollwright.sandbox.aws.ecs.scheduler import schedule
from rollwright.sandbox.aws.ecs.state import ECS, Provider, Task
from rollwright.sandbox.aws.region import Region
from rollwright.sandbox.aws.replies import AwsError, only
from rollwright.sandbox.breakages import Breakage
from rollwright.snapshot.model import AwsPlace, Json

_NOT_SETTINGS = {
    *SOURCES,
    *("Instances", "Tags", "SuspendedProcesses", "TrafficSources", "WarmPoolConfiguration", "WarmPoolSize"),
    *("LifecycleHooks", "InstanceRefreshes", "ScheduledActions", "HasApplicationCheck"),
}
_DEFAULTS: Json = {
    "TargetGroupARNs": [],
    "LoadBalancerNames": [],
    "HealthCheckGracePeriod": 0,
    "NewInstancesProtectedFromScaleIn": False,
}
_PREFERENCES = {
    "MinHealthyPercentage": 90,
    "MaxHealthyPercentage": 100,
    "InstanceWarmup": 0,
    "CheckpointDelay": 3600,
    "SkipMatching": False,
    "AutoRollback": False,
    "ScaleInProtectedInstances": "Wait",
    "StandbyInstances": "Wait",
}
_LARGEST_GROUP = 100_000


def copy_group(region: Region, asg: Json) -> Group:
    name, now = asg["AutoScalingGroupName"], region.clock.now
    settings = _DEFAULTS | {key: value for key, value in asg.items() if key not in _NOT_SETTINGS}
    group = GROUPS[region][name] = Group(region, name, settings, only(asg, SOURCES))
    if group.desired > _LARGEST_GROUP:
        raise ValueError(f"{name} has a desired capacity of {group.desired}")
    group.placements = [(zone, None) for zone in asg["AvailabilityZones"] or [f"{region.name}a"]]
    group.suspended = {each["ProcessName"]: now for each in asg.get("SuspendedProcesses", ())}
    group.warm_pool = asg.get("WarmPoolConfiguration")
    group.hooks = {hook["LifecycleHookName"]: hook for hook in asg.get("LifecycleHooks", ())}
    for action in asg.get("ScheduledActions", ()):
        group.attachments["ScheduledActionName", action] = {"ScheduledActionName": action}
    put_tags(group, asg.get("Tags", ()))
    try:
        launches = launches_of(region, group.source)
    except AwsError:
        launches = []
    for launch in launches:
        _image(region, launch.image_id, {})
        # Its instances show that the real cloud has no such objection.
        group.tolerated.add(launch_problem(region, launch) if usable_image(region, launch.image_id) else None)
    for member in asg["Instances"]:
        if not any(part in member["LifecycleState"] for part in ("Terminat", "Detach", "Retained")):
            _copy_instance(group, member, launches)
    if asg.get("HasApplicationCheck"):
        check = {"Aggregation": "included", "InitializationGracePeriodSeconds": 300}
        APPLICATION_CHECKS[region][name] = ApplicationCheck(check, {("aws:autoscaling:groupName", name)})
    group.refreshes = [_refresh(group, each) for each in asg.get("InstanceRefreshes", ())]
    wake_at(group, now + timedelta(seconds=1))
    return group


def _image(region: Region, key: str, member: Json) -> Image:
    """One that the snapshot could not see is deregistered here, so that it does not launch."""
    gone = {"ImageId": key, "Name": key, "OwnerId": "", "State": "deregistered", "BlockDeviceMappings": []}
    image = find_image(region, key) or IMAGES[region.cloud][region.name].setdefault(key, Image(gone))
    if image.fields["State"] == "deregistered":
        image.fields |= only(member, ["Platform"])
    return image


def _launch(region: Region, member: Json, launches: list[Launch]) -> Launch:
    named, configuration = member.get("LaunchTemplate", {}), member.get("LaunchConfigurationName")
    key, number = named.get("LaunchTemplateId"), int(named.get("Version", 0)) or None
    template = TEMPLATES[region].get(key)
    version = template.versions.get(number or 0) if template else None
    data = version.data if version else region.configurations.get(configuration or "", {})
    image = member.get("ImageId") or (launches[0].image_id if launches else data.get("ImageId", ""))
    name = template.name if template else named.get("LaunchTemplateName")
    launch = Launch(image, member.get("InstanceType", DEFAULT_TYPE), data, key, name, number, configuration)
    return replace(launch, weight=int(member.get("WeightedCapacity") or 0) or None)


def _copy_instance(group: Group, member: Json, launches: list[Launch]) -> None:
    region, key, lifecycle = group.region, member["InstanceId"], member["LifecycleState"]
    world, launch = region.cloud.world, _launch(region, member, launches)
    now, image = world.clock.now, _image(region, launch.image_id, member)
    launched = datetime.fromisoformat(member.get("LaunchTime") or group.settings["CreatedTime"])
    world.clock.stamp_after(launched)
    is_pending = lifecycle.startswith("Pending")
    up_at = now + timedelta(seconds=BOOT) if is_pending else min(launched, now)
    owner = f"{region.account}/{region.name}/{group.name}"
    # With its id among its image's names, a breakage can strike this one instance.
    machine = world.breakages.launch(key, (*image.names, key), group.name, owner, up_at)
    instance = Instance(
        region, key, launch, image, member["AvailabilityZone"], None, launched, machine, up_at
    )
    instance.group, instance.lifecycle = group.name, "Pending" if is_pending else lifecycle
    instance.protected = member.get("ProtectedFromScaleIn", False)
    if (attached := member.get("RootAttachTime")) and (made := datetime.fromisoformat(attached)) < launched:
        instance.launched, instance.restarted = made, launched
    instance.reservation = member.get("CapacityReservationId")
    instance.unhealthy_since = now if member["HealthStatus"].lower() == "unhealthy" else None
    if member.get("State", {}).get("Name", "running") not in ("running", "pending"):
        instance.state, instance.state_reason = "stopped", member.get("StateReason", {}).get("Code")
    failing = member.get("Failing", ())
    instance.volumes_impaired_at = now if "volumes" in failing else None
    if "machine" in failing or "application" in failing:
        world.breakages.add(Breakage(key, application_only="machine" not in failing), up_at)
    for balancer in member.get("RefusedBy", ()):
        world.breakages.add(Breakage(key, balancer=balancer_name(balancer)), up_at)
    INSTANCES[region][key] = instance
    region.tags[key] = {tag["Key"]: tag.get("Value", "") for tag in member.get("Tags", ())}
    if lifecycle.startswith("Warmed"):
        group.warm.append(instance)
    else:
        group.instances[key] = instance


def _refresh(group: Group, given: Json) -> Refresh:
    """One that is running goes on from where its instances stand."""
    started = datetime.fromisoformat(given["StartTime"]) if "StartTime" in given else group.region.clock.now
    preferences = _PREFERENCES | given.get("Preferences", {})
    refresh = Refresh(group, preferences, given.get("DesiredConfiguration"), True, started)
    refresh.id, refresh.status = given["InstanceRefreshId"], given["Status"]
    refresh.reason, refresh.rollback = given.get("StatusReason"), given.get("RollbackDetails")
    refresh.ended = datetime.fromisoformat(given["EndTime"]) if "EndTime" in given else None
    refresh.remaining, percent = given.get("InstancesToUpdate", 0), given.get("PercentageComplete", 0)
    if refresh.remaining and percent < 100:
        refresh.total = 100 * refresh.remaining // (percent or 100 if refresh.rollback else 100 - percent)
    if not refresh.ended:
        refresh.surge = max(0, sum(instance.weight for instance in group.serving) - group.desired)
        refresh.replacing = bool(refresh.surge)
    return refresh


def copy_reservations(place: AwsPlace, region: Region) -> None:
    """Each has as many free places as it had, whoever else uses it."""
    used = Counter(instance.reservation for instance in INSTANCES[region].values())
    for each in place.reservations:
        key = each["CapacityReservationId"]
        region.reservations[key] = each | {"TotalInstanceCount": each["AvailableInstanceCount"] + used[key]}


def copy_ecs(place: AwsPlace, region: Region) -> None:
    """Every instance joins its cluster. Each one that is protected runs a task of one service."""
    by_arn = {group.arn: group for group in GROUPS[region].values()} | GROUPS[region]
    for given in place.capacity_providers:
        settings = given["autoScalingGroupProvider"]
        if group := by_arn.get(settings["autoScalingGroupArn"]):
            defaults = {"managedTerminationProtection": "DISABLED", "managedScaling": {}}
            provider = Provider(given["name"], given["capacityProviderArn"], group.name, defaults | settings)
            ECS[region].providers[provider.name], group.on_settled = provider, schedule
    for cluster in place.clusters:
        region.moto("ecs").create_cluster(
            cluster["clusterName"], capacity_providers=cluster["capacityProviders"]
        )
    if not place.clusters:
        return
    protected = [instance for instance in INSTANCES[region].values() if instance.protected]
    schedule(region)
    busy = Counter(host.cluster for each in protected if (host := ECS[region].hosts.get(each.id)))
    for name, tasks in busy.items():
        ecs = region.moto("ecs")
        definition = ecs.register_task_definition("copy", [{"name": "copy", "image": "copy", "memory": 1}])
        ecs.create_service(name, "copy", tasks, task_definition_str=definition.arn)
    for instance in protected:
        instance.protected = True
        if host := ECS[region].hosts.get(instance.id):
            arn = region.arn("ecs", f"task/{host.cluster}/{instance.id}")
            ECS[region].tasks.append(Task(arn, "copy", "service:copy", host, instance.launched))
