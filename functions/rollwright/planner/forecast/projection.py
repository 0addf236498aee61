"""Plays a fleet forward, from one event to the next, with every instance healthy.

Planning the whole fleet again for each event would take time that grows with the square of its size. So this
keeps the groups in lines, and puts only the head of a line to the planner's own triggers and gates.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from itertools import count

from msgspec import structs

from rollwright.model.control import Stage
from rollwright.model.images import Release, releases_of
from rollwright.model.operations import Kind, Operation
from rollwright.model.phases import IDLE, Soaked, Soaking, Starting, Stopping, Updating, Verifying
from rollwright.model.reasons import Action, Decision, Reason
from rollwright.planner import gates
from rollwright.planner.canary import find_proof, is_at_work
from rollwright.planner.forecast import premises
from rollwright.planner.forecast.durations import PaceOf, time_left, time_to_run
from rollwright.planner.forecast.lines import Line, Lines
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import contested, review_hold
from rollwright.planner.pauses import end_pauses_that_are_over, pause_on
from rollwright.planner.permits import forget_spent_permits
from rollwright.planner.proposals import Proposal, Starts
from rollwright.planner.relation import due_releases, is_needed
from rollwright.planner.releases import choose_release
from rollwright.planner.soaking import end_soak_if_unneeded, soak_time
from rollwright.planner.triggers.image import propose_roll
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.planner.waves import promote

HORIZON = timedelta(days=366)
_EFFORT, _EFFORT_FOR_A_GROUP = 1_000_000, 400
"""What a projection may spend, in looks at a peer or a release."""
_TO_ASK = 60
"""The effort of taking one group through the gates."""
_TO_NOTICE = timedelta(minutes=1)
"""A soak ends at the first pass after its time is up, which is about this much later."""


class Projection:
    """After `run`, its `view` is the fleet when nothing more happens."""

    def __init__(self, planned: View, pace_of: PaceOf) -> None:
        self.view = view = premises.working_copy(planned)
        self._pace_of, self._began = pace_of, planned.now
        self._events: list[tuple[datetime, int, Callable[[], None]]] = []
        self._numbers, self._starts = count(), Starts()
        self._effort = _EFFORT + _EFFORT_FOR_A_GROUP * len(view.groups)
        self._news: dict[WaveView, None] = {}
        self._pending: dict[WaveView, set[GroupView]] = defaultdict(set)
        """The groups that have yet to get the wave's release, or to soak on it."""
        self._taken: dict[WaveView, str] = {}
        self.lines = Lines(view, self._starts)
        self.left_out = {view.groups[key] for key in view.groups if _is_out(planned, key)}
        self.ends: dict[tuple[str, str], datetime] = {}
        """By track and release: when the last soak that it needs is over."""
        self.rolled: dict[tuple[str, str], set[GroupView]] = defaultdict(set)
        self.promoted: set[tuple[WaveView, str]] = set()
        self.approvals: set[tuple[str, str]] = set()
        self.checks: set[tuple[str, str]] = set()
        """`approvals` and `checks`: the rollouts, by track and release, assumed to get theirs at once."""
        self.windows: dict[tuple[str, str], tuple[WaveView, datetime]] = {}
        """By track and release: the first closed window that it waits for, and when that opens."""
        self.is_cut_short = False

    def run(self) -> None:
        view = self.view
        alarms: list[tuple[datetime, Callable[[], None]]] = []
        alarms += [(time, self._read_the_clock) for time in set(premises.ends_of_stops(view))]
        for wave in view.waves:
            alarms += ((time, partial(self._choose, wave)) for time in premises.comings_of_age(view, wave))
            self._choose(wave)
        for time, happen in alarms:
            if view.now < time <= view.now + HORIZON:
                self._at(time, happen)
        for group in view.groups.values():
            self._carry_on(group)
        while True:
            self._settle()
            if not self._events:
                return
            if self._effort <= 0 or self._events[0][0] - self._began > HORIZON:
                self.is_cut_short = True
                return
            view.now = self._events[0][0]
            while self._events and self._events[0][0] <= view.now:
                heapq.heappop(self._events)[2]()

    def _at(self, time: datetime, happen: Callable[[], None]) -> None:
        heapq.heappush(self._events, (max(time, self.view.now), next(self._numbers), happen))

    def _settle(self) -> None:
        """All that follows at once from what has happened."""
        while self._effort > 0:
            while self._news:
                self._review(self._news.popitem()[0])
            if not (group := self.lines.next_in_turn()) or not self._offer(group):
                return
        self.is_cut_short = True

    # Waves.

    def _read_the_clock(self) -> None:
        end_pauses_that_are_over(self.view)
        premises.turn_calendars(self.view)
        self.lines.wake_all()

    def _choose(self, wave: WaveView) -> None:
        self._effort -= _TO_ASK + len(wave.catalogue.releases)
        choose_release(self.view, wave)
        if self._taken.get(wave) == (release := wave.state.release):
            return
        self._taken[wave], self._pending[wave], self._news[wave] = release, set(), None
        for group in wave.groups:
            self._line_up(group)
            if group not in self.left_out and is_at_work(group, release):
                self._pending[wave].add(group)
        self.lines.wake_channel(wave.channel)

    def _review(self, wave: WaveView) -> None:
        view, state, release = self.view, wave.state, wave.release
        if not release or state.done:
            return
        if not state.proven:
            self._find_proof(wave)
        if self._pending[wave] or release.id in view.control.suspects or view.failing_on(release.id):
            return
        if state.proven:
            self._promote(wave, release)
        elif state.canary:
            return
        state.stage = Stage.DONE if state.proven or not is_needed(view, wave) else Stage.BLOCKED
        forget_spent_permits(view, wave.first)
        for each in wave.first.onwards():
            self._choose(each)
        self.lines.wake_channel(wave.channel)

    def _promote(self, wave: WaveView, release: Release) -> None:
        promote(self.view, wave, release)
        self.promoted.add((wave, release.id))
        rollout, announced = (wave.track, release.id), self.view.control.tracks[wave.track].announced
        # A wave whose groups have the image already, or are held, still soaks before the rollout is over.
        if (rollout in self.ends or release.id in announced) and is_needed(self.view, wave):
            self.ends[rollout] = self.view.now
        self._at(self.view.now, partial(self._clean_up, wave))

    def _clean_up(self, wave: WaveView) -> None:
        """Its groups take no newer image until the next pass, so other groups get the free slots first."""
        for group in wave.groups:
            group.left_trial = False
        self.lines.wake_channel(wave.channel)

    def _find_proof(self, wave: WaveView) -> None:
        view, state = self.view, wave.state
        find_proof(view, wave)
        canary = view.groups.get(state.canary)
        if canary and not canary.operation and not (canary.soak and state.release in canary.soak.releases):
            # It runs the image already. The planner has asked for its health, and would find it well.
            self._soak(canary, canary.soak.rolled if canary.soak else ())
        if state.proven:
            self.lines.wake_channel(wave.channel)

    # Groups.

    def _line_up(self, group: GroupView) -> None:
        self.lines.leave(group)
        if group in self.left_out:
            return
        group.due = due_releases(self.view, group)
        for wave in group.due if group.key not in self.view.control.pins else ():
            self._pending[wave].add(group)
        if group.due and not group.operation:
            self.lines.join(group)

    def _offer(self, group: GroupView) -> bool:
        """False if every slot is taken, so that no other group need be asked."""
        line = self.lines.line_of(group)
        assert line
        self._effort -= _TO_ASK + len(self.view.quorums.get(line.quorum, ()))
        found = self._through_gates(group)
        if isinstance(found, Proposal):
            self._start(found)
        elif found is None or found.action is not Action.WAIT:
            self.lines.leave(group)
            self._release_waves_from(group)
        elif found.reason is Reason.NO_SLOT:
            return False
        else:
            self._wait(line, group, found)
        return True

    def _through_gates(self, group: GroupView) -> Proposal | Decision | None:
        view = self.view
        review_hold(view, group)
        found = contested(view, group) or pause_on(view, group) or propose_roll(view, group)
        if not isinstance(found, Proposal):
            return found
        for wave in found.waves:
            self._answer_at_once(wave)
        stops = (gate(view, found, self._starts) for gate in gates.GATES[Kind.ROLL])
        return next(filter(None, stops), found)

    def _answer_at_once(self, wave: WaveView) -> None:
        state, rollout = wave.state, (wave.track, wave.state.release)
        if wave.policy.approval and not state.approved:
            state.approved = True
            self.approvals.add(rollout)
        if not set(wave.policy.checks) <= set(state.checks_passed):
            state.checks_passed = tuple(wave.policy.checks)
            self.checks.add(rollout)

    def _wait(self, line: Line, group: GroupView, decision: Decision) -> None:
        self.lines.sleep(line, decision)
        window = self.view.wave_policy(group).window
        if window and decision.reason is Reason.OUTSIDE_WINDOW:
            opens = window.next_opening(self.view.now)
            self._at(opens, partial(self.lines.wake, line))
            for wave, release in group.due.items():
                self.windows.setdefault((wave.track, release.id), (wave, opens))

    def _release_waves_from(self, group: GroupView) -> None:
        for wave in group.waves:
            self._pending[wave].discard(group)
            self._news[wave] = None

    def _start(self, proposal: Proposal) -> None:
        view, group, operation = self.view, proposal.group, proposal.operation
        for wave in proposal.waves:
            wave.state.started = True
        for wave in proposal.proves:
            wave.state.canary = group.key
        view.control.last_starts[group.record.channel] = view.now
        self.lines.leave(group)
        group.trial = None
        group.move(Starting(operation=operation, since=view.now))
        self._run_until(group, operation, view.now + time_to_run(group, operation, self._pace_of))

    def _carry_on(self, group: GroupView) -> None:
        """Continue the update or soak that the group was in when the fleet was planned."""
        if group.absent:
            return
        if operation := group.operation:
            left = time_left(group, operation, self._pace_of, self.view.now - operation.created)
            self._run_until(group, operation, self.view.now + left)
        elif isinstance(group.phase, Soaking):
            self._await_soak(group, group.phase)

    def _run_until(self, group: GroupView, operation: Operation, end: datetime) -> None:
        self._starts.count(group, operation)
        self.lines.reorder(group.record.channel)
        self._at(end, partial(self._finish, group, operation))

    def _finish(self, group: GroupView, operation: Operation) -> None:
        self._starts.discount(group, operation)
        self.lines.reorder(group.record.channel)
        self.lines.wake_quorum(group.record.one_at_a_time)
        soak, failed = group.soak, isinstance(group.phase, Stopping)
        if isinstance(group.phase, Starting):
            group.move(Updating(operation=operation, since=self.view.now))
        if failed or operation.kind is not Kind.ROLL or operation.in_place:
            group.move(soak if soak and not failed else IDLE)
            self._carry_on(group)
        else:
            group.move(Verifying(operation=operation, since=self.view.now))
            _give_images(group, operation)
            rolled = tuple(sorted(group.running.intersection(operation.releases)))
            if rolled:
                self._soak(group, rolled)
            else:
                group.move(IDLE)
                self._has_soaked(group, tuple(operation.releases))
        group.left_trial = False
        self._line_up(group)

    def _soak(self, group: GroupView, rolled: tuple[str, ...]) -> None:
        group.move(soak := Soaking(tuple(sorted(group.running)), self.view.now, rolled))
        self._await_soak(group, soak)

    def _await_soak(self, group: GroupView, soak: Soaking) -> None:
        time = soak_time(self.view, group)
        self._at(soak.since + time + _TO_NOTICE * bool(time), partial(self._end_soak, group, soak))

    def _end_soak(self, group: GroupView, soak: Soaking) -> None:
        if group.phase is soak:
            group.move(Soaked(soak.releases, soak.since, soak.rolled))
            self._has_soaked(group, soak.rolled)
            end_soak_if_unneeded(group)
            group.left_trial = False
            if line := self.lines.line_of(group):
                self.lines.wake(line)

    def _has_soaked(self, group: GroupView, releases: tuple[str, ...]) -> None:
        for wave in group.waves:
            if wave not in group.due or wave.state.release in releases:
                self._pending[wave].discard(group)
            self._news[wave] = None
            if (image := group.launches.get(wave.architecture)) and image.release in releases:
                self.ends[wave.track, image.release] = self.view.now
                self.rolled[wave.track, image.release].add(group)


def _is_out(planned: View, key: str) -> bool:
    return key not in planned.groups or premises.is_out_of_play(planned.groups[key])


def _give_images(group: GroupView, operation: Operation) -> None:
    images, wanted = operation.images, releases_of(operation.images)
    instances = tuple(
        each
        if each.spared or each.image.release in wanted
        else each._replace(image=images.get(each.image.architecture, each.image))
        for each in group.listed.instances
    )
    group.see(structs.replace(group.listed, launches=tuple(images.values()), instances=instances))
    group.record.runs, group.hold = images, None
