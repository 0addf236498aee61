"""When instances are replaced only for their age."""

from datetime import timedelta
from itertools import pairwise

import pytest

from rollwright.model.ages import Oldest
from rollwright.model.evidence import ReadAges, ReadFailed
from rollwright.model.operations import Kind, Steps
from rollwright.model.pace import LastRoll
from rollwright.model.phases import AvoidReleases, GroupState, Verifying
from rollwright.model.updates import Cause, Problem, UpdateState
from rollwright.planner.renewals import due_renewal, renewal_of
from rollwright.policy.values import Duration
from tests.planner.ageing import LIMIT, aged, days, freeze, launched, limited, window
from tests.planner.table import NOW, active, ago, group, image, operation, quarantined, status, wave

RENEWAL = operation(Kind.REFRESH, to="v1", launched_before=days(-28))
NEEDS_APPROVAL = {
    "published": "v1 v2",
    "waves": {1: wave(started=False)},
    "policy": "channels: {web: {waves: {1: {approval: true}}}}",
}


def starts(age, **given):
    """In how many days from now each group's renewal starts."""
    view = aged(age, **given).plan.view
    times = (renewal_of(view, each, days(-age), LIMIT).starts for each in view.groups.values())
    return [(time - NOW) / timedelta(days=1) for time in times]


def reads_of_ages(planned):
    return [read.group for reads in planned.rounds for read in reads if isinstance(read, ReadAges)]


@pytest.mark.parametrize(("age", "started"), [(26.9, {}), (28.5, {"a": "v1"}), (45, {"a": "v1"})])
def test_instances_are_renewed_on_the_same_image_in_the_last_tenth_of_their_limit(age, started):
    assert aged(age).started == started


def test_a_renewal_takes_in_the_instances_that_would_be_due_within_a_tenth_of_the_limit():
    (effect,) = aged(29, 26, 20).plan.effects

    assert days(-26) < effect.operation.launched_before < days(-25.9)


def test_groups_that_were_launched_together_are_renewed_over_a_day_or_more():
    times = sorted(starts(20, groups=[limited(f"web-{number}") for number in range(60)]))

    assert 7 <= times[0] < times[-1] - 1 < 7.5
    assert max(sum(0 <= other - time < 1 / 24 for other in times) for time in times) <= 6


def test_a_group_that_is_slow_to_roll_is_renewed_in_time_to_finish():
    slow = {"last_roll": LastRoll(timedelta(days=2), 2, Steps(), False)}

    assert 4.5 <= starts(20, record=slow)[0] <= 6


@pytest.mark.parametrize(
    ("age", "policy", "earliest", "latest"),
    [
        # The limit comes on Saturday week at noon, or on the Friday before it.
        (18, window("Sat 02:00-06:00"), 11 + 14 / 24, 11 + 16 / 24),
        (19, window("Sat 02:00-06:00"), 4 + 14 / 24, 4 + 16 / 24),
        # It comes ten minutes after the window has opened, which is too late to rely on.
        (18 + 9.8 / 24, window("Sat 02:00-06:00"), 4 + 14 / 24, 4 + 16 / 24),
        (20, freeze(5, 12), 3.5, 4.25),
        (20, freeze(5, 8), 8, 9),
        (20, f"{freeze(3, 20)}\n{window('Tue 02:00-06:00')}", 14 / 24, 16 / 24),
    ],
)
def test_a_renewal_starts_in_the_last_window_or_before_a_freeze_that_would_be_too_late(
    age, policy, earliest, latest
):
    assert earliest <= starts(age, policy=policy)[0] <= latest


def test_the_instances_of_an_early_renewal_are_not_renewed_again_before_the_freeze():
    policy = freeze(0.1, 25)

    assert (aged(20, policy=policy).started, aged(0.01, policy=policy).started) == ({"a": "v1"}, {})


def test_a_group_is_not_renewed_twice_in_one_weekly_window():
    weekly = {"max_instance_age": Duration(days=7)}
    known = Oldest(timedelta(days=7), days(-0.12))

    planned = aged(0.12, groups=[limited(settings=weekly)], known=known, policy=window("Mon 08:30-12:30"))

    assert (planned.started, planned.reasons) == ({}, {"a": "up-to-date"})


def test_groups_that_wait_for_an_image_in_vain_are_renewed_apart():
    groups = [limited(f"web-{number}") for number in range(60)]
    given = NEEDS_APPROVAL | {"policy": f"max_parallel: 100\n{NEEDS_APPROVAL['policy']}", "groups": groups}

    counts = [len(aged(28.5 + hour / 24, **given).started) for hour in range(18)]

    assert (counts[0], counts[-1]) == (0, 60)
    assert max(later - earlier for earlier, later in pairwise(counts)) < 60 / 4


def test_nothing_is_renewed_early_for_a_freeze_that_is_longer_than_the_limit():
    assert aged(20, policy=freeze(0.1, 35)).started == {}


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"policy": window("Sat 02:00-06:00")}, "outside-window"),
        ({"policy": freeze(-5, 5)}, "frozen"),
        ({"groups": [limited(settings={"paused": True})]}, "paused"),
        ({"quarantine": quarantined("v1")}, "quarantined"),
        ({"groups": [limited(reversible=False)]}, "image-gone"),
        ({"ages": {"a": ReadFailed("Access is denied", transient=False)}}, "error"),
    ],
)
def test_a_renewal_passes_the_gates_of_any_refresh(given, reason):
    planned = aged(29, **given)

    assert (planned.started, planned.reasons) == ({}, {"a": reason})


def test_an_image_that_is_due_replaces_the_instances_instead():
    assert aged(29, published="v1 v2", waves={1: wave()}).started == {"a": "v2"}


@pytest.mark.parametrize(("age", "started"), [(28.6, {}), (29.3, {"a": "v1"})])
def test_a_renewal_waits_for_a_coming_image_until_its_last_chance(age, started):
    planned = aged(age, **NEEDS_APPROVAL)

    view = planned.plan.view
    assert due_renewal(view, view.groups["a"])
    assert planned.started == started


def test_a_group_that_is_back_from_a_bad_image_is_still_renewed():
    back = AvoidReleases("image-failed", "v2 failed.", ("v2",), {"x86_64": image("v2").created})

    planned = aged(29, published="v1 v2", states={"a": GroupState(hold=back)}, quarantine=quarantined("v2"))

    assert planned.started == {"a": "v1"}


def test_a_spared_instance_brings_no_renewal():
    assert aged(3, spared=[40]).started == {}


def test_nothing_is_renewed_if_the_old_instances_have_gone_since_they_were_remembered():
    planned = aged(29, ages={"a": launched(2)})

    assert (planned.started, planned.plan.state.records.groups["a"].oldest.launched) == ({}, days(-2))


@pytest.mark.parametrize(("minutes", "started"), [(0.5, {}), (1, {"a": "v1"})])
def test_old_instances_in_an_answer_count_only_from_a_minute_after_an_update(minutes, started):
    assert aged(29, known=Oldest(LIMIT, days(-29), updated=ago(minutes))).started == started


@pytest.mark.parametrize(("age", "events"), [(0.001, ["finished"]), (29, ["abandoned", "failed"])])
def test_a_renewal_is_done_only_if_the_old_instances_have_gone(age, events):
    states = {"a": active(Verifying, minutes=11, of=RENEWAL)}

    planned = aged(29, states=states, statuses={"a": status(UpdateState.ENDED)}, ages={"a": launched(age)})

    assert (planned.events, planned.started) == (events, {})


def after_a_failed_renewal():
    problem = Problem(Cause.UNHEALTHY, "New instances failed their health checks.")
    ended = status(UpdateState.ENDED, problems=(problem,))
    return aged(29.5, states={"a": active(of=RENEWAL)}, statuses={"a": ended})


def test_a_failed_renewal_holds_the_group_and_blames_no_image():
    planned = after_a_failed_renewal()

    assert (planned.reasons, planned.control.quarantine) == ({"a": "refresh-failed"}, {})
    assert "failed" in planned.notices


@pytest.mark.parametrize(
    ("given", "started"),
    [({}, {}), (NEEDS_APPROVAL, {}), ({"published": "v1 v2", "waves": {1: wave()}}, {"a": "v2"})],
)
def test_a_newer_image_may_follow_a_failed_renewal_but_the_renewal_is_not_repeated(given, started):
    held = GroupState(hold=after_a_failed_renewal().state("a").hold)

    assert aged(29.5, states={"a": held}, **given).started == started


@pytest.mark.parametrize(
    ("known", "members", "hours", "is_read"),
    [
        (Oldest(LIMIT, days(-3), members="two"), "two", 100, False),
        (Oldest(LIMIT, days(-3), members="two"), "others", 5, False),
        (Oldest(LIMIT, days(-3), members="two"), "others", 6, True),
        (Oldest(LIMIT, days(-3)), "", 5, False),
        (Oldest(LIMIT, days(-3)), "", 6, True),
        (Oldest(LIMIT, days(-3), updated=ago(5)), "", 0, True),
        (Oldest(LIMIT), "", 0, True),
        (Oldest(LIMIT, days(-3), days(-9), "one is spared"), "none is", 0, True),
    ],
)
def test_launch_times_are_read_only_if_they_may_have_changed(known, members, hours, is_read):
    planned = aged(3, groups=[limited(members=members)], known=known, ages_read=ago(60 * hours))

    assert reads_of_ages(planned) == ["a"] * is_read


def test_a_group_with_no_limit_is_neither_read_nor_renewed():
    planned = aged(45, groups=[group("a")])

    assert (reads_of_ages(planned), planned.started, planned.notices) == ([], {}, [])


def test_a_shorter_limit_counts_at_once():
    longer = Oldest(timedelta(days=90), days(-29))

    assert aged(29, known=longer).started == {"a": "v1"}
