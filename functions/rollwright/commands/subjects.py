"""Finds the channel, group and image that a command names."""

from dataclasses import dataclass

from rollwright.commands.command import Command
from rollwright.errors import BadInputError, UnknownNameError, unknown
from rollwright.model.control import EVERYTHING, channel_subject
from rollwright.model.images import Image, Release
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.values import folded, wave_word

# One policy may serve two clouds, and a channel that has no groups here is then the other's.
_NEED_GROUPS = ("approve", "retry", "pin", "rollback", "check", "expedite")


@dataclass(frozen=True)
class Subject:
    """Everything, one channel or one group."""

    key: str
    name: str
    members: list[GroupView]
    channel: str = ""
    group: GroupView | None = None

    @property
    def waves(self) -> list[WaveView]:
        return list(dict.fromkeys(wave for member in self.members for wave in member.waves))


def find_subject(view: View, command: Command) -> Subject:
    name, everyone = command.named, list(view.groups.values())
    if not name:
        return Subject(EVERYTHING, "everything", everyone)
    channels = {member.settings.channel for member in everyone} - {""}
    if command.action not in _NEED_GROUPS:
        channels |= view.policy.channels.keys()
    called = [] if command.channel else [member for member in everyone if member.listed.name == name]
    # A name in capitals is a channel's only if no group has exactly that name.
    if not command.group and (channel := folded(name)) in channels and (channel == name or not called):
        members = [member for member in everyone if member.settings.channel == channel]
        return Subject(channel_subject(channel), channel, members, channel)
    groups = [] if command.channel else [m for m in everyone if f"/{m.key}".endswith(f"/{name}")]
    groups = [member for member in groups if member.key == name] or called or groups
    if len(groups) > 1:
        raise BadInputError(
            f"Several groups are called {name!r}. Name one of: {', '.join(m.key for m in groups)}."
        )
    if groups:
        return Subject(groups[0].key, view.name(groups[0]), groups, groups[0].settings.channel, groups[0])
    for key in (name, channel_subject(folded(name))) if command.action in ("resume", "unpin") else ():
        # A pause or a pin outlasts its subject, so that a group which is made again is still covered.
        if key in view.control.pauses or key in view.control.pins:
            return Subject(key, name, [])
    names = {member.listed.name for member in everyone}
    if command.channel:
        raise unknown("channel", name, channels)
    raise (
        unknown("group", name, names)
        if command.group
        else unknown("channel or group", name, channels | names)
    )


def find_image(view: View, subject: Subject, name: str) -> Image:
    """By id or name, among the channel's releases and what its groups run."""
    catalogue = view.catalogues.get(subject.channel)
    images = [image for release in (catalogue.releases if catalogue else ()) for image in release.images]
    images += (image for member in subject.members for image in member.listed.images)
    images += (
        Image(release, "", entry.name)
        for release, entry in view.control.quarantine.items()
        if entry.channel == subject.channel
    )
    name = name.strip()
    found = [image for image in images if image.id == name] or [i for i in images if i.name == name]
    if len({image.release for image in found}) > 1:
        raise BadInputError(
            f"Several images are called {name!r}. Name one of: {', '.join(sorted({i.id for i in found}))}."
        )
    if not found:
        for each in catalogue.passed_over if catalogue else ():
            if name in (each.image.id, each.image.name):
                raise UnknownNameError(str(each))
        raise unknown(f"image of {subject.name}", name, (text for i in images for text in (i.id, i.label)))
    return found[0]


def find_waves(view: View, subject: Subject, command: Command) -> list[WaveView]:
    """The waves of the channel that the command names, or only those with its wave's number or name."""
    if subject.group or not subject.channel:
        raise BadInputError(f"`{command.action}` applies to a channel. Name the channel.")
    waves = [wave for wave in view.waves if wave.channel == subject.channel]
    if command.wave is None:
        return waves
    policy = view.policy.channel(subject.channel)
    if named := [wave for wave in waves if wave_word(command.wave) in policy.wave_words(wave.number)]:
        return named
    known = ", ".join(policy.wave_label(number) for number in sorted({wave.number for wave in waves}))
    raise UnknownNameError(f"{subject.channel} has no wave {command.wave}. Its waves are: {known}.")


def refuse_if_quarantined(view: View, subject: Subject, image: Image) -> None:
    if image.release in view.control.quarantine:
        retry = view.command("retry", subject.channel, image=image)
        raise BadInputError(f"{image.label} is quarantined. First run: {retry}")


def find_candidate(
    view: View, subject: Subject, name: str, waves: list[WaveView]
) -> tuple[Release, list[WaveView]]:
    """A release that may roll, and those of the waves that it can reach."""
    image = find_image(view, subject, name)
    refuse_if_quarantined(view, subject, image)
    listed = {wave: r for wave in waves for r in wave.catalogue.releases if r.id == image.release}
    if not listed:
        cause = next(filter(None, (wave.catalogue.problem for wave in waves)), "Publish it first.")
        raise BadInputError(f"{image.label} is not one of the images of {subject.channel}. {cause}")
    if not (fitting := [wave for wave in listed if wave.architecture == image.architecture]):
        raise BadInputError(f"{image.label} is for {image.architecture}, which no group of the channel runs.")
    return listed[fitting[0]], fitting


def find_release(view: View, first: WaveView, name: str) -> Release | None:
    """By id or name, among a track's releases, or else the withdrawn ones that its groups have had."""
    members = [member for wave in first.onwards() for member in wave.groups]
    had = {image for member in members for image in member.listed.images}
    had.update(image for member in members for images in member.record.past for image in images.values())
    withdrawn = [Release((image,), image.created) for image in had if image.created]
    for releases in (first.catalogue.releases, withdrawn):
        named = (r for r in releases if any(name.strip() in (i.id, i.name, i.release) for i in r.images))
        if found := [release for release in named if release.architecture == first.architecture]:
            return max(found, key=lambda release: release.rank)
    return None
