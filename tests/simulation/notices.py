"""Judges notices by their kinds and fields: ends of rollouts, groups that are back, and reminders."""

from tests.simulation.ledger import NEVER
from tests.simulation.world import DAY

_ONLY_ENDS = ("finished", "superseded", "stopped")
_NEED_A_PERSON = (
    "needs-approval",
    "contested",
    "refresh-failed",
    "rollback-failed",
    "no-way-back",
    "bad-tag",
)


class NoticeJudge:
    """It takes notices as they are stored, since a fault can make one go out late or twice."""

    def __init__(self, oracle):
        self._oracle, self._waiting = oracle, []
        self.unended = set()
        """(channel, image) of each rollout that people were told of, and not yet of its end."""
        self._reminded = self._reminder_stored = NEVER
        self._needed_since = None

    def stored(self, calls, outbox):
        """Returns the notices that are new."""
        new, self._waiting = [notice for notice in outbox if notice not in self._waiting], list(outbox)
        oracle = self._oracle
        for notice in new:
            for build in (oracle.world.builds[image.id] for image in notice.about.images):
                self._judge_course(notice, build)
                if notice.kind == "check":
                    oracle.checks_wanted[build, notice.about.check] = notice.about.wave
                elif notice.kind == "back":
                    self._judge_return(calls, notice, build)
            if notice.kind == "reminder":
                oracle.tally["reminders"] += 1
                oracle.demand(oracle.world.now - self._reminded >= DAY, "reminders", "two came in one day")
                self._reminded, self._reminder_stored = calls.surveyed, oracle.world.now
        return new

    def swept(self, calls, view):
        """For each of a series of faultless sweeps, with nothing else between them."""
        needy = [m.key for m in view.groups.values() if m.decision.reason in _NEED_A_PERSON]
        # A check may take as long as the canary's soak, and delay nothing.
        if not any(member.decision.reason == "soaking" for member in view.groups.values()):
            needy += (m.key for m in view.groups.values() if m.decision.reason == "needs-check")
        self._needed_since = (self._needed_since or self._oracle.world.now) if needy else None
        overdue = needy and calls.surveyed - max(self._needed_since, self._reminder_stored) >= DAY
        self._oracle.demand(not overdue, "reminders", f"{needy} waited for a day without one")

    def _judge_course(self, notice, build):
        oracle, rollout = self._oracle, (notice.about.channel, build)
        if notice.kind == "started":
            oracle.demand(rollout not in self.unended, "one end", f"{build} started twice, with no end")
            self.unended.add(rollout)
        elif notice.kind in _ONLY_ENDS:
            oracle.demand(rollout in self.unended, "one end", f"{build} {notice.kind} with no start")
            self.unended.discard(rollout)
        # A failure that `max_failures` allows for, or that is the group's own, ends nothing.
        elif notice.kind == "withdrawn" or (
            notice.kind in ("failed", "rollback") and build in oracle.quarantined
        ):
            self.unended.discard(rollout)
        if notice.kind == "finished":
            oracle.demand(build not in oracle.quarantined, "one end", f"{build} finished in quarantine")

    def _judge_return(self, calls, notice, build):
        oracle = self._oracle
        for name in (key.rpartition("/")[2] for key in notice.about.groups):
            states = filter(None, oracle.states(calls, name))
            is_back = oracle.edited[name] or any(build not in state.carried for state in states)
            oracle.demand(is_back, "back means back", f"{name} still has {build}")
