"""One group while it is being planned: what was read, what was stored, and what the planner makes of it."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import structs

from rollwright.model.effects import Effect
from rollwright.model.groups import Group, InstanceState
from rollwright.model.images import Images, Release
from rollwright.model.operations import Operation
from rollwright.model.phases import (
    AT_REST,
    MOVES,
    Active,
    AvoidReleases,
    GroupState,
    Phase,
    Soak,
    Soaked,
    Soaking,
    is_trial,
)
from rollwright.model.reasons import Action, Decision, Reason
from rollwright.model.records import GroupRecord, Sighting
from rollwright.model.trials import Trial
from rollwright.normalize.digest import digest

if TYPE_CHECKING:
    from rollwright.planner.wave_view import WaveView

_PAST_KEPT = 3


class GroupView:
    def __init__(
        self, listed: Group, record: GroupRecord, stored: GroupState, absent: Decision | None = None
    ) -> None:
        self.key, self.record, self.stored = listed.key, record, stored
        self.absent = absent
        """Why the group was not read, if it was not. It is then made up from its record."""
        self._phase, self.hold, self.cleanup_due = stored.phase, stored.hold, stored.cleanup_due
        self.left_trial = False
        """In this pass, the group has left the soak of an image that it was rolled to."""
        self.refusal, self.stall = stored.refusal, stored.stall
        self.may_replace, self.warned_of = stored.may_replace, stored.warned_of
        self.trial, self.unsettled = stored.trial, stored.unsettled
        self.told_of_deadlines, self.past_since = stored.told_of_deadlines, stored.past_since
        self.obstacles: dict[str, Decision] = {}
        """By the reason for each change that was proposed in this pass, the gate's answer that stopped it."""
        self.waves: list[WaveView] = []
        """Its wave, once for each architecture that it launches."""
        self.due: dict[WaveView, Release] = {}
        """The releases that it is behind."""
        self.decision = absent
        self.effect: Effect | None = None
        self.percent: int | None = None
        self.step: int | None = None
        """Which of its operation's steps it is in, from 0."""
        self.in_doubt = False
        """The group's state could not be read or may be stale, so nothing is started or cleaned up."""
        self.examined = False
        """Its health has been read thoroughly."""
        self.waits_for_a_remedy = False
        """Its decision is to wait, but the wait will not end until someone mends something."""
        self.see(listed)

    def see(self, listed: Group) -> None:
        """Go by this reading of the group from now on."""
        self.listed, self.settings, self.images = listed, listed.settings, listed.images
        self.launches: Images = {image.architecture: image for image in reversed(listed.launches)}
        self.releases = {image.release for image in self.images}

    @property
    def phase(self) -> Phase:
        return self._phase

    def move(self, phase: Phase) -> None:
        """The only way to change the phase."""
        old, new = type(self._phase), type(phase)
        assert new is old or new in MOVES[old], f"{self.key} cannot go from {old.__name__} to {new.__name__}."
        self.left_trial |= is_trial(self._phase) and not is_trial(phase)
        self._phase, self.cleanup_due = phase, self.cleanup_due or self.left_trial

    @property
    def state(self) -> GroupState:
        fields = (self.hold, self.cleanup_due, self.refusal, self.stall, self.may_replace, self.warned_of)
        state = GroupState(
            self._phase, *fields, self.trial, self.unsettled, self.told_of_deadlines, self.past_since
        )
        return AT_REST if state == AT_REST else state

    @property
    def operation(self) -> Operation | None:
        return self._phase.operation if isinstance(self._phase, Active) else None

    @property
    def soak(self) -> Soaking | Soaked | None:
        """The soak that it is in, or that its operation has interrupted."""
        if isinstance(self._phase, Active):
            return self._phase.interrupted
        return self._phase if isinstance(self._phase, Soak) else None

    @property
    def avoids(self) -> AvoidReleases | None:
        return self.hold if isinstance(self.hold, AvoidReleases) else None

    @property
    def was_skipped(self) -> bool:
        """This pass did not list the group, because its event was about another scope."""
        return self.absent is not None and self.absent.reason is Reason.DEFERRED

    @property
    def is_held(self) -> bool:
        return self.hold is not None and not (self.avoids and self.avoids.lifted)

    @property
    def must_leave(self) -> tuple[str, ...]:
        """The releases that the group has to roll back from."""
        return self.avoids.releases if self.avoids and self.avoids.must_leave else ()

    @property
    def is_to_be_tried_again(self) -> bool:
        """The group's update is rolled back with no verdict on the image, so its hold lifts by itself."""
        return self.avoids is not None and self.avoids.reason in (Reason.SECOND_TRY, Reason.INCONCLUSIVE)

    @property
    def is_all_spared(self) -> bool:
        """The group has instances, but all are on other images and the policy says to leave them."""
        return bool(self.listed.size and not self.running and not self.is_mixed)

    @property
    def can_go_on(self) -> bool:
        """It has work to do, and nothing that needs a person stands in its way."""
        return self.decision is not None and self.decision.action not in (Action.HOLD, Action.NONE)

    @property
    def running(self) -> set[str]:
        """The releases that it launches, and has instances of."""
        active = {i.image.release for i in self.listed.instances if i.state is not InstanceState.RESERVE}
        return active.intersection(image.release for image in self.listed.launches)

    @property
    def running_or_bringing(self) -> set[str]:
        return self.running.union(self.operation.releases if self.operation else ())

    @property
    def is_mixed(self) -> bool:
        """Some instance runs an image that the group does not launch."""
        return not self.releases <= {image.release for image in self.listed.launches}

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could make a refresh needed, or let a failed one succeed.

        It is stored, so it holds only settings that have a value: a new setting must not change it.
        """
        settings = self.settings
        chosen = structs.asdict(settings.refresh) | structs.asdict(settings.mig)
        chosen |= {"on_tags": settings.on_tags, "on_drift": settings.on_drift, "tag_keys": settings.tag_keys}
        given = {k: v if isinstance(v, dict | tuple) else str(v) for k, v in chosen.items() if v is not None}
        return digest([self.listed.tags or {}, self.listed.config, given])

    def can_prove(self, wave: "WaveView") -> bool:
        """It has instances of the wave's architecture."""
        instances = (i for i in self.listed.instances if i.state is not InstanceState.RESERVE)
        return any(instance.image.architecture == wave.architecture for instance in instances)

    def would_prove(self, waves: "list[WaveView]") -> "list[WaveView]":
        """Of these waves, those whose canary it would be."""
        return [wave for wave in waves if self.can_prove(wave) and not wave.state.proven]

    def reading(self, now: datetime) -> Sighting:
        launched = sorted(image.release for image in self.listed.launches)
        return Sighting(digest([launched, sorted(self.releases)]), now)

    def trial_on(self, releases: Iterable[str]) -> Trial | None:
        """Its trial, if that is of one of these releases."""
        return self.trial if self.trial and not set(releases).isdisjoint(self.trial.releases) else None

    def instances_on(self, releases: Collection[str]) -> int:
        return sum(instance.image.release in releases for instance in self.listed.instances)

    def instances_not_on(self, releases: Collection[str]) -> int:
        return len(self.listed.instances) - self.instances_on(releases)

    def on_its_images_since(self, earliest: datetime) -> datetime:
        """Where a health read may begin. A VM keeps its name on a new image, so older failures mislead."""
        reading = self.record.reading
        return max(earliest, reading.since) if reading else earliest

    def remember(self, before: Images) -> None:
        """Note images that it can go back to."""
        if before and self.record.past[-1:] != [before]:
            self.record.past = [*self.record.past, before][-_PAST_KEPT:]
