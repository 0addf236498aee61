"""Runs a command against one deployment. The CLI and the console both end up here."""

from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
from msgspec import structs
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from rollwright.commands.command import READS, Command
from rollwright.commands.compliance import read_compliance
from rollwright.commands.controls import ANSWER_A_WAVE, CONTROLS, apply_control
from rollwright.commands.forecasts import add_forecasts
from rollwright.commands.history_report import history_report
from rollwright.commands.reports import Report, followed, plan_report, status_report
from rollwright.commands.shortfall import with_shortfall
from rollwright.commands.subjects import Subject, find_subject
from rollwright.engine.additions import forecasts
from rollwright.engine.deployment import Deployment, new_seed
from rollwright.engine.loop import Outcome, Surveyed, dry_run, reconcile, survey
from rollwright.engine.reads import plan_with_evidence
from rollwright.engine.views import control_view, stored_view, surveyed_view
from rollwright.errors import CloudError, UnknownNameError
from rollwright.events import Hint
from rollwright.model.control import Control
from rollwright.planner.inventory import take_inventory
from rollwright.planner.view import View
from rollwright.state.control import StoredState
from rollwright.state.deployed import repair_policy
from rollwright.state.store import UPDATE_ATTEMPTS, ConflictError

# An id is forgotten only when it is neither among the latest nor young enough to be delivered again.
_IDS_KEPT, _DELIVERED_WITHIN = 100, timedelta(days=14)
_AT_ONCE = timedelta(seconds=1)

TICK = 120
"""The seconds between two `sweep` commands, which Google Cloud's schedule sends."""


class Answer(NamedTuple):
    report: Report
    outcome: Outcome = Outcome(None)
    """Of the pass that followed the command."""
    nothing_stored: bool = False
    """A view found no state, so no deployment has run."""


def run(deployment: Deployment, command: Command, *, is_local: bool = False) -> Answer:
    """`is_local` says that the CLI runs it, so the answer need not fit a function's response."""
    try:
        if command.action in READS:
            stored = deployment.read_state()
            report = _read(deployment, stored, command, is_local=is_local)
            return Answer(report, nothing_stored=stored.control.value == Control())
        return Answer(_rehearse(deployment, command)) if command.dry_run else _change(deployment, command)
    except UnknownNameError as error:
        if not command.every_cloud:
            raise
        return Answer({"unknown": str(error), "likeness": error.likeness})


def _change(deployment: Deployment, command: Command) -> Answer:
    report: Report = {}
    subject, surveyed = None, None
    if command.action == "sync":
        repair_policy(deployment.store, deployment.policy_source)
    if command.action in ANSWER_A_WAVE:
        reconcile(deployment, Hint())
    if command.action in CONTROLS:
        report, subject, surveyed = _control(deployment, command)
        if command.action == "pause":
            # The next pass sends the notice.
            return Answer(report, Outcome(None, wake=_AT_ONCE if report["changed"] else None))
    elif command.named:
        surveyed = survey(deployment, Hint())
        subject = find_subject(surveyed_view(deployment, surveyed), command)
    try:
        outcome = reconcile(deployment, Hint(sweep=TICK * (command.action == "sweep")), surveyed)
    except CloudError as error:
        if not report:
            raise
        # The command is stored, and the next pass acts on it.
        outcome = Outcome(None, (str(error),))
    if view := outcome.view:
        report = _with_groups(report, command, subject, view)
    return Answer(
        {"message": "" if view else "Another invocation is running, and will check the fleet again."}
        | report,
        outcome,
    )


def _read(deployment: Deployment, stored: StoredState, command: Command, *, is_local: bool) -> Report:
    if command.action == "compliance":
        return Report(msgspec.to_builtins(read_compliance(deployment, stored)))
    if command.action == "plan":
        view = dry_run(deployment, stored).view
        return plan_report(view, find_subject(view, command).members) | {"followed": followed(view)}
    if command.action == "history":
        view = stored_view(deployment, stored)
        subject, report = find_subject(view, command), Report()
    else:
        reader = survey(deployment, Hint(), stored).reader
        view = plan_with_evidence(deployment, stored.value, reader).view
        subject = find_subject(view, command)
        report = status_report(view, subject, command.image)
        add_forecasts(report, view, forecasts(view, reader))
        if not subject.group:
            return report | {"history": []}
    found = history_report(deployment.store, view, subject, command, is_local=is_local)
    return report | found | {"problems": [*report.get("problems", ()), *found["problems"]]}


@retry(retry=retry_if_exception_type(ConflictError), stop=stop_after_attempt(UPDATE_ATTEMPTS), reraise=True)
def _control(deployment: Deployment, command: Command) -> tuple[Report, Subject | None, Surveyed | None]:
    stored = deployment.read_state()
    control = stored.control.value
    if command.id and command.id in control.commands:
        return {"changed": False, "message": "This command was carried out already."}, None, None
    # Stopping everything must work at once, even when nothing can be listed or a group's record is damaged.
    surveyed = None if command.action == "pause" and not command.named else survey(deployment, Hint(), stored)
    view = surveyed_view(deployment, surveyed) if surveyed else control_view(deployment, stored)
    subject = find_subject(view, command)
    report = apply_control(view, subject, command)
    if surveyed:
        state = view.state()
        stored.save_records(state.records)
        control = state.control
    else:
        added = view.state().control
        control = structs.replace(control, pauses=added.pauses, journal=added.journal, outbox=added.outbox)
    commands = _with_id(control.commands, command.id, view.now)
    stored.save_control(structs.replace(control, commands=commands, again=control.lease is not None))
    return report, subject, surveyed


def _with_id(commands: dict[str, datetime], new: str, now: datetime) -> dict[str, datetime]:
    if not new:
        return commands
    latest = sorted(commands, key=commands.__getitem__)[1 - _IDS_KEPT :]
    kept = {key: time for key, time in commands.items() if now - time < _DELIVERED_WITHIN}
    return kept | {key: commands[key] for key in latest} | {new: now}


def _rehearse(deployment: Deployment, command: Command) -> Report:
    """The command's answer, and the pass that would follow it. Nothing is stored."""
    surveyed = survey(deployment, Hint())
    if command.action in ANSWER_A_WAVE:
        state = plan_with_evidence(deployment, surveyed.stored.value, surveyed.reader).state
    else:
        state = surveyed.stored.value
    view = take_inventory(surveyed.reader.snapshot, state, deployment.policy, new_seed())
    subject = find_subject(view, command)
    if command.image and (listed := view.catalogues.get(subject.channel)) and listed.problem:
        raise CloudError(f"The images of {subject.channel} cannot be read: {listed.problem}")
    report = apply_control(view, subject, command) if command.action in CONTROLS else {"message": ""}
    after = plan_with_evidence(deployment, view.state(), surveyed.reader).view
    return _with_groups(report, command, subject, after) | {"dry_run": True}


def _with_groups(report: Report, command: Command, subject: Subject | None, view: View) -> Report:
    """`view` is of the pass that followed the command."""
    keys = {member.key for member in subject.members} if subject and command.named else view.groups.keys()
    members = [member for key, member in view.groups.items() if key in keys and command.action != "sweep"]
    return plan_report(view, members) | (
        with_shortfall(report, command, subject, view, members) if subject else report
    )
