"""An operator's controls. Each changes the view, and the change is recorded and told."""

from collections.abc import Callable

from rollwright.commands.approving import approve
from rollwright.commands.checking import check
from rollwright.commands.command import Command
from rollwright.commands.expediting import expedite
from rollwright.commands.pausing import pause, resume
from rollwright.commands.pinning import pin, unpin
from rollwright.commands.reports import Report
from rollwright.commands.results import Done, NoChangeError
from rollwright.commands.retrying import retry
from rollwright.commands.rollback import rollback
from rollwright.commands.subjects import Subject
from rollwright.notices.suggestions import joined
from rollwright.planner.releases import choose_release
from rollwright.planner.view import View
from rollwright.policy.model import Mode

CONTROLS: dict[str, Callable[[View, Subject, Command], Done]] = {
    "pause": pause,
    "resume": resume,
    "approve": approve,
    "check": check,
    "expedite": expedite,
    "retry": retry,
    "pin": pin,
    "unpin": unpin,
    "rollback": rollback,
}
ANSWER_A_WAVE = ("approve", "check")
"""`status` shows what the next pass will find, so the wave that waits for these may not be stored yet."""

_NOTICES = {
    "pause": ("pause", "{subject} was paused"),
    "resume": ("resume", "{subject} was resumed"),
    "approve": ("approved", "{images} was approved for {subject}"),
    "expedite": ("expedited", "{images} was expedited on {subject}"),
    "retry": ("retry", "{subject} is tried again"),
    "pin": ("pin", "{subject} was pinned to {images}"),
    "unpin": ("unpin", "{subject} was unpinned"),
    "rollback": ("rollback", "{images} was rolled back on {subject}"),
}
"""The kind and the title. A check that fails tells of itself, and one that passes is no news."""


def apply_control(view: View, subject: Subject, command: Command) -> Report:
    """It changes only the view."""
    for wave in view.waves:
        choose_release(view, wave)
    view.by, view.why = command.actor, command.reason
    try:
        done = CONTROLS[command.action](view, subject, command)
    except NoChangeError as nothing:
        return {"changed": False, "message": str(nothing)}
    detail = joined(done.message, f"Reason: {command.reason.rstrip('.')}." * bool(command.reason))
    facts = {name: value for name, value in done._asdict().items() if name != "message"}
    view.note_on(subject.key, command.action, detail, **facts)
    # In `mode: observe` no notice is sent, and this one would be stale by the time that one is.
    if command.action in _NOTICES and view.policy.mode is Mode.APPLY:
        _tell(view, subject, command, done)
    return {"changed": True, "message": done.message}


def _tell(view: View, subject: Subject, command: Command, done: Done) -> None:
    images = [view.image_of(subject.channel, release) for release in done.images]
    name = subject.name if subject.channel or subject.group else subject.name.capitalize()
    if done.wave is not None:
        name = f"{view.policy.channel(subject.channel).wave_label(done.wave)} of {name}"
    kind, title = _NOTICES[command.action]
    title = title.format(subject=name, images=" and ".join(image.label for image in images))
    about = subject.group or subject.channel
    status = view.command("status", about)
    body = f"{command.signature.strip()}\n\n{done.message}".strip()
    view.tell(
        kind,
        title,
        body,
        status,
        about=about,
        images=images,
        wave=done.wave,
        by=command.by,
        reason=command.reason,
    )
