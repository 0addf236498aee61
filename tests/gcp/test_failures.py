"""What Compute Engine lacks: telling that an update has failed, and whose fault it is."""

import pytest

from rollwright.sandbox.gcp.operations import record_stop
from tests.fleets import quarantined
from tests.gcp.project import WEB
from tests.verdicts.trial import history


@pytest.mark.parametrize(
    "shape", [{}, {"signal": False}, {"stateful": True}], ids=["checked", "bare", "stateful"]
)
def test_an_image_that_fails_after_five_minutes_is_caught_in_the_soak(gcp, shape):
    gcp.sandbox.set_policy("")
    gcp.enrol(**shape)
    before = gcp.snapshot("web")

    gcp.sandbox.break_image(gcp.publish("web-2"), after_seconds=300)
    gcp.settle()

    assert (gcp.running("web"), gcp.snapshot("web"), quarantined(gcp)) == (["web-1"] * 2, before, ["web-2"])


def test_a_vm_that_failed_and_was_healed_between_two_readings_counts(gcp):
    gcp.sandbox.set_policy("")
    gcp.enrol(size=1)
    gcp.publish("web-2")
    gcp.sandbox.advance(240)
    assert gcp.plan()["reason"] == "soaking"

    gcp.sandbox.deliver = False
    gcp.sandbox.break_image("web-2", after_seconds=100)
    gcp.sandbox.advance(200)
    assert gcp.members("web")[0]["instanceHealth"][0]["detailedHealthState"] == "HEALTHY"

    assert "The soak is longer, since 1 of" in gcp.plan()["detail"]


def test_a_broken_image_is_caught_with_no_health_check(gcp):
    gcp.enrol(signal=False)

    gcp.sandbox.break_image(gcp.publish("web-2"))
    gcp.settle()

    assert (gcp.running("web"), quarantined(gcp)) == (["web-1"] * 2, ["web-2"])


def test_an_application_that_only_the_load_balancer_finds_broken_is_rolled_back(gcp):
    gcp.enrol(signal=False)
    gcp.balance("web")

    gcp.sandbox.break_image(gcp.publish("web-2"), application_only=True)
    gcp.settle()

    assert (gcp.running("web"), quarantined(gcp)) == (["web-1"] * 2, ["web-2"])
    assert "unhealthy in the backend service web" in gcp.plan()["detail"]


def test_a_group_behind_a_load_balancer_is_the_better_canary(gcp):
    gcp.enrol("bare", size=1, signal=False)
    gcp.enrol("web", size=3, signal=False)
    gcp.balance("web")

    gcp.publish("web-2")
    gcp.sandbox.advance(1)

    assert (gcp.updates("web"), gcp.updates("bare")) == (1, 0)


@pytest.mark.parametrize("event", ["preemption", "scaling", "recreation"])
def test_losing_vms_in_the_soak_for_other_reasons_blames_no_image(gcp, event):
    gcp.sandbox.set_policy("channels: {web: {waves: {1: {steps: []}}}}")
    gcp.enrol()
    gcp.publish("web-2")
    gcp.sandbox.advance(400)
    assert gcp.plan()["reason"] == "soaking"

    if event == "preemption":
        gcp.sandbox.gcp.preempt("web")
    elif event == "scaling":
        gcp.resize("web", 1)
    else:
        instances = [member["instance"] for member in gcp.members("web")]
        gcp.change("POST", f"{gcp.paths['web']}/recreateInstances", {"instances": instances})
    gcp.settle()

    assert (set(gcp.running("web")), gcp.updates("web")) == ({"web-2"}, 1)


@pytest.mark.parametrize(("supply", "code"), [("quota", "QUOTA_EXCEEDED"), ("capacity", "POOL_EXHAUSTED")])
def test_a_shortage_holds_the_group_and_another_canary_goes_on(gcp, supply, code):
    gcp.enrol(size=1)
    gcp.enrol("api")
    before, vms = gcp.snapshot("web"), gcp.instance_ids("web")
    gcp.sandbox.gcp.exhaust("web", supply)

    gcp.roll()

    assert (gcp.plan()["reason"], quarantined(gcp)) == ("group-failed", [])
    assert code in gcp.plan()["detail"]
    assert (gcp.snapshot("web"), gcp.instance_ids("web")) == (before, vms)
    assert gcp.running("api") == ["web-2"] * 2


def test_a_short_shortage_is_waited_out(gcp):
    gcp.enrol()
    gcp.sandbox.gcp.exhaust("web")
    gcp.publish("web-2")
    gcp.sandbox.advance(400)

    gcp.sandbox.gcp.replenish("web")
    gcp.settle()

    assert (gcp.running("web"), gcp.updates("web")) == (["web-2"] * 2, 1)


def test_the_deadline_grows_with_the_group_and_its_own_ready_time(gcp):
    gcp.enrol(size=5, updatePolicy={"minReadySec": 1500})
    gcp.sandbox.advance(1600)

    gcp.publish("web-2")
    gcp.sandbox.advance(5 * 1600 + 300)

    assert (gcp.running("web"), gcp.plan()["reason"]) == (["web-2"] * 5, "up-to-date")


def test_an_update_that_stalls_with_no_error_is_undone_at_its_deadline(gcp):
    gcp.enrol()
    gcp.publish("web-2")
    gcp.sandbox.advance(1)
    gcp.patch("web", "beta", updatePolicy={"minReadySec": 3600})

    gcp.settle()

    (undone,) = (notice for notice in gcp.notices() if notice["kind"] == "suspected")
    assert "no progress for 30m, and 0 of 1 new instances were healthy" in undone["body"]
    # The second try allows for the group's longer wait.
    assert (gcp.running("web"), quarantined(gcp)) == (["web-2"] * 2, [])


def test_a_group_that_is_partly_ill_beforehand_is_held(gcp):
    gcp.enrol(signal=False)
    gcp.balance("web")
    gcp.sandbox.break_image("web-1", application_only=True, share=0.5)
    gcp.sandbox.advance(600)

    gcp.publish("web-2")
    gcp.sandbox.advance(900)

    assert (gcp.plan()["reason"], gcp.updates("web")) == ("unhealthy", 0)


def test_with_no_way_back_a_proactive_group_stays_halted_until_a_newer_image(gcp):
    gcp.enrol(size=3, updatePolicy={"type": "PROACTIVE"})
    policy = gcp.snapshot("web")["updatePolicy"]
    gcp.delete("web-1")

    gcp.sandbox.break_image(gcp.publish("web-2"))
    gcp.settle()

    assert gcp.plan()["reason"] == "no-way-back"
    assert gcp.snapshot("web")["updatePolicy"]["type"] == "OPPORTUNISTIC"
    assert gcp.running("web").count("web-1") == 3

    gcp.roll("web-3")

    assert (gcp.running("web"), gcp.snapshot("web")["updatePolicy"]) == (["web-3"] * 3, policy)


def test_a_deprecated_image_is_still_a_way_back(gcp):
    gcp.group("web", "web-1", tags=WEB, signal=True)
    gcp.sandbox.advance(60)

    gcp.sandbox.break_image(gcp.publish("web-2"))
    gcp.withdraw("web-1")
    gcp.settle()

    assert gcp.running("web") == ["web-1"] * 2


def test_an_update_that_finished_while_no_pass_came_is_not_overdue(gcp):
    gcp.enrol(signal=False)
    gcp.sandbox.deliver = False
    gcp.publish("web-2")
    gcp.sandbox.advance(61)
    gcp.command(action="sync")
    gcp.sandbox.advance(2 * 3600)
    gcp.resize("web", 3)

    gcp.command(action="sync")
    gcp.sandbox.deliver = True
    gcp.settle()

    assert (gcp.running("web"), gcp.plan()["reason"]) == (["web-2"] * 3, "up-to-date")


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_deletion_excuses_a_repair_only_if_a_person_made_it(gcp, by_hand):
    gcp.sandbox.set_policy("channels: {web: {waves: {1: {steps: []}}}}")
    gcp.enrol(size=3)
    gcp.publish("web-2")
    gcp.sandbox.advance(400)
    assert gcp.plan()["reason"] == "soaking"

    if by_hand:
        for member in gcp.members("web"):
            gcp.change("DELETE", member["instance"])
    else:
        gcp.sandbox.disturb("web", "failure", 3)
        for vm in gcp.sandbox.gcp.engine.resources.all("instances"):
            record_stop(gcp.sandbox.gcp.engine, vm, "delete", "123456789@cloudservices.gserviceaccount.com")
    gcp.sandbox.advance(300)

    assert bool(history(gcp, "suspected")) is not by_hand


def test_an_update_is_not_overdue_while_old_vms_shut_down_gracefully(gcp):
    graceful = {"gracefulShutdown": {"enabled": True, "maxDuration": {"seconds": "2400"}}}
    gcp.enrol(
        template=gcp.template("web", "web-1", labels={"rollwright-channel": "web"}, scheduling=graceful)
    )

    gcp.roll()

    assert (gcp.running("web"), gcp.plan()["reason"]) == (["web-2"] * 2, "up-to-date")


def test_the_patch_that_halts_an_update_gives_the_earlier_version_back(gcp):
    gcp.without_steps()
    gcp.enrol()
    earlier = gcp.describe("web")["instanceTemplate"]

    gcp.sandbox.break_image(gcp.publish("web-2"))
    gcp.settle()

    halt = next(each for each in gcp.patches() if each["updatePolicy"]["type"] == "OPPORTUNISTIC")
    assert halt["versions"] == [{"instanceTemplate": earlier}]
