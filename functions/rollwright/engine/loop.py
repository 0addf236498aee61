"""The one loop: survey, plan, store the plan, and carry it out.

A pass that finds nothing new writes nothing. One that has work stores its operations and takes the lease
in a single write, so of two passes at once only one acts.
"""

import logging
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from msgspec import structs

from rollwright.engine import lease, outbox
from rollwright.engine.adapter import Reader
from rollwright.engine.additions import with_additions
from rollwright.engine.deployment import Deployment
from rollwright.engine.execute import Execution, log_decision
from rollwright.engine.reads import plan_with_evidence
from rollwright.events import Hint
from rollwright.model.control import Control
from rollwright.model.events import DETAIL_LIMIT, ROLLWRIGHT, Event
from rollwright.model.evidence import ReadFailed, Snapshot
from rollwright.model.phases import Active, GroupState, Soaking
from rollwright.model.reasons import Action
from rollwright.model.records import GroupRecord, Records
from rollwright.normalize.digest import digest
from rollwright.notices.notice import shorten
from rollwright.planner.cleanup import has_leftovers
from rollwright.planner.plan import Plan
from rollwright.planner.view import View
from rollwright.policy.model import Mode
from rollwright.state.control import StoredState
from rollwright.state.deployed import replace_policy
from rollwright.state.store import ConflictError

MAX_PASSES = 8
_FOR_A_PASS = 90
"""The seconds of the invocation that must be left to begin another pass."""
_AT_ONCE = timedelta(seconds=1)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    view: View | None
    """Of the last pass. None if another invocation holds the lease, and will look again."""
    faults: tuple[str, ...] = ()
    """Transient errors. The event is delivered again."""
    wake: timedelta | None = None
    """When to look again, sooner than the next sweep."""


class Surveyed(NamedTuple):
    """The stored state, and a survey that was made after it was read."""

    stored: StoredState
    reader: Reader


def survey(deployment: Deployment, hint: Hint, stored: StoredState | None = None) -> Surveyed:
    stored = stored or deployment.read_state()
    return Surveyed(stored, deployment.adapter.survey(stored.records.value, hint))


def dry_run(deployment: Deployment, stored: StoredState | None = None) -> Plan:
    """What a pass would do now. It only reads."""
    stored, reader = survey(deployment, Hint(), stored)
    return plan_with_evidence(deployment, stored.value, reader)


def reconcile(deployment: Deployment, hint: Hint, surveyed: Surveyed | None = None) -> Outcome:
    """The first pass goes by what was `surveyed`, if that is given, and lists nothing."""
    if surveyed and surveyed.stored.control.value.lease:
        # Its holder may have acted since the listing, and died.
        surveyed = None
    if deployment.policy.mode is Mode.OBSERVE and not deployment.starts_nothing:
        surveyed = surveyed or survey(deployment, Hint())
        if not any(map(_is_unfinished, surveyed.stored.control.value.groups.values())):
            planned = plan_with_evidence(deployment, surveyed.stored.value, surveyed.reader)
            if not any(map(has_leftovers, planned.view.groups.values())):
                return _observe(deployment, surveyed.stored, planned)
        return reconcile(replace(deployment, starts_nothing=True), Hint(), surveyed)
    last, wakes = Outcome(None), list[timedelta | None]()
    for _ in range(MAX_PASSES):
        try:
            (stored, reader), surveyed = surveyed or (deployment.read_state(), None), None
            if leased := lease.time_left(deployment, stored.control.value):
                stored.save_control(structs.replace(stored.control.value, again=True))
                # If its holder has died, nothing else would look before the next sweep.
                wakes.append(leased + _AT_ONCE)
                break
            reader = reader or survey(deployment, hint, stored).reader
            planned = plan_with_evidence(deployment, stored.value, reader, hint)
            hint = Hint(tagged=hint.tagged)
            if not planned.view.look_wider:
                last, again = _carry_out(deployment, stored, reader, planned)
                wakes += (planned.wake, last.wake)
                if not again:
                    break
        except ConflictError:
            log.debug("Another invocation wrote first. Looking again.")
        if deployment.seconds_left() < _FOR_A_PASS:
            wakes.append(_AT_ONCE)
            break
    else:
        wakes.append(_AT_ONCE)
    return Outcome(last.view, last.faults, min(filter(None, wakes), default=None))


def _carry_out(
    deployment: Deployment, stored: StoredState, reader: Reader, planned: Plan
) -> tuple[Outcome, bool]:
    """Also returns whether there is reason to look again at once."""
    control = _with_policy(deployment, planned.state.control, planned.view)
    control.outbox = with_additions(control.outbox, planned.view, reader)
    held = lease.HeldLease(deployment, stored.control, planned.view.seed)
    control.claimed = outbox.claims(stored.control.value, planned.view.now)
    has_work = planned.effects or outbox.has_something_to_deliver(control)
    stored.save_records(planned.state.records)
    term = held.term() if has_work else None
    stored.save_control(structs.replace(control, lease=term, again=False))
    execution = Execution(deployment, stored, planned, held, _faults(planned.view.snapshot))
    if term:
        held.stored(term)
        execution.run(reader)
    return Outcome(planned.view, tuple(execution.faults), execution.wake), execution.again


def _is_unfinished(state: GroupState) -> bool:
    """Rollwright has begun to change the group, and has yet to judge the result or to undo it."""
    phase = state.phase
    return (
        state.cleanup_due or isinstance(phase, Active) or (isinstance(phase, Soaking) and bool(phase.rolled))
    )


def _observe(deployment: Deployment, stored: StoredState, planned: Plan) -> Outcome:
    """`mode: observe` logs what it would do. It stores only the policy, and what shows a later change."""
    control = structs.replace(stored.control.value, ages_read=planned.state.control.ages_read)
    stored.save_control(_with_policy(deployment, control, planned.view))
    for key, decision in planned.decisions.items():
        if decision.action not in (Action.NONE, Action.WAIT):
            log_decision(key, decision, decision.action)
    with suppress(ConflictError):
        stored.save_records(_with_changes(stored.records.value, planned.state.records))
    return Outcome(planned.view, tuple(_faults(planned.view.snapshot)))


def _with_changes(stored: Records, planned: Records) -> Records:
    groups = {key: copy(record) for key, record in stored.groups.items()}
    for record in groups.values():
        record.tags = record.unapplied = record.oldest = None
    for key, seen in planned.groups.items():
        if seen.tags or seen.unapplied or seen.oldest:
            record = groups.setdefault(key, GroupRecord(seen.name, seen.scope))
            record.tags, record.unapplied, record.oldest = seen.tags, seen.unapplied, seen.oldest
    return Records(groups, stored.shared)


def _with_policy(deployment: Deployment, control: Control, view: View) -> Control:
    source = deployment.policy_source
    if control.policy == (identity := digest(source) if source else ""):
        return control
    change = shorten(replace_policy(deployment.store, source), DETAIL_LIMIT)
    event = Event(f"{view.seed}-", view.now, "policy", change, by=ROLLWRIGHT)
    return structs.replace(control, policy=identity, journal=[*control.journal, event])


def _faults(snapshot: Snapshot) -> list[str]:
    faults = [error.words for error in snapshot.unreachable.values() if error.transient]
    faults += (catalogue.problem for catalogue in snapshot.catalogues.values() if catalogue.transient)
    answers = snapshot.evidence.values()
    return faults + [
        answer.words for answer in answers if isinstance(answer, ReadFailed) and answer.transient
    ]
