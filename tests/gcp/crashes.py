"""Runs the real handlers in this process, and kills one or fails its call at a chosen write."""

import json
from dataclasses import dataclass, field
from io import BytesIO
from urllib.parse import urlsplit

from requests import Response
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from tenacity import wait_none

from rollwright.gcp import api, handlers
from rollwright.sandbox import worker
from rollwright.sandbox.functions import Outcome
from rollwright.sandbox.gcp.deployment import COMMAND, ROLLOUT

MISHAPS = ("dies before", "dies after", "refused", "reply lost")
_READS = ("/listManagedInstances", "/getHealth", "/wait")


class Death(BaseException):
    pass


@dataclass
class Wire:
    """It carries requests straight to the sandbox, which is several times quicker than a socket."""

    sandbox: object
    mishap: str = ""
    at: int = -1
    writes: list[str] = field(default_factory=list)
    failing: str = ""
    """The write that fails however often this invocation repeats it."""

    def install(self, monkeypatch):
        monkeypatch.setattr(HTTPAdapter, "send", lambda _, request, **__: self.send(request))
        monkeypatch.setattr(self.sandbox.functions, "invoke", self.invoke)
        monkeypatch.setattr(api, "_PAUSE", wait_none())
        monkeypatch.setattr(handlers, "start_logging", lambda: None)
        for name, value in self.sandbox.function_environment(ROLLOUT).items():
            monkeypatch.setenv(name, value)

    def invoke(self, name, event):
        functions = self.sandbox.functions
        if name not in (ROLLOUT, COMMAND):
            return Outcome()
        functions.running.append(name)
        try:
            request = vars(functions.deployed[name]) | {"event": event, "request_id": ""}
            outcome = Outcome(**json.loads(worker.answer(request)))
        except Death:
            return Outcome(error={"errorType": "Runtime.ExitError"})
        finally:
            functions.running.pop()
            self.failing = ""
        assert not outcome.error or outcome.error["errorType"] in ("CloudError", "GoogleError"), outcome.error
        return outcome

    def send(self, request):
        url = urlsplit(request.url)
        name = next((part for part in url.query.split("&") if part.startswith("name=")), "")
        call = f"{request.method} {url.path} {name}"
        writes = request.method != "GET" and not url.path.endswith(_READS)
        if writes and self.sandbox.functions.running == [ROLLOUT] and call != self.failing:
            if len(self.writes) == self.at:
                self.failing = call
            self.writes.append(call)
        if call != self.failing:
            return self._deliver(request)
        if self.mishap in ("dies after", "reply lost"):
            self._deliver(request)
        if self.mishap.startswith("dies"):
            raise Death
        return _reply(request, "503 Unavailable", {}, b"")

    def _deliver(self, request):
        url = urlsplit(request.url)
        body = request.body.encode() if isinstance(request.body, str) else request.body or b""
        target = f"{url.path}?{url.query}"
        return _reply(
            request, *self.sandbox.listener.answer(request.method, target, request.headers.items(), body)
        )


def _reply(request, status, headers, body):
    reply = Response()
    reply.status_code, reply.headers = int(status[:3]), CaseInsensitiveDict(dict(headers))
    reply.request, reply.url, reply.raw = request, request.url, BytesIO(body)
    return reply
