"""Whether an update has failed, and whose fault that is. weighing.py does the same for its instances.

An image is blamed only on evidence against it: its instances failed, or an alarm fired. Whatever else
stops an update holds the group, and the image goes on elsewhere.
"""

from datetime import UTC, datetime

from msgspec import structs

from rollwright.model.groups import InstanceState
from rollwright.model.health import GroupHealth, InstanceHealth
from rollwright.model.operations import Blame, Failure, Operation, Refusal
from rollwright.model.reasons import Action
from rollwright.model.updates import Cause, Problem, Schedule, UpdateState, UpdateStatus
from rollwright.planner.health import a_tenth, failed_checks, tally
from rollwright.planner.patience import PATIENCE, TO_PASS, deadline, wait_or_hold
from rollwright.policy.values import spoken

_AGAINST_THE_IMAGE = {Cause.ALARM: Blame.IMAGE, Cause.UNHEALTHY: Blame.SUSPECTED}
_EVER = datetime.min.replace(tzinfo=UTC)
"""An instance that an update launched counts as failed whenever it was ended for ill health."""


def state_of(status: UpdateStatus, operation: Operation, now: datetime) -> UpdateState:
    """The state to go by, now that waits have or have not run out. It is never NOT_LISTED or SETTLING."""
    if status.state is UpdateState.NOT_LISTED:
        return UpdateState.RUNNING if now - operation.created < PATIENCE else UpdateState.NOT_FOUND
    if status.state is UpdateState.SETTLING:
        overdue = status.schedule and now >= deadline(status.schedule)
        return UpdateState.ENDED if overdue else UpdateState.RUNNING
    if status.blocker and wait_or_hold(status.blocker, now).action is Action.HOLD:
        # Nothing has been changed yet, so a group that is held need not keep its slot.
        return UpdateState.NOT_FOUND
    return status.state


def judge_update(
    status: UpdateStatus, operation: Operation, of_instances: Failure | None, now: datetime
) -> Failure | None:
    """`of_instances` is the verdict on its new instances. A failure counts even while the update runs."""
    if final := next((problem for problem in status.problems if not problem.since), None):
        return _given_up(final, of_instances)
    if failure := of_instances or (
        status.new_instances and _no_fault_of_ours(status.new_instances, operation)
    ):
        return failure
    for problem in status.problems:
        if problem.since and now - problem.since >= TO_PASS[problem.cause]:
            return Failure(Blame.GROUP, problem.words)
    unfinished = status.state not in (UpdateState.ENDED, UpdateState.SETTLING, UpdateState.AT_STEP)
    if status.schedule and unfinished and now >= deadline(status.schedule):
        return _overdue(status, status.schedule, now)
    return None


def judge_refusal(refusal: Refusal, now: datetime) -> Failure | None:
    """A step that the cloud refuses is the group's failure, unless someone else's update may soon end."""
    return None if refusal.since and now - refusal.since < PATIENCE else Failure(Blame.GROUP, refusal.words)


def judge_leftovers(left: int) -> Failure:
    """Those instances may be from someone else's update, so their health says nothing of ours."""
    return Failure(Blame.GROUP, f"The update ended, but left {left} of the group's instances as they were")


def _given_up(problem: Problem, of_instances: Failure | None) -> Failure:
    if problem.cause is Cause.STOPPED_BY_OTHER:
        return Failure(Blame.PERSON, problem.words)
    if of_instances:
        return structs.replace(of_instances, detail=f"{of_instances.detail} {problem.words}")
    return Failure(_AGAINST_THE_IMAGE.get(problem.cause, Blame.GROUP), problem.words)


def _no_fault_of_ours(new: GroupHealth, operation: Operation) -> Failure | None:
    """New instances that do not serve, and say nothing of the image."""
    foreign = [instance for instance in new.instances if instance.foreign]
    if len((theirs := tally(foreign, new.time, _EVER)).failing) > a_tenth(len(new.instances)):
        return Failure(
            Blame.GROUP, failed_checks(theirs, len(foreign), "instances on someone else's template")
        )
    counted = tally(new.instances, new.time, extra_warmup=operation.extra_warmup)
    if len(counted.silent) > len(counted.serving) + a_tenth(counted.seen):
        words = next(signal.words for signal in counted.silent[0].signals if signal.words)
        return Failure(
            Blame.GROUP,
            f"{len(counted.silent)} of {counted.seen} new instances got no health check result. {words}",
        )
    return None


def _overdue(status: UpdateStatus, schedule: Schedule, now: datetime) -> Failure:
    def never_came_up(instance: InstanceHealth) -> bool:
        had_time = instance.launched and now - instance.launched >= schedule.batch_time
        return instance.state is InstanceState.STARTING and not instance.foreign and bool(had_time)

    new = status.new_instances.instances if status.new_instances else ()
    ready, took = len(tally(new, now).serving), spoken(now - schedule.started)
    detail = f"The update made no progress for {took}, and {ready} of {len(new)} new instances were healthy."
    return Failure(Blame.SUSPECTED if any(map(never_came_up, new)) else Blame.GROUP, detail)
