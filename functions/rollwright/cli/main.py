"""The `rollwright` command. Subcommands import their work late, so that --help is instant."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from rollwright.cli import controls, help, views
from rollwright.cli.demo import demo
from rollwright.cli.discover import discover
from rollwright.cli.doctor import doctor
from rollwright.cli.drift import drift
from rollwright.cli.options import COULD_NOT_RUN, refuse_empty
from rollwright.cli.policy import policy
from rollwright.cli.rehearse import rehearse, snapshot
from rollwright.cli.report import report
from rollwright.cli.sandbox import sandbox
from rollwright.errors import explain
from rollwright.memory import collect_rarely

_EXTRA_OF_MODULE = {
    "boto3": "aws",
    "botocore": "aws",
    "aws_lambda_powertools": "aws",
    "google": "gcp",
    "functions_framework": "gcp",
    "requests": "gcp",
}
# As a shell reports SIGINT and SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141
_NO_ERROR_DOCUMENT = ("drift", "sandbox")


class _Rollwright(click.Group):
    """Python and click exit with 1 on any mishap, which here would mean that a rollout failed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        with _cut_short(), _fitting_usage_errors():
            return super().parse_args(ctx, args)

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        cmd.epilog = help.examples_of(name or cmd.name or "")
        super().add_command(cmd, name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        help.list_by_purpose(self.commands, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        wants_json = "--json" in ctx.args
        with _cut_short(), _fitting_usage_errors():
            try:
                refuse_empty(ctx.args)
                return super().invoke(ctx)
            except (click.exceptions.Exit, click.Abort, BrokenPipeError):
                raise
            except Exception as error:
                from rollwright.cli.output import give_up, print_json

                as_json = wants_json and ctx.invoked_subcommand not in _NO_ERROR_DOCUMENT
                if not isinstance(error, click.UsageError):
                    give_up(_missing_extra(error, ctx.invoked_subcommand) or explain(error), as_json)
                if as_json:
                    print_json({"error": error.format_message()})
                raise


@contextmanager
def _cut_short() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, click.Abort):
        sys.exit(_INTERRUPTED)
    except OSError as error:
        # The output cannot be written, and Python would try once more as it exits.
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        sys.exit(_PIPE_CLOSED if isinstance(error, BrokenPipeError) else COULD_NOT_RUN)


@contextmanager
def _fitting_usage_errors() -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        from rollwright.cli.layout import Page

        # click prints the prefix itself.
        prefix, message = "Error: ", " ".join(error.format_message().split())
        lines = Page.of_terminal(err=True).prose(prefix + message)
        raise click.UsageError("\n".join(lines).removeprefix(prefix), error.ctx) from error


def _missing_extra(error: Exception, command: str | None) -> str:
    if not isinstance(error, ModuleNotFoundError):
        return ""
    module = (error.name or "").partition(".")[0]
    extra = "sandbox" if command in ("demo", "rehearse", "sandbox") else _EXTRA_OF_MODULE.get(module)
    if extra is None or module == "rollwright":
        return ""
    return f"This needs the {extra} extra. In the checkout, run: pip install '.[{extra}]'"


@click.group(
    cls=_Rollwright,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="For its options and examples, add --help to a command.",
)
@click.version_option(package_name="rollwright")
def main() -> None:
    """Keep instance groups on their newest good image, and see only real drift.

    Exit codes: 0 fine, 1 drift found or rollout failed, 2 could not run.
    """
    collect_rarely()


for command in (
    *views.COMMANDS,
    *controls.COMMANDS,
    demo,
    discover,
    doctor,
    drift,
    policy,
    rehearse,
    report,
    sandbox,
    snapshot,
):
    main.add_command(command)
