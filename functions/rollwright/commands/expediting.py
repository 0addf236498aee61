"""Lets one image through the gates that only delay it, for an emergency."""

from rollwright.commands.command import Command
from rollwright.commands.results import Done, NoChangeError
from rollwright.commands.subjects import Subject, find_candidate, find_waves
from rollwright.errors import BadInputError
from rollwright.model.control import EVERYTHING, Expedite, channel_subject
from rollwright.model.images import Release
from rollwright.planner.group_view import GroupView
from rollwright.planner.permits import newer_in_hand
from rollwright.planner.relation import VersionRelation, has_it, is_behind, relation
from rollwright.planner.severity import groups_kept_from, objection_to, remedy
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.model import EXPEDITED_PAUSE
from rollwright.policy.values import capitalised, spoken

_GATES = (
    "The image skips min_age, windows, freezes and approvals, and goes ahead of older images. Its steps "
    f"and soaks last at most {spoken(EXPEDITED_PAUSE)}. Canaries, health, checks, pauses, max_severity, "
    "max_parallel and one_at_a_time still apply."
)


def expedite(view: View, subject: Subject, command: Command) -> Done:
    waves = find_waves(view, subject, command)
    if not command.image or not command.reason:
        raise BadInputError("Name the image to expedite with --image, and say why with --reason.")
    release, waves = find_candidate(view, subject, command.image, waves)
    tracks = [view.control.tracks[track] for track in dict.fromkeys(wave.track for wave in waves)]
    if all(release.id in track.expedited for track in tracks):
        raise NoChangeError(f"{release.label} is expedited already.")
    groups = [group for wave in waves for group in wave.groups]
    if all(has_it(view, group, release) and not (group.operation or group.soak) for group in groups):
        raise NoChangeError(f"Every group of {subject.channel} has {release.label} already.")
    _refuse_if_it_cannot_roll(view, waves, release)
    scan = _heed_max_severity(view, waves, release)
    for track in tracks:
        track.expedited = track.expedited | {release.id: Expedite(view.now, command.by, command.reason)}
    paused = [key for key in (channel_subject(subject.channel), EVERYTHING) if key in view.control.pauses]
    resume = view.command("resume", subject.channel * (paused[:1] != [EVERYTHING]))
    waits = f" The rollout is paused. To resume, run: {resume}" * bool(paused)
    kept = [group for group in groups if _is_kept(view, group) and is_behind(view, group, release)]
    stay = f" Pinned or paused, and left as they are: {view.names(kept)}." * bool(kept)
    return Done(f"Expedited {release.label} on {subject.channel}. {_GATES}{scan}{stay}{waits}", (release.id,))


def _heed_max_severity(view: View, waves: list[WaveView], release: Release) -> str:
    """Refuses an image that no group may take. Otherwise returns a sentence, if some cannot take it yet."""
    if not (objection := objection_to(view, waves[0], release.id)):
        return ""
    kept, cause = groups_kept_from(view, waves, release), f"{release.label} {objection}"
    others = {group for wave in waves for group in wave.groups}.difference(kept)
    goes_on = any(g.key not in view.control.pins and is_behind(view, g, release) for g in others)
    if kept and objection.finding and not goes_on:
        mend = remedy(view, waves[0], release, objection)
        raise BadInputError(f"{cause}, and expedite does not skip that. {mend}")
    outcome = f"does not go to {view.names(kept)}" if objection.finding else "waits for the scan"
    return f" {cause}, so it {outcome}." * bool(kept)


def _is_kept(view: View, group: GroupView) -> bool:
    return group.key in view.control.pins or group.key in view.control.pauses or group.settings.paused


def _refuse_if_it_cannot_roll(view: View, waves: list[WaveView], release: Release) -> None:
    channel = waves[0].channel
    if (
        view.control.pins.get(channel_subject(channel), {}).get(release.architecture, release.id)
        != release.id
    ):
        unpin = view.command("unpin", channel)
        raise BadInputError(f"{channel} is pinned to another image. First run: {unpin}")
    for wave in waves:
        if release.id not in wave.state.promoted and (newer := newer_in_hand(wave, release)):
            raise BadInputError(
                f"{capitalised(wave.title)} has begun the newer {newer.label}, so it cannot test "
                f"{release.label}. Expedite {newer.label}, or roll it back first."
            )
    groups = (group for wave in waves for group in wave.groups)
    if all(relation(view, group, release) is VersionRelation.AHEAD for group in groups):
        raise BadInputError(
            f"Every group of {channel} has a newer image than {release.label}. To go back to that image, "
            "pin the channel to it."
        )
