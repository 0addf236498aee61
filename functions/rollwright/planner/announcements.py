"""Notices about a rollout's course: one for each thing that happens, never one for each sweep."""

from rollwright.model.control import Stage
from rollwright.model.images import Release
from rollwright.planner.checks import missing_checks, verdict_command
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView

_LISTED = 20


def tell_of_wave(view: View, wave: WaveView) -> None:
    if wave.release:
        _tell_if_started(view, wave, wave.release)
        _tell_if_waiting(view, wave, wave.release)
        _tell_of_checks(view, wave, wave.release)


def tell_of_groups(view: View, kind: str, groups: list[GroupView], one: str, several: str) -> None:
    """One notice for them all. Its title goes on with `one` after a name, or `several` after a count."""
    if groups:
        title = f"{len(groups)} groups {several}" if groups[1:] else f"{view.name(groups[0])} {one}"
        status = view.command("status", groups[0])
        about = "" if groups[1:] else groups[0]
        view.tell(kind, title, decision_lines(view, groups), status, about=about, groups=groups)


def commands_for(view: View, wave: WaveView) -> list[str]:
    """For a wave that waits for people."""
    assert wave.release
    if wave.state.stage is Stage.BLOCKED:
        return [view.command("status", wave.channel)]
    if wave.state.stage is Stage.APPROVAL:
        return [view.approval(wave)]
    return _verdicts(view, wave, missing_checks(wave)[0])


def decision_lines(view: View, groups: list[GroupView]) -> str:
    return bulleted([f"{view.name(group)}: {group.decision.detail}" for group in groups if group.decision])


def bulleted(lines: list[str]) -> str:
    more = [f"and {len(lines) - _LISTED} more"] * (len(lines) > _LISTED)
    return "\n".join(f"- {line}" for line in lines[:_LISTED] + more)


def _tell_if_started(view: View, wave: WaveView, release: Release) -> None:
    state, track = wave.state, view.control.tracks[wave.track]
    # A wave that was done can wake again, as when an unreachable group comes back to finish its soak.
    if not state.started or Stage.DONE in (state.stage, *state.asked) or release.id in track.announced:
        return
    track.announced = (*track.announced, release.id)
    # The notice gets a forecast, which needs every group.
    view.look_wider |= any(group.was_skipped for group in view.groups.values())
    waves, canary = list(wave.onwards()), view.groups.get(state.canary)
    first = f" The canary is {view.name(canary)}, in {wave.label}." if canary else ""
    body = f"Groups: {sum(len(each.groups) for each in waves)}. Waves: {len(waves)}.{first}"
    commands = (view.command(verb, wave.channel) for verb in ("status", "pause"))
    view.tell("started", f"Rolling out {release.label} on {wave.channel}", body, *commands, about=wave)


def _tell_if_waiting(view: View, wave: WaveView, release: Release) -> None:
    state, image = wave.state, release.label
    if state.stage not in (Stage.APPROVAL, Stage.BLOCKED) or state.stage in state.asked:
        return
    approve = view.approval(wave)
    if state.stage is Stage.APPROVAL:
        proof = (
            f"The image has passed {wave.earlier.label}."
            if wave.earlier
            else "This is the first wave, so no earlier wave has tested the image."
        )
        body = f"{proof} Groups in this wave: {len(wave.groups)}."
        view.tell("approval", f"{image} needs approval for {wave.title}", body, approve, about=wave)
    elif any(group.operation for group in wave.groups):
        # A group that is on its way back may yet prove the image.
        return
    else:
        cause = (
            "No group in the wave can test the image: each is empty, held or unreachable. Fix a group, or "
            "approve the image to continue untested."
        )
        body, status = f"{cause}\n\n{decision_lines(view, wave.groups)}".strip(), commands_for(view, wave)
        view.tell("blocked", f"{image} is blocked in {wave.title}", body, *status, approve, about=wave)
    state.asked = (*state.asked, state.stage)


def _tell_of_checks(view: View, wave: WaveView, release: Release) -> None:
    """A notice for each check, so that each can start its own test."""
    canary = view.groups.get(wave.state.canary)
    for name in missing_checks(wave):
        if name not in wave.state.checks_asked:
            wave.state.checks_asked = (*wave.state.checks_asked, name)
            where = (
                f"The canary, {view.name(canary)}, runs the image." if canary else "The wave has no canary."
            )
            body = (
                f"{where} The wave continues when the check {name} passes. If the check fails, the image is "
                "quarantined."
            )
            title = f"{release.label} needs the check {name} in {wave.title}"
            groups = [canary] if canary else []
            view.tell(
                "check", title, body, *_verdicts(view, wave, name), about=wave, groups=groups, check=name
            )


def _verdicts(view: View, wave: WaveView, name: str) -> list[str]:
    return [verdict_command(view, wave, name, verdict) for verdict in ("--pass", "--fail")]
