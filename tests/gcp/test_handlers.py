"""Both entry points, with the samples in events/gcp and with bad input."""

import base64
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rollwright.engine.deployment import Deployment
from rollwright.engine.loop import dry_run
from rollwright.errors import BadInputError, CloudError
from rollwright.gcp import access
from rollwright.gcp.events import METHODS
from rollwright.policy.model import Policy
from rollwright.sandbox.gcp.deployment import ACCOUNT, COMMAND, ROLLOUT

pytestmark = pytest.mark.own_processes

ROOT = Path(__file__).parents[2]
SAMPLES = {path.stem: json.loads(path.read_text()) for path in sorted((ROOT / "events/gcp").glob("*.json"))}


def published(data):
    message = {"data": base64.b64encode(data).decode(), "messageId": "7"}
    return SAMPLES["pubsub-tick"] | {"data": {"message": message}}


def audited(operation=None, **payload):
    entry = SAMPLES["eventarc-group-patched"]["data"]
    entry = entry | {
        "protoPayload": entry["protoPayload"] | payload,
        "operation": operation or {"last": True},
    }
    return published(json.dumps(entry).encode())


def post(gcp, body, method="POST", **headers):
    reply = gcp.sandbox.invoke(COMMAND, {"method": method, "body": body, "headers": headers})
    return reply["status"], json.loads(reply["body"])


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.startswith("command-")])
def test_each_trigger_starts_the_rollout_that_is_due(gcp, name):
    gcp.sandbox.deliver = False
    gcp.enrol("api")
    gcp.publish("web-2")

    gcp.sandbox.invoke(ROLLOUT, SAMPLES[name])
    gcp.sandbox.invoke(ROLLOUT, SAMPLES[name])

    assert gcp.updates("api") == 1


@pytest.mark.parametrize(
    ("content", "updates"),
    [
        ({"action": "reconcile"}, 1),
        ({"asset": {"assetType": "compute.googleapis.com/Image"}}, 1),
        ({"asset": {"assetType": "compute.googleapis.com/Disk"}}, 0),
    ],
)
def test_a_users_own_schedule_or_feed_of_images_is_a_trigger(gcp, content, updates):
    gcp.sandbox.deliver = False
    gcp.enrol("api")
    gcp.publish("web-2")

    gcp.sandbox.invoke(ROLLOUT, published(json.dumps(content).encode()))

    assert gcp.updates("api") == updates
    assert "dropped" not in str(gcp.sandbox.function_logs)


def test_each_command_sample_is_carried_out(gcp):
    gcp.sandbox.set_policy(
        "channels: {web: {waves: {1: {soak: 2m, steps: [], approval: true, checks: [smoke]}}}}"
    )
    gcp.enrol("api")
    gcp.publish("web-2")
    steps = [
        *[(action, "web-1") for action in ("plan", "status", "sync", "pause", "resume")],
        *[(action, "web-2") for action in ("approve", "expedite", "check")],
        *[("rollback", "web-1"), ("pin", "web-1"), ("retry", "web-1")],
        *[("unpin", None), ("history", None)],
    ]
    assert {f"command-{action}" for action, _ in steps} == {n for n in SAMPLES if n.startswith("command-")}

    for action, image in steps:
        answer = gcp.command(**SAMPLES[f"command-{action}"])
        gcp.sandbox.advance(480)

        assert answer.get("changed", True), answer
        assert not image or gcp.running("api") == [image] * 2, action


@pytest.mark.parametrize(
    "event",
    [
        audited({"first": True}),
        audited(status={"code": 7}),
        audited(methodName="v1.compute.instances.insert"),
        audited(authenticationInfo={"principalEmail": ACCOUNT}),
        published(b'{"logName": "syslog", "textPayload": "hello"}'),
        SAMPLES["pubsub-tick"] | {"type": "google.cloud.storage.object.v1.finalized"},
    ],
    ids=["first-entry", "failed", "other-method", "own-patch", "other-log", "other-type"],
)
def test_an_unrelated_event_makes_no_call(gcp, event):
    gcp.sandbox.invoke(ROLLOUT, event)

    assert (gcp.calls(), gcp.log()) == ([], [])


def test_an_unrelated_event_loads_no_sdk_and_none_of_the_core():
    script = (
        "import json, sys, main; from cloudevents.http import from_dict;"
        "main.rollout(from_dict(json.load(sys.stdin))); print(*sys.modules)"
    )
    event = json.dumps(audited({"first": True}))

    loaded = subprocess.check_output(
        [sys.executable, "-c", script], input=event, text=True, cwd=ROOT / "functions"
    )

    assert "rollwright.gcp.events" in loaded.split()
    assert not re.findall(
        r"google\.(?:auth|cloud.compute)|msgspec|rollwright\.(?:rollout|policy|state)", loaded
    )


def test_own_patches_cause_no_loop_even_if_they_come_back(gcp):
    gcp.sandbox.functions.deployed[ROLLOUT].environment.pop("ROLLWRIGHT_ACCOUNT")
    gcp.enrol()

    gcp.roll()

    assert len(gcp.patches()) == 3


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (published(b"not json"), "not JSON"),
        (published(b"\xff\xfe\xfd"), "not JSON"),
        (published(b"[1]"), "needs the field `action`"),
        (published(b'{"action": "puase"}'), "The nearest is 'pause'"),
        (published(b'{"action": "pause", "channel": "wbe"}'), "wbe"),
        (published(b'{"logName": "x", "protoPayload": 3}'), "`protoPayload.methodName` is missing"),
        (SAMPLES["pubsub-tick"] | {"data": {"message": {"data": "%%"}}}, "not base64"),
        (SAMPLES["pubsub-tick"] | {"data": {}}, "`message.data` is missing"),
    ],
)
def test_a_message_that_can_never_be_handled_is_logged_and_acknowledged(gcp, event, words):
    gcp.sandbox.invoke(ROLLOUT, event)

    ((severity, message),) = [(entry["severity"], entry["message"]) for entry in gcp.log()]
    assert (severity, gcp.writes()) == ("ERROR", [])
    assert words in message


def test_a_command_that_is_delivered_twice_acts_once(gcp):
    pause = published('\ufeff{"action": "pause"}\r\n'.encode())
    gcp.sandbox.invoke(ROLLOUT, pause)
    assert gcp.command(action="status")["paused"]
    gcp.command(action="resume")

    gcp.sandbox.invoke(ROLLOUT, pause)

    assert not gcp.command(action="status")["paused"]


def test_a_sweep_logs_what_the_alert_counts(gcp):
    gcp.enrol()

    gcp.sandbox.advance(120)

    (entry,) = [entry for entry in gcp.log() if "sweep" in entry]
    assert (entry["severity"], entry["sweep"]["Sweeps"], entry["sweep"]["Groups"]) == ("INFO", 1, 1)
    assert "jsonPayload.sweep.Sweeps=1" in (ROOT / "infra/gcp/alerts.tf").read_text()


def test_failed_ticks_do_not_pile_up_through_an_outage(gcp):
    gcp.enrol()
    gcp.sandbox.advance(1)
    gcp.sandbox.gcp.set_reachable("asia-east1-a", False)

    gcp.sandbox.advance(1200)
    gcp.redelivered()
    gcp.sandbox.advance(120)

    assert 1 <= len(gcp.redelivered()) <= 4


def test_the_sink_passes_the_methods_that_the_handler_takes():
    assert f"methods = {json.dumps(METHODS)}" in (ROOT / "infra/gcp/triggers.tf").read_text()


@pytest.mark.parametrize(
    ("body", "method", "status"),
    [("", "POST", 400), ('{"action": 3}', "POST", 400), (" " * 70_000 + "{}", "POST", 400), ("", "GET", 405)],
    ids=["empty", "no-action", "too-long", "get"],
)
def test_a_bad_request_is_answered_with_its_cause(gcp, body, method, status):
    answered, answer = post(gcp, body, method)

    assert (answered, list(answer), gcp.calls()) == (status, ["error"], [])


def test_a_passing_fault_answers_503_unless_the_command_was_stored(gcp):
    gcp.enrol()
    gcp.command(action="pause")
    mark = len(gcp.sandbox.calls)
    gcp.sandbox.fail("storage", "objects.get", "backendError", times=8, when=lambda _: bool(gcp.writes(mark)))

    stored, refused = post(gcp, '{"action": "resume"}'), post(gcp, '{"action": "plan"}')

    assert (stored[0], stored[1]["changed"], refused[0]) == (200, True, 503)


def test_the_history_names_the_caller_whom_cloud_run_verified(gcp):
    def token(email):
        claims = base64.urlsafe_b64encode(json.dumps({"email": email}).encode()).decode().rstrip("=")
        return f"Bearer e30.{claims}.SIGNATURE_REMOVED_BY_GOOGLE"

    headers = {
        "X-Serverless-Authorization": token("ops@example.com"),
        "Authorization": token("x@example.com"),
    }
    post(gcp, '{"action": "pause", "by": "someone"}', **headers)

    assert [entry["by"] for entry in gcp.command(action="history")["history"]] == ["ops@example.com"]


def test_the_cli_sends_commands_to_the_function_by_its_name(gcp):
    assert access.send("rollwright", {"action": "pause"})["changed"]
    with pytest.raises(BadInputError, match="nearest is 'pause'"):
        access.send("rollwright", {"action": "puase"})
    with pytest.raises(CloudError, match="no function named other"):
        access.send("other", {"action": "pause"})
    gcp.sandbox.fail("run", "*", "forbidden")
    with pytest.raises(CloudError, match="may not call"):
        access.send("rollwright", {"action": "pause"})


def test_the_cli_plans_before_anything_is_deployed_by_the_clouds_clock(gcp):
    gcp.sandbox.deliver = False
    gcp.enrol()
    gcp.publish("web-2")
    gcp.sandbox.advance(3600)
    store = access.open_store("undeployed")

    planned = dry_run(Deployment(access.open_adapter(Policy(), store), store, Policy(), print, lambda: 999))

    assert [decision.action for decision in planned.decisions.values()] == ["roll"]
    assert planned.view.now == gcp.sandbox.world.clock.now.replace(microsecond=0)
    assert gcp.templates() == ["web"]
