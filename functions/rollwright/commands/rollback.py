"""Takes a group, or a channel, back to what it ran before."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from rollwright.commands.command import Command
from rollwright.commands.controls import Done, NoChangeError
from rollwright.commands.subjects import Subject, find_image
from rollwright.errors import BadInputError
from rollwright.rollout.failures import hold_back, quarantine
from rollwright.rollout.fleet import Fleet, Member
from rollwright.rollout.holds import way_back
from rollwright.rollout.images import remedy_for_follower
from rollwright.rollout.model import Catalogue
from rollwright.rollout.reasons import Action, Reason
from rollwright.state.control import Blame, Failure, Work
from rollwright.state.records import Image

_SAME_BUILD = timedelta(hours=2)
"""The images of two architectures are one build only if they are this close."""


def rollback(fleet: Fleet, subject: Subject, command: Command) -> Done:
    if not subject.channel:
        raise BadInputError("Name a channel, or a group that follows one.")
    leaving = (
        {find_image(fleet, subject, command.image).release} if command.image else _newest(fleet, subject)
    )
    affected = {
        member: images
        for member in subject.members
        if (images := [image for image in _carried(fleet, member) if image.release in leaving])
        and not _is_going_back(fleet, member, leaving)
    }
    if not affected:
        further = "" if command.image else " To go back further, name the image to leave with --image."
        raise NoChangeError(f"{subject.name} has left that image already, or is leaving it.{further}")
    left = {image.release: image for images in affected.values() for image in images}
    names = " and ".join(sorted(image.label for image in left.values()))
    if not any(fleet.job(member) or way_back(fleet, member, leaving) for member in affected):
        raise BadInputError(_no_way_back(subject, list(affected)))
    if not command.image and (newer := _way_forward(fleet, affected, leaving)):
        first = min(image.label for image in left.values())
        insist = fleet.command("rollback", subject.group or subject.channel, "--image", first)
        raise BadInputError(
            f"{subject.name} has gone back already, from {newer.label} to {names}. A rollback would "
            f"quarantine {names} and bring the newer image again. If you mean that, run: {insist}"
        )
    cause = (
        f"{command.by or 'An operator'} rolled back {names}{f' ({command.reason})' * bool(command.reason)}."
    )
    quarantine(fleet, left.values(), subject.channel, cause)
    detail = f"{cause} Publish a newer image, or run: {fleet.command('retry', subject.channel)}"
    for member, images in affected.items():
        hold_back(fleet, member, images, Reason.ROLLED_BACK, detail, go_back=True)
        # An update that is taking it off the image already runs on.
        if (job := fleet.job(member)) and any(image.release in leaving for image in job.images.values()):
            job.failure, job.judged = job.failure or Failure(Blame.PERSON, cause), True
    return Done(f"Quarantined {names}. Groups to take back: {len(affected)}.", tuple(sorted(left)))


def stranded(fleet: Fleet, members: Iterable[Member]) -> list[Member]:
    """Of the groups that a pass has decided on, those that a rollback cannot move."""
    holds = fleet.control.holds
    return [
        member
        for member in members
        if member.key in holds and holds[member.key].go_back and member.decision.action is Action.HOLD
    ]


def _no_way_back(subject: Subject, affected: list[Member]) -> str:
    remedy = remedy_for_follower(affected[0]) or "To choose one, use pin."
    return f"Rollwright knows no earlier image of {subject.name}. {remedy}"


def _way_forward(fleet: Fleet, affected: dict[Member, list[Image]], leaving: set[str]) -> Image | None:
    """A newer image that some group ran before a pin or a parameter took it back."""
    for member, images in affected.items():
        job = fleet.job(member)
        before = job.before if job and job.work is Work.ROLL else way_back(fleet, member, leaving) or {}
        for left in images:
            image = before.get(left.architecture)
            if image and image.created and left.created and image.created > left.created:
                return image
    return None


def _carried(fleet: Fleet, member: Member) -> set[Image]:
    job = fleet.job(member)
    return member.group.images | set(job.images.values() if job else ())


def _is_going_back(fleet: Fleet, member: Member, leaving: set[str]) -> bool:
    held = fleet.control.holds.get(member.key)
    return bool(held and held.go_back and held.reason == Reason.ROLLED_BACK and leaving & {*held.releases})


def _of_the_channel(fleet: Fleet, subject: Subject) -> set[str]:
    """Its releases, withdrawn ones too. An image that someone gave one group by hand is not among them."""
    known = set(fleet.control.quarantine)
    for lane in subject.lanes:
        known.update(lane.wave.promoted, fleet.control.tracks[lane.track].announced)
        known.update(release.id for release in lane.catalogue.releases)
    return known


def _newest(fleet: Fleet, subject: Subject) -> set[str]:
    """An image that groups have already left counts too, so that asking twice goes back once."""
    newest: dict[str, tuple[datetime, list[str]]] = {}
    known = _of_the_channel(fleet, subject)
    for member in subject.members:
        held = fleet.control.holds.get(member.key)
        carried = (image for image in _carried(fleet, member) if subject.group or image.release in known)
        ranked = [(image.architecture, fleet.rank(member, image), [image.release]) for image in carried]
        ranked += (
            ((architecture, rank, held.releases) for architecture, rank in held.ranks.items()) if held else ()
        )
        for architecture, rank, releases in ranked:
            if rank and (architecture not in newest or rank > newest[architecture][0]):
                newest[architecture] = rank, releases
    if not newest:
        # Its image has been deleted, so it has no date.
        launched = {image.release for member in subject.members for image in member.group.launches}
        return launched if subject.group else launched & known
    leader = max(newest, key=lambda architecture: newest[architecture][0])
    latest = newest[leader][0]
    catalogue = fleet.catalogues.get(subject.channel, Catalogue())
    earlier = [r.rank for r in catalogue.releases if r.architecture == leader and r.rank < latest]
    # Another architecture's image goes too if it was built with this one, and not with one before it.
    return {
        release
        for rank, releases in newest.values()
        if latest - rank < min([_SAME_BUILD, *(abs(rank - other) for other in earlier)])
        for release in releases
    }
