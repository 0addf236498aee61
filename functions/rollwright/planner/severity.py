"""`max_severity`: which releases a wave passes over, and which a group of that wave is kept from."""

from collections.abc import Iterable

from rollwright.model.control import channel_subject
from rollwright.model.images import Image, Release
from rollwright.model.reasons import Blocker, Decision, Reason, hold
from rollwright.planner.findings import Objection, level
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import wait_or_hold
from rollwright.planner.relation import is_behind
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.values import Severity

TO_GET_A_SCAN = (
    "Turn on Amazon Inspector's scans of AMIs in the account that owns the image. If Inspector cannot scan "
    "the image, as with a vendor's, publish a copy of your own, or take max_severity out of the channel."
)


def limit_of(view: View, channel: str) -> Severity | None:
    """None on a cloud that reports no scans, so that one policy can serve both."""
    return None if view.snapshot.scans is None else view.policy.channel(channel).max_severity


def objection_to(view: View, wave: WaveView, release: str, running: Iterable[Image] = ()) -> Objection | None:
    """Why the release may not take the place of these images. Without any, it goes by the limit alone."""
    if not (limit := limit_of(view, wave.channel)):
        return None
    if (worst := _worst(view, wave, release)) is None:
        return Objection(limit)
    others = {i.release for i in running if i.architecture == wave.architecture and i.release != release}
    best = min((level(_worst(view, wave, other) or "") for other in others), default=0)
    return Objection(limit, worst) if level(worst) > max(level(limit), best) else None


def objection_for(view: View, group: GroupView, wave: WaveView, release: Release) -> Objection | None:
    """Why the group may not take the release. A pinned group or channel skips `max_severity`."""
    if _is_pinned(view, wave, group.key) or _is_pinned(view, wave, channel_subject(wave.channel)):
        return None
    return objection_to(view, wave, release.id, group.images)


def find_barred(view: View, wave: WaveView) -> dict[str, Objection]:
    """The releases that groups of the wave lack and none of them may take. The wave takes another."""
    if not limit_of(view, wave.channel) or _is_pinned(view, wave, channel_subject(wave.channel)):
        return {}
    free = [group for group in wave.groups if not _is_pinned(view, wave, group.key)]
    unlike = {(frozenset(g.images), g.listed.launches, g.listed.image_parameter): g for g in free}.values()
    sound = {each.id: each for each in wave.by_rank if each.id not in view.control.quarantine}
    present, barred = sound.get(wave.state.release), {}
    for release in _on_offer(wave):
        if release.id not in sound or not (found := objection_to(view, wave, release.id)):
            continue
        behind = [group for group in unlike if is_behind(view, group, release)]
        is_wanted = any(_loses_nothing(view, group, wave, release, present) for group in behind)
        if behind and not is_wanted and not _has_begun(view, wave, release):
            barred[release.id] = found
    return barred


def groups_kept_from(view: View, waves: Iterable[WaveView], release: Release) -> list[GroupView]:
    """Those that lack the release and may not take it, or come after a wave that may not."""
    return [
        group
        for wave in waves
        for group in wave.groups
        if not _is_pinned(view, wave, group.key) and is_behind(view, group, release)
        if wave.bar_on(release.id) or objection_for(view, group, wave, release)
    ]


def kept_from(view: View, group: GroupView, wave: WaveView, release: Release) -> Decision | None:
    """For a group whose wave has the release. A finding may have appeared since the wave took it."""
    if not (objection := objection_for(view, group, wave, release)):
        return None
    detail = f"{release.label} {objection}. {remedy(view, wave, release, objection)}"
    if objection.finding:
        return hold(Reason.TOO_SEVERE, detail)
    return wait_or_hold(Blocker(Reason.NEEDS_SCAN, detail, release.rank), view.now)


def remedy(view: View, wave: WaveView, release: Release, objection: Objection) -> str:
    pin = view.command("pin", wave.channel, view.image_word(release.images[0]))
    mend = "Publish a fixed image" if objection.finding else "Have Amazon Inspector scan the image"
    return f"{mend}, or to roll this one out anyway, run: {pin}"


def is_partly_read(view: View, wave: WaveView) -> bool:
    """Some copies, and their scans, may be out of sight."""
    return bool(view.snapshot.skipped or view.snapshot.unreachable or wave.catalogue.problem)


def _worst(view: View, wave: WaveView, release: str) -> str | None:
    """None if it has not been scanned. A refusal stands while the copy that caused it may be out of sight."""
    seen = [scan.worst] if (scan := view.scans.get(release)) else []
    refused = view.control.tracks[wave.track].refused.get(release)
    if refused and (is_partly_read(view, wave) or not scan):
        seen.append(refused)
    return max(seen, key=level, default=None)


def _is_pinned(view: View, wave: WaveView, subject: str) -> bool:
    return wave.architecture in view.control.pins.get(subject, ())


def _on_offer(wave: WaveView) -> list[Release]:
    """A later wave is offered only what has entered the one before it."""
    if not wave.earlier:
        return wave.by_rank
    earlier = (each for each in wave.first.onwards() if each.number < wave.number)
    coming = {*wave.earlier.state.promoted, *(each.state.release for each in earlier)}
    return [release for release in wave.by_rank if release.id in coming]


def _loses_nothing(
    view: View, group: GroupView, wave: WaveView, release: Release, present: Release | None
) -> bool:
    """The group runs nothing better, and is not about to get something better: its wave's present release."""
    coming = present.images[:1] if present and is_behind(view, group, present) else ()
    return not objection_to(view, wave, release.id, (*group.images, *coming))


def _has_begun(view: View, wave: WaveView, release: Release) -> bool:
    """A wave keeps a release that it has begun, to watch the groups that have it. The others are held."""
    state = wave.state
    is_present = state.release == release.id
    # Letting go would lose the wave's approval, so a scan that may be out of sight is no reason to.
    is_unsure = view.snapshot.skipped or (is_partly_read(view, wave) and release.id not in view.scans)
    if is_present and (state.done or is_unsure):
        return True
    was_taken = release.id in state.promoted or (is_present and state.started)
    return was_taken and any(release.id in g.releases | g.running_or_bringing for g in wave.groups)
