"""Verdicts on entries that a resource has and its own properties lack, and on declared ones that are gone."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from rollwright.drift.attachments.declared import Declared, fits
from rollwright.drift.attachments.entries import Entry
from rollwright.drift.attachments.slots import SLOTS_OF, Slot
from rollwright.drift.coverage import failed_call
from rollwright.drift.declarations import Declaration, Match, is_marked, short_name
from rollwright.drift.model import Cause, Change, Difference, Finding, Gap, Verdict
from rollwright.drift.pairing import NAMELESS, label_of
from rollwright.normalize.digest import encoded

_ATTACHED = ("attached", "Another resource of a stack declares this entry.")
_UNDECLARED = ("undeclared-grant", "No stack in the account declares this grant.")
_MISSING = ("missing-grant", "The stack declares this, and the resource does not have it.")
_UNRESOLVED = "An entry here fits a declared one only if a value that cannot be worked out is the same."
_UNCLEAR = "The template has a value here that cannot be worked out, and that may or may not be this."


def slots_with_additions(finding: Finding) -> list[Slot]:
    slots = SLOTS_OF.get(finding.drift.resource_type, ())
    return [slot for slot in slots if slot.attachments and any(_adds(d, slot) for d in finding.differences)]


def excuse_attached(finding: Finding, declared: Declared) -> None:
    """CloudFormation shows what other resources attach as if someone had added it."""
    slot, judged = declared.slot, []
    declared.allow_defaults(present := list(slot.split(finding.reported.get(slot.property))))
    for difference in finding.differences:
        if not _adds(difference, slot):
            judged.append(difference)
            continue
        parts = [(part, list(slot.split([part.actual]))) for part in _entry_by_entry(difference)]
        if not any(declared.has(entry) for _, entries in parts for entry in entries):
            parts = [(difference, [])]
        for part, entries in parts:
            found = min(map(declared.has, entries), default=Match.NO)
            if found is Match.YES:
                judged.append(part.judged(Verdict.NOISE, *_ATTACHED))
            else:
                judged += _weighed(finding, part, found, declared, present)
    finding.differences = judged


def judge_grants(finding: Finding, live: Any, declared: Declared, siblings: Iterable[Finding]) -> None:
    """Compare what the owning service has with what stacks declare, where no result has shown it already."""
    slot, results = declared.slot, [each for each in siblings if each.is_current and each.reported]
    declared.allow_defaults(present := list(slot.split(live)))
    shown, expected = (_in_results(slot, finding, results, side) for side in ("reported", "declared"))
    for entry in present:
        if shown.isdisjoint(_forms(entry)) and (found := declared.has(entry)) is not Match.YES:
            steps = (slot.property, *entry.steps)
            added = Difference(steps, Change.ADDED, Verdict.REAL, *_UNDECLARED, None, entry.value)
            finding.differences += _weighed(finding, added, found, declared, present)
    there = {form for entry in present for form in _forms(entry)} | (expected - shown)
    for entry in declared.own:
        # A whole entry that cannot be worked out may be none at all.
        if (
            not is_marked(entry.value)
            and there.isdisjoint(_forms(entry))
            and not any(fits(entry, each) for each in present)
        ):
            steps = (slot.property, *entry.steps)
            finding.differences.append(
                Difference(steps, Change.REMOVED, Verdict.REAL, *_MISSING, entry.value)
            )
    if declared.failure:
        _note(finding, _failed_search(declared))


def _in_results(slot: Slot, holder: Finding, siblings: list[Finding], side: str) -> set[bytes]:
    """The entries on one side of the current results. Triage has given those their verdict."""
    entries = list(slot.split(getattr(holder, side).get(slot.property))) if holder.is_current else []
    name = short_name(holder.drift.physical_resource_id)
    for sibling in siblings:
        as_read = Declaration.of(sibling)._replace(properties=sibling.declared | getattr(sibling, side))
        entries += (entry for entry, sure in slot.attached(name, as_read) if sure is Match.YES)
    return {form for entry in entries for form in _forms(entry)}


def _forms(entry: Entry) -> Iterator[bytes]:
    return map(encoded, entry.forms)


def _weighed(
    finding: Finding, addition: Difference, found: Match, declared: Declared, present: list[Entry]
) -> list[Difference]:
    """An addition that no declaration surely accounts for: as it is, in doubt, or as a gap instead."""
    if found is Match.PERHAPS and declared.has_room_for([e for e in present if declared.has(e) is found]):
        _note(finding, Gap((declared.slot.property,), Cause.UNRESOLVED, _UNRESOLVED))
        return []
    if found:
        return [addition.judged(Verdict.UNVERIFIED, addition.rule, _UNCLEAR)]
    if declared.failure:
        _note(finding, gap := _failed_search(declared))
        reason = f"No stack that was read declares this. {gap.reason}"
        return [addition.judged(Verdict.UNVERIFIED, addition.rule, reason)]
    return [addition]


def _failed_search(declared: Declared) -> Gap:
    assert declared.failure
    return failed_call((declared.slot.property,), declared.failure, "The search of the account's stacks")


def _adds(difference: Difference, slot: Slot) -> bool:
    is_entry = difference.steps[:1] == (slot.property,) and len(difference.steps) <= 2
    return is_entry and difference.change is Change.ADDED and difference.verdict is Verdict.REAL


def _entry_by_entry(difference: Difference) -> Iterator[Difference]:
    if len(difference.steps) == 2 or not isinstance(difference.actual, list):
        yield difference
        return
    for entry in difference.actual:
        yield replace(difference, steps=(*difference.steps, label_of(entry) or NAMELESS), actual=entry)


def _note(finding: Finding, gap: Gap) -> None:
    if gap not in finding.gaps:
        finding.gaps.append(gap)
