"""Tells whether the enrolled groups or their channels' images have changed since the last look.

The log entry that ends an operation names a resource, and says nothing of what was done to it. So a look
lists what matters, and compares that with the listing before.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from rollwright.events import About, Subject
from rollwright.gcp.api import Google, Json, any_of
from rollwright.gcp.rollout import migs
from rollwright.normalize.digest import digest
from rollwright.normalize.google import resource_path
from rollwright.policy.enrolment import Enrolment, Settings
from rollwright.policy.load import load_policy
from rollwright.policy.model import Policy
from rollwright.sieve import Finding, Relevance

_SECONDS = 10
"""For one look. The pass that may follow needs the rest of the function's time."""
_QUIET = timedelta(minutes=5)
"""An event that comes after so long without any is no part of a storm, and gets a pass."""
_GROUPS_BELIEVED_FOR = timedelta(minutes=10)
"""Another process may get the event that enrols a group in a new channel."""
_IMAGE_FIELDS = (
    "nextPageToken,items(name,id,creationTimestamp,family,status,deprecated(state,replacement),labels)"
)
_FAMILIES_A_CALL = 50


@dataclass
class _Project:
    """What the last look found there."""

    groups: str = ""
    """A digest of the enrolled groups."""
    groups_read: datetime | None = None
    channels: set[str] = field(default_factory=set)
    templates: dict[str, dict[str, str] | None] = field(default_factory=dict)
    """The labels of each, by path. None for one that the project's listing lacks."""
    images: dict[str, Json] | None = None
    """Those of the channels' families, by name."""


class GcpLookout:
    def __init__(self) -> None:
        self._projects: defaultdict[str, _Project] = defaultdict(_Project)
        self._last_event: datetime | None = None

    def forget(self) -> None:
        self._projects.clear()
        self._last_event = None

    def recall(self, subject: Subject, now: datetime) -> Relevance:
        last, self._last_event = self._last_event, now
        if not last or abs(now - last) > _QUIET:
            self._projects.clear()
            return Relevance.CERTAIN
        images = (self._projects[subject.place].images or {}) if subject.about is About.IMAGE else {}
        if subject.name in images:
            return Relevance.CERTAIN
        stem = _stem(subject.name)
        return Relevance.LIKELY if any(_stem(name) == stem for name in images) else Relevance.UNKNOWN

    def look(self, subjects: Collection[Subject], now: datetime, *, thorough: bool) -> Finding:
        google, policy, calls = Google(_SECONDS).once(), load_policy(), list[None]()
        of_groups, of_images = (
            {subject.place for subject in subjects if subject.about is about}
            for about in (About.GROUP, About.IMAGE)
        )
        changed = False
        with google.transport.guarded(lambda: calls.append(None)):
            for project in dict.fromkeys((google.project, *policy.projects)):
                known = self._projects[project]
                if thorough or not known.groups_read or abs(now - known.groups_read) > _GROUPS_BELIEVED_FOR:
                    known.templates = {}
                elif project not in of_groups:
                    continue
                changed |= _groups_changed(google, policy, project, known)
                known.groups_read = now
            for project, families in self._families(google.project, policy).items():
                if thorough or project in of_images:
                    changed |= _images_changed(google, project, families, self._projects[project])
        return Finding(changed, 0 if changed else len(calls))

    def _families(self, home: str, policy: Policy) -> dict[str, set[str]]:
        families = defaultdict(set)
        for channel in {channel for known in self._projects.values() for channel in known.channels}:
            source = policy.channel(channel).gcp
            # A channel's name can be any text, and only what could name a family goes into a filter.
            if re.fullmatch("[-a-z0-9]+", family := source.family or channel):
                families[source.project or home].add(family)
        return families


def _stem(name: str) -> str:
    """The same for web-20270104-3f9c and web-20270105-a1b2."""
    return "-".join("#" if re.search("[0-9]", part) else part for part in name.split("-"))


def _groups_changed(google: Google, policy: Policy, project: str, known: _Project) -> bool:
    missed: set[str] = set()
    listed = google.everywhere(project, "instanceGroupManagers", migs.FIELDS, missed)
    managers = [migs.manager_of(raw) for raw in listed]
    # A template never changes, so only a new one calls for a listing.
    if (used := {manager.template for manager in managers}) - known.templates.keys():
        templates = google.everywhere(project, "instanceTemplates", "selfLink,properties/labels", missed)
        labels = {resource_path(t["selfLink"]): t.get("properties", {}).get("labels", {}) for t in templates}
        known.templates = {path: labels.get(path) for path in used}
    enrol, enrolled, known.channels = Enrolment(policy), {}, set()
    for manager in managers:
        inherited = known.templates[manager.template]
        own = (inherited or {}) | manager.config.get("labels", {})
        settings = enrol(manager.name, own, project=project, region=manager.region)
        if settings.enrolled or inherited is None:
            enrolled[manager.key] = _what_matters(manager, settings)
            known.channels.update(filter(None, [settings.channel]))
    before, known.groups = known.groups, digest([enrolled, sorted(missed)])
    return known.groups != before


def _what_matters(manager: migs.Manager, settings: Settings) -> str:
    """What a person can set, apart from labels and metadata that neither the group nor the policy follows."""
    followed = settings.tag_keys if settings.on_tags else ()
    config = sorted(
        (part, key, value)
        for part, entries in manager.config.items()
        for key, value in entries.items()
        if followed is None or key in followed or key in (settings.mig.labels or ())
    )
    kept = (manager.number, manager.versions, manager.policy, manager.health_check, manager.initial_delay)
    shape = (manager.zones, manager.shape, manager.preserved, manager.pools, manager.flexible)
    return digest([repr(settings), config, kept, shape])


def _images_changed(google: Google, project: str, families: set[str], known: _Project) -> bool:
    names, before = sorted(families), known.images
    known.images = {
        raw["name"]: raw
        for start in range(0, len(names), _FAMILIES_A_CALL)
        for raw in google.listed(
            f"projects/{project}/global/images",
            filter=any_of("family", names[start : start + _FAMILIES_A_CALL]),
            fields=_IMAGE_FIELDS,
        )
    }
    return known.images != before
