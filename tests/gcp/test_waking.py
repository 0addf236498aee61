"""Between two sweeps, the function has itself invoked again through Cloud Tasks."""

import base64
import json
from collections import Counter
from datetime import datetime, timedelta

import pytest

from rollwright.normalize.google import resource_path
from rollwright.sandbox.gcp.deployment import ROLLOUT
from scripts.benchmark.fleets import published
from scripts.benchmark.whole_rollouts import roll_out
from tests.gcp.project import WEB

TASK = "tasks.create"


def tasks(gcp, since=0):
    return [call["params"]["body"]["task"] for call in gcp.calls(since) if call["operation"] == TASK]


def message_of(task):
    (message,) = json.loads(base64.b64decode(task["httpRequest"]["body"]))["messages"]
    return json.loads(base64.b64decode(message["data"]))


def start_an_update(gcp):
    """The image is published just after a sweep, and its update takes 140 seconds."""
    gcp.without_steps()
    gcp.enrol()
    gcp.sandbox.advance(305)
    gcp.publish("web-2")
    gcp.sandbox.advance(1)
    assert gcp.plan()["reason"] == "in-progress"


def invoke(gcp, message):
    """Returns the calls that the message causes."""
    seen = len(gcp.sandbox.calls)
    gcp.sandbox.functions.invoke(ROLLOUT, published(message))
    return [call["operation"] for call in gcp.calls(seen)]


def probe(gcp, seconds=120):
    until = int(gcp.sandbox.world.clock.now.timestamp()) + seconds
    return {"wake": {"until": until, "groups": [resource_path(gcp.paths["web"])]}}


def test_the_end_of_an_update_is_found_within_seconds(gcp):
    start_an_update(gcp)

    gcp.sandbox.advance(155)

    assert gcp.published()["rolling"] is False


def test_a_rollout_loses_little_time_between_its_batches(sandbox):
    cost = roll_out(sandbox, "gcp", 41)

    # Each of the two soaks may end up to one sweep late.
    assert cost.idle <= 5 * timedelta(seconds=15) + 2 * timedelta(minutes=2)
    assert cost.operations[TASK] <= 12


def test_a_settled_fleet_makes_no_task(gcp):
    gcp.enrol()
    gcp.roll()
    seen = len(gcp.sandbox.calls)

    gcp.sandbox.advance(3600)

    assert tasks(gcp, seen) == []


def test_a_command_that_only_reads_makes_no_task(gcp):
    start_an_update(gcp)
    gcp.sandbox.advance(100)
    seen = len(gcp.sandbox.calls)

    gcp.command(action="status")
    gcp.command(action="plan")

    assert gcp.writes(seen) == []


def test_a_probe_of_a_running_update_costs_one_listing_and_the_next_task(gcp):
    start_an_update(gcp)

    assert invoke(gcp, probe(gcp)) == ["instanceGroupManagers.aggregatedList", TASK]


def test_a_chain_of_probes_ends_within_one_sweeps_time(gcp):
    start_an_update(gcp)

    assert invoke(gcp, probe(gcp, seconds=1)) == ["instanceGroupManagers.aggregatedList"]


def test_chains_merge_however_many_passes_begin_them(gcp):
    start_an_update(gcp)
    gcp.sandbox.gcp.exhaust("web")
    gcp.sandbox.advance(120)
    for _ in range(10):
        gcp.command(action="sync")
    seen = len(gcp.sandbox.calls)

    gcp.sandbox.advance(240)

    made = tasks(gcp, seen)
    assert 0 < len(made) <= 240 / 15 + 2
    assert all(
        datetime.fromisoformat(task["scheduleTime"]).timestamp() < message_of(task)["wake"]["until"]
        for task in made
    )


def test_a_pass_between_sweeps_judges_every_soak_since_it_may_start_more_groups(gcp):
    gcp.sandbox.set_policy("channels: {web: {waves: {1: {soak: 15m, steps: []}}}}\n")
    gcp.sandbox.gcp.seed.fleet(["api", "db", "web"], "global/images/web-1", WEB)
    gcp.publish("web-2")
    gcp.sandbox.advance(1500)
    assert Counter(group["reason"] for group in gcp.command(action="plan")["groups"])["soaking"] == 2

    looks = [
        invoke(gcp, message).count("instanceGroupManagers.listManagedInstances")
        for message in ({"wake": {"until": 0}}, {"action": "sweep"})
    ]

    assert looks == [3, 3]


def test_the_notice_of_a_pause_does_not_wait_for_the_sweep(gcp):
    gcp.enrol()
    gcp.sandbox.advance(65)

    gcp.command(action="pause", channel="web")
    gcp.sandbox.advance(16)

    assert [notice["kind"] for notice in gcp.notices()] == ["pause"]


@pytest.mark.parametrize("error", ["forbidden", "backendError"])
def test_without_the_queue_the_sweeps_finish_the_rollout(gcp, error):
    gcp.sandbox.fail("cloudtasks", TASK, error, times=1000)
    gcp.enrol()

    gcp.roll()

    assert gcp.running("web") == ["web-2", "web-2"]
    assert "will not look again before the next sweep" in str(gcp.log())


def test_a_probe_that_fails_is_not_delivered_again(gcp):
    start_an_update(gcp)
    gcp.sandbox.fail("compute", "instanceGroupManagers.aggregatedList", "forbidden", times=1)

    assert invoke(gcp, probe(gcp)) == ["instanceGroupManagers.aggregatedList"]
    assert gcp.redelivered() == []


@pytest.mark.parametrize("wake", [None, {}, {"until": "soon"}, {"until": 1, "groups": ["web"]}])
def test_a_malformed_wake_is_dropped_with_no_call(gcp, wake):
    assert invoke(gcp, {"wake": wake}) == []
    assert gcp.log()[-1]["cause"] == "bad-input"
