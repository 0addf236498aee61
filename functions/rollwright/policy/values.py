"""The building blocks of the policy file: its sections and its kinds of value."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

import msgspec

from rollwright.errors import unknown

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MINUTES_A_DAY = 24 * 60
_WINDOW = re.compile(r"(?P<days>[A-Za-z, -]*?)\s*(\d\d?):([0-5]\d)\s*-\s*(\d\d?):([0-5]\d)\s*(?P<zone>\S*)")


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A mapping in the policy file. Raise ValueError in `__post_init__` for a contradiction."""


class Choice(StrEnum):
    """One of a few words, in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return next((member for member in cls if member == str(value).strip().lower()), None)


class Severity(Choice):
    """Of a vulnerability that a scan has found, mildest first."""

    INFORMATIONAL = "informational"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


class WaveNumber(int):
    """A wave, as in 1 or 01. Lower numbers go first."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if not re.fullmatch(r"[0-9]{1,4}", text.strip()):
            raise ValueError(f"{text!r} is not a wave. Give a whole number from 0 to 9999")
        return cls(text)


class Label(str):
    """A few words on one line, such as a wave's name."""

    @classmethod
    def parse(cls, text: str) -> Self:
        words = " ".join(text.split())
        if not words or len(words) > 200 or not words.isprintable():
            raise ValueError(f"{text[:100]!r} must be 1 to 200 characters that can be printed")
        return cls(words)


class CheckName(str):
    """The name of an outside check, as in smoke or load-test."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,62}", folded(text)):
            raise ValueError(f"{text[:100]!r} is not a check's name. Use up to 63 letters, digits, ., _ or -")
        return cls(folded(text))


class Step(str):
    """A number of instances, or a percentage of the group, as in 1 or 10%."""

    @classmethod
    def parse(cls, text: str) -> Self:
        compact = text.replace(" ", "")
        if not re.fullmatch(r"0*([1-9][0-9]{0,3}|[1-9][0-9]?%)", compact):
            raise ValueError(
                f"{text!r} is not a step. Give a number of instances from 1, or a whole percentage from 1% "
                "to 99%. The rest of the group always follows"
            )
        return cls(compact)

    def of(self, size: int) -> int:
        """How many instances that is, rounded up."""
        return -(-int(self[:-1]) * size // 100) if self.endswith("%") else int(self)


class Duration(timedelta):
    """A span such as 90s, 15m or 1h30m."""

    @classmethod
    def parse(cls, text: str) -> Self:
        compact = text.replace(" ", "").lower()
        if compact != "0" and not re.fullmatch(r"(\d{1,7}[dhms]){1,4}", compact):
            raise ValueError(f"{text!r} is not a duration. Give a unit, as in 90s, 15m, 1h30m or 2d")
        seconds = sum(int(number) * _UNITS[unit] for number, unit in re.findall(r"(\d+)(\D)", compact))
        if seconds > 3650 * _UNITS["d"]:
            raise ValueError(f"{text!r} is over the limit of 3650d")
        return cls(seconds=seconds)

    @property
    def whole_seconds(self) -> int:
        return int(self.total_seconds())


def folded(typed: str) -> str:
    """Letter case and stray spaces do not make another name."""
    return typed.strip().lower()


def wave_word(typed: int | str) -> str:
    """A wave's number without leading zeros, or its name in lower case."""
    word = folded(str(typed))
    return (word.lstrip("0") or "0") if word.isdecimal() else word


def capitalised(words: str) -> str:
    """Unlike `str.capitalize`, it leaves names as they are."""
    return words[:1].upper() + words[1:]


def spoken(span: timedelta) -> str:
    """A span in its two largest units, as the policy file would write it."""
    seconds = max(0, int(span.total_seconds()))
    parts: list[str] = []
    for unit, size in _UNITS.items():
        number, seconds = divmod(seconds, size)
        if number or parts:
            parts.append(f"{number}{unit}" if number else "")
    return "".join(parts[:2]) or "0s"


class Window:
    """Weekly hours on a local clock, such as "Tue-Thu 09:00-15:00 Europe/London"."""

    def __init__(self, text: str, days: frozenset[int], opens: int, closes: int, zone: ZoneInfo) -> None:
        self._text, self._days, self._opens, self._closes, self._zone = text, days, opens, closes, zone

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _WINDOW.fullmatch(text.strip().replace("\N{EN DASH}", "-")[:200])
        if not match:
            raise ValueError(f'{text!r} is not a window. Write it like "Tue-Thu 09:00-15:00 Europe/London"')
        opens, closes = (int(match[hour]) * 60 + int(match[hour + 1]) for hour in (2, 4))
        if opens >= _MINUTES_A_DAY or closes > _MINUTES_A_DAY or opens == closes:
            raise ValueError(f"{text!r} needs two different times of day. A whole day is 00:00-24:00")
        if not match["zone"]:
            raise ValueError(f"{text!r} names no time zone. Add one, such as UTC or Europe/London")
        return cls(text, _days(match["days"]), opens, closes, time_zone(match["zone"]))

    def is_open(self, now: datetime) -> bool:
        local = now.astimezone(self._zone)
        minute = local.hour * 60 + local.minute
        if self._opens < self._closes:
            return local.weekday() in self._days and self._opens <= minute < self._closes
        # A window over midnight belongs to the day on which it opens.
        if minute >= self._opens:
            return local.weekday() in self._days
        return minute < self._closes and (local.weekday() - 1) % 7 in self._days

    def next_opening(self, now: datetime) -> datetime:
        """The first after `now`. If the clocks skip that time of day, it opens when they have changed."""
        midnight = now.astimezone(self._zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
        for day in range(15):
            opens = midnight + timedelta(days=day, minutes=self._opens)
            # These two differ for a time of day that is skipped, or comes twice.
            early, late = sorted(opens.replace(fold=fold).astimezone(now.tzinfo) for fold in (0, 1))
            for minute in range((late - early) // timedelta(minutes=1) + 1):
                time = early + timedelta(minutes=minute)
                if time > now and self.is_open(time):
                    return time
        raise AssertionError(f"{self} never opens.")

    def between(self, start: datetime, end: datetime) -> Iterator[tuple[datetime, datetime]]:
        """When it opens and closes, cut to these two times."""
        first, last = (time.astimezone(self._zone).toordinal() for time in (start, end))
        for day in range(first - 1, last + 1):
            midnight = datetime.combine(date.fromordinal(day), datetime.min.time(), self._zone)
            if midnight.weekday() in self._days:
                minutes = self._opens, self._closes + _MINUTES_A_DAY * (self._closes < self._opens)
                opens, closes = ((midnight + timedelta(minutes=m)).astimezone(start.tzinfo) for m in minutes)
                if opens < end and start < closes:
                    yield max(opens, start), min(closes, end)

    def __str__(self) -> str:
        return self._text


def _days(text: str) -> frozenset[int]:
    days: set[int] = set()
    for span in re.sub(r"\s*-\s*", "-", text).replace(",", " ").split():
        first, _, last = span.partition("-")
        start, end = _day(first), _day(last or first)
        days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return frozenset(days or range(7))


def _day(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and day.startswith(name.lower()):
            return number
    raise ValueError(str(unknown("day", name, (day[:3].title() for day in _DAYS))))


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        by_folded = {zone.casefold(): zone for zone in available_timezones()}
        if name.casefold() in by_folded:
            return ZoneInfo(by_folded[name.casefold()])
        raise ValueError(str(unknown("time zone", name, by_folded.values()))) from None
