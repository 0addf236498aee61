"""The report as Markdown, for a ticket or a wiki. Users' text appears only as code."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from rollwright.commands.compliance import Standing
from rollwright.notices.markdown import block, code
from rollwright.report import words
from rollwright.report.document import Drift, Exemption, Mark, Miss, Report, Rollout
from rollwright.report.words import moment, span


def render(report: Report) -> str:
    return "\n".join(_lines(report))


def _lines(report: Report) -> Iterator[str]:
    counts, clouds = report.summary.instances, " and ".join(words.CLOUDS[each] for each in report.clouds)
    yield from ("# Patch deadline report", "")
    period = f"{moment(report.since)} to {moment(report.time)}"
    yield from (f"{code(report.deployment)} on {clouds}, {period}. All times are UTC.", "")
    headline = f"**{words.share(report.summary)} of instances are within their deadlines.** " * bool(
        counts.total
    )
    yield from (headline + words.verdict(report), "")
    yield from _table(
        ("Instances", "Within", "Past deadline", "No deadline set", "Unknown"),
        [[f"{n:,}" for n in (counts.total, counts.within, counts.past, counts.no_deadline, counts.unknown)]],
    )
    if report.problems:
        yield from ("**The report is not complete.**", "", *block(report.problems))
    if report.notes:
        yield from block(report.notes)
    yield from ("## Groups", "")
    titles = ("State", "Group", "Where", "Image", "Oldest instance", "Patch time", "Instances", "Why")
    yield from _table(titles, (_group(group, report.time) for group in report.groups))
    yield from ("## Deadlines missed", "")
    yield from _table(("Due", "Group", "Deadline", "Still past", "What"), map(_miss, report.missed))
    yield from ("## Exceptions", "")
    titles = ("Kind", "Cloud", "Applies to", "Image", "From", "Until", "Who", "Why")
    yield from _table(titles, map(_exemption, report.exceptions))
    yield from ("## Rollouts", "", *(() if report.rollouts else ("None.", "")))
    for rollout in report.rollouts:
        yield from _rollout(rollout)
    if report.drift:
        yield from _drift(report.drift)


def _group(group: Standing, now: datetime) -> Sequence[str]:
    def of(text: str, limit: int | None) -> str:
        return f"{text} (limit {span(limit)})".strip() if limit else text

    waited = words.waited(group, now)
    waiting = "" if waited is None else f"; a newer image has waited {span(waited)}"
    return (
        words.STATES[group.state],
        _text(group.name),
        _text(f"{group.cloud} {group.scope}".strip()),
        " ".join(filter(None, (_text(group.image), words.finding(group)))),
        of(span(group.oldest_instance_seconds), group.max_instance_age_seconds),
        of(words.patch_time(group), group.patch_within_seconds) + waiting,
        words.instances(group),
        _text(words.why(group)),
    )


def _miss(miss: Miss) -> Sequence[str]:
    still = {True: "yes", False: "no", None: "unknown"}[miss.open]
    still += f", since {moment(miss.ended)}" if miss.ended else ""
    return moment(miss.due), _text(miss.key), words.LIMITS[miss.limit], still, _text(miss.detail)


def _exemption(each: Exemption) -> Sequence[str]:
    kind = words.KINDS[each.kind] + (f": {words.count(each.instances, 'instance')}" if each.instances else "")
    what = words.CLOUDS[each.cloud], _text(each.key or each.subject), _text(each.image)
    return kind, *what, moment(each.since), words.ending(each), _text(each.by), _text(each.why)


def _rollout(rollout: Rollout) -> Iterator[str]:
    where = f"{code(rollout.channel)}, {words.CLOUDS[rollout.cloud]}"
    yield from (f"### {code(rollout.image)} on {where}: {words.outcome(rollout).lower()}", "")
    published = f"Published {moment(rollout.published)}. " * bool(rollout.published)
    yield from (f"{code(rollout.image_id)}. {published}{words.PARTIAL * (not rollout.whole)}".strip(), "")
    waves = (
        (
            f"{wave.wave} {_text(wave.name)}".strip(),
            *map(moment, (wave.started, wave.finished, wave.promoted)),
            words.progress(wave),
        )
        for wave in rollout.waves
    )
    yield from _table(("Wave", "Started", "Updated", "Promoted", "Groups"), waves)
    if rollout.events:
        yield from _table(("Time", "What", "Wave", "Group", "Who", "Detail"), map(_mark, rollout.events))


def _mark(mark: Mark) -> Sequence[str]:
    wave = "" if mark.wave is None else str(mark.wave)
    return moment(mark.time), words.happened(mark), wave, *map(_text, (mark.group, mark.by, mark.detail))


def _drift(drift: Drift) -> Iterator[str]:
    yield from ("## CloudFormation drift", "", words.drift(drift), "")
    if drift.unknown_scopes:
        yield from (f"Some stacks are unknown in {', '.join(map(code, drift.unknown_scopes))}.", "")
    rows = [
        (_text(stack.stack), _text(stack.scope), *cells, moment(stack.checked))
        for stack in drift.stacks
        for cells in (
            *((_text(each.resource), _text(each.path), each.verdict) for each in stack.findings),
            *([("", "", "unknown")] * (not stack.complete)),
        )
    ]
    if rows:
        yield from _table(("Stack", "Where", "Resource", "Property", "Verdict", "Checked"), rows)


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    lines = [f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows)]
    return [*lines, ""] if lines[2:] else ["None.", ""]


def _text(text: str) -> str:
    """For a table's cell, which a bar ends even inside code.

    In some renderers a backslash before the bar undoes its escape, so the code ends between the two.
    """
    parts = re.split(r"(?<=\\)\|", text)
    return "|".join(code(part) if part else "" for part in parts).replace("|", "\\|")
