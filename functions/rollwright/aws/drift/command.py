"""The live half of `rollwright drift`: chooses stacks, and runs detection on them and waits."""

import time
from collections import defaultdict, deque
from collections.abc import Sequence
from fnmatch import fnmatchcase

from rollwright.aws.drift.on_demand import OnDemand, Progress
from rollwright.aws.drift.stacks import Stacks, is_detectable, with_nested
from rollwright.aws.session import Json, connect
from rollwright.aws.store import DynamoStore
from rollwright.drift.coverage import Outcome
from rollwright.drift.report import Report
from rollwright.errors import BadInputError, CloudError
from rollwright.normalize.arns import Arn
from rollwright.policy.drift import DriftPolicy

_LONGEST_WAIT = 30 * 60
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.25, 5.0


def report_on(
    names: Sequence[str], policy: DriftPolicy, table: str, progress: Progress, *, detect: bool
) -> Report:
    """With the caller's own credentials. A name may be a pattern, and a stack's ARN selects its Region."""
    home, by_region = connect(), defaultdict(list)
    for name in names:
        arn = Arn.parse(name)
        by_region[arn.region if arn and arn.region else home.region].append(name)
    scopes = [Stacks(home.in_region(region), region) for region in by_region]
    # Every name is looked up before any detection starts.
    chosen = [_chosen(stacks, by_region[stacks.scope]) for stacks in scopes]
    asked = OnDemand(DynamoStore(home, table), policy, progress)
    for stacks, some in zip(scopes, chosen, strict=True):
        asked.add(stacks, some, _detect(stacks, some, asked) if detect else {})
    return asked.report(home.now())


def _chosen(stacks: Stacks, names: list[str]) -> list[Json]:
    found = []
    for name in dict.fromkeys(names):
        if set(name).isdisjoint("*?["):
            found += stacks.family(name)
        elif matching := {s["StackId"] for s in stacks.all if fnmatchcase(s["StackName"], name)}:
            found += with_nested(stacks.all, matching)
        else:
            raise BadInputError(f"No stack in {stacks.scope} matches {name[:300]!r}.")
    return list({stack["StackId"]: stack for stack in found}.values())


def _detect(stacks: Stacks, chosen: list[Json], asked: OnDemand) -> dict[str, Outcome]:
    """Keeps up to `max_parallel` detections under way. A stack without an outcome is noted as unknown."""
    waiting, outcomes, pause = deque(chosen), {}, _SHORTEST_PAUSE
    running: dict[str, tuple[Json, float]] = {}
    while waiting or running:
        asked.progress("Detecting drift", len(chosen) - len(waiting) - len(running), len(chosen))
        while waiting and len(running) < asked.policy.max_parallel:
            stack = waiting.popleft()
            try:
                if not is_detectable(stack):
                    raise CloudError(f"The stack is in {stack['StackStatus']}.")
                running[stacks.detect(stack["StackId"])] = stack, time.monotonic() + _LONGEST_WAIT
            except CloudError as error:
                asked.unknown.append(f"Stack {stack['StackName']} cannot be checked now. {error}")
        time.sleep(pause * bool(running))
        pause = min(pause * 2, _LONGEST_PAUSE)
        for detection_id, (stack, deadline) in list(running.items()):
            try:
                if not (detection := stacks.detection(detection_id)).running:
                    outcomes[stack["StackId"]] = detection.outcome
                elif time.monotonic() < deadline:
                    continue
                else:
                    raise CloudError(f"The detection has run for {_LONGEST_WAIT // 60} minutes.")
            except CloudError as error:
                asked.unknown.append(f"The detection of stack {stack['StackName']} gave no result. {error}")
            del running[detection_id]
            pause = _SHORTEST_PAUSE
    return outcomes
