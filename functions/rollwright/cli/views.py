"""The commands that only read: plan, status, history and wait."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rollwright.cli import options
from rollwright.cli.places import place_options
from rollwright.errors import BadInputError, RollwrightError

if TYPE_CHECKING:
    from rollwright.commands.places import Places

_WATCH_SECONDS = 10
_LONGEST_POLL_SECONDS = 30


@click.command()
@options.subject(required=False)
@click.option("--policy", type=click.Path(path_type=Path), metavar="FILE", help="Rehearse this policy.")
@place_options
@options.common
def plan(
    subject: str | None,
    policy: Path | None,
    places: "Places",
    cloud: str | None,
    deployment: str,
    as_json: bool,
) -> None:
    """Show what happens next to each enrolled group, or why not.

    It only reads, and works before anything is deployed.
    """
    from rollwright.cli.clouds import ask
    from rollwright.cli.output import finish

    finish(
        ask({"action": "plan", "subject": subject}, cloud, deployment, policy, places=places), "plan", as_json
    )


@click.command()
@options.subject(required=False)
@click.option("--watch", is_flag=True, help="Keep it live, until Ctrl-C.")
@options.common
def status(subject: str | None, watch: bool, cloud: str | None, deployment: str, as_json: bool) -> None:
    """Show channels, waves and groups, or one group's whole story."""
    from rollwright.cli.clouds import ask
    from rollwright.cli.output import finish, keep_live

    def read() -> dict[str, Any]:
        return ask({"action": "status", "subject": subject}, cloud, deployment)

    if watch and as_json:
        raise click.UsageError("--json prints one document, so it cannot be combined with --watch.")
    if watch:
        keep_live(read, _WATCH_SECONDS)
    else:
        finish(read(), "status", as_json)


@click.command()
@options.subject(required=False)
@click.option("--since", metavar="WHEN", help="Every entry from a date, a time, or a span ago such as 30d.")
@click.option(
    "--limit", type=int, metavar="N", help="The latest N entries, 50 unless given. With --since, the first N."
)
@options.common
def history(
    subject: str | None,
    since: str | None,
    limit: int | None,
    cloud: str | None,
    deployment: str,
    as_json: bool,
) -> None:
    """Show what was changed, when, why and by whom."""
    from rollwright.cli.clouds import ask
    from rollwright.cli.output import finish

    typed = {"action": "history", "subject": subject, "since": since, "limit": limit}
    finish(ask(typed, cloud, deployment), "history", as_json)


@click.command()
@click.argument("channel")
@click.option("--image", metavar="IMAGE", help="Wait for this image.  [default: the newest]")
@options.wave("Return when this wave has promoted the image. A number or a name.")
@click.option("--check", metavar="NAME", help="Return when a wave is waiting for this check.")
@click.option("--timeout", metavar="SPAN", help="Give up after this long, as in 90m.")
@options.common
def wait(
    channel: str,
    image: str | None,
    wave: str | None,
    check: str | None,
    timeout: str | None,
    cloud: str | None,
    deployment: str,
    as_json: bool,
) -> None:
    """Block until a channel's rollout ends, passes a wave or wants a check.

    Exits with 0 if it finished, 1 if it failed or left groups behind, and 2 if it could not tell in time.
    """
    from rollwright.cli.clouds import ask
    from rollwright.cli.output import give_up, print_json, say
    from rollwright.commands.milestones import judge
    from rollwright.commands.waiting import Awaited, Verdict, awaited
    from rollwright.policy.values import Duration

    try:
        deadline = time.monotonic() + (Duration.parse(timeout).total_seconds() if timeout else float("inf"))
    except ValueError as error:
        raise BadInputError(f"--timeout: {error}.") from error
    image = image and image.strip()
    releases: Awaited = {}
    pause, last = 1.0, None
    while True:
        try:
            report = ask(
                {"action": "status", "channel": channel, "image": image}, cloud, deployment, whole=True
            )
            for note in report["notes"] if last is None else ():
                say(note, err=True)
            # An image that is named may reach one cloud later than the other, or be withdrawn.
            releases = releases | awaited(report, image) if image or not releases else releases
            now = judge(report, releases, image, wave, check)
        except RollwrightError as error:
            if not getattr(error, "transient", False):
                raise
            now = Verdict("running", str(error))
        if now.outcome != "running":
            break
        if now != last:
            say(now.detail, err=True)
        if time.monotonic() >= deadline:
            give_up(f"The rollout has not ended after {timeout}. {now.detail}", as_json, **now._asdict())
        time.sleep(max(0, min(pause, deadline - time.monotonic())))
        pause, last = min(pause * 1.3, _LONGEST_POLL_SECONDS), now
    if as_json:
        print_json(now._asdict())
    else:
        say(now.detail)
    sys.exit(1 if now.outcome == "failed" else 0)


COMMANDS = (plan, status, history, wait)
