"""Judges changes to groups that share a `one_at_a_time` name."""

from fnmatch import fnmatchcase

from tests.simulation.limits import is_enrolled
from tests.simulation.world import BOOT


def peers_of(oracle, name):
    """The other groups with its `one_at_a_time` name, as they are now."""

    def quorum(group):
        entries = [
            entry for entry in oracle.policy.groups if entry.one_at_a_time and fnmatchcase(group, entry.match)
        ]
        return entries[-1].one_at_a_time if entries else None

    others = (pool for pool in oracle.world.pools.values() if pool.name != name)
    return [pool for pool in others if quorum(name) and quorum(pool.name) == quorum(name)]


def judge_overlap(oracle, name):
    """For any change, a rollback too."""
    for peer in peers_of(oracle, name):
        oracle.tally["changes beside a peer"] += 1
        is_changing = peer.update and peer.update.ours
        oracle.demand(not is_changing, "one at a time", f"{name} was changed beside {peer.name}")


def judge_health_of_peers(oracle, calls, name):
    """For anything but a rollback. A peer that cannot be read is not known to be well."""
    now = oracle.world.now

    def is_unwell(state):
        return any(vm.is_ill(calls.surveyed) or now - vm.born < BOOT for vm in state.vms)

    for peer in peers_of(oracle, name):
        states = oracle.states(calls, peer.name)
        if peer.name in calls.seen:
            unwell = all(is_enrolled(oracle.policy, state) and is_unwell(state) for state in states)
        else:
            unwell = (
                oracle.is_known(peer.name)
                and is_enrolled(oracle.policy, peer)
                and peer.scope not in calls.listed
            )
        oracle.demand(not unwell, "peers are well", f"{name} was changed while {peer.name} may be unwell")


def may_have_been_held_by_a_peer(oracle, calls, name):
    """A peer that is unwell or out of reach for an hour holds the group, and its wave goes on."""
    past = (each for peer in peers_of(oracle, name) for _, each in oracle.world.past[peer.name])
    return any(
        each.scope not in calls.listed
        or not each.capacity
        or any(b.ill_after is not None for b in each.running)
        for each in past
    )
