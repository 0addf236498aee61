"""Draws docs/demo.svg from the demo's main scenes: uv run python scripts/draw_demo.py"""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from rollwright.cli.demo import Transcript
from rollwright.cli.layout import Page
from rollwright.cli.status_view import progress
from rollwright.sandbox.demo import aws
from rollwright.sandbox.demo.fleet import seed
from rollwright.sandbox.server import Sandbox

WIDTH = 108


class Stills(Transcript):
    """Keeps what is said, and of each rollout the last frame in which a group is at its first step."""

    def __init__(self) -> None:
        super().__init__()
        self.page, self._frame = Page(WIDTH), list[str]()
        self.console = Console(record=True, width=WIDTH, file=io.StringIO())

    def write(self, lines: Iterable[str]) -> None:
        self.console.print(Text.from_ansi("\n".join([*self._frame, *lines])))
        self._frame = []

    def show(self, clock: str, groups: list[dict[str, Any]]) -> None:
        if any(group["step"] and group["reason"] == "in-progress" for group in groups):
            self._frame = [f"  after {clock}", *progress(groups, self.page)]


stills = Stills()
stills.command("uv run rollwright demo")
with Sandbox() as sandbox:
    sandbox.set_policy(aws.POLICY)
    user = seed(sandbox)
    for title, scene in aws.MAIN_SCENES:
        stills.title(title)
        scene(user, stills)
# The reader's own monospace font will do, and the picture then loads nothing.
picture = re.sub(r"@font-face \{.*?\}", "", stills.console.export_svg(title="rollwright"), flags=re.DOTALL)
Path(__file__).parents[1].joinpath("docs/demo.svg").write_text(
    picture.replace("Fira Code, ", ""), encoding="utf-8"
)
