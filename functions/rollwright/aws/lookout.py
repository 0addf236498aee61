"""Tells whether an image, a group or a launch template concerns the fleet, going by the last pass."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from rollwright.aws.accounts import ROLLOUT_ROLE, Scope, scopes
from rollwright.aws.rollout.groups import cached_summaries
from rollwright.aws.rollout.images.amis import is_copy
from rollwright.aws.rollout.images.sources import published_to
from rollwright.aws.rollout.templates.refs import Ref
from rollwright.aws.session import FILTER_VALUES, Json, batches, connect
from rollwright.events import About, Subject
from rollwright.model.evidence import Snapshot
from rollwright.policy.image_patterns import matches
from rollwright.policy.load import load_policy
from rollwright.policy.model import Policy
from rollwright.policy.values import folded
from rollwright.sieve import Finding, Relevance

_BELIEVED_FOR = timedelta(minutes=10)
"""Two sweeps. Other processes make passes too, and this one does not learn of those."""
_CALLS_OF_A_PASS = 6
_ANNOUNCED_WITHIN = timedelta(minutes=2)
"""From a pass that starts a refresh until the event about that start."""


@dataclass(frozen=True)
class _Fleet:
    """Nothing is worked out until an event asks for it."""

    snapshot: Snapshot

    @cached_property
    def images(self) -> set[str]:
        """Those of the channels, usable or not, and those that groups launch or run."""
        images = {image for group in self.snapshot.groups for image in group.images}
        for catalogue in self.snapshot.catalogues.values():
            images.update(image for release in catalogue.releases for image in release.images)
            images.update(each.image for each in catalogue.passed_over)
        return {name for image in images for name in (image.id, image.release)}

    @cached_property
    def groups(self) -> set[str]:
        return {group.name for group in self.snapshot.groups}

    @cached_property
    def templates(self) -> set[str]:
        versions = (text for group in self.snapshot.groups for text in cached_summaries(group.cache))
        return {Ref.parse(text).template for text in versions}

    @cached_property
    def tag_keys(self) -> dict[str, list[tuple[str, ...] | None]]:
        """By name, the groups to which tags matter, and for each the keys that do. None means all."""
        found: dict[str, list[tuple[str, ...] | None]] = defaultdict(list)
        for group in self.snapshot.groups:
            # A group can be blocked by a tag which says that another tool owns it.
            if group.blocker or group.image_blocker:
                found[group.name].append(None)
            elif group.settings.on_tags:
                found[group.name].append(group.settings.tag_keys)
        return found


class AwsLookout:
    def __init__(self) -> None:
        self._fleet: _Fleet | None = None
        self._started: dict[str, datetime] = {}
        """By a group's name, when this process last planned a step of its update."""

    def remember(self, snapshot: Snapshot) -> None:
        """A pass over some of the Regions does not show the whole fleet, and outdates the last that did."""
        self._fleet = None if snapshot.skipped else _Fleet(snapshot)

    def note_starts(self, groups: Iterable[str], now: datetime) -> None:
        """The pass that started these updates has lived to ask for the next look at them."""
        self._started |= dict.fromkeys(groups, now)

    def forget(self) -> None:
        self._fleet, self._started = None, {}

    def recall(self, subject: Subject, now: datetime) -> Relevance:
        started = self._started.get(subject.name) if subject.about is About.REFRESH else None
        if started and abs(now - started) < _ANNOUNCED_WITHIN:
            return Relevance.NONE
        if not (fleet := self._fleet) or abs(now - fleet.snapshot.now) > _BELIEVED_FOR:
            return Relevance.CERTAIN
        match subject.about:
            case About.GROUP:
                matters = _selects_groups(subject.key) or any(
                    keys is None or subject.key in keys for keys in fleet.tag_keys.get(subject.name, ())
                )
            case About.TEMPLATE:
                matters = subject.name in fleet.templates
            case About.REFRESH:
                matters = subject.name in fleet.groups
            case _:
                return Relevance.CERTAIN if subject.name in fleet.images else Relevance.UNKNOWN
        return Relevance.CERTAIN if matters else Relevance.NONE

    def look(self, subjects: Collection[Subject], now: datetime, *, thorough: bool) -> Finding:
        """Only images are left to look at, and none that the last pass knew of."""
        if not self._fleet:
            return Finding(needs_a_pass=True)
        policy, calls = load_policy(), 0
        # A withdrawn image shows nothing, but another process may have seen it in a channel since.
        unexplained = any(subject.about is About.WITHDRAWAL for subject in subjects)
        for scope, ids in _by_scope(policy, [each for each in subjects if each.about is About.IMAGE]):
            for batch in batches(sorted(ids), FILTER_VALUES):
                found, calls = _describe(scope, batch), calls + 1
                if any(_may_be_in_a_channel(ami, policy, self._fleet.images) for ami in found):
                    return Finding(needs_a_pass=True)
                # EC2 can announce an image before it lists it.
                unexplained |= len(found) < len(batch)
        if unexplained and thorough:
            return Finding(needs_a_pass=True, wasted_calls=calls + _CALLS_OF_A_PASS)
        return Finding(needs_a_pass=False, wasted_calls=calls)


def _selects_groups(key: str) -> bool:
    return any(folded(key) == folded(each) for entry in load_policy().groups for each in entry.tags)


def _by_scope(policy: Policy, images: list[Subject]) -> list[tuple[Scope, set[str]]]:
    """An account that the policy does not list may share its images, so the home account is asked."""
    every = scopes(connect(), policy, ROLLOUT_ROLE)
    members = {scope.member: scope for scope in every}
    regions = {scope.region for scope in every}
    ids = defaultdict(set)
    for image in images:
        account, _, region = image.place.partition("/")
        member = account if account in members else ""
        ids[member, region if region in regions else every[0].region].add(image.name)
    return [(members[member].in_region(region), names) for (member, region), names in ids.items()]


def _describe(scope: Scope, ids: Collection[str]) -> list[Json]:
    # A filter, because naming one deleted image in ImageIds fails the whole call.
    query: Json = {"Filters": [{"Name": "image-id", "Values": ids}], "IncludeDeprecated": True}
    return list(scope.aws.items("ec2", "describe_images", "Images", **query))


def _may_be_in_a_channel(ami: Json, policy: Policy, known: set[str]) -> bool:
    """A parameter and Image Builder announce their images by events of their own."""
    patterns = filter(None, (channel.aws.name for channel in policy.channels.values()))
    return (
        bool(published_to(ami))
        or (is_copy(ami) and ami["SourceImageId"] in known)
        or any(matches(pattern, ami.get("Name", "")) for pattern in patterns)
    )
