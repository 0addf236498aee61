"""The deadlines that groups were past at some time in the period."""

from datetime import datetime

from rollwright.model.events import Event
from rollwright.report.document import Miss
from rollwright.report.sources import Sources, group_name


def misses(sources: Sources, since: datetime) -> list[Miss]:
    """One for each unbroken time that a group was past a limit. An end repeats the deadline of its start."""
    found: list[Miss] = []
    unended: dict[tuple[str, str], Miss] = {}
    for event in sources.events:
        if event.event == "overdue":
            unended.setdefault((event.group, event.reason), _recorded(sources, event))
        elif event.event == "overdue-ended":
            miss = unended.pop((event.group, event.reason), None) or _recorded(sources, event)
            miss.ended = event.time
            found += [miss] * (event.time >= since)
    for group in sources.compliance.groups:
        for deadline in (each for each in group.deadlines if each.missed):
            recorded = unended.pop((group.key, deadline.limit), None)
            miss = Miss(
                cloud=group.cloud,
                key=group.key,
                name=group.name,
                channel=group.channel,
                limit=deadline.limit,
                due=recorded.due if recorded else deadline.due,
                open=True,
                detail=group.detail,
            )
            found.append(miss)
    # These groups are gone or unknown, or no pass has yet recorded that they are within the limit again.
    unknown = {group.key: group.instances.unknown for group in sources.compliance.groups}
    for miss in unended.values():
        miss.open = None if unknown.get(miss.key) else False
        found += [miss] * (miss.key in unknown or miss.due >= since)
    return found


def _recorded(sources: Sources, event: Event) -> Miss:
    return Miss(
        cloud=sources.cloud,
        key=event.group,
        name=group_name(event.group),
        channel=event.channel,
        limit=event.reason,
        due=event.due or event.time,
        open=False,
        detail=event.detail,
    )
