"""What load balancers, EC2 and ECS say of the instances that their group calls healthy."""

from collections.abc import Collection, Iterator
from contextlib import nullcontext, suppress
from datetime import datetime
from typing import NamedTuple

from rollwright.aws.rollout.ecs import is_in_ecs, not_joined, provider_of
from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.templates.refs import suspended
from rollwright.aws.session import Aws, Json, batches
from rollwright.errors import CloudError
from rollwright.model.health import Result

_IDS_PER_CALL = 100
_NO_CHECK = ("Target.NotInUse", "Target.HealthCheckDisabled")
"""The target group is on no load balancer, or checks nothing."""


class Signals(NamedTuple):
    """By instance id."""

    refused: dict[str, str]
    """By a load balancer, and why."""
    waiting: dict[str, str]
    """For a verdict of a load balancer or of an application status check, in words."""
    application_down: set[str]
    impaired: dict[str, datetime | None]
    """By their own status check, and since when."""
    unchecked: set[str]
    """Their status checks have not passed, through no known fault of their own."""
    not_joined: dict[str, tuple[Result, str]]
    """They cannot take the tasks of the group's ECS cluster, and why."""


def read_signals(group: AwsGroup, instances: set[str], *, going_back: bool = False) -> Signals:
    def read() -> Signals:
        signals, (reader, asg, *_) = Signals({}, {}, set(), {}, set(), {}), group.native
        if instances and not group.settings.ignore_load_balancer:
            _ask_balancers(reader.aws, asg, instances, signals)
        # A group acts on status checks itself, except during the grace period or when told not to.
        if asg.get("HealthCheckGracePeriod") or "HealthCheck" in suspended(asg):
            _ask_ec2(reader.aws, instances, signals)
        # A way back does not wait for ECS to answer.
        with suppress(CloudError) if going_back else nullcontext():
            if instances and is_in_ecs(asg) and (provider := provider_of(reader, asg)):
                signals.not_joined.update(not_joined(reader.aws, provider, instances))
        return signals

    return group.native.reader.once(read, "signals", str(going_back), *sorted(instances))


def read_statuses(aws: Aws, instances: Collection[str]) -> Iterator[Json]:
    for batch in batches(sorted(instances), _IDS_PER_CALL):
        try:
            yield from aws.call("ec2", "describe_instance_status", InstanceIds=batch)["InstanceStatuses"]
        except CloudError as error:
            # It has no filter by id, and one that EC2 does not know yet fails the whole call.
            error.transient |= error.code == "InvalidInstanceID.NotFound"
            raise


def application_status(status: Json) -> str:
    """Empty for an instance that has no application status check."""
    return str(status.get("ApplicationStatus", {}).get("Status", "")).replace("not-applicable", "")


def _ask_balancers(aws: Aws, asg: Json, instances: set[str], signals: Signals) -> None:
    """An instance passes only where it is listed, and listed as healthy."""
    for arn in asg.get("TargetGroupARNs", ()):
        name, passed = arn.split("/")[1], set()
        for target in aws.call("elbv2", "describe_target_health", TargetGroupArn=arn)[
            "TargetHealthDescriptions"
        ]:
            key, state = target["Target"]["Id"], target["TargetHealth"]
            if state["State"] == "healthy" or state.get("Reason") in _NO_CHECK:
                passed.add(key)
            elif key in instances and state["State"].startswith("unhealthy"):
                signals.refused[key] = (
                    f"{key} is unhealthy in {name}: {state.get('Description', 'no reason given')}."
                )
        _note_silence(name, instances - passed, signals)
    for name in asg.get("LoadBalancerNames", ()):
        listed = aws.call("elb", "describe_instance_health", LoadBalancerName=name)["InstanceStates"]
        states = {each["InstanceId"]: each["State"] for each in listed}
        for key in instances:
            if states.get(key) == "OutOfService":
                signals.refused[key] = f"{key} is out of service in {name}."
        _note_silence(name, {key for key in instances if states.get(key) != "InService"}, signals)


def _note_silence(balancer: str, not_passed: set[str], signals: Signals) -> None:
    for key in not_passed - signals.refused.keys():
        signals.waiting[key] = f"{balancer} has not reported {key} as healthy."


def _ask_ec2(aws: Aws, instances: set[str], signals: Signals) -> None:
    signals.unchecked.update(instances)
    for status in read_statuses(aws, instances):
        key, own, application = status["InstanceId"], status["InstanceStatus"], application_status(status)
        # A failing host or volume fails the other checks too, and is no fault of the image.
        beneath = {status["SystemStatus"]["Status"], status.get("AttachedEbsStatus", {}).get("Status")}
        if "impaired" in beneath:
            continue
        if own["Status"] == "impaired":
            signals.impaired[key] = next((each.get("ImpairedSince") for each in own.get("Details", ())), None)
        elif application == "impaired":
            signals.application_down.add(key)
        elif application not in ("", "ok"):
            signals.waiting[key] = f"The application status check of {key} is {application}."
        if key in signals.impaired or own["Status"] == status["SystemStatus"]["Status"] == "ok":
            signals.unchecked.discard(key)
