"""The options that the rollout commands share."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from rollwright.notices.suggestions import DEPLOYMENT

F = TypeVar("F", bound=Callable[..., Any])

COULD_NOT_RUN = 2
CLOUDS = ("aws", "gcp")


def default_deployment() -> str:
    return os.environ.get("ROLLWRIGHT_DEPLOYMENT") or DEPLOYMENT


def leading_to(cloud: str | None, deployment: str) -> list[str]:
    """For a suggested command. `cloud` is None where there is no other to choose."""
    is_default = deployment == DEPLOYMENT == default_deployment()
    return (["--cloud", cloud] if cloud else []) + ([] if is_default else ["--deployment", deployment])


def common(function: F) -> F:
    for option in (
        click.option("--json", "as_json", is_flag=True, help="Print one JSON document."),
        click.option(
            "--deployment",
            metavar="NAME",
            default=default_deployment,
            help="The name of Rollwright's stack or function.  [default: rollwright]",
        ),
        click.option(
            "--cloud",
            type=click.Choice(CLOUDS, case_sensitive=False),
            help="Only this cloud.  [default: each configured cloud to which the command applies]",
        ),
    ):
        function = option(function)
    return function


def wave(text: str) -> Callable[[F], F]:
    return click.option("--wave", metavar="WAVE", help=text)


def refuse_empty(words: list[str]) -> None:
    """An unset variable in a script must not turn into "everything" or "the newest"."""
    for before, word in zip(["", *words], words, strict=False):
        option, equals, value = word.partition("=")
        if equals and option.startswith("--") and not value.strip():
            raise click.UsageError(f"{option} is empty.")
        if not word.strip():
            raise click.UsageError(f"The argument after {before or 'the command'} is empty.")


def subject(*, required: bool) -> Callable[[F], F]:
    name = "CHANNEL|GROUP"
    return click.argument("subject", required=required, metavar=name if required else f"[{name}]")
