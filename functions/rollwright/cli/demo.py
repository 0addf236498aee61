"""`rollwright demo`."""

import re
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

import click

_FRAME_SECONDS = 0.12
_QUOTE = "  | "


@click.command()
def demo() -> None:
    """Watch the real handlers at work on simulated clouds. It needs no account or network."""
    from rollwright.sandbox.demo.show import perform

    perform(_Screen() if sys.stdout.isatty() else Transcript())


class Transcript:
    """Plain lines, for a pipe."""

    def __init__(self) -> None:
        from rollwright.cli.layout import Page

        self.page = Page.of_terminal()
        self._last: dict[str, str] = {}

    def __call__(self, text: str) -> None:
        self.write(self.page.prose(text))

    def title(self, text: str) -> None:
        from rollwright.cli.layout import Styled

        self._last = {}
        self.write(["", *self.page.prose(Styled(text, bold=True))])

    def command(self, typed: str) -> None:
        self.write(click.style(line, "green") for line in self.page.command(f"$ {typed}"))

    def quote(self, text: str) -> None:
        inside = self.page._replace(width=self.page.width - len(_QUOTE))
        lines = (line for said in text.splitlines() if said for line in inside.prose(said, hang=0))
        self.write(click.style(_QUOTE + line, "cyan") for line in lines)

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        from rollwright.cli.layout import Cell, Styled

        titles, *others = rows
        cells: list[Sequence[Cell]] = [[Styled(title, dim=True) for title in titles], *others]
        self.write(line for lines in self.page.listing(cells, 2) for line in lines)

    def show(self, clock: str, groups: list[dict[str, Any]]) -> None:
        for group in groups:
            state = f"{group['reason']} {group['step'] or ''}".strip()
            if self._last.get(group["key"], "up-to-date") != state:
                self._last[group["key"]] = state
                # The first sentence says what is happening. Only a step is worth a second.
                gist = re.split(r"(?<=\.) (?!Step )", group["detail"])[0]
                self(f"  {clock:>6}  {group['name']}: {gist}")

    def write(self, lines: Iterable[str]) -> None:
        click.echo("\n".join(lines))


class _Screen(Transcript):
    """A table that is drawn over, until the next line is written."""

    _live: Any = None

    def write(self, lines: Iterable[str]) -> None:
        self._freeze()
        super().write(lines)

    def show(self, clock: str, groups: list[dict[str, Any]]) -> None:
        from rich.live import Live
        from rich.text import Text

        from rollwright.cli.layout import Page
        from rollwright.cli.status_view import progress

        if not self._live:
            self._live = Live(auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
            self._live.start()
            click.get_current_context().call_on_close(self._freeze)
        lines = [f"  after {clock}", *progress(groups, Page.of_terminal())]
        self._live.update(Text.from_ansi("\n".join(lines)), refresh=True)
        time.sleep(_FRAME_SECONDS)

    def _freeze(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None
