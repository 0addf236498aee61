"""The changes that a plan asks the engine to make in the cloud, and what came of each."""

from msgspec import Raw, Struct

from rollwright.model.images import Image
from rollwright.model.operations import Operation, Refusal


class Stop(Struct, frozen=True):
    group: str
    operation: Operation


class Advance(Struct, frozen=True):
    """Start the operation's update, or take its next step."""

    group: str
    operation: Operation
    is_start: bool = False


class CleanUp(Struct, frozen=True):
    """Give the group its own settings back, prune templates, and publish what it runs."""

    group: str
    pin: Image | None = None
    """Make the group's template name this image, in place of its family."""
    only_spare: bool = False
    """Only bring the published list of images to spare up to date."""


Effect = Stop | Advance | CleanUp


class Applied(Struct, frozen=True):
    token: Raw | None = None
    """After a step, the operation's new token."""


class NotSent(Struct, frozen=True):
    """There was no time for the effect, so nothing of it reached the cloud."""


EffectResult = Applied | NotSent | Refusal
"""An effect that met a transient error has no result: it may have worked, and a later pass finds out."""
