"""The commands that change something. They go through the deployed function."""

from collections.abc import Callable
from typing import Any

import click

from rollwright.cli import options

_Decorator = Callable[[Any], Any]

_ANY = options.subject(required=False)
_NAMED = options.subject(required=True)
_CHANNEL = click.argument("subject", metavar="CHANNEL")
_REASON = click.option("--reason", metavar="TEXT", help="The reason, for the history and the notice.")
_DRY_RUN = click.option(
    "--dry-run", is_flag=True, default=None, help="Show what would happen, and change nothing."
)


def _control(action: str, text: str, *own: _Decorator, reason: _Decorator = _REASON) -> click.Command:
    def send(cloud: str | None, deployment: str, as_json: bool, **fields: object) -> None:
        from rollwright.cli.clouds import ask
        from rollwright.cli.output import finish

        if action == "check":
            fields["passed"] = _verdict(bool(fields.pop("passes")), bool(fields.pop("fails")))
        finish(ask({"action": action, **fields}, cloud, deployment), "change", as_json)

    function = options.common(send)
    for decorate in reversed((*own, reason, _DRY_RUN)):
        function = decorate(function)
    return click.command(action, help=text)(function)


def _verdict(passes: bool, fails: bool) -> bool:
    if passes == fails:
        raise click.UsageError("Give either --pass or --fail.")
    return passes


def _image(text: str, *, required: bool = False) -> _Decorator:
    return click.option("--image", metavar="IMAGE", required=required, help=text)


COMMANDS = (
    _control("sync", "Look at the fleet now, without waiting for the sweep.", _ANY),
    _control(
        "pause",
        "Start nothing on a group, a channel or, with no argument, anywhere.",
        _ANY,
        click.option(
            "--until", metavar="WHEN", help='When the pause ends: 4h, 2027-06-30 or "2027-06-30 09:00 UTC".'
        ),
    ),
    _control("resume", "Lift a pause.", _ANY),
    _control(
        "approve",
        "Let an image into a wave that needs approval.\n\nWith --image and --wave, you can approve in "
        "advance. A wave that is blocked goes ahead untested.",
        _CHANNEL,
        options.wave("The wave's number or name.  [default: the one that waits]"),
        _image("The image.  [default: the one that waits]"),
    ),
    _control(
        "check",
        "Report the verdict of a smoke test or a monitor.\n\nA failure quarantines the image.",
        _CHANNEL,
        click.argument("check", metavar="NAME"),
        _image("The image that was tested.", required=True),
        click.option("--pass", "passes", is_flag=True, help="The image is good."),
        click.option("--fail", "fails", is_flag=True, help="The image is bad."),
        options.wave("The wave's number or name.  [default: the last that the image has reached]"),
    ),
    _control(
        "expedite",
        "Roll one image out now, past windows, freezes and approvals.\n\nIts steps and soaks last at most "
        "5 minutes. Canaries, health, checks, pauses, max_parallel and one_at_a_time still apply.",
        _CHANNEL,
        _image("The image.", required=True),
        reason=click.option("--reason", metavar="TEXT", required=True, help="Why the image cannot wait."),
    ),
    _control(
        "retry",
        "Lift a channel's quarantine and holds, or one group's hold.",
        _NAMED,
        _image("Lift only the quarantine and holds that this image caused."),
    ),
    _control(
        "pin",
        "Keep a channel or a group on one image, even an older one.\n\nWithout IMAGE, a group is pinned to "
        "its present image.",
        _NAMED,
        click.argument("image", required=False),
    ),
    _control("unpin", "Follow the channel's newest image again.", _NAMED),
    _control(
        "rollback",
        "Take a group or a channel back to what it ran before.\n\nThe image that it leaves is quarantined.",
        _NAMED,
        _image("The image to roll back from.  [default: the newest, unless that is ambiguous]"),
    ),
)
