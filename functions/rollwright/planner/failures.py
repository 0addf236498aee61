"""What follows a failure: what is quarantined, which group is held, and what people are told."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import structs

from rollwright.model.control import Quarantine
from rollwright.model.events import DETAIL_LIMIT
from rollwright.model.images import Image
from rollwright.model.operations import Blame, Failure, Kind, Operation
from rollwright.model.phases import AvoidReleases, UntilSettingsChange
from rollwright.model.reasons import Reason
from rollwright.model.trials import Trial
from rollwright.notices.notice import shorten
from rollwright.planner.exception_notes import end_expedites
from rollwright.planner.group_view import GroupView
from rollwright.planner.noting import of_verdict
from rollwright.planner.patience import ENDS_BY_ITSELF
from rollwright.planner.second_tries import give_no_verdict, has_a_try_left, sits_out_an_outage, suspect
from rollwright.planner.view import View
from rollwright.planner.way_back import has_a_way_back, whereabouts

_CAUSES_KEPT = 300
_CAUSE_IN_HISTORY = "The image failed long ago. The history has the cause."


class Failed(NamedTuple):
    group: GroupView
    failure: Failure
    operation: Operation | None = None
    images: Sequence[Image] = ()
    """For a failure in a soak: the images that it was watching."""


def apply_failures(view: View, failures: Iterable[Failed]) -> None:
    # Failures that quarantine go first, so that the same image gets no `suspected` notice too.
    for group, failure, operation, images in sorted(
        failures, key=lambda f: f.failure.blame is not Blame.IMAGE
    ):
        if not operation:
            _image_failed(view, group, images, failure, None)
        elif operation.kind is Kind.ROLL and operation.reason != Reason.IMAGE_GONE:
            brought = [image for image in operation.images.values() if image.release in operation.releases]
            _image_failed(view, group, brought, failure, operation)
        else:
            _operation_failed(view, group, operation, failure)


def without_a_second_try(group: GroupView) -> list[Failed]:
    """A group that cannot go back cannot try again either, so its first failure has to stand."""
    suspicion = group.trial and group.trial.second_try
    is_stranded = group.stall and group.stall.urgent not in ("", *ENDS_BY_ITSELF)
    images = sorted({i for i in group.images if i.release in group.must_leave}, key=lambda image: image.id)
    if not (suspicion and is_stranded and images and group.is_to_be_tried_again):
        return []
    failure = Failure(
        Blame.IMAGE, f"The group cannot go back, so the image gets no second try. {suspicion.detail}"
    )
    return [Failed(group, failure, images=images)]


def hold_back(
    view: View, group: GroupView, images: Sequence[Image], reason: Reason, detail: str, *, must_leave: bool
) -> None:
    """Keep the group off these images, and off anything older, until a newer one comes."""
    ranks = {image.architecture: view.rank(group, image) or view.now for image in images}
    # An image that it has yet to leave must still be left.
    releases = tuple(sorted({image.release for image in images}.union(group.must_leave)))
    group.hold = AvoidReleases(reason, detail, releases, ranks, must_leave)


def tell_of_second_return(view: View, group: GroupView, bad: Iterable[Image], detail: str) -> None:
    """For a group whose stack has given it an image that it had rolled back from, or a quarantined one."""
    status = view.command("status", group)
    view.tell("failed", f"{view.name(group)} is rolling back again", detail, status, about=group, images=bad)


def quarantine(view: View, images: Iterable[Image], channel: str, detail: str) -> None:
    entries = view.control.quarantine
    for image in images:
        release = image.release
        if release not in entries:
            entries[release] = Quarantine(image.label, channel, view.now, detail)
            view.note("quarantined", f"{image.label} is quarantined. {detail}", channel, images=(release,))
        view.control.suspects.pop(release, None)
        view.control.left_failing.pop(release, None)
        _watch_those_that_have(view, release)
        # After a retry it starts again from the first canary.
        for track in (view.control.tracks[wave.track] for wave in view.waves if wave.channel == channel):
            track.announced = tuple(each for each in track.announced if each != release)
        for name, track in view.control.tracks.items():
            end_expedites(view, name, track, [release])
            for wave in track.waves.values():
                wave.promoted = tuple(each for each in wave.promoted if each != release)
                if wave.release == release:
                    wave.release = ""
    # No entry is ever dropped, so the old ones have to be small.
    for release in sorted(entries, key=lambda each: entries[each].since)[:-_CAUSES_KEPT]:
        entries[release] = structs.replace(entries[release], detail=_CAUSE_IN_HISTORY)


def _watch_those_that_have(view: View, release: str) -> None:
    """Watch the groups that keep a quarantined release, so that they roll back if it fails there too."""
    for group in view.groups.values():
        has_it = any(image.release == release for image in group.listed.launches)
        if has_it and group.record.past and not (group.trial or group.operation):
            group.trial = Trial((release,), view.now, ran=group.listed.size, taken=view.now)


def _operation_failed(view: View, group: GroupView, operation: Operation, failure: Failure) -> None:
    """A rollback, refresh, retag or move to a copy. None brings a new image, so no image is blamed."""
    avoids, fails_too = group.avoids, failure.blame in (Blame.IMAGE, Blame.SUSPECTED)
    if operation.kind is Kind.ROLL_BACK and avoids and fails_too and sits_out_an_outage(view, group):
        if avoids.reason != Reason.INCONCLUSIVE:
            evidence = f"After the rollback: {_quoted(failure)}"
            detail = give_no_verdict(view, group, avoids.releases, evidence, operation)
            group.hold = structs.replace(avoids, reason=Reason.INCONCLUSIVE, detail=detail)
        return
    if operation.kind is Kind.ROLL_BACK:
        wanted = list(operation.images.values())
        left = [image for image in operation.before.values() if image not in wanted]
        left = left or [image for image in group.images if image.release in group.must_leave] or wanted
        remedy = view.command("rollback", group, image=left[0])
        detail = f"The rollback failed: {_quoted(failure)} Fix the cause, then run: {remedy}"
        if avoids:
            changes = {"reason": Reason.ROLLBACK_FAILED, "detail": detail, "must_leave": False}
            group.hold = structs.replace(avoids, **changes)
        else:
            hold_back(view, group, left, Reason.ROLLBACK_FAILED, detail, must_leave=False)
    elif operation.reason == Reason.IMAGE_GONE:
        remedy = view.command("retry", group)
        detail = (
            f"The move to a copy of the image failed: {_quoted(failure)} Publish a newer image, or run: "
            f"{remedy}"
        )
        _hold_until_a_newer_image(view, group, operation, detail)
    elif operation.launched_before and group.waves:
        # An image can stop booting as it ages, and then a newer one is the remedy.
        remedy = view.command("retry", group)
        detail = f"Replacing old instances failed: {_quoted(failure)} Publish a newer image, or run: {remedy}"
        _hold_until_a_newer_image(view, group, operation, detail)
    else:
        remedy = view.command("retry", group)
        detail = (
            f"The {operation.kind} failed: {_quoted(failure)} Change the group's settings, or run: {remedy}"
        )
        group.hold = UntilSettingsChange(
            Reason.REFRESH_FAILED, detail, operation.applies or group.fingerprint
        )
    view.note("failed", detail, group, operation, blame=str(failure.blame))
    title = f"The {operation.kind} of {view.name(group)} failed"
    runs = " and ".join(sorted(image.label for image in group.images))
    now = (
        f"{view.name(group)} has not rolled back"
        if operation.kind is Kind.ROLL_BACK
        else "Nothing is rolled back"
    )
    body = f"{_quoted(failure)}\n\n{now}. The group's images are now: {runs}."
    view.tell("failed", title, body, view.command("status", group), remedy, about=group)


def _hold_until_a_newer_image(view: View, group: GroupView, operation: Operation, detail: str) -> None:
    """A newer release lifts the hold, unless the group was being kept off that one already."""
    earlier = group.avoids or AvoidReleases("", "", (), {})
    ranks = dict(earlier.ranks)
    for name, image in operation.images.items():
        rank = view.rank(group, image) or view.now
        ranks[name] = max(rank, ranks.get(name, rank))
    group.hold = AvoidReleases(Reason.REFRESH_FAILED, detail, earlier.releases, ranks, earlier.must_leave)


def _image_failed(
    view: View, group: GroupView, images: Sequence[Image], failure: Failure, operation: Operation | None
) -> None:
    name, where, channel = " and ".join(i.label for i in images), view.name(group), group.record.channel
    releases = {image.release for image in images}
    known = releases <= view.control.quarantine.keys()
    can_go_back = has_a_way_back(view, group, releases)
    if failure.blame is Blame.INCONCLUSIVE and not known:
        detail = give_no_verdict(view, group, sorted(releases), _quoted(failure), operation)
        hold_back(view, group, images, Reason.INCONCLUSIVE, detail, must_leave=True)
        return
    if failure.blame is Blame.SUSPECTED:
        if can_go_back and not known and has_a_try_left(group, releases):
            detail = suspect(
                view, group, images, structs.replace(failure, detail=_quoted(failure)), operation
            )
            hold_back(view, group, images, Reason.SECOND_TRY, detail, must_leave=True)
            return
        failure = structs.replace(failure, blame=Blame.IMAGE)
    if failure.blame is Blame.IMAGE:
        for release in releases:
            view.control.suspects.pop(release, None)
    group.trial = None
    halts = failure.blame is Blame.PERSON or (
        failure.blame is Blame.IMAGE and not _is_tolerated(view, group, images)
    )
    reason, title = {
        Blame.IMAGE: (Reason.IMAGE_FAILED, f"{name} failed on {where}"),
        Blame.GROUP: (Reason.GROUP_FAILED, f"{where} could not take {name}"),
        Blame.PERSON: (Reason.CANCELLED, f"The rollout of {name} was cancelled on {where}"),
    }.get(failure.blame, (Reason.IMAGE_FAILED, f"The rollout of {name} was stopped on {where}"))
    retry = (
        view.command("retry", channel, image=images[0]) if halts or known else view.command("retry", group)
    )
    cause = f"{title}: {_quoted(failure)}"
    emptied = _emptied_canaries(group, releases) if halts else {}
    if halts:
        quarantine(view, images, channel, cause)
    detail = f"{cause} Publish a newer image, or run: {retry}"
    for other, unproven in emptied.items():
        hold_back(view, other, unproven, reason, detail, must_leave=True)
    hold_back(view, group, images, reason, detail, must_leave=failure.blame is not Blame.PERSON)
    facts = of_verdict(view, group, sorted(releases), operation)
    view.note("failed", cause, group, operation, blame=str(failure.blame), **facts)
    if known:
        return

    others = [g for g in view.groups.values() if g not in (group, *emptied) and releases & g.releases]
    outcome = (
        "The image is quarantined and reaches no further group."
        if halts
        else "The rollout continues in the other groups."
    )
    still_on_image, rollbacks = those_that_keep(view, others if halts else [], images)
    now = (
        f"{where} is left as it is." if failure.blame is Blame.PERSON else whereabouts(view, group, releases)
    )
    # A group that cannot go back is the most urgent news, so it comes first.
    parts = (
        (_quoted(failure), f"{now} {outcome}{still_on_image}")
        if can_go_back
        else (now, _quoted(failure), outcome + still_on_image)
    )
    commands = view.command("status", group), retry, *rollbacks
    view.tell("failed", title, "\n\n".join(parts), *commands, about=group, images=images)


def those_that_keep(view: View, groups: list[GroupView], images: Sequence[Image]) -> tuple[str, list[str]]:
    """For the notice of a quarantine: a sentence on the groups that stay, and the commands to move them."""
    if not groups:
        return "", []
    sentence = (
        f" Other groups that have the image: {view.names(groups)}. Those still updating are rolled back. "
        "The rest keep the image, unless it fails there too or you roll them back."
    )
    channels = sorted({group.record.channel for group in groups if not group.listed.image_parameter} - {""})
    return sentence, [view.command("rollback", each, image=image) for each in channels for image in images]


def _emptied_canaries(group: GroupView, releases: set[str]) -> dict[GroupView, list[Image]]:
    """Groups that got the image before it was proven, and were scaled to zero before they could prove it."""
    found: dict[GroupView, list[Image]] = defaultdict(list)
    for wave in group.waves:
        unproven = not (wave.earlier or wave.state.proven or wave.state.done)
        for other in wave.groups if unproven and wave.state.release in releases else ():
            image = other.launches.get(wave.architecture)
            idle = not (other is group or other.absent or other.listed.instances or other.operation)
            if idle and other.record.past and image and image.release == wave.state.release:
                found[other].append(image)
    return found


def _is_tolerated(view: View, group: GroupView, images: Sequence[Image]) -> bool:
    """Whether `max_failures` covers the failure. It does only once the group's wave has proven the image."""
    allowed, covered = view.policy.channel(group.record.channel).max_failures, set()
    for state in (wave.state for wave in group.waves):
        for release in (image.release for image in images):
            if state.release == release:
                state.failed = tuple(sorted({*state.failed, group.key}))
                if (state.proven or state.done) and len(state.failed) <= allowed:
                    covered.add(release)
            elif allowed and release in state.promoted:
                covered.add(release)
    return len(covered) == len(images)


def _quoted(failure: Failure) -> str:
    return shorten(failure.detail, 2 * DETAIL_LIMIT // 3).rstrip(". ") + "."
