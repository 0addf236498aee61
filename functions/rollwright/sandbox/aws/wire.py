"""AWS's protocols. moto parses requests; replies are written here, as its serializer is slow on a fleet."""

import json
from base64 import b64encode
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import uuid4
from xml.sax.saxutils import escape

from botocore.exceptions import DataNotFoundError
from botocore.utils import parse_timestamp
from moto.core.parse import PROTOCOL_PARSERS
from moto.core.request import Request, determine_request_protocol
from moto.core.routing import get_service_router
from werkzeug import Response
from werkzeug.exceptions import NotFound

from rollwright.sandbox.aws.replies import AwsError, Json, invalid, iso

_SERVICE_OF_SIGNING_NAME = {
    "cloudcontrolapi": "cloudcontrol",
    "monitoring": "cloudwatch",
    "tagging": "resourcegroupstaggingapi",
}


def service_of(signing_name: str, request: Request) -> str:
    if signing_name == "elasticloadbalancing":
        return "elb" if request.values.get("Version") == "2012-06-01" else "elbv2"
    return _SERVICE_OF_SIGNING_NAME.get(signing_name, signing_name)


def parse(service: str, request: Request) -> tuple[Any, Json]:
    """The operation's model and its parameters. The model is None for a call that only moto can place."""
    try:
        model, in_path = get_service_router(service).match(request)
    except (NotFound, NotImplementedError, DataNotFoundError):
        return None, {}
    parser = PROTOCOL_PARSERS[determine_request_protocol(model.service_model, request)]
    parts: Any = {
        "method": request.method,
        "values": request.values.to_dict(),
        "headers": request.headers,
        "body": request.get_data(),
        "url_path": request.path,
        "url_params": in_path,
    }
    try:
        return model, parser(model, timestamp_parser=parse_timestamp).parse(parts)
    except (ValueError, TypeError, AttributeError) as error:
        raise invalid(f"The request could not be read: {error}") from error


def check_limits(shape: Any, value: Any, path: str = "") -> None:
    """Refuse what is over the model's maximum or outside its enumeration. botocore checks neither."""
    limits = shape.metadata
    size = len(value) if isinstance(value, str | list) else value
    if "max" in limits and not isinstance(value, dict) and size > limits["max"]:
        raise invalid(f"Value at '{path}' failed to satisfy constraint: must be at most {limits['max']}")
    if "enum" in limits and value not in limits["enum"]:
        raise invalid(f"Value '{value}' at '{path}' failed to satisfy constraint: one of {limits['enum']}")
    if shape.type_name == "structure":
        for name, member in value.items():
            check_limits(shape.members[name], member, f"{path}.{name}".lstrip("."))
    elif shape.type_name == "list":
        for member in value:
            check_limits(shape.member, member, path)


def reply(model: Any, result: Json) -> Response:
    protocol, name = model.service_model.protocol, model.name
    if protocol not in ("ec2", "query"):
        return _response(json.dumps(result, default=_as_json), "application/json")
    body = "".join(_members(model.output_shape, result)) if model.output_shape else ""
    if protocol == "query":
        body = f"<{name}Result>{body}</{name}Result>"
    return _response(f"<{name}Response>{body}</{name}Response>", "text/xml")


def refusal(service: str, request: Request, error: AwsError) -> Response:
    detail = f"<Code>{escape(error.code)}</Code><Message>{escape(error.message)}</Message>"
    if service == "ec2":
        body = f"<Response><Errors><Error>{detail}</Error></Errors></Response>"
    elif service == "s3":
        body = f"<Error>{detail}</Error>"
    elif request.mimetype == "application/x-www-form-urlencoded":
        body = f"<ErrorResponse><Error><Type>Sender</Type>{detail}</Error></ErrorResponse>"
    else:
        body = json.dumps({"__type": error.code, "message": error.message})
        return _response(body, "application/json", error.status)
    return _response(body, "text/xml", error.status)


def _response(body: str, kind: str, status: int = 200) -> Response:
    return Response(body, status, {"x-amzn-RequestId": str(uuid4())}, content_type=kind)


def _as_json(value: datetime | bytes) -> float | str:
    return b64encode(value).decode() if isinstance(value, bytes) else value.timestamp()


def _members(shape: Any, value: Json) -> Iterator[str]:
    members = shape.members
    for name, item in value.items():
        if item is not None and name in members:
            yield _element(members[name], name, item)


def _element(shape: Any, name: str, value: Any) -> str:
    kind = shape.type_name
    if kind == "structure":
        text = "".join(_members(shape, value))
    elif kind == "list":
        text = "".join([_element(shape.member, "member", item) for item in value])
    elif kind == "boolean":
        text = "true" if value else "false"
    else:
        text = iso(value) if isinstance(value, datetime) else escape(str(value), {"\r": "&#13;"})
    tag = shape.serialization.get("name", name)
    return f"<{tag}>{text}</{tag}>"
