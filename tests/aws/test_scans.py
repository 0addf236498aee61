"""Amazon Inspector's scans, through the real handlers: `max_severity`, and the findings of images in use."""

import shlex

import pytest
import requests

from rollwright.sandbox.aws.region import REGION
from rollwright.sandbox.demo.gcp_user import GcpUser
from tests.cli.running import document, run
from tests.fleets import (
    HOUR,
    MINUTE,
    WEB,
    fleet,
    images,
    kinds,
    notices,
    plan,
    quarantined,
    reasons,
    settle,
    until,
)
from tests.organisation.accounts import PRODUCTION, WEST, Organisation

QUICK = "{soak: 5m, steps: []}"
HIGH = f"channels: {{web: {{max_severity: high, waves: {{1: {QUICK}, 2: {QUICK}}}}}}}"
CRITICAL = {"critical": False}


@pytest.fixture
def user(aws_user):
    fleet(aws_user, HIGH, a=(1, 1), b=(2, 1))
    aws_user.sandbox.scan_image("v01", {"low": True})
    return aws_user


def skip(sandbox, seconds):
    """With only the last sweeps."""
    sandbox.deliver = False
    sandbox.advance(seconds)
    sandbox.deliver = True
    sandbox.advance(10 * MINUTE)


def forecasts():
    return [each["detail"] for each in document("status")["channels"][0]["forecasts"]]


def findings(code):
    return [each["code"] for each in document("doctor", "--cloud", "aws", code=code)["findings"]]


def test_an_image_waits_for_its_scan_and_people_hear_once_if_none_comes(user):
    user.publish("v02")
    user.sandbox.advance(10 * MINUTE)
    assert (user.updates("a"), kinds(user), findings(0)) == (0, [], [])
    assert "v02 has no scan yet" in run("plan").stdout
    assert forecasts() == [
        "No finish time can be given for v02, because it has no scan yet, which the channel's max_severity "
        "needs."
    ]
    assert "so it waits for the scan" in run("expedite", "web", "--image", "v02", "--reason", "CVE").stdout

    skip(user.sandbox, 6 * HOUR)
    skip(user.sandbox, 30 * HOUR)
    assert (user.updates("a"), kinds(user), findings(1)) == (0, ["expedited", "unscanned"], ["needs-scan"])

    requests.post(f"{user.sandbox.url}/scan-image", json={"image": "v02"}).raise_for_status()
    settle(user)
    assert images(user, "a", "b") == {"v02"}


def test_a_refused_image_is_told_once_fails_wait_and_expedite_and_rolls_if_pinned(user):
    user.sandbox.scan_image(user.publish("v02"), CRITICAL)
    skip(user.sandbox, HOUR)
    skip(user.sandbox, 30 * HOUR)

    assert (user.updates("a"), kinds(user), findings(1)) == (0, ["refused"], ["too-severe"])
    assert "v02 has a critical finding" in run("wait", "web", code=1).output
    assert "does not skip that" in run("expedite", "web", "--image", "v02", "--reason", "CVE", code=2).stderr

    run(*shlex.split(notices(user)[0]["message"].splitlines()[-1])[1:])
    settle(user)
    run("unpin", "web")
    user.sandbox.advance(10 * MINUTE)
    assert (images(user, "a", "b"), {*reasons(user).values()}) == ({"v02"}, {"up-to-date"})


def test_a_finding_in_mid_rollout_stops_it_until_a_mended_image_comes(user):
    user.sandbox.scan_image(user.publish("v02"), {})
    until(user, lambda: user.updates("a"))
    user.sandbox.scan_image("v02", {"critical": True})
    assert "because it has a critical finding" in forecasts()[0]
    settle(user)

    assert (images(user, "a"), user.updates("a"), user.updates("b"), quarantined(user)) == ({"v02"}, 1, 0, [])
    assert kinds(user) == ["started", "refused", "vulnerable", "stopped"]
    assert "v02 has a critical finding" in run("wait", "web", code=1).output

    user.sandbox.scan_image(user.publish("v03"), {"high": True})
    settle(user)
    assert images(user, "a", "b") == {"v03"}


def test_expedite_fails_and_names_the_groups_if_only_some_may_take_the_image(user):
    user.sandbox.scan_image(user.publish("outside", None), CRITICAL)
    user.set_image("a", "outside")
    user.sandbox.advance(10 * MINUTE)
    user.sandbox.scan_image(user.publish("v02"), CRITICAL)

    assert (
        "so it does not go to b" in run("expedite", "web", "--image", "v02", "--reason", "CVE", code=1).output
    )
    settle(user)
    assert (images(user, "a"), images(user, "b")) == ({"v02"}, {"v01"})


def test_a_refused_image_that_is_deleted_starts_no_patch_deadline(user):
    user.sandbox.set_policy("channels: {web: {max_severity: high, patch_within: 7d}}")
    user.sandbox.scan_image(user.publish("v02"), CRITICAL)
    skip(user.sandbox, 24 * HOUR)
    user.sandbox.scan_image(user.publish("v03"), CRITICAL)
    user.delete("v02")
    user.sandbox.advance(10 * MINUTE)

    assert plan(user)["b"]["deadlines"] == []


def test_a_group_that_shares_the_canarys_latest_version_does_not_launch_a_refused_image(aws_user):
    user = aws_user
    user.sandbox.set_policy(HIGH)
    shared = user.template("shared", user.publish("v01"), "$Latest")
    for name in "ab":
        user.group(name, None, 1, WEB, LaunchTemplate=shared)
    user.sandbox.scan_image(user.publish("v02"), {})
    until(user, lambda: user.updates("a"))
    user.sandbox.scan_image("v02", CRITICAL)
    settle(user)

    assert (reasons(user)["b"], user.launches("a"), user.launches("b")) == ("too-severe", "v02", "v01")


def test_a_rollback_goes_to_an_image_with_a_worse_finding(user):
    user.sandbox.scan_image(user.publish("v02"), {})
    settle(user)
    user.sandbox.scan_image("v01", CRITICAL)
    run("rollback", "web")
    settle(user)

    assert images(user, "a", "b") == {"v01"}


def test_one_scanned_copy_speaks_for_the_others_and_the_worst_counts(sandbox):
    organisation = Organisation(sandbox).start(HIGH)
    second = organisation.release("v02")
    sandbox.scan_image(second[REGION], {})
    sandbox.scan_image(own := organisation.copy(second[WEST], PRODUCTION, source=WEST), CRITICAL)
    sandbox.advance(20 * MINUTE)
    assert set(organisation.updates().values()) == {0}

    sandbox.scan_image(own, {"medium": False})
    settle(organisation.at())
    assert set(organisation.runs().values()) == {"v02"}


@pytest.mark.parametrize("source", ["", "aws: {parameter: /golden/web}, "])
def test_a_group_that_launches_a_parameter_keeps_its_instances_and_says_why(aws_user, source):
    def put(name, found):
        aws_user.sandbox.scan_image(aws_user.publish(name, None), found)
        value = {"Value": aws_user.ids[name], "Type": "String", "DataType": "aws:ec2:image"}
        aws_user.client("ssm").put_parameter(Name="/golden/web", Overwrite=True, **value)
        aws_user.sandbox.advance(10 * MINUTE)

    aws_user.sandbox.set_policy(f"channels: {{web: {{{source}max_severity: high}}}}")
    put("v01", {})
    aws_user.group("a", "resolve:ssm:/golden/web", 1, WEB)
    aws_user.sandbox.advance(5 * MINUTE)
    put("v02", CRITICAL)

    assert (aws_user.updates("a"), reasons(aws_user)) == (0, {"a": "too-severe"})
    assert "Every launch takes the image" in plan(aws_user)["a"]["detail"]
    assert ["still takes its image from a parameter" in n["message"] for n in notices(aws_user)] == [True]


def test_without_the_setting_a_critical_finding_with_a_fix_is_shown_and_told_once_at_no_call(aws_user):
    user, sandbox = aws_user, aws_user.sandbox

    def calls_of_a_sweep():
        sandbox.advance(10 * MINUTE)
        sandbox.calls.clear()
        user.command(action="sweep")
        return sorted(call["operation"] for call in sandbox.calls if call["caller"] == "rollwright")

    fleet(user, a=(1, 1), b=(2, 1))
    usual = calls_of_a_sweep()
    sandbox.scan_image("v01", CRITICAL | {"high": True})
    sandbox.scan_image(user.publish("unused", None), {"critical": True})
    sandbox.advance(10 * MINUTE)
    assert (plan(user)["a"]["finding"]["fix_available"], kinds(user)) == (False, [])

    sandbox.scan_image("v01", {"critical": True})
    sandbox.set_policy("channels: {web: {max_severity: low}}")
    assert calls_of_a_sweep() == usual
    (notice,) = notices(user)
    assert (notice["attributes"]["kind"], "used by a, b" in notice["message"]) == ("vulnerable", True)
    for verb in ("plan", "status"):
        assert run(verb, "--cloud", "aws").stdout.count("critical, fixable") == 2


def test_google_cloud_rolls_under_the_same_policy_and_doctor_says_so(sandbox):
    user = GcpUser(sandbox)
    fleet(user, HIGH, a=(1, 1))
    user.publish("v02")
    until(user, lambda: user.updates("a"))

    assert plan(user)["a"]["finding"] is None
    assert "max_severity of web has no effect there" in run("doctor", "--cloud", "gcp").output
