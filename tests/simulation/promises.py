"""Judges each change that reaches the cloud, against what is really so.

Rollwright cannot know what changed after it looked. So a fact about a group binds it only if it stood
through all that the pass may have read, and a command only if it came before the pass stored its intent.
"""

from rollwright.model.operations import Kind
from tests.simulation.calls import STALEST
from tests.simulation.ledger import Start, place
from tests.simulation.reports import ReportJudge
from tests.simulation.world import BOOT, DAY, NEVER, moment

_NO_START = Start(None, (), set(), 0, 0)


class Oracle(ReportJudge):
    def __init__(self, world, policy, tally):
        super().__init__(world, policy, tally)
        self.contested = {}
        """By group: when someone put an older image back, and the one that they took away."""
        self.tags_watched = set()
        """The groups whose instances can have no tags that Rollwright had no chance to see."""
        self._begun = set()

    def touching(self, calls, pool, *, going_back=False):
        states = self.states(calls, pool.name)
        self.log(f"  changing {pool.name}")
        self.demand(any(each.enrolment for each in states), "opt-in", f"{pool.name} is not enrolled")
        tagged = all("rollwright-paused" in each.enrolment or not place(each)[1] for each in states)
        self.demand(not tagged or going_back, "pause", f"the tags of {pool.name} hold it")

    def cleaning_up(self, calls, pool):
        self.demand(pool.lent, "opt-in", f"{pool.name} has nothing to get back")

    def stopping(self, calls, pool):
        self.log(f"  stopping {pool.name}")
        if pool.update.ours:
            self.halted.add((pool.name, pool.update.started))
        unseen = pool.update.started >= calls.surveyed - STALEST
        self.demand(pool.update.ours or unseen, "foreign update", f"that of {pool.name} was stopped")

    def ending_step(self, calls, pool):
        update = pool.update
        self.demand(
            self.world.now - update.reached >= update.step_time, "steps", f"{pool.name} cut a step short"
        )
        stopped = [build for build in update.builds if self.stopped.get(build, NEVER) < calls.committed]
        brought = [build for build in stopped if build in self.started[pool.name].in_turn]
        self.demand(not brought, "a bad image stops", f"{brought} went a step further in {pool.name}")

    def starting(self, calls, pool, kind, builds, steps=()):
        self.touching(calls, pool, going_back=kind is Kind.ROLL_BACK)
        self.log(f"  {kind} of {pool.name}: {pool.builds} to {builds}")
        self.tally["updates"] += 1
        self.something_happened()
        states, seen = self.states(calls, pool.name), calls.seen[pool.name]
        self.demand(not pool.update, "foreign update", f"that of {pool.name} was overwritten")
        if kind is Kind.ROLL_BACK:
            self._judge_rollback(pool, states, builds)
        else:
            for subject in ("", place(seen)[0], pool.name):
                since = self.paused.get(subject, calls.committed)
                self.demand(since >= calls.committed, "pause", f"{subject or 'everything'} is paused")
        if kind in (Kind.ROLL, Kind.REFRESH):
            self._judge_limits(calls, seen)
            self._judge_need(calls, pool, states, kind, builds)
            self._judge_health(calls, pool, states)
        in_turn = set()
        if kind is Kind.ROLL:
            for build in builds:
                if any(b.architecture == build.architecture and b is not build for b in seen.carried):
                    self._judge_image(calls, seen, states, build)
                    if self.pinned_to(pool.name, None, build, calls.committed) is None:
                        in_turn.add(build)
                        self._judge_steps(pool, seen, build, steps)
                        self._judge_doubt(pool, build)
        if kind is Kind.ROLL and not all(self.tries.get((pool.name, build)) for build in in_turn or builds):
            self.forget_tries(pool.name)
        if kind is not Kind.RETAG:
            self.started[pool.name] = Start(kind, builds, in_turn, self.world.now, calls.surveyed - STALEST)
            self.soaks.pop(pool.name, None)
            for build in pool.carried:
                self.running_since.pop((pool.name, build), None)

    def _judge_steps(self, pool, seen, build, steps):
        """An image that nothing has proven in the wave goes to one instance first."""
        passed = self.proven | self.waived | self.promoted
        is_canary = (place(seen)[1], build) not in passed and _has_instances_for(seen, build)
        is_asked = self.policy.channel(place(seen)[0]).wave(place(seen)[1]).steps
        is_unchanged = pool.vms == seen.vms and not self.edited[pool.name]
        if is_canary and is_asked and len(seen.vms) > 1 and is_unchanged:
            self.demand(steps[:1] == (1,), "steps", f"{build} reached all of {pool.name} at once")

    def _judge_doubt(self, pool, build):
        """While one group goes back from an image or tries it again, no other starts on it."""
        other = self.world.pools.get(self.suspected.get(build))
        if other and other is not pool and other.update and other.update.ours and other.capacity:
            commanded = self.released[other.name] > 0 or self.edited[other.name] or self.waived
            is_about_it = (
                build in other.carried | set(other.update.builds) and other.update.status == "running"
            )
            self.demand(commanded or not is_about_it, "a second try", f"{build} reached {pool.name} in doubt")

    def _judge_health(self, calls, pool, states):
        """A partly ill group waits for up to a day, unless it has a bad image or a pin."""

        def is_partly_ill(state, time):
            return (
                0 < sum(vm.is_ill(time) for vm in state.vms) < sum(time - vm.born >= BOOT for vm in state.vms)
            )

        ill = all(is_partly_ill(state, time) for state in states for time in (calls.surveyed, self.world.now))
        ill = ill and not any(
            vm.is_ill(self.world.now - DAY)
            for _, each in self.world.past[pool.name]
            if each
            for vm in each.vms
        )
        pinned = any(subject == pool.name for subject, _ in (*self.pins, *self.was_pinned))
        excused = pinned or any(state.carried & self.ever_quarantined for state in states)
        self.demand(not ill or excused, "well beforehand", f"{pool.name} was ill already")

    def _judge_limits(self, calls, seen):
        channel, wave = place(seen)
        window = self.policy.channel(channel).wave(wave).window
        times = (moment(calls.surveyed), moment(self.world.now))
        self.demand(not window or any(map(window.is_open, times)), "window", f"closed for {seen.name}")
        updates = (pool.update for pool in self.world.pools.values())
        # A rollback takes no slot, and may have begun in this very pass.
        busy = sum(bool(u and u.ours and not u.in_place and u.started < calls.committed) for u in updates)
        rolling = sum(
            start.time >= calls.committed and start.kind is not Kind.ROLL_BACK
            for start in self.started.values()
        )
        self.demand(busy + rolling < self.policy.max_parallel, "max_parallel", f"{seen.name} is one more")

    def _judge_need(self, calls, pool, states, kind, builds):
        def needs(state):
            if kind is Kind.ROLL:
                return not state.carried <= set(builds)
            tags = state.enrolment.get("rollwright-on-tags") == "refresh"
            drift = "rollwright-on-drift" in state.enrolment
            return any(
                (tags and vm.tags != state.tags)
                or (drift and (vm.launch != state.launch or vm.build not in state.builds))
                for vm in state.vms
            )

        name = pool.name
        last_kind, last_builds, _, _, looked = self.started.get(name, _NO_START)
        unedited = self.edited[name] < calls.surveyed - STALEST
        needed = needs(pool) or not unedited
        needed = needed or any(needs(s) for s in states if s.update and not s.update.ours)
        self.demand(needed, "no needless replacement", f"{name} lacks nothing")
        repeated = (last_kind, last_builds) == (kind, builds)
        cause = max(self.edited[name], self.released[name], self.may_try_again[name]) >= looked
        self.demand(not repeated or cause, "one roll per change", f"{name} had this {kind} already")

    def _judge_rollback(self, pool, states, builds):
        left = {build for state in states for build in state.carried} - set(builds)
        if any(not state.vms for state in states):
            # An empty group goes back for another's failure, if the image was still on trial.
            unproven = {b for b in left if (place(pool)[1], b) not in self.proven} | (
                left & (self.retried | self.ever_suspected)
            )
            self.may_go_back[pool.name] |= unproven & self.blamed
        self.demand(left & self.may_go_back[pool.name], "never older", f"{pool.name} has not failed")
        ran = {build for _, each in self.world.past[pool.name] if each for build in each.carried}
        self.demand(ran >= set(builds), "goes back", f"{pool.name} never ran {builds}")
        needless = [b for b in pool.builds if b not in builds and b not in self.may_go_back[pool.name]]
        self.demand(not needless or len(states) > 1, "never older", f"nothing is wrong with {needless}")

    def _judge_image(self, calls, seen, states, build):
        name, (channel, wave) = seen.name, place(seen)
        what = f"{build} reached {name}"
        self.demand(build.channel == channel, "in its turn", f"{what} from another channel")
        self.demand((build.withdrawn or calls.surveyed) >= calls.surveyed, "withdrawn", what)
        self.demand(self.stopped.get(build, self.world.now + 1) > calls.committed, "a bad image stops", what)
        pin = self.pinned_to(name, channel, build, calls.committed)
        if not pin:
            ahead = all(
                any(b.architecture == build.architecture and b.created > build.created for b in state.carried)
                for state in states
            )
            self.demand(not ahead, "never older", what)
            for subject in (name, channel):
                _, since = self.pins.get((subject, build.architecture), (None, calls.committed))
                self.demand(since >= calls.committed, "pin", f"{what} past the pin on {subject}")
            least = self.policy.channel(channel).min_age.total_seconds()
            young = self.world.now - build.created < least and (channel, build) not in self.was_pinned
            self.demand(not young, "min_age", what)
        if name in self.contested:
            since, taken = self.contested[name]
            stands = since < calls.surveyed - STALEST and max(self.released[name], self.edited[name]) <= since
            self.demand(not stands or taken.withdrawn or taken in self.stopped, "contested", what)
        if pin != name:
            self._judge_turn(calls, seen, build, channel, wave)

    def _judge_turn(self, calls, seen, build, channel, wave):
        key, what = (wave, build), f"{build} reached {seen.name}"
        if self.policy.channel(channel).wave(wave).approval:
            self.demand(key in self.approved or key in self.proven, "approval", what)
        # Of groups that this pass did not read, it can know only what an earlier one did.
        unread = [n for n in self.world.past if n not in calls.seen]
        sure = all(self._is_known(name) for name in unread)
        pools = [*calls.seen.values(), *(self.world.pools[n] for n in unread if n in self.world.pools)]
        track = [
            pool
            for pool in pools
            if place(pool)[0] == channel and any(b.architecture == build.architecture for b in pool.builds)
        ]
        earlier = max((w for pool in track if (w := place(pool)[1]) and w < wave), default=None)
        passed = self.proven | self.waived
        if sure and earlier and all(place(pool)[1] for pool in track):
            under_way = key in self._begun or key in passed
            due = (earlier, build) in passed and (earlier, build) in self.promoted
            self.demand(under_way or due, "in its turn", f"{what} before wave {earlier}")
        if key not in passed and _has_instances_for(seen, build):
            for other in track:
                now = self.world.pools.get(other.name)
                rolling = now and now.update and now.update.ours and build in now.update.builds
                rival = rolling and other is not seen and build not in other.carried - set(now.update.builds)
                rival = rival and (other.name, wave, build) in self._begun and place(other)[1] == wave
                excused = other.name in self.failed[build] or other.name not in calls.seen
                excused = (
                    excused
                    or max(self.edited[other.name], self.released[other.name])
                    >= self.started.get(other.name, _NO_START).looked
                )
                self.demand(not rival or excused, "the canary goes alone", f"{what} beside {other.name}")
            self._begun.add((seen.name, wave, build))
        self._begun.add(key)

    def _is_known(self, name):
        known, past = self.known.get(name), self.world.past[name]
        if not known:
            return False
        since = next(number for number, (_, each) in enumerate(past) if each is known)
        return all(each and each.enrolment == known.enrolment for _, each in past[since:])


def _has_instances_for(pool, build):
    return any(vm.build.architecture == build.architecture for vm in pool.vms)
