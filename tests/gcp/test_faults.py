"""Calls that fail, and replies that are lost."""

import pytest

from rollwright.errors import CloudError
from rollwright.gcp.access import open_store
from rollwright.gcp.api import Google
from rollwright.state.store import ConflictError

pytestmark = pytest.mark.own_processes

PATCH, INSERT = "instanceGroupManagers.patch", "instanceTemplates.insert"


def by_function(call):
    return bool(call["caller"])


@pytest.mark.parametrize(
    ("operation", "code", "after_effect"),
    [
        (PATCH, "rateLimitExceeded", False),
        (PATCH, "resourceNotReady", False),
        (PATCH, "conditionNotMet", False),
        (PATCH, "backendError", True),
        (INSERT, "backendError", True),
        ("objects.insert", "backendError", True),
        ("objects.insert", "rateLimitExceeded", False),
    ],
)
def test_one_passing_fault_is_absorbed(gcp, operation, code, after_effect):
    gcp.enrol()
    fault = gcp.sandbox.fail("*", operation, code, after_effect=after_effect, when=by_function)

    gcp.roll()

    assert (fault.times, gcp.running("web"), gcp.updates("web")) == (0, ["web-2"] * 2, 1)


@pytest.mark.parametrize("after_effect", [False, True])
def test_a_lasting_fault_raises_and_the_group_is_still_rolled_once(gcp, after_effect):
    gcp.enrol()
    policy = gcp.snapshot("web")["updatePolicy"]
    gcp.sandbox.fail("compute", PATCH, "backendError", times=4, after_effect=after_effect)

    gcp.roll()

    assert len(gcp.redelivered()) == 1
    assert (gcp.running("web"), gcp.updates("web")) == (["web-2"] * 2, 1)
    assert gcp.snapshot("web")["updatePolicy"] == policy


@pytest.mark.parametrize(("operation", "code"), [(INSERT, "QUOTA_EXCEEDED"), (PATCH, "PERMISSIONS_ERROR")])
@pytest.mark.parametrize("polled", [False, True])
def test_an_operation_that_ends_with_an_error_is_an_error(gcp, operation, code, polled):
    gcp.enrol()
    gcp.sandbox.gcp.engine.always_running = polled
    gcp.sandbox.fail("compute", operation, code)

    gcp.roll()

    assert (gcp.plan()["reason"], gcp.running("web")) == ("group-failed", ["web-1"] * 2)
    assert code in gcp.plan()["detail"]


def test_every_patch_has_a_fingerprint_and_a_request_id(gcp):
    gcp.enrol()

    gcp.sandbox.break_image(gcp.publish("web-2"))
    gcp.settle()

    patches = [call["params"] for call in gcp.calls() if call["operation"] == PATCH]
    assert len(patches) == 5
    assert all(params["requestId"] and params["body"]["fingerprint"] for params in patches)


def test_a_rollout_keeps_to_one_write_a_second(gcp):
    gcp.enrol()
    gcp.sandbox.gcp.storage.burst = 1

    gcp.roll()

    assert (gcp.running("web"), gcp.updates("web")) == (["web-2"] * 2, 1)


@pytest.mark.parametrize(("seconds", "attempts"), [(1, 0), (4, 1)])
def test_no_call_is_made_or_repeated_when_the_function_is_about_to_end(gcp, seconds, attempts):
    fault = gcp.sandbox.fail("compute", "projects.get", "backendError", times=9)

    with pytest.raises(CloudError) as raised:
        Google(seconds).now()

    assert raised.value.transient
    assert 9 - fault.times == attempts


def test_the_store_swaps_only_the_version_that_was_read(sandbox):
    store = open_store("rollwright")
    first = store.put("groups", "a/b c", b"one", None)
    second = store.put("groups", "a/b c", b"two", first)

    for stale in (None, first):
        with pytest.raises(ConflictError):
            store.put("groups", "a/b c", b"two", stale)
    assert store.scan("groups") == {"a/b c": (b"two", second)} == {"a/b c": store.get("groups", "a/b c")}


def test_a_scan_sees_what_another_process_wrote(gcp):
    store = open_store("rollwright")
    gcp.enrol()
    before = store.scan("groups")

    gcp.roll()

    assert store.scan("groups") == {name: store.get("groups", name) for name in before} != before
