"""What is really so in a small cloud: images, groups, instances and updates."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

DAY = 86400
BOOT, PACE, GIVES_UP = 30, 60, 1800
"""Seconds: until an instance is judged, between replacements, and until AWS ends a refresh that is stuck."""
NEVER = 10**9
_EPOCH = datetime(2027, 3, 1, tzinfo=UTC)


def moment(seconds):
    return _EPOCH + timedelta(seconds=seconds)


def seconds_of(time):
    return int((time - _EPOCH).total_seconds())


@dataclass(eq=False, repr=False)
class Build:
    name: str
    channel: str | None
    architecture: str
    created: int
    ill_after: int | None = None
    application_only: bool = False
    """Only a load balancer notices its fault. Listings and the cloud's own update do not."""
    works_in: frozenset = frozenset()
    """The groups in which its fault never shows."""
    withdrawn: int | None = None
    deleted: bool = False

    def __repr__(self):
        return self.name


class Vm(NamedTuple):
    build: Build
    launch: int
    tags: dict
    born: int
    group: str
    number: int = 0
    """With `born`, it tells the group's instances apart."""

    def is_ill(self, now):
        build = self.build
        fails = build.ill_after is not None and self.group not in build.works_in
        return fails and now - self.born >= max(BOOT, build.ill_after)

    def looks_ill(self, now):
        """To whoever does not ask the load balancer."""
        return self.is_ill(now) and not self.build.application_only


class Update(Struct, frozen=True):
    ours: bool
    builds: tuple
    started: int
    due: int
    every: bool = False
    """Replace even the instances that match."""
    born_before: int = -NEVER
    """Replace those that match, if they were launched before this."""
    in_place: bool = False
    reverts: bool = False
    status: str = "running"
    """Then done, failed or stopped. On AWS it may pass through reverting."""
    cause: str = ""
    steps: tuple = ()
    """Those still to come: how many instances have the new images by the end of each."""
    step_time: int = 0
    reached: int | None = None
    """When the present step was reached. AWS goes on by itself after `step_time`, and Google never does."""
    resumed: int = 0

    @property
    def active(self):
        return self.status in ("running", "reverting")


class Pool(Struct, frozen=True):
    """A group at one moment."""

    name: str
    scope: str
    enrolment: dict
    tags: dict
    builds: tuple
    """What it launches: one for each architecture."""
    launch: int = 0
    vms: tuple = ()
    updates: tuple = ()
    capacity: bool = True
    lent: bool = False
    """On Google Cloud, it has Rollwright's update policy in place of its own."""

    @property
    def update(self):
        return self.updates[-1] if self.updates and self.updates[-1].active else None

    @property
    def running(self):
        return {vm.build for vm in self.vms}

    @property
    def carried(self):
        return {*self.builds, *self.running}

    @property
    def fingerprint(self):
        return self.builds, self.launch, self.tags, self.enrolment, len(self.updates), self.lent


class World:
    """Its verbs are those of the sandbox's users, so that one test can drive either."""

    def __init__(self, cloud, now=0):
        self.cloud, self.now = cloud, now
        self.builds, self.pools, self.past = {}, {}, {}
        self.unreachable = set()
        self.calendars = {}
        """By name: when it changed, and whether it has been open since. With None it cannot be read."""
        self.ended = []
        """The scopes of updates whose end raised an event."""

    def seen(self, name, lag):
        """The group as a read that is this many seconds behind shows it."""
        return next((pool for at, pool in reversed(self.past[name]) if at <= self.now - lag), None)

    def change(self, name, at=None, **fields):
        self.pools[name] = pool = replace(self.pools[name], **fields)
        self.past[name].append((self.now if at is None else at, pool))
        return pool

    def advance(self, seconds):
        self.now += seconds
        for name, pool in self.pools.items():
            while (update := pool.update) and update.due <= self.now:
                pool = self._work(name, pool, update)

    def set_calendar(self, name, is_open):
        self.calendars.setdefault(name, []).append((self.now, is_open))

    def was_open(self, name, since):
        """At some time since then. None if it could not be read."""
        changes = self.calendars.get(name, [])
        before = [is_open for at, is_open in changes if at <= since][-1:]
        states = before + [is_open for at, is_open in changes if at > since]
        return max((each for each in states if each is not None), default=None)

    def publish(self, name, channel="web", architecture="x86_64"):
        self.advance(1)
        self.builds[name] = Build(name, channel, architecture, self.now)
        return name

    def break_image(self, name, after_seconds=None, application_only=False, works_in=()):
        build = self.builds[name]
        build.ill_after, build.application_only = after_seconds or 0, application_only
        build.works_in = frozenset(works_in)

    def withdraw(self, name):
        self.builds[name].withdrawn = self.builds[name].withdrawn or self.now

    def delete(self, name):
        self.withdraw(name)
        self.builds[name].deleted = True

    def group(self, name, image, size=2, tags=None, signal=True, scope="east", ages=()):
        """A group of two architectures names its images as "one other". `ages` are its first instances'."""
        builds = tuple(self.builds[each] for each in image.split())
        born = [self.now - age for age in (*ages, *[BOOT] * size)]
        vms = tuple(Vm(builds[n % len(builds)], 0, {}, born[n], name, n) for n in range(size))
        self.pools[name], self.past[name] = Pool(name, scope, dict(tags or {}), {}, builds, vms=vms), []
        self.change(name)

    def remove(self, name):
        del self.pools[name]
        self.past[name].append((self.now, None))

    def resize(self, name, size):
        pool = self.pools[name]
        builds = pool.update.builds if pool.update and pool.update.status == "running" else pool.builds
        new = (Vm(builds[n % len(builds)], pool.launch, pool.tags, self.now, name, n) for n in range(size))
        self.change(name, vms=(pool.vms + tuple(new)[len(pool.vms) :])[:size])

    def set_tags(self, name, tags):
        self.change(name, tags={k: v for k, v in (self.pools[name].tags | tags).items() if v is not None})

    def set_image(self, name, image):
        builds = tuple(self.builds[each] for each in image.split())
        self.change(name, builds=builds)
        self.begin(name, builds, ours=False)

    def start_foreign_update(self, name):
        self.begin(name, self.pools[name].builds, ours=False, every=True)

    def running(self, name):
        return sorted(vm.build.name for vm in self.pools[name].vms)

    def launches(self, name):
        return " ".join(build.name for build in self.pools[name].builds)

    def instance_tags(self, name):
        return [vm.tags for vm in self.pools[name].vms]

    def updates(self, name):
        return sum(not update.in_place for update in self.pools[name].updates)

    def begin(self, name, builds, *, ours, **options):
        """AWS refuses a second update. Google lets it take over, and changes the template at once."""
        pool = self.pools[name]
        assert self.cloud == "gcp" or not pool.update
        if pool.update:
            pool = self.mark(name, status="stopped", cause="person")
        updates = (*pool.updates, Update(ours, builds, self.now, self.now + BOOT, **options))
        self.change(name, updates=updates)
        if self.cloud == "gcp":
            self.change(name, builds=builds, lent=ours)

    def halt(self, name, cause, *, revert=False):
        due = min(self.pools[name].update.due, self.now + PACE)
        self.mark(name, status="reverting" if revert else "stopped", cause=cause, due=due)

    def end_step(self, name, at):
        return self.mark(name, at, steps=self.pools[name].update.steps[1:], reached=None, resumed=at, due=at)

    def mark(self, name, at=None, **fields):
        pool = self.pools[name]
        pool = self.change(name, at, updates=(*pool.updates[:-1], replace(pool.updates[-1], **fields)))
        if self.cloud == "aws" and not pool.update:
            self.ended.append(pool.scope)
        return pool

    def _work(self, name, pool, update):
        at, reverting = update.due, update.status == "reverting"
        builds = pool.builds if reverting else update.builds
        if update.in_place:
            self.change(name, at, vms=tuple(vm._replace(tags=pool.tags) for vm in pool.vms))
            return self.mark(name, at, status="done")
        outdated = [
            number
            for number, vm in enumerate(pool.vms)
            if vm.build not in builds
            or vm.launch != pool.launch
            or (update.every and not reverting and vm.born < update.started)
            or vm.born < update.born_before
            or (self.cloud == "gcp" and vm.tags != pool.tags)
        ]
        ill = any(vm.born >= update.started and vm.build in builds and vm.looks_ill(at) for vm in pool.vms)
        if not reverting and (ill or (outdated and not pool.capacity)):
            # Google keeps trying for ever, so someone else's update ends only when they lose patience.
            if at - update.started < GIVES_UP or (self.cloud == "gcp" and update.ours):
                return self.mark(name, at, due=max(at + 5 * PACE, self.now - GIVES_UP))
            status = "reverting" if update.reverts else "failed"
            return self.mark(name, at, status=status, cause="image" if ill else "group")
        if not reverting and outdated and update.steps and len(pool.vms) - len(outdated) >= update.steps[0]:
            if update.reached is None:
                return self.mark(
                    name, at, reached=at, due=at + update.step_time + (self.cloud == "gcp") * NEVER
                )
            return self.end_step(name, at)
        if not outdated:
            self.change(name, at, builds=builds)
            return self.mark(name, at, status="failed" if reverting else "done")
        vms = list(pool.vms)
        vms[outdated[0]] = Vm(
            builds[outdated[0] % len(builds)], pool.launch, pool.tags, at, name, outdated[0]
        )
        self.change(name, at, vms=tuple(vms))
        return self.mark(name, at, due=at + PACE)
