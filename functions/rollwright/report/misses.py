"""The deadlines that groups missed: those that the history has, and those that they are past now."""

from datetime import datetime

from rollwright.report.document import Miss
from rollwright.report.sources import Sources, group_name


def misses(sources: Sources, since: datetime) -> list[Miss]:
    found: list[Miss] = []
    unknown = {group.key for group in sources.compliance.groups if group.instances.unknown}
    latest: dict[tuple[str, str], tuple[datetime, Miss]] = {}
    for event in sources.events:
        if event.event == "overdue" and event.time >= since:
            miss = Miss(
                cloud=sources.cloud,
                key=event.group,
                name=group_name(event.group),
                channel=event.channel,
                limit=event.reason,
                due=event.due or event.time,
                open=None if event.group in unknown else False,
                detail=event.detail,
            )
            found.append(miss)
            latest[event.group, event.reason] = event.time, miss
    for group in sources.compliance.groups:
        for deadline in (each for each in group.deadlines if each.missed):
            recorded = latest.get((group.key, deadline.limit)) or latest.get((group.key, ""))
            if recorded and deadline.due <= recorded[0]:
                recorded[1].open = True
                continue
            miss = Miss(
                cloud=group.cloud,
                key=group.key,
                name=group.name,
                channel=group.channel,
                limit=deadline.limit,
                due=deadline.due,
                open=True,
                detail=group.detail,
            )
            found.append(miss)
    return found
