"""What an update that has ended came to. Done means that healthy instances run the target."""

from msgspec import structs

from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.health import GroupHealth
from rollwright.model.images import releases_of
from rollwright.model.operations import Blame, Failure, Kind
from rollwright.model.phases import Verifying
from rollwright.model.reasons import Action, Decision, Reason, wait
from rollwright.planner.ages import read_ages
from rollwright.planner.blame import judge_leftovers
from rollwright.planner.closing import Conclusion
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import a_tenth, failed_checks, new_and_old, tally
from rollwright.planner.illness import usual_share
from rollwright.planner.patience import TO_BE_REPLACED, TO_VERIFY
from rollwright.planner.trials import judge_operation
from rollwright.planner.view import View

VERIFYING = wait(Reason.VERIFYING, "The update has ended, and its instances are not ready yet.")


def result_of(view: View, group: GroupView, phase: Verifying) -> Conclusion | Failure | Decision:
    """A decision says why that cannot be told yet."""
    operation, listed, late = phase.operation, group.listed, view.now - phase.since >= TO_VERIFY
    if operation.kind is Kind.RETAG or operation.in_place:
        return Conclusion.DONE
    if operation.launched_before:
        if isinstance(times := read_ages(view, group, Priority.UPDATE), Decision):
            return times
        left = sum(launched < operation.launched_before for launched in times.replaceable)
    elif operation.kind is Kind.REFRESH:
        same = group.fingerprint == operation.applies
        left = sum(instance.stale and not instance.spared for instance in listed.instances) if same else 0
    elif releases_of(group.launches) != releases_of(operation.images):
        return Conclusion.SUPERSEDED if late else VERIFYING
    else:
        left = listed.lacking(operation.images)
    if left:
        return judge_leftovers(left) if late else VERIFYING
    return _by_its_health(view, group, phase, late=late)


def _by_its_health(
    view: View, group: GroupView, phase: Verifying, *, late: bool
) -> Conclusion | Failure | Decision:
    """Judge the finished update by its instances' health. Alarms are left to the soak."""
    operation = phase.operation
    since = max(operation.created, phase.since - TO_BE_REPLACED)
    health = view.read(ReadHealth(group.key, Priority.UPDATE, since), GroupHealth)
    if operation.kind is Kind.ROLL_BACK and isinstance(health, Decision) and health.action is Action.HOLD:
        # A rollback still ends if a health check cannot be read.
        health = view.read(ReadHealth(group.key, Priority.UPDATE, since, thorough=False), GroupHealth)
    if isinstance(health, Decision):
        return health
    new, old = new_and_old(health, releases_of(operation.images))
    ours = structs.replace(health, instances=tuple(new), alarms=())
    if failure := judge_operation(view, group, operation, ours, old):
        return failure
    counted = tally(new, health.time, since, extra_warmup=operation.extra_warmup)
    present = group.instances_on(releases_of(operation.images))
    is_whole = counted.down <= a_tenth(present) + round(usual_share(view, group) * present)
    if (counted.serving and is_whole) or not group.listed.size or not present:
        return Conclusion.DONE
    # Instances get the time that their owner allows. But a failed instance's replacement gets that time
    # anew, which could go on for ever.
    if not late or (counted.undecided and not counted.failing):
        return VERIFYING
    if not counted.failing and counted.silent:
        return Failure(
            Blame.GROUP, f"The update ended, but {len(counted.silent)} instances got no health check result"
        )
    words = failed_checks(counted, present) if counted.failing else "No instance is healthy."
    return Failure(Blame.SUSPECTED, f"The update ended, but the group is not healthy. {words}")
