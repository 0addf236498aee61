"""Each rollout that had a `started` notice gets a notice of its end, and so does each rollback."""

from copy import copy

from rollwright.model.control import Stage, Track, channel_of_track, channel_subject
from rollwright.model.images import Image, labels
from rollwright.model.phases import AvoidReleases
from rollwright.model.reasons import Reason
from rollwright.planner.announcements import decision_lines
from rollwright.planner.exception_notes import end_expedites
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView


def tell_of_ends(view: View, first: WaveView) -> None:
    """For a track. A quarantine has a notice of its own, which takes the release out of `announced`."""
    track, waves = view.control.tracks[first.track], list(first.onwards())
    for release in () if first.catalogue.problem else track.announced:
        is_promoted = (waves[-1], release) in view.promotions
        if not is_promoted and any(_is_at_or_before(view, wave, release) for wave in waves):
            continue
        track.announced = tuple(each for each in track.announced if each != release)
        with_it = [wave for wave in waves if wave.state.release == release]
        for wave in with_it:
            wave.state.asked = (*wave.state.asked, Stage.DONE)
        is_finished = waves[-1].state.promoted[-1:] == (release,) or _is_last(with_it)
        _tell_of_end(view, waves, view.image_of(first.channel, release), is_finished)


def tell_of_lost_track(view: View, name: str, track: Track) -> None:
    channel = channel_of_track(name)
    # The track is the stored one, which planning must leave as it is.
    end_expedites(view, name, copy(track), track.expedited)
    for image in (view.image_of(channel, release) for release in track.announced):
        title = f"The rollout of {image.label} on {channel} has ended"
        view.note(
            "stopped", f"{title}, as no group follows the channel any more.", channel, images=(image.release,)
        )
        view.tell("stopped", title, "No group follows that channel any more.", about=channel, images=[image])


def tell_of_returns(view: View) -> None:
    """Send one `back` notice for an image, when the last group that can roll back from it has done so."""
    leaving = {r for group in view.groups.values() if group.can_go_on for r in group.must_leave}
    for release in sorted({r for group in view.groups.values() for r in _has_just_left(group)} - leaving):
        groups = [
            group for group in view.groups.values() if group.avoids and release in group.avoids.releases
        ]
        back = [group for group in groups if release not in group.releases]
        if not back:
            continue
        channel, images = back[0].record.channel, {labels(group.launches) for group in back}
        image, who = view.image_of(channel, release), f"{len(back)} groups are" if back[1:] else ""
        title = f"{who or f'{view.name(back[0])} is'} rolled back from {image.label}"
        body = f"Back on {' and '.join(sorted(images))}: {view.names(back)}."
        if still := [group for group in view.groups.values() if release in group.releases]:
            body += f" Still on {image.label}: {view.names(still)}."
        status = view.command("status", channel)
        view.tell("back", title, body, status, about=channel, groups=back, images=[image])


def _has_just_left(group: GroupView) -> tuple[str, ...]:
    before, now = group.stored.hold, group.avoids
    if not (isinstance(before, AvoidReleases) and before.must_leave and now) or now.must_leave:
        return ()
    is_final = not group.is_to_be_tried_again and now.reason != Reason.ROLLBACK_FAILED
    return now.releases if is_final else ()


def _is_at_or_before(view: View, wave: WaveView, release: str) -> bool:
    """The wave works on the release, or will take it once it is free."""
    state, track = wave.state, view.control.tracks[wave.track]
    if state.release == release:
        return state.stage is not Stage.DONE
    if not wave.earlier or state.stage is Stage.DONE or release not in wave.earlier.state.promoted:
        return False
    if release in wave.barred:
        return False
    pin = view.control.pins.get(channel_subject(wave.channel), {}).get(wave.architecture, release)
    is_favoured = release in track.expedited or release in track.approved.get(str(wave.number), ())
    is_next = is_favoured or release == wave.earlier.state.promoted[-1]
    return pin == release and wave.catalogue.lists(release) and is_next


def _is_last(with_it: list[WaveView]) -> bool:
    """The last wave is done with the release, or an earlier one is and no later group needs it."""
    return any(not wave.later or not wave.state.done for wave in with_it)


def _tell_of_end(view: View, waves: list[WaveView], image: Image, is_finished: bool) -> None:
    channel, name, release = waves[0].channel, image.label, image.release
    groups = [group for wave in waves for group in wave.groups]
    left = [group for group in groups if not _has_had(view, group, image)]
    count = f"{len(groups) - len(left)} of {len(groups)} groups"
    successor = waves[0].release
    if is_finished:
        ahead = [group for group in groups if group not in left and _others(group, image)]
        have = f"{len(groups) - len(left) - len(ahead)} of {len(groups)} groups have the image."
        have += f" On a newer image: {view.names(ahead)}." * bool(ahead)
        kind, body = "finished", f"{have}\n\n{decision_lines(view, left)}".strip()
        title = f"{name} has reached {count} of {channel}" if left else f"{name} is rolled out on {channel}"
        detail = f"The rollout of {name} has finished{f' in {count}' * bool(left)}."
    elif objection := waves[-1].bar_on(release):
        kind, title = "stopped", f"The rollout of {name} on {channel} has stopped"
        body = detail = f"{name} {objection}, so it reaches no further group."
    elif successor and successor.id != release and release not in view.control.quarantine:
        kind, title = "superseded", f"{name} was superseded by {successor.label} on {channel}"
        body = f"{name} goes no further. The groups get {successor.label} in their turn."
        detail = f"The rollout of {name} was superseded by {successor.label}."
    else:
        kind, title = "stopped", f"The rollout of {name} on {channel} has stopped"
        why = (
            "is quarantined" if release in view.control.quarantine else "is no longer the target of any wave"
        )
        body = detail = f"{name} {why}, so it reaches no further group."
    view.note(kind, detail, channel, images=(release,), left_out=len(left) if is_finished else 0)
    view.tell(kind, title, body, view.command("status", channel), about=channel, images=[image])


def _has_had(view: View, group: GroupView, image: Image) -> bool:
    """A group of an earlier wave may have moved on to a newer image meanwhile, unless a pin led back."""
    if group.is_all_spared or image.release in group.must_leave:
        return False
    may_move_on = channel_subject(group.settings.channel) not in view.control.pins
    rank = view.rank(group, image)
    return all(may_move_on and view.is_newer(group, each, rank) for each in _others(group, image))


def _others(group: GroupView, image: Image) -> list[Image]:
    return [i for i in group.images if i.architecture == image.architecture and i.release != image.release]
