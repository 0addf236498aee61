"""`rollwright drift`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from rollwright.errors import BadInputError

if TYPE_CHECKING:
    from rollwright.drift.report import Report
    from rollwright.policy.model import Policy

_SECONDS_BETWEEN_LINES = 3


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...", type=click.File("rb", lazy=True))
@click.option(
    "--stack",
    "names",
    metavar="NAME",
    multiple=True,
    help="Read this stack and its nested stacks from AWS. Repeat it, or give a pattern such as 'shop-*'.",
)
@click.option("--all", "every_stack", is_flag=True, help="Read every stack in the Region.")
@click.option(
    "--detect", is_flag=True, help="With --stack or --all: run drift detection first, and wait for it."
)
@click.option("--explain", is_flag=True, help="Show what was suppressed, with each rule and its reason.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json"], case_sensitive=False),
    help="text by default. markdown is for a pull request.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document, as --format json does.")
@click.option("--policy", "policy_file", type=click.Path(path_type=Path), help="The policy file.")
@click.option(
    "--deployment",
    metavar="NAME",
    default="rollwright",
    envvar="ROLLWRIGHT_DEPLOYMENT",
    help="With --stack or --all: the Rollwright stack whose records of rollouts and drift to use.",
)
def drift(
    files: tuple[BinaryIO, ...],
    names: tuple[str, ...],
    every_stack: bool,
    detect: bool,
    explain: bool,
    form: str | None,
    as_json: bool,
    policy_file: Path | None,
    deployment: str,
) -> None:
    """Tell real CloudFormation drift from noise.

    FILE holds what `aws cloudformation describe-stack-resource-drifts` prints, and - is standard input.
    Files are judged offline. --stack and --all also ask the owning services about what CloudFormation could
    not read, and about grants that no stack declares.
    """
    if sum(map(bool, (files, names, every_stack))) != 1:
        raise click.UsageError("Give one of FILE, --stack NAME and --all.")
    if not all(name.strip() for name in names):
        raise click.UsageError("--stack is empty. Give a stack's name, its ARN or a pattern.")
    if detect and files:
        raise click.UsageError("--detect needs --stack NAME or --all.")
    if as_json and form not in (None, "json"):
        raise click.UsageError(f"--json and --format {form} contradict each other.")
    from rollwright.policy.load import load_policy

    policy = load_policy(policy_file)
    if files:
        report = _offline(files, policy)
    else:
        from rollwright.aws.drift.command import report_on

        wanted = [name.strip() for name in names] or ["*"]
        report = report_on(wanted, policy.drift, deployment, _Progress(), detect=detect)
    click.echo(_rendered(report, "json" if as_json else form, explain))
    sys.exit(1 if any(finding.alerting for finding in report.findings) else 2 if report.unknown else 0)


class _Progress:
    """A line on standard error every few seconds, so that a short run prints none."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, doing: str, done: int, total: int) -> None:
        if time.monotonic() - self._last >= _SECONDS_BETWEEN_LINES:
            click.echo(f"{doing}: {done} of {total} stacks done.", err=True)
            self._last = time.monotonic()


def _rendered(report: "Report", form: str | None, explain: bool) -> str | bytes:
    if form == "json":
        import msgspec

        return msgspec.json.encode(report.as_json(values=True))
    from rollwright.cli import drift_markdown, drift_view

    return "\n".join((drift_markdown if form == "markdown" else drift_view).lines(report, explain=explain))


def _offline(files: tuple[BinaryIO, ...], policy: "Policy") -> "Report":
    from datetime import UTC, datetime

    from rollwright.drift.acceptance import Acceptance
    from rollwright.drift.files import MAX_BYTES, read_saved
    from rollwright.drift.report import Report
    from rollwright.drift.saved import triage_saved

    drifts, now = [], datetime.now(UTC)
    unknown: list[str] = []
    for file in files:
        name = "Standard input" if file.name in ("-", "<stdin>") else file.name
        try:
            with file:
                saved = read_saved(name, file.read(MAX_BYTES + 1))
        except OSError as error:
            raise BadInputError(f"Cannot read {name}: {error.strerror}.") from error
        drifts += saved.drifts
        # Pages may be given as several files, so only the last can show that one is missing.
        unknown = [f"{name} ends with a NextToken, so further results are missing."] * saved.has_more
    return Report(triage_saved(drifts), Acceptance(policy.drift.accept, now.date()), now, unknown)
