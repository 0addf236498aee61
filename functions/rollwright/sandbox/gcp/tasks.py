"""Cloud Tasks: one queue, whose tasks may call Pub/Sub's API. No task leaves the sandbox."""

import base64
import json
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from rollwright.sandbox.gcp.call import Call, GoogleError, Json, utc_time
from rollwright.sandbox.world import Clock

_PUBLISH = re.compile(r"https://pubsub\.googleapis\.com/v1/(projects/[^/]+/topics/[^/]+):publish")
_NAME_IS_TAKEN_FOR = timedelta(hours=1)
"""After its task has run."""
_FURTHEST = timedelta(days=30)


class Queue:
    def __init__(self, clock: Clock, path: str, account: str, publish: Callable[[Call], Json]) -> None:
        """`account` is the only one that a task may act as, and it may publish."""
        self.path, self._clock, self._account, self._publish = path, clock, account, publish
        self._due: dict[str, datetime] = {}

    def create_task(self, call: Call) -> Json:
        if call.params["queue"] != self.path:
            raise GoogleError(404, "notFound", "Queue does not exist.")
        task, now = call.body["task"], self._clock.now
        name, request = task.get("name") or f"{self.path}/tasks/{uuid.uuid4().int}", task["httpRequest"]
        if not re.fullmatch(rf"{re.escape(self.path)}/tasks/[-\w]{{1,500}}", name, re.ASCII):
            raise GoogleError(400, "badRequest", f"The task name {name} is not valid in this queue.")
        due = max(now, datetime.fromisoformat(task["scheduleTime"])) if "scheduleTime" in task else now
        if due > now + _FURTHEST:
            raise GoogleError(400, "badRequest", "The schedule time must be within 30 days.")
        account = request.get("oauthToken", {}).get("serviceAccountEmail")
        if account not in (None, self._account):
            raise GoogleError(
                403, "forbidden", f"The principal lacks iam.serviceAccounts.actAs on {account}."
            )
        if name in self._due and now < self._due[name] + _NAME_IS_TAKEN_FOR:
            raise GoogleError(409, "alreadyExists", "Requested entity already exists")
        self._due[name], body = due, base64.b64decode(request.get("body", ""), altchars="-_")
        is_json = request.get("headers", {}).get("Content-Type") == "application/json"
        topic = _PUBLISH.fullmatch(request["url"])
        if topic and account and is_json and request.get("httpMethod", "POST") == "POST":
            self._clock.after((due - now).total_seconds(), lambda: self._run(topic[1], body))
        return {"name": name, "scheduleTime": utc_time(due), "createTime": utc_time(now), "view": "BASIC"}

    def _run(self, topic: str, body: bytes) -> None:
        # The module's queue makes one attempt, so a task that is refused is dropped.
        with suppress(GoogleError, ValueError):
            self._publish(Call("pubsub", "topics.publish", {"topic": topic}, json.loads(body)))
