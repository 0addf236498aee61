"""Takes a group, or a channel, back to what it ran before."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from rollwright.commands.command import Command
from rollwright.commands.results import Done, NoChangeError, NothingToActOnError
from rollwright.commands.subjects import Subject, find_image
from rollwright.errors import BadInputError
from rollwright.model.images import Catalogue, Image, Images, labels, releases_of
from rollwright.model.operations import Blame, Failure, Kind
from rollwright.model.reasons import Reason
from rollwright.planner.failures import hold_back, quarantine
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import remedy_for_follower
from rollwright.planner.relation import is_behind
from rollwright.planner.updating import call_off
from rollwright.planner.view import View
from rollwright.planner.way_back import way_back

_Carriers = dict[GroupView, list[Image]]

_SAME_BUILD = timedelta(hours=2)
"""The images of two architectures are one build only if they are this close."""


def rollback(view: View, subject: Subject, command: Command) -> Done:
    if not subject.channel:
        raise BadInputError("Name a channel, or a group that follows one.")
    named = find_image(view, subject, command.image) if command.image else None
    leaving = {named.release} if named else _newest(view, subject)
    carrying = carriers(view, subject.members, leaving)
    affected = {member: images for member, images in carrying.items() if not _is_going_back(member, leaving)}
    left = list({image.release: image for images in affected.values() for image in images}.values())
    if not affected:
        left = [_yet_to_come(view, subject, named)]
    elif not any(member.operation or way_back(view, member, leaving) for member in affected):
        raise BadInputError(_no_way_back(subject, list(affected)))
    names = " and ".join(sorted(image.label for image in left))
    if not named:
        _refuse_to_guess(view, subject, affected, left, names)
    cause = (
        f"{command.by or 'An operator'} rolled back {names}{f' ({command.reason})' * bool(command.reason)}."
    )
    ways = {labels(images) for member in affected if (images := _destination(view, member, leaving))}
    take_back(view, affected, left, Failure(Blame.PERSON, cause), Reason.ROLLED_BACK, subject.channel)
    going = sum(bool(member.operation or member.releases & leaving) for member in affected)
    to = f", to {' or '.join(sorted(ways))}" * bool(going and ways)
    return Done(
        f"Quarantined {names}. Groups to roll back: {going}{to}.", tuple(sorted(i.release for i in left))
    )


def carriers(view: View, members: Iterable[GroupView], releases: set[str]) -> _Carriers:
    """The groups that have one of these releases, are getting it or have left it with no verdict."""
    found = {member: [i for i in _carried(view, member) if i.release in releases] for member in members}
    return {member: images for member, images in found.items() if images}


def take_back(
    view: View, affected: _Carriers, left: list[Image], failure: Failure, reason: Reason, channel: str
) -> None:
    """Quarantine the images, and have these groups leave them."""
    quarantine(view, left, channel, failure.detail)
    leaving = {image.release for image in left}
    for member, images in affected.items():
        retry = view.command("retry", channel, image=images[0])
        detail = f"{failure.detail} Publish a newer image, or run: {retry}"
        hold_back(view, member, images, reason, detail, must_leave=True)
        # An update that is taking it off the image already runs on.
        if (operation := member.operation) and leaving & releases_of(operation.images):
            call_off(view, member, failure)


def _no_way_back(subject: Subject, affected: list[GroupView]) -> str:
    remedy = remedy_for_follower(affected[0]) or "To choose an image, use pin."
    return f"Rollwright knows no earlier image of {subject.name}. {remedy}"


def _yet_to_come(view: View, subject: Subject, image: Image | None) -> Image:
    """No group has to move. An image that would still reach one is quarantined all the same."""
    if image and image.release not in view.control.quarantine:
        release = next(filter(None, (view.release_of(member, image) for member in subject.members)), None)
        is_coming = any(is_behind(view, member, release) for member in subject.members)
        if is_coming and not subject.group:
            return image
        if is_coming:
            everywhere = view.command("rollback", subject.channel, image=image)
            raise NothingToActOnError(
                f"{subject.name} does not run {image.label}. To roll back every group that does, run: "
                f"{everywhere}"
            )
    further = "" if image else " To roll back further, name the image to roll back from with --image."
    raise NoChangeError(
        f"{subject.name} has already rolled back from that image, or is rolling back now.{further}"
    )


def _refuse_to_guess(
    view: View, subject: Subject, affected: _Carriers, left: list[Image], names: str
) -> None:
    """Without --image, refuse if an older image may be meant: the rollback would move groups onto it."""
    leaving = {image.release for image in left}
    insist = view.command(
        "rollback", subject.group or subject.channel, image=min(left, key=lambda i: i.label)
    )
    if newer := _way_forward(view, affected, leaving):
        raise BadInputError(
            f"{subject.name} has already rolled back, from {newer.label} to {names}. A rollback would "
            f"quarantine {names} and bring the newer image again. If you mean that, run: {insist}"
        )
    architectures, others = {image.architecture for image in left}, defaultdict(list)
    known = _of_the_channel(view, subject)
    for member in (member for member in subject.members if member not in affected and not member.must_leave):
        for image in member.listed.launches:
            is_rival = image.architecture in architectures and image.release in known
            if is_rival and way_back(view, member, {image.release}):
                others[image.label].append(member)
    if others:
        runs = [(names, list(affected)), *sorted(others.items())]
        where = "; ".join(f"{label} on {view.names(members)}" for label, members in runs)
        raise BadInputError(
            f"The groups of {subject.name} run different images: {where}. Nothing was changed. Name the "
            f"image to roll back from with --image. To roll back from the newest, run: {insist}"
        )


def _destination(view: View, member: GroupView, leaving: set[str]) -> Images | None:
    operation = member.operation
    return operation.before if operation and operation.kind is Kind.ROLL else way_back(view, member, leaving)


def _way_forward(view: View, affected: _Carriers, leaving: set[str]) -> Image | None:
    """A newer image that some group ran before a pin or a parameter took it back."""
    for member, images in affected.items():
        before = _destination(view, member, leaving) or {}
        for left in images:
            image = before.get(left.architecture)
            if image and image.created and left.created and image.created > left.created:
                return image
    return None


def _carried(view: View, member: GroupView) -> set[Image]:
    """The images that the group has or is getting, and any that it has left with no verdict."""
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
