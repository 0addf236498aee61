"""Groups that are ill before anything has been done to them."""

from datetime import timedelta

from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.health import GroupHealth
from rollwright.model.images import releases_of
from rollwright.model.operations import Kind
from rollwright.model.reasons import Decision, Reason, hold
from rollwright.model.records import Illness
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import Tally, a_tenth, illness, new_and_old, tally
from rollwright.planner.proposals import Proposal, Starts
from rollwright.planner.view import View

_BECOMES_USUAL = timedelta(days=1)
_BEFORE_THE_UPDATE = timedelta(hours=1)
_WORSE = 0.1


def usual_share(view: View, group: GroupView) -> float:
    """Of a group that has been partly ill for a day: the share of its instances that fail."""
    known = group.record.illness
    return known.share if known and known.share < 1 and view.now - known.since >= _BECOMES_USUAL else 0


def it_is_healthy(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    """A gate. An unhealthy group cannot test an image, so it is held, unless the update may be the cure."""
    group, size = proposal.group, proposal.group.listed.size
    needs_it = group.releases & view.control.quarantine.keys() or group.key in view.control.pins
    read = ReadHealth(group.key, Priority.START, group.on_its_images_since(view.now - _BEFORE_THE_UPDATE))
    if isinstance(health := view.read(read, GroupHealth), Decision):
        return None if needs_it and health.reason is Reason.ERROR else health
    # An earlier try of the same image is not the group's state before the update.
    before = new_and_old(health, releases_of(proposal.operation.before))[0]
    powered_off = (each.powered_off for each in tally(before, health.time, read.since).failing)
    proposal.powers_off = any(powered_off) or bool(group.trial and group.trial.powers_off)
    share = note_illness(view, group, counted := tally(health.instances, health.time))

    problem = illness(health, counted, size, usual := usual_share(view, group))
    proposal.usual, proposal.ill = (usual, share) if problem else (share, 0)
    others = [each for each in health.instances if each.release not in proposal.operation.releases]
    if not tally(others, health.time).failing:
        # Only instances that are left from an earlier try of the image fail, and they are no control for it.
        proposal.ill = 0
    is_dead = bool(counted.failing) and not (counted.serving or health.alarms)
    if not problem or needs_it or (is_dead and _may_be_the_cure(view, proposal)):
        return None
    if health.alarms:
        return hold(Reason.ALARM, f"{problem} The update starts when the alarm is OK.")
    remedy = (
        "The update starts when the group is healthy, when it has been unhealthy for a day, or when you "
        "pin it to an image."
    )
    return hold(Reason.UNHEALTHY, f"{problem} {remedy}")


def note_illness(view: View, group: GroupView, counted: Tally) -> float:
    """Returns the share of the group that fails."""
    known, size = group.record.illness, group.listed.size
    share = min(1, len(counted.failing) / (size or 1)) if counted.serving else float(bool(counted.failing))
    if len(counted.failing) <= a_tenth(size):
        group.record.illness = None
    elif not known or share > known.share + _WORSE or (known.share == 1 > share):
        group.record.illness = Illness(view.now, share)
    return share


def _may_be_the_cure(view: View, proposal: Proposal) -> bool:
    """A roll may cure a group with no healthy instance, unless its image did not cure another group."""
    return proposal.operation.kind is Kind.ROLL and not view.inconclusive_on(proposal.operation.releases)
