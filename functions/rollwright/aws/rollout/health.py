"""Facts about a group's health: status checks, load balancers, alarms, and instances that were replaced."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.running import describe_instances
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.rollout.signals import read_signals
from rollwright.aws.rollout.templates.refs import suspended
from rollwright.aws.rollout.updates.preferences import ignores_its_balancer, time_to_start, warmup
from rollwright.aws.session import Json
from rollwright.model.groups import InstanceState
from rollwright.model.health import Ending, GroupHealth, InstanceHealth, Result, Signal
from rollwright.model.images import releases_of
from rollwright.model.operations import Operation

_INSTANCE = re.compile(r"\bi-[0-9a-f]+")
# "EC2 health check indicating it has been terminated or stopped" is how Spot loss reads, so it is left out.
_ILL = re.compile(r"in response to .*(checks? failure|user health-check)", re.IGNORECASE)
# A launch hook is how a group tests a new instance before it serves. Such an instance is never unhealthy.
_ABANDONED = re.compile(r"Lifecycle Action.*(ABANDON Result|Heartbeat Timeout)")
_TAKEN_AWAY = {
    *("Server.SpotInstanceShutdown", "Server.SpotInstanceTermination", "Server.ScheduledStop"),
    *("Client.UserInitiatedShutdown", "Client.UserInitiatedHibernate"),
}
_ALARM_TYPES = ("MetricAlarm", "CompositeAlarm", "LogAlarm")
_ACTIVITIES_READ = 500
# A grace period begins when the instance enters service. By default a launch hook may take this long.
_LAUNCH_HOOK = timedelta(hours=1)


def health(group: AwsGroup, since: datetime | None, *, thorough: bool) -> GroupHealth:
    instances = _examined(group, since, {}) if thorough else list(_listed(group).values())
    return GroupHealth(group.native.reader.aws.now(), tuple(instances), firing_alarms(group))


def new_instances(
    group: AwsGroup, operation: Operation, since: datetime, pending: Mapping[str, float] | None = None
) -> GroupHealth:
    """Those launched after `since`, unless they are known to have another image than the operation's.

    `pending` has when an instance was last seen on its way into service.
    """
    wanted, paired = releases_of(operation.images), zip(group.native.instances, group.instances, strict=False)
    others = {raw["InstanceId"] for raw, instance in paired if instance.image.release not in wanted}
    examined = _examined(group, since, pending or {})
    new = (each for each in examined if each.launched and each.launched > since and each.id not in others)
    return GroupHealth(group.native.reader.aws.now(), tuple(new))


def firing_alarms(group: AwsGroup) -> tuple[str, ...]:
    return tuple(name for name in group.settings.refresh.alarms or () if name in _firing(group.native.reader))


def refused_launch(group: AwsGroup, since: datetime, codes: Collection[str]) -> str | None:
    """The message of the latest scaling activity that ended with one of these codes, if there is one."""
    refused = (each for each in activities(group, since) if each.get("StatusCode") in codes)
    return next((each.get("StatusMessage", "") for each in refused), None)


def _listed(group: AwsGroup) -> dict[str, InstanceHealth]:
    found = {}
    for raw, instance in zip(group.native.instances, group.instances, strict=False):
        key, is_unhealthy = raw["InstanceId"], instance.state is InstanceState.UNHEALTHY
        signals = (Signal(Result.FAILING, words=f"{key} is unhealthy."),) if is_unhealthy else ()
        found[key] = InstanceHealth(key, instance.state, signals=signals)
    return found


def _examined(group: AwsGroup, since: datetime | None, pending: Mapping[str, float]) -> list[InstanceHealth]:
    native, listed, chosen = group.native, _listed(group), group.settings.refresh
    checks = read_signals(
        native, {key for key, each in listed.items() if each.state is InstanceState.HEALTHY}
    )
    to_warm_up, to_start = (timedelta(seconds=each(native.asg, chosen)) for each in (warmup, time_to_start))
    # Only Auto Scaling knows when a grace period ends, so where it acts on refusals it gets the first word.
    to_be_accepted = to_start + _LAUNCH_HOOK if checks.refused and _acts_on_refusals(native.asg) else to_start

    signals = defaultdict(list)
    for key, why in checks.refused.items():
        signals[key].append(Signal(Result.FAILING, to_be_accepted, why))
    for key, moment in checks.impaired.items():
        words = f"{key} fails its EC2 status checks."
        signals[key].append(Signal(Result.FAILING, to_warm_up if moment else to_start, words, moment))
    for keys, result in ((checks.waiting, Result.PENDING), (checks.unchecked, Result.UNKNOWN)):
        for key in keys:
            signals[key].append(Signal(result, to_start))

    now = native.reader.aws.now()
    events = activities(group, min(since or now, now - to_be_accepted)) if since or signals else []
    launched = {
        _instance(e): e["StartTime"] for e in events if e.get("Description", "").startswith("Launching")
    }
    endings: dict[str, tuple[Ending, ...]] = {
        _instance(event): (Ending(event["StartTime"], True, f"{_instance(event)} {fate}."),)
        for event in events
        if since and (fate := _ill_fate(event))
    }
    unhealthy = [key for key, each in listed.items() if each.state is InstanceState.UNHEALTHY]
    for key in _taken_away(native.reader, unhealthy):
        endings[key] = (*endings.get(key, ()), Ending(now, for_ill_health=False))
    gone = {key: InstanceHealth(key, None) for key in endings if key not in listed}
    return [
        InstanceHealth(
            key,
            each.state,
            launched.get(key),
            (*each.signals, *signals.get(key, ())),
            endings.get(key, ()),
            datetime.fromtimestamp(pending[key], UTC) if key in pending else None,
        )
        for key, each in (listed | gone).items()
    ]


def _taken_away(reader: ScopeReader, instances: list[str]) -> list[str]:
    """Auto Scaling calls an instance unhealthy however it was stopped. Only EC2 tells who did it."""
    described = describe_instances(reader, instances)
    return [
        each["InstanceId"] for each in described if each.get("StateReason", {}).get("Code") in _TAKEN_AWAY
    ]


def _acts_on_refusals(asg: Json) -> bool:
    return not ignores_its_balancer(asg) and "HealthCheck" not in suspended(asg)


def activities(group: AwsGroup, since: datetime) -> list[Json]:
    """Newest first."""
    reader = group.native.reader
    every = reader.aws.items(
        "autoscaling",
        "describe_scaling_activities",
        "Activities",
        AutoScalingGroupName=group.name,
        MaxRecords=100,
    )
    # Those that are still running come first, however old.
    recent = takewhile(lambda event: event["StartTime"] >= since or "EndTime" not in event, every)
    return list(islice(recent, _ACTIVITIES_READ))


def alarm_states(reader: ScopeReader, **params: Any) -> dict[str, str]:
    pages = reader.aws.pages("cloudwatch", "describe_alarms", AlarmTypes=_ALARM_TYPES, **params)
    alarms = (alarm for page in pages for kind in _ALARM_TYPES for alarm in page.get(f"{kind}s", ()))
    return {alarm["AlarmName"]: alarm["StateValue"] for alarm in alarms}


def _firing(reader: ScopeReader) -> dict[str, str]:
    return reader.once(lambda: alarm_states(reader, StateValue="ALARM", MaxRecords=100), "alarms")


def _ill_fate(activity: Json) -> str:
    if abandoned := _ABANDONED.search(activity.get("StatusMessage", "")):
        return f"was abandoned by its launch hook ({abandoned[1]})"
    cause = _ILL.search(activity.get("Cause", ""))
    return f"was taken out of service {cause[0]}" if cause else ""


def _instance(activity: Json) -> str:
    found = _INSTANCE.search(activity.get("Description", ""))
    return found[0] if found else ""
