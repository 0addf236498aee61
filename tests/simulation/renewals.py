"""Judges what is particular to a renewal. promises.py holds it to the gates of any refresh."""

from collections import defaultdict

from tests.simulation.calls import STALEST
from tests.simulation.ledger import NEVER, place
from tests.simulation.limits import HOUR, MINUTE, age_limit, open_moments
from tests.simulation.world import seconds_of


class RenewalJudge:
    def __init__(self, oracle):
        self._oracle, self._tried = oracle, {}
        self.longest_roll = defaultdict(int)
        """By group, in seconds. A group that is slow to roll may be renewed sooner."""

    def heard(self, event):
        name = event.group.rpartition("/")[2]
        if event.event == "finished" and event.images and (start := self._oracle.started.get(name)):
            self.longest_roll[name] = max(self.longest_roll[name], seconds_of(event.time) - start.looked)

    def starting(self, calls, pool, operation):
        oracle, name = self._oracle, pool.name
        oracle.tally["renewals"] += 1
        seen, states = calls.seen[name], [state for state in oracle.states(calls, name) if state]
        self._judge_image(calls, seen, {oracle.world.builds[i.id] for i in operation.images.values()})
        # Rollwright knows what its own updates have replaced, however stale a reading is.
        is_disturbed = oracle.edited[name] >= calls.surveyed - STALEST or any(
            state.update and not state.update.ours for state in states
        )
        before = seconds_of(operation.launched_before)
        old = [vm for state in (states if is_disturbed else [pool]) for vm in state.vms if vm.born < before]
        limit, now = age_limit(oracle.policy, name), oracle.world.now
        is_due = limit and any(self._is_near_its_end(seen, vm, now) for vm in old)
        oracle.demand(is_due, "no needless renewal", f"no instance of {name} is near its limit")
        young = [vm for vm in old if is_due and not self._is_near_its_end(seen, vm, now + limit // 10)]
        oracle.demand(not young, "no needless renewal", f"that of {name} takes in young instances")

        last, looked = self._tried.get(name, (set(), NEVER))
        instances = {(vm.number, vm.born) for vm in old}
        has_cause = max(oracle.edited[name], oracle.released[name]) >= looked
        # A newer image lifts the hold that follows a failure.
        has_cause = has_cause or any(build.created >= looked for build in oracle.world.builds.values())
        oracle.demand(has_cause or not instances & last, "one renewal", f"{name} had it already")
        self._tried[name] = instances, calls.surveyed - STALEST

    def _judge_image(self, calls, seen, builds):
        oracle = self._oracle
        is_same = builds == set(seen.builds) and (not place(seen)[0] or seen.running <= builds)
        oracle.demand(is_same, "a renewal keeps the image", f"{builds} reached {seen.name} by one")
        bad = [build for build in builds if oracle.stopped.get(build, -NEVER) < calls.committed]
        oracle.demand(not bad, "a bad image stops", f"{seen.name} was renewed on {bad}")

    def _is_near_its_end(self, pool, vm, time):
        """In its last tenth, or the last open time before that, if new instances would reach the next."""
        oracle = self._oracle
        limit = age_limit(oracle.policy, pool.name)
        due, to_finish = vm.born + limit, max(2 * HOUR, 2 * self.longest_roll[pool.name])
        latest = due - max(limit // 10, min(to_finish, limit // 2) + limit // 20)
        if time >= latest:
            return True
        if open_moments(oracle, pool, time + limit // 20 + MINUTE, due - to_finish - 30 * MINUTE):
            return False
        is_closing = not open_moments(oracle, pool, time + limit // 20 + MINUTE, latest)
        return is_closing and bool(open_moments(oracle, pool, latest - limit // 20, time + limit))
