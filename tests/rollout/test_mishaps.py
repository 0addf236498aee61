"""Lost leases and damaged state, through the real handlers, stores and CLI."""

from functools import partial
from importlib import import_module

import pytest

from rollwright.sandbox.aws.autoscaling.groups import GROUPS
from rollwright.state.deployed import read_policy
from tests.cli.running import run
from tests.fleets import HOUR, MINUTE, fleet, images, kinds, reasons, settle, until

STORE_WRITES = {"aws": ("dynamodb", "PutItem"), "gcp": ("storage", "objects.insert")}
STARTS = ("StartInstanceRefresh", "instanceGroupManagers.patch")
WAYS_TO_RESTORE = {"aws": "restore the table to a point in time", "gcp": "gcloud storage cp 'gs://"}


def store_of(user):
    return import_module(f"rollwright.{user.cloud}.access").open_store("rollwright")


def damage(user, kind, name):
    """Returns a function that restores the document."""
    store, whole = store_of(user), store_of(user).get(kind, name)
    version = store.put(kind, name, whole.body[:-9], whole.version)
    return lambda: store.put(kind, name, whole.body, version)


def test_a_pass_that_never_gives_up_its_lease_keeps_the_next_waiting_for_under_two_minutes(user):
    fleet(user, a=1)
    sandbox, seen = user.sandbox, len(user.sandbox.calls)
    sandbox.deliver = False
    user.publish("v02")

    def has_started(_):
        return any(call["operation"].endswith(STARTS) for call in sandbox.calls[seen:])

    fault = sandbox.fail(*STORE_WRITES[user.cloud], "AccessDenied", 403, 99, when=has_started)
    with pytest.raises(Exception, match="AccessDenied"):
        user.command(action="sync")
    fault.times, sandbox.deliver = 0, True
    sandbox.functions.failures.clear()
    sandbox.function_logs.clear()
    answer = user.command(action="rollback", channel="web", image="v02")
    assert "groups" not in answer, "The lease must have kept a pass from following the command."
    seen = len(sandbox.calls)

    # AWS wakes itself when the lease ends. Google Cloud waits for its next sweep, as it always does.
    sandbox.advance(2 * MINUTE if user.cloud == "aws" else 90 + 2 * MINUTE)

    stops = ("RollbackInstanceRefresh", "instanceGroupManagers.patch")
    assert any(call["operation"].endswith(stops) for call in sandbox.calls[seen:])


def test_the_clock_is_that_of_the_latest_reply_from_anywhere(user):
    """The lease is reckoned by it, and a pass can spend minutes in other Regions, or waiting."""
    if user.cloud == "aws":
        home = import_module("rollwright.aws.session").connect()
        elsewhere = partial(home.in_region("eu-west-1").call, "autoscaling", "describe_auto_scaling_groups")
        home.call("sts", "get_caller_identity")
    else:
        home = import_module("rollwright.gcp.api").Google()
        elsewhere = partial(home.within(60).compute, "GET", f"projects/{home.project}")
    before = home.now()
    user.sandbox.advance(2 * MINUTE)

    elsewhere()

    assert (home.now() - before).total_seconds() >= 2 * MINUTE


@pytest.mark.parametrize("kind", ["control", "groups"])
def test_a_damaged_document_is_named_with_the_way_to_restore_it_and_pause_says_what_it_did(user, kind):
    fleet(user, a=1)
    name = "control" if kind == "control" else "00"
    restore = damage(user, kind, name)

    said = run("status", "--cloud", user.cloud, code=2).stderr
    paused = run("pause", "--cloud", user.cloud, code=2 * (kind == "control")).output

    assert f"{kind}/{name} is damaged" in said
    assert WAYS_TO_RESTORE[user.cloud] in said
    assert ("nothing can start" if kind == "control" else "Paused everything") in paused
    user.sandbox.functions.failures.clear()
    user.sandbox.function_logs.clear()
    restore()
    assert reasons(user) == {"a": "up-to-date" if kind == "control" else "paused"}


def test_a_damaged_page_of_history_keeps_no_notice_back(user):
    fleet(user, a=1)
    user.sandbox.advance(HOUR)
    damage(user, "history-open", "page")
    assert "history-open/page is damaged" in run("history", "--cloud", user.cloud, code=2).stderr

    user.publish("v02")
    settle(user)

    assert (images(user, "a"), sorted(kinds(user))) == ({"v02"}, ["damaged", "finished", "started"])
    assert "promoted v02" in run("history", "--cloud", user.cloud).stdout


@pytest.mark.parametrize("lost", ["body", "part"])
def test_an_item_that_has_lost_its_body_or_a_part_is_damaged(aws_user, lost):
    fleet(aws_user, a=1)
    table, key = aws_user.client("dynamodb"), {"kind": {"S": "control"}, "name": {"S": "control"}}
    item = table.get_item(TableName="rollwright", Key=key)["Item"]
    edited = item | {"more": {"N": "1"}} if lost == "part" else key | {"version": item["version"]}
    table.put_item(TableName="rollwright", Item=edited)

    assert "control/control is damaged" in run("status", "--cloud", "aws", code=2).stderr


def test_a_refresh_that_aws_gives_up_for_an_unknown_reason_condemns_no_image(aws_user):
    fleet(aws_user, a=(1, 3), b=(1, 4))
    aws_user.publish("v02")
    until(aws_user, lambda: aws_user.updates("a"), step=20)
    (region,) = (each for each in aws_user.sandbox.aws.regions.values() if "a" in GROUPS[each])

    GROUPS[region]["a"].refresh.roll_back("The refresh did not succeed in replacing instances.")
    settle(aws_user)

    assert (reasons(aws_user)["a"], images(aws_user, "b")) == ("group-failed", {"v02"})


def test_sync_stores_a_damaged_policy_again(user):
    fleet(user, "max_parallel: 3", a=1)
    damage(user, "control", "policy")
    assert "sync" in run("status", "--cloud", user.cloud, code=2).stderr.rpartition("Run: ")[2]

    run("sync", "--cloud", user.cloud)

    assert read_policy(store_of(user)).strip() == b"max_parallel: 3"
