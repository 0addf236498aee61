"""Puts each group in a channel and a wave, or leaves it out."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain, count
from typing import NamedTuple

from rollwright.discovery.environments import NO_SIGN, Environment, Guess, environments
from rollwright.discovery.fleet import Explorer, Lineage, Sighting, UnsureError
from rollwright.model.reasons import Reason
from rollwright.policy.enrolment import Enrolment
from rollwright.policy.model import Policy

_LONGEST_NAME = 50
# No setting lifts these, so enrolling the group would only add a hold.
_CANNOT_ROLL = (Reason.FOREIGN_OWNER, Reason.LAUNCH_CONFIGURATION, Reason.UNSUPPORTED, Reason.ERROR)
_BY_TAGS = Enrolment(Policy())


@dataclass
class Channel:
    lineages: dict[str, Lineage]
    """By cloud. Only a channel that tags name can have one on each."""
    last_tagged_wave: int = 0
    waves: dict[int, str] = field(default_factory=dict)
    """The names of those that the draft adds."""


class Placement(NamedTuple):
    channel: str
    wave: int
    why: str


@dataclass
class Draft:
    channels: dict[str, Channel] = field(default_factory=dict)
    placed: dict[str, Placement] = field(default_factory=dict)
    """By group key, like the two below. Each group is in one of the three."""
    tagged: dict[str, Placement] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)


def draft_of(explorers: Mapping[str, Explorer]) -> Draft:
    draft = Draft()
    sightings = [each for explorer in explorers.values() for each in explorer.sightings]
    for each in sightings:
        _keep_its_tags(draft, each, explorers[each.cloud])
    lineages: dict[str, Lineage] = {}
    followed = {
        cloud: {name for name, channel in draft.channels.items() if cloud in channel.lineages}
        for cloud in explorers
    }
    for each in sightings:
        if each.key not in draft.tagged:
            try:
                lineages[each.key] = _lineage(each, explorers[each.cloud], followed[each.cloud])
            except UnsureError as error:
                draft.left_out[each.key] = str(error)
    guesses = environments(sightings)
    _treat_namesakes_alike(draft, sightings, lineages, guesses)
    members = defaultdict(list)
    for key, lineage in lineages.items():
        members[lineage.key].append(key)
    # The lineage with the most groups gets the plainest name.
    for keys in sorted(members.values(), key=lambda keys: (-len(keys), min(keys))):
        _place(draft, lineages[keys[0]], {key: guesses[key] for key in keys})
    return draft


def _keep_its_tags(draft: Draft, sighting: Sighting, explorer: Explorer) -> None:
    settings = _BY_TAGS(sighting.name, sighting.tags)
    if name := settings.channel:
        draft.tagged[sighting.key] = Placement(name, settings.wave, "by its own tags")
        channel = draft.channels.setdefault(name, Channel({}))
        channel.lineages[sighting.cloud] = explorer.followed(name)
        channel.last_tagged_wave = max(channel.last_tagged_wave, settings.wave)


def _lineage(sighting: Sighting, explorer: Explorer, followed: set[str]) -> Lineage:
    if not (group := sighting.group):
        raise UnsureError("The group could not be read in full.")
    if problem := group.settings.problem:
        raise UnsureError(problem)
    for blocker in (group.blocker, group.image_blocker):
        if blocker and blocker.reason in _CANNOT_ROLL:
            raise UnsureError(blocker.detail)
    return explorer.lineage(group, followed)


def _treat_namesakes_alike(
    draft: Draft, sightings: list[Sighting], lineages: dict[str, Lineage], guesses: dict[str, Guess]
) -> None:
    """Groups in two zones of a region can have one name, and no entry can tell them apart."""
    namesakes = defaultdict(list)
    for each in sightings:
        namesakes[each.name, *each.place.values()].append(each.key)
    for keys in (keys for keys in namesakes.values() if len(keys) > 1):
        guesses |= dict.fromkeys(keys, max(guesses[key] for key in keys))
        if len({lineages[key].key if key in lineages else "" for key in keys}) > 1:
            for key in filter(lambda key: lineages.pop(key, None), keys):
                draft.left_out[key] = (
                    "Another group in the region has the same name, and does not belong in the same "
                    "channel. A policy entry would match both, so label this group with rollwright-channel "
                    "instead."
                )


def _place(draft: Draft, lineage: Lineage, guesses: dict[str, Guess]) -> None:
    name = _channel_for(draft, lineage)
    channel = draft.channels.setdefault(name, Channel({lineage.cloud: lineage}))
    # Groups that are enrolled already keep the lead, so that joining changes nothing for them.
    first = max([channel.last_tagged_wave, *channel.waves]) + 1
    stages = sorted({guess.environment for guess in guesses.values()})
    for number, stage in enumerate(stages, first):
        here = {key: guess for key, guess in guesses.items() if guess.environment is stage}
        is_known = any(guess is not NO_SIGN for guess in here.values())
        title = Environment(stage).name.lower() if is_known else ""
        channel.waves[number] = "" if title in channel.waves.values() else title
        draft.placed |= {key: Placement(name, number, guess.why) for key, guess in here.items()}


def _channel_for(draft: Draft, lineage: Lineage) -> str:
    for name, channel in draft.channels.items():
        if any(each.key == lineage.key for each in channel.lineages.values()):
            return name
    plain = _slug(lineage.stem) or "images"
    others = (f"{plain}-{number}" for number in count(2))
    choices = chain((plain, f"{plain}-{_slug(lineage.owner)}".rstrip("-")), others)
    return next(name for name in choices if name not in draft.channels)


def _slug(text: str) -> str:
    """Fit for a tag and for a command line."""
    words = re.findall(r"[a-z0-9]+(?:[._][0-9]+)*", text.lower())
    return "-".join(words)[:_LONGEST_NAME].rstrip("-._")
