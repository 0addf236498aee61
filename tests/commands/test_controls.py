"""Pause, retry and pin, and how the waves go on over many passes."""

import pytest

from tests.fleets import (
    HOUR,
    fleet,
    images,
    notices,
    reasons,
    rolled,
    settle,
    until,
)


@pytest.mark.parametrize("subject", [{}, {"channel": "web"}, {"group": "a"}])
def test_pause_starts_nothing_until_resume_and_the_waves_keep_their_order(user, subject):
    rolled(user)
    user.command(action="pause", **subject)
    user.publish("v02")
    user.sandbox.advance(HOUR)
    assert (user.updates("a"), user.updates("b"), reasons(user)["a"]) == (0, 0, "paused")

    user.command(action="resume", **subject)

    assert (user.updates("a"), user.updates("b")) == (1, 0)


def test_retry_sends_a_quarantined_image_through_the_canary_again(user):
    rolled(user, "v02")
    user.command(action="rollback", channel="web")
    settle(user)

    user.command(action="retry", channel="web")
    assert reasons(user) == {"a": "in-progress", "b": "earlier-wave"}
    settle(user)

    assert images(user, "a", "b") == {"v02"}


def test_a_channels_pin_moves_it_back_through_the_waves_and_keeps_it_there(user):
    rolled(user)
    user.sandbox.advance(HOUR)
    user.publish("v02")
    settle(user)

    user.command(action="pin", channel="web", image="v01")
    assert reasons(user) == {"a": "in-progress", "b": "earlier-wave"}
    user.publish("v03")
    settle(user)
    assert (images(user, "a", "b"), set(reasons(user).values())) == ({"v01"}, {"pinned"})

    user.command(action="unpin", channel="web")
    settle(user)
    assert images(user, "a", "b") == {"v03"}


def test_a_pinned_group_keeps_its_image_while_the_rest_move(user):
    rolled(user)
    user.command(action="pin", group="b")

    user.publish("v02")
    settle(user)

    assert (images(user, "a"), images(user, "b")) == ({"v02"}, {"v01"})


def test_a_command_delivered_twice_acts_once(user):
    rolled(user)
    user.command(action="pause", id="first")
    user.command(action="resume", id="second")

    assert not user.command(action="pause", id="first")["changed"]
    assert user.command(action="status")["paused"] == ""


def test_hourly_images_and_a_long_soak_do_not_starve_the_last_wave(user):
    fleet(
        user,
        "channels: {web: {waves: {1: &long {soak: 3h}, 2: *long, 3: *long}}}",
        a=(1, 1),
        b=(2, 1),
        c=(3, 1),
    )
    ran = {name: [] for name in "abc"}

    for hour in range(2, 18):
        user.publish(f"v{hour:02}")
        user.sandbox.advance(HOUR)
        for name, seen in ran.items():
            seen += sorted(images(user, name) - {"v01", *seen})

    assert len(ran["c"]) >= 3
    assert set(ran["c"]) <= set(ran["b"]) <= set(ran["a"])
    assert len(ran["a"]) <= 6


def test_an_older_image_put_back_is_contested_until_retry(user):
    fleet(user, a=1)
    user.publish("v02")
    settle(user)

    user.set_image("a", "v01")
    user.sandbox.advance(2 * HOUR)
    assert (reasons(user), images(user, "a"), len(notices(user, "contested"))) == (
        {"a": "contested"},
        {"v01"},
        1,
    )

    user.command(action="retry", group="a")
    settle(user)
    assert images(user, "a") == {"v02"}


def test_with_the_previous_image_gone_a_failure_halts_and_a_newer_image_mends_it(user):
    fleet(user, a=1, b=2)
    user.delete("v01")

    user.publish("v02")
    until(user, lambda: reasons(user)["a"] == "soaking")
    user.sandbox.break_image("v02")
    settle(user)
    assert (reasons(user)["a"], user.updates("b")) == ("no-way-back", 0)

    user.publish("v03")
    settle(user)
    assert images(user, "a", "b") == {"v03"}
