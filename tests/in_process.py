"""Runs the rollout functions in the test's process, which halves the time of a scenario.

The handlers, their environment, the SDKs and the sandbox are the same. There is no pipe, socket or pause.
"""

import io
import json
import logging
import os
import threading
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import lru_cache, partial

import pytest
from botocore.httpsession import URLLib3Session
from requests.adapters import HTTPAdapter

from rollwright.aws import session
from rollwright.sandbox import worker
from rollwright.sandbox.functions import Outcome, bare_environment
from rollwright.sandbox.gcp.deployment import RUN_PREFIX
from rollwright.sandbox.without_sockets import to_aws, to_google

_AWS = "rollwright.aws.handlers.rollout"
_HANDLERS = (_AWS, "rollwright.gcp.handlers.rollout", "rollwright.gcp.handlers.command")
# The function keeps its clients apart from those of a command that the test runs.
_connect = lru_cache(maxsize=1)(session._connect.__wrapped__)


@contextmanager
def functions_here(sandbox, home, monkeypatch):
    over_http = HTTPAdapter.send

    def send(adapter, request, **options):
        """A command for Google Cloud's function is a request, which must be answered in this thread."""
        is_command = request.url.startswith(sandbox.url + RUN_PREFIX)
        return to_google(sandbox, request) if is_command else over_http(adapter, request, **options)

    monkeypatch.setattr(HTTPAdapter, "send", send)
    monkeypatch.setattr(sandbox.functions, "run_elsewhere", partial(_run, sandbox, home))
    logger = logging.getLogger("rollwright")
    level = logger.level
    # As in both functions. Setting a level is too slow to do for each invocation.
    logger.setLevel(logging.INFO)
    yield
    logger.setLevel(level)


def _run(sandbox, home, function, line):
    """None leaves the invocation to the function's own process.

    An invocation over HTTP goes there, since its caller may be at work in another thread of this process.
    """
    is_alone = threading.current_thread() is threading.main_thread() and len(sandbox.functions.running) == 1
    if function.handler not in _HANDLERS or not is_alone:
        return None
    request, log, logger = json.loads(line), io.StringIO(), logging.getLogger("rollwright")
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(log), redirect_stderr(log):
        patch.setattr(os, "environ", bare_environment(home) | request["environment"])
        patch.setattr(session, "_connect", _connect)
        patch.setattr(URLLib3Session, "send", staticmethod(partial(to_aws, sandbox)))
        patch.setattr(HTTPAdapter, "send", staticmethod(partial(to_google, sandbox)))
        # The sandbox's clock stands still, so a pause before a retry changes nothing there.
        patch.setattr(time, "sleep", lambda _: None)
        patch.setattr(logger, "propagate", False)
        patch.setattr(logger, "handlers", [])
        if function.handler == _AWS:
            _log_as_on_lambda(logger, log)
        reply = worker.answer(request)
    return Outcome(**json.loads(reply), log=log.getvalue())


def _log_as_on_lambda(logger, log):
    """Powertools sets the logger up once, when it is imported."""
    from rollwright.aws import telemetry

    telemetry.logger.logger_handler.stream = log
    logger.handlers = [telemetry.logger.logger_handler]
