"""What a rollout costs from the image's publication to its `finished` notice, with the default policy."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import product
from typing import NamedTuple

from rollwright.sandbox.server import Sandbox
from scripts.benchmark.fleets import FUNCTIONS, balance, channel_names, publish, seed

_STEP = timedelta(seconds=5)
_SOAKS = 2 * timedelta(minutes=15)
"""The canary's and the last group's. The other groups soak while later ones are updated."""
_GIVE_UP = timedelta(days=3)
_FLEETS = (
    ("", 100, {}),
    ("", 200, {}),
    (" of 1 to 7, in 4 channels", 100, {"channels": 4, "sizes": range(1, 8)}),
    (" behind load balancers", 100, {"served": True}),
)


class Rollout(NamedTuple):
    operations: Counter[str]
    cpu: float
    """Seconds, in the warm function."""
    written: int
    """Bytes of state."""
    took: timedelta
    idle: timedelta
    """On Google Cloud: the time in which no group was being updated, at a step or awaited in its soak."""


def calls(sandbox: Sandbox) -> None:
    print("A whole rollout: calls for each group")
    for cloud, (label, groups, shape) in product(FUNCTIONS, _FLEETS):
        cost = roll_out(sandbox, cloud, groups, **shape)
        idle = f", {cost.idle.total_seconds() / 60:.0f} minutes idle" * (cloud == "gcp")
        label = f"{cloud}: {groups} groups{label}"
        print(f"  {label:58}{cost.operations.total() / groups:5.1f} calls in {cost.took}{idle}")
        most = (f"{name} {count / groups:.1f}" for name, count in cost.operations.most_common(8))
        print(f"    {', '.join(most)}", flush=True)


def growth(sandbox: Sandbox) -> None:
    print("A whole rollout at ten times the size")
    for cloud in FUNCTIONS:
        small = roll_out(sandbox, cloud, 30, 3)
        for groups, channels in ((30, 3), (300, 3), (300, 30)):
            cost = small if groups == 30 else roll_out(sandbox, cloud, groups, channels)
            print(
                f"  {f'{cloud}: {groups} groups in {channels} channels':58}"
                f"{cost.cpu:6.2f} s CPU ({cost.cpu / small.cpu:4.1f} times), "
                f"{cost.written / 1024:6.0f} KiB written ({cost.written / small.written:4.1f} times), "
                f"{cost.took}",
                flush=True,
            )


def roll_out(
    sandbox: Sandbox,
    cloud: str,
    groups: int,
    channels: int = 1,
    *,
    served: bool = False,
    sizes: Sequence[int] = (2,),
) -> Rollout:
    seed(sandbox, cloud, groups, channels=channels, sizes=sizes)
    if served:
        balance(sandbox, cloud, groups)
    sandbox.deliver = True
    sandbox.advance(1500)
    cpu = sandbox.functions.cpu[FUNCTIONS[cloud]]
    seen, took, idle = len(sandbox.calls), timedelta(), timedelta()
    for channel in channel_names(channels):
        publish(sandbox, cloud, f"{channel}-2", channel)
    while sum(each["attributes"]["kind"] == "finished" for each in sandbox.notifications()) < channels:
        if took > _GIVE_UP:
            raise SystemExit(f"The rollout on {cloud} did not finish.")
        sandbox.advance(_STEP.total_seconds())
        took += _STEP
        idle += _STEP * (not _is_updating_on_google(sandbox))
    own = [call for call in sandbox.calls[seen:] if call["caller"] == FUNCTIONS[cloud]]
    return Rollout(
        Counter(call["operation"] for call in own),
        sandbox.functions.cpu[FUNCTIONS[cloud]] - cpu,
        sum(map(_bytes_written, own)),
        took,
        idle - _SOAKS,
    )


def _bytes_written(call: dict) -> int:
    return (
        len(call["params"]["Item"]["body"]["B"]) if call["operation"] == "PutItem" else call.get("bytes", 0)
    )


def _is_updating_on_google(sandbox: Sandbox) -> bool:
    """A group that has two versions is at a step."""
    return any(
        len(group.versions) > 1
        or any(vm.action != "NONE" or vm.version not in group.versions for vm in group.members.values())
        for group in sandbox.gcp.engine.resources.all("instanceGroupManagers")
    )
