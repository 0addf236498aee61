"""What the histories with deadlines add: the two limits, old instances, long freezes and idle days."""

from contextlib import contextmanager

from msgspec.structs import replace

from rollwright.policy.freezes import Freeze
from rollwright.policy.model import GroupPolicy
from rollwright.policy.moments import Moment
from rollwright.policy.values import Duration, Window
from tests.simulation.deadlines import LAST_WARNING
from tests.simulation.limits import AGE, HOUR, MINUTE, PATCH, age_limit, due_time, open_moments
from tests.simulation.world import DAY, moment

FIRST_WITH_DEADLINES = 1_000_000
"""The histories from this seed on get what this file adds, from a random stream of their own."""
_WINDOWS = ("06:00-20:00 UTC", "06:00-20:00 UTC", "22:00-12:00 UTC")
_STEPS = {"idle": 3, "doze": 4, "wait": 3}
_AGES = (0.1, 0.5, 0.8, 0.88, 0.92, 0.97, 1.3)
"""Of instances that exist already, as shares of their limit."""


def with_limits(policy, random, now):
    def channel(old):
        waves = {
            number: replace(wave, window=Window.parse(random.choice(_WINDOWS)))
            if random.random() < 0.25
            else wave
            for number, wave in old.waves.items()
        }
        hours = random.choice((0, 0, 1, 6, 24))
        return replace(old, waves=waves, patch_within=Duration(hours=hours) if hours else None)

    matches = random.choice((("*",), ("*",), ("*", "g[13]"), ("g[024]",), ()))
    limits = (
        GroupPolicy(m, max_instance_age=Duration(hours=random.choice((24, 24, 40, 72)))) for m in matches
    )
    start = now + random.randint(2, 40) * HOUR
    ends = [start + hours * HOUR for hours in random.choice(((), (), (5,), (16,), (60,)))]
    freezes = (Freeze(*(Moment.parse(f"{moment(t):%F %R} UTC") for t in (start, end))) for end in ends)
    return replace(
        policy,
        channels={name: channel(each) for name, each in policy.channels.items()},
        groups=(*policy.groups, *limits),
        freezes=(*policy.freezes, *freezes),
    )


def with_idle_times(steps, random):
    steps, first = list(steps), next(n for n, (kind, _) in enumerate(steps) if kind != "create")
    for kind in random.choices(list(_STEPS), list(_STEPS.values()), k=random.randint(2, 8)):
        steps.insert(random.randint(first, len(steps)), (kind, random.getrandbits(32)))
    return steps


def ages_for(policy, name, random):
    """For a new group's instances. It draws nothing for a group with no limit."""
    if not (limit := age_limit(policy, name)) or random.random() < 0.2:
        return ()
    shares = random.choice(([random.choice(_AGES)] * 3, random.choices(_AGES, k=3)))
    return tuple(int(limit * share) for share in shares)


@contextmanager
def renewals_set_aside(simulation):
    """A fleet that is renewed every day never rests for a day, so it is watched before and after it does."""
    policy, oracle = simulation.policy, simulation.oracle
    watch(simulation, DAY)
    oracle.log("the age limits are lifted")
    simulation.deploy(replace(policy, groups=tuple(e for e in policy.groups if not e.max_instance_age)))
    yield
    if (longest := max((age_limit(policy, name) for name in simulation.world.pools), default=0)) > 0:
        oracle.log("the age limits are back")
        simulation.deploy(policy)
        watch(simulation, longest + DAY // 2)
        _judge_rest(simulation)


def _judge_rest(simulation):
    """Between renewals, sweeps soon write nothing."""
    quiet = 0
    for _ in range(100):
        simulation.world.advance(5 * MINUTE)
        quiet = 0 if simulation.sweep().calls.writes else quiet + 1
        if quiet == 3:
            return
    simulation.oracle.demand(False, "settles", "sweeps go on writing between renewals")
    simulation.oracle.check()


def watch(simulation, seconds):
    """Faultless sweeps, as regular as deadlines need."""
    world, judge = simulation.world, simulation.oracle.deadline_judge
    end, step = world.now + seconds, MINUTE
    judge.looked_away()
    while world.now < end:
        world.advance(step)
        sweep = simulation.sweep()
        simulation.oracle.demand(not sweep.error, "settles", f"a faultless sweep ended with {sweep.error!r}")
        if view := sweep.outcome and sweep.outcome.view:
            judge.watched(view)
        simulation.oracle.check()
        step = _time_to_the_next_sweep(simulation, step, wrote=sweep.calls.writes)
    judge.looked_away()


def _time_to_the_next_sweep(simulation, last, *, wrote):
    """Hours, while nothing is near. So an idle day costs a few dozen sweeps."""
    world, oracle, now = simulation.world, simulation.oracle, simulation.world.now
    if wrote or any(pool.update and now - pool.update.started < HOUR for pool in world.pools.values()):
        return 4 * MINUTE
    steps = [2 * last, 3 * HOUR]
    for pool in world.pools.values():
        dues = [due for limit in (AGE, PATCH) if (due := due_time(oracle, pool, limit))]
        steps += (due - LAST_WARNING + MINUTE - now for due in dues if now < due - LAST_WARNING)
        if (due := due_time(oracle, pool, AGE)) and now < due:
            moments = open_moments(oracle, pool, now, min(now + 5 * HOUR, due))
            is_closing = moments and moments[-1] < now + 4.9 * HOUR
            near = due - age_limit(oracle.policy, pool.name) // 6 - now
            steps.append(20 * MINUTE if is_closing else max(near, 20 * MINUTE))
    return min(steps)


class AgeingSteps:
    """Steps of a `History`."""

    def idle(self):
        self._finish()
        self.note(f"idle for {(hours := self.random.choice((3, 8, 14, 30)))} hours")
        watch(self.simulation, hours * HOUR)

    def doze(self):
        """Nothing runs until a deadline is close, so that the steps which follow meet it."""
        self._finish()
        pools, now = self.world.pools.values(), self.world.now
        dues = (due_time(self.oracle, pool, limit) for pool in pools for limit in (AGE, PATCH))
        if coming := [due for due in dues if due and now < due < now + 3 * DAY]:
            before = self.random.choice((110, 90, 40, 11, 2, -1)) * MINUTE
            self.world.advance(max(0, min(coming) - before - now))
            self.note("woke up")
            self.deliver()
