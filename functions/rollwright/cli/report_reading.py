"""Reads each cloud for the report. What cannot be read becomes unknown, and the rest is still reported."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import msgspec

from rollwright.cli.clouds import Round
from rollwright.cli.options import leading_to
from rollwright.cli.reaching import chosen, local_deployment, reach
from rollwright.commands.compliance import Compliance, Standing, image_names, unread_groups
from rollwright.commands.places import Places
from rollwright.engine.deployment import Deployment
from rollwright.engine.views import stored_view
from rollwright.errors import RollwrightError, explain
from rollwright.notices.suggestions import aimed
from rollwright.policy.moments import since_time
from rollwright.report.assembly import assemble
from rollwright.report.document import Miss, Report
from rollwright.report.drift import read_drift
from rollwright.report.sources import Sources
from rollwright.state import history
from rollwright.state.control import StoredState

_BEFORE_THE_PERIOD = timedelta(days=7)
"""So much more history is read, for the start of the rollouts that were under way."""


def read_report(cloud: str | None, name: str, places: Places, typed_since: str) -> Report:
    # A mistyped date is refused before anything is read. Only the cloud can say what is in the future.
    since_time(typed_since, datetime.max.replace(tzinfo=UTC))
    clouds = chosen(cloud, places)
    opened = Round(clouds, lambda each: _open(each, name, places))
    if not opened.answers:
        raise opened.refusal()
    now = max(sources.compliance.time for _, sources in opened.answers.values())
    since = since_time(typed_since, now)
    for deployment, sources in opened.answers.values():
        _add_the_past(deployment, sources, since)
    read = {each: sources for each, (_, sources) in opened.answers.items()}
    for each, error in opened.failures.items():
        cause = f"Nothing can be read. {explain(error)}"
        read[each] = Sources(
            each, Compliance(now, [Standing(cloud=each, name=each, detail=cause)], {}, [cause])
        )
    report = assemble([read[each] for each in clouds], name, since, now)
    # Each remedy names the deployment that it came from, so that it is safe to paste.
    for entry in list[Standing | Miss]((*report.groups, *report.missed)):
        entry.detail = aimed(entry.detail, leading_to(entry.cloud if clouds[1:] else cloud, name))
    return report


def _open(cloud: str, name: str, places: Places) -> tuple[Deployment, Sources]:
    deployment = local_deployment(cloud, name, places=places)
    try:
        reply = reach(cloud, name, {"action": "compliance"}, places=places)
    except RollwrightError as error:
        stored = deployment.read_state()
        compliance = _as_stored(deployment, stored, f"The groups cannot be read. {error}")
        return deployment, Sources(cloud, compliance, deployment.policy, stored.control.value)
    compliance, control = msgspec.convert(reply.report, Compliance), deployment.read_state().control.value
    notes = reply.report.get("notes", [])
    return deployment, Sources(cloud, compliance, reply.policy or deployment.policy, control, notes=notes)


def _as_stored(deployment: Deployment, stored: StoredState, cause: str) -> Compliance:
    view, cloud = stored_view(deployment, stored), deployment.adapter.name
    groups = list(unread_groups(view, cause)) or [Standing(cloud=cloud, name=cloud, detail=cause)]
    return Compliance(view.now, groups, image_names(view), [cause])


def _add_the_past(deployment: Deployment, sources: Sources, since: datetime) -> None:
    with _noting_failure(sources, "The history"):
        # `since` may be the earliest date that there is.
        sources.read_from = max(since, datetime.fromtimestamp(0, UTC)) - _BEFORE_THE_PERIOD
        found = history.read(deployment.store, sources.control.journal, since=sources.read_from)
        sources.events, sources.history_starts = found.events, found.starts
        sources.problems += found.problems
    if sources.cloud == "aws":
        with _noting_failure(sources, "The drift function's findings"):
            sources.drift = read_drift(deployment.store, sources.compliance.time, sources.policy.drift.every)


@contextmanager
def _noting_failure(sources: Sources, what: str) -> Iterator[None]:
    try:
        yield
    except RollwrightError as error:
        sources.problems.append(f"{what} cannot be read. {error}")
