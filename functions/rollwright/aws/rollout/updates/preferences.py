"""An instance refresh's preferences: the policy's, then the group's own, then safe defaults."""

from rollwright.aws.session import Json
from rollwright.model.operations import Kind
from rollwright.policy.aws import Refresh

_WARMUP = 300
_TIME_TO_STEP_IN = 120


def warmup(asg: Json, chosen: Refresh) -> int:
    if chosen.warmup is not None:
        return chosen.warmup.whole_seconds
    if asg.get("DefaultInstanceWarmup", -1) >= 0:
        return int(asg["DefaultInstanceWarmup"])
    return int(asg.get("HealthCheckGracePeriod") or _WARMUP)


def time_to_start(asg: Json, chosen: Refresh) -> int:
    """For this long a load balancer's refusal may only mean that the application is not up yet."""
    return max(warmup(asg, chosen), int(asg.get("HealthCheckGracePeriod", 0)))


def ignores_its_balancer(asg: Json) -> bool:
    """Auto Scaling would end a working instance for one that the load balancer refuses."""
    balanced = asg.get("TargetGroupARNs") or asg.get("LoadBalancerNames")
    return bool(balanced) and "ELB" not in asg.get("HealthCheckType", "")


def preferences(asg: Json, chosen: Refresh, kind: Kind) -> Json:
    own = {key: value for key, value in asg.get("InstanceMaintenancePolicy", {}).items() if value >= 0}
    least = own.get("MinHealthyPercentage", 100) if chosen.min_healthy is None else chosen.min_healthy
    # Left out, this one makes a refresh terminate and launch at the same time.
    most = chosen.max_healthy or own.get("MaxHealthyPercentage", 110)
    result: Json = {
        "MinHealthyPercentage": least,
        "MaxHealthyPercentage": min(most, least + 100),
        "InstanceWarmup": time_to_start(asg, chosen) + _TIME_TO_STEP_IN
        if ignores_its_balancer(asg)
        else warmup(asg, chosen),
    }
    if chosen.protected:
        result["ScaleInProtectedInstances"] = chosen.protected.title()
    if chosen.standby:
        result["StandbyInstances"] = chosen.standby.title()
    if kind is Kind.ROLL_BACK:
        return result
    if chosen.checkpoints:
        # A refresh stops for good at its last checkpoint.
        result["CheckpointPercentages"] = sorted({*chosen.checkpoints, 100})
        if chosen.checkpoint_delay is not None:
            result["CheckpointDelay"] = chosen.checkpoint_delay.whole_seconds
    if chosen.bake_time:
        result["BakeTime"] = chosen.bake_time.whole_seconds
    if chosen.alarms:
        result["AlarmSpecification"] = {"Alarms": list(chosen.alarms)}
    return result
