"""The demo's scene for auditors: parts of what `rollwright report` prints about the scenes before it."""

import re

from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.sandbox.demo.fleet import ENROLLED
from rollwright.sandbox.demo.stage import Stage, expect
from rollwright.sandbox.demo.terminal import run_on_aws

_COLUMNS = {
    "Groups": ("Group", "Image", "Patch time", "Oldest instance", "State"),
    "Exceptions": ("Kind", "Applies to", "Image", "From", "Why"),
}


def report(user: AwsUser, say: Stage) -> None:
    say("The policy limits how long a new image may take to reach a group, and how old an instance may get.")
    markdown = re.sub(r"`|\*\*", "", run_on_aws(user.sandbox, say, "report"))
    opening, *parts = re.split(r"^## (.*)\n", markdown, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    say.quote(next(line for line in opening.splitlines() if "within" in line))
    groups, exceptions = (_table(sections[title], columns) for title, columns in _COLUMNS.items())
    say.table(groups)
    say("It lists each exception to the rules:")
    say.table(exceptions)
    say("And what became of each image:")
    outcomes = re.findall(r"^### (.*)", sections["Rollouts"], flags=re.MULTILINE)
    say.quote("\n".join(outcomes))
    expect("the report's groups", {row[0] for row in groups[1:]}, set(ENROLLED))
    expect("the report's exceptions", {row[0] for row in exceptions[1:]}, {"Freeze", "Expedite"})
    found = {line.split()[0]: line.split()[-1] for line in outcomes}
    wanted = {"web-2": "finished", "web-3": "quarantined", "web-4": "finished"}
    expect("the report's rollouts", found, wanted)
    say("The whole report also has each wave's times. With --output audit.html it is one web page.")


def _table(section: str, columns: tuple[str, ...]) -> list[list[str]]:
    """These columns of the section's Markdown table, with their titles."""
    titles, _, *rows = (line[2:-2].split(" | ") for line in section.splitlines() if line.startswith("| "))
    return [[row[titles.index(column)] for column in columns] for row in (titles, *rows)]
