"""The entries that stacks declare for one property of one resource."""

from collections.abc import Callable, Iterable

from rollwright.drift.attachments.entries import Entry
from rollwright.drift.attachments.slots import Slot
from rollwright.drift.declarations import Declaration, Match, is_marked, match, short_name
from rollwright.errors import CloudError
from rollwright.normalize.arns import Arn
from rollwright.normalize.digest import encoded

Search = Callable[[Slot, str], Iterable[Iterable[Declaration]]]
"""What may be attached to the holder of this name, in rounds that cost more each, its own stack first."""


class Declared:
    """It reads only as many rounds as it must."""

    def __init__(self, slot: Slot, holder: Declaration, stack: Arn | None, search: Search) -> None:
        self.slot, self._name = slot, short_name(holder.physical_id)
        self._defaults = list(slot.split(slot.usual(holder, stack))) if stack else []
        self.failure: CloudError | None = None
        """Why a round could not be read. What has not matched may then be declared after all."""
        self._entries: list[tuple[Entry, Match]] = []
        self._loose: list[tuple[Entry, Match]] = []
        self._exact: set[bytes] = set()
        self._rounds = iter(search(slot, self._name))
        self._add((entry, Match.YES) for entry in slot.split(holder.properties.get(slot.property)))
        self._widen()
        self.own = [entry for entry, sure in self._entries if sure is Match.YES]
        """What the holder's own stack surely declares for it."""

    def allow_defaults(self, present: list[Entry]) -> None:
        """The service's own entries, such as egress to anywhere, go when any stack declares one instead."""
        if self.own or not (defaults := {encoded(form) for entry in self._defaults for form in entry.forms}):
            return
        others = (entry for entry in present if defaults.isdisjoint(map(encoded, entry.forms)))
        if not any(self.has(entry) is Match.YES for entry in others):
            self._add((entry, Match.YES) for entry in self._defaults)

    def has(self, entry: Entry) -> Match:
        while self._exact.isdisjoint(map(encoded, entry.forms)):
            if not self._widen():
                return max((min(sure, fits(loose, entry)) for loose, sure in self._loose), default=Match.NO)
        return Match.YES

    def has_room_for(self, entries: list[Entry]) -> bool:
        """Whether enough partly unknown declarations fit these entries. One cannot account for two."""
        return sum(any(fits(loose, each) for each in entries) for loose, _ in self._loose) >= len(entries)

    def _widen(self) -> bool:
        try:
            declarations = next(self._rounds, None)
        except CloudError as error:
            self.failure, declarations = error, None
        for declaration in declarations or ():
            self._add(self.slot.attached(self._name, declaration))
        return declarations is not None

    def _add(self, entries: Iterable[tuple[Entry, Match]]) -> None:
        for entry, sure in entries:
            self._entries.append((entry, sure))
            forms = [encoded(form) for form in entry.forms]
            if sure is Match.YES:
                self._exact.update(forms)
            is_loose = sure is not Match.YES or any(is_marked(form.decode()) for form in forms)
            # The holder's own stack comes again in the round of its Region.
            if is_loose and (entry, sure) not in self._loose:
                self._loose.append((entry, sure))


def fits(declared: Entry, found: Entry) -> Match:
    return max((match(one, other) for one in declared.forms for other in found.forms), default=Match.NO)
