"""Puts the clouds' parts together into one report."""

from collections import Counter
from datetime import datetime

from msgspec import structs

from rollwright.commands.compliance import Instances, Standing, State
from rollwright.policy.moments import in_utc
from rollwright.report.document import Report, Summary
from rollwright.report.exemptions import exemptions
from rollwright.report.misses import misses
from rollwright.report.patch_times import add_patch_times
from rollwright.report.rollouts import rollouts
from rollwright.report.sources import Sources

_RANKS = {state: rank for rank, state in enumerate(State)}


def assemble(clouds: list[Sources], deployment: str, since: datetime, now: datetime) -> Report:
    for sources in clouds:
        add_patch_times(sources)
    groups = sorted((group for each in clouds for group in each.compliance.groups), key=_worst_first)
    starts = {
        each.cloud: each.history_starts
        for each in clouds
        if not each.history_starts or each.history_starts > since
    }
    problems = [
        f"{each.cloud}: {text}" for each in clouds for text in (*each.compliance.problems, *each.problems)
    ]
    missed = (miss for each in clouds for miss in misses(each, since))
    rolled = (rollout for each in clouds for rollout in rollouts(each, since))
    exempt = (exemption for each in clouds for exemption in exemptions(each, since))
    return Report(
        time=now,
        since=since,
        deployment=deployment,
        clouds=[each.cloud for each in clouds],
        complete=not problems,
        history_starts=starts,
        summary=_summary(groups),
        groups=groups,
        missed=sorted(missed, key=lambda miss: (not miss.open, now - miss.due, miss.key)),
        rollouts=sorted(rolled, key=lambda rollout: (now - rollout.started, rollout.channel)),
        exceptions=sorted(exempt, key=lambda each: (not each.in_force, now - (each.since or now))),
        drift=next((each.drift for each in clouds if each.drift), None),
        notes=[*map(_history_note, starts.items()), *(note for each in clouds for note in each.notes)],
        problems=problems,
    )


def _worst_first(group: Standing) -> tuple[object, ...]:
    """By state, then by the earliest deadline, then by the oldest instance."""
    due = min((each.due.timestamp() for each in group.deadlines), default=float("inf"))
    return _RANKS[group.state], due, -(group.oldest_instance_seconds or 0), group.name, group.cloud, group.key


def _summary(groups: list[Standing]) -> Summary:
    instances = Instances(
        *map(sum, zip(*(structs.astuple(group.instances) for group in groups), strict=True))
    )
    states = Counter(group.state for group in groups)
    ages = (group.oldest_instance_seconds for group in groups)
    return Summary(
        instances.within / instances.total if instances.total else None,
        instances,
        {state: states[state] for state in State},
        max((age for age in ages if age is not None), default=None),
    )


def _history_note(entry: tuple[str, datetime | None]) -> str:
    cloud, starts = entry
    if not starts:
        return f"There is no history on {cloud}, so its past rollouts, misses and exceptions are not shown."
    return (
        f"The history on {cloud} starts on {in_utc(starts)}, which is after the start of the period. "
        "Earlier rollouts, misses and exceptions may be missing."
    )
