"""Rollouts, exceptions and drift in the report."""

from datetime import timedelta

import pytest
from msgspec import structs

from rollwright.aws.access import open_store
from rollwright.model.events import Event
from rollwright.state import history
from rollwright.state.records import StoredRecords
from tests.cli.running import run
from tests.deadlines.ageing import DAY, now, skip
from tests.drift import stacks
from tests.fleets import HOUR, MINUTE, fleet, reasons, settle, until
from tests.report.reporting import groups, report, time

GATED = """
channels:
  web:
    waves:
      1: {name: staging, soak: 1m, steps: [], checks: [smoke]}
      2: {soak: 1m, steps: [], approval: true}
"""


def test_a_rollout_has_its_waves_checks_approvals_and_failures(user):
    fleet(user, GATED, a=1, b=2, c=2)
    user.publish("v02")
    until(user, lambda: reasons(user)["a"] == "needs-check", 5 * MINUTE)
    assert report(user)["rollouts"][0]["outcome"] == "in-progress"
    user.command(action="check", channel="web", check="smoke", image="v02", passed=True, by="ci")
    user.command(action="approve", channel="web", image="v02", by="release-manager", reason="CHG-7")
    settle(user)
    user.sandbox.break_image(user.publish("v03"))
    settle(user)

    bad, good = report(user)["rollouts"]

    assert (good["image"], good["outcome"], bad["image"], bad["outcome"]) == (
        *("v02", "finished"),
        *("v03", "quarantined"),
    )
    assert [(w["wave"], w["name"], w["groups_finished"]) for w in good["waves"]] == [
        (1, "staging", 1),
        (2, "", 2),
    ]
    times = [time(wave[key]) for wave in good["waves"] for key in ("started", "finished", "promoted")]
    assert times == sorted(times)
    assert [(e["event"], e["wave"], e["why"], e["passed"]) for e in good["events"]] == [
        ("check", 1, "", True),
        ("approve", 2, "CHG-7", None),
    ]
    ((wave,), events) = bad["waves"], [(each["event"], each["group"]) for each in bad["events"]]
    assert (wave["groups_finished"], wave["groups_failed"], wave["groups_rolled_back"]) == (0, 1, 1)
    assert {("failed", "a"), ("quarantined", "")} <= set(events)


def test_a_finished_rollout_says_how_many_groups_it_left_out(user):
    fleet(user, "channels: {web: {waves: {1: {soak: 1m, steps: []}}}}", a=1, b=1)
    user.command(action="pin", group="b")
    user.publish("v02")
    settle(user)

    (rollout,) = report(user)["rollouts"]

    assert (rollout["outcome"], rollout["groups_left_out"]) == ("finished", 1)
    assert "finished, 1 group left out" in run("report", "--cloud", user.cloud).stdout


def test_exceptions_that_touch_the_period_say_who_and_why_however_long_ago_they_began(aws_user):
    user, began = aws_user, now(aws_user)
    days = [(began + timedelta(days=number)).date() for number in (2, 3, 29, 30, 50, 51)]
    freezes = "freezes: [{from: %s, to: %s}, {from: %s, to: %s, reason: sale}, {from: %s, to: %s}]"
    fleet(user, freezes % tuple(days), a=1, b=1, c=1)
    user.command(action="pause", group="c", by="early", until="1d")
    user.command(action="pause", channel="web", by="dba", reason="migration")
    user.command(action="pin", group="a", by="qa", reason="load test")
    user.command(action="pin", group="b", by="finance", reason="licence")
    skip(user, 2 * DAY)
    skip(user, 30 * DAY)
    user.command(action="resume", channel="web", by="on-call")
    user.command(action="unpin", group="b", by="finance")
    user.publish("v02")
    user.command(action="expedite", channel="web", image="v02", by="security", reason="CVE-1")
    settle(user)
    user.set_tags("c", {"rollwright-paused": "true"})
    user.sandbox.advance(10 * MINUTE)

    found = report(user, "--since", "10d")["exceptions"]

    assert sorted((e["kind"], e["subject"], e["image"], e["by"], e["why"], e["in_force"]) for e in found) == [
        ("expedite", "web", "v02", "security", "CVE-1", False),
        ("freeze", "everything", "", "the policy", "sale", False),
        ("pause", "c", "", "", "The tag or label rollwright-paused", True),
        ("pause", "web", "", "dba", "migration", False),
        ("pin", "a", "v01", "qa", "load test", True),
        ("pin", "b", "v01", "finance", "licence", False),
    ]
    (pause,) = (each for each in found if each["by"] == "dba")
    assert (time(pause["until"]) - time(pause["since"]), pause["ended_by"]) == (timedelta(days=32), "on-call")


def test_entries_without_fields_still_make_a_report(aws_user, monkeypatch):
    user, read = aws_user, history.read
    fleet(user, "channels: {web: {patch_within: 1h}}", a=1, b=1)
    user.command(action="pause", by="dba")
    user.command(action="resume")
    user.command(action="pause", group="b")
    user.publish("v02")
    settle(user)
    user.sandbox.advance(HOUR)
    whole = report(user)

    def as_older(*arguments, **options):
        found = read(*arguments, **options)
        known = (event for event in found.events if event.event not in ("deadline", "overdue"))
        return found._replace(events=[Event(*structs.astuple(event)[:8]) for event in known])

    monkeypatch.setattr(history, "read", as_older)
    records = StoredRecords(open_store("rollwright"))
    forgetful = {key: structs.replace(record, all_ran={}) for key, record in records.value.groups.items()}
    records.save(structs.replace(records.value, groups=forgetful))
    older = report(user)

    assert [(m["name"], m["open"]) for m in older["missed"]] == [("b", True)]
    assert [(r["image"], r["outcome"]) for r in older["rollouts"]] == [
        ("v02", whole["rollouts"][0]["outcome"])
    ]
    assert older["exceptions"] == whole["exceptions"]
    assert groups(older)["a"]["patch_seconds"] == pytest.approx(groups(whole)["a"]["patch_seconds"], abs=300)


def test_a_report_says_where_the_history_starts(aws_user):
    fleet(aws_user, a=1)
    assert report(aws_user)["history_starts"] == {"aws": None}
    began = now(aws_user)
    aws_user.command(action="pause")

    found = report(aws_user, "--since", "0001-01-01")

    assert (time(found["history_starts"]["aws"]) - began).total_seconds() == pytest.approx(0, abs=5 * MINUTE)
    for form in ("html", "md"):
        assert f"starts on {began:%Y-%m-%d}" in run("report", "--cloud", "aws", "--format", form).stdout


def test_a_history_that_cannot_be_read_makes_the_report_incomplete(aws_user):
    fleet(aws_user, a=1)
    aws_user.sandbox.fail(
        "dynamodb", "*", "AccessDeniedException", times=9, when=lambda call: "history" in str(call["params"])
    )

    found = report(aws_user, code=2)

    assert (found["complete"], len(found["groups"])) == (False, 1)
    assert "The history cannot be read" in found["problems"][0]


def test_open_drift_is_shown_without_values_until_it_is_mended(aws_user, aws, sandbox):
    for name in ("shop", "mail"):
        stacks.create(aws, name, tags=stacks.ENROLLED)
    stacks.set_timeout(aws, "shop", 31337)
    sandbox.advance(HOUR + 10 * MINUTE)

    drift = report(aws_user)["drift"]

    finding = {"resource": "Queue", "path": "/VisibilityTimeout", "verdict": "real"}
    assert (drift["stacks_watched"], [(s["stack"], s["findings"]) for s in drift["stacks"]]) == (
        2,
        [("shop", [finding])],
    )
    for form in ("html", "md", "json"):
        text = run("report", "--cloud", "aws", "--format", form).stdout
        assert ("/VisibilityTimeout" in text, "31337" in text) == (True, False)

    stacks.set_timeout(aws, "shop", 60)
    aws("cloudformation").detect_stack_drift(StackName="shop")
    sandbox.advance(5 * MINUTE)
    assert report(aws_user)["drift"]["stacks"] == []

    sandbox.deliver = False
    sandbox.advance(30 * DAY)
    assert [stack["complete"] for stack in report(aws_user)["drift"]["stacks"]] == [False, False]
