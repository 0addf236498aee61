"""The planner's working copy of the fleet. Changing it changes nothing that the planner was given."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, TypeVar

from msgspec import structs

from rollwright.model.control import EVERYTHING, Control, State, Track, channel_subject, subject_name
from rollwright.model.events import DETAIL_LIMIT, ROLLWRIGHT, Event
from rollwright.model.evidence import NoTime, Read, ReadFailed, Snapshot
from rollwright.model.image_facts import Scan
from rollwright.model.images import Catalogue, Image, PassedOver, Release
from rollwright.model.operations import Operation
from rollwright.model.phases import AT_REST
from rollwright.model.reasons import Decision, Reason, hold, wait
from rollwright.model.records import Records
from rollwright.notices.notice import Notice, shorten
from rollwright.planner import noting
from rollwright.planner.findings import by_release
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import LAG
from rollwright.planner.wave_view import WaveView
from rollwright.planner.wording import Wording
from rollwright.policy.model import Policy, WavePolicy

T = TypeVar("T")

ASKED = wait(Reason.DEFERRED, "Rollwright is waiting for the cloud's API.")
"""Stands for a read that has yet to be made. A plan that has one is planned again, and never stored."""
OUT_OF_TIME = wait(Reason.DEFERRED, "This invocation ran out of time. The next one goes on from here.")


class View(Wording):
    def __init__(self, snapshot: Snapshot, control: Control, policy: Policy, seed: str) -> None:
        self.snapshot, self.now, self.policy, self.seed = snapshot, snapshot.now, policy, seed
        self.control = control
        """Its `groups`, `outbox` and `journal` are as they were stored. `state` brings them up to date."""
        self.shared = snapshot.shared
        self.groups: dict[str, GroupView] = {}
        self.waves: list[WaveView] = []
        self.lost_tracks: dict[str, Track] = {}
        """Those that have no group any more. They stay stored until a pass has told of their end."""
        self.catalogues = dict(snapshot.catalogues)
        """By stream: a channel, or the groups that follow one parameter by themselves."""
        self.passed_over: dict[WaveView, list[PassedOver]] = {}
        self.on_their_way: dict[WaveView, list[Release]] = {}
        """`passed_over` and `on_their_way` are caches by wave, filled after the releases are chosen."""
        self.promotions: set[tuple[WaveView, str]] = set()
        """The releases that waves have promoted in this pass."""
        self.reads: dict[str, Read] = {}
        self.events: list[Event] = []
        self.by, self.why = ROLLWRIGHT, ""
        """Who causes the events, and the reason that they gave. A command sets them."""
        self.notices: list[Notice] = []
        self.wake: timedelta | None = None
        self.newly_failing: list[GroupView] = []
        self.failed_just_now: dict[str, set[str]] = {}
        """By group, the releases on which its soak or its watch has failed in this pass."""
        self.starts_nothing = False
        """The mode has become observe, and the pass only sees earlier updates through."""
        self.look_wider = False
        """The pass must list every scope: a group that it left out is next, or a scope has never answered."""

    def state(self) -> State:
        states = ((key, group.state) for key, group in self.groups.items())
        control = structs.replace(
            self.control,
            tracks=self.control.tracks | self.lost_tracks,
            groups={key: state for key, state in states if state is not AT_REST},
            outbox=[*self.control.outbox, *self.notices],
            journal=[*self.control.journal, *self.events],
        )
        return State(control, Records({key: group.record for key, group in self.groups.items()}, self.shared))

    # History.

    def note(
        self,
        event: str,
        detail: str,
        about: GroupView | str = "",
        operation: Operation | None = None,
        **facts: Any,
    ) -> None:
        """Add an event about a channel, a group or its operation. `facts` are further fields of the event."""
        fields: dict[str, Any] = {"channel": about, "by": self.by, "why": self.why}
        if isinstance(about, GroupView):
            fields |= {"channel": about.record.channel, "group": about.key}
            fields |= noting.of_update(self, about, operation) if operation else {}
            facts |= {"wave": about.record.wave} if about.record.channel else {}
        if "target" not in fields:
            fields["target"] = noting.of_releases(self, about, facts.get("images", ()))
        number, text = f"{self.seed}-{len(self.events):05}", shorten(detail, DETAIL_LIMIT)
        self.events.append(Event(number, self.now, event, text, **fields | facts))

    def note_on(self, subject: str, event: str, detail: str, **facts: Any) -> None:
        """For the subject of a pause or a pin, which may be a group that is gone."""
        if subject == EVERYTHING:
            self.note(event, detail, **facts)
        elif subject == channel_subject(name := subject_name(subject)):
            self.note(event, detail, name, **facts)
        else:
            self.note(event, detail, self.groups.get(subject, ""), group=subject, **facts)

    # Evidence and time.

    def read(self, read: Read, answer: type[T]) -> T | Decision:
        """The answer, or why the group has to wait for it. A read that has not been made is asked for."""
        found = self.snapshot.evidence.get(read.key)
        if found is None:
            self.reads.setdefault(read.key, read)
            return ASKED
        if isinstance(found, NoTime):
            self.wake_in(LAG)
            return OUT_OF_TIME
        if isinstance(found, ReadFailed):
            return (wait if found.transient else hold)(Reason.ERROR, f"{found.words.rstrip('.')}.")
        assert isinstance(found, answer)
        return found

    def wake_in(self, span: timedelta) -> None:
        self.wake = min(span, self.wake or span)

    def has_lasted(self, since: datetime) -> bool:
        """Whether `since` is too long ago for a stale answer to predate it. If not, the loop wakes later."""
        if self.now - since < LAG:
            self.wake_in(LAG)
        return self.now - since >= LAG

    # Images.

    def pinned(self, subject: str, wave: WaveView) -> list[Release] | None:
        """None if the subject has no pin. Otherwise the release, unless it is gone."""
        if (pin := self.control.pins.get(subject, {}).get(wave.architecture)) is None:
            return None
        return [structs.replace(each, forced=True) for each in wave.catalogue.releases if each.id == pin]

    def release_of(self, group: GroupView, image: Image) -> Release | None:
        """If the group's channel lists it."""
        return self._releases.get((group.record.stream, image.release))

    def rank(self, group: GroupView, image: Image) -> datetime | None:
        return self.rank_in(group.record.stream, image)

    def rank_in(self, stream: str, image: Image) -> datetime | None:
        return release.rank if (release := self._releases.get((stream, image.release))) else image.created

    def published(self, stream: str, image: Image) -> datetime | None:
        """When the image came into the channel, as by a tag or a parameter, or else when it was built."""
        track = self.control.tracks.get(f"{stream}/{image.architecture}")
        time = (track and track.joined.get(image.release)) or self.rank_in(stream, image)
        return time and time.astimezone(UTC)

    def is_newer(self, group: GroupView, image: Image, than: datetime | None) -> bool:
        rank = self.rank(group, image)
        return bool(rank and than and rank > than)

    def failing_on(self, release: str) -> list[GroupView]:
        """The groups in which many instances fail on the release, or did until they left it unjudged."""
        trials = ((group, group.trial) for group in self._once_failing + self.newly_failing)
        failing = [g for g, trial in trials if trial and trial.failing and release in trial.releases]
        left = self.groups.get(self.control.left_failing.get(release, ""))
        return list(dict.fromkeys(failing + ([left] if left else [])))

    def inconclusive_on(self, releases: Collection[str]) -> list[GroupView]:
        """The groups that have undone an update to one of these, because their old instances failed too."""
        return [
            group
            for group in self.groups.values()
            if (hold := group.avoids) and hold.reason == Reason.INCONCLUSIVE
            if set(hold.releases).intersection(releases)
        ]

    def image_of(self, channel: str, release: str) -> Image:
        """As the channel lists it or a group has had it. One that nothing remembers has only its id."""
        catalogue = self.catalogues.get(channel, Catalogue())
        if listed := self._releases.get((channel, release)):
            return listed.images[0]
        records = [group.record for group in self.groups.values()]
        known = (
            *(each.image for each in catalogue.passed_over),
            *(image for group in self.groups.values() for image in group.images),
            *(image for record in records for had in (record.runs, *record.past) for image in had.values()),
        )
        name = entry.name if (entry := self.control.quarantine.get(release)) else ""
        return next((image for image in known if image.release == release), Image(release, "", name))

    @cached_property
    def scans(self) -> dict[str, Scan]:
        """By release, for those that have been scanned."""
        return by_release(self.snapshot.scans or {})

    # Gates.

    def is_expedited(self, group: GroupView, releases: Collection[str]) -> bool:
        """Whether all these releases are expedited."""
        expedited = {each for wave in group.waves for each in self.control.tracks[wave.track].expedited}
        return bool(releases) and expedited.issuperset(releases)

    def wave_policy(self, group: GroupView, releases: Collection[str] = ()) -> WavePolicy:
        """The gates of the group's wave, as they apply to these releases."""
        policy = self.policy.channel(group.record.channel).wave(group.record.wave)
        return policy.expedited() if self.is_expedited(group, releases) else policy

    @cached_property
    def channels(self) -> set[str]:
        """The channels that some group follows."""
        return {group.record.channel for group in self.groups.values()}

    @cached_property
    def quorums(self) -> dict[str, list[GroupView]]:
        """By `one_at_a_time` name, the groups that share it."""
        found = defaultdict(list)
        for group in self.groups.values():
            if group.record.one_at_a_time:
                found[group.record.one_at_a_time].append(group)
        return dict(found)

    @cached_property
    def _once_failing(self) -> list[GroupView]:
        return [group for group in self.groups.values() if group.stored.trial and group.stored.trial.failing]

    @cached_property
    def _releases(self) -> dict[tuple[str, str], Release]:
        return {(name, r.id): r for name, listed in self.catalogues.items() for r in listed.releases}
