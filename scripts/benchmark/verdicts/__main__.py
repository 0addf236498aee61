"""Measures how Rollwright judges images, against its targets.

uv run python -m scripts.benchmark.verdicts [OPTIONS] [SECTION]...
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click

from scripts.benchmark.verdicts.sections import SECTIONS, report, run


def _with_counts(command: click.Command) -> click.Command:
    for name, section in SECTIONS.items():
        text = f"Runs in the section `{name}`."
        command = click.option(
            f"--{name}", type=click.IntRange(1), default=section.runs, show_default=True, help=text
        )(command)
    return command


@_with_counts
@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--first", type=click.IntRange(0), default=0, help="The first seed of each section.")
@click.option("--jobs", type=click.IntRange(1), default=1, help="Processes that run seeds side by side.")
@click.option("--replay", type=click.IntRange(0), help="Tell the story of this seed, in one section.")
def main(sections: tuple[str, ...], first: int, jobs: int, replay: int | None, **counts: int) -> None:
    """Runs the sections that are named, or all. It exits with 1 if a run raised."""
    if replay is not None:
        if len(sections) != 1:
            raise click.UsageError("Name the seed's section, as in: bad --replay 17")
        one = run(sections[0], replay, with_story=True)
        print(*one.story, one.result or one.error, sep="\n")
        sys.exit(bool(one.error))
    raised = False
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        for name in sections or SECTIONS:
            coming = pool.map(partial(run, name), range(first, first + counts[name]))
            hidden = not sys.stderr.isatty()
            with click.progressbar(coming, counts[name], name, hidden=hidden, file=sys.stderr) as progress:
                runs = list(progress)
            print(*report(SECTIONS[name], runs), sep="\n", flush=True)
            raised |= any(each.error for each in runs)
    sys.exit(raised)


if __name__ == "__main__":
    main()
