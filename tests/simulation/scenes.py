"""Short ways to script one history. The oracle watches these too."""

from rollwright.model.phases import Active
from tests.fleets import MINUTE, in_wave
from tests.simulation.calls import STALEST, Faults
from tests.simulation.simulation import Simulation

STALE = Faults(lag=STALEST, always_stale=True)
NO_SOAK = "channels: {web: {waves: {1: {soak: 0}}}}"
NO_STEPS = "channels: {web: {waves: {1: {steps: []}}}}"


def fleet(cloud, policy="", tags=None, **waves):
    """Groups of two instances on v1, by name and wave, which Rollwright has seen. It is midnight."""
    simulation = Simulation(cloud, policy)
    simulation.world.publish("v1")
    for name, wave in waves.items():
        simulation.world.group(name, "v1", 2, in_wave(wave) | (tags or {}))
    simulation.run_for(2 * MINUTE)
    return simulation, simulation.world


def reasons(simulation):
    return {group["name"]: group["reason"] for group in simulation.command(action="plan")["groups"]}


def kinds(simulation):
    return [notice.kind for notice in simulation.oracle.notices]


def operations(simulation):
    """Those that are stored, by the group's key."""
    phases = {key: state.phase for key, state in simulation.control.groups.items()}
    return {key: phase.operation for key, phase in phases.items() if isinstance(phase, Active)}


def events(simulation, **subject):
    return [
        entry["event"] for entry in simulation.command(action="history", limit=5000, **subject)["history"]
    ]


def finish_update(world, name):
    """Stop the clock just after the group's update has ended."""
    while world.pools[name].update:
        world.advance(1)


def edit(simulation, name, **fields):
    """Someone else changes the group."""
    simulation.world.change(name, **fields)
    simulation.oracle.edited[name] = simulation.world.now
