"""`rollwright snapshot` and `rollwright rehearse`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rollwright.cli import options
from rollwright.cli.places import place_options

if TYPE_CHECKING:
    from rollwright.commands.places import Places
    from rollwright.snapshot.model import Fleet

_FILE = click.Path(path_type=Path)
_thorough = click.option("--thorough", is_flag=True, help="Take no short cuts in a large fleet.")


@click.command()
@click.argument("file", type=_FILE)
@click.option(
    "--policy", type=_FILE, metavar="FILE", help="Also read the groups and images that this policy names."
)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@_thorough
@place_options
@options.common
def snapshot(file: Path, policy: Path | None, force: bool, as_json: bool, **reading: Any) -> None:
    """Save the fleet to a file, without anything that can be secret.

    It only reads, and works before anything is deployed. `rehearse` and `sandbox` take the file with --from.
    """
    from rollwright.cli.output import conclude, print_json, say
    from rollwright.policy.load import policy_source
    from rollwright.snapshot.file import check_destination, write_snapshot

    check_destination(file, replace=force)
    fleet = _read(policy_source(policy), **reading)
    write_snapshot(fleet, file, replace=force)
    report = {"file": str(file), "taken": fleet.taken.isoformat(), "groups": fleet.group_count}
    report |= {"notes": fleet.notes, "problems": fleet.problems}
    if as_json:
        print_json(report)
    else:
        partly = ", without what could not be read" * bool(fleet.problems)
        say(f"Saved {fleet.group_count} group{'s' * (fleet.group_count != 1)} to {file}{partly}.")
    conclude(report)


@click.command()
@click.argument("channel")
@click.option("--policy", type=_FILE, metavar="FILE", help="Rehearse this policy.")
@click.option("--from", "saved", type=_FILE, metavar="FILE", help="Use this snapshot, and read no cloud.")
@click.option("--break", "breaks", is_flag=True, help="Publish a bad image, and show where it stops.")
@_thorough
@place_options
@options.common
def rehearse(
    channel: str, policy: Path | None, saved: Path | None, breaks: bool, as_json: bool, **reading: Any
) -> None:
    """Play a channel's next rollout on a copy of the fleet.

    It only reads your clouds, and works before anything is deployed.
    """
    from rollwright.cli import timeline
    from rollwright.cli.layout import Page
    from rollwright.cli.output import conclude, print_json, say
    from rollwright.policy.load import policy_file, policy_source
    from rollwright.sandbox.rehearsal import launching
    from rollwright.snapshot.file import read_snapshot
    from rollwright.snapshot.policies import plain_policy

    if saved and reading["places"].clouds:
        raise click.UsageError("--from reads no cloud, so leave out the options that say what to read.")
    launching.require_the_sandbox()
    chosen = plain_policy(source := policy_source(policy))
    if not saved:
        say("Reading the fleet. Nothing is changed.", err=True)
    fleet = _only(read_snapshot(saved), reading["cloud"]) if saved else _read(source, **reading)
    request = launching.Request(
        fleet, channel, fleet.policy if source is None else chosen, breaks, reading["thorough"]
    )
    say(f"Copying {fleet.group_count} group{'s' * (fleet.group_count != 1)} into a sandbox.", err=True)
    kept = "the snapshot's policy" if saved else "the deployed policy"
    which = (
        f"the policy in {file}" if (file := policy_file(policy)) else kept if fleet.policy else "no policy"
    )
    say(f"Rehearsing with {which}.", err=True)
    try:
        report = launching.rehearse(request, _progress())
    finally:
        click.echo(_ERASE * sys.stderr.isatty(), nl=False, err=True)
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(timeline.lines(report, Page.of_terminal())))
    conclude(report)


def _read(
    source: bytes | None, places: "Places", cloud: str | None, deployment: str, thorough: bool
) -> "Fleet":
    from rollwright.cli.reaching import chosen
    from rollwright.snapshot.taking import take_snapshot

    return take_snapshot(chosen(cloud, places), deployment, places, source, thorough=thorough)


def _only(fleet: "Fleet", cloud: str | None) -> "Fleet":
    for other in set(options.CLOUDS) - {cloud} if cloud else ():
        setattr(fleet, other, None)
    return fleet


_ERASE = "\r\x1b[K"


def _progress() -> Callable[[dict[str, Any]], None]:
    """A terminal gets one line that is drawn over. A pipe gets a line for each tenth of the groups."""
    from rollwright.cli.timeline import span

    tenths = set[int]()

    def show(progress: dict[str, Any]) -> None:
        line = f"{span(progress['seconds'])}: {progress['updated']} of {progress['groups']} updated"
        if sys.stderr.isatty():
            click.echo(_ERASE + line, nl=False, err=True)
        elif (tenth := 10 * progress["updated"] // progress["groups"]) not in tenths:
            tenths.add(tenth)
            click.echo(line, err=True)

    return show
