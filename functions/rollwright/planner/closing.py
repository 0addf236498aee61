"""The end of an operation: what the group's record keeps of it, and which phase follows."""

from datetime import datetime, timedelta
from enum import Enum, auto

from msgspec import structs

from rollwright.model.images import labels, releases_of
from rollwright.model.operations import Kind, Operation
from rollwright.model.pace import LastRoll
from rollwright.model.phases import IDLE, Active, Soaking
from rollwright.model.reasons import Reason
from rollwright.model.updates import UpdateStatus
from rollwright.planner.changes import settle_tags
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import moved_images
from rollwright.planner.trials import trial_of
from rollwright.planner.view import View

_DONE = {
    Kind.ROLL: "The group's instances run {images}.",
    Kind.ROLL_BACK: "The group is back on {images}.",
    Kind.REFRESH: "The group's instances were replaced.",
    Kind.RETAG: "The group's instances were retagged.",
}


class Conclusion(Enum):
    DONE = auto()
    SUPERSEDED = auto()
    """The update succeeded, and someone changed the image again before it was verified."""
    ABANDONED = auto()
    """It failed, or was called off."""
    NEVER_BEGAN = auto()


def close(view: View, group: GroupView, status: UpdateStatus, result: Conclusion) -> None:
    """Records are stored before the phase is, so what this does to the record may be repeated."""
    phase = group.phase
    assert isinstance(phase, Active)
    operation = phase.operation
    # After a success the record has the new image, so an older one that someone put back shows as contested.
    in_effect = result in (Conclusion.DONE, Conclusion.SUPERSEDED)
    in_effect = in_effect or releases_of(group.launches) == releases_of(operation.images)
    for template, version in status.wrote.items():
        earlier = [written for written in group.record.wrote[template] if written != version]
        group.record.wrote = group.record.wrote | {template: [version] if in_effect else earlier}
    if status.through_stack and (in_effect if operation.kind.changes_image else result is Conclusion.DONE):
        group.record.stack_releases = sorted(releases_of(operation.images))
    elif operation.reason == Reason.STACK_BEHIND and result is Conclusion.ABANDONED:
        group.record.stack_tried = group.record.stack_releases
    _note(view, group, phase, result)
    if operation.kind.changes_image:
        # A move to a copy does not settle a contest over the release.
        if not (operation.in_place and moved_images(group)):
            group.record.runs = operation.images if in_effect else operation.before or group.record.runs
        _keep_past(group, operation, result)
    elif result is Conclusion.DONE and operation.tags and group.fingerprint == operation.applies:
        settle_tags(group)

    if group.record.oldest and operation.kind is not Kind.RETAG:
        group.record.oldest = structs.replace(group.record.oldest, updated=view.now)
    if operation.in_place:
        group.move(phase.interrupted or IDLE)
        return
    rolled = group.running.intersection(operation.releases)
    if operation.kind is Kind.ROLL and result is Conclusion.DONE:
        trial = trial_of(view, group, operation.releases, operation.created)
        ran = group.instances_on(rolled)
        group.trial = structs.replace(trial, taken=view.now, ran=max(trial.ran, ran))
        if size := group.listed.size:
            took = timedelta(seconds=round((view.now - operation.created).total_seconds()))
            group.record.last_roll = LastRoll(took, size, operation.steps, operation.expedited)
    if operation.kind is Kind.ROLL and result is Conclusion.DONE and rolled:
        group.move(Soaking(tuple(sorted(group.running)), view.now, tuple(sorted(rolled))))
    elif operation.kind is Kind.RETAG or result is Conclusion.NEVER_BEGAN:
        group.move(phase.interrupted or IDLE)
    else:
        group.move(IDLE)


def _note(view: View, group: GroupView, phase: Active, result: Conclusion) -> None:
    operation, images = phase.operation, labels(phase.operation.images)
    if result is Conclusion.DONE:
        done = "The group launches {images}." if operation.in_place else _DONE[operation.kind]
        done = "The group's old instances were replaced." if operation.launched_before else done
        spared, all_ran = 0, None
        if operation.kind.changes_image and not operation.in_place:
            spared = group.instances_not_on(releases_of(operation.images))
            all_ran = None if spared else phase.all_ran or view.now
            if operation.kind is Kind.ROLL:
                _keep_time(group, operation, all_ran)
        view.note("finished", done.format(images=images), group, operation, spared=spared, all_ran=all_ran)
    elif result is Conclusion.SUPERSEDED:
        detail = f"The update to {images} ended, but someone has given the group {labels(group.launches)}."
        view.note("superseded", detail, group, operation)
    else:
        is_back = group.releases == releases_of(operation.before) != releases_of(operation.images)
        undone = is_back and operation.kind is Kind.ROLL and result is Conclusion.ABANDONED
        how = "never began" if result is Conclusion.NEVER_BEGAN else "has ended unfinished"
        how = f"is undone, and the group is back on {labels(operation.before)}" if undone else how
        view.note("abandoned", f"The {operation.kind} {how}.", group, operation, undone=undone)


def _keep_time(group: GroupView, operation: Operation, all_ran: datetime | None) -> None:
    """Store when every instance had the image. The history has that too, but perhaps too far back to read."""
    had = (operation.images, operation.before, *group.record.past)
    kept = {release for images in had for release in releases_of(images)}
    times = group.record.all_ran | dict.fromkeys(operation.releases, all_ran)
    group.record.all_ran = {release: time for release, time in times.items() if time and release in kept}


def _keep_past(group: GroupView, operation: Operation, result: Conclusion) -> None:
    record = group.record
    if operation.kind is Kind.ROLL_BACK:
        if result in (Conclusion.DONE, Conclusion.SUPERSEDED) and operation.images in record.past:
            record.past = record.past[: record.past.index(operation.images)]
        return
    began = result is not Conclusion.NEVER_BEGAN or group.releases.intersection(operation.releases)
    if began and releases_of(operation.before) != releases_of(operation.images):
        group.remember(operation.before)
