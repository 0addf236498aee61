"""Which group proves a release for its wave."""

from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.groups import InstanceState
from rollwright.model.health import GroupHealth
from rollwright.model.operations import Kind
from rollwright.model.phases import Soaked, Soaking, Stopping
from rollwright.model.reasons import Action, Decision, Reason
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import illness, tally
from rollwright.planner.relation import is_needed
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView

_CANDIDATES_READ = 3


def find_proof(view: View, wave: WaveView) -> None:
    """Keep the canary while it updates or soaks. Without one, find a group that already runs the image."""
    state = wave.state
    if not wave.release or state.done:
        return
    if not state.proven:
        canary = serving_canary(view, wave) or _existing_proof(view, wave, wave.release.id)
        state.canary = canary.key if canary else ""
        soak = canary and canary.phase
        state.proven = isinstance(soak, Soaked) and state.release in soak.releases
    elif not serving_canary(view, wave):
        # The canary is watched closely until the wave promotes. If it is lost, the first to soak stands in.
        soaked = [
            (group.soak.since, group.key)
            for group in wave.groups
            if isinstance(group.soak, Soaked) and state.release in group.soak.rolled
            if not (group.absent or group.is_held)
        ]
        state.canary = min(soaked)[1] if soaked else state.canary


def canary_order(view: View, group: GroupView) -> tuple[bool, bool, bool, bool, bool, int, str]:
    """Best first: instances to replace, none protected, a sound image, a signal, a way back, small size."""
    listed = group.listed
    doubtful = bool(group.releases & view.control.quarantine.keys())
    irreversible = bool(listed.image_parameter) or not listed.reversible
    proves_nothing = not listed.size or all(instance.spared for instance in listed.instances)
    at_work = any(instance.protected for instance in listed.instances)
    return proves_nothing, at_work, doubtful, not listed.has_signal, irreversible, listed.size, group.key


def is_at_work(group: GroupView, release: str) -> bool:
    """Whether the group is rolling to the release or soaking on it, and has not long been unreachable."""
    if group.absent and group.absent.action is Action.HOLD:
        return False
    operation, soak = group.operation, group.soak
    if operation and operation.kind is Kind.ROLL and release in operation.releases:
        # Others may go on once the group is known to be at fault.
        return not isinstance(group.phase, Stopping)
    return isinstance(soak, Soaking) and release in soak.rolled and not group.is_held


def serving_canary(view: View, wave: WaveView) -> GroupView | None:
    """The wave's canary, while it can still prove the release."""
    canary, release = view.groups.get(wave.state.canary), wave.state.release
    if not canary or wave not in canary.waves:
        return None
    lost = canary.absent and canary.absent.reason is Reason.UNREACHABLE
    watched = canary.soak and release in canary.soak.releases and not canary.is_held and not lost
    return canary if watched or is_at_work(canary, release) else None


def _existing_proof(view: View, wave: WaveView, release: str) -> GroupView | None:
    """A healthy group that runs the release already. It begins a soak, as a canary would."""
    able = [group for group in wave.groups if release in group.running and _can_be_watched(view, group)]
    for group in sorted(able, key=lambda each: canary_order(view, each))[:_CANDIDATES_READ]:
        soak = group.soak
        if isinstance(soak, Soaking) and release in soak.releases:
            return group
        read = ReadHealth(group.key, Priority.PROOF, thorough=is_needed(view, wave))
        if isinstance(health := view.read(read, GroupHealth), Decision):
            if health.reason is Reason.DEFERRED:
                # No other group is rolled as the canary until this one's health is known.
                return group
            continue
        counted = tally(health.instances, health.time)
        if counted.serving and not illness(health, counted, group.listed.size):
            fields = tuple(sorted(group.running)), view.now, soak.rolled if soak else ()
            group.move(Soaking(*fields))
            if not view.wave_policy(group, [release]).soak:
                group.move(Soaked(*fields))
            return group
    return None


def _can_be_watched(view: View, group: GroupView) -> bool:
    settings, listed = group.settings, group.listed
    return (
        not (group.is_mixed or group.operation or group.is_held or listed.blocker)
        and not (group.trial and group.trial.failing)
        and not (settings.paused or settings.problem or group.key in view.control.pauses)
        and any(instance.state is InstanceState.HEALTHY for instance in listed.instances)
    )
