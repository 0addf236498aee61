"""Measures Rollwright beside its peers, in one run.

uv run --with deepdiff python -m scripts.benchmark [--drift FILE] [SECTION]...
"""

import compileall
import tempfile
from functools import cache
from pathlib import Path

import click

import rollwright
from rollwright.sandbox.server import Sandbox
from scripts.benchmark import discovery, noise, rehearsals, reports, rollouts, whole_rollouts

_SECTIONS = (
    "plan",
    "cold",
    "sweep",
    "event",
    "rollout",
    "scale",
    "noise",
    "commands",
    "discover",
    "rehearse",
    "report",
    "drift",
)


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(_SECTIONS))
@click.option(
    "--drift", "drift_file", type=click.Path(exists=True, path_type=Path), help="Drift results to triage."
)
def main(sections: tuple[str, ...], drift_file: Path | None) -> None:
    # The deployed bundle ships bytecode, and so does the peer's install.
    compileall.compile_dir(Path(rollwright.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder, Sandbox() as sandbox:
        peer = cache(lambda: rollouts.install_custodian(Path(folder)))
        for section in sections or _SECTIONS:
            match section:
                case "plan":
                    rollouts.plan(sandbox, peer())
                case "cold":
                    rollouts.cold_starts(sandbox, peer())
                case "sweep":
                    rollouts.sweeps(sandbox)
                case "event":
                    rollouts.refresh_ends(sandbox)
                case "rollout":
                    whole_rollouts.calls(sandbox)
                case "scale":
                    whole_rollouts.growth(sandbox)
                case "noise":
                    noise.measure(sandbox)
                case "commands":
                    rollouts.commands(sandbox)
                case "discover":
                    discovery.discovery(sandbox)
                case "rehearse":
                    rehearsals.measure(sandbox)
                case "report":
                    reports.measure(sandbox)
                case "drift":
                    from scripts.benchmark import drift

                    drift.triage_speed(drift_file)
                    drift.interfaces(sandbox)
                    drift.many_stacks(sandbox)


main()
