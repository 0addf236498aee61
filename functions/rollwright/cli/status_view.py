"""A status report, as lines for a terminal."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rollwright.cli import fleet_words as words
from rollwright.cli import tables
from rollwright.cli.layout import Cell, Page, Styled
from rollwright.commands.reports import OBSERVING, Report

_BAR = 16


class _Section(NamedTuple):
    """A track and its waves, or the groups that are in no track."""

    title: str
    notes: list[str]
    waves: list[tuple[Report | None, list[Report]]]
    forecasts: Sequence[Report] = ()


def status(report: Report, page: Page) -> list[str]:
    groups = report["groups"]
    if not groups:
        return tables.plan(report, page)
    stops = [f"Everything was paused {report['paused']}."] * bool(report["paused"])
    stops += [OBSERVING] * (report["mode"] == "observe")
    # Each cloud reports the policy's freezes.
    stops += dict.fromkeys(report.get("freezes", ()))
    lines = [line for stop in stops for line in page.prose(Styled(stop, "yellow"))]
    names, sections = words.names(groups), list(_sections(report))
    wide = [page.table(_rows(section, names)) for section in sections]
    for section, table in zip(sections, wide, strict=True):
        lines += page.prose(Styled(section.title, bold=True), hang=4)
        lines += (line for note in section.notes for line in page.prose(Styled(note, "yellow"), 2))
        lines += table if table and all(wide) else _narrow(section, names, page)
        lines += (line for wave, _ in section.waves if wave for line in _remarks(wave, page))
        lines += (line for forecast in section.forecasts for line in page.prose(forecast["detail"], 2))
        lines.append("")
    for entry in report["quarantine"]:
        lines += page.prose(Styled(f"Quarantined: {entry['name']}. {entry['detail']}", "red"))
    lines += words.details(groups, page, every=len(groups) == 1)
    return [*lines, *(["", *tables.history(report, page)] if report["history"] else [])]


def progress(groups: list[Report], page: Page) -> list[str]:
    table = page.table(_group_row(group, f"  {group['name']}") for group in groups)
    return table or _by_image([groups], words.names(groups), page, 2)[0]


def bar(percent: int) -> str:
    full = _BAR * max(0, min(percent, 100)) // 100
    shades = "\N{FULL BLOCK}\N{LIGHT SHADE}"
    if b"?" in shades.encode(sys.stdout.encoding or "ascii", "replace"):
        shades = "#."
    return shades[0] * full + shades[1] * (_BAR - full)


def _sections(report: Report) -> Iterator[_Section]:
    members, shown = defaultdict(list), set()
    for group in report["groups"]:
        for name in group["tracks"]:
            members[group["cloud"], name, group["wave"]].append(group)
    for track in report["channels"]:
        waves = [(wave, members[track["cloud"], track["track"], wave["wave"]]) for wave in track["waves"]]
        shown |= {group["key"] for _, groups in waves for group in groups}
        notes = [_expedited(each) for each in track.get("expedited", ())]
        yield _Section(_title(track), notes, waves, track.get("forecasts", ()))
    if others := [group for group in report["groups"] if group["key"] not in shown]:
        yield _Section("other groups", [], [(None, others)])


def _title(track: Report) -> str:
    notes = [f"paused {track['paused']}"] * bool(track["paused"]) + ["pinned"] * track["pinned"]
    newest = f"newest {track['newest']['name']}" if track["newest"] else f"nothing among {track['source']}"
    return f"{track['track']} on {track['cloud']}: {', '.join([newest, *notes])}"


def _expedited(image: Report) -> str:
    who, why = f" by {image['by']}" * bool(image["by"]), f" ({image['reason']})" * bool(image["reason"])
    return f"{image['name']} was expedited{who}{why}."


def _rows(section: _Section, names: dict[str, str]) -> Iterator[list[Cell]]:
    for wave, groups in section.waves:
        if wave:
            yield [f"  {_wave_title(wave)}", *_wave_meter(wave), _wave_image(wave), _stage(wave), ""]
        yield from (_group_row(group, f"    {names[group['key']]}") for group in groups)


def _narrow(section: _Section, names: dict[str, str], page: Page) -> Iterator[str]:
    listed = _by_image([groups for _, groups in section.waves], names, page, 4)
    for (wave, _), lines in zip(section.waves, listed, strict=True):
        if wave:
            heading: list[Cell] = [_wave_title(wave), *_wave_meter(wave), _stage(wave), _wave_image(wave)]
            yield from page.fields(heading, 2, hang=2)
        yield from lines


def _by_image(waves: list[list[Report]], names: dict[str, str], page: Page, indent: int) -> list[list[str]]:
    """For a narrow page: each wave's groups, under the images that they run. Columns line up throughout."""
    rows = iter(
        page.listing(([names[g["key"]], _state(g, _percent(g))] for wave in waves for g in wave), indent + 2)
    )
    listed = []
    for groups in waves:
        running: dict[tuple[Cell, Cell], list[str]] = defaultdict(list)
        for group in groups:
            image = f"running {group['image']}" if group["image"] else "no image"
            running[image, words.finding(group, "finding ")] += next(rows)
        listed.append(
            [line for title, lines in running.items() for line in (*page.fields(title, indent), *lines)]
        )
    return listed


def _remarks(wave: Report, page: Page) -> Iterator[str]:
    if checks := [
        Styled(f"{check['name']} {check['result']}", words.COLOURS.get(check["result"]))
        for check in wave.get("checks", ())
    ]:
        yield from page.fields([f"Checks of {_wave_title(wave)}:", *checks], 2)
    if groups := wave.get("quarantined"):
        text = f"On a quarantined image in {_wave_title(wave)}: {words.some(groups)}"
        yield from page.prose(Styled(text, "red"), 2)


def _wave_title(wave: Report) -> str:
    return f"wave {words.wave_label(wave['wave'], wave.get('name'))}"


def _wave_meter(wave: Report) -> list[str]:
    # A full bar reads as done, which a wave is not while one of its groups runs a quarantined image.
    done = max(0, min(wave["done"], wave["groups"] - len(wave.get("quarantined", ()))))
    return [bar(100 * done // max(1, wave["groups"])), f"{done}/{wave['groups']}"]


def _wave_image(wave: Report) -> str:
    return wave["image"]["name"] if wave["image"] else ""


def _stage(wave: Report) -> Styled:
    return Styled(wave["stage"], words.COLOURS.get(wave["stage"], "cyan"))


def _group_row(group: Report, name: str) -> list[Cell]:
    meter = "" if group["percent"] is None else bar(group["percent"])
    return [name, meter, _percent(group), group["image"], _state(group), words.finding(group, "finding ")]


def _percent(group: Report) -> str:
    return "" if group["percent"] is None else f"{group['percent']}%"


def _state(group: Report, *more: str) -> Styled:
    step = f"step {step['number']} of {step['of']}" if (step := group.get("step")) else ""
    return Styled(", ".join(filter(None, (group["reason"], *more, step))), words.COLOURS.get(group["action"]))
