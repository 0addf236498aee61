"""The documents that commands answer with. Their keys are public."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

import msgspec

from rollwright.commands.subjects import Subject, find_release
from rollwright.model.control import EVERYTHING, Stage, channel_subject
from rollwright.model.groups import Group
from rollwright.model.images import Release, labels
from rollwright.model.reasons import Action
from rollwright.notices.suggestions import joined
from rollwright.planner.checks import missing_checks
from rollwright.planner.deadlines import deadlines_of, describe, is_past_a_deadline, risk_of
from rollwright.planner.findings import worst_finding
from rollwright.planner.freezes import freezes_over
from rollwright.planner.group_view import GroupView
from rollwright.planner.passed_over import passed_over
from rollwright.planner.relation import coming_from, has_it, target
from rollwright.planner.spare import images_to_spare
from rollwright.planner.triggers.image import first_move
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView

Report = dict[str, Any]

OBSERVING = "The mode is observe, so no update starts."
ON_A_BAD_IMAGE = "quarantined"
"""The stage of a wave that would be done, but has a group on a quarantined image."""


def plan_report(view: View, members: Iterable[GroupView]) -> Report:
    ordered = sorted(members, key=lambda m: (m.settings.channel, m.settings.wave, m.listed.name, m.key))
    return {
        "mode": str(view.policy.mode),
        "time": view.now.isoformat(),
        "groups": [group_report(view, member) for member in ordered],
        "problems": unreachable_problems(view),
    }


def unreachable_problems(view: View) -> list[str]:
    return [f"{scope} cannot be read: {error}" for scope, error in view.snapshot.unreachable.items()]


def running_report(group: Group, now: datetime) -> Report:
    running = {instance.image for instance in group.instances} or set(group.launches)
    oldest = min((image.created for image in running if image.created), default=None)
    return {
        "instances": group.size,
        "image": " and ".join(sorted({image.label for image in running})),
        "image_ids": sorted(image.id for image in running),
        "image_age_seconds": max(0, int((now - oldest).total_seconds())) if oldest else None,
    }


def group_report(view: View, member: GroupView) -> Report:
    group, operation, decision = member.listed, member.operation, member.decision
    assert decision
    targets = [release for wave in member.waves if (release := target(view, member, wave))]
    if not member.due and (coming := coming_from(view, member)) and coming.release:
        targets.append(coming.release)
    wanted = (
        operation.images
        if operation
        else {r.architecture: r.copy_in(group.region, group.owner) or r.images[0] for r in targets}
    )
    from_outside = first_move(view, member) if member.due or coming_from(view, member) else ""
    deadlines = deadlines_of(view, member)
    pressing = (describe(view, member, each) for each in deadlines if risk_of(view, member, each))
    return {
        "name": group.name,
        "key": group.key,
        "cloud": view.snapshot.cloud,
        "channel": member.settings.channel,
        "wave": member.settings.wave,
        "wave_name": wave_name(view, member.settings.channel, member.settings.wave),
        "one_at_a_time": member.record.one_at_a_time,
        "tracks": [wave.track for wave in member.waves],
        "action": str(decision.action),
        "reason": str(decision.reason),
        "detail": joined(decision.detail, from_outside, *pressing),
        "first_move": bool(from_outside),
        "passed_over": [
            {"id": each.image.id, "name": each.image.label, "cause": str(each)}
            for each in passed_over(view, member)
        ],
        "gone": list(group.gone),
        **running_report(group, view.now),
        "finding": finding_report(view, group),
        "target": labels(wanted),
        "target_ids": sorted(image.id for image in wanted.values()),
        "behind": _is_behind(view, member),
        "oldest_instance_seconds": _oldest_instance_seconds(view, member),
        "deadlines": [
            {
                "limit": str(each.limit),
                "due": each.due.isoformat(),
                "missed": each.due <= view.now,
            }
            for each in deadlines
        ],
        "percent": member.percent,
        "step": _step_report(member),
    }


def finding_report(view: View, group: Group) -> Report | None:
    scan = worst_finding(view.scans, group)
    if not scan or not scan.time:
        return None
    return {"severity": scan.worst, "fix_available": scan.has_a_fix, "scanned": scan.time.isoformat()}


def followed(view: View) -> list[Report]:
    """Every channel that has groups, and the waves that they are in."""
    waves = defaultdict(set)
    for member in view.groups.values():
        if member.settings.channel:
            waves[member.settings.channel].add(member.settings.wave)
    return [
        {"channel": name, "cloud": view.snapshot.cloud, "waves": sorted(waves[name])}
        for name in sorted(waves)
    ]


def status_report(view: View, subject: Subject, image: str = "") -> Report:
    control = view.control
    tracks = {wave.track for wave in subject.waves}
    firsts = [wave for wave in view.waves if wave.track in tracks and not wave.earlier]
    report = plan_report(view, subject.members)
    for group in report["groups"]:
        group["spare"] = images_to_spare(view, view.groups[group["key"]])
    unread = {name: listed.problem for name, listed in view.catalogues.items() if listed.problem}
    gaps = [f"The images of {name} cannot be read: {problem}" for name, problem in unread.items()]
    return report | {
        "spare": sorted({image for group in report["groups"] for image in group["spare"]}),
        "spare_gaps": [*report["problems"], *gaps],
        "paused": str(control.pauses.get(EVERYTHING, "")),
        "freezes": _freezes(view, subject.members),
        "channels": [_track_report(view, first, image) for first in firsts],
        "quarantine": [
            {"id": release, "cloud": view.snapshot.cloud, **msgspec.to_builtins(entry)}
            for release, entry in control.quarantine.items()
            if subject.channel in ("", entry.channel) or any(wave.catalogue.lists(release) for wave in firsts)
        ],
    }


def measures(view: View) -> dict[str, float]:
    """The figures for a dashboard."""
    members = view.groups.values()
    dates = [image.created for member in members for image in member.images if image.created]
    ages = [age for member in members if (age := _oldest_instance_seconds(view, member)) is not None]
    return {
        "Sweeps": 1,
        "Groups": len(members),
        "GroupsBehind": sum(_is_behind(view, member) for member in members),
        "GroupsHeld": sum(bool(m.decision and m.decision.action is Action.HOLD) for m in members),
        "Rollouts": sum(bool(member.operation) for member in members),
        "QuarantinedImages": len(view.control.quarantine),
        "OldestImageDays": round((view.now - min(dates, default=view.now)) / timedelta(days=1), 1),
        "GroupsPastDeadline": sum(is_past_a_deadline(view, member) for member in members),
    } | ({"OldestInstanceDays": round(timedelta(seconds=max(ages)) / timedelta(days=1), 1)} if ages else {})


def _oldest_instance_seconds(view: View, member: GroupView) -> int | None:
    """As remembered, so None for a group with no `max_instance_age`."""
    launched = member.record.oldest and member.record.oldest.launched
    return max(0, int((view.now - launched).total_seconds())) if launched else None


def wave_name(view: View, channel: str, number: int) -> str:
    return view.policy.channel(channel).wave_name(number)


def _freezes(view: View, members: list[GroupView]) -> list[str]:
    """Those that are in force or coming."""
    found = {id(freeze): freeze for member in members for freeze in freezes_over(view, member)}
    return [f"Frozen {freeze}{freeze.limits}." for freeze in found.values()]


def _is_behind(view: View, member: GroupView) -> bool:
    return bool(member.due or coming_from(view, member) or (member.waves and member.is_all_spared))


def _step_report(member: GroupView) -> Report | None:
    if member.step is None or not member.operation:
        return None
    sizes = member.operation.steps.sizes
    return {"number": member.step + 1, "of": len(sizes), "instances": sizes[member.step]}


def _track_report(view: View, first: WaveView, image: str) -> Report:
    subject = channel_subject(first.channel)
    pinned = view.pinned(subject, first)
    newest = pinned[0] if pinned else first.newest
    return {
        "name": first.channel,
        "track": first.track,
        "cloud": view.snapshot.cloud,
        "architecture": first.architecture,
        "source": first.catalogue.source,
        "problem": first.catalogue.problem,
        "paused": str(view.control.pauses.get(subject, "")),
        "pinned": pinned is not None,
        "newest": _release_report(newest),
        "expedited": [
            {"id": key, "name": view.image_of(first.channel, key).label, "by": each.by, "reason": each.reason}
            for key, each in view.control.tracks[first.track].expedited.items()
        ],
        "waves": [_wave_report(view, wave) for wave in first.onwards()],
    } | ({"named": _release_report(find_release(view, first, image))} if image else {})


def _wave_report(view: View, wave: WaveView) -> Report:
    release, canary = wave.release, view.groups.get(wave.state.canary)
    done = [m for m in wave.groups if release and not m.operation and has_it(view, m, release)]
    listed = {r.id: r for r in wave.catalogue.releases if r.id in wave.state.promoted}
    promoted = listed.get(wave.state.promoted[-1]) if listed else None
    bad = [view.name(member) for member in wave.groups if member.releases & view.control.quarantine.keys()]
    return {
        "wave": wave.number,
        "name": wave_name(view, wave.channel, wave.number),
        "label": wave.label,
        "stage": ON_A_BAD_IMAGE if bad and wave.state.stage is Stage.DONE else str(wave.state.stage),
        "quarantined": bad,
        "checks": [{"name": str(name), "result": _result(wave, name)} for name in wave.policy.checks],
        "image": _release_report(release),
        "promoted": _release_report(promoted),
        "passed": [_release_report(listed.get(r)) or {"id": r} for r in wave.state.promoted],
        "barred": [
            {"id": r.id, "name": r.label, "finding": found.finding or None, "cause": f"{r.label} {found}."}
            for r in (wave.by_rank if wave.barred else ())
            if (found := wave.barred.get(r.id))
        ],
        "canary": canary.listed.name if canary else "",
        "groups": len(wave.groups),
        "done": len(done),
    }


def _result(wave: WaveView, check: str) -> str:
    """Of the wave's present image."""
    if check in wave.state.checks_passed or wave.state.done:
        return "passed" if check in wave.state.checks_passed else "not-needed"
    return "wanted" if check in missing_checks(wave) else "later"


def _release_report(release: Release | None) -> Report | None:
    if not release:
        return None
    copies = [name for image in release.images for name in (image.id, image.label)]
    return {"id": release.id, "name": release.label, "copies": copies, "rank": release.rank.timestamp()}
