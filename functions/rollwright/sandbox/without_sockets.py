"""Carries a request from an SDK in this process straight to the sandbox, and its reply back."""

import io
from typing import Any
from urllib.parse import urlsplit

import requests
from botocore.awsrequest import AWSResponse
from urllib3 import HTTPResponse

from rollwright.sandbox.server import Sandbox


def to_aws(sandbox: Sandbox, request: Any) -> AWSResponse:
    """In place of botocore's `URLLib3Session.send`."""
    status, headers, content = _exchange(sandbox, request)
    raw = HTTPResponse(io.BytesIO(content), status=status, preload_content=False)
    return AWSResponse(request.url, status, headers, raw)


def to_google(sandbox: Sandbox, request: Any, **_: object) -> requests.Response:
    """In place of requests' `HTTPAdapter.send`."""
    reply = requests.Response()
    reply.status_code, headers, content = _exchange(sandbox, request)
    reply.raw, reply.request, reply.url = io.BytesIO(content), request, request.url
    reply.headers.update(headers)
    return reply


def _exchange(sandbox: Sandbox, request: Any) -> tuple[int, dict[str, str], bytes]:
    if not request.url.startswith(f"{sandbox.url}/"):
        raise RuntimeError(f"{request.url} is not in the sandbox. Nothing was sent.")
    url, body = urlsplit(request.url), request.body or b""
    given = [(name, v.decode() if isinstance(v, bytes) else v) for name, v in request.headers.items()]
    status, headers, content = sandbox.listener.answer(
        request.method, f"{url.path}?{url.query}", given, body.encode() if isinstance(body, str) else body
    )
    return int(status[:3]), dict(headers), content
