"""Follows a rollout as its user would, through `history` and `status`."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from scripts.benchmark.verdicts import truth
from scripts.benchmark.verdicts.clouds import CHANNEL, NEW, OLD, Cloud
from scripts.benchmark.verdicts.scenarios import HOUR, MINUTE

_FIRST_SWEEP = 6 * MINUTE
_LOOK_EVERY = 20 * MINUTE
_QUIET = timedelta(hours=3)
_LIMIT = timedelta(hours=24)


@dataclass
class Rollout:
    """It is made by publishing the new image. No time passes until it is followed."""

    cloud: Cloud
    published: datetime = field(init=False)
    promoted: datetime | None = None
    """By the last wave."""
    quarantined: bool = False
    history: list[dict[str, Any]] = field(default_factory=list)
    """Since the publication."""

    def __post_init__(self) -> None:
        self.cloud.sandbox.advance(_FIRST_SWEEP + self.cloud.fleet.offset)
        self.published = self.now
        self.cloud.user.publish(NEW, CHANNEL)

    @property
    def now(self) -> datetime:
        return self.cloud.sandbox.world.clock.now

    @property
    def outcome(self) -> str:
        return "quarantined" if self.quarantined else "promoted" if self.promoted else "unfinished"

    @property
    def undone(self) -> int:
        """The updates that began, less one for each group that now mostly runs the new image."""
        world = self.cloud.sandbox.world
        begun = Counter(entry["name"] for entry in self.history if entry["event"] == "roll")
        kept = sum(truth.running(world, NEW, name) > truth.running(world, OLD, name) for name in begun)
        return begun.total() - kept

    def follow(self) -> None:
        while self.now - self.published < _LIMIT:
            self.cloud.sandbox.advance(_LOOK_EVERY)
            if self._has_ended():
                break
        for function, error in self.cloud.sandbox.functions.failures:
            if error["errorType"] not in ("CloudError", "GoogleError"):
                trace = "".join(error["stackTrace"][-2:])
                raise RuntimeError(
                    f"{function} crashed: {error['errorType']}: {error['errorMessage']}\n{trace}"
                )

    def read_history(self) -> None:
        entries = self.cloud.user.command(action="history", limit=5000)["history"]
        dated = (entry | {"time": datetime.fromisoformat(entry["time"])} for entry in entries)
        self.history = [entry for entry in dated if entry["time"] >= self.published]

    def _has_ended(self) -> bool:
        """`status` reads the whole fleet, so it is asked only when the history suggests an end."""
        self.read_history()
        promotions = [entry["time"] for entry in self.history if entry["event"] == "promoted"]
        passed = len(promotions) >= len({group.wave for group in self.cloud.fleet.groups})
        quiet = self.now - max((entry["time"] for entry in self.history), default=self.published) >= _QUIET
        if not (passed or quiet or any(entry["event"] == "quarantined" for entry in self.history)):
            return False
        status = self.cloud.user.command(action="status")
        self.quarantined = any(entry["name"] == NEW for entry in status["quarantine"])
        last = [track["waves"][-1]["promoted"] or {} for track in status["channels"]]
        # A quarantine may follow the last promotion before anyone looks, and takes it out of `status`.
        if passed and (self.quarantined or any(release.get("name") == NEW for release in last)):
            self.promoted = promotions[-1]
        if self.quarantined and all(group["action"] in ("none", "hold") for group in status["groups"]):
            return True
        at_work = any(
            group["percent"] is not None or group["reason"] == "soaking" for group in status["groups"]
        )
        return (bool(self.promoted) and not self.quarantined) or (quiet and not at_work)

    def minutes_to(self, moment: datetime) -> float:
        return (moment - self.published).total_seconds() / MINUTE


def run_own_update(cloud: Cloud) -> int:
    """The good instances that the cloud's own update loses in a fleet of one group.

    It runs until none is left, until none has gone for longer than a refresh waits, or for three hours.
    """
    (group,), world = cloud.fleet.groups, cloud.sandbox.world
    began, lost, still = world.clock.now, 0, 0
    cloud.start_own_update(group)
    for _ in range(3 * HOUR // _LOOK_EVERY):
        cloud.sandbox.advance(_LOOK_EVERY)
        before, lost = lost, truth.lost(world, OLD, group.name, group.size, began)
        still = still + _LOOK_EVERY if lost == before else 0
        if lost == group.size or still > HOUR:
            break
    return lost
