"""Has the rollout function invoked again before the next sweep: Cloud Tasks publishes a delayed message.

Only a sweep, an event or a command begins a chain of these messages, and the chain ends within one sweep's
time. If a message is lost, the next sweep does its work.
"""

import math
import os
from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import msgspec

from rollwright.commands.run import TICK
from rollwright.errors import BadInputError, CloudError
from rollwright.gcp.api import Google, GoogleError, any_of
from rollwright.gcp.logs import log
from rollwright.gcp.rollout import migs
from rollwright.normalize.digest import digest
from rollwright.normalize.google import resource_name

_SLOT = 15
"""Seconds. Each task is named for its slot, and Cloud Tasks refuses a name twice, so chains merge."""
_MOST_GROUPS = 20
"""So that their names fit in one filter. Those that should end first are taken."""
_SECONDS = 10
"""For making a task, or for a probe."""
_GROUP = r"^projects/[-.:a-z0-9]+/(zones|regions)/[-a-z0-9]+/instanceGroupManagers/[-a-z0-9]+$"


class Wake(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    until: int
    """When its chain ends, in seconds since 1970."""
    groups: Annotated[
        tuple[Annotated[str, msgspec.Meta(pattern=_GROUP)], ...], msgspec.Meta(max_length=_MOST_GROUPS)
    ] = ()
    """If there are any, it is a probe: a pass is made only once one of their updates has ended."""


def wake_of(typed: Any) -> Wake | None:
    """None for any other message."""
    if not isinstance(typed, dict) or typed.keys() != {"wake"}:
        return None
    try:
        return msgspec.convert(typed["wake"], Wake)
    except msgspec.ValidationError as error:
        raise BadInputError(f"The message's field `wake` is not as Rollwright writes it: {error}.") from error


def is_worth_a_pass(google: Google, wake: Wake) -> bool:
    """A probe costs one listing in each project. While every update still runs, it sends the next probe."""
    by_project = defaultdict(set)
    for path in wake.groups:
        by_project[path.split("/")[1]].add(path)
    try:
        if not by_project or any(
            _has_one_ended(google.within(_SECONDS), *each) for each in by_project.items()
        ):
            return True
    except CloudError as error:
        log.warning("The next sweep will find the updates that have ended. %s", error)
    else:
        _send(google, wake, google.now())
    return False


def wake_later(
    google: Google, cause: Wake | None, delay: timedelta | None, ends: Mapping[str, datetime]
) -> None:
    """Asks for a pass after `delay`, and for probes from when the first of the groups' updates may end."""
    if not (delay or ends):
        return
    now = google.now()
    until = min(int(now.timestamp()) + TICK, cause.until if cause else math.inf)
    if delay:
        _send(google, Wake(int(until)), now + delay)
    if soonest := sorted((path for path in ends if ends[path].timestamp() < until), key=ends.__getitem__):
        _send(google, Wake(int(until), tuple(soonest[:_MOST_GROUPS])), ends[soonest[0]])


def _has_one_ended(google: Google, project: str, paths: set[str]) -> bool:
    names = any_of("name", sorted(set(map(resource_name, paths))))
    listed = google.everywhere(project, "instanceGroupManagers", migs.FIELDS, set(), filter=names)
    return any(manager.path in paths and manager.is_at_its_target for manager in map(migs.manager_of, listed))


def _send(google: Google, wake: Wake, earliest: datetime) -> None:
    slot = math.ceil(max(earliest.timestamp(), google.now().timestamp() + 1) / _SLOT) * _SLOT
    queue = os.environ.get("ROLLWRIGHT_QUEUE")
    if slot >= wake.until or not queue:
        return
    published = {"messages": [{"data": _encoded({"wake": wake})}]}
    task = {
        # Google asks for names that do not follow a sequence.
        "name": f"{queue}/tasks/{digest([slot, bool(wake.groups)])}",
        "scheduleTime": datetime.fromtimestamp(slot, UTC).isoformat(),
        "httpRequest": {
            "url": f"https://pubsub.googleapis.com/v1/{os.environ['ROLLWRIGHT_EVENTS']}:publish",
            "headers": {"Content-Type": "application/json"},
            "body": _encoded(published),
            "oauthToken": {"serviceAccountEmail": os.environ["ROLLWRIGHT_WAKE_ACCOUNT"]},
        },
    }
    try:
        google.within(_SECONDS).once().call("cloudtasks", "POST", f"/v2/{queue}/tasks", {"task": task})
    except GoogleError as error:
        if error.status != 409:
            log.warning("The function will not look again before the next sweep. %s", error)


def _encoded(content: object) -> str:
    return b64encode(msgspec.json.encode(content)).decode()
