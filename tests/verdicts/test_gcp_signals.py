"""What the judge meets on Google Cloud: silent and slow checks, draining, and standby pools."""

import pytest

from tests.fleets import HOUR, MINUTE, images, kinds, quarantined, settle
from tests.verdicts.trial import history, lost, publish


def add_service(gcp, name, **fields):
    backend = {"group": gcp.describe("web")["instanceGroup"]}
    check = gcp.change("POST", "global/healthChecks", {"name": f"{name}-check", "type": "HTTP"})
    body = {"name": name, "healthChecks": [check], "backends": [backend], **fields}
    gcp.change("POST", "global/backendServices", body)


@pytest.fixture
def gcp(gcp):
    gcp.sandbox.set_policy("")
    return gcp


def test_a_vm_serves_only_if_every_backend_service_says_so(gcp):
    gcp.enrol(size=3)
    for name in "inner", "outer":
        add_service(gcp, name)

    publish(gcp, "web-2", balancer="outer")
    settle(gcp)

    assert (quarantined(gcp), images(gcp, "web")) == (["web-2"], {"web-1"})
    assert "outer" in history(gcp, "quarantined")[0]


def test_a_service_that_checks_only_ipv6_is_heard(gcp):
    gcp.enrol(size=3, signal=False)
    add_service(gcp, "six", ipAddressSelectionPolicy="IPV6_ONLY")

    publish(gcp, "web-2", application_only=True)
    settle(gcp)
    publish(gcp, "web-3")
    settle(gcp)

    assert (quarantined(gcp), images(gcp, "web")) == (["web-2"], {"web-3"})


def test_a_service_that_lists_vms_without_a_state_proves_nothing_and_blames_nothing(gcp):
    gcp.enrol(size=3, signal=False)
    add_service(gcp, "front")
    gcp.sandbox.gcp.engine.silent_services["front"] = "no-state"

    publish(gcp, "web-2", application_only=True)
    gcp.sandbox.advance(3 * HOUR)

    assert (quarantined(gcp), images(gcp, "web"), "finished" in kinds(gcp)) == ([], {"web-1"}, False)
    assert "got no health check result" in gcp.plan()["detail"]


def test_a_service_that_lists_no_vm_at_all_is_no_signal(gcp):
    gcp.enrol(size=3)
    add_service(gcp, "unused")
    gcp.sandbox.gcp.engine.silent_services["unused"] = "no-entries"

    publish(gcp, "web-2")
    settle(gcp)

    assert (images(gcp, "web"), kinds(gcp)[-1]) == ({"web-2"}, "finished")


def test_an_update_is_not_overdue_while_old_vms_drain(gcp):
    gcp.enrol(size=4)
    add_service(gcp, "front", connectionDraining={"drainingTimeoutSec": 3000})

    publish(gcp, "web-2")
    settle(gcp)

    assert (images(gcp, "web"), kinds(gcp)) == ({"web-2"}, ["started", "finished"])


@pytest.mark.parametrize("phase", [0, 30, 60, 90])
def test_a_vm_that_passes_just_within_its_initial_delay_is_not_blamed(gcp, phase):
    check = gcp.change("POST", "global/healthChecks", {"name": "slow", "type": "HTTP"})
    gcp.enrol(signal=False, autoHealingPolicies=[{"healthCheck": check, "initialDelaySec": 300}])
    gcp.sandbox.advance(phase)

    publish(gcp, "web-2", application_only=True, until_seconds=275)
    settle(gcp)

    assert (images(gcp, "web"), kinds(gcp)) == ({"web-2"}, ["started", "finished"])


def test_the_policy_gives_a_slow_application_its_time(gcp):
    gcp.sandbox.set_policy("groups: [{match: web, mig: {warmup: 25m}}]")
    gcp.enrol(signal=False)
    gcp.balance("web")

    publish(gcp, "web-2", application_only=True, until_seconds=22 * MINUTE)
    settle(gcp)

    assert (images(gcp, "web"), kinds(gcp)) == ({"web-2"}, ["started", "finished"])


def test_stopped_and_suspended_vms_are_updated_and_do_not_count_as_ill(gcp):
    pool = {"targetStoppedSize": 3, "targetSuspendedSize": 2, "standbyPolicy": {"initialDelaySec": 60}}
    gcp.enrol(size=3, **pool)
    gcp.sandbox.advance(10 * MINUTE)
    began = publish(gcp, "web-2", application_only=True)
    settle(gcp)
    assert (quarantined(gcp), images(gcp, "web")) == (["web-2"], {"web-1"})
    assert lost(gcp, "web", 3, began, "web-1") == 0

    publish(gcp, "web-3")
    settle(gcp)

    assert (gcp.running("web"), kinds(gcp)[-1]) == (["web-3"] * 8, "finished")
