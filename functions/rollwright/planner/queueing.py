"""The order in which groups are offered the `max_parallel` slots."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterator
from datetime import UTC, datetime

from rollwright.model.groups import InstanceState
from rollwright.planner.canary import canary_order
from rollwright.planner.group_view import GroupView
from rollwright.planner.proposals import Starts
from rollwright.planner.view import View

_NEVER = datetime.min.replace(tzinfo=UTC)

Standing = tuple[tuple[bool, ...], tuple[object, ...]]


def in_turn(view: View, groups: list[GroupView], starts: Starts) -> Iterator[GroupView]:
    """The most urgent first. Among equals, the channel with the fewest slots, or else the longest wait.

    `starts` is looked at anew for each group, since the one before may have taken a slot.
    """
    lines: dict[str, deque[GroupView]] = defaultdict(deque)
    standings = {group: standing(view, group) for group in groups}
    for group in sorted(groups, key=standings.__getitem__):
        lines[group.record.channel].append(group)

    def claim_of(channel: str) -> tuple[object, ...]:
        return claim(view, starts, channel, standings[lines[channel][0]])

    claims = sorted((claim_of(channel), channel) for channel in lines)
    while claims:
        channel = heapq.heappop(claims)[1]
        yield lines[channel].popleft()
        if lines[channel]:
            heapq.heappush(claims, (claim_of(channel), channel))


def standing(view: View, group: GroupView) -> Standing:
    """Orders the groups of one channel."""
    return _urgency(view, group), _place_in_channel(view, group)


def claim(view: View, starts: Starts, channel: str, first: Standing) -> tuple[object, ...]:
    """Orders the channels, each by the standing of its first group."""
    return first[0], starts.slots[channel], view.control.last_starts.get(channel, _NEVER), first[1]


def _urgency(view: View, group: GroupView) -> tuple[bool, ...]:
    """Rollbacks, those of ill groups first. Then expedited images, then second tries."""
    if group.releases.intersection(group.must_leave):
        is_ill = any(instance.state is InstanceState.UNHEALTHY for instance in group.listed.instances)
        return False, not is_ill, not (group.trial and group.trial.failing)
    is_expedited = any(view.is_expedited(group, [release.id]) for release in group.due.values())
    is_suspect = any(suspicion.group == group.key for suspicion in view.control.suspects.values())
    return True, not is_expedited, not is_suspect


def _place_in_channel(view: View, group: GroupView) -> tuple[datetime, int, tuple[object, ...]]:
    """The wave that has waited longest, and in it the best canary."""
    since = min((wave.state.since for wave in group.waves if wave.state.since), default=view.now)
    # A group that was not read may be the better canary, but is the worse choice for a free slot.
    unproven = any(not wave.state.proven and not wave.state.done for wave in group.waves)
    unread = (-1 if unproven else 1) if group.absent else 0
    return since, unread, canary_order(view, group)
