"""When a group's window and the policy's dated freezes let an update start."""

from datetime import datetime, timedelta
from typing import NamedTuple

from rollwright.planner.freezes import freezes_over
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View


class Span(NamedTuple):
    start: datetime
    end: datetime

    @property
    def length(self) -> timedelta:
        return self.end - self.start


def frozen_spans(view: View, group: GroupView) -> list[Span]:
    """A calendar's closures are not known in advance, so they are left out."""
    freezes = freezes_over(view, group) if view.policy.freezes else []
    return [Span(freeze.start.begins, freeze.end.ends) for freeze in freezes if freeze.start and freeze.end]


def open_spans(view: View, group: GroupView, start: datetime, end: datetime) -> list[Span]:
    """Between these two times, in order."""
    window = view.wave_policy(group).window
    spans = [Span(*each) for each in window.between(start, end)] if window else [Span(start, end)]
    for frozen in frozen_spans(view, group):
        parts = ((Span(a, min(b, frozen.start)), Span(max(a, frozen.end), b)) for a, b in spans)
        spans = [part for pair in parts for part in pair if part.start < part.end]
    return [span for span in spans if span.start < span.end]


def why_closed(view: View, group: GroupView, until: datetime) -> str:
    """For a group that has no open time left before `until`: the freeze or the window, in a sentence."""
    for freeze in freezes_over(view, group):
        if freeze.start and freeze.start.begins < until:
            return f"The group is frozen {freeze}."
    return f"The window of the group's wave, {view.wave_policy(group).window}, does not open in time."
