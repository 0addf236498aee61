"""Rollwright's own state, as a snapshot keeps it: pauses, pins, quarantine, waves and each group's phase."""

from typing import Any

import msgspec
from msgspec.structs import replace

from rollwright.model.control import State
from rollwright.model.opaque import NOTHING
from rollwright.model.phases import Active, GroupState, UntilSettingsChange
from rollwright.model.records import Records
from rollwright.snapshot.hiding import Hider
from rollwright.snapshot.model import Json


def hidden_state(state: State, hider: Hider) -> Json:
    """It comes after the fleet is hidden, since the state's digests of tags have to match the copy's."""
    groups = {key: _group(group, hider) for key, group in state.control.groups.items()}
    control = replace(
        state.control, groups=groups, lease=None, again=False, outbox=[], overflow=[], claimed={}, journal=[]
    )
    control.pin_orders = {}
    # A cache has digests of user data, which the copy does not have.
    records = {key: replace(record, cache=NOTHING) for key, record in state.records.groups.items()}
    plain = msgspec.json.decode(msgspec.json.encode(State(control, Records(records, state.records.shared))))
    hidden: Json = _swapped(plain, hider.stored_digests)
    return hidden


def state_of(hidden: Json) -> State:
    return msgspec.json.decode(msgspec.json.encode(hidden), type=State)


def _group(group: GroupState, hider: Hider) -> GroupState:
    if isinstance(group.hold, UntilSettingsChange):
        # The group's settings in the copy then stand for those that it failed with.
        group = replace(group, hold=replace(group.hold, fingerprint=""))
    if isinstance(phase := group.phase, Active) and (change := phase.operation.tags):
        operation = replace(phase.operation, tags=replace(change, wanted=hider.tags(change.wanted)))
        group = replace(group, phase=replace(phase, operation=operation))
    return group


def _swapped(value: Any, swaps: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _swapped(item, swaps) for key, item in value.items()}
    if isinstance(value, list):
        return [_swapped(item, swaps) for item in value]
    return swaps.get(value, value) if isinstance(value, str) else value
