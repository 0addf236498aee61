"""A snapshot keeps whatever the planner reads: `plan` on the copy equals `plan` on the original."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.sandbox.demo.gcp_user import GcpUser
from rollwright.sandbox.gcp import catalog
from rollwright.snapshot import reading
from tests.cli.running import document, run
from tests.fleets import HOUR, MINUTE, WEB, fleet, in_wave, quarantined, reasons, settle, until
from tests.organisation import stacks
from tests.organisation.accounts import PRODUCTION, WEST, Organisation
from tests.rehearsal import shapes
from tests.rehearsal.copies import become_a_copy, plan, same_plan_on_a_copy


def test_every_shape_of_group_has_the_same_plan(user, gcp):
    expected = shapes.on_aws(user) if user.cloud == "aws" else shapes.on_gcp(gcp)
    user.sandbox.set_policy(shapes.POLICY + shapes.own_channels(expected))

    assert same_plan_on_a_copy(user.sandbox) == expected


def test_a_fleet_that_is_read_only_in_bulk_has_the_same_plan(user, monkeypatch):
    monkeypatch.setattr(reading, "CLOSELY_UP_TO", 0)
    user.publish("v01")
    user.group("a", "v01", 2, WEB, signal=True)
    user.group("b", "v01", 3, in_wave(2))
    user.sandbox.advance(10 * MINUTE)
    user.publish("v02")
    user.set_image("b", "v02")

    assert same_plan_on_a_copy(user.sandbox) == {"a": "outdated", "b": "earlier-wave"}


def test_quarantine_pauses_and_watched_tags_are_kept(user):
    user.sandbox.deliver = True
    fleet(user, "groups: [{match: b, on_tags: refresh}]", a=1, b=2, c=2)
    user.command(action="pause", group="c")
    user.set_tags("b", {"team": "shop"})
    user.sandbox.break_image(user.publish("v02"))
    settle(user)

    assert same_plan_on_a_copy(user.sandbox) == {"a": "image-failed", "b": "quarantined", "c": "paused"}
    assert quarantined(type(user)(user.sandbox)) == ["v02"]


def test_a_copy_from_the_middle_of_a_rollout_carries_it_to_its_end(user):
    user.sandbox.deliver = True
    fleet(user, "channels: {web: {waves: {1: {soak: 2m, steps: []}}}}", a=(1, 4))
    user.publish("v02")
    until(user, lambda: "v02" in user.running("a"))

    become_a_copy(user.sandbox)
    user.sandbox.deliver = True
    assert reasons(user) == {"a": "in-progress"}
    settle(user)

    assert (reasons(user), user.running("a")) == ({"a": "up-to-date"}, ["v02"] * 4)


@pytest.mark.parametrize("policy", [None, stacks.ROLLING, stacks.REFRESH], ids=["none", "rolling", "refresh"])
def test_a_copied_stack_takes_an_image_through_its_parameter(aws_user, policy):
    stacks.create(aws_user, Group=stacks.group("app", policy=policy))
    become_a_copy(aws_user.sandbox)
    aws_user.sandbox.deliver = True

    aws_user.publish("v02")
    settle(aws_user)

    assert aws_user.running("app") == ["v02"] * 3
    assert stacks.values(aws_user) == {"Image": aws_user.ids["v02"], "Least": "3"}


def test_images_that_are_shared_and_copied_keep_their_lineage(sandbox):
    sandbox.deliver = True
    organisation = Organisation(sandbox).start()
    sandbox.deliver = False
    organisation.release("v02")
    organisation.build("v03", shared=False)

    assert same_plan_on_a_copy(sandbox) == {
        "staging": "no-copy",
        "east": "earlier-wave",
        "west": "earlier-wave",
    }


def test_sandbox_serves_a_snapshot_under_its_own_account_region_and_project(sandbox, monkeypatch):
    catalog.add_zone("me-west1-a")
    sandbox.set_policy("projects: [shop-data]")
    users = AwsUser(sandbox, WEST, PRODUCTION), GcpUser(sandbox, "shop-web"), GcpUser(sandbox, "shop-data")
    for user, shape in zip(users, ({}, {"zone": "me-west1-a"}, {}), strict=True):
        user.group("a", user.publish("v01"), 2, WEB, **shape)
        sandbox.advance(MINUTE)
        user.publish("v02")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", f"AKIA{PRODUCTION}USER")
    monkeypatch.setenv("AWS_REGION", WEST)
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "shop-web")
    before = plan()
    run("snapshot", "fleet.json")
    monkeypatch.delenv("ROLLWRIGHT_POLICY")

    command = [Path(sys.executable).with_name("rollwright"), "sandbox", "--from", "fleet.json", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ) as served:
        try:
            for name, value in json.loads(served.stdout.readline()).items():
                monkeypatch.setenv(name, value)
            copied, started = plan(), document("sync")
        finally:
            served.terminate()

    assert (len(before), copied) == (3, before)
    assert [group["action"] for group in started["groups"]].count("roll") == 2


def test_scans_are_kept(aws_user):
    aws_user.sandbox.set_policy("channels: {web: {max_severity: high}}")
    aws_user.group("a", aws_user.publish("v01"), 1, WEB)
    aws_user.sandbox.scan_image("v01", {"high": True})
    aws_user.sandbox.scan_image(aws_user.publish("v02"), {"critical": False})

    assert same_plan_on_a_copy(aws_user.sandbox) == {"a": "up-to-date"}
    (copied,) = plan().values()
    assert (copied["finding"]["severity"], copied["finding"]["fix_available"]) == ("high", True)
    assert "v02 has a critical finding" in copied["detail"]


def test_the_ages_of_instances_are_kept(user):
    user.sandbox.set_policy("groups: [{match: a, max_instance_age: 30d}]")
    user.group("a", user.publish("v01"), 0, WEB)
    user.sandbox.advance(48 * HOUR)
    user.resize("a", 1)
    user.sandbox.advance(24 * HOUR)

    assert same_plan_on_a_copy(user.sandbox) == {"a": "up-to-date"}
    assert [g["oldest_instance_seconds"] for g in plan().values()] == [pytest.approx(24 * HOUR, abs=MINUTE)]
