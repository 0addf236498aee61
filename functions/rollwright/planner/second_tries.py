"""Images that are in doubt: undoing the update that raised the doubt, and trying once more."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from msgspec import structs

from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.health import GroupHealth
from rollwright.model.images import Image
from rollwright.model.operations import Failure, Operation
from rollwright.model.reasons import Decision, Reason, wait
from rollwright.model.trials import Suspicion, Trial
from rollwright.planner.canary import is_at_work
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import illness, new_and_old, tally
from rollwright.planner.holds import newer_release_is_due
from rollwright.planner.illness import note_illness, usual_share
from rollwright.planner.noting import of_verdict
from rollwright.planner.proposals import Proposal, Starts
from rollwright.planner.view import View
from rollwright.planner.way_back import whereabouts

_LONGEST_STEP = timedelta(hours=6)
"""The limit on a second try's step. A failure that took longer to show is left to the soak."""
_WELL_FOR = timedelta(minutes=15)
_LONGEST_OUTAGE = timedelta(hours=12)
_NOT_ITS_TURN = (Reason.CANARY_FIRST, Reason.NEEDS_APPROVAL, Reason.NEEDS_CHECK)


def has_a_try_left(group: GroupView, releases: Collection[str]) -> bool:
    """An image that came through its second try may be suspected once more, as in what may be an outage."""
    trial = group.trial_on(releases)
    if not (trial and trial.second_try):
        return True
    return trial.is_cleared and not trial.second_try.is_repeated


def suspect(
    view: View, group: GroupView, images: Sequence[Image], failure: Failure, operation: Operation | None
) -> str:
    """Returns the sentence for the group's hold."""
    releases = tuple(sorted(image.release for image in images))
    earlier = group.trial_on(releases)
    is_repeated = bool(earlier and earlier.second_try)
    names, how_often = " and ".join(image.label for image in images), "again" if is_repeated else "once"
    title = f"{names} failed {how_often} on {view.name(group)}"
    cause = f"{title}: {failure.detail}"
    extra_warmup = max(failure.extra_warmup, earlier.extra_warmup if earlier else timedelta())
    was_slow = bool(failure.extra_warmup) and not (earlier and (earlier.failed or earlier.extra_warmup))
    took = min(failure.took, _LONGEST_STEP)
    suspicion = Suspicion(group.key, failure.detail, took, extra_warmup, was_slow, is_repeated)
    group.trial = Trial(
        releases, view.now, powers_off=bool(earlier and earlier.powers_off), second_try=suspicion
    )
    is_news = not view.control.suspects.keys() >= set(releases)
    for release in releases:
        view.control.suspects.setdefault(release, suspicion)
    view.note("suspected", cause, group, operation, **of_verdict(view, group, releases, operation))
    outcome = (
        "The update is rolled back and tried once more. No other group gets the image before that second try."
    )
    if is_news:
        commands = view.command("status", group), view.command("pause", group.record.channel)
        body = f"{failure.detail}\n\n{whereabouts(view, group, releases)} {outcome}"
        view.tell("suspected", title, body, *commands, about=group, images=images)
    return f"{cause} {outcome}"


def give_no_verdict(
    view: View, group: GroupView, releases: Sequence[str], evidence: str, operation: Operation | None
) -> str:
    """The old instances fail too. Returns the sentence for the group's hold."""
    for release in releases:
        if (suspicion := view.control.suspects.get(release)) and suspicion.group == group.key:
            del view.control.suspects[release]
    group.trial = Trial(tuple(releases), view.now, ill=group.trial.ill if group.trial else 0)
    outcome = (
        "The image is not blamed. The update is rolled back, and tried again when the group is healthy. If "
        "its instances fail the load balancer's check by design, set `ignore_load_balancer` in the policy."
    )
    view.note("inconclusive", evidence, group, operation, **of_verdict(view, group, releases, operation))
    title = f"{view.name(group)} fails on its old image too"
    body = f"{evidence}\n\n{whereabouts(view, group, releases)} {outcome}"
    images = (view.image_of(group.record.channel, release) for release in releases)
    view.tell("inconclusive", title, body, view.command("status", group), about=group, images=images)
    return f"The group fails on its old image too. {evidence} {outcome}"


def sits_out_an_outage(view: View, group: GroupView) -> bool:
    """Whether a rollback goes on although the old image fails too. Not once a newer image is due."""
    if not (group.avoids and group.is_to_be_tried_again):
        return False
    is_recent = not group.trial or view.now - group.trial.began < _LONGEST_OUTAGE
    return is_recent and not newer_release_is_due(view, group, group.avoids)


def lift_hold_once_well(view: View, group: GroupView) -> None:
    """For a group that is back from an update which is to be tried again."""
    avoids = group.avoids
    assert avoids
    began = group.trial.began if group.trial else view.now - _WELL_FOR
    is_inconclusive = avoids.reason == Reason.INCONCLUSIVE
    if is_inconclusive and view.now - began < _WELL_FOR:
        return
    read = ReadHealth(group.key, Priority.PROOF, view.now - _WELL_FOR if is_inconclusive else None)
    if isinstance(health := view.read(read, GroupHealth), Decision):
        return
    own = new_and_old(health, {image.release for image in group.listed.launches})[0]
    counted, size = tally(own, health.time, read.since), group.listed.size
    if is_inconclusive:
        note_illness(view, group, counted)
    if not (problem := illness(health, counted, size, usual_share(view, group))):
        if counted.serving or not own:
            group.hold = None
    elif not is_inconclusive:
        detail = give_no_verdict(view, group, avoids.releases, f"After the rollback: {problem}", None)
        group.hold = structs.replace(avoids, reason=Reason.INCONCLUSIVE, detail=detail)


def first_try(view: View, group: GroupView, releases: Sequence[str]) -> Suspicion | None:
    """What an earlier try of these releases showed, if a roll to them would be the second."""
    if (trial := group.trial_on(releases)) and trial.second_try:
        return trial.second_try
    suspects = view.control.suspects if group.key not in view.control.pins else {}
    return next((suspects[release] for release in releases if release in suspects), None)


def trying_again(view: View, release: str) -> GroupView | None:
    """The group that makes a suspected release's second try, or is about to."""
    group = view.groups.get(view.control.suspects[release].group)
    if not group or is_at_work(group, release) or (group.operation and release in group.must_leave):
        return group
    if not group.decision and group.is_to_be_tried_again and release in group.must_leave:
        # The group's rollback has yet to be proposed in this pass.
        return group
    decision, is_due = group.decision, any(each.id == release for each in group.due.values())
    can = group.can_go_on and decision and decision.reason not in _NOT_ITS_TURN
    return group if can and (is_due or group.absent or group.is_to_be_tried_again) else None


def its_image_is_in_no_doubt(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    """A gate. If the group that failed cannot make the second try, the next in line makes it."""
    group = proposal.group
    for image in proposal.operation.images.values() if group.key not in view.control.pins else ():
        if (release := image.release) not in proposal.operation.releases:
            continue
        if release in view.control.suspects:
            other = starts.second_tries.get(release) or trying_again(view, release)
            if other and other is not group:
                detail = (
                    f"{image.label} has failed once. The group waits for the second try, on "
                    f"{view.name(other)}."
                )
                return wait(Reason.SECOND_TRY, detail)
        elif failing := view.failing_on(release):
            remedy = f"If the image is not the cause, run: {view.command('retry', failing[0])}"
            return wait(
                Reason.FAILING,
                f"The group waits, since {image.label} has been failing on {view.names(failing)}. {remedy}",
            )
    return None


def forget_old_suspicions(view: View) -> None:
    wanted = {wave.release for track in view.control.tracks.values() for wave in track.waves.values()}
    for doubts in view.control.suspects, view.control.left_failing:
        for release in doubts.keys() - wanted:
            del doubts[release]
