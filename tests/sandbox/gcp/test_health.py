"""What autohealing and load balancers say of a VM, and the records that its end leaves."""

import pytest

from tests.sandbox.gcp.rest import WEB, ZONE, reason

LAUNCH_FIRST = {"maxSurge": {"fixed": 1}, "maxUnavailable": {"fixed": 0}}
REPAIR = "compute.instances.repair.recreateInstance"


def service(google, name, **fields):
    """A function that gives the service's entry for each VM."""
    check = google.ok("POST", "global/healthChecks", {"name": name, "type": "HTTP"})["targetLink"]
    backend = {"group": google.get(WEB)["instanceGroup"]}
    body = {"name": name, "healthChecks": [check], "backends": [backend], **fields}
    google.ok("POST", "global/backendServices", body)
    return lambda: google.ok("POST", f"global/backendServices/{name}/getHealth", backend).get("healthStatus")


def operations(google):
    found = google.get(f"{ZONE}/operations", filter="targetLink eq .*/instances/.*")["items"]
    return [each["operationType"] for each in sorted(found, key=lambda each: each["id"])]


def state(member):
    return member["currentAction"], member["instanceHealth"][0]["detailedHealthState"]


@pytest.mark.parametrize(
    ("what", "recorded"),
    [
        ("spot", ["compute.instances.preempted"]),
        ("maintenance", ["compute.instances.terminateOnHostMaintenance"]),
        ("stop", ["stop"]),
        ("failure", []),
    ],
)
def test_each_disturbance_leaves_its_own_operation_before_the_repair(sandbox, google, old, what, recorded):
    google.cloud.seed.group("web", old)

    sandbox.disturb("web", what)
    google.advance(300)

    assert (operations(google), google.finished()) == ([*recorded, REPAIR], True)


def test_vm_that_a_person_stops_is_repaired(google, old):
    google.cloud.seed.group("web", old, size=1)

    google.ok("POST", f"{ZONE}/instances/{google.names().pop()}/stop")
    assert google.members()[0]["instanceStatus"] == "TERMINATED"
    google.advance(300)

    assert (operations(google), google.finished()) == (["stop", REPAIR], True)


@pytest.mark.parametrize("health_check", [True, False])
def test_vm_that_powers_off_says_so(google, old, health_check):
    google.cloud.seed.group("web", old, size=1, health_check=health_check)

    google.break_image("web-1", 200, powers_off=True)
    google.advance(400)

    assert operations(google) == ["compute.instances.guestTerminate", REPAIR]


@pytest.mark.parametrize(("start", "repairs"), [(270, False), (290, True)])
def test_initial_delay_runs_from_when_the_vm_is_running(google, old, new, start, repairs):
    google.cloud.seed.group("web", old, size=1)
    google.break_image("web-2", until_seconds=start)
    google.roll(new, **LAUNCH_FIRST)

    google.advance(35)
    assert state(google.members()[-1]) == ("VERIFYING", "UNHEALTHY")
    google.advance(300)

    assert google.members()[-1]["currentAction"] == ("RECREATING" if repairs else "NONE")


def test_vm_that_is_mended_in_time_is_not_repaired(sandbox, google, old):
    google.cloud.seed.group("web", old, size=1)
    before = google.members()
    google.break_image("web-1", application_only=True)
    google.advance(100)
    assert state(google.members()[0]) == ("NONE", "UNHEALTHY")

    sandbox.mend_image("web-1")
    google.advance(600)

    assert google.members() == before


def test_two_services_disagree_and_autohealing_sees_nothing(google, old):
    google.cloud.seed.group("web", old, size=1)
    inner, outer = service(google, "inner"), service(google, "outer")

    google.break_image("web-1", balancer="outer")
    google.advance(600)

    assert (inner()[0]["healthState"], outer()[0]["healthState"]) == ("HEALTHY", "UNHEALTHY")
    assert state(google.members()[0]) == ("NONE", "HEALTHY")


def test_service_answers_for_ipv6_only_or_is_silent(google, old):
    google.cloud.seed.group("web", old, size=1)
    health = service(google, "six", ipAddressSelectionPolicy="IPV6_ONLY")
    assert (health()[0].get("healthState"), health()[0]["ipv6HealthState"]) == (None, "HEALTHY")

    google.cloud.engine.silent_services["six"] = "no-state"
    assert health()[0].keys() == {"instance", "port"}
    google.cloud.engine.silent_services["six"] = "no-entries"
    assert health() is None


@pytest.mark.parametrize(
    ("policy", "seconds"),
    [(LAUNCH_FIRST, 770), ({"replacementMethod": "RECREATE", "maxSurge": {"fixed": 0}}, 750)],
)
def test_update_waits_for_the_longest_draining_and_the_graceful_shutdown(google, new, policy, seconds):
    graceful = {"gracefulShutdown": {"enabled": True, "maxDuration": {"seconds": "100"}}}
    template = google.cloud.seed.template("gentle", "global/images/web-1", scheduling=graceful)
    google.cloud.seed.group("web", template, size=1)
    for name, timeout in ("short", 60), ("long", 600):
        service(google, name, connectionDraining={"drainingTimeoutSec": timeout})

    google.roll(new, **policy)
    google.advance(seconds - 1)
    assert not google.finished()
    google.advance(1)

    assert google.finished()
    too_long = {"connectionDraining": {"drainingTimeoutSec": 3601}}
    assert reason(google.send("PATCH", "global/backendServices/long", too_long)) == (400, "invalid")
