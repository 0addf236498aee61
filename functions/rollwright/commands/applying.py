"""Whether a command could apply to a deployment, judged from its stored state alone."""

from enum import Enum, auto

from rollwright.commands.command import Command
from rollwright.commands.subjects import find_subject
from rollwright.engine.deployment import Deployment
from rollwright.engine.views import stored_view
from rollwright.errors import BadInputError, UnknownNameError


class Applies(Enum):
    NO = auto()
    POSSIBLY = auto()
    AS_SHARED_PAUSE = auto()
    """It resumes what one `pause` stopped on every cloud."""


def command_applies(deployment: Deployment, command: Command) -> Applies:
    view = stored_view(deployment, deployment.read_state())
    try:
        subject = find_subject(view, command)
    except UnknownNameError:
        return Applies.NO
    except BadInputError:
        # Several of its groups have that name.
        return Applies.POSSIBLY
    if command.action == "unpin" and subject.key not in view.control.pins:
        return Applies.NO
    if command.action == "resume":
        if not (pause := view.control.pauses.get(subject.key)):
            return Applies.NO
        if pause.every_cloud:
            return Applies.AS_SHARED_PAUSE
    return Applies.POSSIBLY
