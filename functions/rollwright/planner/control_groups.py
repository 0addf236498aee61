"""How the channel's groups on older images fare. They are the control where a group has no old instance."""

from datetime import timedelta
from typing import NamedTuple

from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.health import GroupHealth
from rollwright.model.trials import Trial
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import illness, new_and_old, tally
from rollwright.planner.illness import usual_share
from rollwright.planner.view import View

SAME_MINUTES = timedelta(minutes=30)
_GROUPS_READ = 3


class OlderGroups(NamedTuple):
    """With no group to read, they are neither ill nor well."""

    are_ill: bool = False
    are_well: bool = False
    words: str = ""


def older_groups(view: View, group: GroupView, trial: Trial) -> OlderGroups:
    """A group with no application check cannot show an outage, so it is no control for one that has."""
    releases, earliest = trial.releases, view.now - SAME_MINUTES
    able = [
        other
        for other in view.groups.values()
        if other is not group and other.settings.channel == group.settings.channel
        if other.instances_not_on(releases) and not (other.absent or usual_share(view, other))
        if not (other.record.illness and other.record.illness.since <= trial.began)
        if not other.operation or set(other.operation.releases).intersection(releases)
        if other.listed.has_signal or not group.listed.has_signal
        if not other.releases & view.control.quarantine.keys()
    ]
    ill, well = list[GroupView](), list[GroupView]()
    for other in sorted(able, key=lambda each: (each.listed.size, each.key))[:_GROUPS_READ]:
        read = ReadHealth(other.key, Priority.WAY_BACK, other.on_its_images_since(earliest))
        if isinstance(health := view.read(read, GroupHealth), GroupHealth):
            # A group that is in its first steps has nearly all of its old instances, and they count.
            has_it = other.releases.intersection(releases)
            old = new_and_old(health, releases)[1] if has_it else health.instances
            counted, size = tally(old, health.time, read.since), other.instances_not_on(releases)
            if 2 * len(counted.failing) > size or (health.alarms and not has_it):
                ill.append(other)
            # One whose images have only just changed may have missed an outage that is over now.
            elif read.since == earliest and counted.serving and not illness(health, counted, size):
                well.append(other)
    if ill and len(ill) >= len(well):
        return OlderGroups(are_ill=True, words=f"Groups on older images fail too: {view.names(ill)}.")
    if well and not ill:
        return OlderGroups(are_well=True, words=f"Groups on older images are healthy: {view.names(well)}.")
    return OlderGroups()
