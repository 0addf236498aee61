"""The endpoints that drive the sandbox itself."""

from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec
from werkzeug import Request, Response

from rollwright.errors import BadInputError
from rollwright.sandbox.breakages import Breakage, Disturbance, Seconds

if TYPE_CHECKING:
    from rollwright.sandbox.server import Sandbox

T = TypeVar("T")


class _Advance(msgspec.Struct, forbid_unknown_fields=True):
    seconds: Seconds


class _MendImage(msgspec.Struct, forbid_unknown_fields=True):
    image: str


class _ScanImage(msgspec.Struct, forbid_unknown_fields=True):
    image: str
    findings: dict[str, bool] = {}


class Disturb(msgspec.Struct, forbid_unknown_fields=True):
    group: str
    what: Disturbance
    count: Annotated[int, msgspec.Meta(ge=1)] = 1
    image: str | None = None
    instance: str | None = None


# Each is answered by the Sandbox method of the same name. The text is an example of the body.
_COMMANDS: dict[str, tuple[type[msgspec.Struct], str]] = {
    "/advance": (_Advance, '{"seconds": 600}'),
    "/break-image": (Breakage, '{"image": "ami-0123"}'),
    "/mend-image": (_MendImage, '{"image": "ami-0123"}'),
    "/scan-image": (_ScanImage, '{"image": "ami-0123", "findings": {"high": true, "low": false}}'),
    "/disturb": (
        Disturb,
        '{"group": "web", "what": "spot", "count": 2}, with spot, maintenance, stop or failure',
    ),
}
METHODS = dict.fromkeys(_COMMANDS, "POST") | {"/calls": "GET", "/logs": "GET"}


def answer(sandbox: "Sandbox", request: Request) -> Response:
    method = METHODS[request.path]
    if request.method != method:
        return _json({"error": f"{request.path} takes {method}."}, 405)
    try:
        if method == "GET":
            with sandbox.functions.turn:
                return _json(sandbox.calls if request.path == "/calls" else sandbox.function_logs)
        arguments = msgspec.structs.asdict(_read(request, *_COMMANDS[request.path]))
        result = getattr(sandbox, request.path[1:].replace("-", "_"))(**arguments)
    except BadInputError as error:
        return _json({"error": str(error)}, 400)
    struck = {"instances": result} if request.path == "/disturb" else {}
    return _json({"now": sandbox.world.clock.now, **struck})


def checked(form: type[T], **fields: Any) -> T:
    """Holds a call from Python to the same limits as a request."""
    try:
        return msgspec.convert(fields, form)
    except msgspec.ValidationError as error:
        raise BadInputError(f"{error}.") from error


def _read(request: Request, form: type[T], example: str) -> T:
    try:
        return msgspec.json.decode(request.get_data(), type=form)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInputError(f"{error}. Send JSON such as {example}.") from error


def _json(document: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(document, enc_hook=str) + b"\n", status, mimetype="application/json")
