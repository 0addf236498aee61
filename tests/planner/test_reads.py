"""The planner is a pure function, and asks for no more than it needs, most urgent first."""

import re
from pathlib import Path

import msgspec

import rollwright.planner
from rollwright.model.evidence import Priority
from rollwright.model.phases import AvoidReleases, GroupState
from rollwright.model.reasons import Blocker, Reason
from rollwright.planner.plan import plan
from tests.planner.table import Planned, active, ago, done, group, moment, quarantined, soaked, soaking, wave

LEAVING = GroupState(hold=AvoidReleases("rolled-back", "", ("v3",), {"x86_64": ago(0)}, must_leave=True))
BUSY = {
    "published": "v1 v2",
    "quarantine": quarantined("v3"),
    "states": {"a": soaking(1), "canary": soaked(), "updating": active(), "z": LEAVING},
    "waves": {1: wave(canary="canary", proven=True)},
}
GROUPS = group("a", "v2"), group("canary", "v2"), group("next"), group("updating"), group("z", "v3")


def test_a_settled_fleet_asks_for_nothing_and_changes_nothing():
    first = Planned(group("a", "v2"), group("b", "v2", 2), waves={1: done(), 2: done()})
    snapshot, _, policy = moment(group("a", "v2"), group("b", "v2", 2))

    second = plan(snapshot, first.plan.state, policy, "other")

    assert (first.rounds, second.state, second.effects, second.events) == ([], first.plan.state, (), ())


def test_reads_come_in_the_order_way_back_updates_canaries_starts_soaks():
    reads = plan(*moment(*GROUPS, **BUSY), "seed").reads

    assert [read.group for read in reads] == ["z", "updating", "canary", "next", "a"]


def test_the_same_arguments_give_the_same_plan_and_are_left_as_they_were():
    snapshot, state, policy = moment(*GROUPS, **BUSY)
    snapshot = Planned(*GROUPS, **BUSY).plan.view.snapshot
    before = msgspec.json.encode((snapshot, state))

    one, other = (plan(snapshot, state, policy, "seed") for _ in range(2))

    assert one[:-1] == other[:-1]
    assert (len(one.effects), one.state == state) == (2, False)
    assert msgspec.json.encode((snapshot, state)) == before


def test_no_module_of_the_planner_asks_datetime_for_the_time():
    """The import contracts keep `time` out, but they cannot tell one method of `datetime` from another."""
    paths = list(Path(rollwright.planner.__file__).parent.rglob("*.py"))

    assert paths
    assert [path.name for path in paths if re.search(r"\.(now|utcnow|today)\(", path.read_text())] == []


def test_only_as_many_groups_are_asked_about_as_can_start():
    groups = [group("canary", "v2"), *(group(f"g{number:03}") for number in range(200))]

    planned = Planned(*groups, states={"canary": soaked()}, waves=BUSY["waves"], policy="max_parallel: 3")

    asked = {read.group for reads in planned.rounds for read in reads if read.priority is Priority.START}
    assert asked == planned.started.keys() == {"g000", "g001", "g002"}


def test_hundreds_of_groups_that_cannot_start_take_few_rounds_and_fewer_the_next_time():
    groups = [group(f"g{number:03}") for number in range(300)]
    misfits = {each.key: Blocker(Reason.DOES_NOT_FIT, "") for each in groups[:-1]}

    first = Planned(*groups, preflights=misfits)
    second = Planned(*groups, preflights=misfits, states={key: first.state(key) for key in misfits})

    assert first.started == second.started == {"g299": "v2"}
    assert (len(first.rounds) <= 20, len(second.rounds)) == (True, 2)
