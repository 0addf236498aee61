"""Pauses a group, a channel or everything, and lifts that pause."""

from datetime import datetime

from msgspec import structs

from rollwright.commands.command import Command
from rollwright.commands.results import Done, NoChangeError, NothingToActOnError
from rollwright.commands.subjects import Subject
from rollwright.errors import BadInputError
from rollwright.model.control import EVERYTHING, Pause, channel_subject, subject_name
from rollwright.planner.view import View
from rollwright.policy.moments import Moment, in_utc
from rollwright.policy.values import Duration


def pause(view: View, subject: Subject, command: Command) -> Done:
    """A pause is only ever made longer, since someone else may be relying on it."""
    until = _end_of_pause(command.until, view.now) if command.until else None
    new = Pause(view.now, command.by, command.reason, command.every_cloud, until)
    if old := view.control.pauses.get(subject.key):
        if not old.until or (until and until <= old.until):
            sooner = " To shorten the pause, resume first and then pause again." * (until != old.until)
            raise NoChangeError(f"Already paused: {subject.name}, {old}.{sooner}")
        new = structs.replace(new, reason=new.reason or old.reason)
    view.control.pauses[subject.key] = new
    end = f" until {in_utc(until)}" if until else ""
    message = f"Paused {subject.name}{end}. Nothing starts, and updates under way run to their end."
    return Done(message, until=until, ends=old.order if old else None)


def resume(view: View, subject: Subject, command: Command) -> Done:
    pauses = view.control.pauses
    was_paused = pauses.pop(subject.key, None)
    others = [subject_name(key) for key in pauses]
    if subject.group and subject.group.settings.paused:
        others.append(f"{subject.name}, by its tag rollwright-paused")
    still = f" Still paused: {', '.join(others)}." if others else ""
    if was_paused:
        return Done(f"Resumed {subject.name}.{still}", ends=was_paused.order)
    refusal = NothingToActOnError if _is_held_up_otherwise(view, subject) else NoChangeError
    raise refusal(f"There is no pause on {subject.name}.{still}")


def _is_held_up_otherwise(view: View, subject: Subject) -> bool:
    """A pause on something wider or narrower than the subject, which the sender may have meant."""
    around = {EVERYTHING, channel_subject(subject.channel), *(member.key for member in subject.members)}
    is_tagged = bool(subject.group and subject.group.settings.paused)
    return is_tagged or any(key in around or subject.key == EVERYTHING for key in view.control.pauses)


def _end_of_pause(text: str, now: datetime) -> datetime:
    try:
        until = Moment.parse(text).ends if "-" in text or ":" in text else now + Duration.parse(text)
    except ValueError as error:
        raise BadInputError(f"`until` takes a duration or a date. {error}.") from error
    if until <= now:
        raise BadInputError(f"`until` is {in_utc(until)}, which is not in the future.")
    return until
