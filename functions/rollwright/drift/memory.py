"""What people have been told about each stack, so that they are told only of a change."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import accumulate

from msgspec import Struct

from rollwright.drift.model import Difference, Finding, Verdict
from rollwright.normalize.digest import digest
from rollwright.notices.notice import Notice

KIND = "drift"
REMEMBERED = timedelta(days=7)
# Runs in a row. Failed reads are what usually comes and goes, so they get longer.
_STAYING = {Verdict.REAL: 2, Verdict.UNVERIFIED: 4}


class Message(Struct, omit_defaults=True):
    """A notice that is stored before it is sent, with the detail of its event. Neither holds a value."""

    notice: Notice
    detail: str


class Record(Struct, omit_defaults=True):
    """One stack, one scope or the policy. Differences appear only as hashes."""

    scope: str = ""
    running: str = ""
    """The detection that the schedule started and has not heard the end of."""
    tried: datetime | None = None
    detection: str = ""
    detected: datetime | None = None
    incomplete: bool = False
    retries: int = 0
    """Incomplete results in a row, after the first."""
    alerting: int = 0
    suppressed: int = 0
    unchecked: int = 0
    unknown: int = 0
    """For a scope: how many of its stacks have no complete and recent result."""
    accepted: list[str] = []
    told: list[str] = []
    """The differences that a notice has reported, and none has called resolved."""
    places: dict[str, str] = {}
    """For each of those, its resource's logical id and its path."""
    doubted: list[str] = []
    """The differences that have only ever been reported as unverified."""
    runs: dict[str, int] = {}
    """What is there now, and for how many runs in a row it has been."""
    known: dict[str, datetime] = {}
    """Every difference that was reported, and when it was last seen while it was in `told`."""
    blind_spots: list[str] = []
    refused: list[str] | None = None
    """The places that the reader was denied in the last detection. None until there has been one."""
    outbox: list[Message] = []


@dataclass(frozen=True)
class News:
    new: frozenset[str] = field(default_factory=frozenset)
    resolved: int = 0
    unseen: int = 0
    """Differences that people were told of, in places that could not be checked this time."""

    def __bool__(self) -> bool:
        return bool(self.new or self.resolved)


def fingerprint(finding: Finding, difference: Difference) -> str:
    drift = finding.drift
    values = (difference.change, difference.expected, difference.actual)
    return digest((drift.stack_id, drift.logical_resource_id, difference.steps, values))


def unseen_in(record: Record, places: Collection[str], *, any_failed: bool) -> set[str]:
    """What people believe to be open in these places, which a run could not see."""

    def is_unseen(place: str | None) -> bool:
        # A record from format 1 does not say where a difference was.
        if place is None:
            return any_failed
        return any(start in places for start in accumulate(place.split("/"), "{}/{}".format))

    return {key for key in record.told if is_unseen(record.places.get(key))}


def observe(
    record: Record, present: Mapping[str, Verdict], now: datetime, unseen: Collection[str] = ()
) -> News:
    """Take in one run's differences, by fingerprint. One that is `unseen` is neither present nor resolved.

    What was announced, went and came back is announced again if it stays, or once a week has passed.
    """
    told = set(record.told)
    known = {key: seen for key, seen in record.known.items() if now - seen < REMEMBERED}
    runs = {key: min(record.runs.get(key, 0) + 1, _STAYING[verdict]) for key, verdict in present.items()}
    ongoing = told & record.runs.keys()
    new = {key for key in present.keys() - ongoing if key not in known or runs[key] == _STAYING[present[key]]}
    real = {key for key, verdict in present.items() if verdict is Verdict.REAL}
    new |= real.intersection(record.doubted)
    resolved = (told - present.keys()).difference(unseen)
    if new or resolved:
        # A notice lists everything that is open, so what came back quietly is now told too. If it is
        # real, it is news: a value that goes back to an earlier wrong one is not less drift.
        new |= real - told
        record.told = sorted((told | present.keys()) - resolved)
    remembered = known.keys() | told
    record.doubted = sorted((remembered.intersection(record.doubted) | (present.keys() - remembered)) - real)
    record.runs = runs
    record.known = known | dict.fromkeys(present.keys() & record.told, now)
    return News(frozenset(new), len(resolved), len(set(record.told) - present.keys()))
