"""What follows a failure: who is blamed, what is quarantined, and which group is held."""

from collections import defaultdict
from collections.abc import Iterable

from rollwright.notices.notice import shorten
from rollwright.rollout.fleet import DETAIL_LIMIT, Fleet, Member
from rollwright.rollout.reasons import Reason
from rollwright.state.control import Blame, Failure, Hold, Job, Quarantine, Work
from rollwright.state.records import Image

_QUARANTINE_KEPT = 300


def job_failed(fleet: Fleet, member: Member, job: Job, failure: Failure) -> None:
    if job.work is Work.ROLL:
        brought = [image for image in job.images.values() if image.release in job.releases]
        image_failed(fleet, member, brought, failure)
        return
    retry = fleet.command("retry", member)
    if job.work is Work.ROLL_BACK:
        commands = [fleet.command("rollback", member)]
        detail = f"The rollback failed: {_quoted(failure)} Mend the cause, then run: {commands[0]}"
        left = [image for image in job.before.values() if image not in job.images.values()]
        held = fleet.control.holds.get(member.key) or hold_back(
            fleet, member, left or list(job.images.values()), Reason.ROLLBACK_FAILED, detail, go_back=False
        )
        held.reason, held.detail, held.go_back = Reason.ROLLBACK_FAILED, detail, False
    else:
        detail = f"The {job.work} failed: {_quoted(failure)} Change its settings, or run: {retry}"
        held = fleet.control.holds[member.key] = Hold(Reason.REFRESH_FAILED, detail, settings=job.applies)
        commands = [retry]
    fleet.note("failed", held.detail, member)
    title = f"The {job.work} of {fleet.handle(member)} failed"
    fleet.tell("failed", title, _quoted(failure), fleet.command("status", member), *commands)


def image_failed(fleet: Fleet, member: Member, images: list[Image], failure: Failure) -> None:
    name, group, channel = " and ".join(i.label for i in images), fleet.handle(member), member.record.channel
    known = all(image.release in fleet.control.quarantine for image in images)
    halts = failure.blame is Blame.PERSON or (
        failure.blame is Blame.IMAGE and not _tolerated(fleet, member, images)
    )
    reason, title = {
        Blame.IMAGE: (Reason.IMAGE_FAILED, f"{name} failed on {group}"),
        Blame.GROUP: (Reason.GROUP_FAILED, f"{group} could not take {name}"),
        Blame.PERSON: (Reason.CANCELLED, f"The rollout of {name} was cancelled on {group}"),
    }[failure.blame]
    retry = (
        fleet.command("retry", channel, "--image", images[0].label)
        if halts
        else fleet.command("retry", member)
    )
    cause = f"{title}: {_quoted(failure)}"
    emptied = _emptied_canaries(fleet, member, images) if halts else {}
    if halts:
        quarantine(fleet, images, channel, cause)
    detail = f"{cause} Publish a newer image, or run: {retry}"
    for other, unproven in emptied.items():
        hold_back(fleet, other, unproven, reason, detail, go_back=True)
    hold_back(fleet, member, images, reason, detail, go_back=failure.blame is not Blame.PERSON)
    fleet.note("failed", cause, member, images=tuple(i.release for i in images), blame=failure.blame)
    if known:
        return
    releases = {image.release for image in images}
    others = [m for m in fleet.members.values() if m not in (member, *emptied) and releases & m.releases]
    outcome = "The image is quarantined and reaches no further group." if halts else "The others go on."
    commands = [fleet.command("status", member), retry]
    if halts and others:
        outcome += (
            f" Other groups that have it: {fleet.handles(others)}. They keep it until they are rolled back."
        )
    if halts and not all(other.group.follows for other in others):
        commands += (fleet.command("rollback", channel, "--image", image.label) for image in images)
    fleet.tell("failed", title, f"{_quoted(failure)}\n\n{outcome}", *commands)


def hold_back(
    fleet: Fleet, member: Member, images: list[Image], reason: Reason, detail: str, *, go_back: bool
) -> Hold:
    """Keep the group off these images, and off anything older, until a newer one comes."""
    ranks = {image.architecture: fleet.rank(member, image) or fleet.now for image in images}
    earlier = fleet.control.holds.get(member.key)
    # An image that it has yet to leave must still be left.
    releases = {image.release for image in images}.union(
        earlier.releases if earlier and earlier.go_back else ()
    )
    held = fleet.control.holds[member.key] = Hold(reason, detail, sorted(releases), ranks, go_back=go_back)
    return held


def quarantine(fleet: Fleet, images: Iterable[Image], channel: str, detail: str) -> None:
    control = fleet.control
    for image in images:
        if image.release not in control.quarantine:
            control.quarantine[image.release] = Quarantine(image.label, channel, fleet.now, detail)
            fleet.note(
                "quarantined", f"{image.label} is quarantined. {detail}", channel, images=(image.release,)
            )
        # After a retry it starts again from the first canary.
        for track in control.tracks.values():
            track.announced = [release for release in track.announced if release != image.release]
            for wave in track.waves.values():
                wave.promoted = [release for release in wave.promoted if release != image.release]
                if wave.release == image.release:
                    wave.release = ""
    for release in sorted(control.quarantine, key=lambda r: control.quarantine[r].since)[:-_QUARANTINE_KEPT]:
        del control.quarantine[release]


def _emptied_canaries(fleet: Fleet, member: Member, images: list[Image]) -> dict[Member, list[Image]]:
    """Groups that got the image before anything had proven it, and were scaled to nothing. None finished."""
    found: dict[Member, list[Image]] = defaultdict(list)
    for lane in member.lanes:
        unproven = not (lane.earlier or lane.wave.proven or lane.wave.done)
        if unproven and any(image.release == lane.wave.release for image in images):
            for other in lane.members:
                image = other.launches.get(lane.architecture)
                idle = not (other is member or other.absent or other.group.instances or fleet.job(other))
                if idle and other.record.past and image and image.release == lane.wave.release:
                    found[other].append(image)
    return found


def _tolerated(fleet: Fleet, member: Member, images: list[Image]) -> bool:
    allowed = fleet.policy.channel(member.record.channel).max_failures
    releases = {image.release for image in images}
    waves = [lane.wave for lane in member.lanes if lane.wave.release in releases]
    for wave in waves:
        wave.failed = sorted({*wave.failed, member.key})
    if not waves and not any(releases & {*lane.wave.promoted} for lane in member.lanes):
        return False
    return allowed > 0 and all((wave.proven or wave.done) and len(wave.failed) <= allowed for wave in waves)


def _quoted(failure: Failure) -> str:
    return shorten(failure.detail, DETAIL_LIMIT // 2).rstrip(". ") + "."
