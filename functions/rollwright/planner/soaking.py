"""The phases of a proof: Soaking and Soaked. Healthy instances prove an image, whoever put them there."""

from datetime import timedelta

from msgspec import structs

from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.health import GroupHealth
from rollwright.model.images import labels
from rollwright.model.operations import Failure
from rollwright.model.phases import IDLE, Soaked, Soaking
from rollwright.model.reasons import Decision, Reason, wait
from rollwright.planner.blame import judge_soak
from rollwright.planner.failures import Failed
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import is_proof, tally
from rollwright.planner.relation import is_needed
from rollwright.planner.view import View, WaveView
from rollwright.policy.values import spoken

_LATELY = timedelta(minutes=30)
"""After its soak, instances that were replaced for ill health count for this long."""


def watch_soak(
    view: View, group: GroupView, soak: Soaking | Soaked, failures: list[Failed]
) -> Decision | None:
    """Closely during its own soak, and from the listing alone until its wave promotes. A canary, closely.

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
    matters = bool(soak.rolled) or any(is_needed(view, wave) for wave in waves)
    priority = Priority.PROOF if is_canary or _is_due(view, group, soak) else Priority.SOAK
    found = examine(view, group, soak, priority, thorough=matters and (is_canary or not is_over))
    if isinstance(found, Failure) and matters:
        failures.append(fail_soak(group, soak, found))
    elif isinstance(found, Failure):
        group.move(IDLE)
    return found if isinstance(found, Decision) and found.reason is Reason.ERROR else None


def examine(
    view: View, group: GroupView, soak: Soaking | Soaked, priority: Priority, *, thorough: bool
) -> Failure | Decision | None:
    """How the group fails, or why that cannot be told. If it is well and its time is up, it has soaked."""
    is_over, size = isinstance(soak, Soaked), group.listed.size
    since = max(soak.since, view.now - _LATELY) if is_over else soak.since
    if isinstance(
        health := view.read(ReadHealth(group.key, priority, since, thorough), GroupHealth), Decision
    ):
        return health
    group.examined = thorough
    if failure := judge_soak(health, size, since, is_over=is_over):
        return failure
    if _is_due(view, group, soak) and is_proof(tally(health.instances, health.time, since), size, since):
        group.move(Soaked(soak.releases, soak.since, soak.rolled))
    return None


def fail_soak(group: GroupView, soak: Soaking | Soaked, failure: Failure) -> Failed:
    group.move(IDLE)
    images = [image for image in group.launches.values() if image.release in (soak.rolled or soak.releases)]
    return Failed(group, failure, images=images)


def end_soak_if_unneeded(group: GroupView) -> None:
    if isinstance(group.phase, Soaked) and not _awaiting(group, group.phase):
        group.move(IDLE)


def soak_in_progress(view: View, group: GroupView) -> Decision | None:
    """Set during the soak that follows a roll."""
    soak = group.soak
    if not isinstance(soak, Soaking) or not soak.rolled:
        return None
    left = soak.since + view.wave_policy(group).soak - view.now
    end = (
        f"for another {spoken(left)}" if left > timedelta() else "until its instances are seen to be healthy"
    )
    return wait(Reason.SOAKING, f"It runs {labels(group.launches)}, and soaks {end}.")


def _is_due(view: View, group: GroupView, soak: Soaking | Soaked) -> bool:
    return isinstance(soak, Soaking) and view.now - soak.since >= view.wave_policy(group).soak


def _awaiting(group: GroupView, soak: Soaking | Soaked) -> list[WaveView]:
    """The waves that have yet to promote what the group soaks."""
    return [wave for wave in group.waves if wave.state.release in soak.releases and not wave.state.done]
