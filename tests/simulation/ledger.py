"""What the oracle remembers: what Rollwright was shown, and what it said. orders.py adds the commands.

It shares no code with the planner. Of the stored state it reads only the events, the ids of commands and
the notices that wait. It never reads a sentence.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from rollwright.events import Hint
from rollwright.model.operations import Kind
from tests.simulation.calls import STALEST
from tests.simulation.world import BOOT

NEVER = -(10**9)


class BrokenPromiseError(AssertionError):
    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


class Start(NamedTuple):
    """An update that Rollwright started."""

    kind: Kind
    builds: tuple
    in_turn: set
    """The images that it brought because it was the group's turn, and not because of a pin."""
    time: int
    looked: int
    """The oldest moment that the pass may have seen."""


def place(pool):
    """Its channel and wave. The wave is None if the tag cannot be read."""
    wave = pool.enrolment.get("rollwright-wave", "1")
    return pool.enrolment.get("rollwright-channel"), int(wave) if wave.isdigit() else None


class Ledger:
    def __init__(self, world, policy, tally):
        self.world, self.policy, self.tally = world, policy, tally
        self.trace, self.broken, self.notices = [], [], []
        self.stopped = {}
        """By image: since when it must reach no further group."""
        self.released = defaultdict(lambda: NEVER)
        """By group: when a command last gave it leave to try again."""
        self.waived, self.proven = set(), set()
        """These hold (wave, image)."""
        self.retried = set()
        """Images that have to be proven again."""
        self.promoted = set()
        """(wave, image), as Rollwright has announced."""
        self.quarantined, self.ever_quarantined, self.blamed = set(), set(), set()
        self.ever_suspected = set()
        """Images, as Rollwright has announced."""
        self.started, self.soaks, self.running_since = {}, {}, {}
        """By group: its last Start, and what it soaks since when. By group and image: since when."""
        self.edited = defaultdict(int)
        """By group: when someone else last changed it."""
        self.examined_at, self.shown_ill = defaultdict(lambda: NEVER), defaultdict(set)
        """By group: when its health was last read closely, and the images that its failed instances had."""
        self.ill_vms, self.tries = defaultdict(set), defaultdict(set)
        """By image: its instances that were shown ill. By group and image: when each failed try began."""
        self.may_try_again, self.judged_bad = defaultdict(lambda: NEVER), set()
        """By group: when it was last undone with no verdict. Images that a person or a second try stopped."""
        self.suspected = {}
        """By image, as Rollwright has announced: the group that makes its second try."""
        self.may_go_back, self.must_go_back = defaultdict(set), defaultdict(set)
        self.failed = defaultdict(set)
        self.halted = set()
        """The updates that Rollwright has stopped, by group and start."""
        self.known = {}
        """Each group as the latest faultless sweep found it."""
        self.unsent, self._tags, self._last_seen, self._heard = set(), {}, {}, set()
        self.counted_failures = defaultdict(set)
        """By wave and image: the groups that count against `max_failures`."""
        self._learnt, self._commands, self._told, self._causes = defaultdict(list), Counter(), {}, 0

    def log(self, text):
        self.trace.append(f"{self.world.now:>7} {text}")

    def demand(self, kept, promise, detail):
        if not kept:
            self.broken.append(BrokenPromiseError(promise, detail))

    def check(self):
        if self.broken:
            raise self.broken[0]

    def something_happened(self):
        self._causes += 1

    def surveying(self, calls):
        self._learnt[calls] = []

    def states(self, calls, name):
        """The group at each moment that the pass may have seen."""
        return self.since(name, calls.surveyed - calls.faults.lag)

    def since(self, name, time):
        """The group at each moment from then on."""
        states = []
        for at, each in reversed(self.world.past[name]):
            states.append(each)
            if at < time:
                break
        return states

    def examined(self, calls, listed, pool, since, thorough):
        """Rollwright was shown the group's health. `since` is from when it asked what had failed."""
        now, name, (channel, wave) = self.world.now, pool.name, place(listed)
        ill = [vm for vm in pool.vms if (vm.is_ill(now) if thorough else vm.looks_ill(now))]
        builds, began = self.soaks.get(name, ((), None))
        if thorough:
            self.examined_at[name] = now
        if ill:
            self.may_go_back[name] |= pool.carried
            self._note_ill(name, ill)
            # One failure in a soak may be chance. If most instances fail, the image is at least suspect.
            is_over = any((wave, build) in self.promoted or build.withdrawn for build in builds)
            is_soak = began is not None and since == began and not is_over
            if is_soak and thorough and 2 * len(ill) > len(pool.vms) and not self._others_fail(pool):
                self._learnt[calls].append((listed, {vm.build for vm in ill} & builds, "image"))
        elif any(now - vm.born >= BOOT for vm in pool.vms):
            for build in {vm.build for vm in pool.vms}:
                needed = self.soak_time(channel, wave or self.last_wave(name), build)
                if now - self.running_since.setdefault((name, build), calls.surveyed) >= needed:
                    self.proven.add((wave or self.last_wave(name), build))

    def reported(self, calls, pool, update, brought):
        """Rollwright was shown one of its updates. `brought` are the new images of a roll that it judges."""
        now = self.world.now
        ill = {vm.build for vm in pool.vms if vm.born >= update.started and vm.is_ill(now)}
        later = [each for each in pool.updates if each.started >= update.started and each is not update]
        overtaken = self.world.cloud == "gcp" and any(not each.ours for each in later)
        # Google Cloud never gives up, so Rollwright has to, after ten minutes without capacity.
        trying = self.world.cloud == "gcp" and update.active and calls.surveyed - update.started >= 600
        if update.cause == "image":
            ill.update(build for build in update.builds if build.ill_after is not None)
            for build in ill:
                self.ill_vms[build].add((pool.name, None, update.started))
        self.shown_ill[pool.name] |= ill
        self._note_ill(pool.name, [vm for vm in pool.vms if vm.is_ill(now)])
        # A pass that has yet to read of the stop may see it, but its plan is never stored.
        by_hand = update.cause == "person" and (pool.name, update.started) not in self.halted
        if by_hand or (overtaken and pool.builds != update.builds):
            blame = "person"
        elif update.cause == "image" or (ill and update.status == "running" and not update.in_place):
            blame = "image"
        else:
            stuck = trying and not pool.capacity
            blame = "group" if update.cause not in ("", "person") or stuck else ""
        if update.status == "running" and brought & self.stopped.keys():
            self.may_go_back[pool.name] |= brought
        if blame or ill or trying or not pool.capacity:
            self.may_go_back[pool.name] |= pool.carried
        was_ill = any(
            vm.is_ill(now)
            for state in self.since(pool.name, update.started - STALEST - 180)
            for vm in state.vms
            if vm.born < update.started
        )
        if blame and brought and not (blame == "image" and was_ill):
            self._learnt[calls].append((pool, brought, blame))

    def stored(self, calls, work, control):
        """What a pass has been shown binds Rollwright once that pass has stored anything."""
        self.unsent.update(control.outbox)
        self.end_pauses(calls.surveyed)
        self._last_seen |= calls.seen
        tags = {name: pool.enrolment for name, pool in calls.seen.items()}
        if not tags.items() <= self._tags.items():
            self._tags |= tags
            self.something_happened()
        for pool, builds, blame in self._learnt.pop(calls, ()):
            self._note_failure(pool, builds, blame)
        events = [event for event in control.journal if event.id not in self._heard]
        self._heard.update(event.id for event in events)
        if not isinstance(work, Hint) and work.id in control.commands and not self._commands[work.id]:
            self._commands[work.id] += 1
            its_own = (event for event in events if (event.by, event.event) == (work.id, work.action))
            self.note_command(calls, work, next(its_own, None))
        for event in events:
            self.log(f"  {event.event}: {event.group or event.channel} {event.images}")
            self.heard(calls, event)
        for build in self.stopped.keys() - self.quarantined:
            self.demand(False, "a bad image stops", f"{build} is not quarantined")

    def told(self, calls, notice):
        self.log(f"  told: {notice.title}")
        key = notice.kind, notice.title, notice.commands, notice.about.by
        # The starts before and after a retry may go out together, and so may the ends of two pauses.
        key += (notice.body,) * (notice.kind in ("started", "resume"))
        causes, sender = self._told.get(key, (None, None))
        # A sender that was struck may not have stored that the notice went out.
        again = causes == self._causes and not sender.struck.total() - sender.struck["stale reads"]
        self.demand(not again or sender.seconds_left() < 0, "one notice", f"{notice.title!r} came twice")
        self._told[key] = self._causes, calls
        self.notices.append(notice)
        self.tally["notices"] += 1

    def finished(self, invocation):
        calls, view = invocation.calls, invocation.outcome and invocation.outcome.view
        if view and not calls.struck.total() and not (view.snapshot.skipped or view.snapshot.unreachable):
            self.known = calls.seen

    def forget_tries(self, name):
        for key in [key for key in self.tries if key[0] == name]:
            del self.tries[key]

    def is_known(self, name):
        """A faultless sweep has found the group, and its enrolment has not changed since."""
        known, past = self.known.get(name), self.world.past[name]
        if not known:
            return False
        since = next(number for number, (_, each) in enumerate(past) if each is known)
        return all(each and each.enrolment == known.enrolment for _, each in past[since:])

    def is_undisturbed_since(self, build):
        """Every group is older than the image, and nobody has edited, pinned, retried or rolled back any."""
        return all(
            not self.edited[name] and self.released[name] < 0 and past[0][0] < build.created
            for name, past in self.world.past.items()
        )

    def last_place(self, calls, name):
        """The group's channel and wave, as Rollwright last read them."""
        pool = calls.seen.get(name) or self._last_seen.get(name)
        return pool and (place(pool)[0], place(pool)[1] or self.last_wave(name))

    def last_wave(self, name):
        """A group whose tag cannot be read keeps the wave that it had."""
        waves = (place(pool)[1] for _, pool in reversed(self.world.past[name]) if pool)
        return next(filter(None, waves), 1)

    def _note_ill(self, name, vms):
        for vm in vms:
            self.shown_ill[name].add(vm.build)
            self.ill_vms[vm.build].add((name, vm.number, vm.born))

    def _others_fail(self, pool):
        """If they do, or did just now, Rollwright may take it for an outage."""
        now = self.world.now
        others = (
            each for name in self.world.past if name != pool.name for each in self.since(name, now - 1800)
        )
        return any(vm.is_ill(now) for each in others if each for vm in each.vms)

    def _note_failure(self, pool, builds, blame):
        self.log(f"  {pool.name} failed on {builds}: {blame}")
        self.something_happened()
        self.tally["failures"] += 1
        if blame != "person":
            self.must_go_back[pool.name] |= builds
        for build in builds:
            self.failed[build].add(pool.name)
            tries = self.tries[pool.name, build]
            # A pass that was overtaken may still learn of the failure, after the rollback has begun.
            if blame == "image" and (start := self.started[pool.name]).kind is not Kind.ROLL_BACK:
                tries.add(start.time)
            if blame == "person" or (
                blame == "image" and len(tries) > 1 and not self._is_tolerated(pool, build)
            ):
                self.stopped.setdefault(build, self.world.now)

    def _is_tolerated(self, pool, build):
        """`max_failures` allows for so many groups of a wave, once its canary has passed."""
        (channel, wave), start = place(pool), self.started[pool.name]
        allowed = max(self.policy.channel(each).max_failures for each in (channel, build.channel))
        key = wave, build
        if build not in start.in_turn or key in self.promoted or self.edited[pool.name] >= start.looked:
            return bool(allowed)
        self.counted_failures[key].add(pool.name)
        return key in self.proven | self.waived and len(self.counted_failures[key]) <= allowed
