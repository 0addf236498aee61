"""Facts about a group's health: status checks, load balancers, ECS, alarms and replaced instances."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from rollwright.aws.rollout.activities import Past, read_past, routine_past
from rollwright.aws.rollout.alarms import firing_alarms
from rollwright.aws.rollout.groups import AwsGroup, image_of
from rollwright.aws.rollout.running import describe_instances
from rollwright.aws.rollout.signals import Signals, read_signals
from rollwright.aws.rollout.templates.refs import suspended
from rollwright.aws.rollout.updates.preferences import ignores_its_balancer, time_to_start, warmup
from rollwright.model.groups import InstanceState
from rollwright.model.health import Ending, Fate, GroupHealth, InstanceHealth, Result, Signal
from rollwright.model.images import releases_of
from rollwright.model.operations import Kind, Operation

_FATES = {"Client.InstanceInitiatedShutdown": Fate.POWERED_OFF} | dict.fromkeys(
    (
        *("Server.SpotInstanceShutdown", "Server.SpotInstanceTermination", "Server.ScheduledStop"),
        *("Client.UserInitiatedShutdown", "Client.UserInitiatedHibernate"),
    ),
    Fate.TAKEN_AWAY,
)
"""By EC2's reason for an instance's state."""
# A grace period begins when the instance enters service. By default a launch hook may take this long.
_LAUNCH_HOOK = timedelta(hours=1)
_UNSETTLED = (InstanceState.STARTING, InstanceState.UNHEALTHY)
_TO_REGISTER = timedelta(minutes=5)
_OF_A_ROLL = timedelta(minutes=20)
"""How far back each look at a roll reads. The planner remembers the failures of earlier looks."""


def health(group: AwsGroup, since: datetime | None, *, thorough: bool) -> GroupHealth:
    instances = _examined(group, since, since, None) if thorough else list(_listed(group).values())
    return GroupHealth(group.native.reader.aws.now(), tuple(instances), firing_alarms(group))


def new_and_old(
    group: AwsGroup, operation: Operation, began: datetime, pending: Mapping[str, float] | None = None
) -> tuple[GroupHealth, tuple[InstanceHealth, ...]]:
    """The instances that an update is judged by, and the others.

    `pending` has when an instance was last seen on its way into service, if the update keeps track of that.
    """
    now, is_roll = group.native.reader.aws.now(), operation.kind is Kind.ROLL
    wanted = operation.releases if is_roll else releases_of(operation.images)
    new, old = list[InstanceHealth](), list[InstanceHealth]()
    since = max(began, now - _OF_A_ROLL) if is_roll else began
    for each in _examined(group, since, began, pending, going_back=operation.kind is Kind.ROLL_BACK):
        is_recent = bool(each.launched and each.launched > began)
        is_new = (each.release in wanted and (is_roll or is_recent)) if each.release else is_recent
        (new if is_new else old).append(each)
    return GroupHealth(now, tuple(new)), tuple(old)


def _listed(group: AwsGroup) -> dict[str, InstanceHealth]:
    found = {}
    for raw, instance in zip(group.native.instances, group.instances, strict=False):
        key, is_unhealthy = raw["InstanceId"], instance.state is InstanceState.UNHEALTHY
        signals = (Signal(Result.FAILING, words=f"{key} is unhealthy."),) if is_unhealthy else ()
        found[key] = InstanceHealth(key, instance.state, signals=signals, release=instance.image.release)
    return found


def _examined(
    group: AwsGroup,
    since: datetime | None,
    began: datetime | None,
    pending: Mapping[str, float] | None,
    *,
    going_back: bool = False,
) -> list[InstanceHealth]:
    """Endings count from `since`. Launches matter from when the update or the soak `began`."""
    listed, now = _listed(group), group.native.reader.aws.now()
    in_service = {key for key, each in listed.items() if each.state is InstanceState.HEALTHY}
    signals = _as_signals(group, read_signals(group, in_service, going_back=going_back))
    # An instance that was launched before all of this has had its time, even at a second try.
    longest = max((signal.allowed + _OF_A_ROLL for each in signals.values() for signal in each), default=None)
    start = min(since or now, now - longest) if longest else since
    in_doubt = {key for key, each in listed.items() if each.state in _UNSETTLED}.union(signals)
    past = began and routine_past(group, began, in_doubt)
    past = past or (read_past(group, start) if start else Past({}, {}, {}, {}))
    seen = (
        past.in_service
        if pending is None
        else {k: datetime.fromtimestamp(t, UTC) for k, t in pending.items()}
    )
    return [
        replace(
            each,
            launched=past.launched.get(key, each.launched),
            signals=(*each.signals, *signals.get(key, ())),
            last_pending=seen.get(key),
        )
        for key, each in (listed | _with_endings(group, listed, past, since)).items()
    ]


def _as_signals(group: AwsGroup, checks: Signals) -> dict[str, list[Signal]]:
    asg, chosen = group.native.asg, group.settings.refresh
    to_warm_up, to_start = (timedelta(seconds=each(asg, chosen)) for each in (warmup, time_to_start))
    # Only Auto Scaling knows when a grace period ends, so where it acts on a check it gets the first word.
    by_the_group = to_start + _LAUNCH_HOOK * ("HealthCheck" not in suspended(asg))
    signals = defaultdict(list)
    for key, why in checks.refused.items():
        signals[key].append(
            Signal(Result.FAILING, to_start if ignores_its_balancer(group) else by_the_group, why)
        )
    for key in checks.application_down:
        signals[key].append(
            Signal(Result.FAILING, by_the_group, f"{key} fails its application status check.")
        )
    for key, moment in checks.impaired.items():
        words = f"{key} fails its EC2 status checks."
        signals[key].append(Signal(Result.FAILING, to_warm_up if moment else to_start, words, moment))
    for key, words in checks.waiting.items():
        signals[key].append(Signal(Result.PENDING, max(to_start, _TO_REGISTER), words))
    for key, (result, words) in checks.not_joined.items():
        signals[key].append(Signal(result, to_start, words))
    for key in checks.unchecked:
        signals[key].append(Signal(Result.UNKNOWN, to_start))
    return signals


def _with_endings(
    group: AwsGroup, listed: dict[str, InstanceHealth], past: Past, since: datetime | None
) -> dict[str, InstanceHealth]:
    """Auto Scaling calls an instance unhealthy however it was stopped. EC2 tells who did it, for an hour."""
    reader = group.native.reader
    ill = {key: fate for key, fate in past.ill.items() if since and fate[0] >= since}
    stopped = {key: time for key, time in past.stopped.items() if since and time >= since}
    stopped |= {
        key: reader.aws.now() for key, each in listed.items() if each.state is InstanceState.UNHEALTHY
    }
    described = {each["InstanceId"]: each for each in describe_instances(reader, {*ill, *stopped})}
    reader.amis.load(reader.scope, {each["ImageId"] for each in described.values()})
    found = {}
    for key in sorted({*ill, *stopped}):
        raw, endings = described.get(key, {}), list[Ending]()
        if key in ill:
            endings.append(Ending(ill[key][0], Fate.ILL, ill[key][1]))
        elif fate := _FATES.get(raw.get("StateReason", {}).get("Code", "")):
            endings.append(
                Ending(stopped[key], fate, f"{key} powered itself off." * (fate is Fate.POWERED_OFF))
            )
        if endings:
            release = (
                image_of(group.native, raw["ImageId"], raw.get("InstanceType", "")).release if raw else ""
            )
            instance = listed.get(key) or InstanceHealth(key, None, release=release)
            found[key] = replace(instance, launched=raw.get("LaunchTime"), endings=tuple(endings))
    return found
