"""Draws a rehearsal: one line for each group along a time axis, and then what came of it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import accumulate, groupby, pairwise
from typing import Any

from rich.cells import cell_len

from rollwright.cli import fleet_words as words
from rollwright.cli.layout import Page, Styled
from rollwright.notices.notice import printable
from rollwright.policy.values import spoken

Report = dict[str, Any]

_SIGNS = {
    "wait": Styled(".", dim=True),
    "window": Styled("w", "blue"),
    "freeze": Styled("f", "blue"),
    "hold": Styled("!", "red"),
    "soak": Styled("-", "green"),
    "step": Styled("s", "cyan"),
    "update": Styled("#", "cyan"),
    "going-back": Styled("<", "red"),
    "check": Styled("C", "yellow", bold=True),
    "approval": Styled("A", "yellow", bold=True),
}
"""Where two states fall into one cell, the later one here is drawn."""
_WIDEST_BAR, _NARROWEST_BAR, _WIDEST_NAME = 72, 24, 40
_LONG_GAP, _DRAWN_AS = 2 * 3600, 1800
"""A longer time in which nothing changes is drawn short, so that a weekend does not squash the rest."""
_DAY = 86400
_UNITS, _BETWEEN_TICKS = (60, 300, 900, 1800, 3600, 7200, 21600, 43200), 8
_INDENT = 2


def span(seconds: float) -> str:
    return spoken(timedelta(seconds=seconds if seconds < 60 else round(seconds / 60) * 60))


def lines(report: Report, page: Page) -> list[str]:
    groups, published = report["groups"], datetime.fromisoformat(report["published"])
    names = {key: printable(name) for key, name in words.names(groups).items()}
    room = min(_WIDEST_NAME, max(0, page.width - _NARROWEST_BAR - 2 * _INDENT))
    column = max((size for size in map(cell_len, names.values()) if size <= room), default=0) + 2 * _INDENT
    axis = _Axis(report, min(_WIDEST_BAR, page.width - column))
    kind = "A bad image" if report["broken"] else "A stand-in image"
    out = page.prose(
        f"{kind} is published on {published:%a %Y-%m-%d at %H:%M} UTC, as {' and '.join(report['images'])}."
    )
    out += ["", *(" " * column + line for line in axis.lines())]
    for wave, members in groupby(groups, lambda group: group["wave"]):
        out += page.prose(Styled(f"Wave {wave}", bold=True))
        for group in members:
            name, bar = names[group["key"]], axis.bar(group["timeline"])
            if (pad := column - _INDENT - cell_len(name)) >= _INDENT:
                out.append((" " * _INDENT + name + " " * pad + bar).rstrip())
            else:
                out += [*page.prose(name, _INDENT), (" " * column + bar).rstrip()]
    legend = [
        Styled(f"{sign.text} {state.replace('-', ' ')}", sign.colour)
        for state, sign in _SIGNS.items()
        if sign in axis.drawn
    ]
    out += ["", *page.fields([*legend, *["~ drawn short"] * axis.is_cut], hang=0), ""]
    out += _summary(report, names, page, published)
    return [*out, "", *page.prose(Styled("Assumed: " + " ".join(report["assumptions"]), dim=True))]


class _Axis:
    def __init__(self, report: Report, width: int) -> None:
        changes = (each["start"] for group in report["groups"] for each in group["timeline"])
        self._last_change = report["until_seconds"]
        self._times = sorted({0, max(60, report["until_seconds"]), *changes})
        gaps = [later - earlier for earlier, later in pairwise(self._times)]
        short = max(_DRAWN_AS, sum(gap for gap in gaps if gap <= _LONG_GAP) // 12)
        drawn = [gap if gap <= _LONG_GAP else min(gap, short) for gap in gaps]
        self._width, self._places = (
            width,
            [each * width / sum(drawn) for each in accumulate(drawn, initial=0)],
        )
        self._cuts = [pair for pair, a, b in zip(pairwise(self._times), gaps, drawn, strict=True) if a != b]
        self.drawn: set[Styled] = set()
        """The signs that its bars show so far."""
        self.is_cut = bool(self._cuts)
        self._published = datetime.fromisoformat(report["published"])
        self._by_the_clock = self._times[-1] >= _DAY

    def cell(self, seconds: float) -> int:
        return min(self._width - 1, int(_between(seconds, self._times, self._places)))

    def lines(self) -> list[str]:
        """The labels, and the rule under them. A label starts at its tick, but for the last."""
        rule, labels, last = ["-"] * self._width, [" "] * self._width, self._times[-1]
        for start, end in self._cuts:
            rule[self.cell(start) : self.cell(end) + 1] = "~" * (self.cell(end) + 1 - self.cell(start))
        for seconds in (0, last, *(end for _, end in self._cuts), *self._round_times()):
            text, tick = self._label(seconds), self.cell(seconds)
            start = self._width - len(text) if seconds == last else tick
            beside = labels[max(0, start - 2) : start + len(text) + 2]
            if start + len(text) <= self._width and not "".join(beside).strip():
                labels[start : start + len(text)], rule[tick] = text, "|"
        return ["".join(labels).rstrip(), "".join(rule)]

    def _label(self, seconds: int) -> str:
        """The time since publication. Where that would be too coarse to tell ticks apart, the time of day."""
        if not self._by_the_clock:
            return span(seconds) if seconds else "0"
        moment = self._published + timedelta(seconds=seconds)
        return f"{moment:%a %H:%M}" if self._times[-1] < 6 * _DAY else f"{moment:%b %d %H:%M}"

    def _round_times(self) -> Iterator[int]:
        unit = next((unit for unit in _UNITS if self._cells(unit) >= _BETWEEN_TICKS), _DAY)
        first = -int(self._published.timestamp()) % unit if self._by_the_clock else unit
        times = range(first, self._times[-1], unit)
        return (time for time in times if not any(start <= time <= end for start, end in self._cuts))

    def bar(self, spans: list[Report]) -> str:
        cells = [Styled(" ")] * self._width
        order = list(_SIGNS)
        for each in sorted((s for s in spans if s["state"] in _SIGNS), key=lambda s: order.index(s["state"])):
            first = self.cell(each["start"])
            stop = self._width if each["end"] >= self._last_change else max(first + 1, self.cell(each["end"]))
            cells[first:stop] = [_SIGNS[each["state"]]] * (stop - first)
        self.drawn.update(cells)
        return "".join(sign.paint(sign.text * len(list(run))) for sign, run in groupby(cells))

    def _cells(self, seconds: int) -> float:
        """How many cells so much time takes, where it is not cut."""
        pairs = zip(pairwise(self._times), pairwise(self._places), strict=True)
        return seconds * max((d - c) / (b - a) for (a, b), (c, d) in pairs)


def _between(value: float, points: list[int], results: list[float]) -> float:
    index = min(bisect_right(points, value), len(points) - 1)
    share = (value - points[index - 1]) / (points[index] - points[index - 1])
    return results[index - 1] + share * (results[index] - results[index - 1])


def _summary(report: Report, names: dict[str, str], page: Page, published: datetime) -> list[str]:
    groups, peak = report["groups"], report["peak_extra_instances"]
    updated = sum(group["updated"] for group in groups)
    sentences = [_bad_image(report, names)] if report["broken"] else []
    if report["seconds"] is not None:
        ends = published + timedelta(seconds=report["seconds"])
        sentences.append(
            f"The rollout takes {span(report['seconds'])}, until {ends:%a %Y-%m-%d at %H:%M} UTC."
        )
    elif not report["broken"]:
        sentences.append("No wave promotes the image.")
    if updated or not report["broken"]:
        sentences.append(
            f"{updated} of {len(groups)} groups {'end up on' if report['broken'] else 'get'} the image."
        )
    sentences.append(f"At the peak, {peak} extra instance{' runs' if peak == 1 else 's run'}.")
    out = page.prose(Styled(" ".join(sentences), bold=True), hang=0)
    behind = defaultdict(list)
    for group in groups:
        # Staying off a bad image needs no explanation.
        if not group["updated"] and (group["tried"] or report["outcome"] != "quarantined"):
            detail = _without_remedy_for(report["images"], group["detail"])
            behind[group["reason"], detail].append(names[group["key"]])
    if behind:
        out += [
            "",
            *page.prose("Afterwards:" if report["outcome"] == "quarantined" else "These groups stay behind:"),
        ]
    for (reason, detail), members in behind.items():
        out += [*page.prose(f"{', '.join(members)} ({reason})", _INDENT), *page.prose(detail, 2 * _INDENT, 0)]
    return out


def _without_remedy_for(stand_ins: list[str], detail: str) -> str:
    """A command that names a stand-in would fail on the real fleet."""
    _, _, command = detail.partition("un: rollwright ")
    if any(name in command for name in stand_ins):
        return re.sub(r" [A-Z][^.]*[Rr]un: rollwright .*", "", detail)
    return detail


def _bad_image(report: Report, names: dict[str, str]) -> str:
    tried = [group for group in report["groups"] if group["tried"]]
    if not tried:
        return "The image reaches no group."
    wave = max(group["wave"] for group in tried)
    shown = words.some([names[group["key"]] for group in tried], 5)
    who = f"It is tried in {shown}, and never reaches the other {len(report['groups']) - len(tried)}."
    stops = [event["seconds"] for event in report["events"] if event["event"] == "quarantined"]
    if not stops:
        return f"The image gets as far as wave {wave}, and is not quarantined. {who}"
    return f"The image stops in wave {wave}, and is quarantined after {span(max(stops))}. {who}"
