"""How long Rollwright waits for things, on any cloud."""

from datetime import datetime, timedelta

from rollwright.model.reasons import Blocker, Decision, Reason, hold, wait
from rollwright.model.updates import Cause, Schedule

LAG = timedelta(seconds=60)
"""How far behind the truth a cloud's answer may be."""
SOON = timedelta(seconds=20)
"""Between two looks at an update that has to be watched closely."""
ENDS_BY_ITSELF = (Reason.FOREIGN_UPDATE, Reason.STACK_BUSY)
"""Someone else's work on the group, which may even be a stale reading of Rollwright's own."""
PATIENCE = timedelta(hours=1)
"""How long a wave waits for an unreachable group, a missing copy or someone else's update."""
TO_VERIFY = timedelta(minutes=10)
"""After an update has ended, for its instances to run the target and be healthy."""
TO_ANSWER = timedelta(minutes=5)
"""For a health signal whose reads are throttled or time out, while an update goes on unjudged."""
TO_RESTART = timedelta(minutes=5)
"""For an instance that restarts while it sets itself up, and so fails its status checks for a moment."""
TO_BE_REPLACED = timedelta(minutes=10)
"""For the cloud to replace an instance that has failed, or for the instance to recover."""
FOR_A_SLOW_START = timedelta(minutes=10)
"""Beyond its warm-up, before an instance that a load balancer refuses can condemn its image."""
TO_OUTLAST = timedelta(minutes=5)
"""Beyond the time that a failure took to show, before an instance counts as having got past it."""
FOR_A_CHECK = timedelta(hours=1)
"""Beyond the canary's soak, before a wave that waits for an outside check may take a newer image."""
BEFORE_A_NOTICE = timedelta(hours=6)
"""Before people hear of a group that is held, or of an update that makes no progress."""
TO_PASS = {
    Cause.CANNOT_LAUNCH: timedelta(minutes=2),
    Cause.SHORTAGE: timedelta(minutes=10),
    Cause.NO_EFFECT: timedelta(minutes=2),
}
"""For a problem that the cloud is still trying to get past."""
_TO_REPLACE = timedelta(minutes=10)
"""To create one batch of instances, and to drain and delete another."""


def deadline(schedule: Schedule) -> datetime:
    """When a sound update has made further progress, with one batch to spare."""
    return schedule.started + (schedule.batches + 1) * (_TO_REPLACE + schedule.batch_time + schedule.to_leave)


def wait_or_hold(blocker: Blocker, now: datetime) -> Decision:
    """A wave waits for a blocked group for a while. Then the group is held, and the wave goes on."""
    limit = PATIENCE if blocker.batch_time is None else _TO_REPLACE + blocker.batch_time
    if blocker.since and now - blocker.since < limit:
        return wait(blocker.reason, blocker.detail)
    return hold(blocker.reason, blocker.overdue_detail or blocker.detail)
