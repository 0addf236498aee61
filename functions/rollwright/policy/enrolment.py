"""Whether a group has opted in, and to what: its tags or labels, with the policy on top."""

import re
from collections.abc import Callable, Mapping
from copy import copy
from fnmatch import fnmatchcase, translate
from typing import Any, TypeVar

from msgspec import UNSET, Struct, structs

from rollwright.errors import unknown
from rollwright.policy.aws import Refresh
from rollwright.policy.gcp import Mig
from rollwright.policy.model import REMOVABLE, GroupPolicy, OnDrift, OnTags, Policy
from rollwright.policy.values import Choice, Duration, WaveNumber, folded

PREFIX = "rollwright-"

S = TypeVar("S", bound=Struct)


class Settings(Struct, frozen=True):
    channel: str = ""
    wave: int = 1
    on_tags: OnTags | None = None
    on_drift: OnDrift | None = None
    one_at_a_time: str = ""
    max_instance_age: Duration | None = None
    tag_keys: tuple[str, ...] | None = None
    stack_parameter: str = ""
    paused: bool = False
    ignore_load_balancer: bool = False
    replace_undrained: bool = False
    refresh: Refresh = Refresh()
    mig: Mig = Mig()
    problem: str = ""
    """A tag could not be read."""
    entries: tuple[int, ...] = ()
    """The places of the entries under `groups` that match it, from 0."""

    @property
    def enrolled(self) -> bool:
        return bool(self.channel or self.on_tags or self.on_drift or self.max_instance_age or self.problem)


class Enrolment:
    """Call it with a group's name, its tags, and its `account` and `region`, or `project` and `region`."""

    def __init__(self, policy: Policy) -> None:
        self._by_name: dict[str, list[tuple[int, GroupPolicy]]] = {}
        self._patterns = []
        for order, entry in enumerate(policy.groups):
            if re.search(r"[*?[]", match := entry.match or "*"):
                self._patterns.append((re.compile(translate(match)).match, (order, entry)))
            else:
                self._by_name.setdefault(match, []).append((order, entry))

    def __call__(self, name: str, tags: Mapping[str, str], **place: str) -> Settings:
        settings, excluded, entries = _from_tags(tags), False, []
        matched = [*self._by_name.get(name, ()), *(entry for fits, entry in self._patterns if fits(name))]
        for order, entry in sorted(matched, key=lambda pair: pair[0]):
            if _is_in_place(entry, place) and _has_tags(entry, tags):
                settings = _overlaid(settings, entry)
                excluded = excluded if entry.exclude is None else entry.exclude
                entries.append(order)
        if excluded:
            return _UNTAGGED
        names = {key: folded(getattr(settings, key) or "") for key in ("channel", "one_at_a_time")}
        return structs.replace(settings, **names, wave=int(settings.wave), entries=tuple(entries))


def is_own_tag(key: str) -> bool:
    return key.strip().lower().startswith(PREFIX)


def _is_in_place(entry: GroupPolicy, place: Mapping[str, str]) -> bool:
    return all(getattr(entry, key) in (None, place.get(key)) for key in ("account", "region", "project"))


def _has_tags(entry: GroupPolicy, tags: Mapping[str, str]) -> bool:
    return all(
        any(folded(k) == folded(key) and fnmatchcase(folded(v), folded(pattern)) for k, v in tags.items())
        for key, pattern in entry.tags.items()
    )


def _overlaid(base: S, top: Struct) -> S:
    """Each entry was checked by itself. The adapter checks the result against the group at hand."""
    merged = copy(base)
    for name in base.__struct_fields__:
        if isinstance(value := getattr(top, name, UNSET), Struct):
            value = _overlaid(getattr(base, name), value)
        if value is not UNSET and (value is not None or name in REMOVABLE):
            structs.force_setattr(merged, name, value)
    return merged


def _one_of(choices: type[Choice]) -> Callable[[str], Choice]:
    def read(text: str) -> Choice:
        if text.lower() not in list(choices):
            raise ValueError(f"{text!r} is not {' or '.join(choices)}")
        return choices(text)

    return read


def _flag(text: str) -> bool:
    if text.lower() not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"{text!r} is not true or false")
    return text.lower() in ("true", "yes", "on", "1")


def _name(text: str) -> str:
    if not text:
        raise ValueError("The tag has no value")
    return text


_READERS: dict[str, Callable[[str], object]] = {
    "rollwright-channel": _name,
    "rollwright-wave": lambda text: int(WaveNumber.parse(text)),
    "rollwright-on-tags": _one_of(OnTags),
    "rollwright-on-drift": _one_of(OnDrift),
    "rollwright-stack-parameter": _name,
    "rollwright-paused": _flag,
}
_UNTAGGED = Settings()


def _from_tags(tags: Mapping[str, str]) -> Settings:
    values: dict[str, Any] = {}
    for typed, text in tags.items():
        key = typed.strip().lower()
        if not key.startswith(PREFIX) or key == "rollwright-publish":
            continue
        name = key.removeprefix(PREFIX).replace("-", "_")
        try:
            if key not in _READERS:
                raise ValueError(str(unknown("tag", key, _READERS)).rstrip("."))
            value = _READERS[key](text.strip())
            if values.setdefault(name, value) != value:
                raise ValueError("The tag is given twice, in different spellings and with different values")
        except ValueError as error:
            values["problem"] = f"The tag {typed!r} cannot be read. {error}. Correct the tag."
    return Settings(**values) if values else _UNTAGGED
