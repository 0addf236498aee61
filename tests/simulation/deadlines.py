"""Judges `deadline` and `overdue` notices by their fields, and that a free group keeps its age limit."""

from collections import defaultdict
from typing import NamedTuple

from rollwright.model.phases import Active
from tests.simulation.ledger import NEVER, place
from tests.simulation.limits import AGE, HOUR, MINUTE, PATCH, due_time, open_moments, span_of
from tests.simulation.quorums import peers_of

LAST_WARNING = 12 * MINUTE
"""A sweep that comes this close to a deadline has to warn of it."""
_BETWEEN_NOTICES = 6 * HOUR
_NO_HINDRANCE = {"up-to-date", "too-old", "outside-window", "frozen", "image-coming", "needs-approval"}
_NO_HINDRANCE |= {"earlier-wave", "canary-first", "needs-check", "no-image", "ahead", "pinned", "soaking"}
_NO_HINDRANCE |= {"image-failed", "rolled-back", "in-progress", "verifying", "outdated"}


class Told(NamedTuple):
    time: int
    latest_due: int
    """The latest deadline that the notice can have been about."""


class DeadlineJudge:
    def __init__(self, oracle, renewals):
        self._oracle, self._renewals = oracle, renewals
        self._told = {}
        """By group, limit and kind."""
        self._said = {}
        """By group and limit: a deadline that has stood since, and the kinds of notice that it has had."""
        self._in_time_at = defaultdict(lambda: NEVER)
        """By group and limit: when a faultless sweep last found it within that limit."""
        self._updating, self._ended = set(), defaultdict(lambda: NEVER)
        self._clear_since = {}
        """By group: since when it has been swept regularly, with nothing in its way."""

    def stored(self, calls, control, notices):
        oracle = self._oracle
        updating = {k.rpartition("/")[2] for k, s in control.groups.items() if isinstance(s.phase, Active)}
        self._ended.update(dict.fromkeys(self._updating - updating, oracle.world.now))
        self._updating = updating
        for (name, limit), (dues, _) in list(self._said.items()):
            if self._possible_dues(calls, name, limit) != dues:
                del self._said[name, limit]
        for notice in notices:
            for key in notice.about.groups if notice.kind in ("deadline", "overdue") else ():
                self._judge_notice(calls, key.rpartition("/")[2], notice.about.limit, notice.kind)

    def swept(self, calls, view):
        """After a faultless pass over every scope."""
        for member in view.groups.values():
            name = member.key.rpartition("/")[2]
            pool = calls.seen.get(name)
            # For a minute after a change, an answer may date from before it.
            if member.decision.reason == "settling" or self._ended[name] >= calls.surveyed - MINUTE:
                continue
            if pool and all(state is pool for state in self._oracle.states(calls, name)):
                for limit in (AGE, PATCH):
                    self._judge_silence(calls, pool, limit)

    def looked_away(self):
        self._clear_since.clear()

    def watched(self, view):
        """After each of a series of regular, faultless sweeps, with nothing else between them."""
        oracle, now = self._oracle, self._oracle.world.now
        for member in view.groups.values():
            if not (pool := oracle.world.pools.get(member.key.rpartition("/")[2])):
                continue
            of_renewal = member.obstacles.get("too-old")
            decision = of_renewal if of_renewal and of_renewal.action == "hold" else member.decision
            if self._is_hindered(pool, decision.reason):
                self._clear_since.pop(pool.name, None)
                continue
            self._clear_since.setdefault(pool.name, now)
            if (due := due_time(oracle, pool, AGE)) is not None and due <= now:
                is_excused = not self._had_its_chance(pool, due)
                oracle.demand(is_excused, "kept young", f"nothing kept {pool.name} from being renewed")

    def _judge_notice(self, calls, name, limit, kind):
        oracle, now = self._oracle, self._oracle.world.now
        oracle.tally[f"{kind} notices"] += 1
        dues = self._possible_dues(calls, name, limit)
        if kind == "overdue":
            is_true = name in calls.seen and any(due is not None and due <= now for due in dues)
            oracle.demand(is_true, "overdue is true", f"{name} is not known to be past its {limit}")
        self._told[name, limit, kind] = Told(now, -NEVER if None in dues else max(dues))
        if name in calls.seen and not calls.struck.total():
            _, kinds = self._said.setdefault((name, limit), (dues, set()))
            is_repeat = kind in kinds or "overdue" in kinds
            oracle.demand(not is_repeat, "one notice per deadline", f"{kind} again for the {limit} of {name}")
            kinds.add(kind)

    def _judge_silence(self, calls, pool, limit):
        oracle, name, time = self._oracle, pool.name, calls.surveyed
        due = due_time(oracle, pool, limit)
        if due is None or time < due:
            earliest = due_time(oracle, pool, limit, with_withdrawn=True)
            if earliest is None or time < earliest:
                self._in_time_at[name, limit] = time
        if due is None or time < due - LAST_WARNING:
            return
        # A notice also serves for the deadlines that follow within a tenth of the limit.
        served_from = due - span_of(oracle.policy, pool, limit) // 10
        warning, overdue = (self._told.get((name, limit, kind)) for kind in ("deadline", "overdue"))
        if time < due:
            oracle.tally["last looks before a deadline"] += 1
            is_told = any(told and told.latest_due >= served_from for told in (warning, overdue))
            is_late_already = due_time(oracle, pool, limit, with_withdrawn=True) <= time
            oracle.demand(is_told or is_late_already, "warned first", f"{name} is about to miss its {limit}")
            return
        is_told = overdue and (
            overdue.latest_due >= served_from or self._in_time_at[name, limit] < overdue.time
        )
        may_wait = any(
            (each, kind) == (limit, "overdue") and time - told.time <= _BETWEEN_NOTICES
            for (_, each, kind), told in self._told.items()
        )
        oracle.demand(is_told or may_wait, "told when overdue", f"{name} has missed its {limit} in silence")

    def _possible_dues(self, calls, name, limit):
        """By each state of the group that the pass may have seen."""
        return {
            due_time(self._oracle, state, limit, with_withdrawn=with_withdrawn) if state else None
            for state in self._oracle.states(calls, name)
            for with_withdrawn in (False, True)
        }

    def _is_hindered(self, pool, reason):
        oracle = self._oracle
        is_unsound = any(b.ill_after is not None or b.deleted or b in oracle.stopped for b in pool.carried)
        is_mixed = place(pool)[0] and not pool.update and not pool.running <= set(pool.builds)
        has_calendar = any(freeze.calendar for freeze in oracle.policy.freezes)
        is_closed = has_calendar and not all(
            oracle.world.was_open(name, oracle.world.now) for name in oracle.world.calendars
        )
        # A refresh waits for the pending labels' owner, and a roll that waits may hide that.
        has_foreign_labels = oracle.world.cloud == "gcp" and any(vm.tags != pool.tags for vm in pool.vms)
        is_busy = bool(peers_of(oracle, pool.name)) or oracle.policy.max_parallel < len(oracle.world.pools)
        is_queueing = is_busy and any(each.update for each in oracle.world.pools.values() if each is not pool)
        hindrances = (is_unsound, is_mixed, is_closed, has_foreign_labels, is_queueing, not pool.capacity)
        return reason not in _NO_HINDRANCE or any(hindrances) or self._must_not_change(pool)

    def _must_not_change(self, pool):
        """By other promises. The reason that a group gives may be that of a roll, which hides these."""
        oracle, now = self._oracle, self._oracle.world.now
        paused = {subject for subject in oracle.paused if oracle.pause_ends[subject] > now}
        has_ill_peer = any(vm.is_ill(now) for peer in peers_of(oracle, pool.name) for vm in peer.vms)
        return has_ill_peer or not paused.isdisjoint(("", place(pool)[0], pool.name))

    def _had_its_chance(self, pool, due):
        """It was unhindered through an open hour, from which new instances would have reached the next."""
        oracle, since = self._oracle, self._clear_since[pool.name]
        limit = span_of(oracle.policy, pool, AGE)
        moments = open_moments(oracle, pool, max(since, due - limit), due - 2 * HOUR)
        if len(moments) < 12 or moments[-1] - moments[-12] > HOUR or since > moments[-1] - limit // 10:
            return False
        life = limit - 3 * HOUR - 2 * self._renewals.longest_roll[pool.name]
        return bool(open_moments(oracle, pool, due - 2 * HOUR, moments[-1] + life))
