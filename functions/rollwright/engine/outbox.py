"""Sends the notices that wait, and writes the history. Neither holds up the other, and nothing is dropped."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count

from msgspec import Struct

from rollwright.engine.deployment import Deployment
from rollwright.errors import CloudError, RollwrightError
from rollwright.model.control import Control
from rollwright.model.events import Event
from rollwright.normalize.digest import digest
from rollwright.notices.notice import Notice
from rollwright.state import history
from rollwright.state.pages import open_page
from rollwright.state.store import overwrite

PAGE_SIZE = 100
"""When this many notices cannot be sent, they move to a page, so that the control record stays small."""
_KIND = "outbox"

log = logging.getLogger(__name__)


class _Page(Struct):
    notices: list[Notice] = []


def claims(stored: Control, now: datetime) -> dict[str, datetime]:
    """What a pass that is about to replace the stored control record must not send yet.

    A holder that has outlived its lease may have sent any notice that was waiting, and may still say so.
    """
    waiting = {*map(digest, stored.outbox), *stored.overflow}
    dead_by = stored.lease.dead_by if stored.lease else None
    until = {key: max(filter(None, (stored.claimed.get(key), dead_by, now))) for key in waiting}
    return {key: time for key, time in until.items() if time > now}


def has_something_to_deliver(control: Control) -> bool:
    return bool(control.journal or {*map(digest, control.outbox), *control.overflow} - control.claimed.keys())


@dataclass
class Delivery:
    """What has left the control record. It is a patch, since a command may have added to the record."""

    deployment: Deployment
    has_time: Callable[[], bool]
    faults: list[str] = field(default_factory=list)
    _sent: set[Notice] = field(default_factory=set)
    _paged: set[Notice] = field(default_factory=set)
    _raised: list[Notice] = field(default_factory=list)
    _logged: set[str] = field(default_factory=set)
    _overflow: list[str] = field(default_factory=list)
    _throttled: bool = False

    def send_notices(self, control: Control) -> None:
        self._overflow = [
            name for name in control.overflow if name in control.claimed or not self._empty_page(name)
        ]
        free = [notice for notice in control.outbox if digest(notice) not in control.claimed]
        unsent = self._send(free)
        self._sent = set(free).difference(unsent)
        while len(unsent) >= PAGE_SIZE and self.has_time() and self._add_page(unsent[:PAGE_SIZE]):
            self._paged.update(unsent[:PAGE_SIZE])
            del unsent[:PAGE_SIZE]

    def write_history(self, events: list[Event], void: set[str]) -> None:
        """`void` are the ids of events that turned out not to be so."""
        self._logged = void
        try:
            if events and self.has_time():
                history.append(
                    self.deployment.store, (e for e in events if e.id not in void), self._raised.append
                )
                self._logged = {event.id for event in events}
        except RollwrightError as error:
            self._report(error)

    def apply(self, control: Control, *, is_holder: bool) -> None:
        """It follows `send_notices`, which finds the pages that are left."""
        control.journal = [event for event in control.journal if event.id not in self._logged]
        gone = self._sent
        if is_holder:
            control.overflow, gone = self._overflow, gone | self._paged
        control.outbox = list(dict.fromkeys((*(n for n in control.outbox if n not in gone), *self._raised)))

    def _send(self, notices: list[Notice]) -> list[Notice]:
        """Returns those that are still to be sent."""
        unsent = []
        for notice in notices:
            if self._throttled or not self.has_time():
                unsent.append(notice)
                continue
            try:
                self.deployment.notify(notice)
            except CloudError as error:
                # A notice that is refused stays for a later pass, and holds up no other.
                self._report(error)
                self._throttled = error.transient
                unsent.append(notice)
        return unsent

    def _empty_page(self, name: str) -> bool:
        if self._throttled or not self.has_time():
            return False
        try:
            page = open_page(self.deployment.store, _KIND, name, _Page, self._raised.append)
            page.value.notices = self._send(page.value.notices)
            page.save()
        except RollwrightError as error:
            self._report(error)
            return False
        return not page.value.notices

    def _add_page(self, notices: list[Notice]) -> bool:
        store = self.deployment.store
        name = next(name for number in count() if (name := f"{number:04}") not in self._overflow)
        try:
            overwrite(store, _KIND, name, _Page(notices), store.get(_KIND, name))
        except CloudError as error:
            self._report(error)
            return False
        self._overflow.append(name)
        return True

    def _report(self, error: RollwrightError) -> None:
        log.warning("%s", error)
        self.faults.append(str(error))
