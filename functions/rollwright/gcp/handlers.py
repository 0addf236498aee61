"""The functions' entry points. Each imports its work late, so that an unrelated event loads none of it."""

from typing import Any

from rollwright.errors import BadInputError, RollwrightError
from rollwright.events import ignore, parsed
from rollwright.gcp.events import caller_of, sort_event
from rollwright.gcp.logs import log, start_logging
from rollwright.gcp.redelivery import is_passing

_MAX_COMMAND_BYTES = 64 * 1024


def rollout(cloud_event: Any) -> None:
    """Returning acknowledges the message. Raising has it delivered again."""
    start_logging()
    try:
        work = sort_event(cloud_event["type"], cloud_event.data)
        if isinstance(work, str):
            ignore(work)
            return
        from rollwright.gcp.sifting import serve

        serve(work, cloud_event.get("time") or "")
    except RollwrightError as error:
        if is_passing(error):
            raise
        cause = "bad-input" if isinstance(error, BadInputError) else "lasting-error"
        log.error("The message was dropped. %s", error, extra={"event_id": cloud_event["id"], "cause": cause})


def command(request: Any) -> tuple[dict[str, Any], int]:
    start_logging()
    if request.method != "POST":
        return {"error": 'Send a command with POST, as in {"action": "plan"}.'}, 405
    try:
        body = request.get_data()
        if len(body) > _MAX_COMMAND_BYTES:
            raise BadInputError(f"The command is over the limit of {_MAX_COMMAND_BYTES // 1024} KiB.")
        typed = parsed(body, "body")
        from rollwright.gcp.invocation import handle_request

        return handle_request(typed, caller_of(request.headers)), 200
    except BadInputError as error:
        return {"error": str(error)}, 400
    except RollwrightError as error:
        log.error("%s", error)
        return {"error": str(error)}, 503 if is_passing(error) else 500
