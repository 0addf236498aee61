"""How a group's UpdatePolicy replaces its instances, and whether that is safe unattended."""

import re
from math import ceil
from typing import Any, NamedTuple

from rollwright.aws.session import Json
from rollwright.aws.stack_template import StackTemplate
from rollwright.policy.aws import Protected

_LONGEST_PAUSE = 3600
_LARGEST_BATCH = 100
_MUST_RUN = {"Launch", "Terminate", "AddToLoadBalancer"}
_DURATION = re.compile(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?")


class Rolling(NamedTuple):
    """An AutoScalingRollingUpdate, with CloudFormation's defaults."""

    floor: int = 0
    batch: int = 1
    pause: int | None = 0
    """In seconds. None if it is no duration."""
    signals: bool = False
    suspends: frozenset[str] = frozenset()


class UpdatePolicy(NamedTuple):
    rolling: Rolling | None = None
    refresh: dict[str, int] | None = None
    """The healthy percentages and the warm-up that an AutoScalingInstanceRefresh gives."""
    replaces_group: bool = False
    ignores_sizes: bool = False
    protected: Protected | None = None
    """What it does with an instance that is protected from scale-in. None if it replaces no instance."""

    @classmethod
    def of(cls, template: StackTemplate, group: Json) -> "UpdatePolicy":
        """Raises UnknownValueError."""

        def value(*path: str) -> Any:
            return template.value(group, "UpdatePolicy", *path)

        def flag(*path: str) -> bool:
            return str(value(*path)).lower() == "true"

        rolling = refresh = protected = None
        if value(name := "AutoScalingRollingUpdate") is not None:
            signals = flag(name, "WaitOnResourceSignals")
            rolling = Rolling(
                template.number(value(name), "MinInstancesInService") or 0,
                1 if (batch := template.number(value(name), "MaxBatchSize")) is None else batch,
                _seconds(str(value(name, "PauseTime") or ("PT5M" if signals else "PT0S"))),
                signals,
                template.known_texts(value(name), "SuspendProcesses"),
            )
        if value(name := "AutoScalingInstanceRefresh") is not None:
            keys = ("MinHealthyPercentage", "MaxHealthyPercentage", "InstanceWarmup")
            given = {key: template.number(value(name), "Preferences", key) for key in keys}
            refresh = {key: number for key, number in given.items() if number is not None}
            choice = str(value(name, "Preferences", "ScaleInProtectedInstances")).lower()
            protected = next((each for each in Protected if each == choice), Protected.WAIT)
        return cls(
            rolling,
            refresh,
            flag("AutoScalingReplacingUpdate", "WillReplace"),
            flag("AutoScalingScheduledAction", "IgnoreUnmodifiedGroupSizeProperties"),
            Protected.REFRESH if rolling else protected,
        )

    @property
    def replaces_instances(self) -> bool:
        return self.rolling is not None or self.refresh is not None

    def ends_old_first(self, size: int, most: int) -> bool:
        """It never runs more than `size` instances. `most` is the MaxSize. False if it replaces none."""
        if self.replaces_group:
            return False
        if rolling := self.rolling:
            return size >= most or not rolling.floor or rolling.floor + rolling.batch <= size
        return self.refresh is not None and self.refresh.get("MaxHealthyPercentage") == 100

    def problem(self, size: int, most: int, least_percent: int) -> str:
        """For a group of `size` with a MaxSize of `most`: the end of a sentence, then the remedy."""
        if self.replaces_group:
            return (
                "replaces the whole group with a new one, which Rollwright cannot track, and which does "
                "not keep the present capacity. Use AutoScalingRollingUpdate or AutoScalingInstanceRefresh"
            )
        if self.rolling and (refused := _refusal(self.rolling, most)):
            return refused
        # A group that may have only one instance can be updated in no other way.
        needed = min(ceil(size * least_percent / 100), most - 1)
        if self.rolling:
            left, remedy = (
                max(self.rolling.floor, size - self.rolling.batch),
                f"MinInstancesInService to {needed}",
            )
        else:
            left = ceil(size * (self.refresh or {}).get("MinHealthyPercentage", 100) / 100)
            remedy = f"its MinHealthyPercentage to {least_percent}"
        if left >= needed:
            return ""
        return (
            f"would leave {left} of {size} instances in service. Raise {remedy}, or set "
            f"`refresh.min_healthy` to {100 * left // size} in Rollwright's policy if that is enough"
        )


def _refusal(rolling: Rolling, most: int) -> str:
    if rolling.floor >= most:
        return (
            f"keeps {rolling.floor} instances in service, and CloudFormation refuses that with a MaxSize of "
            f"{most}. Make MaxSize larger than MinInstancesInService"
        )
    if not 1 <= rolling.batch <= _LARGEST_BATCH:
        return f"has a MaxBatchSize that CloudFormation refuses. Give one from 1 to {_LARGEST_BATCH}"
    if rolling.pause is None or rolling.pause > _LONGEST_PAUSE:
        return "has a PauseTime that CloudFormation refuses. Give one such as PT5M, and at most PT1H"
    if stopped := sorted(rolling.suspends & _MUST_RUN):
        return (
            f"suspends {stopped[0]}, so no new instance could take over. Take that process out of "
            "SuspendProcesses"
        )
    return ""


def _seconds(duration: str) -> int | None:
    if not (found := _DURATION.fullmatch(duration)):
        return None
    hours, minutes, seconds = map(int, found.groups("0"))
    return 3600 * hours + 60 * minutes + seconds
