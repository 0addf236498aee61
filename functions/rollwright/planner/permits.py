"""What operators have allowed one image: to be expedited, or to enter a wave that needs approval."""

from rollwright.model.control import Stage, Track, channel_subject
from rollwright.model.images import Release
from rollwright.planner.canary import is_at_work
from rollwright.planner.exception_notes import end_expedites
from rollwright.planner.relation import is_behind
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView


def has_gone_past(wave: WaveView, release: Release) -> bool:
    if is_coming_again(wave, release.id):
        return False
    return wave.state.promoted[-1:] == (release.id,) or bool(newer_in_hand(wave, release))


def newer_in_hand(wave: WaveView, release: Release) -> Release | None:
    """A newer release that the wave has begun or promoted, so that its groups will not take this one."""
    state = wave.state
    begun = {*state.promoted[-1:], *([state.release] if state.started else ())}
    return next((r for r in wave.catalogue.releases if r.id in begun and r.rank > release.rank), None)


def is_coming_again(wave: WaveView, release: str) -> bool:
    """A pin or a parameter has led the channel back to the release, and the wave has yet to follow."""
    first = wave.first.release
    return bool(first and first.id == release and first.forced) and wave.state.promoted[-1:] != (release,)


def approve_in_advance(track: Track, wave: WaveView, release: str) -> None:
    key = str(wave.number)
    track.approved = track.approved | {key: (*track.approved.get(key, ()), release)}


def take_approval(track: Track, wave: WaveView) -> None:
    """An approval in advance is used up when the wave takes its image."""
    if wave.state.release in track.approved.get(key := str(wave.number), ()):
        wave.state.approved = True
        _keep_approvals(track, key, [each for each in track.approved[key] if each != wave.state.release])


def forget_spent_permits(view: View, first: WaveView) -> None:
    """So that a retry, or a pin months later, finds every gate in place again."""
    track = view.control.tracks[first.track]
    if not (track.expedited or track.approved) or first.catalogue.problem or view.snapshot.skipped:
        return
    # No wave promotes an image that a failing group has left, so it must not keep newer ones out.
    unsound = view.control.quarantine.keys() | view.control.left_failing.keys()
    sound = {each.id: each for each in first.catalogue.releases if each.id not in unsound}
    pin = view.control.pins.get(channel_subject(first.channel), {}).get(first.architecture)
    wanted = (release for release in track.expedited if release in sound and pin in (None, release))
    needed = {release for release in wanted if _is_under_way(view, first, sound[release])}
    end_expedites(view, first.track, track, track.expedited.keys() - needed)
    waves = {str(wave.number): wave for wave in first.onwards()}
    for key, releases in track.approved.items():
        coming = [
            r for r in releases if r in sound and key in waves and not has_gone_past(waves[key], sound[r])
        ]
        _keep_approvals(track, key, coming)


def _keep_approvals(track: Track, key: str, releases: list[str]) -> None:
    track.approved = {k: v for k, v in (track.approved | {key: tuple(releases)}).items() if v}


def _is_under_way(view: View, first: WaveView, release: Release) -> bool:
    """A wave works on it, or a group has yet to get it and is not meant to have a newer one."""
    for wave in first.onwards():
        if wave.state.release == release.id and wave.state.stage is not Stage.DONE:
            return True
        is_due = wave.state.release == release.id or not has_gone_past(wave, release)
        for group in wave.groups:
            if is_at_work(group, release.id):
                return True
            if is_due and group.key not in view.control.pins and is_behind(view, group, release):
                return True
    return False
