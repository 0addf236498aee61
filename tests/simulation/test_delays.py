"""Nothing keeps a stop or a rollback waiting: not other groups' soaks, and not a dead or slow invocation."""

import pytest

from tests.fleets import HOUR, MINUTE, WEB
from tests.simulation.calls import Faults
from tests.simulation.scenes import fleet, operations

API = {"rollwright-channel": "api"}
LONG_SOAK = "{max_parallel: 200, channels: {web: {waves: {1: {soak: 6h}}}}}"
GOOGLE = Faults(seconds=525)
"""The longer of the two clouds' timeouts."""


def with_many_soaks(cloud, count=130):
    """They soak for six hours, and each takes a second to read."""
    simulation, world = fleet(cloud, LONG_SOAK)
    world.group("api", world.publish("api1", "api"), 2, API)
    for number in range(count):
        world.group(f"web-{number:03}", "v1", 1, WEB)
    world.publish("v2")
    simulation.run_for(7 * HOUR, step=HOUR // 2)
    while operations(simulation) or world.running(f"web-{count - 1:03}") != ["v2"]:
        simulation.run_for(MINUTE)
    return simulation, world


def until_stopped(simulation, name):
    """Seconds until the group's update is stopped, if a pass comes only when the loop asks for one."""
    world, began = simulation.world, simulation.world.now
    while world.pools[name].updates[0].status == "running":
        wake = simulation.sweep(GOOGLE).outcome.wake
        if world.pools[name].updates[0].status == "running":
            world.advance(int(wake.total_seconds()))
    return stopped_at(world, name) - began


def stopped_at(world, name):
    return next(at for at, pool in world.past[name] if pool.updates and pool.updates[0].status != "running")


def test_a_rollback_does_not_wait_behind_another_channels_soaks(cloud):
    simulation, world = with_many_soaks(cloud)
    world.publish("api2", "api")
    simulation.run_for(30 * MINUTE, step=5 * MINUTE)
    assert world.running("api") == ["api2"] * 2

    began = world.now
    simulation.command(action="rollback", channel="api")

    assert (world.updates("api"), world.pools["api"].update.started - began < MINUTE) == (2, True)


def test_a_failure_is_stopped_before_the_soaks_are_read_and_every_soak_is_read_in_time(cloud):
    simulation, world = with_many_soaks(cloud)
    world.break_image(world.publish("api2", "api"))
    simulation.run_for(MINUTE)
    world.advance(2 * MINUTE)
    began = world.now

    assert until_stopped(simulation, "api") < MINUTE

    simulation.run_for(HOUR, step=5 * MINUTE)
    soaking = [name for name in world.pools if name.startswith("web")][1:]
    assert [name for name in soaking if simulation.oracle.examined_at[name] < began] == []


@pytest.mark.parametrize(
    "crash", [("write start", True), ("write notice", False), ("write store history", True)]
)
def test_a_crash_delays_the_stop_of_a_bad_image_by_under_two_minutes(cloud, crash):
    simulation, world = fleet(cloud, a=1)
    world.break_image(world.publish("v2"))

    assert simulation.sweep(GOOGLE._replace(crash_at=(crash[0], 1), after=crash[1])).error

    assert until_stopped(simulation, "a") < 2 * MINUTE


def test_an_invocation_that_hangs_delays_it_no_longer_and_changes_nothing_when_it_wakes(cloud):
    simulation, world = fleet(cloud, a=1)
    world.group("b", world.publish("api1", "api"), 2, API)
    world.break_image(world.publish("v2"))
    simulation.sweep()
    world.publish("api2", "api")
    hung = simulation.invoke(faults=GOOGLE).go(until="write start")

    assert until_stopped(simulation, "a") < 2 * MINUTE

    simulation.run_for(3 * MINUTE)
    hung.go()
    assert world.updates("b") == 1


def test_an_invocation_with_much_to_start_makes_way_for_one_that_waits(cloud):
    policy = "{max_parallel: 200, channels: {api: {waves: {1: {soak: 0}}}, web: {waves: {1: {steps: []}}}}}"
    simulation, world = fleet(cloud, policy, a=1)
    world.group("proof", world.publish("api1", "api"), 1, API)
    for number in range(100):
        world.group(f"api-{number:03}", "v1", 0, API)
    simulation.command(action="pause", channel="api")
    world.break_image(world.publish("v2"), 4 * MINUTE)
    simulation.sweep()
    world.resize("a", 9)
    busy = simulation.invoke(simulation.typed(action="resume", channel="api"), GOOGLE).go(until="write start")
    # From here on its calls take up to 20 seconds each.
    busy.calls.faults = GOOGLE._replace(slowest=20)
    while not any(vm.is_ill(world.now) for vm in world.pools["a"].vms):
        busy.go(1)

    came = world.now
    assert simulation.sweep(GOOGLE).outcome.view is None
    while world.now - came < 90 and not busy.done:
        busy.go(1)
    until_stopped(simulation, "a")

    assert stopped_at(world, "a") - came < 2 * MINUTE
    simulation.run_for(HOUR, step=5 * MINUTE)
    assert {world.updates(f"api-{number:03}") for number in range(100)} == {1}
