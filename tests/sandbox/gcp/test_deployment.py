import base64
import json
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from rollwright.sandbox.gcp.deployment import BUCKET, COMMAND, EVENTS_TOPIC, QUEUE, ROLLOUT, WAKE_ACCOUNT
from tests.sandbox.gcp.rest import WEB


@pytest.fixture(autouse=True)
def stand_ins(google, sandbox, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    for name, handler in ((ROLLOUT, "stand_ins.rollout"), (COMMAND, "stand_ins.command")):
        sandbox.functions.deploy(replace(sandbox.functions.deployed[name], handler=handler))
    for name in sandbox.functions.deployed.keys() - {ROLLOUT, COMMAND}:
        sandbox.functions.deploy(replace(sandbox.functions.deployed[name], handler="stand_ins.ignore"))
    sandbox.deliver = True


def received(google):
    return [json.loads(notification["message"]) for notification in google.cloud.notifications]


def publish(google, command, topic=EVENTS_TOPIC):
    message = {"data": base64.b64encode(json.dumps(command).encode()).decode()}
    return google.http.post(f"{google.url}/v1/{topic}:publish", json={"messages": [message]})


def test_image_insert_is_logged_twice_and_delivered_when_time_moves(google):
    google.image("web-1", labels={"ok": "true"})
    google.ok("POST", "global/images", {"name": "web-1"}, project="elsewhere")
    assert received(google) == []

    google.advance(0)

    assert {event["type"] for event in received(google)} == {"google.cloud.pubsub.topic.v1.messagePublished"}
    first, last = (event["data"] for event in received(google))
    assert first["operation"]["first"]
    assert first["protoPayload"]["request"]["labels"] == [{"key": "ok", "value": "true"}]
    assert last["operation"] == {
        "id": first["operation"]["id"],
        "producer": "compute.googleapis.com",
        "last": True,
    }
    assert last["protoPayload"]["methodName"] == "v1.compute.images.insert"
    assert last["protoPayload"]["resourceName"] == "projects/rollwright-sandbox/global/images/web-1"
    assert list(last["protoPayload"]["request"]) == ["@type"]
    assert [call["caller"] for call in google.calls] == [None, None, ROLLOUT, ROLLOUT]


def test_refused_patch_is_one_error_entry(google):
    google.send("PATCH", WEB, {}, version="beta")
    google.advance(0)

    (entry,) = (event["data"] for event in received(google))
    assert (entry["severity"], entry["protoPayload"]["status"]["code"]) == ("ERROR", 5)
    assert entry["protoPayload"]["methodName"] == "beta.compute.instanceGroupManagers.patch"


def test_scheduler_ticks_once_there_is_a_group(google, sandbox):
    google.advance(3600)
    google.cloud.seed.fleet(["web"], google.cloud.seed.image("web-1"))

    google.advance(300)
    sandbox.deliver = False
    google.advance(300)

    assert [event["data"] for event in received(google)] == [{"action": "sweep"}] * 2
    assert sandbox.notifications() == google.cloud.notifications


def test_message_is_redelivered_with_backoff_and_dropped_after_a_day(google):
    publish(google, {"action": "raise"})

    google.advance(70)
    assert len(received(google)) == 4
    google.advance(24 * 3600)
    attempts = len(received(google))
    google.advance(3600)

    assert len(received(google)) == attempts
    assert len({event["id"] for event in received(google)}) == 1


def test_publishing_to_an_unknown_topic_is_refused(google):
    assert publish(google, {}, EVENTS_TOPIC + "-typo").json()["error"]["status"] == "NOT_FOUND"


def test_command_function_is_found_and_called(google):
    uri = google.http.get(f"{google.url}/v2/{COMMAND}").json()["serviceConfig"]["uri"]

    response = google.http.post(uri, json={"action": "plan"})

    assert (response.status_code, response.json()) == (202, {"got": {"action": "plan"}, "bucket": BUCKET})
    listed = google.http.get(f"{google.url}/v2/projects/rollwright-sandbox/locations/-/functions").json()
    assert [function["name"] for function in listed["functions"]] == [COMMAND, ROLLOUT]


def create_task(google, name, due, account=WAKE_ACCOUNT):
    published = {"messages": [{"data": base64.b64encode(json.dumps({"task": name}).encode()).decode()}]}
    request = {
        "url": f"https://pubsub.googleapis.com/v1/{EVENTS_TOPIC}:publish",
        "headers": {"Content-Type": "application/json"},
        "body": base64.b64encode(json.dumps(published).encode()).decode(),
        **({"oauthToken": {"serviceAccountEmail": account}} if account else {}),
    }
    task = {"name": f"{QUEUE}/tasks/{name}", "scheduleTime": due.isoformat(), "httpRequest": request}
    return google.http.post(f"{google.url}/v2/{QUEUE}/tasks", json={"task": task}).status_code


def test_a_task_publishes_at_its_time_and_its_name_stays_taken(google, sandbox):
    due = sandbox.world.clock.now + timedelta(seconds=30)
    assert [create_task(google, "a", due) for _ in range(2)] == [200, 409]

    google.advance(29)
    assert received(google) == []
    google.advance(1)

    assert [event["data"] for event in received(google)] == [{"task": "a"}]
    assert create_task(google, "a", due) == 409


@pytest.mark.parametrize(("account", "status"), [(None, 200), ("other@example.com", 403)])
def test_a_task_publishes_nothing_without_the_account_that_may(google, sandbox, account, status):
    assert create_task(google, "a", sandbox.world.clock.now, account) == status

    google.advance(1)

    assert received(google) == []
