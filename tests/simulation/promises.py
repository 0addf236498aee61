"""Judges each change that reaches the cloud, against what is really so.

Rollwright cannot know what changed after it looked. So a fact about a group binds it only if it stood
through all that the pass may have read, and a command only if it came before the pass stored its intent.
"""

from rollwright.events import Hint
from rollwright.model.operations import Kind
from tests.simulation.calls import NO_FAULTS, STALEST
from tests.simulation.deadlines import DeadlineJudge
from tests.simulation.freezes import judge_freezes
from tests.simulation.ledger import Start, place
from tests.simulation.limits import age_limit
from tests.simulation.notices import NoticeJudge
from tests.simulation.orders import EXPEDITED_WAIT
from tests.simulation.quorums import judge_health_of_peers, judge_overlap
from tests.simulation.renewals import RenewalJudge
from tests.simulation.slots import SlotJudge
from tests.simulation.turns import NO_START, TurnJudge, has_instances_for
from tests.simulation.world import BOOT, DAY, NEVER, moment


class Oracle(TurnJudge):
    def __init__(self, world, policy, tally):
        super().__init__(world, policy, tally)
        self.tags_watched = set()
        """The groups whose instances can have no tags that Rollwright had no chance to see."""
        self.notice_judge, self._slot_judge = NoticeJudge(self), SlotJudge(self)
        self._renewal_judge = RenewalJudge(self)
        self.deadline_judge = DeadlineJudge(self, self._renewal_judge)

    def stored(self, calls, work, control):
        super().stored(calls, work, control)
        self.deadline_judge.stored(calls, control, self.notice_judge.stored(calls, control.outbox))

    def heard(self, calls, event):
        super().heard(calls, event)
        self._slot_judge.heard(event)
        self._renewal_judge.heard(event)
        if event.event == "retag":
            # On AWS, a later pass may carry out a retag that was stored in good time.
            seen = calls.seen[event.group.rpartition("/")[2]]
            judge_freezes(self, calls, seen)
            judge_health_of_peers(self, calls, seen.name)

    def finished(self, invocation):
        super().finished(invocation)
        calls, work = invocation.calls, invocation.work
        if getattr(work, "dry_run", False):
            self.tally["dry runs"] += 1
            self.demand(not calls.writes, "a dry run", f"that of {work.action} wrote")
        if invocation.outcome and invocation.outcome.view and not calls.struck.total():
            self._slot_judge.judge_pass(view := invocation.outcome.view)
            is_whole = not (view.snapshot.skipped or view.snapshot.unreachable)
            if is_whole and isinstance(work, Hint) and calls.faults == NO_FAULTS:
                self.deadline_judge.swept(calls, view)

    def retagging(self, calls, pool):
        self.touching(calls, pool)
        judge_overlap(self, pool.name)

    def touching(self, calls, pool, *, going_back=False):
        states = self.states(calls, pool.name)
        self.log(f"  changing {pool.name}")
        is_enrolled = any(each.enrolment for each in states) or age_limit(self.policy, pool.name)
        self.demand(is_enrolled, "opt-in", f"{pool.name} is not enrolled")
        tagged = all("rollwright-paused" in each.enrolment or not place(each)[1] for each in states)
        self.demand(not tagged or going_back, "pause", f"the tags of {pool.name} hold it")

    def cleaning_up(self, calls, pool):
        self.demand(pool.lent, "opt-in", f"{pool.name} has nothing to get back")

    def stopping(self, calls, pool):
        self.log(f"  stopping {pool.name}")
        if pool.update.ours:
            self.halted.add((pool.name, pool.update.started))
            self._judge_stop(pool)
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

    def starting(self, calls, pool, operation, builds):
        kind, steps = operation.kind, operation.steps
        self.touching(calls, pool, going_back=kind is Kind.ROLL_BACK)
        self.log(f"  {kind} of {pool.name} ({operation.reason}): {pool.builds} to {builds}")
        self.tally["updates"] += 1
        self.something_happened()
        states, seen = self.states(calls, pool.name), calls.seen[pool.name]
        self.demand(not pool.update, "foreign update", f"that of {pool.name} was overwritten")
        judge_overlap(self, pool.name)
        if kind is Kind.ROLL_BACK:
            self._judge_rollback(pool, states, builds)
        else:
            for subject in ("", place(seen)[0], pool.name):
                since = self.paused.get(subject, calls.committed)
                is_free = since >= calls.committed or self.pause_ends[subject] <= self.world.now
                self.demand(is_free, "pause", f"{subject or 'everything'} is paused")
        brought = [build for build in builds if kind is Kind.ROLL and _is_new_to(seen, build)]
        if kind in (Kind.ROLL, Kind.REFRESH):
            if not (brought and all(self.is_expedited(build, calls.committed) for build in brought)):
                judge_freezes(self, calls, seen)
                self._judge_window(calls, seen)
            judge_health_of_peers(self, calls, pool.name)
            self._judge_limits(calls, seen)
            if operation.launched_before:
                self._renewal_judge.starting(calls, pool, operation)
            else:
                self._judge_need(calls, pool, states, kind, builds)
            self._judge_health(calls, pool, states)
        # It has gone back from these. One of two images that failed together may pass its second try alone.
        self.must_go_back[pool.name] -= set(brought) - seen.carried
        in_turn = set()
        for build in brought:
            self.judge_image(calls, seen, states, build)
            if self.pinned_to(pool.name, None, build, calls.committed) is None:
                in_turn.add(build)
                self._judge_steps(calls, pool, seen, build, steps)
                self._judge_doubt(pool, build)
        if kind is Kind.ROLL and not all(self.tries.get((pool.name, build)) for build in in_turn or builds):
            self.forget_tries(pool.name)
        if kind is not Kind.RETAG:
            self.started[pool.name] = Start(kind, builds, in_turn, self.world.now, calls.surveyed - STALEST)
            self.soaks.pop(pool.name, None)
            for build in pool.carried:
                self.running_since.pop((pool.name, build), None)

    def _judge_stop(self, pool):
        """No freeze or pause is a reason to stop an update."""
        if self._is_overtaken(pool):
            self.may_try_again[pool.name] = self.world.now
            return
        doubted = self.may_go_back[pool.name] | self.ever_quarantined | self.ever_suspected
        has_cause = doubted & {*pool.update.builds, *pool.carried} or self.edited[pool.name]
        self.demand(has_cause, "never cut short", f"nothing is wrong with the update of {pool.name}")

    def _is_overtaken(self, pool):
        """Its roll has ordinary steps, and the same image or a newer one is expedited on its channel."""
        start = self.started.get(pool.name, NO_START)
        if start.kind is not Kind.ROLL:
            return False
        return any(
            (urgent.channel, urgent.architecture) == (place(pool)[0], build.architecture)
            and (urgent.created > build.created or (urgent is build and since >= start.looked))
            for urgent, since in self.expedited.items()
            for build in start.builds
        )

    def _judge_steps(self, calls, pool, seen, build, steps):
        """An image that nothing has proven in the wave goes to one instance first."""
        passed = self.proven | self.waived | self.promoted
        is_canary = (place(seen)[1], build) not in passed and has_instances_for(seen, build)
        is_asked = self.policy.channel(place(seen)[0]).wave(place(seen)[1]).steps
        is_unchanged = pool.vms == seen.vms and not self.edited[pool.name]
        if is_canary and is_asked and len(seen.vms) > 1 and is_unchanged:
            self.demand(steps.sizes[:1] == (1,), "steps", f"{build} reached all of {pool.name} at once")
        # A second try has to outlast the time that the first failure took to show.
        is_hurried = self.expedited.get(build, NEVER) < calls.committed and build not in self.ever_suspected
        if is_hurried and is_canary and self.is_undisturbed_since(build):
            is_short = steps.time.total_seconds() <= EXPEDITED_WAIT
            self.demand(is_short, "expedited", f"{build} takes long steps in {pool.name}")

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

    def _judge_window(self, calls, seen):
        channel, wave = place(seen)
        window = self.policy.channel(channel).wave(wave).window
        times = (moment(calls.surveyed), moment(self.world.now))
        self.demand(not window or any(map(window.is_open, times)), "window", f"closed for {seen.name}")

    def _judge_limits(self, calls, seen):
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
        last_kind, last_builds, _, _, looked = self.started.get(name, NO_START)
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


def _is_new_to(pool, build):
    return any(each.architecture == build.architecture and each is not build for each in pool.carried)
