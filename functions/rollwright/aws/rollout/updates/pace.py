"""A refresh's healthy percentages, and the groups that no allowed pace can replace safely."""

from math import ceil

from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.sole_holders import room_for_replacements
from rollwright.aws.session import Json
from rollwright.model.operations import Kind, Operation
from rollwright.model.reasons import Blocker, Reason


def healthy_percentages(group: AwsGroup, idle: int = 0) -> tuple[int, int]:
    """The least and the most. `idle` instances serve nothing, and get their replacements at once."""
    least, most = wanted_percentages(group)
    if idle and not (group.settings.refresh.max_healthy or _own(group.native.asg)):
        most = max(most, min(least + 100, 100 + ceil(100 * idle / max(group.size, 1))))
    if not (room := room_for_replacements(group)):
        return least, most
    if room.spare:
        return least, min(most, 100 + 100 * room.spare // group.size)
    # Only a way back gets here without leave to end an old instance first.
    return min(least, _for_one_to_go(group)), 100


def pace_problem(group: AwsGroup, operation: Operation) -> Blocker | None:
    """For an update that an instance refresh carries out. Nothing here holds up a way back."""
    return None if operation.kind is Kind.ROLL_BACK else _room_problem(group) or weight_problem(group)


def _own(asg: Json) -> dict[str, int]:
    return {key: value for key, value in asg.get("InstanceMaintenancePolicy", {}).items() if value >= 0}


def wanted_percentages(group: AwsGroup) -> tuple[int, int]:
    own, chosen = _own(group.native.asg), group.settings.refresh
    least = own.get("MinHealthyPercentage", 100) if chosen.min_healthy is None else chosen.min_healthy
    # Left out, this one makes a refresh terminate and launch at the same time.
    return least, min(chosen.max_healthy or own.get("MaxHealthyPercentage", 110), least + 100)


def _for_one_to_go(group: AwsGroup) -> int:
    """The highest floor at which an old instance goes first. Above it, AWS launches first after all."""
    return 100 * (group.size - 1) // group.size


def _room_problem(group: AwsGroup) -> Blocker | None:
    if not (room := room_for_replacements(group)) or room.spare:
        return None
    if not room.is_freed:
        detail = f"{room.limit}, so no replacement can be launched. To go on, {room.other_remedy}."
        return Blocker(Reason.UPDATE_POLICY, detail)
    if wanted_percentages(group)[0] <= (floor := _for_one_to_go(group)):
        return None
    return Blocker(
        Reason.UPDATE_POLICY,
        f"{room.limit}, so a replacement cannot start before the old instance has gone. To allow that, set "
        f"`refresh: {{min_healthy: {floor}}}` for the group in the policy, or {room.other_remedy}.",
    )


def weight_problem(group: AwsGroup) -> Blocker | None:
    """It applies to any instance refresh, whoever starts it."""
    asg = group.native.asg
    overrides = asg.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}).get("Overrides", ())
    weights = (int(each.get("WeightedCapacity") or 0) for each in (*overrides, *asg.get("Instances", ())))
    weight, desired = max(weights, default=0), asg["DesiredCapacity"]
    if group.size < 2 or not 0 < desired <= weight or not wanted_percentages(group)[0]:
        return None
    return Blocker(
        Reason.UPDATE_POLICY,
        f"The group has an instance weight of {weight} and a desired capacity of {desired}, so a refresh "
        f"may replace all {group.size} instances at once. Make every weight smaller than the desired "
        f"capacity, or accept the outage with `refresh: {{min_healthy: 0}}` in the policy.",
    )
