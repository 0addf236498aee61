"""Folds a list of names into patterns, so that it fits a parameter and the policy that it goes into."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

ROOM = 3000
"""Characters for all lists. A role's inline policies share 10,240, and the template's own take the rest."""

ARN_STARTS = {
    "InstanceRoles": "arn:*:iam::*:role/",
    "NamedGroups": "arn:*:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/",
    "NamedStacks": "arn:*:cloudformation:*:*:stack//*",
}
"""By parameter: what the template puts around each name."""

_LEAST_SHARE = 750
_WORD_END = re.compile(r"[-_/.]")
# A comma would split the name, and IAM reads * and ${...} in its own way.
_NOT_PLAIN = re.compile(r"[^\w+=.@/-]", re.ASCII)


def fitted(lists: Mapping[str, Collection[str]]) -> tuple[dict[str, list[str]], list[str]]:
    """The parameters' values, and what to know about them.

    A wide pattern grants the most among roles and stacks, so the groups get the room that those leave.
    """
    plain = {key: {_NOT_PLAIN.sub("?", name) for name in names} for key, names in lists.items() if names}
    values, notes, room = {}, [], ROOM
    order = sorted(plain, key=lambda key: (key == "NamedGroups", size(plain[key], ARN_STARTS[key])))
    for place, key in enumerate(order, 1):
        names, start = plain[key], ARN_STARTS[key]
        share = room - _LEAST_SHARE * (len(order) - place)
        entries = folded(names, start, share)
        if size(entries, start) > share and key == "NamedGroups":
            entries = ["*"]
            notes.append(
                f"The names of {len(names)} groups do not fit IAM's limit on a role's policies, so "
                "NamedGroups allows every group. To allow fewer, tag the groups with rollwright-channel "
                "instead."
            )
        elif size(entries, start) > share:
            notes.append(
                f"The {len(names)} names in {key} may not fit IAM's limit on a role's policies. "
                "Give them a common path or prefix, and use a pattern such as fleet-*."
            )
        elif len(entries) < len(names):
            notes.append(
                f"The {len(names)} names in {key} would not fit IAM's limit on a role's policies, so some "
                "are folded into patterns. Check what else the patterns match."
            )
        values[key], room = entries, room - size(entries, start)
    return dict(sorted(values.items())), notes


def size(names: Collection[str], prefix: str) -> int:
    """In the policy, where each is quoted and has the start of an ARN before it."""
    return sum(len(f'"{prefix}{name}",') for name in names)


def folded(names: Collection[str], prefix: str, room: int = ROOM) -> list[str]:
    """Each step takes the longest beginning that two entries share, so it widens the list least.

    A pattern keeps at least one whole word, so the result can still be too long.
    """
    entries = set(names)
    while size(entries, prefix) > room:
        sharing = defaultdict(set)
        for entry in entries:
            for end in _WORD_END.finditer(entry, 1):
                sharing[entry[: end.end()]].add(entry)
        shared = [start for start, those in sharing.items() if len(those) > 1]
        if not shared:
            break
        start = max(shared, key=lambda start: (len(start), len(sharing[start]), start))
        entries = (entries - sharing[start]) | {f"{start}*"}
    return sorted(entries)
