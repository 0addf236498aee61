"""Waits for a change's operation, for as long as the invocation can spare."""

from rollwright.errors import CloudError
from rollwright.gcp.api import Google, GoogleError, Json
from rollwright.normalize.google import resource_name

_PASSING = {"RESOURCE_NOT_READY", "RESOURCE_OPERATION_RATE_EXCEEDED", "RATE_LIMIT_EXCEEDED", "INTERNAL_ERROR"}
_WAITS = 4
_WAIT_SECONDS = 60
_TO_STORE_SECONDS = 20


class UnfinishedError(CloudError):
    """The change was accepted and may still take effect. Whoever can, stores `operation` and asks later."""

    def __init__(self, operation: str, target: str) -> None:
        super().__init__(f"Compute Engine is still at work on {resource_name(target)}.", transient=True)
        self.operation = operation


def finish(google: Google, target: str, operation: Json) -> None:
    path = f"{target.rsplit('/', 2)[0]}/operations/{operation['name']}"
    # A wait may return at once, or block for two minutes, which is longer than any call may take.
    waiting = google.within(min(_WAIT_SECONDS, google.seconds_left() - _TO_STORE_SECONDS))
    for _ in range(_WAITS):
        if operation.get("status") == "DONE":
            break
        try:
            operation = waiting.compute("POST", f"{path}/wait")
        except CloudError as error:
            if not error.transient:
                raise
            break
    if operation.get("status") != "DONE":
        raise UnfinishedError(path, target)
    if failure := _failure(operation):
        raise failure


def look_up(google: Google, path: str) -> tuple[bool, CloudError | None]:
    """Whether an operation that was left unfinished is still running, and how it failed."""
    try:
        operation = google.compute("GET", path)
    except GoogleError as error:
        if error.status != 404:
            raise
        return False, None
    return operation.get("status") != "DONE", _failure(operation)


def _failure(operation: Json) -> GoogleError | None:
    if not (errors := operation.get("error", {}).get("errors")):
        return None
    code, message = errors[0].get("code", ""), errors[0].get("message", "")
    name = resource_name(operation.get("targetLink", ""))
    return GoogleError(
        f"The change to {name} failed with {code}: {message}", code=code, transient=code in _PASSING
    )
