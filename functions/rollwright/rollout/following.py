"""Follows each job to its end. Done means that healthy instances run the target."""

from datetime import timedelta

from rollwright.rollout.cloud import Progress, State
from rollwright.rollout.failures import job_failed
from rollwright.rollout.fleet import Fleet, Member, Verb, labels
from rollwright.rollout.reasons import Reason, wait
from rollwright.rollout.refreshes import settle_tags
from rollwright.rollout.soaking import ailment
from rollwright.state.control import Blame, Failure, Job, Work
from rollwright.state.records import Soak, releases_of

_RESULT_SHOWS = timedelta(minutes=10)
_SOON = timedelta(seconds=20)

_DOING = {
    Work.ROLL: "Rolling to {images}",
    Work.ROLL_BACK: "Going back to {images}",
    Work.REFRESH: "Replacing instances",
    Work.RETAG: "Retagging instances",
}
_DONE = {
    Work.ROLL: "Its instances run {images}.",
    Work.ROLL_BACK: "It is back on {images}.",
    Work.REFRESH: "Its instances were replaced.",
    Work.RETAG: "Its instances were retagged.",
}


def follow(fleet: Fleet, member: Member, job: Job) -> None:
    progress = fleet.cloud.progress(member.group, job)
    member.group, member.record.memo, job.ticket = progress.group, progress.group.memo, progress.ticket
    for template, version in progress.wrote.items():
        member.record.wrote[template] = sorted({*member.record.wrote.get(template, ()), version})
    job.failure = job.failure or progress.failure
    over = progress.state is State.ENDED or (bool(job.failure) and progress.state is not State.RUNNING)
    if progress.state is State.MISSING:
        # A start whose reply was lost may take a moment to show, and may have come long after the intent.
        job.missed = job.missed or fleet.now
        over = bool(job.failure and not job.judged) or fleet.has_lasted(job.missed)
    elif progress.state is State.NEXT_STEP:
        over = over or _is_called_off(fleet, member, job)
    elif over and not job.failure:
        over = _verified(fleet, member, job)
    if job.failure and not job.judged:
        job.judged = True
        job_failed(fleet, member, job, job.failure)
    if over:
        _close(fleet, member, job, progress)
    else:
        _carry_on(fleet, member, job, progress)


def _carry_on(fleet: Fleet, member: Member, job: Job, progress: Progress) -> None:
    member.percent = progress.percent
    doing = _DOING[job.work].format(images=labels(job.images))
    if job.failure:
        member.decision = wait(Reason.GOING_BACK, f"The {job.work} is being undone. {job.failure.detail}")
        if progress.state is State.RUNNING and not job.stopped:
            member.verb = Verb.STOP
    elif job.ended:
        member.decision = wait(Reason.VERIFYING, "The update has ended, and its instances are not ready yet.")
    else:
        member.decision = wait(Reason.IN_PROGRESS, f"{doing}: {progress.percent}%. {progress.note}".strip())
        if progress.state is State.NEXT_STEP:
            member.verb = Verb.STEP
    if progress.soon:
        fleet.wake_in(_SOON)


def _is_called_off(fleet: Fleet, member: Member, job: Job) -> bool:
    """Between two steps, what would have kept the job from starting ends it, unless its image has arrived."""
    if not member.settings.enrolled:
        return True
    if job.work is Work.RETAG:
        return bool(member.settings.problem or fleet.pause(member))
    if job.work is not Work.ROLL or member.releases.intersection(job.releases):
        return False
    return bool(fleet.pause(member) or fleet.control.quarantine.keys() & job.releases)


def _verified(fleet: Fleet, member: Member, job: Job) -> bool:
    """Whether the job is over. If its instances are not as they should be, it has failed."""
    job.ended = job.ended or fleet.now
    if job.work is Work.RETAG:
        return True
    late, group = fleet.now - job.ended >= _RESULT_SHOWS, member.group
    if job.work is Work.REFRESH:
        same = member.fingerprint == job.applies
        left = sum(instance.stale and not instance.spared for instance in group.instances) if same else 0
    elif releases_of(member.launches) != releases_of(job.images):
        # Someone changed it again already. If that was to an older image, it will show as contested.
        return late
    else:
        left = group.lacking(job.images)
    if left:
        # Its health says nothing of the job yet: those instances may be from someone else's update.
        if late:
            job.failure = Failure(
                Blame.GROUP, f"The update ended, but left {left} of its instances as they were"
            )
        return late
    health = fleet.cloud.health(group, None, thorough=True)
    ready = bool(health.serving or not group.size)
    if problem := ailment(health._replace(alarm=""), group.size):
        job.failure = Failure(Blame.IMAGE, problem)
    elif late and not ready:
        job.failure = Failure(Blame.IMAGE, "The update ended, but no instance is healthy")
    return ready or bool(job.failure)


def _close(fleet: Fleet, member: Member, job: Job, progress: Progress) -> None:
    """Records are stored before the job is dropped, so all of this may be repeated."""
    del fleet.control.jobs[member.key]
    record, succeeded = member.record, progress.state is State.ENDED and not job.failure
    in_effect = succeeded or releases_of(member.launches) == releases_of(job.images)
    for template, version in progress.wrote.items():
        earlier = [written for written in record.wrote[template] if written != version]
        record.wrote[template] = [version] if in_effect else earlier
    brought = tuple(job.releases) if job.work in (Work.ROLL, Work.ROLL_BACK) else ()
    if succeeded and brought and releases_of(member.launches) != releases_of(job.images):
        fleet.note("superseded", f"Someone gave it {labels(member.launches)} before it was verified.", member)
    elif succeeded:
        fleet.note("finished", _DONE[job.work].format(images=labels(job.images)), member, images=brought)
    if job.work is not Work.RETAG and progress.state is not State.MISSING:
        # The instances that it watched have been replaced.
        record.soak = None
    if job.work in (Work.REFRESH, Work.RETAG):
        if succeeded and job.tags and member.fingerprint == job.applies:
            settle_tags(member)
        return
    record.runs = job.images if in_effect else job.before or record.runs
    if job.work is Work.ROLL_BACK:
        if succeeded and job.images in record.past:
            record.past = record.past[: record.past.index(job.images)]
    elif progress.state is not State.MISSING or member.releases & set(job.releases):
        if releases_of(job.before) != releases_of(job.images):
            member.remember(job.before)
        if succeeded and (rolled := member.running.intersection(job.releases)):
            record.soak = Soak(sorted(member.running), fleet.now, sorted(rolled))
