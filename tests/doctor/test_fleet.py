"""The findings that read the same on both clouds, and the command itself."""

import json
import re
from pathlib import Path

import pytest

from rollwright.commands.doctor import Code
from tests.cli.running import document
from tests.fleets import WEB, fleet, settle

_READS = re.compile(r"(\w+\.)?(Describe|Get|List|Query|Simulate|get|list|aggregatedList|testIamPermissions)")


def test_a_sound_fleet_has_no_finding_before_during_or_after_a_rollout(user, is_sound):
    fleet(user, a=1, b=2)
    assert is_sound(user)

    user.publish("v02")
    assert is_sound(user)
    user.sandbox.advance(150)
    assert is_sound(user)
    settle(user)
    assert is_sound(user)


def test_it_only_reads(user, doctor):
    fleet(user, a=1)
    user.group("b", "v01", 1, WEB | {"rollwright-on-tags": "retag"})
    user.publish("v02")
    before = len(user.sandbox.calls)

    assert doctor(user).report["groups"] == 2

    assert [c["operation"] for c in user.sandbox.calls[before:] if not _READS.match(c["operation"])] == []


def test_its_calls_do_not_grow_with_the_fleet(user, doctor):
    def count():
        before = len(user.sandbox.calls)
        doctor(user)
        return len(user.sandbox.calls) - before

    user.publish("v01")
    user.publish("v02")
    for number in range(4):
        user.group(f"few-{number}", "v01", 1, WEB | {"team": f"few-{number}"})
    count()
    few = count()
    for number in range(12):
        user.group(f"more-{number}", "v01", 1, WEB | {"team": f"more-{number}"})

    assert count() == few


def test_before_deployment_the_fleet_is_still_examined(user, doctor):
    user.publish("v01")
    user.group("a", "v01", 1, WEB)

    verdict = doctor(user, "--deployment", "elsewhere")

    assert verdict.found == [("no-health-signal", "a"), ("not-deployed", "elsewhere")]
    assert verdict.exit_code == 1


def test_a_group_with_no_application_health_is_found_unless_it_is_never_replaced(user, doctor):
    fleet(user, checked=1)
    user.group("blind", "v01", 1, WEB)
    user.group("retagged", "v01", 1, {"rollwright-on-tags": "retag"})
    user.group("outsider", "v01", 1)

    assert doctor(user).found == [("no-health-signal", "blind")]


def test_a_channel_with_no_image_is_found_once(user, doctor):
    user.publish("v01")
    for name in ("a", "b"):
        user.group(name, "v01", 1, {"rollwright-channel": "wbe"}, signal=True)

    assert doctor(user).found == [("no-image", "wbe")]


def test_a_tag_that_cannot_be_read_is_found(user, doctor):
    user.publish("v01")
    user.group("a", "v01", 1, WEB | {"rollwright-wave": "first"}, signal=True)

    finding = doctor(user).only

    assert (finding["code"], finding["fix"]) == ("bad-tag", "Correct the tag.")
    assert "rollwright-wave" in finding["cause"]


def test_the_image_that_a_group_launches_is_gone(user, doctor):
    fleet(user, a=1)
    user.sandbox.deliver = False
    user.publish("v02")
    user.delete("v01")

    assert doctor(user).found == [("rollback-image-gone", "a")]


def test_the_image_that_a_rollback_would_take_is_gone(user, doctor):
    fleet(user, a=1)
    user.publish("v02")
    settle(user)
    user.delete("v01")

    finding = doctor(user).only

    assert finding["code"] == "rollback-image-gone"
    assert "A rollback would take the group to v01" in finding["cause"]


def test_a_policy_entry_is_unmatched_only_if_no_cloud_in_use_has_its_group(user, cli, doctor, tmp_path):
    fleet(user, api=1)
    policy = tmp_path / "rehearsed.yaml"
    policy.write_text(
        "groups: [{match: 'ap*', wave: 2}, {match: 'API', wave: 2}, {match: api, region: nowhere},"
        "{match: api, refresh: {warmup: 1m}, mig: {labels: {team: shop}}}]"
    )

    both = json.loads(cli("--json", "--policy", str(policy)).stdout)["findings"]

    assert [(each["code"], each["subject"]) for each in both] == [
        ("unmatched-entry", "API"),
        ("unmatched-entry", "api"),
    ]
    assert doctor(user, "--policy", str(policy)).found == []


def test_a_gate_on_a_channel_or_a_wave_that_no_group_has_is_found(user, doctor):
    fleet(
        user, "channels: {wbe: {min_age: 1h}, web: {waves: {1: {soak: 1m}, 3: {approval: true}}}}", a=1, b=2
    )

    channel, wave = document("doctor", code=1)["findings"]

    assert (channel["subject"], wave["subject"]) == ("channels.wbe", "channels.web.waves.3")
    assert channel["cause"].endswith("The nearest is 'web'.")
    assert wave["cause"].endswith("The nearest is wave 2.")
    assert document("plan")["notes"] == [channel["cause"], wave["cause"]]
    alone = doctor(user)
    assert (
        alone.found,
        sum("Ignore this if the setting is meant for" in note for note in alone.report["notes"]),
    ) == ([], 2)


def test_channels_and_waves_of_the_other_cloud_are_no_fault(aws_user, monkeypatch):
    from rollwright.sandbox.demo.gcp_user import GcpUser

    gcp = GcpUser(aws_user.sandbox)
    policy = "channels: {web: {gcp: {family: web}, waves: {2: {approval: true}}}, db: {gcp: {family: web}}}"
    fleet(aws_user, policy, a=1)
    fleet(gcp, policy, b=2)
    gcp.group("c", "v01", 1, {"rollwright-channel": "db"}, signal=True)

    def remarks(*words):
        notes = document("doctor", *words)["notes"] + document("plan", *words)["notes"]
        return [note for note in notes if "policy" in note]

    assert remarks() == remarks("--cloud", "aws") == remarks("--cloud", "gcp") == []
    monkeypatch.delenv("GOOGLE_CLOUD_PROJECT")
    assert remarks() == []


def test_a_cloud_that_cannot_be_read_is_never_clean(user, doctor):
    fleet(user, a=1)
    user.sandbox.fail("autoscaling", "*", "AccessDenied", 403, times=99)
    user.sandbox.fail("compute", "instanceGroupManagers.aggregatedList", "forbidden", times=99)

    verdict = doctor(user)

    assert verdict.exit_code == 2
    assert (verdict.only["code"], verdict.unchecked) == ("unreachable", ["groups"])


def test_images_that_cannot_be_listed_are_not_taken_for_none(user, doctor):
    fleet(user, a=1)
    by_channel = lambda call: re.search("tag-key|family eq", str(call["params"]))  # noqa: E731
    user.sandbox.fail("ec2", "DescribeImages", "UnauthorizedOperation", 403, times=99, when=by_channel)
    user.sandbox.fail("compute", "images.list", "forbidden", times=99, when=by_channel)

    verdict = doctor(user)

    assert (verdict.exit_code, verdict.found, verdict.unchecked) == (2, [], ["images"])


def test_a_policy_that_cannot_be_read_stops_it(cli, tmp_path):
    (tmp_path / "bad.yaml").write_text("max_paralel: 3")

    result = cli("--policy", str(tmp_path / "bad.yaml"))

    assert (result.exit_code, result.stdout) == (2, "")
    assert "max_parallel" in result.stderr


def test_what_many_groups_share_is_printed_once_and_names_stay_text(aws_user, cli):
    image = aws_user.sandbox.seed_image("v01", tags={"rollwright-publish": "web"})
    aws_user.sandbox.seed_groups(["a\u009b31m", *(f"g{n}" for n in range(9))], image, tags=WEB)

    result = cli("--cloud", "aws")

    assert result.stdout.count("The group has only EC2 status checks.") == 1
    assert "and 2 more" in result.stdout
    assert "\u009b" not in result.stdout
    assert result.stdout.endswith("Enrolled groups: 10. Findings: 10.\n")


@pytest.mark.parametrize("code", Code)
def test_every_code_is_documented(code):
    assert f"`{code}`" in (Path(__file__).parents[2] / "docs/reference/doctor.md").read_text()
