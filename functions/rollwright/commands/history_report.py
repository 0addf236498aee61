"""The entries of the history that `history` and `status` answer with."""

import json
from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime
from itertools import accumulate

import msgspec

from rollwright.commands.command import LATEST_ENTRIES, MOST_ENTRIES, Command
from rollwright.commands.reports import Report, wave_name
from rollwright.commands.subjects import Subject
from rollwright.model.events import Event
from rollwright.planner.view import View
from rollwright.policy.moments import in_utc, since_time
from rollwright.state import history
from rollwright.state.store import Store

ANSWER_BYTES = 5_000_000
"""For the entries in a function's answer. Lambda allows 6 MB in all."""
_PAGES_FOR_STATUS = 20
"""`status` is asked often, so it does not search the whole history for a quiet group."""
_ALWAYS = ("event", "detail", "channel", "group", "by", "wave")


def history_report(store: Store, view: View, subject: Subject, command: Command, *, is_local: bool) -> Report:
    """An answer that is not local comes from a function, and must fit its response."""
    if command.since:
        return _since(store, view, subject, command, is_local=is_local)
    pages = _PAGES_FOR_STATUS if command.action == "status" else None
    count = command.limit or LATEST_ENTRIES
    found = history.latest(store, view.control.journal, lambda e: _concerns(e, subject), count, pages)
    entries, notes = _entries(view, found.events), []
    if not is_local and (fit := _fitting(reversed(entries))) < len(entries):
        notes.append(f"Only the latest {fit} entries fit in one answer. To get earlier ones, give `since`.")
        entries = entries[-fit:]
    return {"history": entries, "problems": found.problems} | ({"notes": notes} if notes else {})


def _since(store: Store, view: View, subject: Subject, command: Command, *, is_local: bool) -> Report:
    since = since_time(command.since, view.now)

    def is_wanted(event: Event) -> bool:
        return (event.time, event.id) > (since, command.after) and _concerns(event, subject)

    if count := command.limit or (None if is_local else MOST_ENTRIES):
        events, problems, starts = history.earliest(store, view.control.journal, is_wanted, count + 1, since)
    else:
        events, problems, starts = history.read(store, view.control.journal, since)
        events = list(filter(is_wanted, events))
    entries = _entries(view, events[:count])
    entries = entries if is_local else entries[: _fitting(entries)]
    report: Report = {
        "history": entries,
        "problems": problems,
        "notes": _shortfall(view, since, starts, is_empty=not (events or problems)),
        "starts": [{"cloud": view.snapshot.cloud, "time": starts and starts.isoformat()}],
        "more": len(entries) < len(events),
    }
    if report["more"] and not is_local:
        asked = {key: value for key, value in msgspec.to_builtins(command).items() if key not in ("id", "by")}
        report["next"] = asked | {"since": entries[-1]["time"], "after": entries[-1]["id"]}
        report["notes"].append("There are more entries. To get them, send the command in `next`.")
    return report


def _shortfall(view: View, since: datetime, starts: datetime | None, *, is_empty: bool) -> list[str]:
    if starts and starts <= since:
        return []
    unknown = "is empty" if is_empty else "lacks its latest entries"
    known = f"is complete only from {in_utc(starts)}" if starts else unknown
    return [f"The history on {view.snapshot.cloud} {known}."]


def _concerns(event: Event, subject: Subject) -> bool:
    if event.group and subject.group:
        return event.group == subject.key
    if event.freeze and event.freeze.channels and subject.channel:
        return subject.channel in event.freeze.channels
    return not subject.channel or event.channel == subject.channel or not (event.channel or event.group)


def _entries(view: View, events: Iterable[Event]) -> list[Report]:
    names = {key: view.name(member) for key, member in view.groups.items()}
    return [
        {"time": "", "cloud": view.snapshot.cloud, "name": names.get(event.group, event.group)}
        | {field: getattr(event, field) for field in _ALWAYS}
        | {"wave_name": "" if event.wave is None else wave_name(view, event.channel, event.wave)}
        | msgspec.to_builtins(event)
        | {"time": event.time.isoformat()}
        for event in events
    ]


def _fitting(entries: Iterable[Report]) -> int:
    """How many of the first entries fit in an answer."""
    return bisect_right(list(accumulate(len(json.dumps(entry)) + 2 for entry in entries)), ANSWER_BYTES)
