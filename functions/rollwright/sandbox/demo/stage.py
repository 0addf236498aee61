"""What scenes share: somewhere to speak, and a way to let time pass in view."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Protocol

from rollwright.errors import RollwrightError
from rollwright.policy.values import spoken

if TYPE_CHECKING:
    from rollwright.sandbox.server import Sandbox

_LONGEST = 6 * 3600


class Stage(Protocol):
    def __call__(self, text: str) -> None: ...

    def title(self, text: str) -> None: ...

    def command(self, typed: str) -> None: ...

    def quote(self, text: str) -> None:
        """Rollwright's own words, as against the narrator's."""

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """The first row has the titles."""

    def show(self, clock: str, groups: list[dict[str, Any]]) -> None: ...


def let_it_run(
    sandbox: "Sandbox",
    stage: Stage,
    command: Callable[..., dict[str, Any]],
    step: int = 240,
    watch: Callable[[], object] = lambda: None,
) -> timedelta:
    """Move the clock until no group is at work or waiting, showing the plan as it goes. Says how long."""
    for elapsed in range(step, _LONGEST, step):
        sandbox.advance(step)
        watch()
        groups = command(action="plan")["groups"]
        stage.show(spoken(timedelta(seconds=elapsed)), groups)
        if all(group["action"] in ("none", "hold") for group in groups):
            return timedelta(seconds=elapsed)
    raise RollwrightError("The demo's fleet did not settle.")


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise RollwrightError(f"The demo failed: {what} should be {wanted}, but is {found}.")
