"""Runs a command against one deployment. The CLI and the console both end up here."""

from collections.abc import Callable
from typing import NamedTuple

from tenacity import retry, retry_if_exception_type, stop_after_attempt

from rollwright.commands import controls
from rollwright.commands.command import READS, Command
from rollwright.commands.reports import Report, followed, history_report, plan_report, status_report
from rollwright.commands.rollback import rollback, stranded
from rollwright.commands.subjects import Subject, find_subject
from rollwright.errors import CloudError, UnknownNameError
from rollwright.events import Hint
from rollwright.rollout.fleet import Fleet
from rollwright.rollout.loop import Deployment, Outcome, Seen, blind, look, observe, reconcile
from rollwright.rollout.waves import choose
from rollwright.state import history
from rollwright.state.control import read_control
from rollwright.state.store import UPDATE_ATTEMPTS, ConflictError

_IDS_KEPT = 100
_CONTROLS: dict[str, Callable[[Fleet, Subject, Command], controls.Done]] = {
    "pause": controls.pause,
    "resume": controls.resume,
    "approve": controls.approve,
    "retry": controls.retry,
    "pin": controls.pin,
    "unpin": controls.unpin,
    "rollback": rollback,
}


class Answer(NamedTuple):
    report: Report
    outcome: Outcome = Outcome(None)
    """Of the pass that followed the command."""


def run(deployment: Deployment, command: Command) -> Answer:
    try:
        if command.action in READS:
            return Answer(_read(deployment, command))
        return Answer(_rehearse(deployment, command)) if command.dry_run else _change(deployment, command)
    except UnknownNameError as error:
        if not command.every_cloud:
            raise
        return Answer({"unknown": str(error), "likeness": error.likeness})


def _change(deployment: Deployment, command: Command) -> Answer:
    report: Report = {}
    subject, seen = None, None
    if command.action == "approve":
        # `status` shows what the next pass will find, so the wave that it names may not be stored yet.
        reconcile(deployment, Hint())
    if command.action in _CONTROLS:
        report, subject, seen = _control(deployment, command)
        if command.action == "pause":
            return Answer(report)
    elif command.named:
        control = read_control(deployment.store)
        seen = Seen(control, observe(deployment, control.value, Hint()))
        subject = find_subject(seen.fleet, command)
    keys = {member.key for member in subject.members} if subject else None
    try:
        outcome = reconcile(deployment, Hint(), seen)
    except CloudError as error:
        if not report:
            raise
        # The command is stored, and the next pass acts on it.
        outcome = Outcome(None, (str(error),))
    if fleet := outcome.fleet:
        everyone = fleet.members.values() if command.action != "sweep" else ()
        members = [member for member in everyone if keys is None or member.key in keys]
        if command.action == "rollback" and (stuck := len(stranded(fleet, members))):
            report |= {"failed": True, "message": f"{report['message']} Held, and not going back: {stuck}."}
        report = plan_report(fleet, members) | report
    return Answer(
        {"message": "" if fleet else "Another invocation is at work, and will look again."} | report, outcome
    )


def _read(deployment: Deployment, command: Command) -> Report:
    if command.action == "history":
        fleet = blind(deployment, read_control(deployment.store).value)
        entries = history.read(deployment.store, fleet.control.journal)
    else:
        fleet = look(deployment)
        entries = []
    subject = find_subject(fleet, command)
    if command.action == "plan":
        return plan_report(fleet, subject.members) | {"followed": followed(fleet)}
    report = status_report(fleet, subject, command.image) if command.action == "status" else {}
    if command.action == "status" and subject.group:
        # The pass that was only planned has added to the journal, so read the stored one.
        entries = history.read(deployment.store, read_control(deployment.store).value.journal)
    concerning = [entry for entry in entries if _concerns(entry, subject)]
    return report | {"history": history_report(fleet, concerning[-command.limit :])}


def _concerns(entry: history.Entry, subject: Subject) -> bool:
    if entry.group and subject.group:
        return entry.group == subject.key
    return not subject.channel or entry.channel == subject.channel or not (entry.channel or entry.group)


@retry(retry=retry_if_exception_type(ConflictError), stop=stop_after_attempt(UPDATE_ATTEMPTS), reraise=True)
def _control(deployment: Deployment, command: Command) -> tuple[Report, Subject | None, Seen | None]:
    control = read_control(deployment.store)
    if command.id and command.id in control.value.commands:
        return {"changed": False, "message": "This command was carried out already."}, None, None
    # Stopping everything must work at once, even when the cloud is refusing to list anything.
    sweeping = command.action == "pause" and not command.named
    fleet = blind(deployment, control.value) if sweeping else observe(deployment, control.value, Hint())
    subject = find_subject(fleet, command)
    report = _apply(fleet, subject, command)
    if command.id:
        control.value.commands = [*control.value.commands, command.id][-_IDS_KEPT:]
    control.value.again = control.value.lease is not None
    fleet.records.save()
    control.save()
    return report, subject, Seen(control, fleet)


def _rehearse(deployment: Deployment, command: Command) -> Report:
    if command.action == "approve":
        fleet = look(deployment)
    else:
        fleet = observe(deployment, read_control(deployment.store).value, Hint())
    subject = find_subject(fleet, command)
    if command.image and (listed := fleet.catalogues.get(subject.channel)) and listed.problem:
        raise CloudError(f"The images of {subject.channel} cannot be read: {listed.problem}")
    return _apply(fleet, subject, command) | {"dry_run": True}


def _apply(fleet: Fleet, subject: Subject, command: Command) -> Report:
    """It changes only memory."""
    for lane in fleet.lanes:
        choose(fleet, lane)
    try:
        done = _CONTROLS[command.action](fleet, subject, command)
    except controls.NoChangeError as nothing:
        return {"changed": False, "message": str(nothing)}
    detail = f"{done.message}{f' Reason: {command.reason}' * bool(command.reason)}"
    facts = {"images": done.images, "wave": done.wave, "without_proof": done.without_proof}
    fleet.note(command.action, detail, subject.group or subject.channel, command.by, **facts)
    return {"changed": True, "message": done.message}
