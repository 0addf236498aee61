"""When a wave promotes its release, and which stage it is in until then."""

from msgspec import structs

from rollwright.model.control import PROMOTIONS_KEPT, Stage
from rollwright.model.evidence import Priority
from rollwright.model.images import Release
from rollwright.model.operations import Failure
from rollwright.model.phases import Soaked, Soaking
from rollwright.model.reasons import Action, Decision, Reason, hold
from rollwright.planner.canary import is_at_work
from rollwright.planner.checks import missing_checks
from rollwright.planner.failures import Failed, apply_failures
from rollwright.planner.group_view import GroupView
from rollwright.planner.relation import is_behind, is_needed
from rollwright.planner.second_tries import trying_again
from rollwright.planner.soaking import end_soak_if_unneeded, examine, fail_soak
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.values import capitalised


def advance_waves(view: View) -> bool:
    """Promote what is ready. Returns whether a promotion or a failure has changed whose turn it is."""
    ready, failures = [], list[Failed]()
    for wave in view.waves:
        if not (release := wave.release) or wave.state.done:
            continue
        if not is_through(view, wave, release):
            _forget_last_looks(wave, release)
            continue
        well = [take_last_look(view, group, release, failures) for group in wave.groups]
        if all(well):
            ready.append((wave, release))
    apply_failures(view, failures)
    for wave, release in () if failures else ready:
        promote(view, wave, release)
    return bool(failures or ready)


def is_through(view: View, wave: WaveView, release: Release) -> bool:
    """The release is proven, and every group that can have it has soaked."""
    busy = (is_at_work(group, release.id) or _is_waiting(view, group, release) for group in wave.groups)
    is_in_doubt = release.id in view.control.suspects or view.failing_on(release.id)
    return wave.state.proven and not (is_in_doubt or missing_checks(wave) or any(busy))


def take_last_look(view: View, group: GroupView, release: Release, failures: list[Failed]) -> bool:
    """Whether the group lets its wave promote. Its soak may be long past, and a listing can miss a fault."""
    soak = group.phase
    if not isinstance(soak, Soaked) or release.id not in soak.rolled or release.id in soak.confirmed:
        return True
    if group.is_held:
        return True
    if group.absent:
        view.look_wider |= group.was_skipped
        return not group.was_skipped
    found = None if group.examined else examine(view, group, soak, Priority.PROOF, thorough=True)
    if isinstance(found, Failure):
        failures += fail_soak(view, group, soak, found)
    elif isinstance(found, Decision):
        if found.reason is Reason.ERROR:
            group.decision, group.in_doubt = found, True
        # A group whose health can never be read is held, and stops no other.
        return found.action is Action.HOLD
    elif isinstance(group.phase, Soaking):
        # A failure has lengthened its soak.
        return False
    else:
        group.move(structs.replace(soak, confirmed=(*soak.confirmed, release.id)))
    return not found


def set_stage(view: View, wave: WaveView) -> None:
    state, release = wave.state, wave.release
    if not release or state.done:
        state.stage = Stage.DONE if release else Stage.WAITING
        return
    working = [group for group in wave.groups if is_at_work(group, release.id)]
    waiting = [group for group in wave.groups if _is_waiting(view, group, release)]
    is_suspected = release.id in view.control.suspects
    if is_suspected and (again := trying_again(view, release.id)):
        working.append(again)
    if is_suspected and not (working or waiting):
        state.stage = Stage.BLOCKED
    elif any(_waits_for(g, Reason.NEEDS_APPROVAL) and (state.proven or g.can_prove(wave)) for g in waiting):
        state.stage = Stage.APPROVAL
    elif missing_checks(wave):
        state.stage = Stage.CHECK
    elif state.proven:
        state.stage = Stage.ROLLING if waiting or any(g.operation for g in working) else Stage.SOAKING
    elif not (working or is_needed(view, wave) or any(group.is_all_spared for group in wave.groups)):
        state.stage = Stage.DONE
    elif state.canary or working:
        state.stage = Stage.CANARY
    elif any(group.can_prove(wave) or group.absent for group in waiting):
        state.stage = Stage.WAITING
    else:
        state.stage = Stage.BLOCKED
        _hold_for_lack_of_proof(view, wave, waiting)


def promote(view: View, wave: WaveView, release: Release) -> None:
    earlier = (each for each in wave.state.promoted if each != release.id)
    wave.state.promoted = (*earlier, release.id)[-PROMOTIONS_KEPT:]
    if not wave.later:
        view.control.tracks[wave.track].told_of_loss = False
    view.promotions.add((wave, release.id))
    detail = f"{capitalised(wave.label)} promoted {release.label}."
    view.note("promoted", detail, wave.channel, images=(release.id,), wave=wave.number)
    for group in wave.groups:
        end_soak_if_unneeded(group)


def _forget_last_looks(wave: WaveView, release: Release) -> None:
    """The wave has more to do, so its groups' health has to be read again before it promotes."""
    for group in wave.groups:
        if isinstance(soak := group.phase, Soaked) and release.id in soak.confirmed:
            group.move(structs.replace(soak, confirmed=tuple(r for r in soak.confirmed if r != release.id)))


def _is_waiting(view: View, group: GroupView, release: Release) -> bool:
    """It lacks the release, and can still get it."""
    free = group.can_go_on and group.key not in view.control.pins and not group.is_held
    return free and is_behind(view, group, release)


def _waits_for(group: GroupView, *reasons: Reason) -> bool:
    return group.decision is not None and group.decision.reason in reasons


def _hold_for_lack_of_proof(view: View, wave: WaveView, empty: list[GroupView]) -> None:
    approve = view.approval(wave)
    detail = f"No group in {wave.title} can test the image. To continue untested, run: {approve}"
    for group in empty:
        if _waits_for(group, Reason.CANARY_FIRST, Reason.NEEDS_APPROVAL):
            group.decision = hold(Reason.NO_PROOF, detail)
