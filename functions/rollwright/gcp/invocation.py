"""Wires one invocation to the loop and to the commands."""

import os
from datetime import datetime, timedelta
from typing import Any

from rollwright.commands.command import parse_command
from rollwright.commands.reports import Report, measures
from rollwright.commands.run import TICK, Answer, run
from rollwright.engine.deployment import Deployment
from rollwright.engine.loop import reconcile
from rollwright.errors import CloudError, RollwrightError
from rollwright.events import Hint
from rollwright.gcp.api import Google
from rollwright.gcp.events import Message
from rollwright.gcp.logs import log
from rollwright.gcp.rollout.adapter import GcpAdapter
from rollwright.gcp.store import BucketStore
from rollwright.gcp.topic import Topic
from rollwright.policy.load import parse_policy, policy_source

_SECONDS = 525
"""The functions' timeout is 540."""


def handle_event(work: Hint | Message) -> None:
    if isinstance(work, Hint):
        faults = reconcile(_deployment(), work).faults
    else:
        command = parse_command(work.typed, delivery=work.id)
        report, outcome, _ = _logged(command.action, run(_deployment(), command))
        faults = outcome.faults
        if command.action != "sweep":
            log.info(report.get("message") or command.action, extra={"report": _brief(report)})
        elif outcome.view and _is_overtaken(work, outcome.view.now):
            faults = ()
    if faults:
        raise CloudError(f"Passing faults: {len(faults)}. The first: {faults[0]}", transient=True)


def handle_request(typed: Any, caller: str) -> Report:
    command = parse_command(typed, caller=caller)
    return _logged(command.action, run(_deployment(), command)).report


def _deployment() -> Deployment:
    source = policy_source()
    policy, google = parse_policy(source), Google(_SECONDS)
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


def _is_overtaken(tick: Message, now: datetime) -> bool:
    """Through a long outage, ticks that are delivered again would pile up on the new ones."""
    try:
        return now - datetime.fromisoformat(tick.published) >= timedelta(seconds=TICK)
    except (ValueError, TypeError):
        return False
