"""Rollwright's deployment: two functions, two topics, a subscription, a log sink, a schedule and a queue."""

import base64
import json
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import count

from werkzeug import Request, Response

from rollwright.sandbox.functions import Function, Functions, Outcome
from rollwright.sandbox.gcp.audit import log_entries
from rollwright.sandbox.gcp.call import Call, GoogleError, Json, not_found, utc_time
from rollwright.sandbox.gcp.resources import present
from rollwright.sandbox.gcp.tasks import Queue
from rollwright.sandbox.world import Clock, Home

PROJECT = Home.project
REGION = "us-central1"
BUCKET = f"{PROJECT}-rollwright"
ACCOUNT = f"rollwright@{PROJECT}.iam.gserviceaccount.com"
EVENTS_TOPIC = f"projects/{PROJECT}/topics/rollwright"
NOTIFICATIONS_TOPIC = f"projects/{PROJECT}/topics/rollwright-notifications"
ROLLOUT = f"projects/{PROJECT}/locations/{REGION}/functions/rollwright-rollout"
COMMAND = f"projects/{PROJECT}/locations/{REGION}/functions/rollwright"
QUEUE = f"projects/{PROJECT}/locations/{REGION}/queues/rollwright"
WAKE_ACCOUNT = f"rollwright-wake@{PROJECT}.iam.gserviceaccount.com"
RUN_PREFIX = "/run.app/"
"""Where HTTP functions answer on the sandbox's port."""

TICK_SECONDS = 120
_HANDLERS = "rollwright.gcp.handlers"
_TIMEOUT_SECONDS = 540
_FIRST_BACKOFF, _LONGEST_BACKOFF, _RETENTION = 10, 600, timedelta(hours=24)


class Deployment:
    def __init__(
        self, clock: Clock, functions: Functions, on_invoke: Callable[[], None], project: str
    ) -> None:
        self._project = project
        self.bucket, self._events, self._notices, self.rollout, self.command = (
            name.replace(PROJECT, project)
            for name in (BUCKET, EVENTS_TOPIC, NOTIFICATIONS_TOPIC, ROLLOUT, COMMAND)
        )
        self._clock, self._functions, self._on_invoke = clock, functions, on_invoke
        self.queue = Queue(clock, QUEUE.replace(PROJECT, project), WAKE_ACCOUNT, self.publish)
        self.notifications: list[Json] = []
        self._message_ids = count(17_000_000_000_000_001)
        self._ticking = False
        # The endpoint, the project and the policy come with the environment that all functions share.
        environment = {
            "ROLLWRIGHT_ACCOUNT": ACCOUNT,
            "ROLLWRIGHT_BUCKET": self.bucket,
            "ROLLWRIGHT_TOPIC": self._notices,
            "ROLLWRIGHT_EVENTS": self._events,
            "ROLLWRIGHT_QUEUE": self.queue.path,
            "ROLLWRIGHT_WAKE_ACCOUNT": WAKE_ACCOUNT,
        }
        functions.deploy(
            Function(self.rollout, f"{_HANDLERS}.rollout", environment, _TIMEOUT_SECONDS, "cloudevent")
        )
        functions.deploy(
            Function(self.command, f"{_HANDLERS}.command", environment, _TIMEOUT_SECONDS, "http")
        )

    def start_schedule(self) -> None:
        if not self._ticking:
            self._ticking = True
            self._clock.after(TICK_SECONDS, self._tick)

    def audit(self, call: Call, operation: Json, error: GoogleError | None) -> None:
        if call.collection == "instanceGroupManagers" and operation:
            self.start_schedule()
        # A sink sees only its own project's log.
        if call.project == self._project:
            for entry in log_entries(call, operation, error, self._clock.now):
                self._send(
                    json.dumps(entry).encode(), {"logging.googleapis.com/timestamp": entry["timestamp"]}
                )

    def publish(self, call: Call) -> Json:
        topic = call.params["topic"]
        if topic not in (self._events, self._notices):
            raise GoogleError(404, "notFound", f"Resource not found (resource={topic.rpartition('/')[2]}).")
        messages = [_decoded(message) for message in call.body.get("messages", ())]
        if not 0 < len(messages) <= 1000:
            raise GoogleError(400, "badRequest", "A publish request must hold from 1 to 1000 messages.")
        deliver = self._send if topic == self._events else self._notify
        return {"messageIds": [deliver(*message) for message in messages]}

    def get_function(self, name: str, url: str) -> Json:
        if name not in (self.rollout, self.command):
            raise not_found(name)
        function = self._functions.deployed[name]
        uri = f"{url}{RUN_PREFIX}{name.rpartition('/')[2]}"
        return {
            "name": name,
            "state": "ACTIVE",
            "environment": "GEN_2",
            "url": uri,
            "buildConfig": {"entryPoint": function.handler.rpartition(".")[2]},
            "serviceConfig": {
                "uri": uri,
                "serviceAccountEmail": ACCOUNT,
                "timeoutSeconds": function.timeout,
                "environmentVariables": dict(function.environment),
            },
        }

    def list_functions(self, parent: str, url: str) -> Json:
        here = parent in (f"projects/{self._project}/locations/{location}" for location in (REGION, "-"))
        names = (self.command, self.rollout) if here else ()
        return present(functions=[self.get_function(name, url) for name in names])

    def call_function(self, call: Call, request: Request) -> Response:
        if call.params["function"] != self.command.rpartition("/")[2]:
            raise not_found(call.params["function"])
        event = {
            "method": request.method,
            "path": f"{call.params.get('path') or '/'}?{request.query_string.decode()}",
            "headers": dict(request.headers),
            "body": request.get_data(as_text=True),
        }
        outcome = self._invoke(self.command, event)
        if outcome.error:
            return Response("500 Internal Server Error", 500)
        return Response(outcome.result["body"], outcome.result["status"], outcome.result["headers"])

    def _tick(self) -> None:
        self._send(b'{"action":"sweep"}', {})
        self._clock.after(TICK_SECONDS, self._tick)

    def _notify(self, data: bytes, attributes: Json) -> str:
        record = {"topic": self._notices, "message": data.decode(errors="replace")}
        self.notifications.append(record | {"attributes": attributes, "time": self._clock.now})
        return str(next(self._message_ids))

    def _send(self, data: bytes, attributes: Json) -> str:
        message_id, now = str(next(self._message_ids)), self._clock.now
        message = {
            **present(data=base64.b64encode(data).decode(), attributes=attributes),
            **dict.fromkeys(("messageId", "message_id"), message_id),
            **dict.fromkeys(("publishTime", "publish_time"), utc_time(now)),
        }
        subscription = f"projects/{self._project}/subscriptions/rollwright-rollout"
        event = {
            "specversion": "1.0",
            "id": message_id,
            "type": "google.cloud.pubsub.topic.v1.messagePublished",
            "source": f"//pubsub.googleapis.com/{self._events}",
            "time": utc_time(now),
            "datacontenttype": "application/json",
            "data": {"message": message, "subscription": subscription},
        }
        if self._functions.deliver:
            self._clock.after(0, lambda: self._deliver(event, now + _RETENTION, _FIRST_BACKOFF))
        return message_id

    def _deliver(self, event: Json, expires: datetime, backoff: int) -> None:
        if not self._functions.deliver or self._clock.now > expires:
            return
        if self._invoke(self.rollout, event).error:
            self._clock.after(
                backoff, lambda: self._deliver(event, expires, min(backoff * 2, _LONGEST_BACKOFF))
            )

    def _invoke(self, name: str, event: Json) -> Outcome:
        self._on_invoke()
        return self._functions.invoke(name, event)


def _decoded(message: Json) -> tuple[bytes, Json]:
    data = base64.b64decode(message.get("data", ""), altchars="-_", validate=True)
    attributes = message.get("attributes", {})
    if not data and not attributes:
        raise GoogleError(400, "badRequest", "Each message must contain non-empty data or an attribute.")
    for key, value in attributes.items():
        if not isinstance(value, str) or len(value.encode()) > 1024 or not key or key.startswith("goog"):
            raise GoogleError(400, "badRequest", f"The attribute '{key}' is not valid.")
    return data, attributes
