"""Each destination gets each notice once, whatever happens to the others."""

import json

import pytest

from rollwright.aws.events import sort
from rollwright.aws.notifier import ROLLOUT_EVENT
from rollwright.aws.session import connect
from rollwright.aws.store import DynamoStore
from rollwright.engine.outbox import PAGE_SIZE
from rollwright.notices.notice import About, NamedImage, Notice
from rollwright.sandbox.aws.messaging import events
from rollwright.sandbox.aws.messaging.patterns import matches
from rollwright.state.control import read_control
from tests.drift import stacks
from tests.fleets import HOUR, MINUTE, calls, fleet, kinds, notices, settle
from tests.permissions.policies import home_template

ABOUT = About("web", 1, "staging", (NamedImage("ami-1", "web-2"),), ("place/a",), "smoke")
CHECK = Notice("check", "web-2 needs the check smoke", "Run it.", ("rollwright status web",), ABOUT)
FIELDS = {
    "kind": "check",
    "deployment": "rollwright",
    "title": "web-2 needs the check smoke",
    "body": "Run it.",
    "commands": ["rollwright status web"],
    "channel": "web",
    "wave": 1,
    "wave_name": "staging",
    "images": [{"id": "ami-1", "name": "web-2"}],
    "groups": ["place/a"],
    "check": "smoke",
    "limit": "",
    "by": "",
    "reason": "",
}


@pytest.fixture
def bus(sandbox, monkeypatch):
    """Rollwright's own events, as the bus takes them."""
    seen, put = [], sandbox.aws.bus.put

    def noting(region, event, *more, **options):
        if event["source"] == "rollwright":
            seen.append(event)
        put(region, event, *more, **options)

    monkeypatch.setattr(sandbox.aws.bus, "put", noting)
    return seen


def control():
    return read_control(DynamoStore(connect(), "rollwright"))


def leave_waiting(*waiting):
    control().update(lambda stored: stored.outbox.extend(waiting))


def received(sandbox, bus):
    """The titles that each destination has."""
    prose, chat = (
        [
            each["subject"].removeprefix("Rollwright: ")
            for each in sandbox.aws.published
            if each["topic"] == arn
        ]
        for arn in sandbox.aws.deployment.topics
    )
    return {"prose": prose, "chat": chat, "bus": [event["detail"].get("title") for event in bus]}


def refuse(sandbox, destination, code, status):
    if destination == "bus":
        return sandbox.fail("events", "PutEvents", code, status, times=10**6)
    arn = sandbox.aws.deployment.topics[destination == "chat"]
    return sandbox.fail("sns", "Publish", code, status, 10**6, when=lambda c: c["params"]["TopicArn"] == arn)


def test_every_notice_of_a_rollout_is_an_event_that_wakes_no_function(aws_user, sandbox, bus):
    fleet(aws_user, a=1)
    aws_user.publish("v02")
    settle(aws_user)

    assert [event["detail"]["kind"] for event in bus] == kinds(aws_user) == ["started", "finished"]
    template = home_template(sandbox)
    patterns = [rule["EventPattern"] for rule in template.resources("AWS::Events::Rule").values()]
    for function in template.resources("AWS::Serverless::Function").values():
        patterns += filter(None, (each["Properties"].get("Pattern") for each in function["Events"].values()))
    for event in bus:
        assert (event["detail-type"], event["detail"].keys()) == (ROLLOUT_EVENT, {"cloud", *FIELDS})
        assert (sort(event), any(matches(pattern, event) for pattern in patterns)) == (None, False)


def test_an_event_and_a_message_have_the_same_fields(aws_user, sandbox, bus):
    from rollwright.gcp.api import Google
    from rollwright.gcp.topic import Topic
    from rollwright.sandbox.gcp.deployment import NOTIFICATIONS_TOPIC

    fleet(aws_user, a=1)
    leave_waiting(CHECK)
    sandbox.advance(5 * MINUTE)
    Topic(Google(60), NOTIFICATIONS_TOPIC)(CHECK)

    mail, message = notices(aws_user)
    assert [event["detail"] for event in bus] == [FIELDS | {"cloud": "aws"}]
    assert json.loads(message["message"]) == FIELDS | {"cloud": "gcp", "text": mail["message"]}
    assert (
        mail["attributes"] == message["attributes"] == {"kind": "check", "channel": "web", "check": "smoke"}
    )


@pytest.mark.parametrize(("broken", "count"), [("prose", 3), ("chat", 3), ("bus", 3), ("bus", PAGE_SIZE + 5)])
def test_a_destination_that_refuses_gets_its_notices_later_and_the_others_get_them_once(
    aws_user, sandbox, bus, broken, count
):
    fleet(aws_user, a=1)
    titles = [f"Notice {number}" for number in range(count)]
    leave_waiting(*(Notice("held", title) for title in titles))
    fault = refuse(sandbox, broken, "AccessDeniedException", 403)

    sandbox.advance(5 * MINUTE)
    assert 10**6 - fault.times == 1
    sandbox.advance(10 * MINUTE)
    assert received(sandbox, bus) == dict.fromkeys(("prose", "chat", "bus"), titles) | {broken: []}
    fault.times = 0
    sandbox.advance(5 * MINUTE)

    assert received(sandbox, bus) == dict.fromkeys(("prose", "chat", "bus"), titles)
    assert (control().value.outbox, control().value.overflow) == ([], [])


@pytest.mark.parametrize(("code", "meanwhile"), [("InternalFailure", []), ("MalformedDetail", ["Second"])])
def test_an_entry_that_the_bus_refuses_in_a_successful_call_is_sent_again(
    aws_user, sandbox, bus, monkeypatch, code, meanwhile
):
    fleet(aws_user, a=1)
    leave_waiting(Notice("held", "First"), Notice("held", "Second"))
    put = events._put_entry

    with monkeypatch.context() as patch:
        patch.setattr(
            events, "_put_entry", lambda at, e: {"ErrorCode": code} if "First" in e["Detail"] else put(at, e)
        )
        sandbox.advance(5 * MINUTE)
    assert received(sandbox, bus)["bus"] == meanwhile
    sandbox.advance(5 * MINUTE)

    assert [sorted(titles) for titles in received(sandbox, bus).values()] == [["First", "Second"]] * 3


def test_drift_is_mailed_once_while_the_bus_refuses_it(sandbox, aws, bus):
    stacks.create(aws, "shop")
    stacks.set_timeout(aws, "shop", 5)
    fault = refuse(sandbox, "bus", "AccessDeniedException", 403)

    stacks.detect(sandbox)
    sandbox.advance(HOUR // 2)
    assert (len(calls(sandbox, "PutEvents")) > 1, bus) == (True, [])
    fault.times = 0
    sandbox.advance(HOUR // 2)

    assert [len(titles) for titles in received(sandbox, bus).values()] == [1, 1, 1]


def test_googles_log_has_a_notice_once_while_the_topic_refuses_it(sandbox):
    from rollwright.sandbox.demo.gcp_user import GcpUser

    user = GcpUser(sandbox)
    fleet(user, a=1)
    fault = sandbox.fail("pubsub", "*", "forbidden", 403, times=10**6)
    user.publish("v02")

    sandbox.advance(10 * MINUTE)
    assert kinds(user) == []
    fault.times = 0
    sandbox.advance(5 * MINUTE)

    logged = [
        line for lines in sandbox.function_logs.values() for line in lines if '"notice": "started"' in line
    ]
    assert (len(logged), kinds(user).count("started")) == (1, 1)
