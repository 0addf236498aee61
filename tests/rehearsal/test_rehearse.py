"""The test's sandbox is the real cloud here. Each rehearsal has another, in a process of its own."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest

from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.sandbox.rehearsal.thinning import THINNED_ABOVE
from tests.aws.test_shapes import mixed
from tests.calendars import between, create
from tests.cli.running import document, run
from tests.fleets import HOUR, MINUTE, WEB, in_wave
from tests.organisation.accounts import PRODUCTION, STAGING, forward_events

READS = ("Describe", "Get", "List", "Query", "AssumeRole", "get", "list", "aggregatedList")


def by_name(report):
    return {group["name"]: group for group in report["groups"]}


def states(group):
    return {span["state"] for span in group["timeline"]}


def seconds_of_the_real_rollout(sandbox, user, channel, last_wave):
    """From now until the last wave promotes."""
    began, sandbox.deliver = sandbox.world.clock.now, True
    for _ in range(48):
        sandbox.advance(HOUR / 2)
        history = user.command(action="history", channel=channel, limit=5000)["history"]
        for entry in history:
            if entry["event"] == "promoted" and f"Wave {last_wave}" in entry["detail"]:
                return (datetime.fromisoformat(entry["time"]) - began).total_seconds()
    raise AssertionError(user.command(action="plan"))


def test_it_writes_nothing_and_the_real_rollout_takes_as_long_as_foretold(user):
    sandbox = user.sandbox
    sandbox.set_policy("mode: observe")
    user.publish("v01")
    for name, wave, size in (("a", 1, 4), ("b", 2, 2), ("c", 2, 12)):
        user.group(name, "v01", size, in_wave(wave), signal=True)
    user.group("paused", "v01", 1, in_wave(2) | {"rollwright-paused": "true"})
    sandbox.advance(10 * MINUTE)
    sandbox.calls.clear()

    report = document("rehearse", "web")

    assert [c for c in sandbox.calls if not c["operation"].rpartition(".")[2].startswith(READS)] == []
    groups = by_name(report)
    assert (report["outcome"], groups["paused"]["reason"]) == ("partial", "paused")
    assert [name for name, group in groups.items() if group["updated"]] == ["a", "b", "c"]
    assert groups["a"]["finished"] < groups["b"]["started"] < groups["c"]["started"]
    assert states(groups["a"]) >= {"step", "soak"}
    assert 1 <= report["peak_extra_instances"] <= 2
    sandbox.set_policy("")
    user.publish("v02")
    assert seconds_of_the_real_rollout(sandbox, user, "web", 2) == pytest.approx(report["seconds"], rel=0.15)


def test_gates_are_passed_and_long_waits_are_jumped_on_both_clouds(aws_user, gcp):
    sandbox, day = aws_user.sandbox, 24 * HOUR
    now = sandbox.world.clock.now
    opens = (now + timedelta(days=20)).replace(hour=9, minute=0, second=0)
    sandbox.set_policy(f"""
        freezes:
          - {{from: {now:%Y-%m-%d}, to: {now + timedelta(days=14):%Y-%m-%d}, waves: [2], cloud: gcp}}
          - {{calendar: changes, waves: [2], cloud: aws}}
        channels:
          web:
            min_age: 1d
            waves:
              1: {{checks: [smoke], soak: 2d, steps: []}}
              2: {{approval: true, window: "{opens:%a} 09:00-15:00 UTC", soak: 10m, steps: []}}
    """)
    create(aws_user.client("ssm"), "changes", "OPEN", between(sandbox, 0, 15 * day))
    for user in (aws_user, gcp):
        user.publish("v01")
        user.group("a", "v01", 1, WEB)
        user.group("b", "v01", 1, in_wave(2))
    sandbox.advance(MINUTE)
    aws_user.command(action="pause", channel="web", until="36h")
    run("snapshot", "fleet.json")
    sandbox.calls.clear()

    report = document("rehearse", "web", "--from", "fleet.json")

    assert (report["outcome"], sandbox.calls) == ("finished", [])
    ended = datetime.fromisoformat(report["published"]) + timedelta(seconds=report["seconds"])
    assert timedelta(minutes=10) < ended - opens < timedelta(minutes=35)
    for group in report["groups"]:
        wanted = {"check", "soak"} if group["name"] == "a" else {"approval", "freeze", "window"}
        assert states(group) >= wanted
        earliest = 36 * HOUR if group["cloud"] == "aws" else day
        assert group["name"] == "b" or group["started"] == pytest.approx(earliest, abs=10 * MINUTE)


def test_a_bad_image_stops_at_each_clouds_canary(aws_user, gcp):
    for user in (aws_user, gcp):
        user.publish("v01")
        user.group(f"{user.cloud}-canary", "v01", 2, WEB, signal=True)
        user.group(f"{user.cloud}-later", "v01", 2, in_wave(2))
    aws_user.sandbox.advance(10 * MINUTE)

    result = run("rehearse", "web", "--break")

    said = " ".join(result.stdout.split())
    assert "The image stops in wave 1, and is quarantined after" in said
    assert "It is tried in gcp-canary, aws-canary, and never reaches the other 2." in said
    assert "Approvals and checks are given at once." in said
    assert "0 of 4 updated" in result.stderr


def test_an_unknown_channel_is_refused_with_the_nearest(aws_user):
    aws_user.group("a", aws_user.publish("v01"), tags=WEB)

    assert "The nearest is 'web'" in run("rehearse", "wbe", code=2).stderr


def test_setting_groups_aside_in_a_large_fleet_changes_no_time(sandbox):
    sandbox.set_policy("max_parallel: 2\nchannels: {web: {waves: {1: {soak: 0, steps: []}}}}")
    image = sandbox.seed_image("web-1", tags={"rollwright-publish": "web"})
    sandbox.seed_groups([f"web-{number:02}" for number in range(10)], image, tags=WEB, size=1)
    sandbox.seed_groups([f"other-{number}" for number in range(THINNED_ABOVE)], image, size=0)
    run("snapshot", "fleet.json")

    thinned, whole = (
        document("rehearse", "web", "--from", "fleet.json", *more) for more in ((), ["--thorough"])
    )

    assert whole["outcome"] == "finished"
    assert thinned == whole


def test_a_discovered_policy_for_three_accounts_is_rehearsed_with_no_edit(sandbox, monkeypatch):
    monkeypatch.delenv("ROLLWRIGHT_POLICY")
    home = AwsUser(sandbox)
    users = {
        "dev": home,
        "staging": AwsUser(sandbox, account=STAGING),
        "prod": AwsUser(sandbox, account=PRODUCTION),
    }

    def release(name):
        image = home.ids[home.publish(name, None)]
        shares = [{"UserId": STAGING}, {"UserId": PRODUCTION}]
        home.ec2.modify_image_attribute(ImageId=image, LaunchPermission={"Add": shares})
        return image

    images = [release(name) for name in ("shop-20270101-0930", "api-v1.4.2", "worker-3f9c2ab")]
    for number in range(40):
        (stage, user), image = list(users.items())[number % 3], images[number // 3 % 3]
        name = f"{stage}-{number}"
        spec = user.template(name, image, ("1", "$Latest", "$Default", "1")[number % 4])
        shape = (
            {"MixedInstancesPolicy": mixed(spec, {"InstanceType": "m6i.xlarge"})} if number % 5 == 0 else {}
        )
        user.group(name, "", 1 + number % 4, {"env": stage}, **shape or {"LaunchTemplate": spec})
    places = "--role", "ReadOnly", "--account", STAGING, "--account", PRODUCTION

    drafted = document("discover", "--write", "rollwright.yaml", *places)
    report = document("rehearse", "shop", "--role", "ReadOnly")

    assert all(group["draft"] for group in drafted["groups"])
    assert (report["outcome"], len(report["groups"])) == ("finished", 15)
    sandbox.set_policy(Path("rollwright.yaml").read_text().replace("mode: observe", "mode: apply"))
    for account in (STAGING, PRODUCTION):
        forward_events(sandbox, home.region, account)
    release("shop-20270201-0930")
    last_wave = max(group["wave"] for group in report["groups"])
    real = seconds_of_the_real_rollout(sandbox, home, "shop", last_wave)
    assert real == pytest.approx(report["seconds"], rel=0.15)


def test_a_wave_does_not_promote_without_the_groups_that_were_set_aside(sandbox):
    sandbox.set_policy("max_parallel: 1\nchannels: {web: {waves: {1: {soak: 0, steps: []}}}}")
    image = sandbox.seed_image("web-1", tags={"rollwright-publish": "web"})
    nodes = WEB | {"kubernetes.io/cluster/a": "owned"}
    sandbox.seed_groups(["canary", "z-last"], image, tags=WEB, size=1)
    sandbox.seed_groups([f"nodes-{number}" for number in range(4)], image, tags=nodes, size=1)
    sandbox.seed_groups([f"other-{number}" for number in range(THINNED_ABOVE)], image, size=0)

    report = document("rehearse", "web")

    assert report["seconds"] >= by_name(report)["z-last"]["finished"]


def test_the_stand_in_has_a_scan_so_that_max_severity_lets_it_roll(aws_user):
    aws_user.sandbox.set_policy("channels: {web: {max_severity: low, waves: {1: {soak: 0, steps: []}}}}")
    aws_user.group("a", aws_user.publish("v01"), 1, WEB)

    report = document("rehearse", "web")

    assert report["outcome"] == "finished"
    assert "On AWS, the image is scanned at once and has no finding." in report["assumptions"]
