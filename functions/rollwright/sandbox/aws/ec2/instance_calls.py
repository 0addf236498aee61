"""EC2's operations on instances."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from rollwright.sandbox.aws.autoscaling.groups import GROUPS
from rollwright.sandbox.aws.autoscaling.scaling import settle
from rollwright.sandbox.aws.ec2.instances import (
    BY_THE_API,
    INSTANCES,
    Instance,
    Launch,
    find_instance,
    start_instance,
)
from rollwright.sandbox.aws.ec2.launching import DEFAULT_TYPE, launch_problem, launches_of, zone_of
from rollwright.sandbox.aws.ec2.sole_holders import claim
from rollwright.sandbox.aws.ec2.tags import tags_for
from rollwright.sandbox.aws.operations import Call, ec2_page, filtered, operation
from rollwright.sandbox.aws.parameters import resolve_image
from rollwright.sandbox.aws.replies import AwsError, Json, tag_list

_STATE_CODES = {"running": 16, "terminated": 48, "stopped": 80}
_REACHABILITY = {"ok": "passed", "impaired": "failed", "initializing": "initializing"}
_FILTERS: dict[str, Callable[[Instance], Any]] = {
    "availability-zone": lambda instance: instance.zone,
    "image-id": lambda instance: instance.launch.image_id,
    "instance-id": lambda instance: instance.id,
    "instance-state-code": lambda instance: _STATE_CODES[instance.state],
    "instance-state-name": lambda instance: instance.state,
    "instance-type": lambda instance: instance.launch.instance_type,
    "subnet-id": lambda instance: instance.subnet,
}


def _state(instance: Instance) -> Json:
    return {"Code": _STATE_CODES[instance.state], "Name": instance.state}


def _volumes(instance: Instance, root: str | None) -> list[Json]:
    """Only the root volume is simulated. A stop leaves it attached."""
    volume = {"VolumeId": f"vol{instance.id[1:]}", "Status": "attached", "AttachTime": instance.launched}
    return [{"DeviceName": root, "Ebs": volume}] if root and instance.state != "terminated" else []


def _described(instance: Instance) -> Json:
    data, traits = instance.launch.data, instance.image.traits if instance.image else {}
    return {
        "InstanceId": instance.id,
        "ImageId": instance.launch.image_id,
        "InstanceType": instance.launch.instance_type,
        "State": _state(instance),
        "StateReason": instance.state_reason and dict.fromkeys(("Code", "Message"), instance.state_reason),
        "LaunchTime": instance.restarted or instance.launched,
        "Placement": {"AvailabilityZone": instance.zone},
        "SubnetId": instance.subnet,
        "CapacityReservationId": instance.reservation,
        "KeyName": data.get("KeyName"),
        "SecurityGroups": [{"GroupId": group} for group in data.get("SecurityGroupIds", ())],
        "Architecture": traits.get("Architecture"),
        "Platform": traits.get("Platform"),
        "BootMode": traits.get("BootMode"),
        "RootDeviceName": traits.get("RootDeviceName"),
        "RootDeviceType": "ebs",
        "BlockDeviceMappings": _volumes(instance, traits.get("RootDeviceName")),
        "Tags": tag_list(instance.region.tags.get(instance.id, {})) or None,
    }


def _reservation(instances: Sequence[Instance]) -> Json:
    first = instances[0]
    described = [_described(instance) for instance in instances]
    return {"ReservationId": f"r{first.id[1:]}", "OwnerId": first.region.account, "Instances": described}


@operation("ec2")
def run_instances(call: Call) -> Json:
    region, params = call.region, call.params

    def run() -> Json:
        base = launches_of(region, params)[0] if "LaunchTemplate" in params else Launch("", DEFAULT_TYPE, {})
        launch = replace(
            base,
            image_id=resolve_image(region, params.get("ImageId", base.image_id)),
            instance_type=params.get("InstanceType", base.instance_type),
            data=base.data | params,
        )
        # Like moto, this takes any instance type for any image, as a step on the way to CreateImage.
        if problem := launch_problem(region, launch, check_fit=False):
            raise AwsError("InvalidAMIID.NotFound", problem)
        subnet = params.get("SubnetId")
        zone = params.get("Placement", {}).get("AvailabilityZone") or zone_of(region, subnet)
        tags = tags_for(base.data, "instance") | tags_for(params, "instance")

        def start() -> Instance:
            reservation = claim(region, launch)
            instance = start_instance(region, launch, dict(tags), zone, subnet)
            instance.reservation = reservation
            return instance

        return _reservation([start() for _ in range(params["MinCount"])])

    return region.once("RunInstances", params, run)


def _selected(call: Call) -> list[Instance]:
    region, ids = call.region, call.params.get("InstanceIds", ())
    if ids and "MaxResults" in call.params:
        raise AwsError("InvalidParameterCombination", "InstanceIds cannot be used with MaxResults")
    named = [find_instance(region, instance_id) for instance_id in dict.fromkeys(ids)]
    return filtered(call, named or INSTANCES[region].values(), _FILTERS, lambda i: region.tags.get(i.id, {}))


@operation("ec2")
def describe_instances(call: Call) -> Json:
    instances, token = ec2_page(call, _selected(call))
    return {"Reservations": [_reservation([instance]) for instance in instances], "NextToken": token}


def _check(status: str, since: datetime | None) -> Json:
    if status not in _REACHABILITY:
        return {"Status": status}
    detail = {"Name": "reachability", "Status": _REACHABILITY[status]}
    return {
        "Status": status,
        "Details": [detail | {"ImpairedSince": since if status == "impaired" else None}],
    }


def _application_status(instance: Instance) -> Json:
    now, checked_at = instance.region.clock.now, instance.application_checked_at
    if not checked_at or instance.state != "running":
        return {"Status": "not-applicable"}
    if (since := instance.application_impaired_at) and since <= now:
        return {"Status": "impaired", "ImpairedSince": since}
    return {"Status": "initializing" if now < checked_at else "ok"}


@operation("ec2")
def describe_instance_status(call: Call) -> Json:
    def status(instance: Instance) -> Json:
        own = system = "ok" if instance.state == "running" else "not-applicable"
        if own == "ok" and call.region.clock.now < instance.up_at:
            own = system = "initializing"
        elif own == "ok" and instance.failing(application=False):
            own = "impaired"
        volumes = "impaired" if system == "ok" and instance.volumes_impaired_at else system
        return {
            "InstanceId": instance.id,
            "AvailabilityZone": instance.zone,
            "InstanceState": _state(instance),
            "InstanceStatus": _check(own, instance.fails_at(application=False)),
            "SystemStatus": _check(system, None),
            "AttachedEbsStatus": _check(volumes, instance.volumes_impaired_at),
            "ApplicationStatus": _application_status(instance),
        }

    if len(call.params.get("InstanceIds", ())) > 100:
        raise AwsError("InvalidParameterValue", "At most 100 instance IDs may be specified.")
    everything = call.params.get("IncludeAllInstances")
    instances, token = ec2_page(call, [i for i in _selected(call) if everything or i.state == "running"])
    return {"InstanceStatuses": [status(instance) for instance in instances], "NextToken": token}


@operation("ec2")
def describe_instance_attribute(call: Call) -> Json:
    instance, attribute = find_instance(call.region, call.params["InstanceId"]), call.params["Attribute"]
    name = attribute[0].upper() + attribute[1:]
    values = instance.launch.data | {"InstanceType": instance.launch.instance_type}
    return {"InstanceId": instance.id, name: {"Value": values.get(name)}}


def _move(call: Call, state: str) -> list[Json]:
    instances = [find_instance(call.region, name) for name in call.params["InstanceIds"]]
    for instance in instances:
        if instance.state == "terminated" != state:
            raise AwsError("IncorrectInstanceState", f"The instance '{instance.id}' is terminated.")
    changes, groups = [], dict.fromkeys(GROUPS[call.region].get(i.group or "") for i in instances)
    for instance in instances:
        before = _state(instance)
        if state == "terminated":
            instance.terminate()
        elif state == "stopped":
            instance.stop(BY_THE_API)
        else:
            if instance.state == "stopped":
                instance.restarted = call.region.clock.now
            instance.state, instance.state_reason, instance.machine.ended = state, None, None
        changes.append({"InstanceId": instance.id, "PreviousState": before, "CurrentState": _state(instance)})
    for group in filter(None, groups):
        settle(group)
    return changes


@operation("ec2")
def terminate_instances(call: Call) -> Json:
    return {"TerminatingInstances": _move(call, "terminated")}


@operation("ec2")
def stop_instances(call: Call) -> Json:
    return {"StoppingInstances": _move(call, "stopped")}


@operation("ec2")
def start_instances(call: Call) -> Json:
    return {"StartingInstances": _move(call, "running")}
