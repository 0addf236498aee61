"""The one judge: whether an update or a soak has failed, and whose fault that is.

An image is blamed only on evidence against it: its instances failed, or an alarm fired. Whatever else
stops an update holds the group, and the image goes on elsewhere.
"""

from datetime import UTC, datetime

from rollwright.model.groups import InstanceState
from rollwright.model.health import GroupHealth, InstanceHealth
from rollwright.model.operations import Blame, Failure, Kind, Operation, Refusal
from rollwright.model.reasons import Action
from rollwright.model.updates import Cause, Problem, Schedule, UpdateState, UpdateStatus
from rollwright.planner.health import by_chance, firing_alarm, health_failure, tally, too_many_failing
from rollwright.planner.patience import PATIENCE, TO_PASS, deadline, wait_or_hold
from rollwright.policy.values import spoken

_AGAINST_THE_IMAGE = (Cause.ALARM, Cause.UNHEALTHY)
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


def judge_update(status: UpdateStatus, kind: Kind, now: datetime) -> Failure | None:
    """It gives a failure as soon as the facts show one, even while the update runs."""
    if final := next((problem for problem in status.problems if not problem.since), None):
        return _given_up(final, status.new_instances)
    # A way back is not given up early on a cloud that gives it up by itself: there is nothing better to try.
    new = status.new_instances if kind is not Kind.ROLL_BACK or status.schedule else None
    if new and (failure := _failing_instances(status, new)):
        return failure
    for problem in status.problems:
        if problem.since and now - problem.since >= TO_PASS[problem.cause]:
            return Failure(Blame.GROUP, problem.words)
    unfinished = status.state not in (UpdateState.ENDED, UpdateState.SETTLING)
    if status.schedule and unfinished and now >= deadline(status.schedule):
        return _overdue(status, status.schedule, now)
    return None


def judge_refusal(refusal: Refusal, now: datetime) -> Failure | None:
    """A step that the cloud refuses is the group's failure, unless someone else's update may soon end."""
    return None if refusal.since and now - refusal.since < PATIENCE else Failure(Blame.GROUP, refusal.words)


def judge_leftovers(left: int) -> Failure:
    """Those instances may be from someone else's update, so their health says nothing of ours."""
    return Failure(Blame.GROUP, f"The update ended, but left {left} of its instances as they were")


def judge_result(health: GroupHealth, size: int, *, out_of_time: bool) -> Failure | None:
    """Of an update that has ended with every instance on the target. An alarm is left to the soak."""
    counted = tally(health.instances, health.time)
    if problem := too_many_failing(counted, size, by_chance(size)):
        return Failure(Blame.IMAGE, problem)
    if out_of_time and size and not counted.serving:
        return Failure(Blame.IMAGE, "The update ended, but no instance is healthy")
    return None


def judge_soak(health: GroupHealth, size: int, since: datetime, *, is_over: bool) -> Failure | None:
    problem = health_failure(health, tally(health.instances, health.time, since), size, lenient=is_over)
    return (
        Failure(Blame.IMAGE, f"{'After' if is_over else 'During'} the soak: {problem}") if problem else None
    )


def _given_up(problem: Problem, new: GroupHealth | None) -> Failure:
    if problem.cause is Cause.STOPPED_BY_OTHER:
        return Failure(Blame.PERSON, problem.words)
    cause = tally(new.instances, new.time, _EVER).cause if new else ""
    if cause or problem.cause in _AGAINST_THE_IMAGE:
        return Failure(Blame.IMAGE, f"{problem.words} {cause}".strip())
    return Failure(Blame.GROUP, problem.words)


def _failing_instances(status: UpdateStatus, new: GroupHealth) -> Failure | None:
    """More than one in ten of the instances that the update has launched, whatever the group's size."""
    if alarm := firing_alarm(new):
        return Failure(Blame.IMAGE, alarm)
    ours = [instance for instance in new.instances if not instance.foreign]
    # An instance from someone else's template may fail for what they changed.
    for instances, blame in ((ours, Blame.IMAGE), (list(new.instances), Blame.GROUP)):
        counted = tally(instances, new.time, _EVER)
        # A group that is large enough to lose one by chance may lose it early, if the image works in another.
        early = min(1, by_chance(status.group.size), counted.serving)
        allowed = max(by_chance(len(instances)), early) + status.tries_again
        if problem := too_many_failing(counted, len(instances), allowed, "new instances"):
            return Failure(blame, problem)
    return None


def _overdue(status: UpdateStatus, schedule: Schedule, now: datetime) -> Failure:
    def never_came_up(instance: InstanceHealth) -> bool:
        had_time = instance.launched and now - instance.launched >= schedule.batch_time
        return instance.state is InstanceState.STARTING and not instance.foreign and bool(had_time)

    new = status.new_instances.instances if status.new_instances else ()
    ready, took = tally(new, now).serving, spoken(now - schedule.started)
    detail = f"After {took}, {ready} of {len(new)} new instances were healthy."
    return Failure(Blame.IMAGE if any(map(never_came_up, new)) else Blame.GROUP, detail)
