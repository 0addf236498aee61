"""The fleet that a forecast starts from: a copy of the planned one, in which nothing waits for people."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import structs

from rollwright.model.evidence import CalendarState, Evidence, Priority, ReadCalendar
from rollwright.model.groups import Group
from rollwright.model.images import Catalogue
from rollwright.model.reasons import Action, Reason
from rollwright.planner.group_view import GroupView
from rollwright.planner.inventory import take_inventory
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView

_OPEN = CalendarState(is_open=True)
_OF_ONE_IMAGE = (Reason.NO_PROOF, Reason.TOO_SEVERE, Reason.NEEDS_SCAN)
"""These holds say nothing of the next image."""


def working_copy(planned: View) -> View:
    """Every image is in every Region, others' updates are over, and a calendar that was not read is open."""
    snapshot = structs.replace(
        planned.snapshot,
        groups=tuple(_unhindered(group) for group in planned.groups.values() if not group.absent),
        evidence={key: planned.snapshot.evidence.get(key, _OPEN) for key in _calendar_keys(planned)},
    )
    view = take_inventory(snapshot, planned.state(), planned.policy, planned.seed)
    everywhere = {id(listed): _everywhere(listed) for listed in view.catalogues.values()}
    for wave in view.waves:
        wave.catalogue = everywhere[id(wave.catalogue)]
    for key, group in view.groups.items():
        group.percent = planned.groups[key].percent if key in planned.groups else None
    return view


def is_out_of_play(group: GroupView) -> bool:
    """Whether the forecast leaves the group out. Not for a stored hold, which a newer image may lift."""
    decision = group.decision
    if group.absent or group.must_leave:
        return True
    if group.hold or group.operation:
        return False
    is_held = decision and decision.action is Action.HOLD and decision.reason not in _OF_ONE_IMAGE
    # A closed window hides a hold, and does not end it.
    return bool(is_held or (group.stall and not group.stall.waits))


def was_read(planned: View, calendar: str) -> bool:
    return _key(calendar) in planned.snapshot.evidence


def ends_of_stops(view: View) -> Iterator[datetime]:
    """When a pause or a freeze ends, or a calendar changes."""
    yield from (pause.until for pause in view.control.pauses.values() if pause.until)
    yield from (freeze.end.ends for freeze in view.policy.freezes if freeze.end)
    for state in view.snapshot.evidence.values():
        if isinstance(state, CalendarState) and state.changes:
            yield state.changes


def comings_of_age(view: View, wave: WaveView) -> Iterator[datetime]:
    """When the images of a first wave reach `min_age`."""
    if not wave.earlier and (least := view.policy.channel(wave.channel).min_age):
        dates = (release.images[0].created for release in wave.catalogue.releases)
        yield from (created + least for created in dates if created)


def turn_calendars(view: View) -> None:
    """A calendar tells only of its next change, so it stays as it is after that."""
    evidence: dict[str, Evidence] = view.snapshot.evidence
    for key, state in evidence.items():
        if isinstance(state, CalendarState) and state.changes and state.changes <= view.now:
            evidence[key] = CalendarState(not state.is_open)


def _calendar_keys(view: View) -> list[str]:
    return [_key(freeze.calendar) for freeze in view.policy.freezes if freeze.calendar]


def _key(calendar: str) -> str:
    return ReadCalendar("", Priority.START, calendar).key


def _unhindered(group: GroupView) -> Group:
    blocker = group.listed.blocker
    passes = blocker and (blocker.since or group.operation)
    return structs.replace(group.listed, region="", blocker=None if passes else blocker)


def _everywhere(catalogue: Catalogue) -> Catalogue:
    releases = (
        structs.replace(release, images=(structs.replace(release.images[0], region=""),))
        for release in catalogue.releases
    )
    return structs.replace(catalogue, releases=tuple(releases))
