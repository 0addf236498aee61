"""The `report` command."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rollwright.cli import options
from rollwright.cli.places import place_options
from rollwright.errors import BadInputError

if TYPE_CHECKING:
    from rollwright.commands.places import Places

_WRITERS = {"html": "page", "md": "markdown", "csv": "spreadsheet", "json": "document"}
"""For each format, its module in `rollwright.report`."""


@click.command()
@click.option(
    "--since",
    default="30d",
    metavar="DATE",
    help="The start of the period: a date, or a span back from now.  [default: 30d]",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(tuple(_WRITERS), case_sensitive=False),
    help="[default: as the name of --output ends, or else md]",
)
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write to this file, in place of standard output.",
)
@place_options
@options.common
def report(
    since: str,
    form: str | None,
    output: Path | None,
    places: "Places",
    cloud: str | None,
    deployment: str,
    as_json: bool,
) -> None:
    """Show how groups keep their deadlines, for an audit.

    It only reads. Exits with 0 even if a deadline is missed. If something cannot be read, the report shows
    that as unknown, and the command exits with 2.
    """
    from rollwright.cli.output import conclude
    from rollwright.cli.report_reading import read_report

    if as_json and form not in (None, "json"):
        raise click.UsageError(f"--json and --format {form} contradict each other.")
    if output and not output.resolve().parent.is_dir():
        raise BadInputError(f"Cannot write {output}: there is no folder {output.parent}.")
    suffix = output.suffix.lower().removeprefix(".") if output else ""
    form = "json" if as_json else form or (suffix if suffix in _WRITERS else "md")
    render = import_module(f"rollwright.report.{_WRITERS[form]}").render
    document = read_report(cloud, deployment, places, since)
    # Always UTF-8, as the page declares, whatever the terminal's encoding.
    content = render(document).encode(errors="backslashreplace")
    if not output:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
    else:
        try:
            output.write_bytes(content)
        except OSError as error:
            raise BadInputError(f"Cannot write {output}: {error.strerror}.") from error
    conclude({"notes": document.notes, "problems": document.problems})
