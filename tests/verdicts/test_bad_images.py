"""A bad image is stopped whenever it shows."""

import pytest

from scripts.benchmark.verdicts import truth
from tests.fleets import (
    HOUR,
    MINUTE,
    fleet,
    images,
    kinds,
    quarantined,
    reasons,
    settle,
    until,
)
from tests.verdicts.trial import (
    count,
    groups,
    history,
    outage,
    outcome_of_waiting,
    publish,
    until_it_is,
)


def test_a_second_failure_quarantines_and_the_verdict_gives_its_figures(user):
    fleet(user, a=(1, 4), b=(1, 4))

    publish(user, after_seconds=8 * MINUTE)
    settle(user)

    assert (kinds(user), images(user, "a", "b")) == (["started", "suspected", "failed", "back"], {"v01"})
    (verdict,) = history(user, "quarantined")
    assert "new instances failed their health checks. In the same minutes, 0 of" in verdict
    assert "This was the image's second try." in verdict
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


def test_a_soak_lasts_until_a_replacement_has_outlived_the_only_instance(user):
    fleet(user, a=(1, 1), b=(2, 1))

    publish(user, after_seconds=14 * MINUTE + (6 * MINUTE if user.cloud == "aws" else 0))
    settle(user)

    assert (quarantined(user), user.updates("b")) == (["v02"], 0)


def test_an_image_that_powers_its_instances_off_is_quarantined(user):
    fleet(user, a=(1, 4))

    publish(user, after_seconds=8 * MINUTE, powers_off=True)
    settle(user)

    assert (quarantined(user), images(user, "a")) == (["v02"], {"v01"})


def test_the_first_trys_power_offs_are_not_taken_for_the_old_images_habit(gcp):
    gcp.sandbox.set_policy("")
    gcp.enrol(size=3, stateful=True)

    publish(gcp, "web-2", after_seconds=25 * MINUTE, powers_off=True)
    settle(gcp)

    assert (quarantined(gcp), images(gcp, "web")) == (["web-2"], {"web-1"})


def test_an_image_that_fails_in_a_share_of_instances_is_quarantined(user):
    fleet(user, a=(1, 20), b=(2, 2))

    publish(user, after_seconds=5 * MINUTE, share=0.4)
    settle(user)

    assert (quarantined(user), images(user, "a"), user.updates("b")) == (["v02"], {"v01"}, 0)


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


@pytest.mark.parametrize("controls", [{"c": (3, 2)}, {"c": (3, 2), "e": (3, 2)}])
def test_a_group_that_was_dead_beforehand_does_not_keep_another_on_a_bad_image(user, controls):
    groups(user, dead=2, a=4, **controls)
    user.sandbox.break_image("v01", application_only=True, group="dead")
    user.sandbox.advance(10 * MINUTE)
    publish(user, application_only=True, group="dead")
    until_it_is(user, "a", "soaking", 2 * MINUTE)

    user.sandbox.break_image("v02", application_only=True)
    user.sandbox.advance(2 * HOUR)

    assert (images(user, "a"), quarantined(user)) == ({"v01"}, ["v02"])
