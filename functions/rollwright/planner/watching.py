"""The watch over a group for a day after it has taken an image, and groups that are failing."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from zlib import crc32

from msgspec import structs

from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.groups import InstanceState
from rollwright.model.health import GroupHealth
from rollwright.model.images import labels
from rollwright.model.operations import Blame, Failure
from rollwright.model.phases import IDLE, Soak, Soaking
from rollwright.model.reasons import Decision, Reason, hold
from rollwright.model.trials import Failing, Trial
from rollwright.planner.announcements import tell_of_groups
from rollwright.planner.control_groups import SAME_MINUTES, OlderGroups, older_groups
from rollwright.planner.failures import Failed
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import Tally, a_tenth, failed_checks, firing_alarm, new_and_old
from rollwright.planner.trials import tally_in
from rollwright.planner.view import View
from rollwright.planner.weighing import Count, is_far_beyond_chance

_WATCHED_FOR, _READ_EVERY = timedelta(days=1), timedelta(minutes=20)
_KEEPS_FAILING = timedelta(minutes=5)
"""A shorter spell may be an outage that was over before the groups on older images were read."""
_A_SOAK_WAITS = timedelta(hours=1)


def watch(view: View, group: GroupView, failures: list[Failed]) -> None:
    """For an idle group, or one that is failing in its soak."""
    trial = group.trial
    if not trial or not trial.taken:
        return
    is_over = trial.ran and view.now - trial.taken >= _WATCHED_FOR and not trial.failing
    if is_over or group.must_leave or not any(i.release in trial.releases for i in group.listed.launches):
        end_watch(view, group)
    elif not trial.ran:
        _soak_first_launches(view, group, trial)
    elif trial.failing or is_its_turn(view, group, trial.taken):
        _look(view, group, trial, failures)


def end_watch(view: View, group: GroupView) -> None:
    """End the group's trial. If it was failing on the image, that image still reaches no further group."""
    trial, group.trial = group.trial, None
    if trial and trial.failing and not trial.failing.shared:
        for release in set(trial.releases) - view.control.quarantine.keys():
            view.control.left_failing[release] = group.key


def mark_failing(view: View, group: GroupView, detail: str, *, shared: bool) -> None:
    assert group.trial
    failing = Failing(view.now, detail, shared)
    taken, spells = group.trial.taken or view.now, group.trial.spells + (not shared)
    group.trial = structs.replace(group.trial, failing=failing, taken=taken, spells=spells)
    view.note("inconclusive" if shared else "failing", detail, group, images=group.trial.releases)
    view.newly_failing.append(group)


def go_back(view: View, group: GroupView, releases: Sequence[str], failure: Failure) -> Failed:
    view.failed_just_now[group.key] = set(releases)
    group.move(IDLE)
    return Failed(
        group, failure, images=[image for image in group.launches.values() if image.release in releases]
    )


def is_being_found_out(
    view: View, group: GroupView, releases: Sequence[str], *, may_be_an_outage: bool = True
) -> bool:
    """Another group has gone back from the image, and so shows whether the old one does any better.

    One that was ill before its update shows nothing.
    """
    keys = {each.group for release, each in view.control.suspects.items() if release in releases}
    keys |= {key for key, failed in view.failed_just_now.items() if failed.intersection(releases)}
    inconclusive = view.inconclusive_on(releases) if may_be_an_outage else ()
    keys |= {other.key for other in inconclusive if not (other.trial and other.trial.ill)}
    return bool(keys - {group.key})


def failing_decision(view: View, group: GroupView) -> Decision | None:
    if not (failing := group.trial and group.trial.failing):
        return None
    cause = (
        f"The group is failing on {labels(group.launches)}, which reaches no further group. {failing.detail}"
    )
    if failing.shared:
        return hold(
            Reason.INCONCLUSIVE,
            f"{cause} The image is not blamed, and the rollout continues when the group is healthy.",
        )
    assert group.trial
    rollback = view.command(
        "rollback", group, image=view.image_of(group.record.channel, group.trial.releases[0])
    )
    return hold(Reason.FAILING, f"{cause} Publish a fix, or run: {rollback}")


def tell_of_failing(view: View) -> None:
    tell_of_groups(view, "failing", view.newly_failing, "is failing", "are failing")


def is_its_turn(view: View, group: GroupView, since: datetime) -> bool:
    """Whether this sweep reads the group. The clock picks each sweep's share, so nothing is stored."""
    if not (sweep := view.snapshot.sweep):
        return False
    turn = int((view.now - since).total_seconds()) // sweep + crc32(group.key.encode())
    return not turn % max(1, int(_READ_EVERY.total_seconds()) // sweep)


def _soak_first_launches(view: View, group: GroupView, trial: Trial) -> None:
    """The group was empty, or its instances were spared, so none has run the image until now."""
    are_up = (InstanceState.HEALTHY, InstanceState.UNHEALTHY)
    up = {instance.image.release for instance in group.listed.instances if instance.state in are_up}
    if (rolled := tuple(sorted(group.running.intersection(up, trial.releases)))) and not group.is_mixed:
        ran = group.instances_on(rolled)
        group.trial = structs.replace(trial, began=view.now - SAME_MINUTES, taken=view.now, ran=ran)
        group.move(Soaking(tuple(sorted(group.running)), view.now, rolled))


def _look(view: View, group: GroupView, trial: Trial, failures: list[Failed]) -> None:
    assert trial.taken
    since = max(trial.taken, view.now - SAME_MINUTES)
    read = ReadHealth(group.key, Priority.PROOF if trial.failing else Priority.SOAK, since)
    if isinstance(health := view.read(read, GroupHealth), Decision):
        return
    new = tally_in(trial, new_and_old(health, trial.releases)[0], health.time, since)
    is_known_bad = bool(view.control.quarantine.keys() & trial.releases)
    size = len(new.serving) + len(new.undecided) + new.down
    allowed = max(a_tenth(size) if is_known_bad else size // 2, round(trial.usual * size) + a_tenth(size))
    failed = sum(each.times for each in new.failing)
    is_many = failed > allowed or is_far_beyond_chance(Count(failed, size), trial.usual)
    # A soak fails on fewer instances than the watch does, and must not begin again only to fail again.
    is_still_down = bool(group.soak) and new.down > a_tenth(size) + round(trial.usual * size)
    is_failing = is_still_down or (is_many and (failed > 1 or new.down))
    if not (problem := firing_alarm(health) or (failed_checks(new, size) if is_failing else "")):
        if trial.failing and _has_recovered(view, group, trial, new):
            _recover(view, group, trial)
        return

    control = older_groups(view, group, trial)
    evidence = f"{problem} {control.words}".strip()
    if is_known_bad:
        view.newly_failing += [] if trial.failing else [group]
        failures.append(go_back(view, group, trial.releases, Failure(Blame.IMAGE, evidence)))
    elif not trial.failing:
        mark_failing(view, group, evidence, shared=control.are_ill)
    elif _has_to_find_out(view, group, trial, control):
        took = min((each.took(trial.began) for each in new.failing), default=timedelta())
        suspicion = Failure(Blame.SUSPECTED, evidence, trial.took or took)
        failures.append(go_back(view, group, trial.releases, suspicion))
    elif control.are_well if trial.failing.shared else control.are_ill:
        # An outage has begun or ended. Only what fails from now on can tell against the image.
        group.trial = structs.replace(trial, failing=Failing(view.now, evidence, control.are_ill))
    elif (
        control.are_well
        and (others := _others_that_fail(view, group, trial))
        and _keeps_failing(view, trial.failing, new, health)
    ):
        failure = Failure(Blame.IMAGE, f"The image fails in {view.names(others)} too. {evidence}")
        failures.append(go_back(view, group, trial.releases, failure))


def _has_to_find_out(view: View, group: GroupView, trial: Trial, control: OlderGroups) -> bool:
    """Whether the group rolls back, to see if the old image does any better."""
    assert trial.failing
    # The other groups may be ill for reasons of their own, and the wave cannot wait for ever.
    has_waited = bool(group.soak) and view.now - trial.failing.since >= _A_SOAK_WAITS
    if not (has_waited or (trial.spells > 1 and control.are_well)):
        return False
    return not is_being_found_out(view, group, trial.releases, may_be_an_outage=not control.are_well)


def _has_recovered(view: View, group: GroupView, trial: Trial, new: Tally) -> bool:
    """Instances that fail with age are replaced by ones that serve, so a second recovery has to last."""
    assert trial.failing
    if trial.failing.shared:
        return bool(new.serving) or not group.listed.size
    return bool(new.serving) and (trial.spells < 2 or view.now - trial.failing.since >= _WATCHED_FOR)


def _keeps_failing(view: View, failing: Failing, new: Tally, health: GroupHealth) -> bool:
    times = (view.now if each.is_down else each.time for each in new.failing)
    latest = view.now if health.alarms else max(times)
    return latest - failing.since >= _KEEPS_FAILING


def _others_that_fail(view: View, group: GroupView, trial: Trial) -> list[GroupView]:
    """They are failing on the image, or have gone back from it for a second try."""
    trying = {each.group for release, each in view.control.suspects.items() if release in trial.releases}
    return [
        other
        for other in view.groups.values()
        if other is not group and (its := other.trial_on(trial.releases))
        if its.failing or other.key in trying
    ]


def _recover(view: View, group: GroupView, trial: Trial) -> None:
    """What failed meanwhile was not shown to be the image's fault, so a soak begins again without it."""
    group.trial = structs.replace(trial, failing=None, failed={}, last_failure=None, took=timedelta())
    view.note("recovered", "The group's instances are healthy again.", group, images=trial.releases)
    if isinstance(soak := group.phase, Soak):
        group.move(Soaking(soak.releases, view.now, soak.rolled))
