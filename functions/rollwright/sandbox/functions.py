"""Runs the real handlers as their clouds would: each in a warm process with its own environment."""

import json
import os
import site
import subprocess
import sys
import tempfile
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Literal

from rollwright.errors import unknown

Signature = Literal["lambda", "cloudevent", "http"]

# A function gets none of the user's credentials, profiles or proxies: only what Python needs to start.
_INHERITED = ("PATH", "PYTHONPATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "TMPDIR")


def bare_environment(home: str) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | {"HOME": home, "PYTHONUSERBASE": site.getuserbase()}


@dataclass(frozen=True)
class Function:
    """What `invoke` takes as the event depends on the signature.

    lambda      any JSON value
    cloudevent  a structured CloudEvent: its attributes, and "data"
    http        {"method", "path", "headers", "body"}; the result is {"status", "headers", "body"}
    """

    name: str
    handler: str
    environment: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 180
    signature: Signature = "lambda"
    arn: str = ""

    @property
    def access_key(self) -> str:
        return "AKIAFN" + sha256(self.name.encode()).hexdigest()[:14].upper()


@dataclass(frozen=True)
class Outcome:
    result: Any = None
    error: dict[str, Any] | None = None
    """As Lambda reports it: errorType, errorMessage and stackTrace."""
    log: str = ""
    cpu: float = 0
    """Seconds, if it succeeded."""


class Functions:
    """The deployed functions of both clouds."""

    def __init__(self, shared_environment: Callable[[], Mapping[str, str]] = dict) -> None:
        self.deployed: dict[str, Function] = {}
        self.deliver = True
        """Whether events and schedules reach functions. Whatever delivers them checks this first."""
        self.logs: defaultdict[str, list[str]] = defaultdict(list)
        self.failures: list[tuple[str, dict[str, Any]]] = []
        self.cpu: defaultdict[str, float] = defaultdict(float)
        """The seconds that each function has used, ever."""
        self.running: list[str] = []
        self.turn = threading.Condition()
        """Held by whoever touches the simulated world. An invocation lets go, so that it can call back."""
        self.run_elsewhere: Callable[[Function, str], Outcome | None] = lambda *_: None
        """Is offered each request first, as a line of JSON. None leaves it to the function's process."""
        self._shared_environment = shared_environment
        self._idle: defaultdict[str, list[_Worker]] = defaultdict(list)

    def deploy(self, function: Function) -> None:
        self.deployed[function.name] = function

    def environment(self, name: str) -> dict[str, str]:
        function = self._find(name)
        return {
            **self._shared_environment(),
            "AWS_ACCESS_KEY_ID": function.access_key,
            **function.environment,
        }

    def invoke(self, name: str, event: Any) -> Outcome:
        function = self._find(name)
        request = {
            **vars(function),
            "environment": self.environment(name),
            "request_id": str(uuid.uuid4()),
            "event": event,
        }
        line = json.dumps(request)
        with self.turn:
            self.running.append(name)
            try:
                outcome = self.run_elsewhere(function, line) or self._run(function, line)
            finally:
                self.running.remove(name)
            self.logs[name] += outcome.log.splitlines()
            self.cpu[name] += outcome.cpu
            if outcome.error:
                self.failures.append((name, outcome.error))
        return outcome

    def reset(self) -> None:
        """Forget the deployment. The processes stay warm for the next one."""
        self.deployed.clear()
        self.logs.clear()
        self.failures.clear()

    def stop(self) -> None:
        """End the idle processes, so that the next invocation is a cold start."""
        for workers in self._idle.values():
            while workers:
                workers.pop().stop()

    def _run(self, function: Function, line: str) -> Outcome:
        idle = self._idle[function.handler]
        worker = idle.pop() if idle else _Worker(self.turn)
        try:
            outcome = worker.run(line, function.timeout)
        except BaseException:
            worker.stop()
            raise
        if worker.alive:
            idle.append(worker)
        return outcome

    def _find(self, name: str) -> Function:
        if name not in self.deployed:
            raise unknown("function", name, self.deployed)
        return self.deployed[name]


class _Worker:
    def __init__(self, turn: threading.Condition) -> None:
        self._turn = turn
        self._home = tempfile.TemporaryDirectory(prefix="rollwright-function-")
        self._log = os.path.join(self._home.name, "log")
        self._read = 0
        self._reply: str | None = None
        with open(self._log, "ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-X", "utf8", "-m", "rollwright.sandbox.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._home.name,
                env=bare_environment(self._home.name),
                text=True,
            )
        self.alive = True
        threading.Thread(target=self._listen, daemon=True).start()

    def run(self, request: str, timeout: float) -> Outcome:
        self._reply = None
        with suppress(BrokenPipeError):
            print(request, file=self._process.stdin, flush=True)
        ended = self._turn.wait_for(lambda: self._reply is not None or not self.alive, timeout)
        with open(self._log, "rb") as file:
            file.seek(self._read)
            log = file.read().decode(errors="replace")
            self._read = file.tell()
        if self._reply:
            return Outcome(**json.loads(self._reply), log=log)
        self.stop()
        kind, message = (
            ("Runtime.ExitError", f"Runtime exited with error: exit status {self._process.returncode}")
            if ended
            else ("Sandbox.Timedout", f"Task timed out after {timeout:.2f} seconds")
        )
        return Outcome(error={"errorType": kind, "errorMessage": message}, log=log)

    def stop(self) -> None:
        self.alive = False
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        self._home.cleanup()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as replies:
            for reply in replies:
                with self._turn:
                    self._reply = reply
                    self._turn.notify_all()
        with self._turn:
            self.alive = False
            self._turn.notify_all()
