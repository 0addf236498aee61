"""Random histories. Each step draws on a seed of its own, so that any can be left out to shrink one."""

from contextlib import nullcontext
from random import Random

from msgspec.structs import replace

from rollwright.events import Hint
from rollwright.policy.model import ChannelPolicy, Policy, WavePolicy
from rollwright.policy.values import Duration, WaveNumber, Window
from tests.simulation.adapters import SCOPES
from tests.simulation.ageing import (
    FIRST_WITH_DEADLINES,
    AgeingSteps,
    ages_for,
    renewals_set_aside,
    with_idle_times,
    with_limits,
)
from tests.simulation.calls import NO_FAULTS, STALEST, Faults
from tests.simulation.emergencies import CALENDAR, EmergencySteps, with_gates, with_steps
from tests.simulation.ledger import place
from tests.simulation.settling import judge_mended, judge_unaided
from tests.simulation.simulation import SWEEP, Simulation, defects_raised

_WINDOW = Window.parse("06:00-20:00 UTC")
_WITH_EMERGENCIES = 0.4
"""The share of the histories that get what emergencies.py adds."""
_CRASH_POINTS = ("", "write", "write", "write start", "write store control", "write store groups")


class History(EmergencySteps, AgeingSteps):
    def __init__(self, seed, emergencies=_WITH_EMERGENCIES):
        self.random = random = Random(seed)
        now = random.choice((5, 8, 12, 12, 19)) * 3600
        policy = _policy(random)
        # Many groups in one wave, and images that fail in only some of them.
        self._crowded = random.random() < 0.15
        if self._crowded:
            policy.channels["web"] = replace(policy.channels["web"], max_failures=random.choice((0, 1, 1)))
        further = Random(f"emergencies {seed}")
        has_emergencies = further.random() < emergencies
        policy = with_gates(policy, further, now) if has_emergencies else policy
        ageing, self._has_deadlines = Random(f"deadlines {seed}"), seed >= FIRST_WITH_DEADLINES
        policy = with_limits(policy, ageing, now) if self._has_deadlines else policy
        self.simulation = Simulation(("aws", "gcp")[seed % 2], policy, now)
        self.world, self.oracle = self.simulation.world, self.simulation.oracle
        self._channels = ("web", "api")[: random.choice((1, 1, 1, 2))]
        self._architectures = ("x86_64", "arm64")[: random.choice((1, 1, 2))]
        self._trouble = random.choice((0.1, 0.3, 0.6))
        self._suspended, self._sent = [], []
        self._extras = random.choice((0.1, 0.4, 0.9))
        self._meddling = random.choice(
            (_MEDDLING, ("tag", "tag", "drift", "scale"), random.sample(_MEDDLING, 3))
        )
        self._illnesses = random.choice(((None, None, None, 0, 300), (None, 0, 300)))
        # A history that uses only some kinds of step goes deeper into each.
        kinds = {kind: weight for kind, weight in _STEPS.items() if weight > 4 or random.random() < 0.6}
        self._ages = ("old", "first", "first")
        if random.random() < 0.25:
            # Few images, so that tags and launch settings are what replaces instances.
            kinds |= {"publish": 1, "meddle": 16}
            self._ages, self._extras = ("first",), 0.9
            self._meddling = ("tag", "tag", "tag", "drift", "scale", *random.sample(_MEDDLING, 2))
        if self._crowded:
            kinds |= {"publish": 4, "wait": 40}
            self._channels, self._illnesses = ("web",), (None, 0, 0, 300)
        chosen = random.choices(list(kinds), list(kinds.values()), k=random.randint(10, 45))
        chosen = ["deliver"] * random.randint(0, 3) + chosen
        chosen = ["create"] * random.randint(5 if self._crowded else 1, 6) + chosen
        self.steps = [(kind, random.getrandbits(32)) for kind in chosen]
        if has_emergencies:
            self.steps = with_steps(self.steps, policy, further)
            self.world.set_calendar(CALENDAR, further.choice((True, False, None)))
            if not self._crowded and further.random() < 0.3:
                # Enough groups for two channels to compete for slots.
                self._channels = ("web", "api")
                self.steps[:0] = [("create", further.getrandbits(32)) for _ in range(3)]
        if self._has_deadlines:
            self.steps = with_idle_times(self.steps, ageing)

    def play(self, steps=None):
        self.oracle.log(f"{self.world.cloud}, {_described(self.simulation.policy)}")
        for age in ("old", "first"):
            for channel in self._channels:
                for architecture in self._architectures:
                    self.world.publish(f"{age}-{channel}-{architecture}", channel, architecture)
        self.world.advance(1200)
        with defects_raised():
            for kind, seed in self.steps if steps is None else steps:
                self.random = Random(seed)
                self.world.advance(1)
                getattr(self, kind)()
            self._finish()
            self.world.unreachable.clear()
            self.oracle.something_happened()
            self.oracle.log("faults stop")
            with renewals_set_aside(self.simulation) if self._has_deadlines else nullcontext():
                judge_unaided(self.simulation)
                judge_mended(self.simulation)

    def note(self, text):
        self.oracle.log(text)
        self.oracle.something_happened()

    # Invocations.

    def send(self, command):
        self._sent.append(command)
        self._invoke(command)

    def wait(self):
        if self.random.random() < 0.8:
            self._finish()
        step = self.random.choice((20, 60, 120, 120, 300, 300, 2400))
        for _ in range(self.random.randint(1, 5)):
            self.world.advance(step)
            self.deliver()

    def chase(self):
        """Look just after an update has moved on, when stale reads differ most from the truth."""
        self._finish()
        ending = [name for name, pool in self.world.pools.items() if pool.update][:1]
        for _ in range(30):
            if ending and self.world.pools[ending[0]].update:
                self.world.advance(10)
        self._invoke(SWEEP)
        for _ in range(self.random.randint(1, 2)):
            self._invoke(SWEEP, faults=Faults(lag=STALEST))

    def deliver(self):
        """Events are lost, repeated and taken in any order."""
        events, work = self.world.ended, SWEEP
        if self.random.random() < 0.4:
            work = Hint(frozenset([self.random.choice(events or SCOPES)]))
        del events[: self.random.randint(0, 2)]
        self._invoke(work)

    def race(self):
        self.simulation.tally["races"] += 1
        self._invoke(SWEEP, calls=0)
        self._invoke(self.any_command() if self.random.random() < 0.4 else SWEEP, calls=0)
        self._finish()

    def go_on(self):
        if self._suspended:
            invocation = self.random.choice(self._suspended)
            self.oracle.log(f"going on with {invocation.work}")
            if invocation.go(self.random.randint(1, 6)).done:
                self._suspended.remove(invocation)

    def command(self):
        self._invoke(self.any_command())

    def repeat(self):
        if self._sent:
            self._invoke(self.random.choice(self._sent))

    def outage(self):
        self.world.unreachable ^= {self.random.choice(SCOPES)}
        self.note(f"unreachable: {self.world.unreachable}")

    # What people do.

    def publish(self):
        random, number = self.random, len(self.world.builds)
        channel, ill_after = random.choice(self._channels), random.choice(self._illnesses)
        for architecture in random.choice((self._architectures, [random.choice(self._architectures)])):
            name = self.world.publish(f"v{number}-{channel}-{architecture}", channel, architecture)
            if ill_after is not None:
                works_in = [pool for pool in self.world.pools if self._crowded and random.random() < 0.5]
                self.world.break_image(name, ill_after, random.random() < 0.4, works_in)
            build = self.world.builds[name]
            where = f"{', in the application' * build.application_only}, but for {sorted(build.works_in)}"
            self.note(f"published {name}, ill after {ill_after}{where * (ill_after is not None)}")

    def withdraw(self):
        name = self.random.choice(list(self.world.builds)[-4:])
        (remove := self.random.choice((self.world.withdraw, self.world.delete)))(name)
        self.note(f"{remove.__name__} {name}")

    def create(self):
        random, name, enrolment = self.random, f"g{len(self.world.past)}", self._enrolment()
        mixed = self.world.cloud == "aws" and random.random() < 0.3
        architectures = self._architectures if mixed else [random.choice(self._architectures)]
        age, channel = random.choice(self._ages), enrolment.get("rollwright-channel", "web")
        images = " ".join(f"{age}-{channel}-{architecture}" for architecture in architectures)
        size, scope = random.choice((0, 1, 2, 2, 3)), random.choice(SCOPES)
        ages = ages_for(self.simulation.policy, name, random)
        self.world.group(name, images, size, enrolment, scope=scope, ages=ages)
        self.oracle.tags_watched.add(name)
        pool = self.world.pools[name]
        self.note(f"created {name} in {pool.scope}: {len(pool.vms)} of {images}, {enrolment}, aged {ages}")

    def meddle(self):
        if self.world.pools:
            pool = self.random.choice(list(self.world.pools.values()))
            busy = [each for each in self.world.pools.values() if each.update]
            pool = self.random.choice(busy) if busy and self.random.random() < 0.4 else pool
            change = self.random.choice(self._meddling)
            what = getattr(self, f"_{change}")(pool)
            self.oracle.edited[pool.name] = self.world.now
            self.note(f"{change} {pool.name}: {what}")

    def _tag(self, pool):
        tags = {self.random.choice(("team", "cost")): self.random.choice(("a", "b", None))}
        known = self.oracle.known.get(pool.name)
        # A value that came and went between two looks leaves no trace in the group.
        if not known or (known.tags, known.enrolment) != (pool.tags, pool.enrolment):
            self.oracle.tags_watched.discard(pool.name)
        self.world.set_tags(pool.name, tags)
        return tags

    def _drift(self, pool):
        return self.world.change(pool.name, launch=pool.launch + 1).launch

    def _scale(self, pool):
        self.world.resize(pool.name, size := self.random.randint(0, 3))
        return size

    def _move(self, pool):
        self.oracle.tags_watched.discard(pool.name)
        edit = self.random.choice(({"rollwright-paused": "true"}, {"rollwright-wave": "first"}, None, None))
        enrolment = pool.enrolment | edit if edit else self._enrolment()
        return self.world.change(pool.name, enrolment=enrolment).enrolment

    def _remove(self, pool):
        self.world.remove(pool.name)

    def _starve(self, pool):
        return self.world.change(pool.name, capacity=not pool.capacity).capacity

    def _cancel(self, pool):
        if pool.update and pool.update.status == "running":
            self.world.halt(pool.name, "person")

    def _abort(self, pool):
        """AWS gives a refresh up, for a reason that Rollwright has never heard of."""
        if self.world.cloud == "aws" and pool.update and pool.update.status == "running":
            self.world.halt(pool.name, "unknown", revert=pool.update.reverts)

    def _replace(self, pool):
        if self.world.cloud == "gcp" or not pool.update:
            self.world.start_foreign_update(pool.name)

    def _reimage(self, pool):
        if self.world.cloud == "aws" and pool.update:
            return None
        had = pool.builds[0]
        usable = [
            b for b in self.world.builds.values() if b.architecture == had.architecture and not b.deleted
        ]
        build = self.random.choice(usable or [had])
        known, last = self.oracle.known.get(pool.name), pool.updates[-1] if pool.updates else None
        rolled = last and last.ours and last.status == "done" and known is pool
        if (
            rolled
            and build.created < had.created
            and not self.oracle.edited[pool.name]
            and self.oracle.released[pool.name] < 0
        ):
            self.oracle.contested[pool.name] = self.world.now, had
        self.world.set_image(pool.name, " ".join(each.name for each in (build, *pool.builds[1:])))
        return build

    def _enrolment(self):
        random, enrolment = self.random, {}
        if random.random() < 0.85:
            enrolment = {"rollwright-channel": random.choice(self._channels)}
            enrolment["rollwright-wave"] = random.choice("1111112" if self._crowded else "11223")
        if random.random() < self._extras:
            enrolment["rollwright-on-tags"] = random.choice(("refresh", "refresh", "retag"))
        if random.random() < self._extras * 0.7:
            enrolment["rollwright-on-drift"] = "refresh"
        return enrolment

    def any_command(self):
        random = self.random
        action = random.choice(_ACTIONS)
        subject = random.choice((*self._channels, random.choice(list(self.world.past) or ["web"])))
        fields = {} if action in ("pause", "resume") and random.random() < 0.3 else {"subject": subject}
        if action == "resume" and self.oracle.paused:
            fields = {"subject": subject} if (subject := random.choice(list(self.oracle.paused))) else {}
        if action == "approve":
            fields = {"subject": random.choice(self._channels)}
        if random.random() < {"pin": 0.8, "rollback": 0.3, "retry": 0.2}.get(action, 0):
            pool = self.world.pools.get(subject)
            channel = (place(pool)[0] if pool else subject) or "web"
            fitting = [name for name, build in self.world.builds.items() if build.channel == channel]
            fields["image"] = random.choice(fitting or ["none"])
        self._sent.append(self.simulation.typed(action=action, **fields))
        return self._sent[-1]

    def _invoke(self, work, calls=None, faults=NO_FAULTS):
        random = self.random
        faults = _faults(random) if random.random() < self._trouble else faults
        if calls is None and random.random() < self._trouble / 2:
            calls = random.randint(1, 14)
        shown = {k: v for k, v in faults._asdict().items() if v != getattr(NO_FAULTS, k)}
        self.oracle.log(f"invoking {work} {shown or ''} {'' if calls is None else f'for {calls} calls'}")
        invocation = self.simulation.invoke(work, faults, random.getrandbits(32))
        if not invocation.go(calls).done:
            self._suspended.append(invocation)

    def _finish(self):
        while self._suspended:
            self.go_on()


_STEPS = {
    "wait": 14,
    "deliver": 5,
    "chase": 5,
    "publish": 6,
    "meddle": 9,
    "command": 7,
    "race": 3,
    "go_on": 3,
}
_STEPS |= {"repeat": 1, "outage": 1, "withdraw": 1, "create": 1}
_MEDDLING = ("tag", "tag", "tag", "drift", "scale", "scale", "move", "move", "remove", "starve", "cancel")
_MEDDLING += ("abort", "replace", "reimage", "reimage")
_ACTIONS = ("pause", "resume", "resume", "approve", "approve", "retry", "retry", "pin", "unpin", "rollback")
_ACTIONS += ("rollback", "sync", "status")


def _policy(random):
    def wave():
        soak = Duration(minutes=random.choice((0, 2, 10, 10)))
        wave = WavePolicy(soak, _WINDOW if random.random() < 0.15 else None, random.random() < 0.12)
        return replace(wave, steps=()) if random.random() < 0.25 else wave

    def channel():
        return ChannelPolicy(
            min_age=Duration(minutes=random.choice((0, 0, 0, 10))),
            max_failures=random.choice((0, 0, 0, 1)),
            waves={WaveNumber(number): wave() for number in (1, 2, 3)},
        )

    return Policy(max_parallel=random.choice((1, 2, 10)), channels={"web": channel(), "api": channel()})


def _described(policy):
    lines = [f"max_parallel {policy.max_parallel}"]
    for name, channel in policy.channels.items():
        waves = [
            f"{n}: {w.soak} {w.window or ''} {'approval' * w.approval} {'no steps' * (not w.steps)}"
            + "".join(f" check {check}" for check in w.checks)
            for n, w in channel.waves.items()
        ]
        lines.append(f"{name}: min_age {channel.min_age}, max_failures {channel.max_failures}, {waves}")
        lines += [f"{name}: patch_within {channel.patch_within}"] * bool(channel.patch_within)
    lines += (f"frozen {freeze}{freeze.limits}" for freeze in policy.freezes)
    lines += (f"{entry.match}: {entry.one_at_a_time or entry.max_instance_age}" for entry in policy.groups)
    return "\n".join(lines)


def _faults(random):
    crash = random.choice(_CRASH_POINTS)
    choices = (
        {
            "crash_at": (crash, random.randint(1, {"": 15, "write": 6}.get(crash, 2))),
            "after": random.random() < 0.5,
        },
        {"throttled": 0.15},
        {"replies_lost": 0.35},
        {"lag": random.randint(5, STALEST)},
        {"lag": STALEST},
        {"slowest": 20},
        {"seconds": random.randint(20, 100)},
    )
    return Faults(**(random.choice(choices) | random.choice(({}, random.choice(choices)))))


def failure_of(seed, steps=None, emergencies=_WITH_EMERGENCIES):
    """The history, and what went wrong in it, if anything did."""
    history = History(seed, emergencies)
    try:
        history.play(steps)
    except Exception as error:
        return history, error
    return history, None


def shrunk(seed):
    """The same failure, from as few of the history's steps as it needs."""
    history, error = failure_of(seed)
    steps, size = history.steps, 8
    while size:
        before = len(steps)
        for start in reversed(range(0, len(steps), size)):
            fewer = steps[:start] + steps[start + size :]
            shorter, other = failure_of(seed, fewer)
            if other and getattr(other, "promise", type(other)) == getattr(error, "promise", type(error)):
                steps, history, error = fewer, shorter, other
        size = size // 2 or int(len(steps) < before)
    return history, error
