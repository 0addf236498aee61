"""The process that a function runs in. It answers one line of JSON with another."""

import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from rollwright.memory import collect_rarely

Request = dict[str, Any]


def _as_lambda(handler: Callable[..., Any], request: Request) -> Any:
    deadline = time.monotonic() + request["timeout"]
    context = SimpleNamespace(
        function_name=request["name"],
        function_version="$LATEST",
        invoked_function_arn=request["arn"],
        memory_limit_in_mb=os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128"),
        aws_request_id=request["request_id"],
        log_group_name=f"/aws/lambda/{request['name']}",
        log_stream_name=f"[$LATEST]{os.getpid()}",
        identity=None,
        client_context=None,
        tenant_id=None,
        get_remaining_time_in_millis=lambda: max(0, int((deadline - time.monotonic()) * 1000)),
    )
    return handler(request["event"], context)


def _as_cloudevent(handler: Callable[..., Any], request: Request) -> Any:
    from cloudevents.http import from_dict

    return handler(from_dict(request["event"]))


def _as_http(handler: Callable[..., Any], request: Request) -> Any:
    import flask

    event = request["event"]
    app = flask.Flask(request["name"])
    with app.test_request_context(
        event.get("path", "/"),
        method=event.get("method", "POST"),
        headers=event.get("headers"),
        data=event.get("body", ""),
    ):
        reply = app.make_response(handler(flask.request))
        return {"status": reply.status_code, "headers": dict(reply.headers), "body": reply.data.decode()}


_SIGNATURES = {"lambda": _as_lambda, "cloudevent": _as_cloudevent, "http": _as_http}


def answer(request: Request) -> str:
    module, _, name = request["handler"].rpartition(".")
    began = time.process_time()
    try:
        result = _SIGNATURES[request["signature"]](getattr(import_module(module), name), request)
        return json.dumps({"result": result, "cpu": time.process_time() - began})
    except Exception as error:
        traceback.print_exc()
        report = {
            "errorMessage": str(error),
            "errorType": type(error).__name__,
            "requestId": request["request_id"],
            "stackTrace": traceback.format_tb(error.__traceback__),
        }
        return json.dumps({"error": report})


def main() -> None:
    # Ctrl-C is for the sandbox, which then stops its functions.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_rarely()
    # Whatever a handler prints joins the log, and leaves the pipe to the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    inherited = dict(os.environ)
    for line in sys.stdin:
        request = json.loads(line)
        if (wanted := inherited | request["environment"]) != os.environ:
            os.environ.clear()
            os.environ.update(wanted)
        reply = answer(request)
        sys.stdout.flush()
        sys.stderr.flush()
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    main()
