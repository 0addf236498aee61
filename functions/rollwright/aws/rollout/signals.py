"""What load balancers and EC2 say of the instances that their group calls healthy."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from rollwright.aws.rollout.groups import Native
from rollwright.aws.rollout.templates.refs import suspended
from rollwright.aws.session import Aws, batches
from rollwright.errors import CloudError

_IDS_PER_CALL = 100


class Signals(NamedTuple):
    """By instance id."""

    refused: dict[str, str]
    """By a load balancer, and why."""
    waiting: set[str]
    """For a load balancer's first verdict."""
    impaired: dict[str, datetime | None]
    """By their own status check, and since when."""
    unchecked: set[str]
    """Their status checks have not passed, through no known fault of their own."""


def read_signals(native: Native, instances: set[str]) -> Signals:
    def read() -> Signals:
        # A group acts on status checks itself, except during the grace period or when told not to.
        is_blind = native.asg.get("HealthCheckGracePeriod") or "HealthCheck" in suspended(native.asg)
        return Signals(
            *_balanced(native, instances), *_checked(native.reader.aws, instances if is_blind else ())
        )

    return native.reader.once(read, "signals", *sorted(instances))


def _balanced(native: Native, instances: set[str]) -> tuple[dict[str, str], set[str]]:
    aws, refused, waiting = native.reader.aws, {}, set()
    for arn in native.asg.get("TargetGroupARNs", ()) if instances else ():
        for target in aws.call("elbv2", "describe_target_health", TargetGroupArn=arn)[
            "TargetHealthDescriptions"
        ]:
            key, state = target["Target"]["Id"], target["TargetHealth"]
            if key in instances and state["State"].startswith("unhealthy"):
                why = state.get("Description", "no reason given")
                refused[key] = f"{key} is unhealthy in {arn.split('/')[1]}: {why}."
            elif key in instances and state["State"] == "initial":
                waiting.add(key)
    for name in native.asg.get("LoadBalancerNames", ()) if instances else ():
        for state in aws.call("elb", "describe_instance_health", LoadBalancerName=name)["InstanceStates"]:
            if state["InstanceId"] in instances and state["State"] == "OutOfService":
                refused[state["InstanceId"]] = f"{state['InstanceId']} is out of service in {name}."
    return refused, waiting


def _checked(aws: Aws, instances: Collection[str]) -> tuple[dict[str, datetime | None], set[str]]:
    impaired, unchecked = {}, set(instances)
    for batch in batches(sorted(instances), _IDS_PER_CALL):
        try:
            statuses = aws.call("ec2", "describe_instance_status", InstanceIds=batch)["InstanceStatuses"]
        except CloudError as error:
            # It has no filter by id, and one that EC2 does not know yet fails the whole call.
            error.transient |= error.code == "InvalidInstanceID.NotFound"
            raise
        for status in statuses:
            key, own, host = status["InstanceId"], status["InstanceStatus"], status["SystemStatus"]
            # A failing host fails both checks, and is no fault of the image.
            if own["Status"] == "impaired" and host["Status"] != "impaired":
                impaired[key] = next((each.get("ImpairedSince") for each in own.get("Details", ())), None)
            if key in impaired or own["Status"] == host["Status"] == "ok":
                unchecked.discard(key)
    return impaired, unchecked
