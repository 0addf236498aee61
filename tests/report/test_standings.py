"""The report's figures for groups, against the sandbox's instances."""

import pytest

from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.sandbox.demo.gcp_user import GcpUser
from tests.cli.running import document, run
from tests.deadlines.ageing import DAY, launches, now, skip
from tests.fleets import HOUR, MINUTE, WEB, calls, fleet, settle
from tests.organisation.accounts import PRODUCTION, Organisation
from tests.organisation.test_accounts import cut_off
from tests.report.reporting import counts, groups, report, time

QUICK = "waves: {1: {soak: 1m, steps: []}}"
PATCHED = f"channels: {{web: {{patch_within: 2d, {QUICK}}}}}\n"
AGED = "groups: [{match: '*', max_instance_age: 10d}]\n"


def test_instances_count_one_by_one_and_a_group_without_a_deadline_is_not_compliant(user):
    fleet(user, "groups: [{match: old, max_instance_age: 10d}, {match: soon, max_instance_age: 12d}]",
          old=1, soon=1, free=(1, 1))  # fmt: skip
    user.command(action="pause")
    skip(user, 11 * DAY)
    user.resize("old", 3)
    user.sandbox.advance(5 * MINUTE)
    seen = len(user.sandbox.calls)

    found = report(user)

    assert [(group["name"], group["state"], counts(group)) for group in found["groups"]] == [
        ("old", "past", {"total": 3, "within": 1, "past": 2}),
        ("soon", "at-risk", {"total": 2, "within": 2}),
        ("free", "no-deadline", {"total": 1, "no_deadline": 1}),
    ]
    assert found["summary"]["share_within"] == 3 / 6
    reads = ("Describe", "Get", "List", "Query", "get", "list", "aggregatedList")
    assert all(call["operation"].rpartition(".")[2].startswith(reads) for call in user.sandbox.calls[seen:])
    for name, group in groups(found).items():
        age = (now(user) - min(launches(user, name).values())).total_seconds()
        assert group["oldest_instance_seconds"] == pytest.approx(age, abs=2)
    assert [(m["name"], m["limit"], m["open"]) for m in found["missed"]] == [
        ("old", "max_instance_age", True)
    ]
    assert "resume" in groups(found)["old"]["detail"]


def test_patch_time_runs_from_publication_and_outlasts_the_period_and_a_rollback(user):
    fleet(user, PATCHED, a=1)
    assert groups(report(user))["a"]["patch_seconds"] is None
    user.command(action="pause")
    user.publish("v02")
    published = now(user)
    skip(user, 3 * DAY)
    late = groups(report(user))["a"]
    assert (late["state"], late["image"], counts(late)) == ("past", "v01", {"total": 2, "past": 2})

    user.command(action="resume")
    while user.running("a") != ["v02"] * 2:
        user.sandbox.advance(MINUTE)
    took = (now(user) - published).total_seconds()
    settle(user)
    found = report(user)
    assert groups(found)["a"]["patch_seconds"] == pytest.approx(took, abs=6 * MINUTE)
    ((miss,), state) = found["missed"], groups(found)["a"]["state"]
    assert (miss["limit"], miss["open"], state) == ("patch_within", False, "within")
    assert (time(miss["due"]) - published).total_seconds() == pytest.approx(2 * DAY, abs=2)

    user.publish("v03")
    settle(user)
    user.command(action="rollback", channel="web", image="v03")
    settle(user)
    skip(user, 20 * DAY)
    later = report(user, "--since", "1d")
    assert groups(later)["a"]["patch_seconds"] == groups(found)["a"]["patch_seconds"]
    assert (later["missed"], later["rollouts"], later["history_starts"]) == ([], [], {})


def test_a_spared_instance_counts_and_keeps_the_patch_time_open(aws_user):
    user = aws_user
    fleet(
        user, PATCHED + "groups: [{match: a, max_instance_age: 3d, refresh: {protected: ignore}}]", a=(1, 3)
    )
    kept = min(user.instance_ids("a"))
    user.autoscaling.set_instance_protection(
        AutoScalingGroupName="a", InstanceIds=[kept], ProtectedFromScaleIn=True
    )
    skip(user, DAY)
    user.publish("v02")
    settle(user)
    skip(user, 2 * DAY + HOUR)
    user.sandbox.scan_image(user.ids["v01"], {"critical": True})

    found = report(user)

    (group,) = found["groups"]
    assert (group["image"], group["patch_seconds"], group["spared"]) == ("v01 and v02", None, 1)
    assert counts(group) == {"total": 3, "within": 2, "past": 1}
    assert (group["finding"]["severity"], group["finding"]["fix_available"]) == ("critical", True)
    assert [(each["kind"], each["instances"]) for each in found["exceptions"]] == [("spared", 1)]


@pytest.mark.parametrize("has_answered", [True, False])
def test_an_account_that_cannot_be_read_is_unknown_and_lowers_the_share(aws_user, has_answered):
    if not has_answered:
        cut_off(aws_user.sandbox, PRODUCTION)
    Organisation(aws_user.sandbox).start(AGED)
    cut_off(aws_user.sandbox, PRODUCTION)

    found = report(aws_user, code=2)

    unknown = [group for group in found["groups"] if group["state"] == "unknown"]
    assert sorted(group["scope"] for group in unknown) == [
        f"{PRODUCTION}/eu-west-1",
        f"{PRODUCTION}/us-east-1",
    ]
    assert [bool(group["key"]) for group in unknown] == [has_answered] * 2
    assert (groups(found)["staging"]["state"], found["complete"]) == ("within", False)
    assert counts(found["summary"]) == {"total": 4, "within": 2, "unknown": 2}


def test_launch_times_that_cannot_be_read_are_unknown_and_not_asked_for_again_and_again(aws_user):
    sandbox = aws_user.sandbox
    sandbox.deliver = False
    sandbox.set_policy(AGED)
    sandbox.seed_groups([f"group-{n}" for n in range(10)], sandbox.seed_image("v01"), tags=WEB)
    sandbox.fail("ec2", "DescribeInstances", "UnauthorizedOperation", 403, times=99)

    found = report(aws_user, code=2)

    assert counts(found["summary"]) == {"total": 20, "unknown": 20}
    assert len(found["problems"]) == 1
    assert len(calls(sandbox, "DescribeInstances")) == 3


def test_a_channel_whose_images_cannot_be_read_is_not_called_patched(aws_user):
    fleet(aws_user, PATCHED, a=1)
    aws_user.sandbox.fail(
        "ec2",
        "DescribeImages",
        "UnauthorizedOperation",
        403,
        99,
        when=lambda call: "tag" in str(call["params"]),
    )

    assert groups(report(aws_user, code=2))["a"]["state"] == "unknown"


@pytest.mark.parametrize(
    ("service", "operation", "name"),
    [("dynamodb", "*", "aws"), ("autoscaling", "DescribeAutoScalingGroups", "api")],
)
def test_one_cloud_that_cannot_be_read_is_unknown_beside_the_other(sandbox, service, operation, name):
    for user in AwsUser(sandbox), GcpUser(sandbox):
        fleet(user, AGED, api=1)
    assert document("report")["summary"]["share_within"] == 1
    sandbox.fail(service, operation, "AccessDeniedException", 400, times=99)

    found = document("report", code=2)

    assert [(group["cloud"], group["name"], group["state"]) for group in found["groups"]] == [
        ("aws", name, "unknown"),
        ("gcp", "api", "within"),
    ]
    assert found["summary"]["share_within"] < 1
    assert "AccessDenied" in run("report", "--format", "html", code=2).stdout


def test_groups_are_known_from_their_records_when_the_function_fails(aws_user):
    Organisation(aws_user.sandbox).start(AGED)
    aws_user.sandbox.fail("lambda", "Invoke", "AccessDeniedException", 403, times=9)

    found = report(aws_user, code=2)

    assert {name: group["state"] for name, group in groups(found).items()} == dict.fromkeys(
        ("east", "staging", "west"), "unknown"
    )
