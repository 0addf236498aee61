"""What `max_instance_age` relies on from an Adapter."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from rollwright.model.operations import Kind
from rollwright.model.updates import UpdateState
from rollwright.policy.load import parse_policy
from tests.contract.core import Core, running
from tests.fleets import HOUR, MINUTE, WEB


@pytest.fixture
def core(rig):
    """Two instances are about two hours old, and a third about one."""
    rig.user.publish("v01")
    rig.user.group("web", "v01", 2, WEB, signal=True)
    rig.world.advance(HOUR)
    rig.user.resize("web", 3)
    rig.world.advance(HOUR)
    return Core(rig, parse_policy(b"groups: [{match: web, max_instance_age: 1d}]"))


def launch_times(core):
    core.group()
    return core.reader.launch_times(core.key)


def test_launch_times_are_those_of_every_instance_oldest_first_and_reading_them_changes_nothing(core):
    changes, times = core.rig.changes(), launch_times(core)

    hours = [round((core.adapter.now() - time) / timedelta(hours=1)) for time in times.replaceable]
    assert (hours, times.spared, core.rig.changes()) == ([2, 2, 1], (), changes)
    core.rig.world.advance(10 * MINUTE)
    assert launch_times(core) == times


def test_an_empty_group_has_no_launch_times(core):
    core.user.resize("web", 0)
    core.rig.world.advance(10 * MINUTE)

    assert launch_times(core).replaceable == ()


def test_aws_lists_members_which_change_only_with_the_instances_and_google_lists_none(core):
    first = core.group().members
    core.rig.world.advance(10 * MINUTE)
    assert core.group().members == first

    core.user.resize("web", 4)
    core.rig.world.advance(10 * MINUTE)

    distinct = {first, core.group().members} - {""}
    assert len(distinct) == {"aws": 2, "gcp": 0}[core.reader.snapshot.cloud]


@pytest.mark.parametrize("token_is_lost", [False, True])
def test_one_renewal_replaces_every_instance_on_aws_and_only_the_old_on_google(core, token_is_lost):
    _, old, young = launch_times(core).replaceable
    config = core.group().config
    operation = core.prepare("v01", Kind.REFRESH, launched_before=old + timedelta(seconds=1))
    assert core.status().state is UpdateState.NOT_FOUND

    core.group()
    token = core.write("advance", operation)
    core.operation = operation if token_is_lost else replace(operation, token=token)
    assert core.status().state is UpdateState.RUNNING
    ended = core.follow()

    assert (core.failure(ended), running(ended.group), core.user.updates("web")) == (None, ["v01"] * 3, 1)
    kept = [time for time in launch_times(core).replaceable if time < operation.created]
    assert kept == {"aws": [], "gcp": [young]}[core.reader.snapshot.cloud]
    assert core.group().config == config
