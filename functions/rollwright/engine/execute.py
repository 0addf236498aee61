"""Carries out a plan that has been stored, under the lease, and stores what came of it."""

import logging
from copy import copy
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

from msgspec import Raw

from rollwright.engine.adapter import Reader, Writer
from rollwright.engine.deployment import Deployment
from rollwright.engine.lease import FOR_A_CALL, FOR_A_RECORD, FOR_AN_EFFECT, HeldLease
from rollwright.engine.outbox import Delivery
from rollwright.errors import BusyError, CloudError, RollwrightError
from rollwright.model.control import Control
from rollwright.model.effects import Advance, Applied, CleanUp, Effect, EffectResult, NotSent, Stop
from rollwright.model.operations import Kind, Refusal
from rollwright.model.phases import AT_REST
from rollwright.model.reasons import Decision
from rollwright.model.records import Records
from rollwright.planner.cleanup import is_unsettled
from rollwright.planner.outcomes import after_effect
from rollwright.planner.plan import Plan, is_stop_or_rollback
from rollwright.state.control import StoredState

# The seconds of the invocation that must be left, to begin an effect and to send a notice.
_FOR_AN_EFFECT, _FOR_A_NOTICE = 30, 5
_AFTER_A_FAULT = timedelta(seconds=20)

log = logging.getLogger(__name__)


@dataclass
class Execution:
    deployment: Deployment
    stored: StoredState
    plan: Plan
    lease: HeldLease
    faults: list[str] = field(default_factory=list)
    """Transient errors. The event is delivered again."""
    again: bool = False
    """There is reason to make another pass at once."""
    wake: timedelta | None = None
    """When to try a stop or a rollback again that has met a transient error."""
    _outcomes: list[tuple[Effect, EffectResult]] = field(default_factory=list)
    _restores: dict[str, Raw] = field(default_factory=dict)

    def run(self, reader: Reader) -> None:
        state, seconds_left = self.plan.state, self.deployment.seconds_left
        # Renewing the lease can bring in what a command has added since.
        planned = copy(self.stored.control.value)
        with reader.writing(state.records, self.lease.before_call) as writer:
            for effect in self.plan.effects:
                if seconds_left() > _FOR_AN_EFFECT and self.lease.lasts(FOR_AN_EFFECT):
                    self._attempt(writer, effect)
                else:
                    self._outcomes.append((effect, NotSent()))
                    self.again = True
            delivery = Delivery(self.deployment, self._has_time_to_tell)
            delivery.send_notices(planned)
        delivery.write_history(planned.journal, self._starts_not_sent())
        self.faults += delivery.faults
        self._save_records(writer.shared)
        self.stored.control.update(lambda latest: self._release(latest, delivery))

    def _has_time_to_tell(self) -> bool:
        has_time = self.deployment.seconds_left() > _FOR_A_NOTICE and self.lease.lasts(FOR_A_CALL)
        self.again |= not has_time
        return has_time

    def _attempt(self, writer: Writer, effect: Effect) -> None:
        try:
            self._outcomes.append((effect, self._carry_out(writer, effect)))
        except Exception as error:
            log.warning("%s: %s", effect.group, error, exc_info=not isinstance(error, RollwrightError))
            if isinstance(error, CloudError) and error.transient:
                self.faults.append(f"{effect.group}: {error}")
                self.wake = _AFTER_A_FAULT if is_stop_or_rollback(effect) else self.wake
                if isinstance(error, BusyError):
                    self._outcomes.append((effect, Refusal(str(error), error.since)))
            else:
                self._outcomes.append((effect, Refusal(str(error))))
                self.again |= isinstance(effect, Advance)

    def _carry_out(self, writer: Writer, effect: Effect) -> Applied:
        match effect:
            case Stop(key, operation):
                writer.stop(key, operation)
                # On a cloud that stops at once and raises no event for it, the way back should not wait.
                self.again = True
            case Advance(key, operation):
                token = writer.advance(key, operation)
                self.again |= operation.kind is Kind.RETAG
                log_decision(key, self.plan.decisions[key], operation.kind)
                return Applied(token)
            case CleanUp(key, only_spare=True):
                writer.publish_spare(key)
                self._restores[key] = self.plan.state.records.groups[key].restore
            case CleanUp(key, pin):
                self._restores[key] = writer.clean_up(key, self._busy, pin)
        return Applied()

    @cached_property
    def _busy(self) -> set[str]:
        view = self.plan.view
        return {group.key for group in view.groups.values() if is_unsettled(view, group)}

    def _starts_not_sent(self) -> set[str]:
        """The ids of their events."""
        unsent = {
            (effect.group, str(effect.operation.kind))
            for effect, outcome in self._outcomes
            if isinstance(outcome, NotSent) and isinstance(effect, Advance) and effect.is_start
        }
        return {event.id for event in self.plan.events if (event.group, event.event) in unsent}

    def _save_records(self, shared: dict[str, Raw]) -> None:
        """If that fails, the cleanups count as not done, and are repeated."""
        groups = dict(self.plan.state.records.groups)
        for key, restore in self._restores.items():
            groups[key] = copy(groups[key])
            groups[key].restore, groups[key].spare_due = restore, False
        records = Records(groups, shared)
        try:
            if records == self.plan.state.records:
                return
            if self.lease.lasts(FOR_A_RECORD):
                self.stored.records.save(records)
                return
        except CloudError as error:
            log.warning("%s", error)
        self._outcomes = [pair for pair in self._outcomes if not isinstance(pair[0], CleanUp)]

    def _release(self, latest: Control, delivery: Delivery) -> None:
        delivery.apply(latest, is_holder=self.lease.is_ours(latest))
        if not self.lease.is_ours(latest):
            # Another pass has taken over. It finds out from the cloud what this one did, as after a crash.
            return
        groups, now = dict(latest.groups), self.deployment.adapter.now()
        for effect, outcome in self._outcomes:
            groups[effect.group] = after_effect(groups.get(effect.group, AT_REST), effect, outcome, now)
        latest.groups = {key: state for key, state in groups.items() if state != AT_REST}
        self.again |= latest.again
        latest.lease, latest.again = None, False


def log_decision(key: str, decision: Decision, action: str) -> None:
    log.info(decision.detail, extra={"group": key, "action": action, "reason": decision.reason})
