"""Which pause, if any, stands over a group."""

from rollwright.model.control import EVERYTHING, channel_subject
from rollwright.model.reasons import Decision, Reason, hold, wait
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View


def pause_on(view: View, group: GroupView) -> Decision | None:
    """A paused group is held, so it does not stop the others. A paused channel waits, and stands still."""
    pauses, channel = view.control.pauses, group.settings.channel
    if group.settings.paused:
        return hold(Reason.PAUSED, "It is paused by rollwright-paused. Remove that to go on.")
    if pause := pauses.get(group.key):
        return hold(Reason.PAUSED, f"It was paused {pause}. Run: {view.command('resume', group)}")
    if pause := pauses.get(channel_subject(channel)):
        return wait(Reason.PAUSED, f"{channel} was paused {pause}. Run: {view.command('resume', channel)}")
    if pause := pauses.get(EVERYTHING):
        return wait(Reason.PAUSED, f"Everything was paused {pause}. Run: {view.command('resume')}")
    if view.starts_nothing:
        return wait(Reason.PAUSED, "The mode is observe, so nothing starts.")
    return None
