"""Auto Scaling groups and their instances. An instance's `Failing` lists the checks that it fails."""

from collections import defaultdict
from collections.abc import Collection

from rollwright.aws.rollout.draining import is_node_tag
from rollwright.aws.rollout.ecs import is_in_ecs
from rollwright.aws.rollout.signals import application_status
from rollwright.aws.rollout.templates.refs import refs, tags_of
from rollwright.snapshot.aws.place import PlaceReader, only
from rollwright.snapshot.model import Json

_GROUP_TAG = "aws:autoscaling:groupName"
_CHECKS = {"machine": "InstanceStatus", "volumes": "AttachedEbsStatus", "application": "ApplicationStatus"}
_DELAY, _DEFAULT_DELAY = "deregistration_delay.timeout_seconds", "300"


def list_groups(reader: PlaceReader) -> None:
    listed = reader.items("autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", MaxRecords=100)
    # A group has a status only while it is being deleted.
    reader.place.groups = [{"Instances": []} | asg for asg in listed if not asg.get("Status")]


def is_restless(asg: Json) -> bool:
    """Whether the listing shows that instances are being replaced."""
    staying = [each for each in asg["Instances"] if each["LifecycleState"] != "Standby"]
    capacity = sum(int(each.get("WeightedCapacity") or 1) for each in staying)
    is_weighted = capacity > len(staying)
    is_off_size = capacity < asg["DesiredCapacity"] if is_weighted else capacity != asg["DesiredCapacity"]
    return is_off_size or any(each["LifecycleState"] != "InService" for each in staying)


def read_instances(reader: PlaceReader) -> None:
    """Completes each group's instances from EC2's listings, and adds those of its warm pool."""
    reservations = reader.filtered(
        "describe_instances", "Reservations", "tag-key", [_GROUP_TAG], MaxResults=1000
    )
    by_group: dict[str, dict[str, Json]] = defaultdict(dict)
    for instance in (each for reservation in reservations for each in reservation["Instances"]):
        by_group[tags_of(instance)[_GROUP_TAG]][instance["InstanceId"]] = instance
    listed = reader.items("ec2", "describe_instance_status", "InstanceStatuses", vital=False, MaxResults=1000)
    statuses = {status["InstanceId"]: status for status in listed}
    for asg in reader.place.groups:
        own = by_group[asg["AutoScalingGroupName"]]
        asg["Instances"] += _warm_instances(asg, own)
        for member in asg["Instances"]:
            described, status = own.get(member["InstanceId"], {}), statuses.get(member["InstanceId"], {})
            member |= only(described, "ImageId", "LaunchTime", "CapacityReservationId", "Platform", "Tags")
            member |= only(described, "State", "StateReason") | _root_disk(described)
            if failing := [
                c for c, key in _CHECKS.items() if status.get(key, {}).get("Status") == "impaired"
            ]:
                member["Failing"] = failing
            if application_status(status):
                asg["HasApplicationCheck"] = True


def _root_disk(instance: Json) -> Json:
    """It tells the age of an instance that has been stopped and started, which moves its `LaunchTime`."""
    for disk in instance.get("BlockDeviceMappings", ()):
        if disk["DeviceName"] == instance.get("RootDeviceName") and "AttachTime" in disk.get("Ebs", {}):
            return {"RootAttachTime": disk["Ebs"]["AttachTime"]}
    return {}


def _warm_instances(asg: Json, own: dict[str, Json]) -> list[Json]:
    """They carry the group's tag, and the group does not list them. Asking for the pool takes a call."""
    if not (pool := asg.get("WarmPoolConfiguration")):
        return []
    members, found = {each["InstanceId"] for each in asg["Instances"]}, []
    for key, instance in own.items():
        if key not in members and instance["State"]["Name"] not in ("shutting-down", "terminated"):
            tags = tags_of(instance)
            member = only(instance, "InstanceId", "InstanceType") | only(
                instance["Placement"], "AvailabilityZone"
            )
            member |= {"LifecycleState": f"Warmed:{pool['PoolState']}", "HealthStatus": "Healthy"}
            if template := tags.get("aws:ec2launchtemplate:id"):
                version = tags["aws:ec2launchtemplate:version"]
                member["LaunchTemplate"] = {"LaunchTemplateId": template, "Version": version}
            found.append(member if template else member | only(asg, "LaunchConfigurationName"))
    return found


def read_hooks(reader: PlaceReader, close: Collection[str]) -> None:
    """Also for groups of containers, which Rollwright replaces only if a hook drains them."""
    of_nodes = {
        version["LaunchTemplateId"]
        for version in reader.place.versions
        for spec in version["LaunchTemplateData"].get("TagSpecifications", ())
        if any(map(is_node_tag, tags_of(spec)))
    }
    for asg in reader.place.groups:
        is_node = any(map(is_node_tag, tags_of(asg))) or any(ref.template in of_nodes for ref in refs(asg))
        if asg["AutoScalingGroupName"] in close or is_node or is_in_ecs(asg):
            named = only(asg, "AutoScalingGroupName")
            hooks = reader.items(
                "autoscaling", "describe_lifecycle_hooks", "LifecycleHooks", vital=False, **named
            )
            asg["LifecycleHooks"] = hooks


def read_closely(reader: PlaceReader, asgs: list[Json]) -> None:
    """What takes a call for each group, or for each load balancer."""
    for asg in asgs:
        named = only(asg, "AutoScalingGroupName") | {"MaxRecords": 1}
        asg["InstanceRefreshes"] = reader.items(
            "autoscaling", "describe_instance_refreshes", "InstanceRefreshes", vital=False, most=1, **named
        )
    refusing = defaultdict(list)
    for arn in {arn for asg in asgs for arn in asg.get("TargetGroupARNs", ())}:
        asked = {"TargetGroupArn": arn, "vital": False}
        for target in reader.items("elbv2", "describe_target_health", "TargetHealthDescriptions", **asked):
            if target["TargetHealth"]["State"].startswith("unhealthy"):
                refusing[target["Target"]["Id"]].append(arn)
        for each in reader.items("elbv2", "describe_target_group_attributes", "Attributes", **asked):
            if each["Key"] == _DELAY and each["Value"] != _DEFAULT_DELAY:
                reader.place.draining[arn] = int(each["Value"])
    for name in {name for asg in asgs for name in asg.get("LoadBalancerNames", ())}:
        asked = {"LoadBalancerName": name, "vital": False}
        for each in reader.items("elb", "describe_instance_health", "InstanceStates", **asked):
            if each["State"] == "OutOfService":
                refusing[each["InstanceId"]].append(name)
    for member in (member for asg in asgs for member in asg["Instances"]):
        if member["InstanceId"] in refusing and member["LifecycleState"] == "InService":
            member["RefusedBy"] = refusing[member["InstanceId"]]
