"""Groups, updates and accounts that get no further, and when people hear of them."""

from datetime import timedelta

from msgspec import structs

from rollwright.model.effects import Stop
from rollwright.model.phases import Stall, Starting, Stopping, Updating, Verifying
from rollwright.model.reasons import Action, Decision, Reason
from rollwright.model.updates import UpdateStatus
from rollwright.notices.notice import shorten
from rollwright.notices.suggestions import joined
from rollwright.planner.announcements import tell_of_groups
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import BEFORE_A_NOTICE, ENDS_BY_ITSELF
from rollwright.planner.relation import is_behind
from rollwright.planner.view import View
from rollwright.policy.moments import in_utc
from rollwright.policy.values import spoken

# People were told when these began, or caused them.
_KNOWN = {Reason.IMAGE_FAILED, Reason.ROLLED_BACK, Reason.CANCELLED, Reason.NO_PROOF, Reason.UNREACHABLE}
_KNOWN |= {Reason.INCONCLUSIVE, Reason.FAILING, Reason.TOO_SEVERE, Reason.NEEDS_SCAN}
_MAY_NEVER_END = {Reason.FOREIGN_UPDATE, Reason.ERROR, Reason.PEER_UNWELL}
_PROGRESS_NOTED_EVERY = timedelta(hours=1)
"""Noting each percent would cost a write in every pass."""
_QUOTED = 300


def watch_progress(
    view: View,
    group: GroupView,
    phase: Starting | Updating | Verifying | Stopping,
    status: UpdateStatus,
    decision: Decision,
) -> Decision:
    """The decision for an update that goes on. If it has long stood still, that is added, and told once."""
    still = view.now - phase.since
    if still < _PROGRESS_NOTED_EVERY:
        return decision
    if status.percent != phase.percent:
        group.move(structs.replace(phase, since=view.now, percent=status.percent, told=False))
        return decision
    if still < BEFORE_A_NOTICE + status.longest_pause:
        return decision
    remedy = "Look at the update in the cloud's console, and fix or cancel it there."
    stuck = f"The update has made no progress since {in_utc(phase.since)}. {remedy}"
    if not phase.told:
        group.move(structs.replace(phase, told=True))
        view.note("stuck", stuck, group, phase.operation)
        title = f"The {phase.operation.kind} of {view.name(group)} has made no progress for {spoken(still)}"
        view.tell("held", title, f"{decision.detail}\n\n{remedy}", view.command("status", group), about=group)
    return decision._replace(detail=f"{decision.detail} {stuck}")


def tell_of_refusals(view: View) -> None:
    """Calls that the cloud refuses, and that no failure would bring to a person: stops and cleanups."""
    new = []
    for group in view.groups.values():
        if not (refusal := group.refusal) or not group.decision:
            continue
        is_stop = isinstance(group.effect, Stop)
        if is_stop or (group.effect and not group.operation):
            what = (
                "The group's failed update could not be stopped"
                if is_stop
                else "Rollwright could not clean up the group's settings, templates or published image"
            )
            why = (
                f"{what}: {shorten(refusal.words, _QUOTED).rstrip('. ')}. Fix the cause; each sweep tries "
                "again."
            )
            group.decision = group.decision._replace(detail=joined(group.decision.detail, why))
            new += [] if refusal.told else [group]
            group.refusal = structs.replace(refusal, told=True)
        elif not (group.operation or group.cleanup_due or group.absent):
            group.refusal = None
    what = "a call that the cloud refuses"
    tell_of_groups(view, "failed", new, f"needs {what}", f"need {what}")


def tell_of_holds(view: View) -> None:
    overdue, stranded = [], []
    for group in view.groups.values():
        decision = group.decision
        assert decision
        waits = decision.action is Action.WAIT
        if not _is_stalled(view, group, decision):
            # A closed window or a failed call hides a hold, and does not end it.
            hidden = group.stall and (group.absent or (waits and not group.stall.waits))
            # Nor does another hold end a contest, which people have been told of.
            is_contested = group.stall and group.stall.urgent == Reason.CONTESTED
            hidden = hidden or (is_contested and decision.action is Action.HOLD)
            group.stall = group.stall if hidden and not group.operation else None
            continue
        stall = group.stall or Stall(view.now, waits=waits)
        told, urgent = True, stall.urgent
        if decision.reason is Reason.CONTESTED and urgent != decision.reason:
            urgent = decision.reason
            view.note("contested", decision.detail, group)
            title = f"Someone put an older image back on {view.name(group)}"
            view.tell("contested", title, decision.detail, view.command("retry", group), about=group)
        elif group.must_leave and not (waits or urgent):
            urgent = decision.reason
            stranded.append(group)
        elif group.must_leave and not waits and urgent in ENDS_BY_ITSELF and urgent != decision.reason:
            # People have been told already, but the new obstacle may be one that lasts.
            urgent = decision.reason
        elif not stall.told and view.now - stall.since >= BEFORE_A_NOTICE:
            overdue.append(group)
        else:
            told = stall.told
        group.stall = Stall(stall.since, told, stall.waits and waits, urgent)
    for groups, what in (
        (stranded, "no way to roll back from a bad image"),
        (overdue, f"been held for {spoken(BEFORE_A_NOTICE)}"),
    ):
        tell_of_groups(view, "held", groups, f"has {what}", f"have {what}")


def tell_of_outages(view: View) -> None:
    snapshot, control = view.snapshot, view.control
    lasting = {*snapshot.unreachable, *snapshot.skipped}
    control.outages = {scope: outage for scope, outage in control.outages.items() if scope in lasting}
    for scope, error in snapshot.unreachable.items():
        outage = control.outages[scope]
        if not outage.told and (not error.transient or view.now - outage.since >= BEFORE_A_NOTICE):
            control.outages[scope] = structs.replace(outage, told=True)
            view.tell("unreachable", f"{scope} cannot be read", error.words, view.command("status"))


def _is_stalled(view: View, group: GroupView, decision: Decision) -> bool:
    if group.absent:
        return False
    if decision.action is Action.WAIT:
        return decision.reason in _MAY_NEVER_END or group.waits_for_a_remedy
    if decision.reason is Reason.PAUSED:
        # A paused group needs a notice only if it is behind its wave.
        return any(is_behind(view, group, wave.release) for wave in group.waves)
    return decision.action is Action.HOLD and decision.reason not in _KNOWN
