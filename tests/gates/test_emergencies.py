"""Freezes and expedited images, through the real handlers on both clouds."""

from datetime import datetime, timedelta

import pytest

from tests.cli.running import document, run
from tests.fleets import HOUR, MINUTE, fleet, images, kinds, notices, plan, quarantined, reasons, until


def frozen_fleet(user):
    today = user.sandbox.world.clock.now.date()
    policy = f"""
freezes: [{{from: {today}, to: {today + timedelta(days=14)}, reason: year end}}]
channels:
  web:
    min_age: 3d
    waves:
      1: {{name: staging, soak: 12h}}
      2: {{name: production, soak: 12h, approval: true, window: "Mon 03:00-03:01 UTC"}}
"""
    fleet(user, policy, a=1, b=(1, 3), c=2, d=(2, 3))
    return policy


def expedite(user, image, **more):
    return document("expedite", "web", "--image", image, "--reason", "CVE-1", "--cloud", user.cloud, **more)


def test_an_expedited_image_passes_two_frozen_waves_in_90_minutes_and_the_next_is_frozen_again(user):
    policy = frozen_fleet(user)
    user.publish("v02")

    assert "skips min_age, windows, freezes and approvals" in expedite(user, "v02")["message"]
    assert not expedite(user, "v02")["changed"]
    user.sandbox.advance(90 * MINUTE)

    assert images(user, *"abcd") == {"v02"}
    assert [n["message"].splitlines()[0] for n in notices(user, "finished") if "v02" in n["message"]]
    assert "CVE-1" in notices(user, "expedited")[0]["message"]
    user.sandbox.set_policy(policy.replace("min_age: 3d", "min_age: 0"))
    user.publish("v03")
    user.sandbox.advance(30 * MINUTE)
    assert (images(user, *"abcd"), reasons(user)["a"]) == ({"v02"}, "frozen")
    assert "year end" in plan(user)["a"]["detail"]
    assert document("status", "--cloud", user.cloud)["channels"][0]["expedited"] == []


def test_the_soak_of_an_expedited_image_does_not_wait_for_the_next_sweep(aws_user):
    user = aws_user
    frozen_fleet(user)
    user.publish("v02")
    expedite(user, "v02")
    user.sandbox.advance(40 * MINUTE)

    history = user.command(action="history")["history"]
    times = {(entry["name"], entry["event"]): datetime.fromisoformat(entry["time"]) for entry in history}

    assert timedelta(minutes=5) <= times["b", "roll"] - times["a", "finished"] < timedelta(minutes=6)


def test_a_bad_expedited_image_stops_at_the_canary_which_goes_back_in_the_freeze(user):
    frozen_fleet(user)
    user.publish("v02")
    user.sandbox.break_image("v02")

    expedite(user, "v02")
    until(user, lambda: quarantined(user) and notices(user, "back"), 5 * MINUTE, 3 * HOUR)

    assert images(user, *"abcd") == {"v01"}
    assert [user.updates(name) for name in "bcd"] == [0, 0, 0]
    assert "quarantined" in expedite(user, "v02", code=2)["error"]
    assert "Unknown image" in expedite(user, "v20", code=2)["error"]
    run("retry", "web", "--image", "v02", "--cloud", user.cloud)
    assert plan(user)["a"]["action"] != "roll"


def test_an_expedited_image_cuts_a_groups_own_checkpoints_and_bake_time_short(aws_user):
    user = aws_user
    fleet(user, "groups: [{match: a, refresh: {checkpoints: [50], bake_time: 6h}}]", a=(1, 4))
    user.command(action="pause")
    user.publish("v02")

    assert "The rollout is paused" in expedite(user, "v02")["message"]
    assert user.updates("a") == 0
    user.command(action="resume")

    preferences = user.refreshes("a")[0]["Preferences"]
    assert (preferences["CheckpointDelay"], preferences["BakeTime"]) == (300, 300)


@pytest.mark.parametrize("fix", ["v02", "v03"])
def test_an_update_that_waits_at_a_long_step_makes_way_for_an_expedited_image(user, fix):
    fleet(user, "channels: {web: {waves: {1: {soak: 12h, step_time: 6h}}}}", a=(1, 4), b=2)
    user.publish("v02")
    user.sandbox.advance(20 * MINUTE)
    if fix != "v02":
        user.publish(fix)

    expedite(user, fix)
    user.sandbox.advance(90 * MINUTE)

    assert (images(user, "a", "b"), quarantined(user)) == ({fix}, [])
    assert set(reasons(user).values()) == {"up-to-date"}
    assert not {"failed", "suspected", "contested"} & set(kinds(user))


def test_a_long_bake_time_makes_way_for_an_expedited_image(aws_user):
    user = aws_user
    fleet(user, "groups: [{match: a, refresh: {bake_time: 6h}}]", a=(1, 4))
    user.publish("v02")
    user.sandbox.advance(HOUR)

    expedite(user, "v02")
    user.sandbox.advance(HOUR)

    assert (images(user, "a"), user.launches("a"), reasons(user)) == ({"v02"}, "v02", {"a": "up-to-date"})


def test_a_pin_to_another_image_ends_the_expedite(user):
    fleet(user, "channels: {web: {waves: {2: {approval: true}}}}", a=1, b=2)
    user.publish("v02")
    expedite(user, "v02")
    user.command(action="pin", channel="web", image="v01")
    user.sandbox.advance(2 * HOUR)

    user.command(action="unpin", channel="web")
    user.sandbox.advance(2 * HOUR)

    assert (images(user, "b"), reasons(user)["b"]) == ({"v01"}, "needs-approval")


def test_expedite_tells_of_the_groups_in_later_waves_that_will_not_get_the_image(aws_user):
    user = aws_user
    fleet(user, a=1, b=2, c=2, d=2)
    user.command(action="pin", group="b")
    user.command(action="pause", group="c")
    user.autoscaling.suspend_processes(AutoScalingGroupName="d")
    user.publish("v02")

    assert (
        "left as they are: b, c. Groups that are held, and so not moving: 1."
        in expedite(user, "v02", code=1)["message"]
    )
