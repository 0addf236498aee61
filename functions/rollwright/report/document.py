"""The report, as `--format json` prints it. docs/reference/report.md explains its public fields."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct, json

from rollwright.commands.compliance import Instances, Standing, State


class Summary(Struct, frozen=True):
    share_within: float | None
    """Of all instances, from 0 to 1. None if there is no instance."""
    instances: Instances
    groups: dict[State, int]
    oldest_instance_seconds: int | None


class Miss(Struct, kw_only=True):
    cloud: str
    key: str
    name: str
    channel: str
    limit: str
    due: datetime
    open: bool | None
    """The group is still past it. None if the group cannot be read."""
    ended: datetime | None = None
    """When the group was found within the limit again."""
    detail: str


class Mark(Struct, frozen=True, kw_only=True):
    """A failure, an approval, a check or a command, in a rollout's timeline."""

    time: datetime
    event: str
    wave: int | None
    group: str
    by: str
    why: str
    check: str
    passed: bool | None
    detail: str


class WaveTimeline(Struct):
    wave: int
    name: str = ""
    started: datetime | None = None
    finished: datetime | None = None
    """When the last group that has finished did so."""
    promoted: datetime | None = None
    groups_started: int = 0
    groups_finished: int = 0
    groups_failed: int = 0
    groups_rolled_back: int = 0


class Outcome(StrEnum):
    IN_PROGRESS = "in-progress"
    FINISHED = "finished"
    SUPERSEDED = "superseded"
    STOPPED = "stopped"
    QUARANTINED = "quarantined"


class Rollout(Struct, frozen=True, kw_only=True):
    cloud: str
    channel: str
    image: str
    image_id: str
    published: datetime | None
    started: datetime
    ended: datetime | None
    outcome: Outcome
    groups_left_out: int
    """Of a finished rollout: the groups that did not get the image, such as paused and pinned ones."""
    whole: bool
    """The history that was read reaches back to the image's publication."""
    waves: list[WaveTimeline]
    events: list[Mark]


class Exemption(Struct, frozen=True, kw_only=True):
    """An exception to the rules."""

    kind: str
    cloud: str
    subject: str
    """A group's name, a channel, or "everything"."""
    key: str = ""
    """If the subject is a group."""
    image: str = ""
    since: datetime | None = None
    until: datetime | None = None
    in_force: bool
    by: str = ""
    why: str = ""
    ended_by: str = ""
    instances: int | None = None


class DriftFinding(Struct, frozen=True):
    resource: str
    path: str
    verdict: str


class DriftedStack(Struct, frozen=True):
    stack: str
    stack_id: str
    scope: str
    checked: datetime | None
    complete: bool
    """Its last result is whole and recent."""
    findings: list[DriftFinding]


class Drift(Struct, frozen=True):
    stacks_watched: int
    stacks: list[DriftedStack]
    """Those with an open finding, or with no complete result."""
    unknown_scopes: list[str]


class Report(Struct, frozen=True, kw_only=True):
    time: datetime
    since: datetime
    deployment: str
    clouds: list[str]
    complete: bool
    """Everything could be read."""
    history_starts: dict[str, datetime | None]
    """For each cloud whose history does not reach back to `since`. None if it has none."""
    summary: Summary
    groups: list[Standing]
    missed: list[Miss]
    rollouts: list[Rollout]
    exceptions: list[Exemption]
    drift: Drift | None
    """None without AWS, or if its records cannot be read."""
    notes: list[str]
    problems: list[str]


def render(report: Report) -> str:
    return json.format(json.encode(report)).decode() + "\n"
