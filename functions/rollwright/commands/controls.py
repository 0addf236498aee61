"""An operator's controls. Each changes the stored state, and returns a sentence about what it did."""

from typing import NamedTuple

from rollwright.commands.command import Command
from rollwright.commands.subjects import Subject, find_image
from rollwright.errors import BadInputError, UnknownNameError
from rollwright.model.control import EVERYTHING, Pause, Stage
from rollwright.model.images import Catalogue, labels
from rollwright.model.phases import IDLE
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import contested
from rollwright.planner.view import View, WaveView


class Done(NamedTuple):
    """What a control did: a sentence, and the facts that the history keeps beside it."""

    message: str
    images: tuple[str, ...] = ()
    wave: int = 0
    without_proof: tuple[str, ...] = ()


class NoChangeError(Exception):
    """Things are already as the command asks."""


def pause(view: View, subject: Subject, command: Command) -> Done:
    if subject.key in view.control.pauses:
        raise NoChangeError(f"Already paused: {subject.name}.")
    view.control.pauses[subject.key] = Pause(view.now, command.by, command.reason, command.every_cloud)
    return Done(f"Paused {subject.name}. Nothing starts, and updates under way run to their end.")


def resume(view: View, subject: Subject, command: Command) -> Done:
    pauses = view.control.pauses
    was_paused = pauses.pop(subject.key, None)
    others = ", ".join("everything" if key == EVERYTHING else key.removeprefix("channel:") for key in pauses)
    still = f" Still paused: {others}." if others else ""
    if not was_paused:
        raise NoChangeError(f"There is no pause on {subject.name}.{still}")
    return Done(f"Resumed {subject.name}.{still}")


def approve(view: View, subject: Subject, command: Command) -> Done:
    if subject.group or not subject.channel:
        raise BadInputError("Name the channel to approve.")
    waves = [wave for wave in view.waves if wave.channel == subject.channel]
    if command.wave is not None:
        if not any(wave.number == command.wave for wave in waves):
            known = ", ".join(map(str, sorted({wave.number for wave in waves})))
            raise UnknownNameError(f"{subject.channel} has no wave {command.wave}. Its waves are: {known}.")
        waves = [wave for wave in waves if wave.number == command.wave]
    if command.image:
        release = find_image(view, subject, command.image).release
        waves = [wave for wave in waves if wave.state.release == release]
    waves = [wave for wave in waves if _awaits_approval(view, wave)]
    if not waves:
        raise NoChangeError(f"No such wave of {subject.channel} is waiting for approval.")
    # Approving one wave says nothing about the next, which may be production.
    first = min(wave.number for wave in waves)
    done, approved, unproven = [], [], []
    for wave in waves:
        if wave.release and wave.number == first:
            blocked = wave.state.stage is Stage.BLOCKED
            if blocked:
                view.control.suspects.pop(wave.release.id, None)
            wave.state.approved, wave.state.proven = True, wave.state.proven or blocked
            done.append(f"Approved {wave.release.label} for {wave.title}{', without proof' * blocked}.")
            approved.append(wave.release.id)
            unproven += [wave.release.id] * blocked
    return Done(" ".join(done), tuple(approved), first, tuple(unproven))


def retry(view: View, subject: Subject, command: Command) -> Done:
    if subject.key == EVERYTHING:
        raise BadInputError("Name the channel or group to retry.")
    control = view.control
    if command.image:
        releases = {find_image(view, subject, command.image).release}
    else:
        releases = set() if subject.group else _in_the_way(view, subject)
    lifted = tuple(sorted(releases & control.quarantine.keys()))
    freed = [control.quarantine.pop(release).name for release in lifted]
    groups = [
        member for member in subject.members if _let_go(view, member, releases if command.image else None)
    ]
    done = [f"{name} is out of quarantine." for name in freed]
    if groups:
        done.append(f"No longer held: {view.names(groups)}.")
    if freed and command.image and (newer := _newer_in_quarantine(view, subject, releases)):
        pin_it = view.command("pin", subject.channel, command.image)
        done.append(f"It does not roll while the newer {newer} is quarantined, unless you run: {pin_it}")
    if subject.group and _in_the_way(view, subject):
        done.append(f"To try the quarantined image again, run: {view.command('retry', subject.channel)}")
    if not freed and not groups:
        raise NoChangeError(" ".join([f"There is nothing to retry on {subject.name}.", *done]))
    return Done(" ".join(done), lifted)


def pin(view: View, subject: Subject, command: Command) -> Done:
    if not subject.channel:
        raise BadInputError("Name a channel, or a group that follows one.")
    if not command.image and not subject.group:
        raise BadInputError(f"Name the image to pin {subject.name} to. To keep it as it is, pause it.")
    if command.image:
        image = find_image(view, subject, command.image)
        if image.release in view.control.quarantine:
            retry_it = view.command("retry", subject.channel, "--image", image.label)
            raise BadInputError(f"{image.label} is quarantined. First run: {retry_it}")
        listed = any(r.id == image.release for wave in subject.waves for r in wave.catalogue.releases)
        if not listed and not (subject.group and image in subject.group.listed.launches):
            raise BadInputError(
                f"{image.label} is not one of the images of {subject.channel}. Publish it first."
            )
        if not any(wave.architecture == image.architecture for wave in subject.waves):
            raise BadInputError(
                f"{image.label} is for {image.architecture}, which {subject.name} does not run."
            )
        images = {image.architecture: image}
    else:
        images = subject.members[0].launches
    before = view.control.pins.get(subject.key, {})
    after = before | {architecture: image.release for architecture, image in images.items()}
    if after == before:
        raise NoChangeError(f"{subject.name} is already pinned to {labels(images)}.")
    view.control.pins[subject.key] = after
    return Done(f"Pinned {subject.name} to {labels(images)}.", tuple(i.release for i in images.values()))


def unpin(view: View, subject: Subject, command: Command) -> Done:
    if subject.key == EVERYTHING:
        raise BadInputError("Name the channel or group to unpin.")
    if view.control.pins.pop(subject.key, None) is None:
        raise NoChangeError(f"{subject.name} is not pinned.")
    return Done(f"Unpinned {subject.name}.")


def _let_go(view: View, member: GroupView, releases: set[str] | None) -> bool:
    """Lift what holds the group, or only what keeps it off these releases. False if nothing does."""
    avoided, freed = member.avoids.releases if member.avoids else (), False
    # While the image is quarantined, nothing but the hold would take the group off it.
    leaving = view.control.quarantine.keys() & member.must_leave
    leaving |= set(member.must_leave if member.is_to_be_tried_again else ())
    if member.hold and not leaving and (releases is None or releases.intersection(avoided)):
        member.hold, freed = None, True
        if member.soak and not member.operation and set(member.soak.releases).intersection(avoided):
            # It was rolled back in its soak, which therefore proves nothing.
            member.move(IDLE)
    if (
        (trial := member.trial)
        and trial.failing
        and (releases is None or releases.intersection(trial.releases))
    ):
        # The operator says that the image is not the cause, so the group is watched no longer.
        member.trial, freed = None, True
        if not member.operation:
            member.move(IDLE)
    for release, key in list(view.control.left_failing.items()):
        if key == member.key and (releases is None or release in releases):
            freed = bool(view.control.left_failing.pop(release))
    if releases is None and not (member.absent or member.operation) and contested(view, member):
        member.may_replace, freed = tuple(image.release for image in member.listed.launches), True
    return freed


def _newer_in_quarantine(view: View, subject: Subject, releases: set[str]) -> str:
    listed = view.catalogues.get(subject.channel, Catalogue()).releases
    newer = (
        other.label
        for own in listed
        if own.id in releases and not own.forced
        for other in listed
        if other.id in view.control.quarantine
        and other.architecture == own.architecture
        and other.rank > own.rank
    )
    return next(newer, "")


def _awaits_approval(view: View, wave: WaveView) -> bool:
    state = wave.state
    blocked = state.stage is Stage.BLOCKED and (not state.proven or state.release in view.control.suspects)
    return (
        bool(wave.release) and not state.done and (blocked or (wave.policy.approval and not state.approved))
    )


def _in_the_way(view: View, subject: Subject) -> set[str]:
    """Quarantined releases that some group runs or has yet to pass. Those long past stay quarantined."""
    found = {release for member in subject.members for release in member.releases}
    for member in subject.members:
        for wave in member.waves:
            launched = member.launches.get(wave.architecture)
            found.update(
                release.id
                for release in wave.catalogue.releases
                if release.id in view.control.quarantine
                and release.architecture == wave.architecture
                and not (launched and view.is_newer(member, launched, release.rank))
            )
    return found & view.control.quarantine.keys()
