"""A notice as fields for programs: the detail of its event on AWS, and its message on Google Cloud."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any, TypeVar

from rollwright.normalize.digest import encoded
from rollwright.notices.notice import Notice, printable, shorten

T = TypeVar("T")

# With the notice's own limits, these keep an event under 256 KiB whatever its characters are.
_GROUP_BYTES, _IMAGE_BYTES, _TEXT_LIMIT = 100_000, 10_000, 1000
# Pub/Sub takes 1,024 bytes.
_ATTRIBUTE_LIMIT = 256


def as_fields(notice: Notice, cloud: str, deployment: str) -> dict[str, Any]:
    """Every key is always there, so that a rule or a script need not ask."""
    notice, about = notice.cleaned(), notice.about
    images = ({"id": _line(image.id), "name": _line(image.name)} for image in about.images)
    return {
        "kind": notice.kind,
        "cloud": cloud,
        "deployment": deployment,
        "title": notice.title,
        "body": notice.body,
        "commands": list(notice.commands),
        "channel": _line(about.channel),
        "wave": about.wave,
        "wave_name": _line(about.wave_name),
        "images": _fitting(images, _IMAGE_BYTES),
        "groups": _fitting(map(_line, about.groups), _GROUP_BYTES),
        "check": _line(about.check),
        "limit": _line(about.limit),
        "by": _line(about.by),
        "reason": _line(about.reason),
    }


def attributes(notice: Notice) -> dict[str, str]:
    """What a subscription can filter on. SNS refuses an empty value."""
    values = {"kind": notice.kind, "channel": notice.about.channel, "check": notice.about.check}
    return {key: _line(value, _ATTRIBUTE_LIMIT) for key, value in values.items() if value}


def _line(text: str, limit: int = _TEXT_LIMIT) -> str:
    return shorten(printable(text), limit)


def _fitting(items: Iterable[T], room: int) -> list[T]:
    listed = list(items)
    sizes = accumulate(len(encoded(item)) + 1 for item in listed)
    return [item for item, size in zip(listed, sizes, strict=True) if size <= room]
