"""Compares an expected with an actual document, and names the rule behind everything that it lets pass."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from rollwright.drift import builtin
from rollwright.drift.canonical import MAX_DEPTH, TooDeepError, canonical, formed, is_empty, is_set
from rollwright.drift.effects import ANYTHING, Kind, Place, Rule, Subject
from rollwright.drift.model import Change, Difference, Path, Verdict
from rollwright.drift.nodes import Node
from rollwright.drift.pairing import NAMELESS, Pairing, label_of
from rollwright.normalize.digest import identical
from rollwright.normalize.scalars import as_text

NOT_READ = Rule("not-read", "CloudFormation did not return this. It was removed, or could not be read.")
_REAL = {
    Change.CHANGED: Rule("changed", "The value differs from the template."),
    Change.ADDED: Rule("added", "The template does not declare this."),
    Change.REMOVED: Rule("removed", "The template declares this, and it is gone."),
}
# Entries that no key pairs are tried against each other, up to this many times in one resource.
_TRIALS = 500

Found = list[Difference]


def compare(subject: Subject, expected: dict[str, Any], actual: dict[str, Any], root: Node) -> Found:
    return _Comparison().values(expected, actual, root, (), Place(subject, "", {}, {}))


class _Comparison:
    def __init__(self) -> None:
        self._trials_left = _TRIALS

    def values(self, expected: Any, actual: Any, node: Node, path: Path, at: Place) -> Found:
        if identical(expected, actual):
            return []
        if len(path) > MAX_DEPTH:
            raise TooDeepError
        old, old_node, old_rule = formed(expected, node)
        new, new_node, new_rule = formed(actual, node)
        if old_node is new_node is node and node.is_declared and _is_lone(expected, actual):
            lists = [side if isinstance(side, list) else [side] for side in (expected, actual)]
            if self._equivalent(lists[0], lists[1], node, path, at):
                return [_noise(builtin.LONE_VALUE, path, Change.CHANGED, expected, actual)]
        # A template's object has lost its scalars' types, even where the service returns JSON text.
        inner = new_node if old_node.typed and not old_node.in_policy else old_node
        rule = new_rule or old_rule
        found = [] if rule and identical(old, new) else self._formed(old, new, inner, path, at)
        if _alerts(found) and isinstance(old, str) and isinstance(new, str):
            # People look for, and accept, a word in the spelling that the service gives it.
            return [replace(difference, expected=expected, actual=actual) for difference in found]
        if rule and not _alerts(found):
            found.append(_noise(rule, path, Change.CHANGED, expected, actual))
        return found

    def _formed(self, old: Any, new: Any, node: Node, path: Path, at: Place) -> Found:
        for rule, effect in node.effects(Kind.SAME):
            if effect.does(old, new, at):
                return [_noise(rule, path, Change.CHANGED, old, new)]
        if doubt := _doubt(old, new, node, at):
            return [_reported(Change.CHANGED, old, new, node, path, doubt)]
        if isinstance(old, dict) and isinstance(new, dict):
            return self._objects(old, new, node, path, at.subject)
        if isinstance(old, list) and isinstance(new, list):
            return self._lists(old, new, node, path, at)
        if {type(old), type(new)} == {int, float} and old == new and not node.exact:
            return [_noise(builtin.NUMBER, path, Change.CHANGED, old, new)]
        if not node.typed and as_text(old) == as_text(new):
            return [_noise(builtin.SCALAR_TEXT, path, Change.CHANGED, old, new)]
        return [_reported(Change.CHANGED, old, new, node, path)]

    def _objects(
        self, old: dict[str, Any], new: dict[str, Any], node: Node, path: Path, of: Subject
    ) -> Found:
        found: Found = []
        for key, value in old.items():
            other = new.get(key)
            if key in new and identical(value, other):
                continue
            child, at = node.child(key), Place(of, key, old, new)
            if key not in new or (other is None and node.is_struct):
                found.append(self._one_sided(Change.REMOVED, value, child, (*path, key), at))
            elif value in (None, "") and is_empty(value, child):
                found.append(self._one_sided(Change.ADDED, other, child, (*path, key), at))
            else:
                found += self.values(value, other, child, (*path, key), at)
        for key, value in new.items():
            if key not in old:
                at = Place(of, key, old, new)
                found.append(self._one_sided(Change.ADDED, value, node.child(key), (*path, key), at))
        return found

    def _one_sided(self, change: Change, value: Any, node: Node, path: Path, at: Place) -> Difference:
        added = change is Change.ADDED
        old, new = (None, value) if added else (value, None)
        if is_empty(value, node):
            return _noise(builtin.EMPTY, path, change, old, new)
        inherited = added and any(effect.does(at) for _, effect in node.effects(Kind.NO_DEFAULT))
        for rule, effect in node.effects(Kind.DEFAULT if added else Kind.OMITTED):
            usual = effect.does(at) if callable(effect.does) else effect.does
            # The declared side goes first, so that a default never stands in for a declared member.
            sides = (usual, value) if added else (value, usual)
            if usual is ANYTHING or (not inherited and self._equivalent(*sides, node, path, at)):
                return _noise(rule, path, change, old, new)
        for rule, _ in node.effects(Kind.HOLDER):
            if not inherited and self._equivalent(*(({}, value) if added else (value, {})), node, path, at):
                return _noise(rule, path, change, old, new)
        rest, _, used = formed(value, node)
        if used is builtin.OWN_TAGS and not rest:
            return _noise(used, path, change, old, new)
        if added and isinstance(value, list) and node.effects(Kind.ADDED_ENTRY):
            entries = self._lists([], value, node, path, at)
            if entries and not _alerts(entries):
                return Difference(path, change, Verdict.NOISE, entries[0].rule, entries[0].reason, old, new)
        doubt = NOT_READ if node.is_declared and not added else _doubt(old, new, node, at)
        return _reported(change, old, new, node, path, doubt)

    def _equivalent(self, old: Any, new: Any, node: Node, path: Path, at: Place) -> bool:
        return None not in (old, new) and not _alerts(self.values(old, new, node, path, at))

    def _lists(self, old: list[Any], new: list[Any], node: Node, path: Path, at: Place) -> Found:
        found: Found = []
        if node.unordered and is_set(old, node) and is_set(new, node):
            pairing = Pairing(old, new, node.entry, len(path))
            for left, right in pairing.pairs:
                where = (*path, label_of(old[left]) or str(left))
                found += self.values(old[left], new[right], node.entry, where, at)
            found += self._closest(pairing, node.entry, path, at)
            if pairing.moved and len(old) == len(new) and not _alerts(found):
                found.append(_noise(node.unordered, path, Change.CHANGED, old, new))
            gone = [(label_of(entry) or str(left), entry) for left, entry in pairing.expected.items()]
            extra = [(label_of(entry) or NAMELESS, entry) for entry in pairing.actual.values()]
        else:
            for position, pair in enumerate(zip(old, new, strict=False)):
                found += self.values(*pair, node.entry, (*path, str(position)), at)
            gone = [(str(position), old[position]) for position in range(len(new), len(old))]
            extra = [(str(position), new[position]) for position in range(len(old), len(new))]
        for step, entry in gone:
            doubt = _doubt(entry, None, node.entry, at)
            found.append(_reported(Change.REMOVED, entry, None, node.entry, (*path, step), doubt))
        return found + [self._added_entry(entry, node, (*path, step), at) for step, entry in extra]

    def _closest(self, pairing: Pairing, node: Node, path: Path, at: Place) -> Found:
        """Pair what is left: first entries that prove equal, then nameless objects that differ least."""
        found: Found = []
        unequal = []
        for left, old in list(pairing.expected.items()):
            where = (*path, label_of(old) or str(left))
            for right, new in pairing.actual.items():
                if self._trials_left <= 0:
                    break
                self._trials_left -= 1
                trial = self.values(old, new, node, where, at)
                if not _alerts(trial):
                    pairing.take(left, right)
                    found += trial
                    break
                if isinstance(old, dict) and label_of(old) == label_of(new):
                    unequal.append((sum(d.verdict.alerts for d in trial), left, right, trial))
        for _, left, right, trial in sorted(unequal, key=lambda candidate: candidate[:3]):
            if left in pairing.expected and right in pairing.actual:
                pairing.take(left, right)
                found += trial
        return found

    def _added_entry(self, entry: Any, node: Node, path: Path, at: Place) -> Difference:
        for rule, effect in node.effects(Kind.ADDED_ENTRY):
            if isinstance(entry, dict) and self._equivalent(
                effect.does(entry, at), entry, node.entry, path, at
            ):
                return _noise(rule, path, Change.ADDED, None, entry)
        return _reported(Change.ADDED, None, entry, node.entry, path)


def _is_lone(one: Any, other: Any) -> bool:
    entries, word = (one, other) if isinstance(one, list) else (other, one)
    return isinstance(word, str) and isinstance(entries, list) and len(entries) == 1


def _doubt(old: Any, new: Any, node: Node, at: Place) -> Rule | None:
    for rule, effect in node.effects(Kind.MISREAD):
        if effect.does(old, new, at):
            return rule
    return None


def _alerts(found: Iterable[Difference]) -> bool:
    return any(difference.verdict is not Verdict.NOISE for difference in found)


def _noise(rule: Rule, path: Path, change: Change, expected: Any, actual: Any) -> Difference:
    return Difference(path, change, Verdict.NOISE, rule.name, rule.why, expected, actual)


def _reported(
    change: Change, old: Any, new: Any, node: Node, path: Path, doubt: Rule | None = None
) -> Difference:
    rule, verdict = (doubt, Verdict.UNVERIFIED) if doubt else (_REAL[change], Verdict.REAL)
    shown = [_shown(value, node, len(path)) for value in (old, new)]
    return Difference(path, change, verdict, rule.name, rule.why, *shown)


def _shown(value: Any, node: Node, depth: int) -> Any:
    form = None if value is None else canonical(value, node, depth)
    return value if isinstance(form, str) and isinstance(value, str) else form
