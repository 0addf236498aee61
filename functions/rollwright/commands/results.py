"""How an operator's command ends: it changes the state, things are so already, or it cannot be done."""

from datetime import datetime
from typing import NamedTuple

from rollwright.errors import UnknownNameError
from rollwright.model.events import Order


class Done(NamedTuple):
    """What a command did: a sentence, and the facts that the history keeps beside it."""

    message: str
    images: tuple[str, ...] = ()
    wave: int | None = None
    without_proof: tuple[str, ...] = ()
    check: str = ""
    passed: bool | None = None
    until: datetime | None = None
    ends: Order | None = None


class NoChangeError(Exception):
    """Things are already as the command asks, which is a success."""


class NothingToActOnError(UnknownNameError):
    """What the command is about is not there, such as a wave to approve. Another cloud may have it."""
