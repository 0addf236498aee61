"""An operator's controls. Each changes the stored state, and returns a sentence about what it did."""

from typing import NamedTuple

from rollwright.commands.command import Command
from rollwright.commands.subjects import Subject, find_image
from rollwright.errors import BadInputError, UnknownNameError
from rollwright.rollout.fleet import Fleet, Lane, Member, labels
from rollwright.rollout.holds import decide_contested
from rollwright.rollout.model import Catalogue
from rollwright.state.control import EVERYTHING, Stage

FOR_EVERY_CLOUD = ", for every cloud"
"""It ends the note of a pause that one `resume` may lift on them all."""


class Done(NamedTuple):
    """What a control did: a sentence, and the facts that the history keeps beside it."""

    message: str
    images: tuple[str, ...] = ()
    wave: int = 0
    without_proof: tuple[str, ...] = ()


class NoChangeError(Exception):
    """Things are already as the command asks."""


def pause(fleet: Fleet, subject: Subject, command: Command) -> Done:
    if subject.key in fleet.control.pauses:
        raise NoChangeError(f"Already paused: {subject.name}.")
    who, why = f" by {command.by}" * bool(command.by), f" ({command.reason})" * bool(command.reason)
    where = FOR_EVERY_CLOUD * command.every_cloud
    fleet.control.pauses[subject.key] = f"on {fleet.now:%Y-%m-%d at %H:%M} UTC{who}{why}{where}"
    return Done(f"Paused {subject.name}. Nothing starts, and updates under way run to their end.")


def resume(fleet: Fleet, subject: Subject, command: Command) -> Done:
    pauses = fleet.control.pauses
    was_paused = pauses.pop(subject.key, None)
    others = ", ".join("everything" if key == EVERYTHING else key.removeprefix("channel:") for key in pauses)
    still = f" Still paused: {others}." if others else ""
    if not was_paused:
        raise NoChangeError(f"There is no pause on {subject.name}.{still}")
    return Done(f"Resumed {subject.name}.{still}")


def approve(fleet: Fleet, subject: Subject, command: Command) -> Done:
    if subject.group or not subject.channel:
        raise BadInputError("Name the channel to approve.")
    lanes = [lane for lane in fleet.lanes if lane.channel == subject.channel]
    if command.wave is not None:
        if not any(lane.number == command.wave for lane in lanes):
            waves = ", ".join(map(str, sorted({lane.number for lane in lanes})))
            raise UnknownNameError(f"{subject.channel} has no wave {command.wave}. Its waves are: {waves}.")
        lanes = [lane for lane in lanes if lane.number == command.wave]
    if command.image:
        release = find_image(fleet, subject, command.image).release
        lanes = [lane for lane in lanes if lane.wave.release == release]
    lanes = [lane for lane in lanes if _awaits_approval(lane)]
    if not lanes:
        raise NoChangeError(f"No such wave of {subject.channel} is waiting for approval.")
    # Approving one wave says nothing about the next, which may be production.
    first = min(lane.number for lane in lanes)
    done, approved, unproven = [], [], []
    for lane in lanes:
        if lane.release and lane.number == first:
            blocked = lane.wave.stage is Stage.BLOCKED
            lane.wave.approved, lane.wave.proven = True, lane.wave.proven or blocked
            done.append(f"Approved {lane.release.label} for {lane.title}{', without proof' * blocked}.")
            approved.append(lane.release.id)
            unproven += [lane.release.id] * blocked
    return Done(" ".join(done), tuple(approved), first, tuple(unproven))


def retry(fleet: Fleet, subject: Subject, command: Command) -> Done:
    if subject.key == EVERYTHING:
        raise BadInputError("Name the channel or group to retry.")
    control = fleet.control
    if command.image:
        releases = {find_image(fleet, subject, command.image).release}
    else:
        releases = set() if subject.group else _in_the_way(fleet, subject)
    lifted = tuple(sorted(releases & control.quarantine.keys()))
    freed = [control.quarantine.pop(release).name for release in lifted]
    groups = [
        member for member in subject.members if _let_go(fleet, member, releases if command.image else None)
    ]
    done = [f"{name} is out of quarantine." for name in freed]
    if groups:
        done.append(f"No longer held: {fleet.handles(groups)}.")
    if freed and command.image and (newer := _newer_in_quarantine(fleet, subject, releases)):
        pin_it = fleet.command("pin", subject.channel, command.image)
        done.append(f"It does not roll while the newer {newer} is quarantined, unless you run: {pin_it}")
    if subject.group and _in_the_way(fleet, subject):
        done.append(f"To try the quarantined image again, run: {fleet.command('retry', subject.channel)}")
    if not freed and not groups:
        raise NoChangeError(" ".join([f"There is nothing to retry on {subject.name}.", *done]))
    return Done(" ".join(done), lifted)


def pin(fleet: Fleet, subject: Subject, command: Command) -> Done:
    if not subject.channel:
        raise BadInputError("Name a channel, or a group that follows one.")
    if not command.image and not subject.group:
        raise BadInputError(f"Name the image to pin {subject.name} to. To keep it as it is, pause it.")
    if command.image:
        image = find_image(fleet, subject, command.image)
        if image.release in fleet.control.quarantine:
            retry_it = fleet.command("retry", subject.channel, "--image", image.label)
            raise BadInputError(f"{image.label} is quarantined. First run: {retry_it}")
        listed = any(r.id == image.release for lane in subject.lanes for r in lane.catalogue.releases)
        if not listed and not (subject.group and image in subject.group.group.launches):
            raise BadInputError(
                f"{image.label} is not one of the images of {subject.channel}. Publish it first."
            )
        if not any(lane.architecture == image.architecture for lane in subject.lanes):
            raise BadInputError(
                f"{image.label} is for {image.architecture}, which {subject.name} does not run."
            )
        images = {image.architecture: image}
    else:
        images = subject.members[0].launches
    before = fleet.control.pins.get(subject.key, {})
    after = before | {architecture: image.release for architecture, image in images.items()}
    if after == before:
        raise NoChangeError(f"{subject.name} is already pinned to {labels(images)}.")
    fleet.control.pins[subject.key] = after
    return Done(f"Pinned {subject.name} to {labels(images)}.", tuple(i.release for i in images.values()))


def unpin(fleet: Fleet, subject: Subject, command: Command) -> Done:
    if subject.key == EVERYTHING:
        raise BadInputError("Name the channel or group to unpin.")
    if fleet.control.pins.pop(subject.key, None) is None:
        raise NoChangeError(f"{subject.name} is not pinned.")
    return Done(f"Unpinned {subject.name}.")


def _let_go(fleet: Fleet, member: Member, releases: set[str] | None) -> bool:
    """Lift what holds the group, or only what keeps it off these releases. False if nothing does."""
    control, freed = fleet.control, False
    held = control.holds.get(member.key)
    # While the image is quarantined, nothing but the hold would take the group off it.
    leaving = held and held.go_back and control.quarantine.keys() & held.releases
    if held and not leaving and (releases is None or releases.intersection(held.releases)):
        del control.holds[member.key]
        # The soak that failed is dropped with the hold that it led to.
        member.record.soak, freed = None, True
    if releases is None and not (member.absent or fleet.job(member)) and decide_contested(fleet, member):
        control.uncontested[member.key], freed = [image.release for image in member.group.launches], True
    return freed


def _newer_in_quarantine(fleet: Fleet, subject: Subject, releases: set[str]) -> str:
    listed = fleet.catalogues.get(subject.channel, Catalogue()).releases
    newer = (
        other.label
        for own in listed
        if own.id in releases and not own.forced
        for other in listed
        if other.id in fleet.control.quarantine
        and other.architecture == own.architecture
        and other.rank > own.rank
    )
    return next(newer, "")


def _awaits_approval(lane: Lane) -> bool:
    wave = lane.wave
    blocked = wave.stage is Stage.BLOCKED and not wave.proven
    return bool(lane.release) and not wave.done and (blocked or (lane.policy.approval and not wave.approved))


def _in_the_way(fleet: Fleet, subject: Subject) -> set[str]:
    """Quarantined releases that some group runs or has yet to pass. Those long past stay quarantined."""
    found = {release for member in subject.members for release in member.releases}
    for member in subject.members:
        for lane in member.lanes:
            launched = member.launches.get(lane.architecture)
            found.update(
                release.id
                for release in lane.catalogue.releases
                if release.id in fleet.control.quarantine
                and release.architecture == lane.architecture
                and not (launched and fleet.is_newer(member, launched, release.rank))
            )
    return found & fleet.control.quarantine.keys()
