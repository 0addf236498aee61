"""Reading events before anything heavy is imported. Most are unrelated, and should cost next to nothing."""

import json
import os
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from rollwright.errors import BadInputError, unknown

T = TypeVar("T")

_KINDS = {str: "text", dict: "an object", list: "a list", int: "a number"}


class Hint(NamedTuple):
    """An event says only that the cloud is worth a look, and perhaps where."""

    scopes: frozenset[str] | None = None
    """Set when an update made progress there. None: anything may have changed."""
    births: tuple[tuple[str, str, list[dict[str, Any]]], ...] = ()
    """Groups that were made: the place, the name and the tags, which the cloud does not remember."""
    sweep: int = 0
    """For a scheduled sweep: how many seconds apart those come."""
    tagged: tuple[tuple[str, datetime], ...] = ()
    """Images whose tags or labels were changed: the id and the time, which the cloud does not remember."""

    def merge(self, other: "Hint") -> "Hint":
        scopes = None if self.scopes is None or other.scopes is None else self.scopes | other.scopes
        return Hint(scopes, self.births + other.births, self.sweep or other.sweep, self.tagged + other.tagged)


class About(Enum):
    IMAGE = auto()
    WITHDRAWAL = auto()
    """Of an image, which can then no longer be read."""
    GROUP = auto()
    TEMPLATE = auto()
    REFRESH = auto()
    """The start of a group's instance refresh."""


class Subject(NamedTuple):
    about: About
    place: str
    """ACCOUNT/REGION, or a project."""
    name: str
    key: str = ""
    """Of the tag that was changed, if the event says."""


class Doubt(NamedTuple):
    """An event that does not say whether it concerns the fleet. The sieve finds out."""

    subjects: tuple[Subject, ...]
    hint: Hint = Hint()
    """For the pass, if there is one."""


def field(event: Any, path: str, kind: type[T], default: T | None = None) -> T:
    """The value at a dotted path. Without a default, it is required."""
    value = event
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    if value is None and default is not None:
        return default
    if not isinstance(value, kind):
        problem = "is missing" if value is None else f"must be {_KINDS[kind]}"
        raise BadInputError(f"The event's field `{path}` {problem}.")
    return value


def time_at(event: Any, path: str) -> datetime:
    try:
        return datetime.fromisoformat(field(event, path, str)).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise BadInputError(f"The event's field `{path}` is not a time.") from error


def parsed(text: str | bytes, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"The event's field `{name}` is not JSON.") from error


def action_of(typed: dict[str, Any], fields: Mapping[str, Collection[str]]) -> str:
    """A command's action, if it is one of these and has none but that action's fields."""
    action = field(typed, "action", str).strip().lower()
    if action not in fields:
        raise unknown("action", action, fields)
    if strays := typed.keys() - {"action", *fields[action]}:
        raise unknown(f"field of {action}", min(strays), fields[action])
    for key, value in typed.items():
        if value is None or (isinstance(value, str) and not value.strip()):
            # An unset variable in a script must not turn into "everything" or "the newest".
            raise BadInputError(f"The command's field `{key}` is empty.")
        if isinstance(value, str) and value != as_text(value):
            raise BadInputError(f"The command's field `{key}` is not valid Unicode text.")
    return action


def as_text(text: str) -> str:
    """JSON escapes and a terminal in another encoding give lone surrogates, which cannot be stored."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def ignore(what: str) -> dict[str, Any]:
    """Powertools would import botocore, so this one line is written without it."""
    level = os.environ.get("POWERTOOLS_LOG_LEVEL") or os.environ.get("LOG_LEVEL") or ""
    if level.upper() == "DEBUG":
        print(json.dumps({"level": "DEBUG", "severity": "DEBUG", "message": f"Ignored {what[:200]}"}))
    return {"ignored": True}
