"""What a projection says of each rollout: when it can finish, or why that cannot be told."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from rollwright.model.images import Release
from rollwright.model.reasons import Reason
from rollwright.planner.forecast.durations import PaceOf
from rollwright.planner.forecast.premises import was_read
from rollwright.planner.forecast.projection import Projection
from rollwright.planner.freezes import freezes_over
from rollwright.planner.group_view import GroupView
from rollwright.planner.relation import is_behind
from rollwright.planner.releases import is_old_enough
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.model import Mode

_NO_END = {
    Reason.PAUSED: "the rollout is paused with no end time",
    Reason.FROZEN: "the rollout is frozen with no known end",
}


class Opening(NamedTuple):
    wave: int
    label: str
    time: datetime


@dataclass(frozen=True)
class Forecast:
    """Of one release on one track."""

    track: str
    release: Release
    finish: datetime | None
    """When its last group has soaked."""
    unknown: str = ""
    """Without a finish: why, to follow "because"."""
    window: Opening | None = None
    """The first closed window that it waits for."""
    assumes: tuple[str, ...] = ()
    """Of "approvals", "checks" and "calendars", those that are taken not to hold it up."""
    estimated: int = 0
    """How many of its groups have never been rolled, so that their time comes from their settings."""
    left_out: tuple[str, ...] = ()
    """The keys of the groups that are held or out of reach, and will not get it."""


def forecast(planned: View, pace_of: PaceOf) -> list[Forecast]:
    """Each track's rollouts, oldest first. `planned` is left as it was. A settled fleet is not projected."""
    firsts = [wave for wave in planned.waves if not wave.earlier]
    rollouts = {first.track: releases for first in firsts if (releases := _on_their_way(planned, first))}
    if not rollouts:
        return []
    if planned.policy.mode is Mode.OBSERVE:
        cause = "the mode is observe, so nothing starts"
        return [Forecast(track, each, None, cause) for track, found in rollouts.items() for each in found]
    projection = Projection(planned, pace_of)
    projection.run()
    return [
        found
        for first in projection.view.waves
        if not first.earlier
        for release in rollouts.get(first.track, ())
        if (found := _outlook(planned, projection, first, release))
    ]


def _on_their_way(view: View, first: WaveView) -> list[Release]:
    """The releases that a group is getting or has yet to get, and the newest if its turn is still to come."""
    found, waves = {}, list(first.onwards())
    for number, wave in enumerate(waves):
        if (release := wave.release) and any(
            _is_on_its_way(view, group, release) for each in waves[number:] for group in each.groups
        ):
            found[release.id] = release
    newest = first.newest
    if newest and newest.id not in view.control.quarantine and newest is not first.release:
        is_next = not is_old_enough(view, first, newest) or not first.state.done or newest.id in first.barred
        if is_next and any(is_behind(view, group, newest) for group in first.groups):
            found[newest.id] = newest
    return sorted(found.values(), key=lambda release: release.rank)


def _is_on_its_way(view: View, group: GroupView, release: Release) -> bool:
    if group.soak and release.id in group.soak.rolled:
        return True
    if group.operation and release.id in group.operation.releases_to_note:
        return True
    return group.key not in view.control.pins and is_behind(view, group, release)


def _outlook(planned: View, projection: Projection, first: WaveView, release: Release) -> Forecast | None:
    """None if the release goes to no group, and nothing that could end stands in its way."""
    view, rollout, waves = projection.view, (first.track, release.id), list(first.onwards())
    behind = [
        group
        for wave in waves
        for group in wave.groups
        if group.key not in view.control.pins and is_behind(view, group, release)
    ]
    unknown = next(_obstacles(planned, projection, waves, release, behind), "")
    finish = None if unknown else projection.ends.get(rollout)
    if not (finish or unknown):
        return None
    rolled = [planned.groups[group.key] for group in projection.rolled[rollout]]
    waiting = projection.windows.get(rollout)
    return Forecast(
        first.track,
        release,
        finish,
        unknown,
        Opening(waiting[0].number, waiting[0].label, waiting[1]) if waiting else None,
        tuple(_assumptions(planned, projection, rollout, rolled)) if finish else (),
        sum(bool(g.listed.size) and not g.record.last_roll for g in rolled) if finish else 0,
        tuple(sorted(group.key for group in behind)) if finish else (),
    )


def _obstacles(
    planned: View, projection: Projection, waves: list[WaveView], release: Release, behind: list[GroupView]
) -> Iterator[str]:
    """What keeps the release from finishing when nothing more happens, the likeliest cause first."""
    view, last = projection.view, waves[-1]
    if waves[0].catalogue.problem:
        yield "the channel's images cannot be read"
    if behind and (objection := last.bar_on(release.id)):
        yield f"it {objection}"
    if release.id in view.control.suspects or view.failing_on(release.id):
        yield "the image has failed in a group, and has yet to be cleared"
    has_passed = (last, release.id) in projection.promoted or release.id in last.state.promoted
    missed = set(last.groups) - projection.rolled[last.track, release.id] - projection.left_out
    is_missed = any(is_behind(planned, planned.groups[group.key], release) for group in missed)
    if is_missed and not has_passed and last.release and last.release.rank > release.rank:
        yield f"{last.release.label} overtakes it"
    lines = [line for group in behind if (line := projection.lines.line_of(group))]
    is_working = lines or any(release.id in group.running_or_bringing for group in _busy(waves))
    if projection.is_cut_short and (is_working or not has_passed):
        yield "the finish is too far off to estimate"
    reasons = {line.waits_for.reason for line in lines if line.waits_for}
    yield from (cause for reason, cause in _NO_END.items() if reason in reasons)
    for wave in waves if not has_passed else ():
        is_needed = any(group.settings.wave >= wave.number for group in behind)
        if wave.release and not wave.state.done and is_needed:
            yield _why_it_stands(view, wave, release)
    if lines:
        yield "a group waits for something that has no set end"


def _busy(waves: list[WaveView]) -> Iterator[GroupView]:
    return (group for wave in waves for group in wave.groups if group.operation or group.soak)


def _why_it_stands(view: View, wave: WaveView, release: Release) -> str:
    assert wave.release
    if wave.release.id != release.id:
        return f"{wave.label} has yet to finish {wave.release.label}"
    if wave.state.proven:
        return f"a group of {wave.label} waits for something that has no set end"
    return f"no group of {wave.label} can test the image"


def _assumptions(
    planned: View, projection: Projection, rollout: tuple[str, str], rolled: list[GroupView]
) -> Iterator[str]:
    if rollout in projection.approvals:
        yield "approvals"
    own = (wave for wave in planned.waves if (wave.track, wave.state.release) == rollout)
    if rollout in projection.checks or any(_lacks_checks(wave) for wave in own):
        yield "checks"
    one_of_each_wave = {g.settings.wave: g for g in rolled if rollout[1] not in g.running_or_bringing}
    calendars = {f.calendar for group in one_of_each_wave.values() for f in freezes_over(planned, group)}
    if any(name and not was_read(planned, name) for name in calendars):
        yield "calendars"


def _lacks_checks(wave: WaveView) -> bool:
    return not wave.state.done and not set(wave.policy.checks) <= set(wave.state.checks_passed)
