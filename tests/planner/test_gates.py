"""Freezes and one_at_a_time, one moment at a time."""

import pytest
from msgspec.structs import replace

from rollwright.model.evidence import CalendarState, ReadFailed
from rollwright.model.groups import InstanceState
from rollwright.model.health import InstanceHealth
from rollwright.model.phases import AvoidReleases, GroupState, Stall
from rollwright.model.records import GroupRecord, Sighting
from rollwright.planner.group_view import GroupView
from rollwright.policy.model import OnTags
from tests.planner.table import NOW, Planned, active, ago, done, group, health, image, quarantined, wave

KAFKA = {"one_at_a_time": "kafka"}
PROVEN = {1: wave(proven=True)}
MUST_LEAVE = GroupState(hold=AvoidReleases("rolled-back", "", ("v2",), {"x86_64": image("v2").created}, True))


@pytest.mark.parametrize(
    ("freeze", "is_frozen"),
    [
        ("from: 2027-03-01, to: 2027-03-01", True),
        ("from: 2027-02-01, to: 2027-02-28", False),
        ("from: 2027-03-02, to: 2027-03-09", False),
        ("from: 2027-02-01, to: 2027-03-01 12:00 UTC", False),
        ("from: 2027-02-01, to: 2027-03-01 7:01 America/New_York", True),
        ("from: '2027-03-01T13:01:00+01:00', to: 2027-04-01", False),
        ("from: 2027-03-02 Pacific/Auckland, to: 2027-04-01", True),
        ("from: 2027-03-01, to: 2027-03-01, waves: [2]", False),
        ("from: 2027-03-01, to: 2027-03-01, waves: 01", True),
        ("from: 2027-03-01, to: 2027-03-01, waves: [Staging], channels: WEB", True),
        ("from: 2027-03-01, to: 2027-03-01, channels: [api]", False),
        ("from: 2027-03-01, to: 2027-03-01, cloud: gcp", False),
    ],
)
def test_a_freeze_covers_its_days_whole_and_only_what_it_names(freeze, is_frozen):
    policy = f"freezes: [{{{freeze}}}]\nchannels: {{web: {{waves: {{1: {{name: staging}}}}}}}}"

    assert Planned(group("a"), policy=policy).reasons == {"a": "frozen" if is_frozen else "outdated"}


@pytest.mark.parametrize(
    ("state", "reason", "words"),
    [
        (CalendarState(True), "outdated", "The group goes from"),
        (CalendarState(False, NOW), "frozen", "opens on 2027-03-01 at 12:00 UTC"),
        (ReadFailed("Denied"), "frozen", "counts as closed. Denied."),
        (ReadFailed("Throttled", transient=True), "frozen", "counts as closed"),
    ],
)
def test_a_calendar_is_closed_unless_it_says_that_it_is_open(state, reason, words):
    planned = Planned(group("a"), policy="freezes: [{calendar: prod}]", calendar=state)

    assert planned.reasons == {"a": reason}
    assert words in planned.plan.decisions["a"].detail


def test_a_settled_fleet_reads_no_calendar_and_a_rollback_passes_any_freeze():
    policy = "freezes: [{calendar: prod}, {from: 2027-01-01, to: 2027-12-31}]"
    assert Planned(group("a", "v2"), policy=policy, waves={1: done()}).rounds == []

    planned = Planned(group("a", "v2"), policy=policy, states={"a": MUST_LEAVE}, quarantine=quarantined("v2"))

    assert planned.started == {"a": "v1"}


def brokers(runs="v1", **fields):
    return group("a", runs, settings=KAFKA), group("b", runs, settings=KAFKA, **fields), group("c", runs)


def test_of_groups_that_share_a_name_one_starts_and_others_are_not_held_up():
    assert Planned(*brokers(), waves=PROVEN).reasons == {
        "a": "outdated",
        "b": "one-at-a-time",
        "c": "outdated",
    }
    assert Planned(*brokers(), waves=PROVEN, states={"b": active()}).reasons["a"] == "one-at-a-time"


@pytest.mark.parametrize(
    ("its_health", "missing"),
    [
        (health(well=19, failing=1), 0),
        (health(well=19, others=[InstanceHealth("new", InstanceState.STARTING)]), 0),
        (health(well=20, alarms=("lag",)), 0),
        (health(well=20), 1),
        (ReadFailed("Denied"), 0),
    ],
)
def test_a_group_waits_and_is_then_held_while_any_instance_of_a_peer_does_not_serve(its_health, missing):
    groups = group("a", settings=KAFKA), group("b", "v2", size=20, settings=KAFKA, missing=missing)
    given = {"waves": {1: done()}, "healths": {"b": its_health}}

    soon = Planned(*groups, **given).plan.decisions["a"]
    later = Planned(*groups, **given, states={"a": GroupState(stall=Stall(ago(61), waits=True))})

    assert (soon.action, soon.reason) == ("wait", "peer-unwell")
    assert later.plan.decisions["a"].action == "hold"


def test_rollbacks_of_peers_go_one_at_a_time_whatever_their_health_and_the_ill_one_first():
    a, b, _ = brokers("v2")
    b = replace(b, instances=tuple(each._replace(state=InstanceState.UNHEALTHY) for each in b.instances))
    healths = {"a": health(well=1, failing=1), "b": health(failing=2)}

    planned = Planned(
        a, b, states=dict.fromkeys("ab", MUST_LEAVE), quarantine=quarantined("v2"), healths=healths
    )

    assert planned.reasons == {"a": "one-at-a-time", "b": "going-back"}


def test_a_retag_waits_for_a_peer_and_for_a_freeze():
    def tagged(name, **settings):
        return group(name, "v2", settings={"on_tags": OnTags.RETAG} | settings, tags_pending=True)

    def reasons(*groups, **given):
        prints = {each.key: GroupView(each, GroupRecord("", ""), GroupState()).fingerprint for each in groups}
        records = {key: {"unapplied": Sighting(digest, ago(5))} for key, digest in prints.items()}
        return Planned(*groups, waves={1: done()}, records=records, **given).reasons

    assert reasons(tagged("a", **KAFKA), tagged("b", **KAFKA)) == {"a": "tags-changed", "b": "one-at-a-time"}
    assert reasons(tagged("a"), policy="freezes: [{from: 2027-03-01, to: 2027-03-01}]") == {"a": "frozen"}
