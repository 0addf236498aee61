"""Notices about images that leave a channel before its last wave has them."""

from rollwright.model.images import Image
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView

_STAYS = (
    "The image is no longer in the channel, so it reaches no further group. Groups that have the image "
    "keep it."
)
_CLEANUP = (
    "If a cleanup job removes each image this early, later waves may never get one. Have the job keep the "
    "ids under `spare` in `rollwright status --json`. This notice is not repeated until an image has "
    "passed the last wave."
)


def tell_if_withdrawn(view: View, wave: WaveView) -> None:
    """Send a notice if the wave's release has left the channel, or its rollout would end without one."""
    release, track = wave.state.release, view.control.tracks[wave.track]
    if not release or wave.catalogue.lists(release):
        return
    is_awaited = wave.earlier and any(release not in group.releases for group in wave.groups)
    if release not in track.announced and not is_awaited:
        return
    unusable = _cause(wave, release)
    image = view.image_of(wave.channel, release)
    title = f"{image.label} was withdrawn in {wave.title}"
    view.note("withdrawn", f"{title}.", wave.channel, images=(release,), wave=wave.number)
    if unusable and not _has_newer(wave, release):
        _tell(view, wave, image, title, f"{unusable} {_STAYS}")
    else:
        _tell_once(view, wave, image, title, f"{unusable} {_STAYS}")


def watch_young_images(view: View, wave: WaveView, young: list[Image]) -> None:
    """For a first wave. If each image goes before it reaches `min_age`, nothing ever rolls."""
    track = view.control.tracks[wave.track]
    if (last := track.young) and not wave.catalogue.lists(last.release):
        if not young:
            # One withdrawn image harms nothing. The notice waits for the next, which may go the same way.
            track.young = last if not wave.newest or _age(wave.newest.images[0]) < _age(last) else None
            return
        title = f"{last.label} left {wave.channel} before it reached min_age"
        _tell_once(view, wave, last, title, f"{_cause(wave, last.release)} The image reached no group.")
    track.young = min(young, key=_age, default=None)


def _tell_once(view: View, wave: WaveView, image: Image, title: str, body: str) -> None:
    track = view.control.tracks[wave.track]
    if not track.told_of_loss:
        track.told_of_loss = True
        _tell(view, wave, image, title, f"{body} {_CLEANUP}".strip())


def _tell(view: View, wave: WaveView, image: Image, title: str, body: str) -> None:
    """It serves as the notice of the rollout's end."""
    track = view.control.tracks[wave.track]
    track.announced = tuple(each for each in track.announced if each != image.release)
    view.tell("withdrawn", title, body, view.command("status", wave.channel), about=wave, images=[image])


def _cause(wave: WaveView, release: str) -> str:
    """Empty for an image that was deleted."""
    return next((str(each) for each in wave.catalogue.passed_over if each.image.release == release), "")


def _has_newer(wave: WaveView, release: str) -> bool:
    dates = (_age(each.image) for each in wave.catalogue.passed_over if each.image.release == release)
    return bool(wave.newest and _age(wave.newest.images[0]) > min(dates))


def _age(image: Image) -> float:
    return image.created.timestamp() if image.created else 0
