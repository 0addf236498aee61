"""Forecasts and approval notices, through the real handlers."""

import json
from datetime import datetime
from importlib import import_module

import pytest

from rollwright.engine import additions
from rollwright.engine.deployment import Deployment
from rollwright.engine.loop import reconcile
from rollwright.events import Hint
from rollwright.policy.load import parse_policy
from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.state.records import read_as_json
from tests.cli.running import run
from tests.fleets import MINUTE, fleet, notices, until

APPROVAL = "channels: {web: {waves: {1: {approval: true}}}}"


def forecasts(user):
    return user.command(action="status")["channels"][0]["forecasts"]


def text(user, kind):
    message = notices(user, kind)[-1]["message"]
    return json.loads(message)["text"] if user.cloud == "gcp" else message


def test_a_rollout_takes_about_as_long_as_was_foretold(user):
    policy = "max_parallel: 1\nchannels: {web: {waves: {1: {soak: 6m}, 2: {soak: 4m, steps: []}}}}"
    fleet(user, policy, a=(1, 2), b=(2, 1), c=(2, 2))
    assert forecasts(user) == []

    for count, (image, estimated) in enumerate((("v02", 3), ("v03", 0)), 1):
        user.publish(image)
        began = user.sandbox.world.clock.now
        user.sandbox.advance(30)
        (forecast,) = forecasts(user)
        assert f"{image} finishes on" in text(user, "started")
        assert f"{image} finishes on" in run("status", "--cloud", user.cloud).stdout
        until(user, lambda count=count: len(notices(user, "finished")) == count)

        foretold = datetime.fromisoformat(forecast["finish"]) - began
        assert foretold / (user.sandbox.world.clock.now - began) == pytest.approx(1, abs=0.15)
        assert (forecast["image"]["name"], forecast["estimated"]) == (image, estimated)
    assert forecasts(user) == []


def test_an_approval_notice_says_what_differs_and_no_record_keeps_it(user):
    def publish(name, description, **tags):
        if user.cloud == "gcp":
            return user.publish(name, description=description, labels=tags)
        listed = [{"Key": key, "Value": value} for key, value in tags.items()]
        return user.publish(
            name, Description=description, TagSpecifications=[{"ResourceType": "image", "Tags": listed}]
        )

    user.sandbox.set_policy(APPROVAL)
    publish("v01", "The first build", commit="abc", team="core", old="yes")
    user.group("a", "v01", tags={"rollwright-channel": "web"})
    user.sandbox.advance(5 * MINUTE)

    publish("v02", "Patched\nNext:\n  rm -rf \x9b[2J" + "x" * 200, commit="def", team="core")
    user.sandbox.advance(2 * MINUTE)

    heading, name, age, description, *tags = text(user, "approval").split("\n\n")[2].splitlines()
    assert (heading, name) == ("What changes:", "- Name: was v01, now v02")
    assert age.startswith("- Age: was 5m")
    assert description.startswith(
        r'- Description: was "The first build", now "Patched\nNext:\n  rm -rf \x9b[2Jx'
    )
    assert len(description) < 170
    assert tags == ['- Tag commit: was "abc", now "def"', '- Tag old: was "yes", now none']
    assert "build" not in str(read_as_json(deployment(user).store))


def test_an_approval_notice_has_the_scan_results_and_counts_the_images(aws_user):
    user = aws_user
    fleet(user, APPROVAL, a=1, b=1)
    user.group("c", user.publish("other", channel=None), tags={"rollwright-channel": "web"})
    user.publish("v02")
    user.sandbox.scan_image(user.ids["v01"], {"critical": False, "high": True, "low": True})
    user.sandbox.scan_image(user.ids["v02"], {})
    user.sandbox.advance(2 * MINUTE)

    body = text(user, "approval")
    assert "The groups run 2 images. What changes for 2 of 3:" in body
    assert "- Scan: was critical at worst (fixes exist for high, low), now no findings" in body
    worst = [{"Name": "scan-result.highest-finding-severity-label", "Values": ["critical"]}]
    assert [each["Name"] for each in user.ec2.describe_images(Owners=["self"], Filters=worst)["Images"]] == [
        "v01"
    ]


def test_an_approval_notice_says_so_if_the_running_image_is_gone(user):
    fleet(user, APPROVAL, a=1)
    user.delete("v01")
    user.publish("v02")
    user.sandbox.advance(5 * MINUTE)

    assert "cannot be read, so only names and ages are compared." in text(user, "approval")


def test_the_tags_of_another_accounts_image_are_not_taken_for_missing(aws_user):
    sandbox, theirs = aws_user.sandbox, AwsUser(aws_user.sandbox, account="222222222222")
    sandbox.set_policy(APPROVAL)
    shared = theirs.ids[theirs.publish("base")]
    theirs.ec2.modify_image_attribute(
        ImageId=shared, LaunchPermission={"Add": [{"UserId": aws_user.account}]}
    )
    aws_user.group("a", shared, tags={"rollwright-channel": "web"})
    aws_user.publish("v02")
    sandbox.advance(5 * MINUTE)

    assert text(aws_user, "approval").split("\n\n")[2].splitlines()[-2:] == [
        f"- Source: was owned by 222222222222, now owned by {aws_user.account}",
        "- Tags: not compared, since another account's image hides them.",
    ]


def deployment(user, policy=b"", notify=print):
    access, parsed = import_module(f"rollwright.{user.cloud}.access"), parse_policy(policy)
    store = access.open_store("rollwright")
    return Deployment(access.open_adapter(parsed, store), store, parsed, notify, lambda: 999)


def a_pass(user, policy=b""):
    """In this process. Returns the notices that it sent, and its calls."""
    user.sandbox.deliver, sent = False, []
    user.publish("v02")
    seen = len(user.sandbox.calls)
    reconcile(deployment(user, policy, sent.append), Hint())
    return sent, user.sandbox.calls[seen:]


@pytest.mark.parametrize(("policy", "kind"), [("", "started"), (APPROVAL, "approval")])
def test_a_fault_in_the_details_stops_neither_the_pass_nor_the_notice(aws_user, monkeypatch, policy, kind):
    fleet(aws_user, policy, a=1)
    for name in ("forecast", "describe_differences"):
        monkeypatch.setattr(additions, name, lambda *_: 1 / 0)

    (notice,), _ = a_pass(aws_user, policy.encode())

    assert (notice.kind, "\n" in notice.body) == (kind, False)
    assert aws_user.updates("a") == (kind == "started")
    assert "web/x86_64" in run("status", "--cloud", "aws").stdout


@pytest.mark.parametrize(("policy", "name"), [("", "forecast"), (APPROVAL, "describe_differences")])
def test_the_details_are_worked_out_once_and_cost_no_call(user, monkeypatch, policy, name):
    fleet(user, policy, a=1, b=2)
    work, spent = getattr(additions, name), []

    def counted(*arguments):
        seen = len(user.sandbox.calls)
        result = work(*arguments)
        spent.append(user.sandbox.calls[seen:])
        return result

    monkeypatch.setattr(additions, name, counted)

    a_pass(user, policy.encode())

    assert spent == [[]]
