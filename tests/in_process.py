"""Runs the rollout functions in the test's process, which halves the time of a scenario.

The handlers, their environment, the SDKs and the sandbox are the same. Only the pipe and the socket go.
"""

import io
import json
import logging
import os
import threading
from contextlib import redirect_stderr, redirect_stdout
from functools import lru_cache, partial

import pytest
from botocore.httpsession import URLLib3Session
from requests.adapters import HTTPAdapter

from rollwright.aws import session
from rollwright.sandbox import worker
from rollwright.sandbox.functions import Outcome, bare_environment
from rollwright.sandbox.without_sockets import to_aws, to_google

_AWS = "rollwright.aws.handlers.rollout"
_HANDLERS = (_AWS, "rollwright.gcp.handlers.rollout")
# The function keeps its clients apart from those of a command that the test runs.
_connect = lru_cache(maxsize=1)(session._connect.__wrapped__)


def run_here(sandbox, home, function, line):
    """None leaves the invocation to the function's own process.

    That has whatever comes over HTTP, since the caller may be at work in another thread of this process.
    """
    is_alone = threading.current_thread() is threading.main_thread() and len(sandbox.functions.running) == 1
    if function.handler not in _HANDLERS or not is_alone:
        return None
    request, log, logger = json.loads(line), io.StringIO(), logging.getLogger("rollwright")
    level = logger.level
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(log), redirect_stderr(log):
        patch.setattr(os, "environ", bare_environment(home) | request["environment"])
        patch.setattr(session, "_connect", _connect)
        patch.setattr(URLLib3Session, "send", staticmethod(partial(to_aws, sandbox)))
        patch.setattr(HTTPAdapter, "send", staticmethod(partial(to_google, sandbox)))
        patch.setattr(logger, "propagate", False)
        patch.setattr(logger, "handlers", [])
        try:
            if function.handler == _AWS:
                _log_as_on_lambda(logger, log)
            reply = worker.answer(request)
        finally:
            logger.setLevel(level)
    return Outcome(**json.loads(reply), log=log.getvalue())


def _log_as_on_lambda(logger, log):
    """Powertools sets the logger up once, when it is imported."""
    from rollwright.aws import telemetry

    telemetry.logger.logger_handler.stream = log
    logger.handlers = [telemetry.logger.logger_handler]
    logger.setLevel(os.environ.get("POWERTOOLS_LOG_LEVEL", "INFO"))
