"""Decides which entries of two unordered lists to compare with each other.

Any pairing is safe, because each pair is then compared in full. A good one gives a short report.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from rollwright.drift.canonical import canonical
from rollwright.drift.nodes import Node
from rollwright.normalize.digest import encoded

NAMELESS = "+"
"""In a path, it stands for an added list entry that has no name."""
# Members that name an entry, and so may stand in a path. They never hold its value.
_LABELS = (
    *("Key", "Name", "Id", "Sid", "PolicyName", "IndexName", "AttributeName", "DeviceName", "HeaderName"),
    *("LifecycleHookName", "ParameterName", "OptionName", "RuleName", "VariantName", "Region", "SubnetId"),
)


def label_of(entry: Any) -> str | None:
    if isinstance(entry, dict):
        for key in _LABELS:
            if (label := entry.get(key)) and isinstance(label, str):
                return label
    return None


class Pairing:
    """Positions: `pairs` to compare, and what is left on each side. Identical entries drop out."""

    def __init__(self, expected: list[Any], actual: list[Any], node: Node, depth: int) -> None:
        self.expected, self.actual = dict(enumerate(expected)), dict(enumerate(actual))
        self.moved = False
        self.pairs: list[tuple[int, int]] = []
        self._match(encoded)
        self.pairs.clear()
        self._match(label_of, only_unique=True)
        self._match(lambda entry: encoded(canonical(entry, node, depth, bare=True)))

    def take(self, left: int, right: int) -> None:
        del self.expected[left], self.actual[right]
        self.moved |= left != right

    def _match(self, key_of: Callable[[Any], Hashable], *, only_unique: bool = False) -> None:
        if not (self.expected and self.actual):
            return
        lefts, rights = (_grouped(side, key_of) for side in (self.expected, self.actual))
        for key, positions in lefts.items():
            others = rights.get(key)
            if key is None or not others or (only_unique and len(positions) + len(others) > 2):
                continue
            for pair in zip(positions, others, strict=False):
                self.take(*pair)
                self.pairs.append(pair)


def _grouped(entries: dict[int, Any], key_of: Callable[[Any], Hashable]) -> dict[Hashable, list[int]]:
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for position, entry in entries.items():
        groups[key_of(entry)].append(position)
    return groups
