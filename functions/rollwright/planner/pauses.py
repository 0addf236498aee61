"""Which pause, if any, stands over a group, and pauses that end by themselves."""

from rollwright.model.control import EVERYTHING, Pause, channel_subject, subject_name
from rollwright.model.reasons import Decision, Reason, hold, wait
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View


def pause_on(view: View, group: GroupView) -> Decision | None:
    """A paused group is held, so it does not stop the others. A paused channel waits, and stands still."""
    pauses, channel = view.control.pauses, group.settings.channel
    if group.settings.paused:
        return hold(
            Reason.PAUSED, "The group is paused by the tag rollwright-paused. Remove the tag to resume."
        )
    if pause := pauses.get(group.key):
        return hold(Reason.PAUSED, f"The group was paused {pause}. Run: {view.command('resume', group)}")
    if pause := pauses.get(channel_subject(channel)):
        return wait(Reason.PAUSED, f"{channel} was paused {pause}. Run: {view.command('resume', channel)}")
    if pause := pauses.get(EVERYTHING):
        return wait(Reason.PAUSED, f"Everything was paused {pause}. Run: {view.command('resume')}")
    if view.starts_nothing:
        return wait(Reason.PAUSED, "The mode is observe, so nothing starts.")
    return None


def pauses_over(view: View, group: GroupView) -> list[Pause]:
    subjects = group.key, channel_subject(group.settings.channel), EVERYTHING
    return [view.control.pauses[subject] for subject in subjects if subject in view.control.pauses]


def end_pauses_that_are_over(view: View) -> None:
    for subject, pause in list(view.control.pauses.items()):
        if pause.until and view.now >= pause.until:
            del view.control.pauses[subject]
            group, name = view.groups.get(subject), subject_name(subject)
            about = group or (name if subject == channel_subject(name) else "")
            title = f"The pause of {view.name(group) if group else name} has ended"
            view.note_on(subject, "resume", f"{title}, at the time that was set for it.", ends=pause.order)
            view.tell("resume", title, f"The pause was set {pause}.", about=about)
