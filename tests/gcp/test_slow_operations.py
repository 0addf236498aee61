"""Operations that outlast a wait. The fixture checks that no invocation fails."""

import socket
import time

import pytest

from rollwright.gcp import api
from rollwright.gcp.rollout import operations
from tests.fleets import quarantined


def changes(gcp):
    made = (call["operation"] for call in gcp.writes() if call["service"] == "compute")
    return [operation.partition(".")[2] for operation in made if not operation.endswith(".wait")]


@pytest.mark.parametrize(("signal", "patches"), [(True, 3), (False, 4)], ids=["checked", "bare"])
def test_slow_operations_are_no_error_and_no_change_is_sent_twice(gcp, signal, patches):
    gcp.enrol(size=6, signal=signal)
    policy = gcp.snapshot("web")["updatePolicy"]
    gcp.publish("web-2")

    gcp.sandbox.gcp.engine.operation_seconds = 400
    gcp.settle()
    gcp.sandbox.advance(600)

    assert changes(gcp) == ["insert", *["patch"] * patches]
    assert (gcp.running("web"), gcp.snapshot("web")["updatePolicy"]) == (["web-2"] * 6, policy)
    assert ([notice["kind"] for notice in gcp.notices()], gcp.published()["rolling"]) == (
        ["started", "finished"],
        False,
    )


def test_a_slow_operation_that_ends_with_an_error_holds_the_group(gcp):
    gcp.enrol()
    gcp.publish("web-2")
    gcp.sandbox.fail("compute", "instanceGroupManagers.patch", "PERMISSIONS_ERROR")

    gcp.sandbox.gcp.engine.operation_seconds = 400
    gcp.settle()

    assert (gcp.plan()["reason"], gcp.running("web"), quarantined(gcp)) == ("group-failed", ["web-1"] * 2, [])
    assert "PERMISSIONS_ERROR" in gcp.plan()["detail"]


def test_a_bad_image_is_rolled_back_through_slow_operations(gcp):
    gcp.enrol()
    before = gcp.snapshot("web")
    gcp.sandbox.break_image(gcp.publish("web-2"))

    gcp.sandbox.gcp.engine.operation_seconds = 200
    gcp.settle()
    gcp.sandbox.advance(600)

    assert (gcp.running("web"), gcp.snapshot("web"), quarantined(gcp)) == (["web-1"] * 2, before, ["web-2"])
    assert all("still at work" in message for message in gcp.redelivered())


def test_a_wait_that_blocks_leaves_the_invocation_time_to_store_the_operation(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("ROLLWRIGHT_GCP_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "fleet")
        google, began = api.Google(24), time.monotonic()

        with pytest.raises(operations.UnfinishedError) as raised:
            operations.finish(google, "projects/fleet/global/instanceTemplates/web", {"name": "slow"})

    assert raised.value.operation == "projects/fleet/global/operations/slow"
    assert time.monotonic() - began > 1
    assert google.seconds_left() > 19
