"""A target pool's health check counts as a backend service's does."""

from tests.fleets import quarantined


def asked(gcp, since=0):
    return [call["operation"] for call in gcp.calls(since) if call["operation"].startswith("targetPools.")]


def test_an_image_that_only_a_target_pool_rejects_costs_no_vm(gcp):
    gcp.enrol(size=3, signal=False)
    gcp.pool("web")
    before, vms = gcp.snapshot("web"), gcp.instance_ids("web")

    gcp.sandbox.break_image(gcp.publish("web-2"), application_only=True)
    gcp.settle()

    assert (gcp.snapshot("web"), gcp.instance_ids("web"), quarantined(gcp)) == (before, vms, ["web-2"])
    assert "unhealthy in the target pool web" in gcp.plan()["detail"]


def test_a_pool_without_a_check_has_no_say(gcp):
    gcp.enrol(signal=False)
    gcp.pool("web", checked=False)

    gcp.roll()

    assert (gcp.running("web"), set(asked(gcp))) == (["web-2"] * 2, {"targetPools.get"})


def skip_the_watch(gcp):
    gcp.sandbox.deliver = False
    gcp.sandbox.advance(86400)
    gcp.sandbox.deliver = True
    gcp.sandbox.advance(300)


def test_a_settled_group_costs_no_call_to_its_pool(gcp):
    gcp.enrol(signal=False)
    gcp.pool("web")
    gcp.roll()
    assert gcp.running("web") == ["web-2"] * 2
    skip_the_watch(gcp)
    since = len(gcp.sandbox.calls)

    gcp.sandbox.advance(1800)

    assert gcp.calls(since)
    assert asked(gcp, since) == []


def test_a_large_group_is_read_only_until_the_verdict_is_plain(gcp):
    gcp.enrol(size=60, signal=False)
    gcp.pool("web")
    gcp.sandbox.deliver = False
    gcp.publish("web-2")

    since = len(gcp.sandbox.calls)
    assert (gcp.plan()["action"], asked(gcp, since).count("targetPools.getHealth")) == ("roll", 20)
    gcp.sandbox.break_image("web-1", application_only=True)
    gcp.sandbox.advance(300)

    since = len(gcp.sandbox.calls)
    # Nothing that was asked about serves, so the group has nothing to lose.
    assert (gcp.plan()["action"], asked(gcp, since).count("targetPools.getHealth")) == ("roll", 32)
