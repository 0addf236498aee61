"""Gives this process over to one sandbox, whose functions run here and reach it without a socket.

That is several times quicker than a process for each function. It cannot be undone.
"""

import atexit
import gc
import json
import os
import tempfile
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from functools import cache, partial
from typing import Any, TextIO
from uuid import uuid4

from botocore.httpsession import URLLib3Session
from requests.adapters import HTTPAdapter

from rollwright.memory import collect_rarely
from rollwright.sandbox import worker
from rollwright.sandbox.functions import Outcome
from rollwright.sandbox.server import Sandbox
from rollwright.sandbox.without_sockets import to_aws, to_google
from rollwright.sandbox.world import SAFETY


@cache
def own_sandbox() -> Sandbox:
    collect_rarely()
    # Python would otherwise take seconds to free the SDKs' models at exit.
    atexit.register(gc.freeze)
    held = ExitStack()
    atexit.register(held.close)
    # Like a function's own process, this one keeps none of the user's credentials, profiles or proxies.
    home = held.enter_context(tempfile.TemporaryDirectory(prefix="rollwright-home-"))
    os.environ.clear()
    os.environ.update(SAFETY, HOME=home)
    sandbox = held.enter_context(Sandbox())
    log = held.enter_context(open(os.devnull, "w"))  # noqa: SIM115
    sandbox.functions.invoke = partial(_invoke, sandbox, log)  # type: ignore[method-assign]
    URLLib3Session.send = lambda _, request: to_aws(sandbox, request)
    HTTPAdapter.send = lambda _, request, **__: to_google(sandbox, request)  # type: ignore[method-assign]
    return sandbox


def _invoke(sandbox: Sandbox, log: TextIO, name: str, event: Any) -> Outcome:
    functions = sandbox.functions
    function = functions.deployed[name]
    if function.handler.endswith(".drift"):
        # Drift has no part in a rollout.
        return Outcome()
    os.environ.update(functions.environment(name))
    functions.running.append(name)
    try:
        with redirect_stdout(log), redirect_stderr(log):
            reply = worker.answer(vars(function) | {"event": event, "request_id": str(uuid4())})
    finally:
        functions.running.pop()
    outcome = Outcome(**json.loads(reply))
    if outcome.error:
        functions.failures.append((name, outcome.error))
    return outcome
