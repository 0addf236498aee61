"""Settles what CloudFormation could not read, and reports every other change that the same reply shows."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from rollwright.drift.canonical import formed
from rollwright.drift.compare import NOT_READ
from rollwright.drift.declarations import is_marked, is_masked
from rollwright.drift.model import Change, Difference, Finding, Path, Verdict
from rollwright.drift.nodes import Node, root_of
from rollwright.drift.pairing import label_of
from rollwright.drift.triage import differences
from rollwright.normalize.scalars import as_text

LIVE_READ = "live-read"


class Answer(NamedTuple):
    """What one live read says about a resource."""

    source: str
    values: Mapping[str, Any]
    """Properties in the template's form."""
    complete: Collection[str] = ()
    """The properties that this read returns whenever they are set. Only there does absence prove removal."""
    lacks: Collection[str] = ()
    """Members of those properties that the read does not return."""
    usual: Mapping[str, Any] = {}
    """Defaults that the reply shows where the template is silent. It may leave out one that is false."""
    unsure: Collection[str] = ()
    """Properties of which a part of the reply was not understood. They can show a change, and no more."""


def live_differences(finding: Finding, name: str, value: Any) -> list[Difference]:
    """How one property, in the API's spelling, differs from the template. None: it is not set."""
    spellings = spellings_in(finding.declared.get(name))
    live = _respelled(value, root_of(finding.drift.resource_type).child(name), spellings)
    return [_gone(d) if _is_missing(d) else d for d in _differences(finding, name, live)]


def confirm(finding: Finding, answer: Answer, resolve: Callable[[Difference], Difference]) -> None:
    """An unverified difference becomes noise only if the service returns the expected value there.

    `resolve` judges what takes a further call, such as a KMS alias against a key.
    """
    for name in finding.declared:
        if name in answer.values or name in answer.complete:
            found = _differences(finding, name, answer.values.get(name))
            live = [resolve(d) for d in found if not _is_usual(d, answer)]
            _confirm_property(finding, name, [d for d in live if d.verdict.alerts], answer)


def spellings_in(value: Any) -> dict[str, str]:
    """Every key at any depth, by its lower case."""
    if isinstance(value, dict):
        return spellings_in(list(value.values())) | {key.lower(): key for key in value}
    entries = value if isinstance(value, list) else ()
    return {lower: key for entry in entries for lower, key in spellings_in(entry).items()}


def _confirm_property(finding: Finding, name: str, live: list[Difference], answer: Answer) -> None:
    doubts = [d for d in finding.differences if d.verdict is Verdict.UNVERIFIED and d.steps[:1] == (name,)]
    unproven = [d for d in live if _proves_nothing(finding, d, answer) or _repeats(d, doubts)]
    shown = [d for d in live if d not in unproven]
    undecided = [d for d in shown if d.verdict is Verdict.UNVERIFIED and not _is_missing(d)]
    settled = []
    for old in finding.differences:
        if (
            old not in doubts
            or _touching(old, unproven + undecided)
            or _is_opaque(finding, old, answer, live)
        ):
            settled.append(old)
        elif not (instead := _touching(old, shown)):
            settled.append(
                old.judged(Verdict.NOISE, LIVE_READ, f"{answer.source} returns the expected value.")
            )
        elif any(_is_missing(d) and len(d.steps) < len(old.steps) for d in instead):
            settled.append(_gone(old))
    for new in shown:
        if _is_missing(new):
            # Where CloudFormation did read the value, its next detection sees a removal.
            if any(len(d.steps) <= len(new.steps) for d in _touching(new, doubts)):
                settled = _with(settled, _gone(new))
        elif new.change is Change.ADDED:
            if doubts or _is_entry(finding, new):
                settled = _with(settled, new)
        elif new not in undecided or not _touching(new, doubts):
            settled = _with(settled, new)
    finding.differences = settled


def _differences(finding: Finding, name: str, value: Any) -> list[Difference]:
    live = {key: part for key, part in finding.declared.items() if key != name}
    if value is not None:
        live[name] = value
    return [d for d in differences(finding.drift, finding.declared, live) if d.verdict.alerts]


def _is_missing(difference: Difference) -> bool:
    emptied = difference.change is Change.CHANGED and difference.actual == []
    return difference.change is Change.REMOVED or difference.rule == NOT_READ.name or emptied


def _gone(difference: Difference) -> Difference:
    return difference.judged(Verdict.REAL, LIVE_READ, "The owning service does not have it either.")


def _is_usual(difference: Difference, answer: Answer) -> bool:
    if not difference.steps or difference.steps[-1] not in answer.usual:
        return False
    usual = answer.usual[difference.steps[-1]]
    if difference.change is Change.REMOVED:
        is_left_out = usual is False and difference.steps[0] in answer.complete
        return is_left_out and as_text(difference.expected) == "false"
    return difference.change is Change.ADDED and as_text(difference.actual) == as_text(usual)


def _proves_nothing(finding: Finding, difference: Difference, answer: Answer) -> bool:
    """Whether the form of the reply, and not the state of the resource, could explain a difference."""
    steps, expected, actual = difference.steps, difference.expected, difference.actual
    if not steps or is_marked(expected):
        return True
    if _is_missing(difference):
        is_lacked = steps[0] not in answer.complete or any(step in answer.lacks for step in steps)
        # Many services leave out a flag that is off.
        return is_lacked or as_text(expected) == "false"
    if difference.change is Change.CHANGED:
        return _kind(expected) != _kind(actual)
    holder, _ = _holder(finding, steps)
    if not (isinstance(holder, list) and holder):
        return False
    # An entry without a name may be the declared one whose value is masked.
    return _kind(actual) not in map(_kind, holder) or (not label_of(actual) and is_masked(holder))


def _is_opaque(finding: Finding, doubt: Difference, answer: Answer, live: list[Difference]) -> bool:
    """Whether the live read could match the template at this path even if the value has really changed."""
    name = doubt.steps[0]
    if name in answer.unsure and not _touching(doubt, live):
        return True
    if doubt.change is Change.UNKNOWN:
        return name not in answer.complete or bool(live) or is_masked(finding.declared[name])
    return name not in answer.complete if doubt.change is Change.ADDED else is_masked(doubt.expected)


def _repeats(new: Difference, doubts: list[Difference]) -> bool:
    """A value that CloudFormation also read, and that is in doubt for another reason, is no news."""
    return not _is_missing(new) and any(
        (doubt.steps, doubt.change, doubt.actual) == (new.steps, new.change, new.actual) for doubt in doubts
    )


def _kind(value: Any) -> tuple[bool, bool]:
    return isinstance(value, dict), isinstance(value, list)


def _is_entry(finding: Finding, added: Difference) -> bool:
    """Whether a list or a map has grown, as against an object with one more setting."""
    holder, node = _holder(finding, added.steps)
    if not (isinstance(holder, dict) and node.is_struct):
        return True
    return isinstance(added.actual, list) or node.child(added.steps[-1]).is_map


def _holder(finding: Finding, steps: Path) -> tuple[Any, Node]:
    """The declared list or object in which the last step lies."""
    value: Any = finding.declared
    node = root_of(finding.drift.resource_type)
    for step in steps[:-1]:
        if isinstance(value, list):
            entries = (entry for place, entry in enumerate(value) if step in (label_of(entry), str(place)))
            value, node, _ = formed(next(entries, None), node.entry)
        else:
            value, node, _ = formed(value.get(step) if isinstance(value, dict) else None, node.child(step))
    return value, node


def _touching(one: Difference, others: list[Difference]) -> list[Difference]:
    # One comparison may call an entry by its key where the other could only give its position.
    return [
        other
        for other in others
        if all(a == b or a.isdigit() != b.isdigit() for a, b in zip(one.steps, other.steps, strict=False))
    ]


def _with(known: list[Difference], new: Difference) -> list[Difference]:
    """One change is reported once. Of two values for one path, the live read has the later."""
    same = [d for d in _touching(new, known) if d.verdict is not Verdict.NOISE and d.change is new.change]
    same = [d for d in same if len(d.steps) == len(new.steps)]
    if any(_within(d.actual, new.actual) and _within(d.expected, new.expected) for d in same):
        return known
    stale = [d for d in same if d.change is Change.CHANGED and d.steps == new.steps]
    return [*(d for d in known if d not in stale or d.verdict is not Verdict.REAL), new]


def _within(part: Any, whole: Any) -> bool:
    """Whether two values are the same, apart from members that only the second has."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _within(value, whole[key]) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_within, part, whole))
    return bool(as_text(part) == as_text(whole))


def _respelled(value: Any, node: Node, spellings: dict[str, str]) -> Any:
    """APIs and templates differ in the case of their members' names. Keys that users choose stay."""
    if isinstance(value, list):
        return [_respelled(entry, node, spellings) for entry in value]
    if not (isinstance(value, dict) and node.is_struct):
        return value
    names = {key: spellings.get(key.lower(), key[:1].upper() + key[1:]) for key in value}
    return {name: _respelled(value[key], node.child(name), spellings) for key, name in names.items()}
