"""Which release each wave works on."""

from collections.abc import Collection
from datetime import datetime

from rollwright.model.control import PROMOTIONS_KEPT, Stage, Wave, channel_subject
from rollwright.model.images import Release
from rollwright.planner.canary import serving_canary
from rollwright.planner.checks import is_overdue
from rollwright.planner.losses import tell_if_withdrawn, watch_young_images
from rollwright.planner.permits import has_gone_past, take_approval
from rollwright.planner.severity import find_barred
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView


def choose_release(view: View, wave: WaveView) -> None:
    wave.barred = find_barred(view, wave)
    state, allowed = wave.state, _allowed(view, wave)
    present = allowed.get(state.release)
    if wave.catalogue.problem and state.release and not present:
        # The release may be missing only because the channel could not be read whole.
        return
    if not present and not state.done:
        tell_if_withdrawn(view, wave)
    if not wave.earlier and not wave.catalogue.problem:
        own = (release for release in wave.catalogue.releases if release.architecture == wave.architecture)
        watch_young_images(view, wave, [r.images[0] for r in own if not is_old_enough(view, wave, r)])
    track = view.control.tracks[wave.track]
    urgent = _favoured(wave, allowed, track.expedited)
    approved = _favoured(wave, allowed, track.approved.get(str(wave.number), ()))
    offered = approved or _offered(view, wave, allowed)
    # If a new wave has been inserted before this one, this one waits for it, unless it has begun.
    due = state.done or not wave.earlier or state.release in wave.earlier.state.promoted
    keeps = present and (_is_committed(view, wave) or (due and (not offered or offered.rank <= present.rank)))
    wave.release = urgent or (present if keeps else offered)
    chosen = wave.release.id if wave.release else ""
    if chosen != state.release or (not chosen and state.since):
        wave.state = Wave(chosen, view.now if chosen else None, promoted=state.promoted)
        track.waves[str(wave.number)] = wave.state
    take_approval(track, wave)
    policy = view.policy.channel(wave.channel).wave(wave.number)
    wave.policy = policy.expedited() if chosen in track.expedited else policy


def is_old_enough(view: View, wave: WaveView, release: Release) -> bool:
    least, created = view.policy.channel(wave.channel).min_age, release.images[0].created
    if not least or not created or view.now - created >= least:
        return True
    # An image that was expedited or pinned stays the wave's own afterwards.
    return release.id in view.control.tracks[wave.track].expedited or release.id in wave.first.state.promoted


def newest_quarantined(view: View, wave: WaveView) -> datetime | None:
    """Its rank."""
    bad = (release for release in wave.catalogue.releases if release.id in view.control.quarantine)
    return max((release.rank for release in bad if release.architecture == wave.architecture), default=None)


def _allowed(view: View, wave: WaveView) -> dict[str, Release]:
    pinned = view.pinned(channel_subject(wave.channel), wave)
    return {
        release.id: release
        for release in (wave.catalogue.releases if pinned is None else pinned)
        if release.architecture == wave.architecture
        and release.id not in view.control.quarantine
        and release.id not in wave.barred
        and (pinned or wave.earlier or is_old_enough(view, wave, release))
    }


def _favoured(wave: WaveView, allowed: dict[str, Release], named: Collection[str]) -> Release | None:
    """Of the releases that an operator has named, the newest that has reached the wave and not passed it."""
    reached = (
        allowed[r] for r in named if r in allowed and (not wave.earlier or r in wave.earlier.state.promoted)
    )
    waiting = (release for release in reached if not has_gone_past(wave, release))
    return max(waiting, key=lambda release: release.rank, default=None)


def _offered(view: View, wave: WaveView, allowed: dict[str, Release]) -> Release | None:
    if wave.earlier:
        promoted = wave.earlier.state.promoted
        # Going back by a pin or a parameter is a rollout too, so a proof from long ago does not count.
        proven = (allowed[each] for each in reversed(promoted) if each in allowed)
        return next((release for release in proven if not release.forced or release.id == promoted[-1]), None)
    # A failure must not start a walk back through images that were skipped and never tried.
    newest_bad = newest_quarantined(view, wave)
    eligible = [
        release
        for release in allowed.values()
        if release.forced or release.id in wave.state.promoted or not newest_bad or release.rank > newest_bad
    ]
    return max(eligible, key=lambda release: (release.rank, release.label, release.id), default=None)


def _is_committed(view: View, wave: WaveView) -> bool:
    """A wave that has put work into an image finishes it. One that has not may as well take a newer one."""
    state = wave.state
    if state.done or state.release in view.control.suspects or view.failing_on(state.release):
        return False
    if is_overdue(view, wave):
        return False
    if state.started:
        return state.proven or bool(serving_canary(view, wave))
    before = wave.earlier.state.promoted if wave.earlier else (state.release,)
    if state.release not in before and len(before) < PROMOTIONS_KEPT:
        # A new wave has been inserted before this one, and an approval is no reason to skip it.
        return False
    return (state.approved or bool(state.checks_wanted)) and state.stage not in (Stage.BLOCKED, Stage.DONE)
