"""Sorts what the functions are sent. This imports nothing heavy."""

import base64
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from rollwright.errors import BadInputError
from rollwright.events import About, Doubt, Hint, Subject, field, parsed, time_at

METHODS = (
    "compute[.](images[.](insert|deprecate|setLabels|delete)"
    "|(instanceGroupManagers|regionInstanceGroupManagers)[.](insert|patch|update|setInstanceTemplate))$"
)
"""The audit log entries that are worth a look. The Terraform module's sink has the same expression."""

_PUBLISHED = "google.cloud.pubsub.topic.v1.messagePublished"
_AUDITED = "google.cloud.audit.log.v1.written"
_IMAGE_ASSET = "compute.googleapis.com/Image"
_RESOURCE = "projects/(?P<project>[a-z][^/]*)/.+/(?P<name>[^/]+)"
_OWN_SCHEDULE = {"action": "reconcile"}


class Message(NamedTuple):
    """A command, from the scheduler or from a person."""

    typed: Any
    id: str

    @property
    def is_sweep(self) -> bool:
        return bool(self.typed == {"action": "sweep"})


def sort_event(kind: str, data: Any) -> Hint | Doubt | Message | str:
    """Text says what an unrelated event was."""
    if kind == _AUDITED:
        return _sort_entry(data)
    if kind != _PUBLISHED:
        return f"an event of type {kind}"
    try:
        text = base64.b64decode(field(data, "message.data", str), validate=True)
    except ValueError as error:
        raise BadInputError("The event's field `message.data` is not base64.") from error
    content = parsed(text, "message.data")
    if isinstance(content, dict) and "logName" in content:
        return _sort_entry(content) if "protoPayload" in content else "a log entry that is no audit entry"
    if isinstance(content, dict) and "asset" in content:
        asset = field(content, "asset.assetType", str, "")
        return Hint() if asset == _IMAGE_ASSET else f"a change to an asset of type {asset}"
    if content == _OWN_SCHEDULE:
        return Hint()
    return Message(content, field(data, "message.messageId", str, ""))


def caller_of(headers: Mapping[str, str]) -> str:
    """Cloud Run has verified the token. Given both headers it checks only the first, so that one counts."""
    token = headers.get("X-Serverless-Authorization") or headers.get("Authorization") or ""
    try:
        return field(parsed(base64.urlsafe_b64decode(token.split(".")[1] + "=="), "token"), "email", str, "")
    except (IndexError, ValueError, BadInputError):
        return ""


def _sort_entry(entry: Any) -> Hint | Doubt | str:
    method = field(entry, "protoPayload.methodName", str)
    operation = field(entry, "operation", dict, {})
    if not re.search(METHODS, method):
        return method
    if operation and not operation.get("last"):
        return f"the start of {method}"
    if field(entry, "protoPayload.status", dict, {}).get("code"):
        return f"a failed {method}"
    if field(entry, "protoPayload.authenticationInfo.principalEmail", str, "") == os.environ.get(
        "ROLLWRIGHT_ACCOUNT"
    ):
        return f"Rollwright's own {method}"
    hint = Hint()
    if method.endswith("images.setLabels"):
        hint = Hint(tagged=((field(entry, "protoPayload.resourceName", str), time_at(entry, "timestamp")),))
    # A project's number in place of its id could not be matched with the policy.
    if not (path := re.fullmatch(_RESOURCE, field(entry, "protoPayload.resourceName", str, ""))):
        return hint
    about = About.IMAGE if ".images." in method else About.GROUP
    return Doubt((Subject(about, path["project"], path["name"]),), hint)
