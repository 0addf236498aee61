"""How the channel's groups on older images fare. They are the control where a group has no old instance."""

from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.health import GroupHealth
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import illness, tally
from rollwright.planner.illness import usual_share
from rollwright.planner.view import View

SAME_MINUTES = timedelta(minutes=30)
_GROUPS_READ = 3


class OlderGroups(NamedTuple):
    """With no group to read, they are neither ill nor well."""

    are_ill: bool = False
    are_well: bool = False
    words: str = ""


def older_groups(view: View, group: GroupView, releases: Collection[str]) -> OlderGroups:
    """A group with no application check cannot show an outage, so it is no control for one that has."""
    able = [
        other
        for other in view.groups.values()
        if other.settings.channel == group.settings.channel and not other.releases.intersection(releases)
        if other.listed.size and not (other.absent or other.operation or usual_share(view, other))
        if other.listed.has_signal or not group.listed.has_signal
        if not other.releases & view.control.quarantine.keys()
    ]
    ill, well = list[GroupView](), list[GroupView]()
    for other in sorted(able, key=lambda each: (each.listed.size, each.key))[:_GROUPS_READ]:
        read = ReadHealth(other.key, Priority.WAY_BACK, view.now - SAME_MINUTES)
        if isinstance(health := view.read(read, GroupHealth), GroupHealth):
            counted = tally(health.instances, health.time, read.since)
            if 2 * len(counted.failing) > other.listed.size or health.alarms:
                ill.append(other)
            elif counted.serving and not illness(health, counted, other.listed.size):
                well.append(other)
    if ill and len(ill) >= len(well):
        return OlderGroups(are_ill=True, words=f"Groups on older images fail too: {view.names(ill)}.")
    if well and not ill:
        return OlderGroups(are_well=True, words=f"Groups on older images are well: {view.names(well)}.")
    return OlderGroups()
