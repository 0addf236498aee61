"""A command, as the console and the CLI send it."""

from typing import Annotated, Any

import msgspec

from rollwright.errors import BadInputError
from rollwright.events import action_of, as_text
from rollwright.model.events import ROLLWRIGHT, UNNAMED
from rollwright.notices.notice import printable, shorten
from rollwright.notices.suggestions import without_suggestions

LATEST_ENTRIES, MOST_ENTRIES = 50, 5000
_LONGEST = 500
_Text = Annotated[str, msgspec.Meta(max_length=_LONGEST)]

_SUBJECT = {"channel", "group", "subject"}
_PROSE = ("reason", "by")
_ANY = {*_SUBJECT, "every_cloud"}
_CHANGE = {*_ANY, *_PROSE, "id", "dry_run"}
READS = {"plan": _ANY, "status": {*_ANY, "image"}, "history": {*_ANY, "limit", "since", "after"}}
READS["compliance"] = set()
FIELDS = READS | {
    "sync": _CHANGE,
    "sweep": {"id"},
    "pause": {*_CHANGE, "until"},
    "resume": _CHANGE,
    "approve": {*_CHANGE, "wave", "image"},
    "check": {*_CHANGE, "wave", "image", "check", "passed"},
    "expedite": {*_CHANGE, "image"},
    "retry": {*_CHANGE, "image"},
    "pin": {*_CHANGE, "image"},
    "unpin": _CHANGE,
    "rollback": {*_CHANGE, "image"},
}
_FOR_EVERY_CLOUD = {*READS, "sync", "sweep", "pause"}


class Command(msgspec.Struct, frozen=True, omit_defaults=True):
    action: str
    channel: _Text = ""
    group: _Text = ""
    subject: _Text = ""
    """A channel or a group."""
    image: _Text = ""
    wave: int | _Text | None = None
    """Its number or its name."""
    check: _Text = ""
    passed: bool | None = None
    until: _Text = ""
    reason: _Text = ""
    by: _Text = ""
    id: _Text = ""
    """Commands with the same id act once."""
    limit: Annotated[int, msgspec.Meta(ge=1, le=MOST_ENTRIES)] | None = None
    since: _Text = ""
    after: _Text = ""
    """The id of an entry at the very time of `since`. The answer goes on from the next entry."""
    every_cloud: bool = False
    """Other clouds get it too, so a name that is unknown here is an answer, and no refusal."""
    dry_run: bool = False
    """Answer as the command would, and change nothing."""

    @property
    def is_for_one_cloud(self) -> bool:
        """It can replace instances or lift a safeguard."""
        return self.action not in _FOR_EVERY_CLOUD

    @property
    def named(self) -> str:
        return (self.channel or self.group or self.subject).strip()

    @property
    def actor(self) -> str:
        """For the history. The id is that of the request or the message, unless the command has its own."""
        return self.by or UNNAMED + f" (request {_one_line(self.id)})" * bool(self.id)

    @property
    def signature(self) -> str:
        """Who sent it and why, as sentences that follow another. Empty if neither is known."""
        return f" By {self.by}." * bool(self.by) + f" Reason: {self.reason.rstrip('.')}." * bool(self.reason)


def parse_command(typed: Any, *, delivery: str = "", caller: str = "") -> Command:
    """`delivery` is an id that a redelivery repeats. `caller` is who the platform says is asking."""
    if not isinstance(typed, dict) or not isinstance(typed.get("action"), str):
        raise BadInputError('A command needs the field `action`, as in {"action": "plan"}.')
    # A stray byte in a remark is no reason to refuse a pause.
    typed = typed | {key: as_text(typed[key]) for key in _PROSE if isinstance(typed.get(key), str)}
    action = action_of(typed, FIELDS)
    given = [key for key in sorted(_SUBJECT) if key in typed]
    if len(given) > 1:
        raise BadInputError(f"Give only one of the fields {' and '.join(f'`{key}`' for key in given)}.")
    try:
        command = msgspec.convert(typed | {"action": action}, Command, strict=False)
    except msgspec.ValidationError as error:
        raise BadInputError(f"The command is not valid: {str(error).replace('$.', '')}.") from error
    if "since" in typed and not command.since.strip():
        raise BadInputError("`since` is empty. Give a date such as 2027-01-31, or a span such as 30d.")
    if command.after and not command.since:
        raise BadInputError("`after` needs `since`. Copy both from `next` in the last answer.")
    by, reason = _one_line(as_text(caller) or command.by), _one_line(command.reason)
    # A command must not pass for something that Rollwright did by itself.
    by = "" if by.casefold() == ROLLWRIGHT.casefold() else by
    return msgspec.structs.replace(command, id=command.id or as_text(delivery), by=by, reason=reason)


def _one_line(text: str) -> str:
    """It is quoted in notices and answers, where it must not steer a terminal or pose as their own lines."""
    return shorten(without_suggestions(printable(" ".join(text.split()))), _LONGEST)
