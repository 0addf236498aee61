"""The pattern that takes in the builds of one lineage, going by their names, and no other image."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from rollwright.discovery.fleet import UnsureError
from rollwright.discovery.name_numbers import Build, fixed_numbers
from rollwright.discovery.name_parts import MONTH_NAME, UNPADDED_DATE, Kind, Name, Part, numbers_in
from rollwright.policy.image_patterns import matches

_SAYS_NOTHING = re.compile(
    r"amis?|images?|img|packer|build|builder|copy|of|from|backup|snapshot|import|new|my|temp|tmp|amazon|ebs"
    r"|release|version|[a-z]"
)
_OF_ONE_RESOURCE = re.compile(r"(?<![a-z0-9])(?:i|snap|vol)-[0-9a-f]{8}|(?<![a-z0-9])ami-0[0-9a-f]{16}")
_LEAD_IN = re.compile(r"(?<![a-z0-9])(?:v|b|h|r|g|rc|rev|sha|git|build|run)[-_. ]?$", re.IGNORECASE)
_OF_ANY_LENGTH = re.compile(rf"{MONTH_NAME}|{UNPADDED_DATE}|\.\d$|[wW]\d$")
_ANY_ARCHITECTURE = "[0-9a-zA-Z_]+64"


class Pattern(NamedTuple):
    pattern: str
    stem: str
    """What its names have in common."""
    fixed: tuple[str, ...]
    """The numbers that are taken to name the lineage."""
    builds: tuple[str, ...]
    """The names that it matches, oldest first."""


class Patterns:
    """For the images of one owner."""

    def __init__(self, created: Mapping[str, datetime], in_use: set[str]) -> None:
        """`created` has every name that a `Name.search` of those `in_use` finds."""
        self._created = dict(sorted(created.items(), key=lambda pair: pair[::-1]))
        self._in_use = in_use

    def of(self, image: str) -> Pattern:
        name = Name.of(image)
        if _OF_ONE_RESOURCE.search(image):
            raise UnsureError(
                "The group's image is named after an instance or another image, so its name does not "
                "identify a series of builds."
            )
        shape = name.shape
        builds = [
            Build(created, other, found.groups())
            for other, created in self._created.items()
            if (found := shape.fullmatch(other))
        ]
        kept: dict[int, str] = {}
        changing: set[int] = set()
        for index, part in enumerate(name.parts):
            if part.kind is Kind.NUMBER:
                count = fixed_numbers(name, index, builds, follows_change=bool(changing))
                kept[index] = "".join(re.findall(r"\d+\D?", part.text)[:count])
                builds = [build for build in builds if _begins_alike(build.texts[index], part, count)]
            elif part.kind is Kind.HASH and not changing and _may_be_an_id(name, index, builds):
                raise UnsureError(f"{part.text} in the image's name may be an id rather than a commit hash.")
            if part.kind is not Kind.ARCHITECTURE and kept.get(index) != part.text:
                changing.add(index)
        if not changing:
            raise UnsureError(
                "The image's name has no date, version or hash that tells one build from the next."
            )

        texts, stem = [], ""
        for index, part in enumerate(name.parts):
            start = kept.get(index, "")
            if index in changing:
                texts.append(start + _wildcard(part.kind, {b.texts[index][len(start) :] for b in builds}))
            else:
                used = {build.texts[index] for build in builds if build.name in self._in_use}
                texts.append(_ANY_ARCHITECTURE if len(used) > 1 else part.text)
            is_wild = texts[-1] != part.text
            stem += (
                f"{_LEAD_IN.sub('', part.before)} "
                if is_wild and not start
                else part.before + (start or part.text)
            )
        stem += name.end
        words = re.findall("[a-z]+", re.sub(Kind.ARCHITECTURE.value, "", stem.lower()))
        if all(map(_SAYS_NOTHING.fullmatch, words)):
            raise UnsureError("The image's name does not say what the image is for.")
        pattern = name.spelled(texts)
        taken = tuple(other for other in self._created if matches(pattern, other))
        if other_images := sorted({*taken} - {build.name for build in builds}):
            raise UnsureError(
                f"The pattern for the group's image, {pattern}, would also match {other_images[0]}."
            )
        return Pattern(pattern, stem, tuple(text.rstrip("._-") for text in kept.values() if text), taken)


def _may_be_an_id(name: Name, index: int, builds: list[Build]) -> bool:
    """As in client-1234567-20250101, where no build has a letter there and the rest tells builds apart."""
    has_more = any(part.kind is not Kind.ARCHITECTURE for part in name.parts[index + 1 :])
    return has_more and all(build.texts[index].isdigit() for build in builds)


def _begins_alike(text: str, part: Part, count: int) -> bool:
    if count == len(part.numbers):
        return text == part.text
    return numbers_in(text)[:count] == part.numbers[:count] and len(numbers_in(text)) > count


def _wildcard(kind: Kind, texts: set[str]) -> str:
    """A date keeps its layout, if every build has the same one and the next will too."""
    layout, *other_layouts = {re.sub(r"\d", "?", text) for text in texts}
    if kind is Kind.STAMP and not other_layouts and not any(map(_OF_ANY_LENGTH.search, texts)):
        if all(re.match(r"20[1-4]\d", text) for text in texts):
            return f"20{layout[2:]}"
        return layout if layout.strip("?") else f"1{layout[1:]}"
    is_spelled_out = any(re.search(MONTH_NAME, text) for text in texts)
    letters = "a-f" if kind is Kind.HASH else "a-zA-Z" * is_spelled_out
    others = {char for text in texts for char in text if not (char.isdigit() or (letters and char.isalpha()))}
    return f"[0-9{letters}{''.join(sorted(others, key=lambda char: (char == '-', char)))}]+"
