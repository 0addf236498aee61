"""Approves an image for a wave: the one that waits there, or one that has yet to arrive."""

from rollwright.commands.command import Command
from rollwright.commands.results import Done, NoChangeError, NothingToActOnError
from rollwright.commands.subjects import Subject, find_candidate, find_waves
from rollwright.errors import BadInputError
from rollwright.model.control import Stage
from rollwright.model.images import Release
from rollwright.planner.permits import approve_in_advance, is_coming_again, newer_in_hand
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.values import capitalised


def approve(view: View, subject: Subject, command: Command) -> Done:
    waves = find_waves(view, subject, command)
    if command.image:
        release, waves = find_candidate(view, subject, command.image, waves)
        if waiting := [wave for wave in waves if wave.state.release == release.id and _awaits(view, wave)]:
            return _approve_now(view, waiting)
        return _approve_later(view, waves, release, is_wave_named=command.wave is not None)
    if waiting := [wave for wave in waves if _awaits(view, wave) and wave.state.stage is not Stage.DONE]:
        return _approve_now(view, waiting)
    for wave in waves:
        if wave.release and wave.state.approved and wave.state.stage is not Stage.DONE:
            raise NoChangeError(f"{wave.release.label} is approved for {wave.title} already.")
    raise NothingToActOnError(
        f"Nothing was approved: no such wave of {subject.channel} is waiting for approval. To approve an "
        "image in advance, name it with --image, and its wave with --wave."
    )


def _approve_now(view: View, waves: list[WaveView]) -> Done:
    if len({wave.number for wave in waves}) > 1:
        choices = f"For {waves[0].label}, run: {view.approval(waves[0])}"
        names = " and ".join(f"{wave.label} with {wave.release.label}" for wave in waves if wave.release)
        raise BadInputError(f"Several waves wait: {names}. Name one with --wave. {choices}")
    done, approved, unproven = [], [], []
    for wave in waves:
        assert wave.release
        if blocked := wave.state.stage is Stage.BLOCKED:
            view.control.suspects.pop(wave.release.id, None)
        wave.state.approved, wave.state.proven = True, wave.state.proven or blocked
        done.append(f"Approved {wave.release.label} for {wave.title}{', untested' * blocked}.")
        approved.append(wave.release.id)
        unproven += [wave.release.id] * blocked
    return Done(" ".join(done), tuple(approved), waves[0].number, tuple(unproven))


def _approve_later(view: View, waves: list[WaveView], release: Release, *, is_wave_named: bool) -> Done:
    """It never waives a proof: only an approval of a wave that is blocked already does."""
    gated = [wave for wave in waves if view.policy.channel(wave.channel).wave(wave.number).approval]
    for wave in waves:
        if _is_approved(view, wave, release) and (wave in gated or wave.state.approved):
            raise NoChangeError(f"{release.label} is approved for {wave.title} already.")
    if not gated:
        which = capitalised(waves[0].title) + " needs no" if is_wave_named else "No wave needs"
        raise NothingToActOnError(f"Nothing was approved. {which} approval.")
    wave = gated[0]
    present = wave.release if wave.release and wave.release.rank > release.rank else None
    is_led_back = release.forced or is_coming_again(wave, release.id)
    if not is_led_back and (newer := present or newer_in_hand(wave, release)):
        raise NothingToActOnError(f"Nothing was approved: {wave.title} has moved on to {newer.label}.")
    if not is_wave_named:
        later = view.command("approve", wave.channel, "--wave", str(wave.number), image=release.images[0])
        raise NothingToActOnError(
            f"Nothing was approved: no wave is waiting with {release.label} yet. To approve it in advance "
            f"for {wave.label}, run: {later}"
        )
    approve_in_advance(view.control.tracks[wave.track], wave, release.id)
    return Done(f"Approved {release.label} for {wave.title}, in advance.", (release.id,), wave.number)


def _is_approved(view: View, wave: WaveView, release: Release) -> bool:
    state, track = wave.state, view.control.tracks[wave.track]
    if state.release == release.id:
        return state.approved or state.done or release.id in track.expedited
    is_past = release.id in state.promoted and not is_coming_again(wave, release.id)
    return is_past or release.id in track.approved.get(str(wave.number), ())


def _awaits(view: View, wave: WaveView) -> bool:
    state = wave.state
    blocked = state.stage is Stage.BLOCKED and (not state.proven or state.release in view.control.suspects)
    is_gated = wave.policy.approval and not state.approved
    return bool(wave.release) and not state.done and (blocked or is_gated)
