"""One invocation of the rollout function: the wiring between Lambda and the loop."""

import os
from collections.abc import Collection
from datetime import datetime
from functools import reduce
from typing import Any

from rollwright.aws.events import Sorted, Typed, Wake, is_batch, last_sent, sort, sort_record
from rollwright.aws.lookout import AwsLookout
from rollwright.aws.notifier import AwsNotifier
from rollwright.aws.rollout.adapter import AwsAdapter
from rollwright.aws.session import connect
from rollwright.aws.store import DynamoStore
from rollwright.aws.telemetry import logger, metrics
from rollwright.aws.waking import wake
from rollwright.commands.reports import measures
from rollwright.engine.deployment import Deployment
from rollwright.engine.loop import Outcome, reconcile
from rollwright.errors import BadInputError, CloudError
from rollwright.events import Doubt, Hint, ignore
from rollwright.model.effects import Advance
from rollwright.policy.load import parse_policy, policy_source
from rollwright.sieve import Sieve

_lookout = AwsLookout()
# One call for each of the queue's batches, so that in a single Region no event has to wait.
_sieve = Sieve(_lookout, seconds_a_call=15)


def serve(event: Any, context: Any) -> dict[str, Any]:
    logger.append_keys(function_request_id=context.aws_request_id)
    try:
        if is_batch(event):
            return _serve_batch(event, context)
        sorted_event = sort(event)
        if isinstance(sorted_event, Typed):
            return _command(sorted_event, context.aws_request_id, context)
        outcome = _reconcile([_as_cause(sorted_event or Hint())], context)
        return {"groups": len(outcome.view.groups) if outcome.view else None}
    except BadInputError as error:
        # Raising would have Lambda send the same event twice more.
        logger.warning(str(error))
        return {"error": str(error)}


def _serve_batch(event: dict[str, Any], context: Any) -> dict[str, Any]:
    from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
    from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

    contents: dict[str, Sorted] = {}
    for record in event["Records"]:
        try:
            contents[record["messageId"]] = sort_record(record)
        except BadInputError as error:
            logger.error(str(error), message_id=record["messageId"])
    hints = {key: content for key, content in contents.items() if isinstance(content, Hint | Doubt | Wake)}

    def serve_record(record: SQSRecord) -> None:
        content = contents.get(record.message_id)
        if isinstance(content, Typed):
            try:
                _command(content, record.message_id, context)
            except BadInputError as error:
                logger.error(str(error), message_id=record.message_id)
        elif record.message_id == next(iter(hints), None):
            # One pass serves every hint. If it fails, one message is enough to bring it back.
            if causes := _sifted(hints.values(), last_sent(event)):
                _reconcile(causes, context)
            else:
                ignore(f"a batch of {len(hints)} events that do not concern the fleet")

    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    return dict(process_partial_response(event, serve_record, processor, context))


def _sifted(contents: Collection[Hint | Doubt | Wake], now: datetime | None) -> list[Hint | Wake]:
    doubts = [content for content in contents if isinstance(content, Doubt)]
    if not now or len(doubts) < len(contents):
        return list(map(_as_cause, contents))
    return [Hint()] if _sieve.sift(doubts, now) else []


def _as_cause(content: Hint | Doubt | Wake) -> Hint | Wake:
    return content.hint if isinstance(content, Doubt) else content


def _command(typed: Typed, delivery: str, context: Any) -> dict[str, Any]:
    from rollwright.commands.command import parse_command
    from rollwright.commands.run import run

    command = parse_command(typed.command, delivery=delivery)
    answer = run(_deployment(context), command)
    _report(answer.outcome, [Hint()])
    return answer.report


def _reconcile(causes: Collection[Hint | Wake], context: Any) -> Outcome:
    hint = reduce(Hint.merge, (cause if isinstance(cause, Hint) else Hint() for cause in causes))
    with _sieve.passing(hint) as whole:
        outcome = reconcile(_deployment(context), whole)
        _report(outcome, causes)
        if faults := outcome.faults:
            raise CloudError(f"Some work must be tried again: {'; '.join(faults[:5])}", transient=True)
    return outcome


def _deployment(context: Any) -> Deployment:
    aws, source = connect(), policy_source()
    policy = parse_policy(source)
    return Deployment(
        AwsAdapter(aws, policy),
        DynamoStore(aws, os.environ["ROLLWRIGHT_TABLE"]),
        policy,
        AwsNotifier.of_function(aws),
        lambda: context.get_remaining_time_in_millis() / 1000,
        source or b"",
    )


def _report(outcome: Outcome, causes: Collection[Hint | Wake]) -> None:
    if view := outcome.view:
        _lookout.remember(view.snapshot)
    if view and not view.snapshot.skipped:
        for name, value in measures(view).items():
            metrics.add_metric(name, "None" if name.endswith("Days") else "Count", value)
        metrics.flush_metrics()
    if outcome.wake:
        wake(outcome.wake, causes)
    if view:
        started = (group.listed.name for group in view.groups.values() if isinstance(group.effect, Advance))
        _lookout.note_starts(started, view.now)
