"""What the policy asks of a group's instances, worked out from what is really so."""

from fnmatch import fnmatchcase

from tests.simulation.ledger import place
from tests.simulation.world import moment, seconds_of

AGE, PATCH = "max_instance_age", "patch_within"
MINUTE, HOUR = 60, 3600


def age_limit(policy, name):
    """In seconds, or 0."""
    limits = [e.max_instance_age for e in policy.groups if e.max_instance_age and fnmatchcase(name, e.match)]
    return int(limits[-1].total_seconds()) if limits else 0


def is_enrolled(policy, pool):
    return bool(pool.enrolment.keys() - {"rollwright-paused"} or age_limit(policy, pool.name))


def span_of(policy, pool, limit):
    """The length of either limit in seconds, or 0."""
    if limit == AGE:
        return age_limit(policy, pool.name)
    within = place(pool)[0] and policy.channel(place(pool)[0]).patch_within
    return int(within.total_seconds()) if within else 0


def due_time(oracle, pool, limit, *, with_withdrawn=False):
    """The group's earliest deadline under that limit, or None.

    A withdrawn image may still count: nothing tells it from one that a cleanup job has deleted.
    """
    if not (span := span_of(oracle.policy, pool, limit)):
        return None
    if limit == AGE:
        return min((vm.born + span for vm in pool.vms), default=None)
    missing = (
        build.created + span
        for build in oracle.world.builds.values()
        if build.channel == place(pool)[0] and build not in oracle.quarantined
        if with_withdrawn or not build.withdrawn
        if any(had.architecture == build.architecture and had.created < build.created for had in pool.carried)
    )
    return min(missing, default=None)


def open_moments(oracle, pool, start, end):
    """Every five minutes, those at which its window and the dated freezes let an update start."""
    channel, wave = place(pool)[0], place(pool)[1] or oracle.last_wave(pool.name)
    window = oracle.policy.channel(channel).wave(wave).window
    frozen = [
        range(seconds_of(freeze.start.begins), seconds_of(freeze.end.ends))
        for freeze in oracle.policy.freezes
        if freeze.start and channel in (freeze.channels or [channel])
        if str(wave) in (freeze.waves or [str(wave)])
    ]
    return [
        time
        for time in range(int(start), int(end), 5 * MINUTE)
        if not any(time in each for each in frozen) and (not window or window.is_open(moment(time)))
    ]
