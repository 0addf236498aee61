"""A day or a point in time, as people write it in the policy and in commands."""

import re
from datetime import UTC, datetime, timedelta
from typing import Self

from rollwright.errors import BadInputError
from rollwright.policy.values import Duration, time_zone

_MOMENT = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)(?:(?:T|\s+)(?P<time>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?))?"
    r"\s*(?:(?P<offset>Z|[+-]\d\d(?::?\d\d)?)|(?P<zone>[a-z]\S*))?",
    re.IGNORECASE | re.ASCII,
)


class Moment:
    """A day in UTC, as in 2027-12-18, or a time with its zone, as in "2027-12-18 17:00 Europe/London"."""

    def __init__(self, text: str, begins: datetime, ends: datetime) -> None:
        self._text, self.begins, self.ends = text, begins, ends
        """For a day, its first instant and the first of the next day. For a time, they are the same."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _MOMENT.fullmatch(text.strip()[:200])):
            raise ValueError(f'{text!r} is not a date. Write it like 2027-12-18, or "2027-12-18 17:00 UTC"')
        if match["time"] and not (match["offset"] or match["zone"]):
            raise ValueError(f"{text!r} names no time zone. Add one, such as UTC or Europe/London")
        zone = time_zone(match["zone"]) if match["zone"] else UTC
        hour, _, rest = (match["time"] or "00:00").partition(":")
        try:
            local = datetime.fromisoformat(f"{match['day']}T{hour:0>2}:{rest}{match['offset'] or ''}".upper())
            local = local.replace(tzinfo=local.tzinfo or zone)
            ends = local if match["time"] else local + timedelta(days=1)
            return cls(text.strip(), local.astimezone(UTC), ends.astimezone(UTC))
        except (ValueError, OverflowError) as error:
            raise ValueError(f"{text!r} is not a date: {error}") from error

    def __str__(self) -> str:
        return self._text


def in_utc(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d at %H:%M} UTC"


def since_time(text: str, now: datetime) -> datetime:
    """What `since` means: the start of a day, a time, or a span such as 30d before now."""
    try:
        is_moment = "-" in text.strip()[1:] or ":" in text
        since = Moment.parse(text).begins if is_moment else now - Duration.parse(text)
    except ValueError as error:
        raise BadInputError(
            f"`since` takes a date such as 2027-01-31, or a span such as 30d. {error}."
        ) from error
    if since > now:
        raise BadInputError(f"`since` is {in_utc(since)}, which is in the future.")
    return since
