"""From an HTTP request to a call, and from an answer to a response."""

import email
import json
import re
from email.message import Message
from functools import lru_cache
from typing import Any, cast

from werkzeug import Request, Response

from rollwright.sandbox.gcp import iam
from rollwright.sandbox.gcp.call import Call, GoogleError, Json, check_choice
from rollwright.sandbox.gcp.deployment import RUN_PREFIX

PREFIXES = (
    *("/compute/v1/", "/compute/beta/", "/storage/v1/", "/upload/storage/v1/", "/download/storage/v1/"),
    *("/v1/projects/", "/v1/roles/", "/v2/projects/", "/v3/effectiveTags", RUN_PREFIX),
)

_BUCKET = r"/storage/v1/b/(?P<bucket>[^/]+)"
_LOCATION = r"projects/[^/]+/locations/[^/]+"
_ROUTES = [
    (method, re.compile(pattern, re.DOTALL), name.split())
    for method, pattern, name in (
        ("GET", rf"(?:/download)?{_BUCKET}/o/(?P<object>.+)", "storage objects.get"),
        ("POST", rf"/upload{_BUCKET}/o", "storage objects.insert"),
        ("GET", rf"{_BUCKET}/o", "storage objects.list"),
        ("DELETE", rf"{_BUCKET}/o/(?P<object>.+)", "storage objects.delete"),
        ("GET", _BUCKET, "storage buckets.get"),
        ("POST", "/storage/v1/b", "storage buckets.insert"),
        ("POST", r"/v1/(?P<topic>projects/[^/]+/topics/[^/]+):publish", "pubsub topics.publish"),
        ("GET", rf"/v2/(?P<name>{_LOCATION}/functions/[^/]+)", "cloudfunctions functions.get"),
        ("GET", rf"/v2/(?P<parent>{_LOCATION})/functions", "cloudfunctions functions.list"),
        ("POST", rf"/v2/(?P<queue>{_LOCATION}/queues/[^/]+)/tasks", "cloudtasks tasks.create"),
        ("GET", "/v3/effectiveTags", "cloudresourcemanager effectiveTags.list"),
        ("", rf"{RUN_PREFIX}(?P<function>[^/]+)(?P<path>/.*)?", "run routes.invoke"),
        *iam.ROUTES,
    )
]
# A whole string that is a link, unless it is a metadata value, which belongs to the user.
_V1_LINK = re.compile(r'(?<!"value": )(?<!\\)("https://www\.googleapis\.com/compute/)v1(?=/projects/[^" ]*")')
_STATUS_NAMES = {
    400: "INVALID_ARGUMENT",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "ALREADY_EXISTS",
    503: "UNAVAILABLE",
}


def route(request: Request) -> Call | None:
    """The call that a request means, for every service but Compute Engine."""
    for method, pattern, (service, operation) in _ROUTES:
        if method in ("", request.method) and (match := pattern.fullmatch(request.path)):
            return Call(service, operation, {key: value for key, value in match.groupdict().items() if value})
    return None


def read_body(request: Request, call: Call) -> None:
    data = request.get_data()
    if call.operation == "objects.insert":
        kind = call.params.get("uploadType", "media")
        check_choice("uploadType", kind, ("media", "multipart"))
        if kind == "media":
            call.body, call.media = {"contentType": request.content_type or "application/octet-stream"}, data
            return
        head = f"Content-Type: {request.content_type}\r\n\r\n".encode()
        parts = cast(list[Message], email.message_from_bytes(head + data).get_payload())
        data, call.media = (cast(bytes, part.get_payload(decode=True)) for part in parts)
    if data.strip() and call.service != "run":
        try:
            call.body = json.loads(data)
        except ValueError as error:
            raise GoogleError(400, "parseError", f"Invalid JSON payload received. {error}") from error
        if not isinstance(call.body, dict):
            call.body = {}
            raise GoogleError(400, "parseError", "Invalid JSON payload received. Root must be a message.")


def reply(call: Call, answer: Json) -> Response:
    text = json.dumps(_selected(answer, parse_fields(call.params.get("fields", "*"))))
    if call.version == "beta":
        text = _V1_LINK.sub(r"\1beta", text)
    return Response(text, content_type="application/json; charset=UTF-8")


def refusal(call: Call | None, error: GoogleError) -> Response:
    body = error.body()
    if call and call.service in ("pubsub", "cloudfunctions", "cloudtasks"):
        status = _STATUS_NAMES.get(error.status, "UNKNOWN")
        body = {"error": {"code": error.status, "message": error.message, "status": status}}
    return Response(json.dumps(body), error.status, content_type="application/json; charset=UTF-8")


@lru_cache(maxsize=256)
def parse_fields(text: str) -> Json:
    """The `fields` parameter as a tree: `a/b,c(d,e)` is {a: {b: {}}, c: {d: {}, e: {}}}."""
    root: Json = {}
    parents, node = [root], root
    for token in re.findall(r"[(),]|[^(),/\s]+", text):
        if token == "(":
            parents.append(node)
        elif token == ")":
            parents.pop()
        elif token == ",":
            node = parents[-1]
        else:
            node = node.setdefault(token, {})
    return root


def _selected(node: Any, fields: Json) -> Any:
    if isinstance(node, list) and fields:
        return [_selected(item, fields) for item in node]
    if not fields or not isinstance(node, dict):
        return node
    selected, others = {}, fields.get("*")
    for key, value in node.items():
        if (inner := fields.get(key, others)) is not None:
            selected[key] = _selected(value, inner) if inner else value
    return selected
