"""How each group stands against its deadlines now. It is the part of `rollwright report` that reads a cloud.

The function answers it too, because the roles in other accounts trust only the function.
"""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from datetime import datetime, timedelta
from enum import StrEnum

from msgspec import Struct, convert, structs

from rollwright.commands.reports import finding_report, unreachable_problems
from rollwright.engine.deployment import Deployment
from rollwright.engine.loop import survey
from rollwright.engine.reads import plan_with_evidence, read_every_age
from rollwright.events import Hint
from rollwright.model.ages import LaunchTimes, Oldest
from rollwright.model.evidence import Evidence
from rollwright.model.groups import Group, Instance
from rollwright.model.reasons import Reason
from rollwright.notices.suggestions import joined
from rollwright.planner.deadlines import Limit, deadlines_of, describe, risk_of
from rollwright.planner.group_view import GroupView
from rollwright.planner.passed_over import passed_over
from rollwright.planner.view import View
from rollwright.state.control import StoredState


class State(StrEnum):
    """Worst first."""

    PAST = "past"
    UNKNOWN = "unknown"
    AT_RISK = "at-risk"
    NO_DEADLINE = "no-deadline"
    WITHIN = "within"


class Instances(Struct, frozen=True):
    """Each instance counts under exactly one of the four after `total`."""

    total: int = 0
    within: int = 0
    past: int = 0
    no_deadline: int = 0
    unknown: int = 0


class RunningImage(Struct):
    id: str
    """For a copy, that of the original, which is what the history names."""
    name: str
    published: datetime | None
    instances: int
    all_ran: datetime | None = None
    """When a roll had brought it to every instance."""


class Due(Struct, frozen=True):
    limit: Limit
    since: datetime
    """When the oldest instance was launched, or the missing image was published."""
    due: datetime
    missed: bool


class Finding(Struct, frozen=True):
    """The worst that a scan has found in the images that a group runs."""

    severity: str
    fix_available: bool
    scanned: datetime


class Standing(Struct, kw_only=True):
    """One group, or a whole cloud, account or project that cannot be read and has no known group."""

    cloud: str
    name: str
    key: str = ""
    """Empty unless it is a group."""
    scope: str = ""
    channel: str = ""
    wave: int | None = None
    state: State = State.UNKNOWN
    reason: str = ""
    detail: str = ""
    image: str = ""
    images: list[RunningImage] = []
    mixed: bool = False
    """Instances of one architecture run different images."""
    oldest_instance_seconds: int | None = None
    max_instance_age_seconds: int | None = None
    patch_seconds: int | None = None
    """The report works it out."""
    patch_within_seconds: int | None = None
    deadlines: list[Due] = []
    instances: Instances = Instances(1, unknown=1)
    spared: int = 0
    finding: Finding | None = None
    refused: list[str] = []
    """The names of the newer images that `max_severity` keeps from it. They start no deadline."""


class Compliance(Struct, frozen=True):
    time: datetime
    groups: list[Standing]
    image_names: dict[str, str]
    """By id, for the history's entries that have none."""
    problems: list[str]


def read_compliance(deployment: Deployment, stored: StoredState) -> Compliance:
    reader = survey(deployment, Hint(), stored).reader
    listed = {group.key: group for group in reader.snapshot.groups if group.settings.enrolled}
    ages = read_every_age(deployment, reader, list(listed.values()))
    known = {read.key: answer for read, answer in ages.items()}
    view = plan_with_evidence(deployment, stored.value, reader, known=known).view
    groups, problems = [], unreachable_problems(view)
    for read, answer in ages.items():
        member = view.groups[read.group]
        groups.append(standing := _standing(view, member, listed[member.key], answer))
        if cause := next(_gaps(view, member, answer), ""):
            problems.append(cause)
            _make_unknown(standing, cause)
    groups += unread_groups(view)
    for scope, error in view.snapshot.unreachable.items():
        if not any(f"{group.scope}/".startswith(f"{scope}/") for group in groups):
            detail = f"{scope} cannot be read: {error}"
            groups.append(Standing(cloud=view.snapshot.cloud, name=scope, scope=scope, detail=detail))
    return Compliance(view.now, groups, image_names(view), list(dict.fromkeys(problems)))


def unread_groups(view: View, cause: str = "") -> Iterator[Standing]:
    """Those known only from their records. Each counts with its size at its last rollout, or else as 1."""
    for member in view.groups.values():
        if member.absent and member.absent.reason in (Reason.UNREACHABLE, Reason.DEFERRED):
            size = member.record.last_roll.size if member.record.last_roll else 1
            standing = _named(view, member)
            standing.reason, standing.detail = Reason.UNREACHABLE, cause or member.absent.detail
            standing.instances = Instances(size, unknown=size)
            yield standing


def image_names(view: View) -> dict[str, str]:
    had = (images for member in view.groups.values() for images in (member.record.runs, *member.record.past))
    return (
        {image.release: image.label for images in had for image in images.values()}
        | {release: entry.name for release, entry in view.control.quarantine.items()}
        | {release.id: release.label for listed in view.catalogues.values() for release in listed.releases}
    )


def _named(view: View, member: GroupView) -> Standing:
    group, channel = member.listed, member.settings.channel
    return Standing(
        cloud=view.snapshot.cloud,
        name=group.name,
        key=group.key,
        scope=group.scope,
        channel=channel,
        wave=member.settings.wave if channel else None,
        max_instance_age_seconds=_seconds(member.settings.max_instance_age),
        patch_within_seconds=_seconds(view.policy.channel(channel).patch_within) if channel else None,
    )


def _standing(view: View, member: GroupView, listed: Group, ages: Evidence) -> Standing:
    assert member.decision
    times = ages if isinstance(ages, LaunchTimes) else LaunchTimes()
    # For a minute after a change, and during an update, the planner goes by what it remembers.
    member.see(structs.replace(member.listed, instances=listed.instances))
    limit = member.settings.max_instance_age
    oldest = [min(each, default=None) for each in (times.replaceable, times.spared)]
    member.record.oldest = Oldest(limit, oldest[0], oldest[1]) if limit else None

    standing, deadlines = _named(view, member), deadlines_of(view, member)
    standing.deadlines = [Due(each.limit, each.since, each.due, each.due <= view.now) for each in deadlines]
    risks = {each: risk for each in deadlines if (risk := risk_of(view, member, each))}
    pressing = [each for each in deadlines if each in risks or each.due <= view.now]
    causes = dict.fromkeys(risk.cause for risk in risks.values()) or [member.decision.detail]
    standing.reason = member.decision.reason
    standing.detail = joined(" ".join(describe(view, member, each) for each in pressing), *causes)
    if launched := min(filter(None, oldest), default=None):
        standing.oldest_instance_seconds = _seconds(view.now - launched)
    standing.spared = sum(instance.spared for instance in listed.instances)
    standing.finding = convert(finding_report(view, member.listed), Finding | None)
    if view.policy.channel(member.settings.channel).max_severity:
        standing.refused = [
            each.image.label
            for each in passed_over(view, member)
            if any((bar := wave.bar_on(each.image.release)) and bar.finding for wave in member.waves)
        ]
    _add_images(standing, view, member)

    total = max(len(listed.instances), len(times.replaceable) + len(times.spared))
    if any(each.missed for each in standing.deadlines):
        past = sum(_count_past(view, member, times, spared=spared) for spared in (False, True))
        standing.state, standing.instances = State.PAST, Instances(total, total - past, past)
    elif limit or standing.patch_within_seconds:
        standing.state, standing.instances = State.AT_RISK if risks else State.WITHIN, Instances(total, total)
    else:
        standing.state, standing.instances = State.NO_DEADLINE, Instances(total, no_deadline=total)
    return standing


def _add_images(standing: Standing, view: View, member: GroupView) -> None:
    """Those that its instances run, or for an empty group those that it would launch."""
    running = [instance.image for instance in member.listed.instances]
    counts = Counter(image.release for image in running)
    images = {image.release: image for image in running or member.listed.launches}
    standing.images = [
        RunningImage(
            release,
            image.label,
            view.published(member.record.stream, image),
            counts[release],
            member.record.all_ran.get(release),
        )
        for release, image in sorted(images.items(), key=lambda pair: (pair[1].label, pair[0]))
    ]
    standing.image = " and ".join(image.name for image in standing.images)
    standing.mixed = len(images) > len({image.architecture for image in images.values()})


def _count_past(view: View, member: GroupView, times: LaunchTimes, *, spared: bool) -> int:
    """Launch times do not say which instance they are of, so where that matters the worse count is taken."""
    alike = Counter(Instance(each.image) for each in member.listed.instances if each.spared == spared)
    patched = {each: count for each, count in alike.items() if not _lacks_a_patch(view, member, each)}
    unpatched = alike.total() - sum(patched.values())
    if not (limit := member.settings.max_instance_age):
        return unpatched
    launches, cutoff = times.spared if spared else times.replaceable, view.now - limit
    too_old = sum(launched <= cutoff for launched in launches)
    # No instance is older than its image.
    only_old = sum(count for each, count in patched.items() if (each.image.created or cutoff) <= cutoff)
    return max(too_old, unpatched + min(too_old, only_old))


def _lacks_a_patch(view: View, member: GroupView, instance: Instance) -> bool:
    """Whether a group that had only this instance would be past `patch_within`."""
    alone = copy(member)
    alone.see(structs.replace(member.listed, launches=(), instances=(instance,)))
    return any(each.limit is Limit.PATCH and each.due <= view.now for each in deadlines_of(view, alone))


def _gaps(view: View, member: GroupView, ages: Evidence) -> Iterator[str]:
    """Why the group's standing cannot be told."""
    group, channel = member.listed, member.settings.channel
    if not isinstance(ages, LaunchTimes):
        yield f"Launch times in {group.scope} cannot be read: {ages}"
    if member.settings.problem:
        yield f"The deadlines of {view.name(member)} are not known. {member.settings.problem}"
    if channel and view.policy.channel(channel).patch_within:
        if problem := next((wave.catalogue.problem for wave in member.waves), ""):
            yield f"The images of {channel} cannot be read: {problem}"
        elif empty := next((wave for wave in member.waves if not wave.newest), None):
            yield f"{channel} has no {empty.architecture} image, so patch_within cannot be checked."
        if not member.waves or not group.launches:
            cause = group.blocker.detail if group.blocker else ""
            yield joined(f"The image of {view.name(member)} is not known.", cause)


def _make_unknown(standing: Standing, cause: str) -> None:
    """What is known to be past its deadline stays so."""
    total, past = standing.instances.total, standing.instances.past
    standing.instances = Instances(total, past=past, unknown=total - past)
    if standing.state is State.PAST:
        standing.detail = joined(standing.detail, cause)
    else:
        standing.state, standing.detail = State.UNKNOWN, cause


def _seconds(span: timedelta | None) -> int | None:
    return None if span is None else max(0, int(span.total_seconds()))
