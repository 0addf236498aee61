"""Has the rollout function invoked again before the next sweep, by a delayed message on its own queue."""

import json
import os
from collections.abc import Collection
from datetime import timedelta

from rollwright.aws.events import OWN_SOURCE, WAKE, Wake
from rollwright.aws.session import connect
from rollwright.aws.telemetry import logger
from rollwright.errors import CloudError
from rollwright.events import Hint

# Lambda takes a chain of about 16 messages for a runaway loop. The next sweep begins a new chain.
_LONGEST_CHAIN = 13
# So a chain ends before that sweep. In one batch with the new chain, its length would count for both.
_CHAIN_SECONDS = 260
# An invocation that dies breaks its chain. Where an update is watched this closely, that could cost good
# instances, so spare messages are sent ahead at this interval.
_CLOSELY, _SPARE_EVERY = 30, 90


def wake(delay: timedelta, causes: Collection[Hint | Wake]) -> None:
    now, seconds = int(connect().now().timestamp()), int(delay.total_seconds())
    chains = [cause if isinstance(cause, Wake) else Wake(0, now + _CHAIN_SECONDS) for cause in causes]
    hops, longest = 1 + max(chain.hops for chain in chains), max(chains, key=lambda chain: chain.until)
    if hops > _LONGEST_CHAIN or now + seconds > longest.until:
        return
    needs_spares = seconds < _CLOSELY and not longest.has_spares
    spares = range(_SPARE_EVERY, longest.until - now, _SPARE_EVERY) if needs_spares else ()
    detail = Wake(hops, longest.until, longest.has_spares or needs_spares)._asdict()
    body = json.dumps({"source": OWN_SOURCE, "detail-type": WAKE, "detail": detail})
    try:
        for after in (*spares, seconds):
            connect().call(
                "sqs",
                "send_message",
                QueueUrl=os.environ["ROLLWRIGHT_QUEUE"],
                MessageBody=body,
                DelaySeconds=after,
            )
    except CloudError as error:
        logger.warning(f"No early wake-up was scheduled, so the work waits for the next sweep. {error}")
