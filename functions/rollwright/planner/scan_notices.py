"""Tells people once of an image that `max_severity` keeps back, and of a critical finding on one in use."""

from collections import defaultdict
from typing import NamedTuple

from rollwright.model.images import Image, Release
from rollwright.planner.findings import Objection
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import BEFORE_A_NOTICE
from rollwright.planner.severity import TO_GET_A_SCAN, groups_kept_from, is_partly_read, objection_to
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.moments import in_utc
from rollwright.policy.values import Severity, spoken


class _KeptBack(NamedTuple):
    release: Release
    objection: Objection
    groups: list[GroupView]


def tell_of_images_kept_back(view: View, first: WaveView) -> None:
    """For a track. Of several images that are news at once, the notice names the newest."""
    if view.starts_nothing or view.snapshot.skipped:
        return
    track = view.control.tracks[first.track]
    if not is_partly_read(view, first):
        _forget(view, first)
    news = _newly_kept_back(view, first)
    if refused := [each for each in news if each.objection.finding]:
        track.refused = track.refused | {each.release.id: each.objection.finding for each in refused}
        _tell_of_refusal(view, first, refused[-1])
    if unscanned := [each for each in news if not each.objection.finding]:
        track.unscanned += tuple(each.release.id for each in unscanned)
        _tell_of_no_scan(view, first, unscanned[-1])


def tell_of_critical_findings(view: View) -> None:
    """It is told again only if the finding goes and another comes."""
    snapshot, control = view.snapshot, view.control
    if view.starts_nothing or snapshot.skipped:
        return
    critical = {release for release, scan in view.scans.items() if Severity.CRITICAL in scan.fixable}
    if not (snapshot.unreachable or any(listed.problem for listed in view.catalogues.values())):
        control.vulnerable = tuple(release for release in control.vulnerable if release in critical)
    news = critical.difference(control.vulnerable)
    users: dict[str, dict[GroupView, Image]] = defaultdict(dict)
    for group in view.groups.values() if news else ():
        for image in group.listed.all_images:
            if image.release in news and group.settings.enrolled:
                users[image.release][group] = image
    for release, its_users in sorted(users.items()):
        control.vulnerable += (release,)
        _tell_of_critical_finding(view, next(iter(its_users.values())), list(its_users))


def _newly_kept_back(view: View, first: WaveView) -> list[_KeptBack]:
    """Oldest first, without those that a wave has left behind for a newer image."""
    waves = list(first.onwards())
    wanted = {wave.state.release for wave in waves}
    for wave in waves:
        newer = (r for r in wave.by_rank if not wave.release or r.rank > wave.release.rank)
        wanted.update(release.id for release in newer if release.id in wave.barred)
    track, found = view.control.tracks[first.track], []
    wanted.difference_update(view.control.quarantine, track.refused)
    for release in first.by_rank:
        if release.id not in wanted or not (objection := objection_to(view, first, release.id)):
            continue
        if objection.finding or (
            view.now - release.rank >= BEFORE_A_NOTICE and release.id not in track.unscanned
        ):
            groups = [group for group in groups_kept_from(view, waves, release) if not group.absent]
            found += [_KeptBack(release, objection, groups)] * bool(groups)
    return found


def _forget(view: View, first: WaveView) -> None:
    """A refused image that has been deleted is remembered for as long as it could start a deadline."""
    track = view.control.tracks[first.track]
    if track.refused or track.unscanned:
        known = {*track.published, *(release.id for release in first.by_rank)}
        standing = {r: found for r in known if (found := objection_to(view, first, r))}
        track.refused = {
            release: standing[release].finding for release in track.refused if release in standing
        }
        track.unscanned = tuple(release for release in track.unscanned if release in standing)


def _tell_of_refusal(view: View, first: WaveView, kept: _KeptBack) -> None:
    release, objection, groups = kept
    has_it = [g for wave in first.onwards() for g in wave.groups if release.id in g.running_or_bringing]
    body = (
        f"{release.label} {objection}, so it does not go to {view.names(groups)}. {_fixes(view, release.id)}"
        + f" The image is not quarantined, and stays on {view.names(has_it)}." * bool(has_it)
        + " Publish a fixed image. To roll this image out anyway, pin the channel to it, and unpin the "
        "channel afterwards."
    )
    title = f"{release.label} is refused on {first.channel}: its worst finding is {objection.finding}"
    _tell(view, first, kept, "refused", title, body)


def _tell_of_no_scan(view: View, first: WaveView, kept: _KeptBack) -> None:
    release, objection, groups = kept
    body = f"{release.label} {objection}, so it does not go to {view.names(groups)}. {TO_GET_A_SCAN}"
    title = f"{release.label} has waited {spoken(view.now - release.rank)} for a scan on {first.channel}"
    _tell(view, first, kept, "unscanned", title, body)


def _tell(view: View, first: WaveView, kept: _KeptBack, kind: str, title: str, body: str) -> None:
    channel, image = first.channel, kept.release.images[0]
    if followers := [group for group in kept.groups if group.listed.image_parameter]:
        body += f" Every new instance of {view.names(followers)} still takes its image from a parameter."
    view.note(kind, f"{title}.", channel, images=(image.release,))
    commands = view.command("status", channel), view.command("pin", channel, view.image_word(image))
    view.tell(kind, title, body, *commands, about=channel, groups=kept.groups, images=[image])


def _tell_of_critical_finding(view: View, image: Image, groups: list[GroupView]) -> None:
    channels, time = {group.record.channel for group in groups}, view.scans[image.release].time
    assert time
    channel = next(iter(channels)) if len(channels) == 1 else ""
    title = f"{image.label} is in use, and has a critical finding with a fix"
    body = (
        f"The image is used by {view.names(groups)}. Amazon Inspector last scanned it on {in_utc(time)}, "
        "and lists the findings. Build an image that has the fix. To hurry the new image through a "
        "channel, use `expedite`."
    )
    view.note("vulnerable", f"{title}.", channel, images=(image.release,))
    status = view.command("status", channel)
    view.tell("vulnerable", title, body, status, about=channel, groups=groups, images=[image])


def _fixes(view: View, release: str) -> str:
    return "A fix exists." if (scan := view.scans.get(release)) and scan.has_a_fix else "There is no fix yet."
