"""Plays random histories against the real loop, and checks the promises. See docs/contributing/tests.md."""

import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.simulation.histories import failure_of, shrunk


@click.command()
@click.argument("histories", default=1000)
@click.option("--first", default=0, help="The seed of the first history.")
def main(histories: int, first: int) -> None:
    """Play HISTORIES histories. The first to fail is shrunk and shown."""
    tally: Counter[str] = Counter()
    failures = defaultdict(list)
    began = time.process_time()
    for seed in range(first, first + histories):
        history, error = failure_of(seed)
        tally += history.simulation.tally
        if error:
            failures[getattr(error, "promise", repr(error))].append(seed)
    failed = sum(map(len, failures.values()))
    print(f"{histories:,} histories, {failed:,} failed, {time.process_time() - began:.0f} s of CPU")
    print(", ".join(f"{number:,} {what}" for what, number in sorted(tally.items())))
    for promise, seeds in failures.items():
        print(f"{promise}: {len(seeds)}, with the seeds {seeds[:12]}")
    if failures:
        history, error = shrunk(min(seeds[0] for seeds in failures.values()))
        print(*history.oracle.trace[-200:], sep="\n")
        raise error


if __name__ == "__main__":
    main()
