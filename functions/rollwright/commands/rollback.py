"""Takes a group, or a channel, back to what it ran before."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from rollwright.commands.command import Command
from rollwright.commands.controls import Done, NoChangeError
from rollwright.commands.subjects import Subject, find_image
from rollwright.errors import BadInputError
from rollwright.model.images import Catalogue, Image
from rollwright.model.operations import Blame, Failure, Kind
from rollwright.model.reasons import Reason
from rollwright.planner.failures import hold_back, quarantine
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import remedy_for_follower
from rollwright.planner.updating import call_off
from rollwright.planner.view import View
from rollwright.planner.way_back import way_back

_SAME_BUILD = timedelta(hours=2)
"""The images of two architectures are one build only if they are this close."""


def rollback(view: View, subject: Subject, command: Command) -> Done:
    if not subject.channel:
        raise BadInputError("Name a channel, or a group that follows one.")
    leaving = {find_image(view, subject, command.image).release} if command.image else _newest(view, subject)
    affected = {
        member: images
        for member in subject.members
        if (images := [image for image in _carried(view, member) if image.release in leaving])
        and not _is_going_back(member, leaving)
    }
    if not affected:
        further = "" if command.image else " To go back further, name the image to leave with --image."
        raise NoChangeError(f"{subject.name} has left that image already, or is leaving it.{further}")
    left = {image.release: image for images in affected.values() for image in images}
    names = " and ".join(sorted(image.label for image in left.values()))
    if not any(member.operation or way_back(view, member, leaving) for member in affected):
        raise BadInputError(_no_way_back(subject, list(affected)))
    if not command.image and (newer := _way_forward(view, affected, leaving)):
        first = min(image.label for image in left.values())
        insist = view.command("rollback", subject.group or subject.channel, "--image", first)
        raise BadInputError(
            f"{subject.name} has gone back already, from {newer.label} to {names}. A rollback would "
            f"quarantine {names} and bring the newer image again. If you mean that, run: {insist}"
        )
    cause = (
        f"{command.by or 'An operator'} rolled back {names}{f' ({command.reason})' * bool(command.reason)}."
    )
    quarantine(view, left.values(), subject.channel, cause)
    detail = f"{cause} Publish a newer image, or run: {view.command('retry', subject.channel)}"
    for member, images in affected.items():
        hold_back(view, member, images, Reason.ROLLED_BACK, detail, must_leave=True)
        # An update that is taking it off the image already runs on.
        if (operation := member.operation) and any(
            image.release in leaving for image in operation.images.values()
        ):
            call_off(view, member, Failure(Blame.PERSON, cause))
    going = sum(bool(member.operation or member.releases & leaving) for member in affected)
    return Done(f"Quarantined {names}. Groups to take back: {going}.", tuple(sorted(left)))


def stranded(members: Iterable[GroupView]) -> list[GroupView]:
    """Of the groups that a pass has decided on, those that a rollback cannot move."""
    return [member for member in members if member.must_leave and not member.can_go_on]


def _no_way_back(subject: Subject, affected: list[GroupView]) -> str:
    remedy = remedy_for_follower(affected[0]) or "To choose one, use pin."
    return f"Rollwright knows no earlier image of {subject.name}. {remedy}"


def _way_forward(view: View, affected: dict[GroupView, list[Image]], leaving: set[str]) -> Image | None:
    """A newer image that some group ran before a pin or a parameter took it back."""
    for member, images in affected.items():
        operation = member.operation
        before = (
            operation.before
            if operation and operation.kind is Kind.ROLL
            else way_back(view, member, leaving) or {}
        )
        for left in images:
            image = before.get(left.architecture)
            if image and image.created and left.created and image.created > left.created:
                return image
    return None


def _carried(view: View, member: GroupView) -> set[Image]:
    """With an image that it has left with no verdict, which would otherwise go on."""
    operation, trial = member.operation, member.trial
    undecided = {release for release, key in view.control.left_failing.items() if key == member.key}
    undecided.update(trial.releases if trial and not trial.taken else ())
    undecided -= view.control.quarantine.keys() | member.releases
    left = {r.images[0] for wave in member.waves for r in wave.catalogue.releases if r.id in undecided}
    return member.images | set(operation.images.values() if operation else ()) | left


def _is_going_back(member: GroupView, leaving: set[str]) -> bool:
    by_an_operator = member.avoids and member.avoids.reason == Reason.ROLLED_BACK
    return bool(by_an_operator and leaving.intersection(member.must_leave))


def _of_the_channel(view: View, subject: Subject) -> set[str]:
    """Its releases, withdrawn ones too. An image that someone gave one group by hand is not among them."""
    known = set(view.control.quarantine)
    for wave in subject.waves:
        known.update(wave.state.promoted, view.control.tracks[wave.track].announced)
        known.update(release.id for release in wave.catalogue.releases)
    return known


def _newest(view: View, subject: Subject) -> set[str]:
    """An image that groups have already left counts too, so that asking twice goes back once."""
    newest: dict[str, tuple[datetime, list[str]]] = {}
    known = _of_the_channel(view, subject)
    for member in subject.members:
        held = member.avoids
        carried = (image for image in _carried(view, member) if subject.group or image.release in known)
        ranked = [(image.architecture, view.rank(member, image), [image.release]) for image in carried]
        ranked += (
            ((architecture, rank, list(held.releases)) for architecture, rank in held.ranks.items())
            if held
            else ()
        )
        for architecture, rank, releases in ranked:
            if rank and (architecture not in newest or rank > newest[architecture][0]):
                newest[architecture] = rank, releases
    if not newest:
        # Its image has been deleted, so it has no date.
        launched = {image.release for member in subject.members for image in member.listed.launches}
        return launched if subject.group else launched & known
    leader = max(newest, key=lambda architecture: newest[architecture][0])
    latest = newest[leader][0]
    catalogue = view.catalogues.get(subject.channel, Catalogue())
    earlier = [r.rank for r in catalogue.releases if r.architecture == leader and r.rank < latest]
    # Another architecture's image goes too if it was built with this one, and not with one before it.
    return {
        release
        for rank, releases in newest.values()
        if latest - rank < min([_SAME_BUILD, *(abs(rank - other) for other in earlier)])
        for release in releases
    }
