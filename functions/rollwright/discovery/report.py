"""Runs a discovery over the clouds that were surveyed, and makes its document."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import replace

from rollwright.commands.doctor import Code, Examination
from rollwright.commands.doctor_holds import check_holds
from rollwright.commands.reports import Report, running_report, unreachable_problems
from rollwright.discovery.draft import Draft, draft_of
from rollwright.discovery.fleet import Coverage, Explorer, Sighting
from rollwright.discovery.writing import policy_text, source_of
from rollwright.errors import BadInputError
from rollwright.model.groups import Group
from rollwright.model.reasons import Reason
from rollwright.policy.enrolment import Enrolment, Settings
from rollwright.policy.load import parse_policy
from rollwright.policy.model import GroupPolicy, Policy

_HOLDS = {*Reason, Code.PROFILE_GONE}
_NO_CHANNEL = "(every group)"


def with_every_group(policy: Policy) -> Policy:
    """A survey reads only enrolled groups. Under this policy all are, in a channel that has no images."""
    return replace(policy, groups=(*policy.groups, GroupPolicy("*", channel=_NO_CHANNEL, exclude=False)))


def discovery_report(
    exams: Mapping[str, Examination],
    explorers: Mapping[str, Explorer],
    policies: Mapping[str, Policy],
    problems: list[str],
) -> Report:
    """All three are by cloud. `policies` are the present ones, and `problems` are those known so far."""
    draft, coverage, parameters = draft_of(explorers), Coverage(), []
    channels = {key: its.channel for key, its in (draft.tagged | draft.placed).items()}
    for cloud, explorer in explorers.items():
        explorer.cover(coverage)
        parameters += explorer.examine(channels, set(draft.placed))
        check_holds(exams[cloud], {})
    holds = _holds(exams)
    problems = [*problems, *(problem for exam in exams.values() for problem in _problems(exam))]
    sightings = [each for explorer in explorers.values() for each in explorer.sightings]
    text = policy_text(draft, sightings, coverage, holds, problems)
    try:
        parse_policy(text.encode())
    except BadInputError as error:
        problems.append(f"The draft cannot be used as it is. {error} Replace its entries with patterns.")
    enrolments = {cloud: Enrolment(policy) for cloud, policy in policies.items()}
    groups = [
        _group(each, enrolments[each.cloud], exams[each.cloud].view.now, draft) | {"holds": holds[each.key]}
        for each in sorted(sightings, key=lambda each: (each.name, each.key))
    ]
    has_policy = any(policy != Policy() for policy in policies.values())
    afresh = (
        "The draft does not build on your present policy. It keeps only the image sources of tagged groups."
    )
    return {
        "groups": groups,
        "channels": [
            {"channel": name, **{cloud: source_of(its.source) for cloud, its in channel.lineages.items()}}
            for name, channel in sorted(draft.channels.items())
        ],
        "parameters": [each._asdict() for each in parameters],
        "policy": text,
        "notes": [afresh] * has_policy,
        "problems": problems,
    }


def _holds(exams: Mapping[str, Examination]) -> dict[str, list[dict[str, str]]]:
    holds = defaultdict(list)
    for exam in exams.values():
        for code, _, key, cause, fix, _ in dict.fromkeys(exam.findings):
            if code in _HOLDS:
                holds[key].append({"reason": code, "detail": cause if fix == cause else f"{cause} {fix}"})
    return holds


def _problems(exam: Examination) -> list[str]:
    """One for each refused read, however many groups needed it."""
    subjects = defaultdict(list)
    for check, _, subject, cause in exam.unchecked:
        subjects[check, cause].append(subject)
    unchecked = (
        f"The {check} of {first}{f' and {len(more)} more' * bool(more)} could not be read: {cause}"
        for (check, cause), (first, *more) in subjects.items()
    )
    return [*unreachable_problems(exam.view), *unchecked]


def _group(sighting: Sighting, enrol: Enrolment, now: datetime, draft: Draft) -> Report:
    present = enrol(sighting.name, sighting.tags, **sighting.place)
    placement = draft.placed.get(sighting.key) or draft.tagged.get(sighting.key)
    wave_name = placement and draft.channels[placement.channel].waves.get(placement.wave)
    return {
        "name": sighting.name,
        "key": sighting.key,
        "cloud": sighting.cloud,
        **sighting.place,
        "enrolled": present.enrolled,
        **running_report(sighting.group or Group("", "", "", Settings()), now),
        "draft": placement and placement._asdict() | {"wave_name": wave_name or None},
        "left_out": draft.left_out.get(sighting.key, ""),
    }
