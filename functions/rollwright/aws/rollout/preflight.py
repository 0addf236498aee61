"""The checks that come before any write."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from rollwright.aws.rollout.alarms import named_alarms
from rollwright.aws.rollout.draining import draining_problem
from rollwright.aws.rollout.groups import AwsGroup, cached_summaries
from rollwright.aws.rollout.images.amis import is_launchable
from rollwright.aws.rollout.images.fit import misfit, traits_of_gone_image
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.rollout.templates import aliases, versions
from rollwright.aws.rollout.templates.refs import (
    DEFAULT,
    LATEST,
    Ref,
    Slot,
    refs,
    slots,
    stack_id,
    versions_run,
)
from rollwright.aws.session import Json
from rollwright.errors import CloudError
from rollwright.model.operations import Kind, Operation
from rollwright.model.reasons import Blocker, Reason

_FEW_STACKS = 10


class Choice(NamedTuple):
    """The version that takes the place of `ref`: `base` with `image`."""

    ref: Ref
    number: int
    """What `ref` means now."""
    base: Json
    image: str
    equal_version: Json | None
    """Such a version, if there is one already."""


def swaps(group: AwsGroup, operation: Operation) -> dict[str, str]:
    """For each image that the group launches and should not, the one that takes its place."""
    if group.image_parameter:
        return {}
    wanted = ((image, operation.images.get(image.architecture, image)) for image in group.launches)
    changes = operation.kind.changes_image
    differing = ((old, new) for old, new in wanted if changes and old.id != new.id)
    return {old.id: new.id for old, new in differing if old.release != new.release or old.id in group.gone}


def slots_to_change(group: AwsGroup, operation: Operation) -> list[tuple[Slot, str]]:
    """Each with the image that it gets."""
    native = group.native
    new = swaps(group, operation)
    paired = zip(slots(native.asg), native.launches, strict=False)
    return [(slot, new[launch.image]) for slot, launch in paired if launch.image in new]


def templates_to_clone(group: AwsGroup, operation: Operation) -> set[str]:
    return {slot.ref.template for slot, _ in slots_to_change(group, operation) if not slot.image}


def preload_templates(reader: ScopeReader, groups: Iterable[AwsGroup]) -> None:
    """Once in a pass. Whatever it does not bring is read for the group that needs it."""

    def read() -> None:
        with suppress(CloudError):
            reader.templates.preload(
                {ref for each in groups for ref in refs(each.native.asg)}, len(reader.asgs)
            )

    reader.once(read, "templates to check")


def template_problem(group: AwsGroup) -> Blocker | None:
    """A survey remembers what a version held, so it does not notice that one has been deleted."""
    for ref in sorted(refs(group.native.asg)):
        if not group.native.reader.templates.version(ref):
            return Blocker(
                Reason.ERROR,
                f"The group's launch template version, {ref}, is gone. Point the group at a version "
                "that exists.",
            )
    return None


def sharing_problem(group: AwsGroup, operation: Operation) -> Blocker | None:
    """An image that was found in its owner's account may not have been shared with the group's yet."""
    reader = group.native.reader
    for image in swaps(group, operation).values():
        ami = reader.amis.raw(image)
        if ami and ami["OwnerId"] != group.owner and not reader.amis.is_visible(reader.scope, image):
            detail = (
                f"{ami.get('Name', image)} ({image}) is not shared with the account {group.owner} in "
                f"{group.region} yet, or Allowed AMIs hides it there. Share or allow the image, or copy it "
                "to that account."
            )
            return Blocker(Reason.NO_COPY, detail, datetime.fromisoformat(ami["CreationDate"]))
    return None


def in_place_problem(group: AwsGroup, operation: Operation) -> Blocker | None:
    """The checks for an update that replaces no instance."""
    return sharing_problem(group, operation) or image_problem(group, operation) or stack_problem(group)


def first_problem(group: AwsGroup, operation: Operation) -> Blocker | None:
    """The checks for any update that replaces instances."""
    problem = sharing_problem(group, operation) or image_problem(group, operation)
    problem = problem or draining_problem(group, operation)
    # Nothing holds up the way back, unless that has to go through the stack.
    passes_its_stack = operation.kind is Kind.ROLL_BACK and not (
        group.settings.stack_parameter and swaps(group, operation)
    )
    return problem or alarm_problem(group, operation) or (None if passes_its_stack else stack_problem(group))


def image_problem(group: AwsGroup, operation: Operation) -> Blocker | None:
    native = group.native
    reader = native.reader
    if problem := template_problem(group):
        return problem
    surveyed = cached_summaries(group.cache)
    for slot in slots(native.asg):
        version, summary = reader.templates.version(slot.ref), surveyed.get(str(slot.ref))
        # Only a pass that an event began takes an alias as last seen, so a sweep never comes here twice.
        if version and summary and version["VersionNumber"] != summary.number:
            detail = f"The launch template {slot.ref} has just changed. The next sweep looks again."
            return Blocker(Reason.DEFERRED, detail, reader.aws.now())
    going_back = [image.id for image in operation.images.values() if operation.kind is Kind.ROLL_BACK]
    wanted = {*swaps(group, operation).values(), *going_back}
    reader.amis.load(reader.scope, wanted)
    for image in wanted:
        if not is_launchable(reader.amis.raw(image)):
            return Blocker(
                Reason.NO_WAY_BACK,
                f"{image} is gone, disabled or hidden by Allowed AMIs. Pin the group to another image.",
            )
    return fit_problem(group, operation) or follower_problem(group, operation)


def versions_for(group: AwsGroup, operation: Operation) -> Iterator[Choice]:
    """One for each version whose image the operation changes. It reads the template's history afresh."""
    native = group.native
    reader = native.reader
    changes = {slot.ref: image for slot, image in slots_to_change(group, operation) if not slot.image}
    present = {ref: reader.templates.version(ref) or {} for ref in changes}
    for ref, image in changes.items():
        history, base = reader.templates.history(ref.template), present[ref]
        if operation.kind is Kind.ROLL:
            base = aliases.base_version(reader, group.name, base, history)
        running = versions_run(native.instances, ref.template)
        equal_version = versions.find_equal_version(reader, history, base, image, running)
        yield Choice(ref, present[ref]["VersionNumber"], base, image, equal_version)


def follower_problem(group: AwsGroup, operation: Operation) -> Blocker | None:
    reader = group.native.reader
    if not aliases.unenrolled_follower(reader, group.name, templates_to_clone(group, operation)):
        return None
    for choice in versions_for(group, operation):
        moving = set() if choice.equal_version else {LATEST}
        # A way back does not wait to move the default: the group stays pinned instead.
        if operation.kind is Kind.ROLL and not (
            choice.equal_version and choice.equal_version.get("DefaultVersion")
        ):
            moving.add(DEFAULT)
        if problem := aliases.unenrolled_follower(reader, group.name, [choice.ref.template], moving):
            return problem
    return None


def fit_problem(group: AwsGroup, operation: Operation) -> Blocker | None:
    reader = group.native.reader
    for slot, image in slots_to_change(group, operation):
        new, data = (
            reader.amis.raw(image) or {},
            (reader.templates.version(slot.ref) or {})["LaunchTemplateData"],
        )
        old = reader.amis.raw(slot.image or data.get("ImageId", ""))
        old = old or traits_of_gone_image(reader, group.native.instances, group.launches)
        if problem := misfit(reader, new, old, data, slot.instance_type or data.get("InstanceType", "")):
            return Blocker(Reason.DOES_NOT_FIT, f"{new.get('Name', image)} does not fit. {problem}")
    return None


def alarm_problem(group: AwsGroup, operation: Operation) -> Blocker | None:
    names = group.settings.refresh.alarms
    if not names or operation.kind is Kind.ROLL_BACK:
        return None
    states = {name: alarm["StateValue"] for name, alarm in named_alarms(group).items()}
    for name in names:
        if states.get(name) != "OK":
            state, remedy = {
                None: ("does not exist", "Create the alarm, or correct `refresh.alarms` in the policy."),
                "INSUFFICIENT_DATA": (
                    "has no data (INSUFFICIENT_DATA)",
                    "Set the alarm to treat missing data as notBreaching.",
                ),
            }.get(states.get(name), ("is in ALARM", "The update starts when the alarm is OK."))
            return Blocker(Reason.ALARM, f"The alarm {name} {state}, so no refresh can start. {remedy}")
    return None


def owning_stack(group: AwsGroup) -> Json | None:
    native = group.native
    if not (stack := stack_id(native.asg)):
        return None

    def read() -> Json | None:
        try:
            found = list(
                native.reader.aws.items("cloudformation", "describe_stacks", "Stacks", StackName=stack)
            )
        except CloudError as error:
            # A retained group keeps its tag, and CloudFormation forgets a deleted stack after 90 days.
            if error.code == "ValidationError" and "does not exist" in str(error):
                return None
            raise
        return next((each for each in found if each["StackStatus"] != "DELETE_COMPLETE"), None)

    return native.reader.once(read, "stack", stack)


def preload_stacks(reader: ScopeReader) -> None:
    """List the account's stacks for `owning_stack`, if that is cheaper than asking for each."""
    if len(wanted := set(map(stack_id, reader.asgs.values()))) > _FEW_STACKS:
        for stack in reader.aws.items("cloudformation", "describe_stacks", "Stacks"):
            if stack["StackId"] in wanted:
                reader.once(stack.copy, "stack", stack["StackId"])


def stack_problem(group: AwsGroup) -> Blocker | None:
    stack = owning_stack(group)
    if stack and stack["StackStatus"].endswith("_IN_PROGRESS"):
        detail = (
            f"The group's stack {stack['StackName']} is in {stack['StackStatus']}. Rollwright continues "
            "when the stack operation has ended."
        )
        return Blocker(Reason.STACK_BUSY, detail)
    return None
