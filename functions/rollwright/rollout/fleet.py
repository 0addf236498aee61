"""One pass's view: what was observed, what was stored, and what the planner makes of both."""

import logging
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import cached_property
from typing import Any

from rollwright.errors import CloudError, RollwrightError
from rollwright.normalize.digest import digest
from rollwright.notices.notice import Notice, shorten
from rollwright.policy.model import Policy, WavePolicy
from rollwright.rollout.cloud import Cloud, Survey
from rollwright.rollout.enrolment import Settings
from rollwright.rollout.model import Catalogue, Group, Release, Vital
from rollwright.rollout.reasons import Decision, Reason, hold, nothing, wait
from rollwright.state.control import EVERYTHING, Control, Job, Wave, channel_subject
from rollwright.state.history import Entry
from rollwright.state.records import GroupRecord, Image, Images, Records, Sighting

PATIENCE = timedelta(hours=1)
"""How long a wave waits for an unreachable group, or for a copy of its image, before it goes on without."""
LAG = timedelta(seconds=60)
"""How far behind the truth a cloud's answer may be."""
DETAIL_LIMIT = 900
_PAST_KEPT = 3
_NAMED = 10

log = logging.getLogger(__name__)


class Verb(Enum):
    STOP = auto()
    STEP = auto()
    TIDY = auto()


@dataclass(eq=False)
class Member:
    group: Group
    record: GroupRecord
    absent: Decision | None = None
    """Set if the group was not read. It is then made up from its record."""
    lanes: list["Lane"] = field(default_factory=list)
    decision: Decision = field(default=nothing(Reason.UP_TO_DATE, ""))
    percent: int | None = None
    examined: bool = False
    """This pass has read its health thoroughly."""
    verb: Verb | None = None
    """What this pass does to it."""

    @property
    def key(self) -> str:
        return self.group.key

    @property
    def settings(self) -> Settings:
        return self.group.settings

    @property
    def launches(self) -> Images:
        return {image.architecture: image for image in reversed(self.group.launches)}

    @property
    def releases(self) -> set[str]:
        return {image.release for image in self.group.images}

    @property
    def running(self) -> set[str]:
        """The releases that it launches, and has instances of."""
        active = {i.image.release for i in self.group.instances if i.vital is not Vital.RESERVE}
        return active.intersection(image.release for image in self.group.launches)

    @property
    def is_mixed(self) -> bool:
        """Some instance runs an image that the group does not launch."""
        return not self.releases <= {image.release for image in self.group.launches}

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could make a refresh needed, or let a failed one succeed."""
        return digest([dict(self.group.tags or {}), self.group.config, repr(self.settings)])

    def can_prove(self, lane: "Lane") -> bool:
        """It has instances of the lane's architecture."""
        instances = (i for i in self.group.instances if i.vital is not Vital.RESERVE)
        return any(instance.image.architecture == lane.architecture for instance in instances)

    def reading(self, now: datetime) -> Sighting:
        launched = sorted(image.release for image in self.group.launches)
        return Sighting(digest([launched, sorted(self.releases)]), now)

    def remember(self, before: Images) -> None:
        if before and self.record.past[-1:] != [before]:
            self.record.past = [*self.record.past, before][-_PAST_KEPT:]


@dataclass(eq=False)
class Lane:
    """One wave of one track, with its groups."""

    track: str
    channel: str
    architecture: str
    number: int
    wave: Wave
    policy: WavePolicy
    catalogue: Catalogue
    earlier: "Lane | None"
    members: list[Member] = field(default_factory=list)
    release: Release | None = None
    later: "Lane | None" = None

    @property
    def title(self) -> str:
        return f"wave {self.number} of {self.channel}"

    def onwards(self) -> Iterator["Lane"]:
        lane: Lane | None = self
        while lane:
            yield lane
            lane = lane.later


@dataclass
class Fleet:
    """The planner changes `control` and `records` in memory. Only the loop stores them and acts."""

    cloud: Cloud
    policy: Policy
    now: datetime
    control: Control
    records: Records
    survey: Survey
    token: str
    """Unique to this pass."""
    has_time: Callable[[], bool]
    members: dict[str, Member] = field(default_factory=dict)
    catalogues: dict[str, Catalogue] = field(default_factory=dict)
    """By stream: a channel, or the groups that follow one parameter by themselves."""
    lanes: list[Lane] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Transient errors. The event is delivered again."""
    wake: timedelta | None = None
    look_wider: bool = False
    _ids: int = 0

    def new_id(self) -> str:
        self._ids += 1
        return f"{self.token}-{self._ids:05}"

    def job(self, member: Member) -> Job | None:
        return self.control.jobs.get(member.key)

    def wake_in(self, span: timedelta) -> None:
        self.wake = min(span, self.wake or span)

    def has_lasted(self, since: datetime) -> bool:
        """Whether no answer can date from before then. If one can, the loop looks again when none can."""
        if self.now - since < LAG:
            self.wake_in(LAG)
        return self.now - since >= LAG

    def out_of_time(self) -> Decision | None:
        if self.has_time():
            return None
        self.wake_in(LAG)
        return wait(Reason.DEFERRED, "This invocation ran out of time. The next one goes on from here.")

    def is_held(self, member: Member) -> bool:
        held = self.control.holds.get(member.key)
        return bool(held and not held.lifted)

    def pause(self, member: Member) -> Decision | None:
        """A paused group does not stop the others. A paused channel stands still."""
        pauses, channel = self.control.pauses, member.settings.channel
        if member.settings.paused:
            return hold(Reason.PAUSED, "It is paused by rollwright-paused. Remove that to go on.")
        if note := pauses.get(member.key):
            return hold(Reason.PAUSED, f"It was paused {note}. Run: {self.command('resume', member)}")
        if note := pauses.get(channel_subject(channel)):
            return wait(Reason.PAUSED, f"{channel} was paused {note}. Run: {self.command('resume', channel)}")
        if note := pauses.get(EVERYTHING):
            return wait(Reason.PAUSED, f"Everything was paused {note}. Run: {self.command('resume')}")
        return None

    def pinned(self, subject: str, catalogue: Catalogue, architecture: str) -> list[Release] | None:
        """None if there is no pin. Otherwise the release, unless it is gone."""
        if (pin := self.control.pins.get(subject, {}).get(architecture)) is None:
            return None
        return [replace(release, forced=True) for release in catalogue.releases if release.id == pin]

    def rank(self, member: Member, image: Image) -> datetime | None:
        return self._ranks.get((member.record.stream, image.release), image.created)

    def is_newer(self, member: Member, image: Image, than: datetime | None) -> bool:
        rank = self.rank(member, image)
        return bool(rank and than and rank > than)

    def handle(self, member: Member) -> str:
        """The shortest name that commands take for it."""
        return member.group.name if self._names[member.group.name] == 1 else member.key

    def handles(self, members: list[Member]) -> str:
        more = len(members) - _NAMED
        return ", ".join(map(self.handle, members[:_NAMED])) + f" and {more} more" * (more > 0)

    def command(self, verb: str, subject: Member | str = "", *options: str) -> str:
        words = [self.handle(subject) if isinstance(subject, Member) else subject, *options]
        return shlex.join(["rollwright", verb, *filter(None, words)])

    def note(self, event: str, detail: str, about: Member | str = "", by: str = "", **facts: Any) -> None:
        channel, group = (about.record.channel, about.key) if isinstance(about, Member) else (about, "")
        entry = Entry(
            self.new_id(), self.now, event, shorten(detail, DETAIL_LIMIT), channel, group, by, **facts
        )
        self.control.journal.append(entry)

    def tell(self, kind: str, title: str, body: str, *commands: str) -> Notice:
        here = tuple(f"{command} --cloud {self.cloud.name}" for command in commands)
        if (notice := Notice(kind, title, shorten(body, 6000), here)) not in self.control.outbox:
            self.control.outbox.append(notice)
        return notice

    @contextmanager
    def guarding(self, member: Member) -> Iterator[None]:
        """One group's error never stops the others."""
        try:
            yield
        except Exception as error:
            transient = isinstance(error, CloudError) and error.transient
            log.warning("%s: %s", member.key, error, exc_info=not isinstance(error, RollwrightError))
            if transient:
                self.faults.append(f"{member.key}: {error}")
            member.decision = (wait if transient else hold)(Reason.ERROR, f"{error}".rstrip(".") + ".")

    @cached_property
    def _ranks(self) -> dict[tuple[str, str], datetime]:
        return {(name, r.id): r.rank for name, listed in self.catalogues.items() for r in listed.releases}

    @cached_property
    def _names(self) -> Counter[str]:
        """A channel's name counts too, since commands take either."""
        groups = Counter(member.group.name for member in self.members.values())
        return groups + Counter({member.settings.channel for member in self.members.values()})


def labels(images: Images) -> str:
    return " and ".join(image.label for _, image in sorted(images.items()))
