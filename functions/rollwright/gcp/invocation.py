"""Wires one invocation to the loop and to the commands."""

import os
from datetime import timedelta
from typing import Any

from rollwright.commands.command import Command, parse_command
from rollwright.commands.reports import Report, measures
from rollwright.commands.run import TICK, Answer, run
from rollwright.engine.deployment import Deployment
from rollwright.engine.loop import Outcome, reconcile
from rollwright.errors import CloudError, RollwrightError, explain
from rollwright.events import Hint
from rollwright.gcp.api import Google
from rollwright.gcp.events import Message
from rollwright.gcp.logs import log
from rollwright.gcp.redelivery import is_older, is_passing
from rollwright.gcp.rollout.adapter import GcpAdapter
from rollwright.gcp.store import BucketStore
from rollwright.gcp.topic import Topic
from rollwright.gcp.waking import Wake, is_worth_a_pass, wake_later, wake_of
from rollwright.policy.load import parse_policy, policy_source

_SECONDS = 525
"""The functions' timeout is 540."""
_RETRY_A_LOOK = timedelta(seconds=TICK)
"""A stop or a rollback should not wait for the next sweep. Longer retries would pile up in an outage."""
_RETRY_A_COMMAND = timedelta(hours=1)


def handle_event(work: Hint | Message, sent: str) -> None:
    """Raises a passing error to have the message delivered again, and a lasting one to have it dropped."""
    task = (
        work if isinstance(work, Hint) else wake_of(work.typed) or parse_command(work.typed, delivery=work.id)
    )
    google = Google(_SECONDS)
    if isinstance(task, Wake) and not is_worth_a_pass(google, task):
        return
    # What is left to do is only to look at the fleet, as the next sweep will.
    only_a_look = not isinstance(task, Command) or task.action == "sweep"
    try:
        deployment = _deployment(google)
        outcome = _carry_out(deployment, task)
        if faults := outcome.faults:
            only_a_look = True
            raise CloudError(f"Passing faults: {len(faults)}. The first: {faults[0]}", transient=True)
        _look_again(google, deployment, outcome, task if isinstance(task, Wake) else None)
    except Exception as error:
        limit = _RETRY_A_LOOK if only_a_look else _RETRY_A_COMMAND
        if not is_passing(error) or not is_older(sent, limit, google.transport.time):
            raise
        if not only_a_look:
            raise RollwrightError(f"The command still fails after an hour. {explain(error)}") from error
        log.warning("Left to the next sweep. %s", error, exc_info=not isinstance(error, RollwrightError))


def handle_request(typed: Any, caller: str) -> Report:
    command = parse_command(typed, caller=caller)
    google = Google(_SECONDS)
    deployment = _deployment(google)
    answer = _logged(command.action, run(deployment, command))
    _look_again(google, deployment, answer.outcome, None)
    return answer.report


def _carry_out(deployment: Deployment, task: Hint | Wake | Command) -> Outcome:
    if not isinstance(task, Command):
        return reconcile(deployment, task if isinstance(task, Hint) else Hint())
    report, outcome, _ = _logged(task.action, run(deployment, task))
    if task.action != "sweep":
        log.info(report.get("message") or task.action, extra={"report": _brief(report)})
    return outcome


def _look_again(google: Google, deployment: Deployment, outcome: Outcome, cause: Wake | None) -> None:
    """A command that only reads has no view in its outcome, and asks for nothing."""
    assert isinstance(deployment.adapter, GcpAdapter)
    wake_later(google, cause, outcome.wake, deployment.adapter.ends if outcome.view else {})


def _deployment(google: Google) -> Deployment:
    source = policy_source()
    policy = parse_policy(source)
    store, topic = (
        BucketStore(google, _setting("ROLLWRIGHT_BUCKET")),
        Topic(google, _setting("ROLLWRIGHT_TOPIC")),
    )
    return Deployment(
        GcpAdapter(google, policy, store), store, policy, topic, google.seconds_left, source or b""
    )


def _setting(name: str) -> str:
    if not os.environ.get(name):
        raise RollwrightError(f"The function lacks the environment variable {name}, which infra/gcp sets.")
    return os.environ[name]


def _logged(action: str, answer: Answer) -> Answer:
    if action == "sweep" and answer.outcome.view:
        log.info("Swept.", extra={"sweep": measures(answer.outcome.view)})
    return answer


def _brief(report: Report) -> Report:
    """A log entry holds 256 KiB."""
    return {key: value[:100] if isinstance(value, list) else value for key, value in report.items()}
