"""Reads one Region of one account. A read that fails is noted once, and the others are still made."""

from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from rollwright.aws.accounts import Scope
from rollwright.aws.rollout.draining import sign_of_joining
from rollwright.aws.session import FILTER_VALUES, batches
from rollwright.errors import CloudError
from rollwright.snapshot.model import AwsPlace, Json
from rollwright.snapshot.reading import Reading

_FREE_TEXT = ("UserData", "Description", "VersionDescription", "NotificationMetadata", "Context")
_SIGNING_IN = "sts:AssumeRole"
_GONE = ("NotFound", "InvalidDocument")
"""Parts of the error codes that say only that something does not exist."""


class PlaceReader:
    def __init__(self, scope: Scope, reading: Reading, *, has_groups: bool = True) -> None:
        self.scope, self.reading, self.hider = scope, reading, reading.hider
        self.place = AwsPlace(scope.account, scope.region, has_groups)
        self.is_optional = False
        """A read that fails here is no problem."""
        self.images_asked: set[str] = set()
        self._failed: set[str] = set()

    def pages(
        self, service: str, operation: str, /, *, vital: bool = True, most: int | None = None, **params: Any
    ) -> list[Json]:
        """A copy that lacks a `vital` read would mislead, so the copy refuses that read too."""
        action, found = f"{service}:{operation.title().replace('_', '')}", list[Json]()
        if action in self._failed or _SIGNING_IN in self._failed:
            return found
        try:
            for page in self.scope.aws.pages(service, operation, **params):
                found.append(page)
                if len(found) == most:
                    break
        except CloudError as error:
            if not any(part in error.code for part in _GONE) and "not found" not in str(error):
                self._fail(action, error, vital=vital)
        return found

    def items(self, service: str, operation: str, key: str, /, **params: Any) -> list[Any]:
        return [item for page in self.pages(service, operation, **params) for item in page.get(key, ())]

    def filtered(self, operation: str, key: str, by: str, values: Iterable[str], **params: Any) -> list[Json]:
        """From EC2. Unlike a list of ids, a filter passes over what does not exist."""
        return [
            item
            for batch in batches(sorted(set(values)), FILTER_VALUES)
            for item in self.items("ec2", operation, key, Filters=[{"Name": by, "Values": batch}], **params)
        ]

    def hidden(self, value: Any) -> Any:
        """A resource without its free text, and without the values of its tags."""
        if isinstance(value, list):
            return [self.hidden(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "Key" in value and "Value" in value:
            return value | {"Value": self.hider.tag(value["Key"], value["Value"])}
        hidden = {k: self.hider.text(v) if k in _FREE_TEXT else self.hidden(v) for k, v in value.items()}
        if sign := sign_of_joining(value.get("UserData", "")):
            hidden["UserData"] = b64encode(f"{hidden['UserData']} {sign}".encode()).decode()
        return hidden

    def _fail(self, action: str, error: CloudError, *, vital: bool) -> None:
        is_signed_out = str(error).startswith(_SIGNING_IN)
        self._failed.add(_SIGNING_IN if is_signed_out else action)
        if self.is_optional:
            return
        remedy = " Read that account with --profile, or name a role that you may assume with --role."
        self.reading.problems.append(
            f"{self.scope.name} cannot be read in full: {error}{remedy * is_signed_out}"
        )
        if vital:
            self.place.refused[action] = error.code or "Unreachable"


def only(resource: Json, *keys: str) -> Json:
    return {key: resource[key] for key in keys if key in resource}
