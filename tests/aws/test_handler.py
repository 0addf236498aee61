"""The rollout function: its events, its bad input, and what it does when calls fail."""

import json
import subprocess
import sys

import pytest

from rollwright.aws.events import Typed, sort
from rollwright.events import Hint
from tests.fleets import HOUR, MINUTE, SAMPLES, WEB, calls, images, reasons, settle, until, writes

pytestmark = pytest.mark.own_processes

TRIGGERS = sorted(name for name in SAMPLES if not name.startswith(("drift-", "command-")))
UNRELATED = {"source": "aws.s3", "detail-type": "Object Created", "detail": {}}


@pytest.fixture
def user(aws_user):
    aws_user.sandbox.deliver = False
    aws_user.group("api", aws_user.publish("web-1"), tags=WEB)
    aws_user.publish("web-2")
    return aws_user


def batch(*bodies):
    return {
        "Records": [
            {
                "messageId": str(number),
                "body": body if isinstance(body, str) else json.dumps(body),
                "eventSource": "aws:sqs",
            }
            for number, body in enumerate(bodies)
        ]
    }


def changed(name, /, **detail):
    return SAMPLES[name] | {"detail": SAMPLES[name]["detail"] | detail}


@pytest.mark.parametrize("name", TRIGGERS)
def test_every_trigger_starts_what_is_due_once(user, name):
    user.sandbox.set_policy("groups: [{match: other, refresh: {alarms: [api-5xx]}}]")

    user.sandbox.invoke("rollwright", SAMPLES[name])
    assert user.sandbox.invoke("rollwright", batch(SAMPLES[name], SAMPLES[name])) == {"batchItemFailures": []}

    # The owner's version, the clone, and the copy that covers it.
    assert (user.updates("api"), len(user.versions("api"))) == (1, 3)


@pytest.mark.parametrize("name", [name for name in SAMPLES if name.startswith("command-")])
def test_every_sample_command_is_taken(user, name):
    user.sandbox.set_policy(
        "channels: {web: {waves: {1: {checks: [smoke], steps: []}, 2: {approval: true}}}}"
    )
    user.group("production", "web-1", tags=WEB | {"rollwright-wave": "2"})
    user.command(action="sync")
    if name == "command-check":
        user.sandbox.deliver = True
        until(user, lambda: "needs-check" in reasons(user).values())

    assert "error" not in user.sandbox.invoke("rollwright", SAMPLES[name])


@pytest.mark.parametrize(
    "event",
    [
        UNRELATED,
        changed("ami-available", State="failed"),
        changed("ami-tagged", **{"changed-tag-keys": ["team"]}),
        changed("parameter-changed", exception="Unable to Describe Resource"),
        changed("parameter-changed", dataType="text", name="/app/colour"),
        changed("image-builder-available", state={"status": "TESTING"}),
        changed("calendar-opened", state="CLOSED"),
        changed("group-tagged", errorCode="AccessDenied"),
        changed("template-version-created", userAgent="Boto3/1 rollwright"),
        SAMPLES["alarm-fired"],
        {"Records": [{"EventSource": "aws:sns", "Sns": {"Message": "a test message"}}]},
    ],
)
def test_noise_is_told_from_a_hint(event):
    assert sort(event) is None


def test_a_refresh_event_names_its_place_and_a_person_is_told_from_an_event():
    assert sort(SAMPLES["refresh-succeeded"]) == Hint(frozenset({"111122223333/eu-west-1"}))
    assert sort({"acton": "plan"}) == Typed({"acton": "plan"})


@pytest.mark.parametrize("event", [UNRELATED, batch(UNRELATED)])
def test_an_unrelated_event_costs_one_debug_line_and_no_sdk(event, monkeypatch):
    monkeypatch.setenv("POWERTOOLS_LOG_LEVEL", "DEBUG")
    program = f"""if True:
        import sys
        from rollwright.aws.handlers import rollout
        rollout({event!r}, None)
        assert not {{"boto3", "botocore", "msgspec"}} & sys.modules.keys()"""

    (line,) = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()

    assert json.loads(line)["level"] == "DEBUG"


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (changed("ami-available", ImageId=None), "`detail.ImageId` is missing"),
        (changed("refresh-failed", AutoScalingGroupName=7), "`detail.AutoScalingGroupName` must be text"),
        ({"source": "aws.ec2", "detail": {}}, "`detail-type` is missing"),
        ([1], "JSON object"),
        ({}, "`action`"),
        ({"action": "rolback"}, "nearest is 'rollback'"),
        ({"action": "pause", "chanel": "web"}, "nearest is 'channel'"),
        ({"action": "pause", "channel": ""}, "`channel` is empty"),
        ({"action": "pause", "channel": None}, "`channel`"),
        ({"action": "approve", "channel": "web", "wave": 1.5}, "`wave`"),
    ],
)
def test_bad_input_names_the_field_and_is_not_retried(user, event, words):
    assert words in user.sandbox.invoke("rollwright", event)["error"]
    assert user.sandbox.invoke("rollwright", batch(event, "not JSON")) == {"batchItemFailures": []}
    assert writes(user.sandbox) == []


def test_a_passing_fault_brings_back_one_message_of_the_batch(user):
    user.sandbox.fail("autoscaling", "DescribeAutoScalingGroups", "Throttling", times=4)
    events = batch(UNRELATED, SAMPLES["ami-available"], SAMPLES["ami-tagged"])

    assert user.sandbox.invoke("rollwright", events) == {"batchItemFailures": [{"itemIdentifier": "1"}]}
    assert user.sandbox.invoke("rollwright", events) == {"batchItemFailures": []}
    assert user.updates("api") == 1


@pytest.mark.parametrize(
    ("service", "operation"),
    [
        ("ec2", "CreateLaunchTemplateVersion"),
        ("autoscaling", "StartInstanceRefresh"),
        ("dynamodb", "PutItem"),
    ],
)
def test_a_write_whose_reply_is_lost_happens_once(user, service, operation):
    user.sandbox.deliver = True
    user.sandbox.fail(service, operation, "InternalFailure", 500, after_effect=True)

    settle(user)

    assert (images(user, "api"), user.updates("api"), len(user.versions("api"))) == ({"web-2"}, 1, 2)
    assert [entry["event"] for entry in user.command(action="history", group="api")["history"]][:2] == [
        "roll",
        "finished",
    ]


def test_a_refresh_is_recognised_after_a_crash_and_its_failure_is_ours(user):
    user.sandbox.break_image("web-2")
    user.sandbox.fail(
        "dynamodb",
        "PutItem",
        "AccessDeniedException",
        when=lambda _: bool(calls(user.sandbox, "StartInstanceRefresh")),
        times=2,
    )
    user.sandbox.deliver = True

    user.sandbox.advance(2 * HOUR)

    assert (reasons(user), user.updates("api")) == ({"api": "image-failed"}, 2)


def test_a_refusal_holds_that_group_only_and_leaves_no_clone(user):
    user.group("big", "web-1", 3, WEB)
    user.sandbox.deliver = True
    user.sandbox.fail("autoscaling", "StartInstanceRefresh", "AccessDenied", 403)

    settle(user)

    assert reasons(user) == {"api": "group-failed", "big": "up-to-date"}
    assert len(user.versions("api")) == 1


def test_the_sweep_alone_finishes_a_rollout(user):
    for _ in range(11):
        user.sandbox.invoke("rollwright", SAMPLES["sweep"])
        user.sandbox.advance(5 * MINUTE)

    assert (reasons(user), images(user, "api")) == ({"api": "up-to-date"}, {"web-2"})
    assert any('"GroupsBehind"' in line for line in user.sandbox.function_logs["rollwright"])
