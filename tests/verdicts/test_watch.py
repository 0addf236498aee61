"""A group is watched for a day after it has taken an image."""

import pytest

from tests.fleets import (
    HOUR,
    MINUTE,
    fleet,
    images,
    kinds,
    plan,
    quarantined,
    reasons,
    settle,
    until,
)
from tests.verdicts.trial import (
    APPROVAL,
    groups,
    history,
    into_the_step,
    launched,
    outcome_of_waiting,
    publish,
    until_it_is,
)


def fail_while_wave_2_waits(user):
    groups(user, APPROVAL, a=3, b=(3, 2))
    publish(user)
    until_it_is(user, "b", "needs-approval", 5 * MINUTE)
    user.sandbox.break_image("v02", application_only=True, group="a")
    until_it_is(user, "a", "failing", 5 * MINUTE)

    user.command(action="approve", channel="web")
    user.sandbox.advance(HOUR)
    assert (reasons(user)["b"], user.updates("b")) == ("failing", 0)


def test_a_group_that_fails_hours_later_is_shown_and_told_and_takes_a_fix(user):
    groups(user, a=4)
    publish(user)
    user.sandbox.advance(3 * HOUR)

    user.sandbox.break_image("v02", application_only=True)
    user.sandbox.advance(30 * MINUTE)

    assert (reasons(user)["a"], kinds(user)[-1], quarantined(user)) == ("failing", "failing", [])
    assert "4 of 4 instances failed" in plan(user)["a"]["detail"]
    assert outcome_of_waiting(user) == "failed"
    publish(user, "v03")
    settle(user)
    assert (images(user, "a"), reasons(user)["a"]) == ({"v03"}, "up-to-date")


@pytest.mark.parametrize("end", ["recovered", "retry"])
def test_an_image_that_is_failing_reaches_no_further_group_until_it_recovers_or_is_retried(user, end):
    fail_while_wave_2_waits(user)

    if end == "retry":
        user.command(action="retry", group="a")
    else:
        user.sandbox.mend_image("v02")
    user.sandbox.advance(10 * MINUTE)
    settle(user)
    assert (images(user, "a", "b"), len(history(user, end))) == ({"v02"}, 1)


def test_several_groups_that_fail_while_older_ones_are_well_go_back_by_themselves(user):
    groups(user, APPROVAL, a=3, b=3, c=(3, 2))
    publish(user)
    until_it_is(user, "c", "needs-approval", 5 * MINUTE)

    user.sandbox.break_image("v02", application_only=True)
    user.sandbox.advance(HOUR + 30 * MINUTE)

    assert (quarantined(user), images(user, "a", "b", "c")) == (["v02"], {"v01"})
    assert "Groups on older images are healthy: c." in history(user, "quarantined")[0]


def test_once_an_image_is_quarantined_finished_groups_go_back_only_if_it_fails_there(user):
    groups(user, a=3, b=3, c=(3, 2))
    publish(user, application_only=True, group="c")
    until(user, lambda: quarantined(user), 5 * MINUTE)

    user.sandbox.break_image("v02", application_only=True, group="b")
    user.sandbox.advance(HOUR)

    assert [images(user, name) for name in "abc"] == [{"v02"}, {"v01"}, {"v01"}]


@pytest.mark.parametrize(("share", "reason"), [(0.1, "up-to-date"), (0.35, "failing")])
def test_a_large_group_is_failing_before_most_of_it_fails(user, share, reason):
    groups(user, "channels: {web: {waves: {1: {steps: []}}}}", a=40)
    if user.cloud == "gcp":
        user.patch("a", updatePolicy={"maxSurge": {"percent": 50}})
    publish(user)
    settle(user)

    user.sandbox.break_image("v02", application_only=True, share=share)
    user.sandbox.advance(30 * MINUTE)

    assert reasons(user)["a"] == reason


WAYS_OFF = {
    "a fix": lambda user: user.publish("v03"),
    "a pin": lambda user: user.command(action="pin", group="a", image="v01"),
    "no instances": lambda user: user.resize("a", 0),
}


@pytest.mark.parametrize("way_off", WAYS_OFF)
def test_an_image_does_not_go_on_because_the_failing_group_has_left_it(user, way_off):
    fail_while_wave_2_waits(user)

    WAYS_OFF[way_off](user)
    user.sandbox.advance(25 * MINUTE)
    assert launched(user, "b", "v02") == 0

    user.command(action="retry", group="a")
    user.sandbox.advance(10 * MINUTE)
    assert launched(user, "b", "v02") > 0


def test_instances_that_keep_dying_of_age_are_no_recovery(user):
    fleet(user, APPROVAL, a=(1, 3), b=(2, 3))

    publish(user, after_seconds=90 * MINUTE)
    until(user, lambda: quarantined(user), 20 * MINUTE, 10 * HOUR)

    assert (kinds(user).count("failing"), user.updates("b")) == (2, 0)


def test_a_group_that_has_soaked_is_watched_while_its_wave_stands_still(user):
    groups(user, "max_parallel: 1", a=2, b=3, c=3, d=3)
    publish(user)
    until_it_is(user, "b", "soaking", 2 * MINUTE)
    user.command(action="pause", channel="web")
    user.sandbox.advance(40 * MINUTE)

    user.sandbox.break_image("v02", application_only=True, group="b")
    user.sandbox.advance(40 * MINUTE)

    assert (images(user, "b"), "suspected" in kinds(user)) == ({"v01"}, True)


def test_a_group_that_came_through_its_second_try_is_no_evidence_against_the_image(user):
    groups(user, APPROVAL, a=3, b=3, c=(3, 2))
    into_the_step(user)
    user.sandbox.disturb("a", "failure", image="v02")
    until_it_is(user, "c", "needs-approval", 5 * MINUTE)

    user.sandbox.break_image("v02", application_only=True, group="b")
    user.sandbox.advance(HOUR)

    assert (len(history(user, "cleared")), reasons(user)["b"], quarantined(user)) == (1, "failing", [])
