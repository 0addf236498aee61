"""What a trigger proposes, and the proposals that have passed their gates so far."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from msgspec import structs

from rollwright.model.evidence import Prepared
from rollwright.model.images import Images
from rollwright.model.operations import Kind, Operation, TagChange
from rollwright.model.reasons import Reason
from rollwright.model.trials import Suspicion
from rollwright.normalize.digest import digest
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView


@dataclass
class Proposal:
    group: GroupView
    operation: Operation
    detail: str
    """Why it starts, in a sentence."""
    waves: list[WaveView] = field(default_factory=list)
    """The waves that are still proving a release which it brings. Their approvals and canaries apply."""
    waits_for_an_image_until: datetime | None = None
    """For a refresh: until then, a coming image may replace the instances in its place."""
    prepared: Prepared | None = None
    """Set by the last gate."""
    second_try: Suspicion | None = None
    usual: float = 0
    ill: float = 0
    powers_off: bool = False
    """`usual`, `ill` and `powers_off` describe the group before the update. `Trial` explains them."""

    @property
    def proves(self) -> list[WaveView]:
        return self.group.would_prove(self.waves)


@dataclass
class Starts:
    """Nothing here has changed the fleet yet. It is thrown away if a wave promotes or an image fails."""

    groups: set[GroupView] = field(default_factory=set)
    """Those that would be changing, counting those that are already."""
    slots: Counter[str] = field(default_factory=Counter)
    """By channel: how many of those take one of the `max_parallel` slots."""
    admitted: list[Proposal] = field(default_factory=list)
    canaries: dict[WaveView, GroupView] = field(default_factory=dict)
    second_tries: dict[str, GroupView] = field(default_factory=dict)
    """By release."""
    waiting_to_go_back: set[GroupView] = field(default_factory=set)
    turned_away: int = 0
    """How many more groups get their preflight in the same round, since that many were refused."""

    def count(self, group: GroupView, operation: Operation) -> None:
        self.groups.add(group)
        self.slots[group.record.channel] += operation.kind is not Kind.RETAG

    def discount(self, group: GroupView, operation: Operation) -> None:
        self.groups.remove(group)
        self.slots[group.record.channel] -= operation.kind is not Kind.RETAG

    def stand_as_canary(self, group: GroupView, operation: Operation) -> None:
        """A group that goes back to an image which its wave has yet to prove is the only one to get it."""
        for wave in group.would_prove(group.waves) if operation.kind is Kind.ROLL_BACK else ():
            if wave.state.release in operation.releases and not wave.state.canary:
                self.canaries.setdefault(wave, group)

    def reserve(self, proposal: Proposal) -> None:
        self.count(proposal.group, proposal.operation)
        self.stand_as_canary(proposal.group, proposal.operation)
        self.canaries.update(dict.fromkeys(proposal.proves, proposal.group))
        if proposal.second_try:
            self.second_tries.update(dict.fromkeys(proposal.operation.releases, proposal.group))


def new_operation(
    view: View,
    group: GroupView,
    kind: Kind,
    reason: Reason,
    images: Images,
    before: Images | None = None,
    tags: TagChange | None = None,
    **fields: Any,
) -> Operation:
    """Its id is the same each time that the pass is planned, so that the answer to its preflight is found."""
    applies = "" if kind.changes_image else group.fingerprint
    operation = Operation("", kind, reason, view.now, images, before or {}, tags, applies, **fields)
    return structs.replace(operation, id=f"{view.seed}-{digest([group.key, operation])}")
