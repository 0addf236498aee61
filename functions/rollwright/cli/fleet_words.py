"""What every view of a fleet says about its groups and waves."""

from collections import Counter, defaultdict

from rollwright.cli.layout import Page, Styled
from rollwright.commands.reports import Report
from rollwright.notices.suggestions import joined

COLOURS = {
    "roll": "green",
    "refresh": "green",
    "retag": "green",
    "roll-back": "yellow",
    "wait": "cyan",
    "hold": "red",
    "blocked": "red",
    "quarantined": "red",
    "needs-approval": "yellow",
    "needs-check": "yellow",
    "done": "green",
    "wanted": "yellow",
    "passed": "green",
    "failed": "red",
}


def names(groups: list[Report]) -> dict[str, str]:
    """By key, each group's name, or its key where groups share a name."""
    counts = Counter(group["name"] for group in groups)
    return {group["key"]: group["name" if counts[group["name"]] == 1 else "key"] for group in groups}


def wave_label(number: int, name: str | None) -> str:
    return f"{number} ({name})" if name else str(number)


def finding(group: Report, label: str = "") -> Styled:
    """The worst that a scan has found in its image, after the label. Empty if there is none."""
    if not (found := group.get("finding")):
        return Styled("")
    colour = {"critical": "red", "high": "yellow"}.get(found["severity"])
    return Styled(f"{label}{found['severity']}{', fixable' * found['fix_available']}", colour)


def some(found: list[str], shown: int = 3) -> str:
    return ", ".join(found[:shown]) + f" and {len(found) - shown} more" * (len(found) > shown)


def details(groups: list[Report], page: Page, *, every: bool = False) -> list[str]:
    """One paragraph for each distinct sentence, so that five hundred waiting groups take one."""
    name_of, subjects = names(groups), defaultdict(list)
    for group in groups:
        causes = [each["cause"] for each in group.get("passed_over", ())]
        if every or causes or group.get("gone") or group["reason"] != "up-to-date":
            unsaid = (cause for cause in causes if cause not in group["detail"])
            subjects[joined(group["detail"], *unsaid)].append(name_of[group["key"]])
    return [line for detail, found in subjects.items() for line in page.prose(f"{some(found)}: {detail}")]
