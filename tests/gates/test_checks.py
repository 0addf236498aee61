"""Outside checks as a pipeline uses them: through the CLI, on both clouds."""

import shlex

from tests.cli.running import document, run
from tests.fleets import HOUR, MINUTE, fleet, images, notices, quarantined, reasons, rolled, settle, until

POLICY = "channels: {web: {waves: {1: {name: staging, soak: 5m, checks: [smoke, Load]}}}}"


def cli(user, line, code=0):
    return document(*shlex.split(line), "--cloud", user.cloud, code=code)


def until_the_check_is_wanted(user):
    fleet(user, POLICY, a=1, b=(1, 3), c=2)
    user.publish("v02")
    assert "No wave is waiting for" in cli(user, "check web smoke --image v02 --pass", 2)["error"]
    assert cli(user, "wait web --image v02 --check smoke --timeout 0", 2)["outcome"] == "running"
    until(user, lambda: notices(user, "check"), 2 * MINUTE)
    assert "needs the check smoke in wave 1 (staging)" in cli(user, "wait web --check smoke")["detail"]


def test_a_wave_waits_at_its_canary_until_every_check_has_passed(user):
    until_the_check_is_wanted(user)
    assert "The nearest is 'smoke'" in cli(user, "check web smok --image v02 --pass", 2)["error"]
    assert "The nearest is 'smoke'" in cli(user, "wait web --image v09 --check smok", 2)["error"]
    assert "has no wave" in cli(user, "check web smoke --image v02 --pass --wave prod", 2)["error"]
    run("check", "web", "smoke", "--image", "v02", code=2)

    assert cli(user, "check web smoke --image v02 --pass")["changed"]
    assert not cli(user, "check web smoke --image v02 --pass")["changed"]
    user.sandbox.advance(HOUR)
    assert reasons(user) == {"a": "needs-check", "b": "needs-check", "c": "earlier-wave"}
    wave = cli(user, "status")["channels"][0]["waves"][0]
    assert (wave["stage"], [check["result"] for check in wave["checks"]]) == (
        "needs-check",
        ["passed", "wanted"],
    )
    assert len(notices(user, "check")) == 2

    cli(user, "pause c")
    cli(user, "check web load --image v02 --pass --wave Staging")
    settle(user)
    assert "up to wave 1 (staging)" in cli(user, "wait web --wave staging")["detail"]
    assert (images(user, "a", "b"), images(user, "c")) == ({"v02"}, {"v01"})


def test_a_failed_check_quarantines_the_image_and_takes_the_wave_back(user):
    until_the_check_is_wanted(user)

    cli(user, "check web smoke --image v02 --fail --reason 'checkout is down'")
    settle(user)

    assert (quarantined(user), images(user, "a", "b", "c"), user.updates("b")) == (["v02"], {"v01"}, 0)
    told = notices(user, "failed")[0]["message"]
    assert "checkout is down" in told
    assert "a is still rolling back" in told
    assert "a is rolled back from v02" in notices(user, "back")[0]["message"]
    assert cli(user, "wait web --image v02 --check load", 1)["outcome"] == "failed"
    assert not cli(user, "check web smoke --image v02 --fail")["changed"]
    assert "quarantined" in cli(user, "check web load --image v02 --pass", 2)["error"]


def through_both_checks(user, waves):
    fleet(user, f"channels: {{web: {{waves: {waves}}}}}", a=1, b=2)
    user.publish("v02")
    for wave in range(1, waves.count("smoke") + 1):
        until(user, lambda wave=wave: len(notices(user, "check")) == wave, 5 * MINUTE)
        cli(user, "check web smoke --image v02 --pass")
    settle(user)


def test_a_failed_check_takes_its_wave_off_an_image_that_is_quarantined_already(user):
    through_both_checks(user, "{1: {checks: [smoke]}}")
    cli(user, "rollback b")

    assert cli(user, "check web smoke --image v02 --fail")["changed"]
    assert not cli(user, "check web smoke --image v02 --fail")["changed"]
    settle(user)

    assert images(user, "a", "b") == {"v01"}
    assert "skipped" not in str(cli(user, "plan"))


def test_a_repeated_failure_does_not_move_on_to_an_earlier_wave(user):
    through_both_checks(user, "{1: {checks: [smoke]}, 2: {checks: [smoke]}}")
    answer = cli(user, "check web smoke --image v02 --fail")["message"]
    settle(user)

    assert "Other groups that have the image: a." in answer
    assert answer.endswith(f"run: rollwright rollback --cloud {user.cloud} web --image v02")
    assert "Groups still on the image: a." in cli(user, "check web smoke --image v02 --fail")["message"]
    assert (images(user, "a"), user.updates("a"), images(user, "b")) == ({"v02"}, 1, {"v01"})
    assert cli(user, "check web smoke --image v02 --fail --wave 1")["changed"]


def test_an_image_that_a_pin_leads_back_to_meets_a_later_waves_gates_again(user):
    rolled(user, "v02", "v03")
    user.sandbox.set_policy("channels: {web: {waves: {2: {approval: true, checks: [smoke]}}}}")
    cli(user, "pin web v02")

    assert cli(user, "wait web --check smoke --timeout 0", 2)["outcome"] == "running"
    assert "No wave is waiting for" in cli(user, "check web smoke --image v02 --pass", 2)["error"]
    assert "in advance" in cli(user, "approve web --image v02 --wave 2")["message"]
    until(user, lambda: notices(user, "check"), 5 * MINUTE)

    assert user.launches("b") == "v02"
