"""The rollout commands, as a person or a pipeline runs them."""

import os
import subprocess
import sys

import pytest

from tests.cli.running import document, run
from tests.fleets import HOUR, MINUTE, WEB, fleet, images, in_wave, settle


def passing_time(monkeypatch, user):
    """Each of the command's pauses moves the sandbox's clock instead."""
    monkeypatch.setattr(
        "rollwright.cli.views.time",
        type("Clock", (), {"monotonic": lambda: 0, "sleep": lambda _: user.sandbox.advance(10 * MINUTE)}),
    )


def test_plan_shows_each_group_with_its_image_age_target_and_next_step(user):
    fleet(user, a=1, b=2)
    user.sandbox.advance(2 * HOUR)
    user.publish("v02")

    header, a, b, *rest = run("plan").stdout.splitlines()

    assert header.split() == ["GROUP", "CLOUD", "CHANNEL", "WAVE", "RUNNING", "AGE", "TARGET", "NEXT", "WHY"]
    assert a.split()[:5] + a.split()[6:] == ["a", user.cloud, "web", "1", "v01", "v02", "roll", "outdated"]
    assert a.split()[5].startswith("2h")
    assert b.split()[-3:] == ["v02", "wait", "earlier-wave"]
    assert "b: The group waits for v02 to pass wave 1." in rest


def test_plan_only_reads_and_needs_no_deployment(user):
    user.group("a", user.publish("v01"), tags=WEB)
    user.sandbox.deliver = False
    user.sandbox.advance(5 * MINUTE)
    user.publish("v02")
    seen = len(user.sandbox.calls)

    (group,) = document("plan", "--cloud", user.cloud, "--deployment", "not-deployed")["groups"]

    assert group.items() >= {"name": "a", "cloud": user.cloud, "action": "roll", "reason": "outdated"}.items()
    verbs = {call["operation"].rpartition(".")[2].lower() for call in user.sandbox.calls[seen:]}
    assert [
        verb for verb in verbs if not verb.startswith(("describe", "get", "list", "query", "aggregated"))
    ] == []


def test_status_uses_the_deployed_policy_and_plan_rehearses_the_one_at_hand(aws_user, monkeypatch, tmp_path):
    fleet(aws_user, "channels: {web: {waves: {1: {approval: true}}}}", a=1)
    aws_user.publish("v02")
    monkeypatch.delenv("ROLLWRIGHT_POLICY")
    monkeypatch.chdir(tmp_path)
    assert document("plan")["groups"][0]["reason"] == "needs-approval"

    (tmp_path / "rollwright.yaml").write_text("max_parallel: 2")

    assert document("plan")["groups"][0]["reason"] == "outdated"
    assert document("status")["groups"][0]["reason"] == "needs-approval"


def test_status_shows_waves_with_progress_and_a_groups_story(user):
    fleet(user, a=(1, 4), b=2)
    user.publish("v02")
    user.sandbox.advance(MINUTE)

    overview, story = run("status").stdout, run("status", "a").stdout

    assert f"web/x86_64 on {user.cloud}: newest v02" in overview
    assert "\N{LIGHT SHADE}" in overview
    assert "as the canary of wave 1" in story
    assert "a: Rolling to v02" in story


def test_watch_prints_the_status_again_when_it_changes(aws_user, monkeypatch):
    fleet(aws_user, a=1)
    steps = iter([lambda: None, lambda: aws_user.publish("v02")])

    def sleep(_):
        if not (step := next(steps, None)):
            raise KeyboardInterrupt
        step()

    monkeypatch.setattr("rollwright.cli.output.time", type("Clock", (), {"sleep": sleep}))

    titles = [line for line in run("status", "--watch").stdout.splitlines() if "newest" in line]
    assert [title.split()[-1] for title in titles] == ["v01", "v02"]


def test_controls_go_through_the_function_and_are_recorded(user):
    fleet(user, "channels: {web: {waves: {1: {approval: true}}}}", a=1)
    user.publish("v02")

    assert "Paused web" in run("pause", "web", "--reason", "freeze").stdout
    run("resume", "web")
    assert document("approve", "web", "--wave", "1")["changed"]
    settle(user)
    run("rollback", "a")
    settle(user)
    assert images(user, "a") == {"v01"}
    for words in (("pin", "a"), ("retry", "web"), ("unpin", "a"), ("sync",)):
        run(*words)

    entries = document("history", "web", "--cloud", user.cloud)["history"]
    asked = ["pause", "resume", "approve", "rollback", "pin", "retry", "unpin"]
    assert [entry["event"] for entry in entries if entry["event"] in asked] == asked
    assert "freeze" in run("history").stdout


def test_an_unknown_name_is_refused_with_the_nearest_on_either_cloud(user):
    fleet(user, checkout=1)

    assert "The nearest is 'checkout'" in run("pause", "chekout", code=2).stderr
    assert "is empty" in run("pause", "", code=2).stderr


def test_a_view_of_a_deployment_that_has_never_run_says_so(aws_user):
    fleet(aws_user, a=1)

    assert "No deployment named 'rollwrihgt'" in run("status", "--deployment", "rollwrihgt").stderr
    assert run("status").stderr == ""


def test_a_missing_deployment_is_named(sandbox):
    assert "no function 'other'" in run("pause", "--cloud", "aws", "--deployment", "other", code=2).stderr


def test_a_cloud_that_cannot_be_read_is_not_shown_as_empty(sandbox):
    sandbox.fail("autoscaling", "DescribeAutoScalingGroups", "AccessDenied", 403)

    result = run("plan", "--cloud", "aws", code=2)

    assert ("AccessDenied" in result.stderr, result.stdout.strip()) == (True, "")


def test_names_cannot_steer_the_terminal(aws_user):
    aws_user.group("a", aws_user.publish("v01"), tags={"rollwright-channel": "[red]web\u202e"})

    output = run("plan").stdout

    assert "[red]web\\u202e" in output
    assert "\u202e" not in output


class TestWait:
    @pytest.fixture(autouse=True)
    def _fleet(self, user, monkeypatch):
        fleet(user, a=1, b=2)
        passing_time(monkeypatch, user)

    def test_it_ends_with_0_when_the_last_wave_has_the_image(self, user):
        user.publish("v02")

        assert document("wait", "web")["outcome"] == "finished"
        assert images(user, "a", "b") == {"v02"}

    def test_it_ends_with_1_when_the_image_fails(self, user):
        user.sandbox.break_image(user.publish("v02"))

        assert "v02 failed on a" in run("wait", "web", "--image", "v02", code=1).stdout

    def test_it_ends_with_1_when_a_group_is_left_behind(self, user):
        user.group("typo", "v01", tags=in_wave(2) | {"rollwright-on-tags": "refersh"})
        user.publish("v02")

        assert "typo did not get the image" in run("wait", "web", code=1).stdout

    def test_it_ends_at_once_when_no_group_needs_the_image(self, user):
        user.resize("a", 0)

        assert run("wait", "web", "--timeout", "0").stdout == "v01 is rolled out.\n"

    def test_it_ends_with_1_when_the_channel_has_no_image(self, user):
        user.withdraw("v01")

        assert "There is no image" in run("wait", "web", code=1).stdout

    def test_it_ends_with_2_when_time_is_up(self, user):
        user.publish("v02")

        assert "has not ended" in run("wait", "web", "--timeout", "0", code=2).stderr
        assert document("wait", "web", "--timeout", "0", code=2)["outcome"] == "running"

    def test_a_superseded_image_has_finished_and_says_by_which(self, user):
        user.publish("v02")
        settle(user)
        user.publish("v03")
        user.sandbox.advance(MINUTE)
        user.publish("v04")
        user.sandbox.advance(MINUTE)
        user.publish("v05")

        assert at_once("v02") == "v02 is rolled out."
        assert (
            document("wait", "web", "--image", "v04")["detail"] == "v05, which supersedes v04, is rolled out."
        )
        assert images(user, "a", "b") == {"v05"}
        user.withdraw("v02")
        assert at_once("v02") == "v02 is rolled out."
        assert "not yet an image" in at_once("v06", code=2)

    def test_a_quarantined_image_has_failed_whatever_came_after(self, user):
        user.sandbox.break_image(user.publish("v02"))
        settle(user)
        user.publish("v03")
        settle(user)

        assert "v02 failed on a" in at_once("v02", code=1)
        user.delete("v02")
        assert "v02 failed on a" in at_once("v02", code=1)

    def test_a_newer_image_that_was_rolled_back_finishes_nothing(self, user):
        run("pause")
        user.publish("v02")
        user.sandbox.advance(MINUTE)
        user.publish("v03")
        run("resume")
        settle(user)
        run("rollback", "web")
        settle(user)

        assert "v02 was passed over for v03, which is quarantined" in at_once("v02", code=1)

    def test_it_names_a_pin_that_keeps_the_image_out(self, user):
        run("pin", "web", "v01")
        user.publish("v02")

        assert at_once("v02", code=2) == "v02 waits, because web is pinned to v01."

    def test_it_says_that_the_fleet_is_paused(self, user):
        run("pause", "--reason", "freeze")
        user.publish("v02")

        detail = at_once("v02", code=2)

        assert detail.startswith("Wave 1 of web: paused, 0 of 1 groups. Everything was paused")
        assert "freeze" in detail


def at_once(image, code=0):
    return document("wait", "web", "--image", image, "--timeout", "0", code=code)["detail"]


def python(program):
    """Without `env` it would get the COLUMNS that readline sets where os.environ does not show it."""
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=os.environ)


def test_help_loads_no_sdk_and_no_core():
    program = "import sys, rollwright.cli.main; print({'boto3', 'msgspec', 'rich', 'yaml'} & {*sys.modules})"

    assert python(program).stdout == "set()\n"


@pytest.mark.parametrize(
    ("command", "module", "extra"), [("plan", "boto3", "aws"), ("demo", "moto", "sandbox")]
)
def test_a_missing_extra_is_one_line(command, module, extra):
    without = f"import sys; sys.modules[{module!r}] = None"
    result = python(f"{without}; from rollwright.cli.main import main; main([{command!r}])")

    (line,) = result.stderr.splitlines()
    assert (result.returncode, f"[{extra}]" in line) == (2, True)


def test_the_demo_plays_every_scene_in_plain_lines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rollwright.yaml").write_text("not a policy")

    result = python("from rollwright.cli.main import main; main(['demo'])")

    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "Every scene ended as it should."), (
        result.stderr
    )
    assert "\x1b" not in result.stdout
    highlights = (
        "all 9 instances run web-2",
        "only 1 ran web-3 at any time",
        "$ rollwright expedite web --image web-4",
        "Expedited web-4 on web",
        "$ rollwright report",
        "100% of instances are within their deadlines",
        "all 10 VMs run web-2",
        "Drift has cleared",
    )
    places = [result.stdout.index(words) for words in highlights]
    assert places == sorted(places)
    assert [path.name for path in tmp_path.iterdir()] == ["rollwright.yaml"]
