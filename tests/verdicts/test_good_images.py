"""Noise never condemns a good image, and the rollout finishes."""

import pytest

from tests.fleets import HOUR, MINUTE, events, fleet, images, kinds, plan, quarantined, reasons, settle, until
from tests.verdicts.trial import count, groups, history, into_the_step, launched, outage, publish, until_it_is


def has_finished(user, *names):
    settle(user)
    return (quarantined(user), images(user, *names), kinds(user)[-1]) == ([], {"v02"}, "finished")


def test_one_failure_in_a_step_undoes_the_update_and_the_second_try_clears_the_image(user):
    fleet(user, a=(1, 4), b=(1, 4))
    into_the_step(user)

    user.sandbox.disturb("a", "failure", image="v02")
    until(user, lambda: "suspected" in kinds(user))

    assert (quarantined(user), user.updates("b")) == ([], 0)
    assert has_finished(user, "a", "b")
    (evidence,) = history(user, "suspected")
    assert "new instances failed their health checks. In the same minutes, 0 of" in evidence
    assert len(history(user, "cleared")) == 1


@pytest.mark.parametrize("what", ["spot", "maintenance", "stop"])
def test_an_instance_that_is_taken_away_in_a_step_raises_no_suspicion(user, what):
    fleet(user, a=(1, 4))
    into_the_step(user)

    user.sandbox.disturb("a", what, image="v02")

    assert has_finished(user, "a")
    assert "suspected" not in events(user)


@pytest.mark.parametrize("what", ["spot", "maintenance", "stop"])
def test_nor_does_a_whole_group_that_is_taken_away_in_its_soak(user, what):
    fleet(user, a=(1, 3))
    publish(user)
    until_it_is(user, "a", "soaking")

    user.sandbox.disturb("a", what, 3)

    assert has_finished(user, "a")
    assert "suspected" not in events(user)


def test_an_outage_in_a_step_is_inconclusive_and_the_image_is_tried_again_afterwards(user):
    groups(user, a=4)
    into_the_step(user)

    end = outage(user, "v01", "v02")
    user.sandbox.advance(HOUR)

    assert (reasons(user)["a"], quarantined(user), images(user, "a")) == ("inconclusive", [], {"v01"})
    assert kinds(user).count("inconclusive") == 1
    assert "old instances failed" in history(user, "inconclusive")[0]
    end()
    user.sandbox.advance(30 * MINUTE)
    assert has_finished(user, "a")


def test_an_outage_in_the_soak_is_told_from_a_bad_image_by_groups_on_older_images(user):
    groups(user, a=3, b=(3, 2))
    publish(user)
    until_it_is(user, "a", "soaking")

    end = outage(user, "v01", "v02")
    user.sandbox.advance(40 * MINUTE)

    assert (reasons(user)["a"], user.updates("a"), user.updates("b")) == ("inconclusive", 1, 0)
    assert "Groups on older images fail too: b." in plan(user)["a"]["detail"]
    end()
    user.sandbox.advance(10 * MINUTE)
    assert has_finished(user, "a", "b")


def test_with_no_other_group_an_outage_in_the_soak_shows_when_the_group_goes_back(user):
    groups(user, a=3)
    publish(user)
    until_it_is(user, "a", "soaking")

    end = outage(user, "v01", "v02")
    user.sandbox.advance(2 * HOUR)

    assert (reasons(user)["a"], quarantined(user)) == ("inconclusive", [])
    end()
    user.sandbox.advance(30 * MINUTE)
    assert has_finished(user, "a")


def test_a_group_that_is_back_as_an_outage_ends_does_not_show_that_the_old_image_was_well(user):
    fleet(user, a=(1, 4), b=(1, 4))
    publish(user)
    until_it_is(user, "b", "soaking")

    end = outage(user, "v01", "v02")
    user.sandbox.advance(11 * MINUTE)
    end()
    user.sandbox.advance(HOUR)

    assert has_finished(user, "a", "b")


def test_a_slow_start_gets_more_time_on_the_second_try(user):
    groups(user, a=3)

    publish(user, application_only=True, until_seconds=11 * MINUTE)

    assert has_finished(user, "a")


def test_a_slow_start_is_not_held_against_the_image_when_an_outage_follows(user):
    groups(user, a=3)
    publish(user, application_only=True, until_seconds=9 * MINUTE)
    until(user, lambda: "cleared" in events(user), 2 * MINUTE)
    until_it_is(user, "a", "soaking")
    user.sandbox.mend_image("v02")

    end = outage(user, "v01", "v02")
    user.sandbox.advance(HOUR)
    end()

    assert quarantined(user) == []


def test_nor_is_one_failure_that_a_second_try_has_cleared(user):
    groups(user, a=3)
    into_the_step(user)
    user.sandbox.disturb("a", "failure", image="v02")
    until(user, lambda: "cleared" in events(user), 2 * MINUTE)
    until_it_is(user, "a", "soaking")

    outage(user, "v01", "v02")
    user.sandbox.advance(HOUR)

    assert (quarantined(user), reasons(user)["a"]) == ([], "inconclusive")


def test_a_group_that_stays_partly_ill_after_an_inconclusive_try_goes_on_after_a_day(aws_user):
    groups(user := aws_user, a=10)
    into_the_step(user)
    user.sandbox.break_image("v01", application_only=True, share=0.3)
    end = outage(user, "v02")
    until_it_is(user, "a", "inconclusive")

    end()
    user.sandbox.advance(28 * HOUR)

    assert images(user, "a") == {"v02"}


def test_old_instances_of_a_group_that_is_in_its_step_show_an_outage_too(user):
    groups(user, "channels: {web: {waves: {1: {soak: 1h, step_time: 1h}}}}", a=1, b=12)
    if user.cloud == "gcp":
        user.patch("b", updatePolicy={"maxSurge": {"percent": 20}})
    publish(user)
    until(user, lambda: count(user, "b", "v02"), 5 * MINUTE)
    user.sandbox.advance(10 * MINUTE)

    outage(user, "v01", "v02")
    user.sandbox.advance(20 * MINUTE)

    assert (reasons(user)["a"], user.updates("a")) == ("inconclusive", 1)


def test_one_failure_among_many_lengthens_that_soak_and_undoes_nothing(user):
    names = fleet(user, **{f"g{number}": (1, 4) for number in range(8)})
    publish(user)
    until_it_is(user, "g5", "soaking")

    user.sandbox.disturb("g5", "failure")
    until(user, lambda: "The soak is longer, since 1 of" in plan(user)["g5"]["detail"], limit=10 * MINUTE)

    assert has_finished(user, *names)
    assert user.updates("g5") == 1


def test_failures_are_weighed_against_all_that_ran_the_image_and_not_those_left_after_a_scale_in(user):
    fleet(user, "channels: {web: {waves: {1: {steps: []}}}}", a=(1, 100))
    if user.cloud == "gcp":
        user.patch("a", updatePolicy={"maxSurge": {"percent": 50}})
    publish(user)
    until_it_is(user, "a", "soaking", 2 * MINUTE)
    user.sandbox.disturb("a", "failure", 3)
    user.sandbox.advance(5 * MINUTE)

    user.resize("a", 20)

    assert has_finished(user, "a")
    assert user.updates("a") == 1


def test_instances_that_power_off_on_any_image_are_doing_their_job(user):
    fleet(user, a=(1, 4))
    user.sandbox.break_image("v01", 20 * MINUTE, powers_off=True)
    user.sandbox.advance(HOUR)

    publish(user, after_seconds=20 * MINUTE, powers_off=True)
    user.sandbox.advance(4 * HOUR)

    assert (quarantined(user), user.launches("a")) == ([], "v02")


def test_a_check_that_refuses_instances_by_design_blames_no_image_and_can_be_ignored(user):
    groups(user, a=3)
    user.sandbox.break_image("v01", application_only=True)
    publish(user, application_only=True)
    user.sandbox.advance(2 * HOUR)
    assert (quarantined(user), reasons(user)["a"]) == ([], "inconclusive")
    assert "ignore_load_balancer" in plan(user)["a"]["detail"]
    tries = launched(user, "a", "v02")
    user.sandbox.advance(3 * HOUR)
    assert launched(user, "a", "v02") == tries

    user.sandbox.set_policy("groups: [{match: a, ignore_load_balancer: true}]")
    user.sandbox.advance(30 * MINUTE)

    assert has_finished(user, "a")
