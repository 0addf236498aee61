"""Keeps a channel or a group on one image, and lets it go again."""

from rollwright.commands.command import Command
from rollwright.commands.results import Done, NoChangeError, NothingToActOnError
from rollwright.commands.subjects import Subject, find_image, refuse_if_quarantined
from rollwright.errors import BadInputError
from rollwright.model.control import EVERYTHING, channel_subject
from rollwright.model.events import Order
from rollwright.model.images import labels
from rollwright.planner.noting import of_releases
from rollwright.planner.view import View

_GATES_OF_A_GROUP = (
    "The group skips the order of the waves, min_age, max_severity, approvals, canaries, checks and the "
    "check that it is healthy beforehand. Pauses, freezes, windows, max_parallel and one_at_a_time still "
    "apply."
)
_GATES_OF_A_CHANNEL = (
    "The image skips min_age and max_severity. It goes through the waves in order, and every other gate "
    "applies."
)


def pin(view: View, subject: Subject, command: Command) -> Done:
    if not subject.channel:
        raise BadInputError("Name a channel, or a group that follows one.")
    if not command.image and not subject.group:
        raise BadInputError(
            f"Name the image to pin {subject.name} to. To keep every group on its present image, pause the "
            "channel."
        )
    if command.image:
        image = find_image(view, subject, command.image)
        refuse_if_quarantined(view, subject, image)
        listed = any(wave.catalogue.lists(image.release) for wave in subject.waves)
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
    replaced = view.control.pin_orders.get(subject.key, Order()) if before else None
    view.control.pin_orders[subject.key] = Order(view.now, view.by, view.why)
    gates = _GATES_OF_A_GROUP if subject.group else _GATES_OF_A_CHANNEL
    releases = tuple(image.release for image in images.values())
    previous = of_releases(view, subject.group or subject.channel, before.values())
    return Done(
        f"Pinned {subject.name} to {labels(images)}. {gates}", releases, previous=previous, ends=replaced
    )


def unpin(view: View, subject: Subject, command: Command) -> Done:
    if subject.key == EVERYTHING:
        raise BadInputError("Name the channel or group to unpin.")
    pins = view.control.pins
    was_pinned = pins.pop(subject.key, {})
    others = [subject.channel] * (channel_subject(subject.channel) in pins)
    others += (view.name(member) for member in subject.members if member.key in pins)
    still = f" Still pinned: {', '.join(others)}." * bool(others)
    if not was_pinned:
        raise (NothingToActOnError if others else NoChangeError)(
            f"{subject.name} has no pin of its own.{still}"
        )
    ended = view.control.pin_orders.pop(subject.key, Order())
    previous = of_releases(view, subject.group or subject.channel, was_pinned.values())
    return Done(f"Unpinned {subject.name}.{still}", previous=previous, ends=ended)
