"""Stores the control record, together with the groups' records that have to be written before it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import Any

from rollwright.model.control import EVERYTHING, Control, Pause, State
from rollwright.model.events import ROLLWRIGHT
from rollwright.model.records import Records
from rollwright.notices.notice import Notice
from rollwright.state.records import StoredRecords, read_as_json
from rollwright.state.store import ConflictError, DamagedError, Document, Store

_KIND = _NAME = "control"


def read_control(store: Store) -> Document[Control]:
    def upgrade(old: dict[str, Any]) -> dict[str, Any]:
        from rollwright.state.migrate import upgrade_control

        return upgrade_control(old, read_as_json(store))

    with _saying_that_nothing_can_start():
        return Document.read(store, _KIND, _NAME, Control, upgrade)


class StoredState:
    """The state as it was read or last saved. The groups' records are read only when they are wanted."""

    def __init__(self, store: Store, cloud: str, now: Callable[[], datetime]) -> None:
        self._store, self.control = store, read_control(store)
        # Records of `mode: observe` have no images, and format 1 stored them without a control record.
        if not self.control.exists and any(record.runs for record in self.records.value.groups.values()):
            if store.get(_KIND, _NAME):
                raise ConflictError(_KIND, _NAME)
            self.control.value = _paused_replacement(store, cloud, now())

    @cached_property
    def records(self) -> StoredRecords:
        with _saying_that_nothing_can_start():
            return StoredRecords(self._store)

    @property
    def value(self) -> State:
        return State(self.control.value, self.records.value)

    def save_records(self, records: Records) -> None:
        """Like `save_control`, it raises ConflictError if another invocation has written since the read."""
        if records != self.records.value:
            if not self.control.is_current:
                # Records must never exist without it, nor drop the fields of format 1 before it has them.
                self.control.save(even_if_unchanged=True)
            self.records.save(records)

    def save_control(self, control: Control) -> None:
        self.control.value = control
        # Each read of format 1 reads the groups' records once more, so even a settled fleet is upgraded.
        self.control.save(even_if_unchanged=self.control.exists and not self.control.is_current)


def _paused_replacement(store: Store, cloud: str, now: datetime) -> Control:
    """Without its quarantine, the next pass would roll out an image that has failed. So it is paused."""
    body = (
        f"Groups have records, but {store.locate(_KIND, _NAME)} is missing. It held the quarantine, the "
        "pauses, the pins and the updates under way. So Rollwright has paused everything, and starts "
        f"nothing. {store.way_to_restore(_KIND, _NAME)} Or, to start afresh: withdraw every image that was "
        "quarantined, set the pins and pauses again, and resume."
    )
    commands = tuple(f"rollwright {verb} --cloud {cloud}" for verb in ("status", "resume"))
    reason = "its control record is lost: restore it, or withdraw every bad image before you resume"
    return Control(
        pauses={EVERYTHING: Pause(now, ROLLWRIGHT, reason)},
        outbox=[Notice("damaged", "The control record is lost, and everything is paused", body, commands)],
    )


@contextmanager
def _saying_that_nothing_can_start() -> Iterator[None]:
    try:
        yield
    except DamagedError as error:
        error.args = (f"{error} Until then nothing can start, and no update is judged.",)
        raise
