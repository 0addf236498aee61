"""Groups whose updates Compute Engine would not pace by what matters: a load balancer, or a warm-up."""

import pytest

from tests.gcp.test_faults import PATCH, by_function
from tests.gcp.test_rollouts import SHAPES


def serving(gcp):
    group = {"group": gcp.describe("web")["instanceGroup"]}
    states = gcp.call("POST", "global/backendServices/web/getHealth", group).get("healthStatus", ())
    return sum(each["healthState"] == "HEALTHY" for each in states)


def fewest_serving(gcp, minutes):
    counts = []
    for _ in range(minutes * 3):
        gcp.sandbox.advance(20)
        counts.append(serving(gcp))
    return min(counts)


def ready_seconds(gcp):
    return gcp.snapshot("web")["updatePolicy"].get("minReadySec")


def balanced(gcp, **shape):
    gcp.enrol(**{"signal": False} | shape)
    gcp.balance("web")
    gcp.sandbox.advance(60)
    return gcp.snapshot("web"), gcp.instance_ids("web")


@pytest.mark.parametrize("name", ["zonal", "regional", "proactive", "percentages", "balanced"])
def test_an_image_that_only_the_load_balancer_rejects_costs_no_vm(gcp, name):
    before, vms = balanced(gcp, **SHAPES[name])

    gcp.sandbox.break_image(gcp.publish("web-2"), application_only=True)

    assert fewest_serving(gcp, 32) == len(vms)
    assert (gcp.plan()["reason"], gcp.snapshot("web"), gcp.instance_ids("web")) == (
        "image-failed",
        before,
        vms,
    )


def test_a_group_that_cannot_surge_loses_one_batch(gcp):
    before, vms = balanced(gcp, size=4, stateful=True)

    gcp.sandbox.break_image(gcp.publish("web-2"), application_only=True)

    assert fewest_serving(gcp, 40) == 3
    assert (gcp.snapshot("web"), len(gcp.instance_ids("web") & vms), serving(gcp)) == (before, 3, 4)


def test_behind_a_load_balancer_a_later_batch_is_judged_like_the_first(gcp):
    balanced(gcp, size=4)
    gcp.publish("web-2")
    gcp.sandbox.advance(520)
    assert gcp.running("web").count("web-1") == 4
    gcp.sandbox.advance(100)
    kept = gcp.running("web").count("web-1")

    gcp.sandbox.break_image("web-2", application_only=True)

    assert fewest_serving(gcp, 12) == kept == 3


@pytest.mark.parametrize("size", [1, 3])
def test_with_no_check_at_all_an_image_that_crashes_costs_no_vm(gcp, size):
    gcp.enrol(size=size, signal=False)
    before, vms = gcp.snapshot("web"), gcp.instance_ids("web")

    gcp.sandbox.break_image(gcp.publish("web-2"), after_seconds=60)
    gcp.settle()

    assert (gcp.plan()["reason"], gcp.snapshot("web"), gcp.instance_ids("web")) == (
        "image-failed",
        before,
        vms,
    )


@pytest.mark.parametrize("delay", [0, 40, 80])
def test_with_no_check_at_all_only_the_first_batch_waits(gcp, delay):
    gcp.without_steps()
    gcp.enrol(size=4, signal=False)
    gcp.sandbox.advance(delay)

    gcp.publish("web-2")
    gcp.sandbox.advance(300)
    assert gcp.running("web") == ["web-1"] * 4 + ["web-2"]
    gcp.sandbox.advance(60 + 4 * 50 + 1)

    assert (gcp.running("web"), ready_seconds(gcp)) == (["web-2"] * 4, None)


@pytest.mark.parametrize("own", [{}, {"minReadySec": 0}, {"minReadySec": 45}], ids=str)
@pytest.mark.parametrize("behind", [False, True])
def test_a_paced_group_has_each_vm_replaced_once_and_keeps_its_settings(gcp, own, behind):
    named = [{"instanceTemplate": gcp.template("named", "web-1"), "name": "primary"}]
    gcp.tune(channel="web")
    gcp.group("web", "web-1", 3, versions=named, updatePolicy=own)
    if behind:
        gcp.balance("web")
    gcp.sandbox.advance(120)
    before, seen = gcp.snapshot("web"), gcp.instance_ids("web")

    gcp.publish("web-2")
    for _ in range(70):
        gcp.sandbox.advance(30)
        seen |= gcp.instance_ids("web")

    after = gcp.snapshot("web")
    assert (gcp.running("web"), len(seen), gcp.plan()["reason"]) == (["web-2"] * 3, 6, "up-to-date")
    assert (after["updatePolicy"], after["versions"][0]["name"]) == (before["updatePolicy"], "primary")


@pytest.mark.parametrize(
    ("shape", "check", "first", "later"),
    [
        ({"signal": True}, "web", None, None),
        ({"signal": True}, "other", 480, None),
        ({"updatePolicy": {"minReadySec": 45}}, "", 45, 45),
        ({"updatePolicy": {"minReadySec": 45}}, "other", 480, 480),
        ({"updatePolicy": {"minReadySec": 900}}, "other", 900, 900),
    ],
)
def test_a_batch_waits_only_for_what_the_groups_own_settings_miss(gcp, shape, check, first, later):
    gcp.enrol(size=9, **{"signal": False} | shape)
    if check:
        gcp.balance("web")
    if check == "web":
        gcp.change("PATCH", "global/backendServices/web", {"healthChecks": ["global/healthChecks/web"]})
    gcp.sandbox.advance(900)

    gcp.publish("web-2")
    gcp.sandbox.advance(10)
    assert (gcp.updates("web"), ready_seconds(gcp)) == (1, first)
    gcp.sandbox.advance(430)

    assert (gcp.plan()["reason"], ready_seconds(gcp)) == ("in-progress", later)


def test_a_rollback_waits_for_its_vms_only_while_those_it_replaces_serve(gcp):
    gcp.sandbox.set_policy("channels: {web: {waves: {1: {steps: []}}}}")
    before, _ = balanced(gcp)
    gcp.roll()
    gcp.command(action="rollback", channel="web")
    assert ready_seconds(gcp) == 480
    gcp.settle()
    assert (gcp.running("web"), gcp.snapshot("web")) == (["web-1"] * 2, before)

    gcp.publish("web-3")
    gcp.sandbox.advance(1300)
    assert gcp.plan()["reason"] == "soaking"
    gcp.sandbox.break_image("web-3", application_only=True)
    gcp.sandbox.advance(120 + 2 * 50)

    assert (gcp.running("web").count("web-1"), serving(gcp)) == (2, 2)


@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize("seconds", [0, 250, 500], ids=["start", "release", "return"])
def test_a_patch_that_fails_at_any_stage_leaves_nothing_borrowed(gcp, seconds, after_effect):
    gcp.enrol(size=3, signal=False)
    policy = gcp.snapshot("web")["updatePolicy"]
    gcp.publish("web-2")
    if seconds:
        gcp.sandbox.advance(seconds)

    gcp.sandbox.fail("compute", PATCH, "backendError", times=4, after_effect=after_effect, when=by_function)
    gcp.settle()

    assert len(gcp.redelivered()) == 1
    assert (gcp.running("web"), gcp.updates("web")) == (["web-2"] * 3, 1)
    assert gcp.snapshot("web")["updatePolicy"] == policy


@pytest.mark.parametrize(
    ("edit", "left"),
    [({"minReadySec": 20}, 20), ({"maxSurge": {"fixed": 2}}, None), ({"type": "OPPORTUNISTIC"}, None)],
    ids=str,
)
def test_the_wait_is_taken_off_after_someones_edit_unless_they_set_it(gcp, edit, left):
    balanced(gcp)
    gcp.publish("web-2")
    gcp.sandbox.advance(100)

    gcp.patch("web", "beta", updatePolicy=edit)
    gcp.settle()

    assert ready_seconds(gcp) == left
