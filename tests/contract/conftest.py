"""Each test runs against both real adapters, in the sandbox, and both in-memory ones."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pytest

from rollwright.policy.model import Policy
from rollwright.state.store import Store
from tests.fleets import _READS
from tests.memory_store import MemoryStore
from tests.simulation.adapters import ADAPTERS
from tests.simulation.calls import CalledStore, Calls, Faults
from tests.simulation.world import World


@dataclass
class Rig:
    user: Any
    world: Any
    """It has `advance` and `break_image`."""
    store: Store
    open_adapter: Callable[[Policy], Any]
    cut_off: Callable[[], object]
    """Makes listing the groups fail."""
    changes: Callable[[], int]
    """How many calls so far could have changed something."""


@pytest.fixture(params=["aws", "gcp", "aws-in-memory", "gcp-in-memory"])
def rig(request):
    cloud, _, in_memory = request.param.partition("-")
    if in_memory:
        world = World(cloud)
        calls = Calls(world, Faults(seconds=10**9))
        return Rig(
            world,
            world,
            CalledStore(MemoryStore(), calls),
            lambda policy: ADAPTERS[cloud](calls, policy),
            lambda: world.unreachable.add("east"),
            lambda: calls.writes,
        )
    sandbox = request.getfixturevalue("sandbox")
    sandbox.deliver = False
    access = import_module(f"rollwright.{cloud}.access")
    user = getattr(import_module(f"rollwright.sandbox.demo.{cloud}_user"), f"{cloud.title()}User")(sandbox)
    store = access.open_store("rollwright")
    listing = {
        "aws": ("autoscaling", "DescribeAutoScalingGroups", "AccessDenied"),
        "gcp": ("compute", "instanceGroupManagers.aggregatedList", "forbidden"),
    }[cloud]
    return Rig(
        user,
        sandbox,
        store,
        lambda policy: access.open_adapter(policy, store),
        lambda: sandbox.fail(*listing, 403, times=9),
        lambda: sum(not call["operation"].rpartition(".")[2].startswith(_READS) for call in sandbox.calls),
    )
