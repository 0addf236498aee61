"""A plan, a history and the answer to a change, as lines for a terminal."""

from collections import Counter, defaultdict
from datetime import timedelta

from rollwright.cli import fleet_words as words
from rollwright.cli.layout import Cell, Page, Styled
from rollwright.commands.reports import OBSERVING, Report
from rollwright.model.events import ROLLWRIGHT
from rollwright.policy.values import spoken

_COUNTED = {"none": "with nothing to do", "wait": "waiting", "hold": "held"}
_AFTER_AGE = 6
_NOBODY = (
    "No group is enrolled. Tag one with rollwright-channel=NAME, or list it under `groups` in the policy. "
    "To list your groups and draft a policy, run: rollwright discover"
)


def plan(report: Report, page: Page) -> list[str]:
    groups = report["groups"]
    if not groups:
        return [] if report["problems"] else page.prose(_NOBODY)
    counts = ", ".join(
        f"{count} {_COUNTED.get(action, f'to {action}')}"
        for action, count in Counter(g["action"] for g in groups).items()
    )
    observing = f" {OBSERVING}" * (report["mode"] == "observe")
    return [
        *(_plan_table(groups, page) or _plan_by_wave(groups, page)),
        *after_a_gap(words.details(groups, page)),
        *after_a_gap(page.prose(f"Groups: {counts}.{observing}")),
    ]


def history(report: Report, page: Page) -> list[str]:
    entries = report["history"]
    if not entries:
        return ["Nothing in that time." if "starts" in report else "Nothing yet."]
    waves = [
        "" if entry.get("wave") is None else words.wave_label(entry["wave"], entry.get("wave_name"))
        for entry in entries
    ]
    rows = [
        [
            entry["time"][:19].replace("T", " "),
            entry["cloud"],
            entry["name"] or entry["channel"],
            wave,
            entry["event"],
            entry["detail"] + f" ({entry['by']})" * (entry["by"] not in ("", ROLLWRIGHT)),
        ]
        for entry, wave in zip(entries, waves, strict=True)
    ]
    columns = [header("TIME (UTC)", "CLOUD", "SUBJECT", "WAVE", "EVENT", "DETAIL"), *rows]
    shown = columns if any(waves) else [[*row[:3], *row[4:]] for row in columns]
    if table := page.prose_table(shown):
        return table
    lines = []
    for time, cloud, subject, wave, event, detail in rows:
        heading = [f"{time} UTC", Styled(event, bold=True), cloud, subject, wave and f"wave {wave}"]
        lines += [*page.fields(heading), *page.prose(detail, 4, hang=0)]
    return lines


def change(report: Report, page: Page) -> list[str]:
    moving = [group for group in report.get("groups", ()) if group["action"] != "none"]
    message = report.get("message") or "Looked at the fleet."
    warning = Styled("This is a dry run, so nothing was changed. A real run would answer:", "yellow")
    return [
        *(page.prose(warning) if report.get("dry_run") else ()),
        *page.prose(f"{' and '.join(report['clouds'])}: {message}"),
        *(page.prose(Styled(OBSERVING, "yellow")) if moving and report["mode"] == "observe" else ()),
        *after_a_gap(words.details(moving, page)),
    ]


def after_a_gap(lines: list[str]) -> list[str]:
    return ["", *lines] if lines else []


def _plan_table(groups: list[Report], page: Page) -> list[str] | None:
    titles = header("GROUP", "CLOUD", "CHANNEL", "WAVE", "RUNNING", "AGE", "TARGET", "NEXT", "WHY")
    names = words.names(groups)
    rows = [
        [names[g["key"]], g["cloud"], g["channel"], _wave(g), g["image"], age(g), g["target"], *_next(g)]
        for g in groups
    ]
    if any(group.get("finding") for group in groups):
        titles[_AFTER_AGE:_AFTER_AGE] = header("FINDING")
        for row, group in zip(rows, groups, strict=True):
            row.insert(_AFTER_AGE, words.finding(group))
    return page.table([titles, *rows])


def _plan_by_wave(groups: list[Report], page: Page) -> list[str]:
    """For a narrow page: the columns that groups have in common become headings."""
    names = words.names(groups)
    waves: dict[str, dict[tuple[str, str, Styled, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    rows = page.listing(([names[g["key"]], *_next(g)] for g in groups), 4)
    for group, row in zip(groups, rows, strict=True):
        title = f"{group['channel'] or 'no channel'} on {group['cloud']}, wave {_wave(group)}"
        waves[title][group["image"], age(group), words.finding(group, "finding "), group["target"]] += row
    lines = []
    for title, alike in waves.items():
        lines += after_a_gap(page.prose(Styled(title, bold=True)))
        for (image, its_age, finding, target), members in alike.items():
            running: list[Cell] = [f"running {image}", f"age {its_age}", finding] if image else ["no image"]
            aim = f"target  {target}" * (target not in ("", image))
            lines += [*page.fields(running, 2, hang=4), *page.fields([aim], 2, hang=4), *members]
    return lines[1:]


def header(*titles: str) -> list[Cell]:
    return [Styled(title, bold=True) for title in titles]


def _wave(group: Report) -> str:
    return words.wave_label(group["wave"], group.get("wave_name"))


def age(group: Report) -> str:
    seconds = group["image_age_seconds"]
    return "?" if seconds is None else spoken(timedelta(seconds=seconds))


def _next(group: Report) -> list[Cell]:
    return [Styled(group["action"], words.COLOURS.get(group["action"])), group["reason"]]
