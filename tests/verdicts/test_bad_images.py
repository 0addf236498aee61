"""A bad image is stopped whenever it shows, and the way back is never held."""

from datetime import timedelta

import pytest

from scripts.benchmark.verdicts import truth
from tests.fleets import (
    HOUR,
    MINUTE,
    fleet,
    images,
    kinds,
    notices,
    plan,
    quarantined,
    reasons,
    settle,
    until,
)
from tests.verdicts.trial import count, groups, history, outage, outcome_of_waiting, publish, until_it_is


def test_a_second_failure_quarantines_and_the_verdict_gives_its_figures(user):
    fleet(user, a=(1, 4), b=(1, 4))

    publish(user, after_seconds=8 * MINUTE)
    settle(user)

    assert (kinds(user), images(user, "a", "b")) == (["started", "suspected", "failed"], {"v01"})
    (verdict,) = history(user, "quarantined")
    assert "new instances failed their health checks. In the same minutes, 0 of" in verdict
    assert "This was its second try." in verdict
    assert any(machine.name in verdict for machine in truth.machines(user.sandbox.world, "v02", "a"))
    assert user.updates("b") == 0


def test_the_second_try_outlasts_the_time_that_the_failure_took(user):
    fleet(user, a=(1, 6))
    publish(user, after_seconds=25 * MINUTE)
    until(user, lambda: "suspected" in kinds(user))
    until(user, lambda: not count(user, "a", "v02"))

    most = 0
    while not quarantined(user):
        user.sandbox.advance(2 * MINUTE)
        most = max(most, count(user, "a", "v02"))

    assert most == 1


def test_an_image_that_powers_its_instances_off_is_quarantined(user):
    fleet(user, a=(1, 4))

    publish(user, after_seconds=8 * MINUTE, powers_off=True)
    settle(user)

    assert (quarantined(user), images(user, "a")) == (["v02"], {"v01"})


def test_an_image_that_fails_in_a_share_of_instances_is_quarantined(user):
    fleet(user, a=(1, 20), b=(2, 2))

    publish(user, after_seconds=5 * MINUTE, share=0.4)
    settle(user)

    assert (quarantined(user), images(user, "a"), user.updates("b")) == (["v02"], {"v01"}, 0)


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
    groups(user, "channels: {web: {waves: {2: {approval: true}}}}", a=3, b=(3, 2))
    publish(user)
    until_it_is(user, "b", "needs-approval", 5 * MINUTE)
    user.sandbox.break_image("v02", application_only=True, group="a")
    until_it_is(user, "a", "failing", 5 * MINUTE)

    user.command(action="approve", channel="web")
    user.sandbox.advance(HOUR)
    assert (reasons(user)["b"], user.updates("b")) == ("failing", 0)

    if end == "retry":
        user.command(action="retry", group="a")
    else:
        user.sandbox.mend_image("v02")
    user.sandbox.advance(10 * MINUTE)
    settle(user)
    assert (images(user, "a", "b"), len(history(user, end))) == ({"v02"}, 1)


def test_several_groups_that_fail_while_older_ones_are_well_go_back_by_themselves(user):
    groups(user, "channels: {web: {waves: {2: {approval: true}}}}", a=3, b=3, c=(3, 2))
    publish(user)
    until_it_is(user, "c", "needs-approval", 5 * MINUTE)

    user.sandbox.break_image("v02", application_only=True)
    user.sandbox.advance(HOUR + 30 * MINUTE)

    assert (quarantined(user), images(user, "a", "b", "c")) == (["v02"], {"v01"})
    assert "Groups on older images are well: c." in history(user, "quarantined")[0]


def test_once_an_image_is_quarantined_finished_groups_go_back_only_if_it_fails_there(user):
    groups(user, a=3, b=3, c=(3, 2))
    publish(user, application_only=True, group="c")
    until(user, lambda: quarantined(user), 5 * MINUTE)

    user.sandbox.break_image("v02", application_only=True, group="b")
    user.sandbox.advance(HOUR)

    assert [images(user, name) for name in "abc"] == [{"v02"}, {"v01"}, {"v01"}]


def test_a_fix_reaches_a_group_whose_way_back_fails_too(user):
    fleet(user, a=(1, 2))
    publish(user)
    until_it_is(user, "a", "soaking")
    outage(user, "v01", "v02")
    user.sandbox.advance(2 * HOUR)

    publish(user, "v03")
    user.sandbox.advance(3 * HOUR)

    assert (quarantined(user), images(user, "a")) == ([], {"v03"})


def test_a_group_that_is_partly_ill_waits_a_day_and_then_takes_the_image(user):
    groups(user, a=10)
    for image in "v01", user.publish("v02"):
        user.sandbox.break_image(image, application_only=True, share=0.3)
    user.sandbox.advance(23 * HOUR)
    assert (reasons(user)["a"], user.updates("a")) == ("unhealthy", 0)

    user.sandbox.mend_image("v02")
    user.sandbox.advance(4 * HOUR)

    assert images(user, "a") == {"v02"}


def test_a_rollback_replaces_instances_that_serve_nothing_at_once(user):
    groups(user, a=20)
    publish(user)
    settle(user)
    user.sandbox.break_image("v02", application_only=True)
    user.sandbox.advance(2 * MINUTE)

    asked = user.sandbox.world.clock.now
    user.command(action="rollback", channel="web")
    user.sandbox.advance(30 * MINUTE)

    assert truth.restored_at(user.sandbox.world, "v01", "a", 20, asked) - asked < timedelta(minutes=5)


HOLDS = {
    "pause": lambda user: user.command(action="pause"),
    "paused group": lambda user: user.command(action="pause", group="a"),
    "paused tag": lambda user: user.set_tags("a", {"rollwright-paused": "true"}),
    "bad tag": lambda user: user.set_tags("a", {"rollwright-wave": "first"}),
    "observe mode": lambda user: user.sandbox.set_policy("mode: observe"),
    "window": lambda user: user.sandbox.set_policy(
        "channels: {web: {waves: {1: {window: 'Sun 03:00-03:01 UTC'}}}}"
    ),
}


@pytest.mark.parametrize("hold", HOLDS)
@pytest.mark.parametrize("phase", ["in-progress", "soaking"])
def test_nothing_holds_the_way_back(user, hold, phase):
    groups(user, a=3)
    publish(user)
    until(user, lambda: count(user, "a", "v02"))
    until_it_is(user, "a", phase)

    HOLDS[hold](user)
    user.sandbox.break_image("v02", application_only=True)
    user.sandbox.advance(45 * MINUTE)

    assert (user.launches("a"), images(user, "a")) == ("v01", {"v01"})


def test_where_there_is_no_way_back_the_notice_says_so_first(user):
    groups(user, a=3)
    publish(user)
    until_it_is(user, "a", "soaking")

    user.delete("v01")
    user.sandbox.break_image("v02", application_only=True)
    user.sandbox.advance(30 * MINUTE)

    assert quarantined(user) == ["v02"]
    assert any("cannot go back" in notice["message"][:400] for notice in notices(user))


def test_a_group_whose_instances_were_all_spared_proves_nothing_and_its_first_launches_are_judged(aws_user):
    user = aws_user
    user.sandbox.set_policy("groups: [{match: a, refresh: {protected: ignore}}]")
    user.group(
        "a", user.publish("v01"), 2, {"rollwright-channel": "web"}, NewInstancesProtectedFromScaleIn=True
    )
    user.sandbox.advance(5 * MINUTE)
    publish(user, after_seconds=0)
    user.sandbox.advance(2 * HOUR)
    assert (reasons(user)["a"], "finished" in kinds(user)) == ("partial", False)
    assert outcome_of_waiting(user) == "failed"

    user.resize("a", 4)
    user.sandbox.advance(2 * HOUR)

    assert user.launches("a") == "v01"
