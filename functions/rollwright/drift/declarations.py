"""What stacks declare, with marks for the values that only CloudFormation could work out."""

import re
from collections.abc import Callable, Collection, Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from rollwright.drift.model import Finding
from rollwright.normalize.digest import encoded

UNKNOWN = "{{unknown}}"
"""Stands for any text without a wildcard, or for a whole list or object."""

_MARK = re.compile(r"(\{\{(?:unknown|resolve:[^{}]*)\}\}|\*{4})")
_EVERYWHERE = re.compile(r"[0.:]+/0")


class Declaration(NamedTuple):
    """One resource of a stack, with its references resolved."""

    type: str
    physical_id: str
    properties: dict[str, Any]

    @classmethod
    def of(cls, finding: Finding) -> "Declaration":
        drift = finding.drift
        return cls(drift.resource_type, drift.physical_resource_id or "", finding.declared)


Declarations = Callable[[Collection[str]], Iterable[Declaration]]
"""One stack's resources of these types."""


class Match(IntEnum):
    NO = 0
    UNCLEAR = 1
    """A whole list or object is unknown, so anything would fit."""
    PERHAPS = 2
    """Only if an unknown text is the one that was found."""
    YES = 3


def is_marked(text: Any) -> bool:
    return isinstance(text, str) and bool(_MARK.search(text))


def is_masked(value: Any) -> bool:
    """CloudFormation's copy of a NoEcho parameter or a dynamic reference is not the value that it sent."""
    return is_marked(encoded(value).decode())


def short_name(reference: Any) -> str:
    """The name that ends an ARN or a queue's URL."""
    text = str(reference)
    return UNKNOWN if is_marked(text) else re.split("[:/]", text)[-1]


def match(declared: Any, found: Any) -> Match:
    """Of two values in canonical form, whose lists are sets."""
    if declared == found:
        return Match.YES
    if isinstance(declared, dict) and isinstance(found, dict) and declared.keys() == found.keys():
        return min(match(value, found[key]) for key, value in declared.items())
    if isinstance(declared, list) and isinstance(found, list) and declared and found:
        marked = [each for each in declared if not isinstance(each, str) or is_marked(each)]
        plain = {each for each in declared if isinstance(each, str) and not is_marked(each)}
        rest = [each for each in found if not (isinstance(each, str) and each in plain)]
        if not plain.issubset(each for each in found if isinstance(each, str)):
            return Match.NO
        covered = (max((match(mark, each) for mark in marked), default=Match.NO) for each in rest)
        used = (max(match(mark, each) for each in found) for mark in marked)
        return min((*covered, *used), default=Match.YES)
    if not is_marked(declared):
        return Match.NO
    if not isinstance(found, str):
        return Match.UNCLEAR if declared == UNKNOWN else Match.NO
    # A network of length 0 is as wide as a wildcard.
    return (
        Match.PERHAPS
        if _pattern(declared).fullmatch(found) and not _EVERYWHERE.fullmatch(found)
        else Match.NO
    )


@lru_cache(maxsize=1024)
def _pattern(declared: str) -> re.Pattern[str]:
    return re.compile("[^*]+".join(map(re.escape, _MARK.split(declared)[::2])))
