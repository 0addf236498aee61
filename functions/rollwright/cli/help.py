"""What each command is for, and examples of it."""

import sys
from collections.abc import Mapping

import click

PURPOSES = {
    "Get started": ("demo", "discover", "rehearse", "snapshot", "sandbox", "doctor", "policy"),
    "Look": ("plan", "status", "history", "wait", "report"),
    "Steer a rollout": ("approve", "check", "pin", "unpin", "retry", "sync"),
    "In an emergency": ("pause", "resume", "rollback", "expedite"),
    "Drift": ("drift",),
}

# Examples are printed as they are, so each line has to fit a terminal of 60 columns.
EXAMPLES = {
    "demo": ["rollwright demo"],
    "discover": [
        "rollwright discover --write rollwright.yaml",
        "rollwright discover --profile staging --profile prod",
    ],
    "rehearse": [
        "rollwright rehearse web --policy rollwright.yaml",
        "rollwright rehearse web --from fleet.json --break",
    ],
    "snapshot": ["rollwright snapshot fleet.json"],
    "sandbox": ["rollwright sandbox --policy rollwright.yaml", "rollwright sandbox --from fleet.json"],
    "doctor": ["rollwright doctor", "rollwright doctor --policy rollwright.yaml --cloud aws"],
    "policy": ["rollwright policy rollwright.yaml"],
    "plan": ["rollwright plan", "rollwright plan web --policy rollwright.yaml"],
    "status": ["rollwright status", "rollwright status web --watch"],
    "history": ["rollwright history web --limit 20", "rollwright history --since 30d --json"],
    "wait": [
        "rollwright wait web --image web-2 --timeout 3h",
        "rollwright wait web --image web-2 --wave staging",
        "rollwright wait web --image web-2 --check smoke",
    ],
    "report": [
        "rollwright report --output report.html",
        "rollwright report --since 90d --format csv",
    ],
    "approve": ["rollwright approve web --image web-2 --wave 2"],
    "check": ["rollwright check web smoke --image web-2 --pass"],
    "pin": ['rollwright pin web web-1 --reason "load test"'],
    "unpin": ["rollwright unpin web"],
    "retry": ["rollwright retry web --image web-2"],
    "sync": ["rollwright sync"],
    "pause": ['rollwright pause web --reason "database upgrade"', "rollwright pause --until 4h"],
    "resume": ["rollwright resume web"],
    "rollback": [
        "rollwright rollback web --image web-2 --dry-run",
        'rollwright rollback web --image web-2 --reason "crashes"',
    ],
    "expedite": ['rollwright expedite web --image web-2 \\\n  --reason "CVE-2027-1234"'],
    "drift": ["rollwright drift drifts.json --explain", "rollwright drift --stack 'shop-*' --detect"],
}


def list_by_purpose(commands: Mapping[str, click.Command], formatter: click.HelpFormatter) -> None:
    placed = {name for names in PURPOSES.values() for name in names}
    width = max(map(len, commands))
    for purpose, names in (*PURPOSES.items(), ("Other", sorted(commands.keys() - placed))):
        rows = [
            (name.ljust(width), commands[name].get_short_help_str(limit=sys.maxsize))
            for name in names
            if name in commands
        ]
        if rows:
            with formatter.section(purpose):
                formatter.write_dl(rows)


def examples_of(name: str) -> str | None:
    """The end of a command's help. click does not rewrap a paragraph that starts with a backspace."""
    if not (examples := EXAMPLES.get(name)):
        return None
    return "\n".join((f"Example{'s' * (len(examples) > 1)}:", "", "\b", *examples))
