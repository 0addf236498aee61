"""Outside checks, such as a smoke test, that a wave waits for once its canary runs the image."""

from rollwright.model.reasons import Action, Decision, Reason, wait
from rollwright.planner.patience import FOR_A_CHECK
from rollwright.planner.relation import is_needed
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView


def want_checks(view: View, wave: WaveView) -> None:
    """Ask for the wave's checks once its canary runs the image. An image that every group had needs none."""
    state = wave.state
    if not wave.release or state.done:
        return
    canary = view.groups.get(state.canary)
    is_running = state.proven or bool(canary and canary.soak and state.release in canary.soak.releases)
    is_running = is_running or bool(state.checks_wanted and _is_out_of_sight(wave))
    if wave.policy.checks and is_running and (state.started or is_needed(view, wave)):
        state.checks_wanted = state.checks_wanted or view.now
    else:
        state.checks_wanted, state.checks_asked = None, ()


def missing_checks(wave: WaveView) -> list[str]:
    state = wave.state
    wanted = wave.policy.checks if state.checks_wanted and not state.done else ()
    return [str(name) for name in wanted if name not in state.checks_passed]


def waiting_for_checks(view: View, wave: WaveView) -> Decision | None:
    if not (missing := missing_checks(wave)) or not wave.release:
        return None
    detail = f"{wave.release.label} waits for the check{'s' * (len(missing) > 1)} {', '.join(missing)}."
    passed = verdict_command(view, wave, missing[0], "--pass")
    return wait(Reason.NEEDS_CHECK, f"{detail} If {missing[0]} has passed, run: {passed}")


def verdict_command(view: View, wave: WaveView, name: str, verdict: str) -> str:
    assert wave.release
    options = name, verdict, "--wave", str(wave.number)
    return view.command("check", wave.channel, *options, image=wave.release.images[0])


def is_overdue(view: View, wave: WaveView) -> bool:
    """Whether a check is so late that its pipeline may have died. The wave may then take a newer image."""
    since = wave.state.checks_wanted
    return bool(since and missing_checks(wave) and view.now - since >= wave.policy.soak + FOR_A_CHECK)


def _is_out_of_sight(wave: WaveView) -> bool:
    """The group that is being tested cannot be read just now, which is no reason to refuse its verdict."""
    absent = (group for group in wave.groups if group.absent and group.absent.action is Action.WAIT)
    return any(group.soak and wave.state.release in group.soak.releases for group in absent)
