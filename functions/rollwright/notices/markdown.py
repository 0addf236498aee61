"""Users' text in Markdown. It appears only as code, where no markup works."""

import re

from rollwright.notices.notice import printable


def block(rows: list[str], language: str = "text") -> list[str]:
    fence = _ticks("\n".join(rows), 3)
    return [fence + language, *map(printable, rows), fence, ""]


def code(text: str) -> str:
    ticks = _ticks(text, 1)
    return f"{ticks} {printable(text)} {ticks}" if len(ticks) > 1 or not text else f"`{printable(text)}`"


def _ticks(text: str, least: int) -> str:
    """More backticks than any run in the text, so that the text cannot end its own code."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
