"""Lifts quarantines and holds, so that an image or a group is tried again."""

from rollwright.commands.command import Command
from rollwright.commands.results import Done, NoChangeError, NothingToActOnError
from rollwright.commands.subjects import Subject, find_image
from rollwright.errors import BadInputError
from rollwright.model.control import EVERYTHING
from rollwright.model.images import Catalogue
from rollwright.model.phases import IDLE
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import contested
from rollwright.planner.view import View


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
        image = view.image_word(view.image_of(subject.channel, lifted[0]))
        pin_it = view.command("pin", subject.channel, image)
        done.append(
            f"The image does not roll out while the newer {newer} is quarantined, unless you run: {pin_it}"
        )
    if in_the_way := sorted(_in_the_way(view, subject)) if subject.group else []:
        bad = view.image_of(subject.channel, in_the_way[0])
        again = view.command("retry", subject.channel, image=bad)
        done.append(f"To try the quarantined {bad.label} again, run: {again}")
    if not freed and not groups:
        refusal = NothingToActOnError if in_the_way else NoChangeError
        raise refusal(" ".join([f"There is nothing to retry on {subject.name}.", *done]))
    return Done(" ".join(done), lifted)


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
