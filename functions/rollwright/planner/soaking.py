"""The phases of a proof: Soaking and Soaked. Healthy instances prove an image, whoever put them there."""

from datetime import timedelta

from msgspec import structs

from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.health import GroupHealth
from rollwright.model.images import labels
from rollwright.model.operations import Blame, Failure
from rollwright.model.phases import IDLE, Soaked, Soaking
from rollwright.model.reasons import Decision, Reason, wait
from rollwright.planner.control_groups import SAME_MINUTES, older_groups
from rollwright.planner.failures import Failed
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import is_proof, new_and_old
from rollwright.planner.patience import TO_OUTLAST
from rollwright.planner.relation import is_needed
from rollwright.planner.trials import clear_suspicion, judge_look, oldest_serving, take_look, trial_of
from rollwright.planner.view import View
from rollwright.planner.watching import go_back, is_being_found_out, is_its_turn, mark_failing, watch
from rollwright.planner.wave_view import WaveView
from rollwright.planner.weighing import Look
from rollwright.policy.values import spoken

_LENGTHENED_BY_AT_MOST = timedelta(hours=1)


def watch_soak(
    view: View, group: GroupView, soak: Soaking | Soaked, failures: list[Failed]
) -> Decision | None:
    """Read the group's health thoroughly in its soak, then less often until promotion, unless a canary.

    It returns a decision only if the group's health cannot be read.
    """
    # With other images among its instances, someone else is at work, and its health proves nothing.
    watched = set() if group.is_mixed else group.running
    watched = watched.difference(group.avoids.releases if group.avoids else ())
    releases, rolled = (tuple(r for r in each if r in watched) for each in (soak.releases, soak.rolled))
    group.move(soak := structs.replace(soak, releases=releases, rolled=rolled))

    waves = _awaiting(group, soak)
    is_canary, is_over = any(wave.state.canary == group.key for wave in waves), isinstance(soak, Soaked)
    if not (waves if is_over else soak.rolled or is_canary):
        group.move(IDLE)
        return None
    if (trial := group.trial) and trial.failing:
        watch(view, group, failures)
        return None
    matters = bool(soak.rolled) or any(is_needed(view, wave) for wave in waves)
    priority = Priority.PROOF if is_canary or _is_due(view, group, soak) else Priority.SOAK
    closely = is_canary or not is_over or is_its_turn(view, group, soak.since)
    found = examine(view, group, soak, priority, thorough=matters and closely)
    if isinstance(found, Failure) and matters:
        failures += fail_soak(view, group, soak, found)
    elif isinstance(found, Failure):
        group.move(IDLE)
    if not matters:
        # No group needs its proof, and Rollwright did not give it the image.
        group.trial = trial
    _wake_when_due(view, group)
    return found if isinstance(found, Decision) and found.reason is Reason.ERROR else None


def examine(
    view: View, group: GroupView, soak: Soaking | Soaked, priority: Priority, *, thorough: bool
) -> Failure | Decision | None:
    """How the group fails, or why that cannot be told. If it is well and its time is up, it has soaked."""
    is_over = isinstance(soak, Soaked)
    since = max(soak.since, view.now - SAME_MINUTES) if is_over else soak.since
    if isinstance(
        health := view.read(ReadHealth(group.key, priority, since, thorough), GroupHealth), Decision
    ):
        return health
    if not thorough and any(instance.signals for instance in health.instances):
        # A listing does not tell why an instance is unhealthy.
        return examine(view, group, soak, priority, thorough=True)
    group.examined = thorough
    trial = trial_of(view, group, soak.rolled or soak.releases, soak.since)
    new, old = new_and_old(health, soak.releases)
    trial, look = take_look(trial, structs.replace(health, instances=tuple(new)), old, since)
    if failure := judge_look(view, group, trial, look._replace(has_soaked=is_over)):
        if not old:
            # The group has no old instance left to compare with, so other groups stand in.
            control = older_groups(view, group, trial)
            blame = Blame.INCONCLUSIVE if control.are_ill else failure.blame
            may_be_an_outage = not (control.are_well or look.alarm) and 2 * look.new.down > len(new)
            if blame is Blame.IMAGE and may_be_an_outage:
                blame = Blame.SUSPECTED
            failure = structs.replace(
                failure, blame=blame, detail=f"{failure.detail} {control.words}".strip()
            )
        return structs.replace(
            failure, detail=f"{'After' if is_over else 'During'} the soak: {failure.detail}"
        )
    if trial.failed and _is_lengthened(view, group, soak, look):
        group.move(Soaking(soak.releases, soak.since, soak.rolled))
    elif _is_due(view, group, soak) and is_proof(look.new, len(new), soak.since, trial.usual):
        group.move(Soaked(soak.releases, soak.since, soak.rolled))
        clear_suspicion(view, group)
    return None


def fail_soak(view: View, group: GroupView, soak: Soaking | Soaked, failure: Failure) -> list[Failed]:
    """In what may be an outage, one group goes back to find out, and the others stay as they are."""
    releases, shared = soak.rolled or soak.releases, failure.blame is Blame.INCONCLUSIVE
    may_wait = failure.blame is Blame.SUSPECTED and is_being_found_out(view, group, releases)
    if (shared or may_wait) and not view.control.quarantine.keys() & releases:
        group.move(Soaking(soak.releases, soak.since, soak.rolled))
        mark_failing(view, group, failure.detail, shared=shared)
        return []
    return [go_back(view, group, releases, failure)]


def end_soak_if_unneeded(group: GroupView) -> None:
    if isinstance(group.phase, Soaked) and not _awaiting(group, group.phase):
        group.move(IDLE)


def soak_in_progress(view: View, group: GroupView) -> Decision | None:
    """Set during the soak that follows a roll."""
    soak = group.soak
    if not isinstance(soak, Soaking) or not soak.rolled:
        return None
    left = _time_left(view, group, soak)
    end = (
        f"for another {spoken(left)}" if left > timedelta() else "until its instances are seen to be healthy"
    )
    trial = group.trial
    why = (
        f" The soak is longer, since {len(trial.failed)} of {trial.ran} instances failed."
        if trial and trial.failed
        else ""
    )
    return wait(Reason.SOAKING, f"The group runs {labels(group.launches)}, and soaks {end}.{why}")


def _time_left(view: View, group: GroupView, soak: Soaking) -> timedelta:
    return soak.since + soak_time(view, group) - view.now


def _wake_when_due(view: View, group: GroupView) -> None:
    """Waiting for the next sweep could double the short soak of an expedited image."""
    if isinstance(soak := group.soak, Soaking) and view.is_expedited(group, soak.rolled):
        left = _time_left(view, group, soak)
        if left > timedelta():
            view.wake_in(left + timedelta(seconds=1))


def _usual_soak(view: View, group: GroupView) -> timedelta:
    soak = group.soak
    assert soak
    releases = soak.rolled or [wave.state.release for wave in _awaiting(group, soak)]
    return view.wave_policy(group, releases).soak


def soak_time(view: View, group: GroupView) -> timedelta:
    """After a failure, every instance has to live past the age at which that one failed."""
    time = _usual_soak(view, group)
    trial = group.trial
    if trial and trial.failed:
        time = min(max(2 * time, trial.took + TO_OUTLAST), time + _LENGTHENED_BY_AT_MOST)
    return max(time, trial.second_try.took + TO_OUTLAST) if trial and trial.second_try else time


def _is_lengthened(view: View, group: GroupView, soak: Soaking | Soaked, look: Look) -> bool:
    """If only replacements are left, they may fail at the same age, so one of them has to outlive it."""
    assert group.trial
    soaked, trial = view.now - soak.since, group.trial
    is_outlived = oldest_serving(look, trial.began) >= trial.took + TO_OUTLAST
    has_time = soaked < _usual_soak(view, group) + _LENGTHENED_BY_AT_MOST
    return soaked < soak_time(view, group) or (has_time and not is_outlived)


def _is_due(view: View, group: GroupView, soak: Soaking | Soaked) -> bool:
    return isinstance(soak, Soaking) and view.now - soak.since >= soak_time(view, group)


def _awaiting(group: GroupView, soak: Soaking | Soaked) -> list[WaveView]:
    """The waves that have yet to promote what the group soaks."""
    return [wave for wave in group.waves if wave.state.release in soak.releases and not wave.state.done]
