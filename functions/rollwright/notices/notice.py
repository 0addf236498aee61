"""One message for people, and its plain text."""

import re
import shlex
from collections.abc import Callable
from unicodedata import normalize

import msgspec

from rollwright.notices.suggestions import DEPLOYMENT, aimed

# In characters, each of up to 4 bytes. SNS and Cloud Logging take 256 KiB.
_TITLE_LIMIT, _BODY_LIMIT, _COMMANDS_LIMIT = 1000, 12_000, 8000
# Unicode counts these five blanks as printable.
_INDENT = " \t\u115f\u1160\u2800\u3164\uffa0"
_HEADING = re.compile(r"[\W_]*next[\W_]*(steps?|:|$)", re.IGNORECASE)


class NamedImage(msgspec.Struct, frozen=True):
    id: str
    name: str


class About(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a notice concerns, as fields that a program can act on. Their names are public."""

    channel: str = ""
    wave: int | None = None
    wave_name: str = ""
    images: tuple[NamedImage, ...] = ()
    groups: tuple[str, ...] = ()
    """Their keys."""
    check: str = ""
    limit: str = ""
    """The setting whose deadline is close, or has passed."""
    by: str = ""
    reason: str = ""


class Notice(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str
    title: str
    body: str = ""
    commands: tuple[str, ...] = ()
    about: About = About()
    sent_to: tuple[str, ...] = ()
    """The destinations that have it, while it waits for another."""

    def aimed_at(self, cloud: str, deployment: str) -> "Notice":
        """Its reader may have both clouds and several deployments. The listed commands name their cloud."""
        named = ["--deployment", deployment] * (deployment != DEPLOYMENT)
        return msgspec.structs.replace(
            self,
            body=aimed(self.body, ["--cloud", cloud, *named]),
            commands=tuple(f"{command} {shlex.join(named)}".rstrip() for command in self.commands),
        )

    def cleaned(self) -> "Notice":
        """What every rendering starts from. Its words may be anyone's, such as a reason or a cloud's message.

        Nothing in the result can steer a terminal or pose as the list of commands, and it fits any message.
        """
        commands = [printable(command) for command in self.commands]
        while sum(len(command) + 3 for command in commands) > _COMMANDS_LIMIT:
            commands.remove(max(commands, key=len))
        return msgspec.structs.replace(
            self,
            title=shorten(printable(self.title), _TITLE_LIMIT),
            body=shorten(_paragraphs(self.body), _BODY_LIMIT),
            commands=tuple(commands),
        )

    def as_text(self) -> str:
        notice = self.cleaned()
        next_steps = "\n".join(("Next:", *(f"  {command}" for command in notice.commands)))
        return "\n\n".join(filter(None, (notice.title, notice.body, next_steps if notice.commands else "")))


Notifier = Callable[[Notice], None]


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def printable(text: str) -> str:
    """One line in which no character can steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _paragraphs(body: str) -> str:
    """Only the list of commands has a "Next:" heading and indented lines. Here they join the line before."""
    lines: list[str] = []
    follows_heading = False
    for raw in re.split("\r?\n", body):
        line = printable(raw.strip(_INDENT))
        is_heading = bool(_HEADING.match(normalize("NFKC", line)))
        if line and (is_heading or follows_heading or raw[0] in _INDENT):
            while lines and not lines[-1]:
                lines.pop()
            line = f"{lines.pop()} {line}" if lines else f"(quoted) {line}" if is_heading else line
        lines.append(line)
        follows_heading = is_heading or (follows_heading and not line)
    return "\n".join(lines).strip()
