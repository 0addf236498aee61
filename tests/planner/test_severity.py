"""`max_severity`: which image a wave takes, and which of its groups get it."""

import pytest
from msgspec.structs import replace

from rollwright.commands.reports import group_report
from rollwright.errors import BadInputError
from rollwright.model.control import Expedite, Track, channel_subject
from rollwright.model.evidence import NoTime
from rollwright.model.groups import Instance
from rollwright.model.image_facts import Scan
from rollwright.model.reasons import Action
from rollwright.planner.plan import plan
from rollwright.policy.load import parse_policy
from tests.planner.table import (
    NOW,
    Planned,
    active,
    ago,
    done,
    group,
    image,
    moment,
    quarantined,
    soaked,
    wave,
)

HIGH = "channels: {web: {max_severity: high}}"
CLEAN = ""


def scans(**worst):
    return {image(name): Scan(ago(10), severity) for name, severity in worst.items()}


def planned(*groups, policy=HIGH, **given):
    return Planned(*groups, policy=policy, **given)


def report(result, key="a"):
    return group_report(result.plan.view, result.plan.view.groups[key])


@pytest.mark.parametrize(
    ("limit", "found", "rolls"),
    [
        ("high", {"v2": CLEAN}, True),
        ("high", {"v1": CLEAN, "v2": "high"}, True),
        ("high", {"v1": "high", "v2": "critical"}, False),
        ("high", {"v1": "critical", "v2": "critical"}, True),
        ("low", {"v1": "critical", "v2": "high"}, True),
        ("low", {"v1": "medium", "v2": "high"}, False),
        ("high", {"v2": "critical"}, False),
        ("high", {"v1": "critical"}, False),
        ("critical", {}, False),
        ("critical", {"v2": "critical"}, True),
        ("critical", {"v2": "a new label"}, False),
    ],
)
def test_an_image_rolls_if_it_is_within_the_limit_or_the_running_one_is_no_better(limit, found, rolls):
    result = planned(group("a"), policy=f"channels: {{web: {{max_severity: {limit}}}}}", scans=scans(**found))

    assert result.started == ({"a": "v2"} if rolls else {})


def test_an_unknown_severity_in_the_policy_is_refused():
    with pytest.raises(BadInputError, match="max_severity"):
        parse_policy(b"channels: {web: {max_severity: severe}}")


@pytest.mark.parametrize(("policy", "found"), [("", scans(v2="critical")), (HIGH, None)])
def test_nothing_waits_without_the_setting_or_on_a_cloud_with_no_scans(policy, found):
    result = planned(group("a"), policy=policy, scans=found)

    assert (result.started, result.notices) == ({"a": "v2"}, ["started"])


def test_an_older_image_that_is_acceptable_still_rolls_and_every_wave_names_the_others():
    found = scans(v1=CLEAN, v2="low", v3="critical")
    result = planned(group("a"), group("b", wave=2), published="v1 v2 v3 v4", scans=found)

    assert result.started == {"a": "v2"}
    assert [each["cause"] for each in report(result, "b")["passed_over"]] == [
        "v4 has no scan yet, which the channel's max_severity needs.",
        "v3 has a critical finding, above the channel's max_severity of high.",
    ]
    assert {"refused", "started", "unscanned"} <= {*result.notices}


def test_a_refused_image_that_a_newer_one_replaces_is_no_news():
    result = planned(group("a"), published="v1 v2 v3", scans=scans(v2="critical", v3=CLEAN))

    assert (result.started, result.notices) == ({"a": "v3"}, ["started"])


def test_a_wave_keeps_a_better_image_that_its_groups_have_yet_to_get():
    found = scans(v1="critical", v2=CLEAN, v3="critical")
    result = planned(group("a"), published="v1 v2 v3", scans=found, waves={1: wave(started=False)})

    assert result.started == {"a": "v2"}


def test_each_group_of_a_wave_is_compared_with_what_it_runs():
    found = scans(v1="critical", v2=CLEAN, v3="critical")
    result = planned(group("a", "v2"), group("b", size=9), published="v1 v3", scans=found)

    assert (result.started, result.reasons["a"]) == ({"b": "v3"}, "too-severe")
    assert result.plan.decisions["a"].action is Action.HOLD


def test_one_instance_on_a_better_image_is_enough_to_keep_a_group_back():
    mixed = group("a", instances=(Instance(image("v1")), Instance(image("v0"))))

    assert planned(mixed, scans=scans(v0=CLEAN, v1="critical", v2="critical")).started == {}


def test_a_finding_in_mid_rollout_stops_the_spread_and_condemns_nothing():
    groups = group("a", "v2"), group("b"), group("c", wave=2)
    waves = {1: wave(canary="a", proven=True), 2: done("v1")}
    found = scans(v1=CLEAN, v2="critical")
    result = planned(*groups, states={"a": soaked()}, waves=waves, announced=("v2",), scans=found)

    assert result.reasons == {"a": "up-to-date", "b": "too-severe", "c": "up-to-date"}
    assert (result.started, result.control.quarantine, result.wave(2).release) == ({}, {}, "v1")
    assert sorted(result.notices) == ["refused", "stopped"]
    assert all("critical finding" in notice.body for notice in result.control.outbox)


def test_an_update_under_way_runs_on_and_its_wave_keeps_the_image():
    rolling = group("a", launches="v2")
    given = {"states": {"a": active()}, "waves": {1: wave(canary="a")}, "ran": {"a": "v1"}}
    result = planned(rolling, group("b"), scans=scans(v1=CLEAN, v2="critical"), **given)

    assert (result.reasons, result.wave(1).release) == ({"a": "in-progress", "b": "too-severe"}, "v2")


def test_a_later_wave_takes_the_last_acceptable_image_that_was_promoted():
    waves = {1: wave("v3", proven=True, promoted=("v1", "v2", "v3")), 2: done("v1")}
    found = scans(v1=CLEAN, v2=CLEAN, v3="critical")
    result = planned(group("a", "v3"), group("b", wave=2), published="v1 v2 v3", waves=waves, scans=found)

    assert result.started == {"b": "v2"}


def test_a_group_that_joins_a_wave_on_an_unscanned_image_is_not_given_it():
    result = planned(group("a", "v2"), group("b"), waves={1: done()}, scans={})

    assert (result.started, result.reasons["b"]) == ({}, "needs-scan")


@pytest.mark.parametrize("subject", ["a", channel_subject("web")])
@pytest.mark.parametrize("found", [{}, scans(v1=CLEAN, v2="critical")])
def test_a_pin_skips_the_gate(subject, found):
    result = planned(group("a"), scans=found, pins={subject: {"x86_64": "v2"}})

    assert result.started == {"a": "v2"}
    assert not {"refused", "unscanned"} & {*result.notices}


def test_a_pinned_group_does_not_bring_its_image_to_its_wave():
    found, pins = scans(v1=CLEAN, v2=CLEAN, v3="critical"), {"a": {"x86_64": "v3"}}
    result = planned(group("a", "v3"), group("b"), published="v1 v2 v3", scans=found, pins=pins)

    assert result.started == {"b": "v2"}


def replanned(*groups, track=None, **changes):
    """A plan from a stored track and a changed snapshot, with no time for any read."""
    snapshot, state, policy = moment(*groups, policy=HIGH)
    state.control.tracks["web/x86_64"] = track or Track()
    snapshot = replace(snapshot, **changes)
    while (planned := plan(snapshot, state, policy, "seed")).reads:
        unanswered = {read.key: NoTime() for read in planned.reads}
        snapshot = replace(snapshot, evidence=snapshot.evidence | unanswered)
    return planned.view


def test_an_expedited_image_does_not_skip_the_gate():
    view = replanned(group("a"), track=Track(expedited={"v2": Expedite(NOW)}), scans=scans(v2="critical"))

    assert view.waves[0].state.release == "v1"


@pytest.mark.parametrize(("skipped", "release"), [(["west"], "v1"), ([], "v2")])
def test_a_refusal_stands_until_every_copy_has_been_read_again(skipped, release):
    track = Track(refused={"v2": "critical"})
    view = replanned(group("a"), track=track, scans=scans(v2=CLEAN), skipped=frozenset(skipped))

    assert view.waves[0].state.release == release
    assert bool(view.control.tracks["web/x86_64"].refused) == bool(skipped)


@pytest.mark.parametrize(
    ("found", "missing"),
    [
        ({"v1": CLEAN, "v2": "critical", "v3": CLEAN}, "v3"),
        ({"v1": CLEAN, "v2": "critical", "v3": "critical"}, None),
        ({"v1": "critical", "v2": "critical", "v3": "critical"}, "v2"),
        ({"v1": CLEAN}, "v2"),
    ],
)
def test_a_refused_image_starts_no_patch_deadline_but_an_unscanned_one_does(found, missing):
    policy = "channels: {web: {max_severity: high, patch_within: 30d}}"
    result = planned(group("a"), published="v1 v2 v3", policy=policy, scans=scans(**found))

    due = [each["due"] for each in report(result)["deadlines"]]
    within = result.plan.view.policy.channel("web").patch_within
    assert due == ([(image(missing).created + within).isoformat()] if missing else [])


def test_a_quarantined_image_is_not_also_refused():
    result = planned(group("a"), scans=scans(v2="critical"), quarantine=quarantined("v2"))

    assert result.notices == []


def test_the_report_has_the_worst_finding_of_any_instance_and_whether_that_has_a_fix():
    mixed = group("a", instances=(Instance(image("v0")), Instance(image("v1"))))
    found = {image("v0"): Scan(ago(5), "high", ("low",)), image("v1"): Scan(ago(1), "low", ("low",))}
    result = Planned(mixed, group("b", "v2"), scans=found | scans(v2=CLEAN))

    scanned = ago(5).isoformat()
    assert report(result)["finding"] == {"severity": "high", "fix_available": False, "scanned": scanned}
    assert report(result, "b")["finding"] is None
