"""What a forecast says of one moment. An instance takes five minutes, and a soak ends a minute late."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from rollwright.model.control import Pause
from rollwright.model.evidence import CalendarState
from rollwright.model.pace import LastRoll, Pace
from rollwright.model.reasons import Blocker, Reason
from rollwright.model.steps import Steps
from rollwright.model.trials import Suspicion
from rollwright.planner.forecast import projection
from rollwright.planner.forecast.outlook import forecast
from rollwright.planner.forecast.words import describe
from rollwright.planner.plan import plan
from rollwright.policy.values import Window
from tests.forecast.playing import Playing
from tests.planner.table import NOW, Planned, active, ago, done, group, moment, status, wave

SUSPENDED = Blocker(Reason.SUSPENDED, "Launch is suspended.")


def waves(first="", second="", more=""):
    gates = [f"{number}: {{soak: 9m, steps: [], {own}}}" for number, own in ((1, first), (2, second))]
    return f"channels: {{web: {{waves: {{{', '.join(gates)}}}}}}}\n{more}"


def foretold(*groups, policy=None, **given):
    """The minutes until the finish, and the words."""
    view = Planned(*groups, policy=policy or waves(), **given).plan.view

    def pace(key, operation):
        size = view.groups[key].listed.size
        return Pace(size, timedelta(minutes=5), steps=operation.steps.fitted(size, 1))

    before = repr(view.state())
    (found,) = forecast(view, pace)
    assert repr(view.state()) == before
    return found.finish and (found.finish - NOW) / timedelta(minutes=1), describe(view, found)


def test_a_settled_fleet_is_not_projected(monkeypatch):
    monkeypatch.setattr(projection.Projection, "run", pytest.fail)

    assert forecast(Planned(group("a", "v2"), waves={1: done()}).plan.view, pytest.fail) == []


def test_it_names_the_next_window_and_what_it_assumes():
    policy = waves(second="window: 'Wed 09:00-15:00 Europe/Berlin', approval: true, checks: [smoke]")

    _, words = foretold(group("a"), group("b", wave=2), policy=policy)

    assert words == (
        "v2 finishes on 2027-03-03 at 08:20 UTC at the earliest, in 1d20h. The next window that the "
        "rollout needs, for wave 2, opens on 2027-03-03 at 08:00 UTC. This assumes that approvals and "
        "checks come at once. 2 groups have no earlier rollout to go by, so the estimate is rough."
    )


def test_held_groups_are_left_out_even_before_their_turn():
    paused, suspended = group("p", settings={"paused": True}), group("s", wave=2, size=50, blocker=SUSPENDED)

    minutes, words = foretold(group("a"), paused, group("b", wave=2), suspended)

    assert minutes == 40
    assert words.endswith("Not counted, because held or unreachable: p, s.")


def test_a_copy_and_the_end_of_another_update_are_taken_to_come_in_time():
    busy = Blocker(Reason.FOREIGN_UPDATE, "Someone else is updating it.", ago(1))

    assert foretold(group("a"), group("b", wave=2, region="far"), group("c", wave=2, blocker=busy))[0] == 60


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"pauses": {"channel:web": Pause(ago(5))}}, "the rollout is paused with no end time"),
        (
            {"pauses": {"*": Pause(ago(5), until=NOW + timedelta(days=400))}},
            "the rollout is paused with no end time",
        ),
        ({"policy": "mode: observe"}, "the mode is observe, so nothing starts"),
        (
            {"suspects": {"v2": Suspicion("a", "It failed.")}, "waves": {1: wave()}},
            "the image has failed in a group, and has yet to be cleared",
        ),
    ],
)
def test_no_time_is_given_where_none_can_be_known(given, cause):
    minutes, words = foretold(group("a"), group("b", wave=2), **given)

    assert (minutes, words) == (None, f"No finish time can be given for v2, because {cause}.")


def test_a_wave_that_will_be_blocked_gives_no_time():
    minutes, words = foretold(group("a"), group("b", wave=2, blocker=SUSPENDED))

    assert minutes is None
    assert words.endswith("because no group of wave 2 can test the image.")


def test_a_projection_that_has_spent_its_effort_gives_no_time(monkeypatch):
    monkeypatch.setattr(projection, "_EFFORT", 500)
    monkeypatch.setattr(projection, "_EFFORT_FOR_A_GROUP", 0)

    assert foretold(*(group(f"g{number}") for number in range(40)))[1].endswith("too far off to estimate.")


def test_the_gates_are_asked_a_few_times_for_each_group_however_often_the_window_closes(monkeypatch):
    asked, propose = [], projection.propose_roll
    monkeypatch.setattr(projection, "propose_roll", lambda *both: asked.append(1) or propose(*both))
    groups = [group(f"g{number}") for number in range(600)]

    minutes, _ = foretold(*groups, policy=waves("window: '12:00-12:30 UTC'"))

    assert minutes > 19 * 24 * 60
    assert len(asked) < 2 * len(groups)


@pytest.mark.parametrize(
    ("calendar", "finish"),
    [
        (CalendarState(False, NOW + timedelta(hours=2)), NOW + timedelta(minutes=180)),
        (CalendarState(False), None),
        (CalendarState(True, NOW + timedelta(minutes=15)), None),
    ],
)
def test_a_calendar_is_followed_as_far_as_its_next_change(calendar, finish):
    policy = waves(more="freezes: [{calendar: changes}]")

    (found,) = Playing(
        *moment(group("a"), group("b"), group("c", wave=2), policy=policy), calendar
    ).forecasts()

    assert (found.finish, found.assumes, "frozen" in found.unknown) == (finish, (), not finish)


def test_a_calendar_that_was_not_read_is_said_to_be_assumed_open():
    policy = waves(more="freezes: [{calendar: changes, waves: [2]}]")

    assert (
        "assumes that the change calendars stay open"
        in foretold(group("a"), group("b", wave=2), policy=policy)[1]
    )


def test_a_last_roll_is_carried_over_to_another_size_and_other_steps():
    # Without its two steps, it took a minute for each instance.
    last = LastRoll(timedelta(minutes=40), 10, Steps((1, 2), timedelta(minutes=15)))

    minutes, words = foretold(group("a", size=20), records={"a": {"last_roll": last}})

    assert minutes == 20 + 10
    assert "rough" not in words


def test_an_update_that_runs_late_still_has_its_other_instances_to_replace():
    late = active()
    late = replace(late, phase=replace(late.phase, operation=replace(late.phase.operation, created=ago(600))))

    minutes, _ = foretold(
        group("a", size=10),
        states={"a": late},
        waves={1: wave(canary="a")},
        statuses={"a": status(percent=50)},
    )

    assert minutes == 4 * 5 + 10


@pytest.mark.parametrize(
    ("window", "now", "opens"),
    [
        ("Mon 09:00-10:00 UTC", "03-01 10:00", "03-08 09:00"),
        ("Fri 22:00-02:00 America/New_York", "03-01 12:00", "03-06 03:00"),
        # On 28 March London skips from 01:00 to 02:00, and on 31 October it has that hour twice.
        ("Sun 01:30-04:00 Europe/London", "03-27 12:00", "03-28 01:00"),
        ("Sun 01:15-01:45 Europe/London", "03-27 12:00", "04-04 00:15"),
        ("Sun 01:15-01:45 Europe/London", "10-31 00:50", "10-31 01:15"),
    ],
)
def test_a_window_knows_when_it_next_opens(window, now, opens):
    now, opens = (datetime.fromisoformat(f"2027-{each}").replace(tzinfo=UTC) for each in (now, opens))

    assert Window.parse(window).next_opening(now) == opens


def test_a_pass_that_left_groups_unread_looks_everywhere_before_it_tells_of_a_start():
    snapshot, state, policy = moment(group("a"), group("b", wave=2), waves={1: wave(canary="a")})
    state.records.groups["b"].scope = "west"
    narrow = replace(snapshot, groups=snapshot.groups[:1], skipped=frozenset(["west"]))
    state.control.scopes, state.control.groups["a"] = ["east", "west"], active()
    (read,) = plan(narrow, state, policy, "seed").reads
    narrow = replace(narrow, evidence={read.key: status()(snapshot.groups[0])})

    assert plan(narrow, state, policy, "seed").view.look_wider
    state.control.tracks["web/x86_64"].announced = ("v2",)
    assert not plan(narrow, state, policy, "seed").view.look_wider
