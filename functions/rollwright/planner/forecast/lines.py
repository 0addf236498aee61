"""The groups that wait for an image, in lines that the gates treat alike.

Only the group at the head of a line is taken through the gates. If it has to wait, so has the whole line.
"""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from rollwright.model.reasons import Decision, Reason
from rollwright.planner.group_view import GroupView
from rollwright.planner.proposals import Starts
from rollwright.planner.queueing import Standing, claim, standing
from rollwright.planner.view import View


@dataclass(eq=False)
class Line:
    channel: str
    quorum: str
    """The `one_at_a_time` name of its groups."""
    waits_for: Decision | None = None
    """Set while the line sleeps."""
    groups: list[tuple[Standing, int, GroupView]] = field(default_factory=list)


class Lines:
    """A line's groups, a channel's lines and the channels are each a heap, so that no step looks at them all.

    An entry stays in its heap when it is out of date. It counts only while it has its owner's latest ticket.
    """

    def __init__(self, view: View, starts: Starts) -> None:
        self._view, self._starts, self._numbers = view, starts, count()
        self._tickets: dict[GroupView | Line | str, int] = {}
        self._by_kind: dict[Hashable, Line] = {}
        self._of_group: dict[GroupView, Line] = {}
        self._asleep: dict[tuple[str, str], set[Line]] = defaultdict(set)
        self._awake: dict[str, list[tuple[Standing, int, Line]]] = defaultdict(list)
        self._channels: list[tuple[tuple[object, ...], int, str]] = []
        self._changed: dict[Line, None] = {}
        self._reordered: dict[str, None] = {}

    def line_of(self, group: GroupView) -> Line | None:
        return self._of_group.get(group)

    def join(self, group: GroupView) -> None:
        quorum, own_pin = (
            group.record.one_at_a_time,
            group.key if group.key in self._view.control.pins else "",
        )
        waves = tuple((wave, wave in group.due, group.can_prove(wave)) for wave in group.waves)
        line = self._by_kind.setdefault((waves, quorum, own_pin), Line(group.record.channel, quorum))
        self._of_group[group] = line
        self._push(line.groups, standing(self._view, group), group)
        self.wake(line)

    def leave(self, group: GroupView) -> None:
        if line := self._of_group.pop(group, None):
            del self._tickets[group]
            self._changed[line] = None

    def reorder(self, channel: str) -> None:
        """The channel has taken a slot, or given one back."""
        self._reordered[channel] = None

    def next_in_turn(self) -> GroupView | None:
        while self._changed:
            line = self._changed.popitem()[0]
            self._tickets.pop(line, None)
            self.reorder(line.channel)
            if not line.waits_for and self._has_a_head(line.groups):
                self._push(self._awake[line.channel], line.groups[0][0], line)
        while self._reordered:
            channel = self._reordered.popitem()[0]
            self._tickets.pop(channel, None)
            if self._has_a_head(lines := self._awake[channel]):
                self._push(self._channels, claim(self._view, self._starts, channel, lines[0][0]), channel)
        if not self._has_a_head(self._channels):
            return None
        return self._awake[self._channels[0][2]][0][2].groups[0][2]

    def sleep(self, line: Line, decision: Decision) -> None:
        line.waits_for, self._changed[line] = decision, None
        self._asleep[_alarm(line)].add(line)

    def wake(self, line: Line) -> None:
        self._asleep[_alarm(line)].discard(line)
        line.waits_for, self._changed[line] = None, None

    def wake_channel(self, channel: str) -> None:
        self._wake_each(self._asleep["channel", channel])

    def wake_quorum(self, name: str) -> None:
        self._wake_each(self._asleep["quorum", name])

    def wake_all(self) -> None:
        self._wake_each(line for lines in self._asleep.values() for line in lines)

    def _wake_each(self, lines: Iterable[Line]) -> None:
        for line in list(lines):
            self.wake(line)

    def _push(self, heap: list[Any], order: object, owner: GroupView | Line | str) -> None:
        self._tickets[owner] = next(self._numbers)
        heapq.heappush(heap, (order, self._tickets[owner], owner))

    def _has_a_head(self, heap: list[Any]) -> bool:
        while heap and self._tickets.get(heap[0][2]) != heap[0][1]:
            heapq.heappop(heap)
        return bool(heap)


def _alarm(line: Line) -> tuple[str, str]:
    """The channel or the `one_at_a_time` name in which a change can end the line's wait."""
    is_for_a_peer = line.waits_for and line.waits_for.reason is Reason.ONE_AT_A_TIME
    return ("quorum", line.quorum) if is_for_a_peer else ("channel", line.channel)
