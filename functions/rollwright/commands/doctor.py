"""What `doctor` finds, and what it could not check. docs/reference/doctor.md explains each code."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from msgspec import structs

from rollwright.engine.adapter import Reader
from rollwright.errors import RollwrightError
from rollwright.model.control import channel_subject
from rollwright.model.images import Release
from rollwright.model.operations import Kind, Operation
from rollwright.model.reasons import Action, Blocker, Decision, Reason
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import wait_or_hold
from rollwright.planner.relation import VersionRelation, relation
from rollwright.planner.severity import objection_for
from rollwright.planner.view import View
from rollwright.policy.enrolment import Settings
from rollwright.policy.model import OnTags


class Code(StrEnum):
    """What holds a group keeps the code that `plan` gives it. These are the others."""

    NOT_DEPLOYED = "not-deployed"
    FUNCTION_PERMISSION = "function-permission"
    CALLER_PERMISSION = "caller-permission"
    NO_TRAIL = "no-trail"
    WRONG_TOPIC = "wrong-topic"
    UNCONFIRMED_SUBSCRIPTION = "unconfirmed-subscription"
    UNMATCHED_ENTRY = "unmatched-entry"
    CALENDAR_UNREADABLE = "calendar-unreadable"
    NO_HEALTH_SIGNAL = "no-health-signal"
    UNGUARDED_IMAGE = "unguarded-image"
    SIGNALS_IGNORED = "signals-ignored"
    SHARED_ALIAS = "shared-alias"
    PROFILE_GONE = "profile-gone"
    IMAGE_NOT_SHARED = "image-not-shared"
    IMAGE_NOT_ALLOWED = "image-not-allowed"
    KEY_DISABLED = "key-disabled"
    KEY_NOT_GRANTED = "key-not-granted"
    ROLLBACK_IMAGE_GONE = "rollback-image-gone"


class Finding(NamedTuple):
    code: str
    cloud: str
    subject: str
    cause: str
    fix: str
    command: str = ""


class Unchecked(NamedTuple):
    check: str
    cloud: str
    subject: str
    cause: str


@dataclass
class Examination:
    """Of one cloud's deployment."""

    view: View
    reader: Reader
    name: str
    findings: list[Finding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Worth knowing, and no fault."""
    _found: set[tuple[str, str]] = field(default_factory=set)

    def __post_init__(self) -> None:
        # The checks need the cloud's own description of each group, which only the reader has.
        for member in self.members:
            as_planned = {"settings": member.settings, "launches": member.listed.launches}
            member.see(structs.replace(self.reader.group(member.key), **as_planned))

    @cached_property
    def members(self) -> list[GroupView]:
        return [m for m in self.view.groups.values() if not m.absent and m.settings.enrolled]

    def find(
        self, code: Code | Reason, subject: GroupView | str, cause: str, fix: str, command: Sequence[str] = ()
    ) -> None:
        key = _key(subject)
        self._found.add((code, key))
        self.findings.append(
            Finding(str(code), self.view.snapshot.cloud, key, cause, fix, shlex.join(command))
        )

    def find_hold(self, subject: GroupView | str, why: Blocker | Decision | None) -> None:
        """Unless the subject has a finding with that code already."""
        decision = wait_or_hold(why, self.view.now) if isinstance(why, Blocker) else why
        if (
            decision
            and decision.action is Action.HOLD
            and (decision.reason, _key(subject)) not in self._found
        ):
            # A decision's last sentence is its remedy.
            cause, _, fix = decision.detail.rpartition(". ")
            self.find(decision.reason, subject, f"{cause}." if cause else fix, fix)

    def skip(self, check: str, subject: GroupView | str, cause: object) -> None:
        self.unchecked.append(Unchecked(check, self.view.snapshot.cloud, _key(subject), str(cause)))

    @contextmanager
    def checking(self, check: str, subject: GroupView | str) -> Iterator[None]:
        """A check that fails is reported as not run, and does not stop the others."""
        try:
            yield
        except RollwrightError as error:
            self.skip(check, subject, error)

    def awaited(self, member: GroupView) -> list[Release]:
        """What the group has, or gets once the waves reach it. Looking that far ahead is the point."""
        view, releases = self.view, []
        for wave in member.waves:
            subjects = (member.key, channel_subject(wave.channel))
            pins = (view.pinned(subject, wave) for subject in subjects)
            choices = next((pin for pin in pins if pin is not None), wave.catalogue.releases)
            sound = (
                release
                for release in choices
                if release.architecture == wave.architecture and release.id not in view.control.quarantine
                if not ((objection := objection_for(view, member, wave, release)) and objection.finding)
            )
            newest = max(sound, key=lambda release: release.rank, default=None)
            if newest and relation(view, member, newest) is not VersionRelation.AHEAD:
                releases.append(newest)
        return releases

    @cached_property
    def operations(self) -> dict[GroupView, Operation]:
        """For each group, the rollout that would bring what it awaits. None of them is stored."""
        operations = {}
        for member in self.members:
            images = dict(member.launches)
            for release in self.awaited(member):
                if images[release.architecture].release != release.id and not member.listed.image_blocker:
                    images[release.architecture] = (
                        release.copy_in(member.listed.region, member.listed.owner)
                        or images[release.architecture]
                    )
            operations[member] = Operation(
                "", Kind.ROLL, Reason.OUTDATED, self.view.now, images, member.launches
            )
        return operations


def _key(subject: GroupView | str) -> str:
    return subject.key if isinstance(subject, GroupView) else subject


def is_replaced(settings: Settings) -> bool:
    """Whether Rollwright may replace the group's instances."""
    on_tags = settings.on_tags is OnTags.REFRESH
    return bool(settings.channel or settings.on_drift or settings.max_instance_age or on_tags)
