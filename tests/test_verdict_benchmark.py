"""The benchmark of verdicts runs, and counts truly. What Rollwright scores is not tested here."""

import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from scripts.benchmark.verdicts import figures, scenarios, sections, truth
from scripts.benchmark.verdicts.clouds import CHANNEL, NEW, OLD, set_up
from scripts.benchmark.verdicts.rollouts import run_own_update
from scripts.benchmark.verdicts.scenarios import Fault, Fleet, Group
from scripts.benchmark.verdicts.trials import BadImage, Loss, loss_limit


def benchmark(*words):
    command = [sys.executable, "-m", "scripts.benchmark.verdicts", *words]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_tiny_run_of_each_section_gives_every_figure():
    printed = benchmark("--first=1", "--bad=2", "--noisy=1", "--rollback=1", "--fleet=1")

    assert set(re.findall(r"^  (\d)\. .*(?:met|MISSED|no runs)$", printed, re.MULTILINE)) == set("123456")


def test_replay_tells_the_scenario_and_then_the_history():
    printed = benchmark("bad", "--replay", "2")

    assert re.match(r"Fleet\(.*Fault\(.* min  roll .*BadImage\(", printed, re.DOTALL)


@pytest.mark.parametrize(
    ("cloud", "health", "fault", "lost"),
    [
        ("aws", "elb-checks", {}, 0),
        ("aws", "balancer", {"application_only": True}, 20),
        ("aws", "none", {"after_seconds": 400}, 2),
        ("gcp", "autohealing", {}, 1),
        ("gcp", "balancer", {"application_only": True}, 20),
    ],
)
def test_loss_under_the_clouds_own_update_is_counted(sandbox, cloud, health, fault, lost):
    alone = set_up(sandbox, Fleet(cloud, health, (Group("app", 1, 20),)), deliver=False)
    sandbox.break_image(alone.user.publish(NEW, CHANNEL), **fault)

    assert run_own_update(alone) == lost
    assert truth.running(sandbox.world, OLD, "app") <= alone.user.running("app").count(OLD)
    assert truth.failures(sandbox.world, NEW)[0].group == "app"


def test_dip_of_half_a_minute_is_not_missed(sandbox):
    set_up(sandbox, Fleet("aws", "none", (Group("app", 1, 5),)), deliver=False)
    world, began = sandbox.world, sandbox.world.clock.now
    sandbox.advance(10)
    struck = world.clock.now
    sandbox.disturb("app", "spot", 2)
    sandbox.advance(3600)

    assert (truth.lost(world, OLD, "app", 5, began), truth.failures(world, OLD)) == (2, [])
    assert truth.restored_at(world, OLD, "app", 5, struck) == struck + timedelta(seconds=30)


@pytest.mark.parametrize(
    ("cloud", "health", "shape", "size", "fault", "limit"),
    [
        ("aws", "none", "", 500, Fault("never-boots"), 0),
        ("aws", "none", "", 100, Fault("late", after_seconds=60), 1),
        ("aws", "none", "", 101, Fault("share", share=0.5), 2),
        ("gcp", "none", "zonal", 20, Fault("never-boots"), 1),
        ("gcp", "both", "stateful", 20, Fault("never-boots"), 1),
    ],
)
def test_limit_on_the_loss(cloud, health, shape, size, fault, limit):
    group = Group("app", 1, size, shape)

    assert loss_limit(Fleet(cloud, health, (group,)), fault, group) == limit


def test_report_names_the_seeds_that_miss_and_those_that_raised():
    def run(seed, lost, failed):
        result = BadImage("aws", "promoted", Loss("app", 50, lost, 50, 1, True), failed)
        return sections.Run(seed, result, "", 1, [])

    runs = [run(7, 1, 1), run(8, 10, 2), sections.Run(9, None, "Traceback\nKeyError: 'x'\n", 1, [])]
    judged = [f for f in figures.bad_images({each.seed: each.result for each in runs[:2]}) if f.met is False]

    assert [(f.value, list(f.seeds)) for f in judged] == [
        ("1 of 2", [8]),
        ("11 and 100 (11.0%)", [8]),
        ("11 and 100 (11.0%)", []),
        ("1 of 2", [8]),
        ("1 of 2", [7]),
    ]
    assert "Seed 9 raised" in list(sections.report(sections.SECTIONS["bad"], runs))[-1]


def test_seeds_repeat_and_cover_every_set_up_fault_and_size():
    drawn = [scenarios.bad_image(seed) for seed in range(1000)]

    assert drawn[5] == scenarios.bad_image(5)
    assert len({(fleet.cloud, fleet.health) for fleet, _ in drawn}) == 8
    assert {fault.kind for _, fault in drawn} == set(scenarios.FAULTS)
    assert {group.size for fleet, _ in drawn for group in fleet.groups} >= {1, 100, 500, 1000, 3000}
