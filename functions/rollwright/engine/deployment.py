"""Everything that one invocation works with."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from uuid import uuid4

from rollwright.engine.adapter import Adapter
from rollwright.notices.notice import Notifier
from rollwright.policy.model import Policy
from rollwright.state.control import StoredState
from rollwright.state.store import Store


@dataclass(frozen=True)
class Deployment:
    adapter: Adapter
    store: Store
    policy: Policy
    notify: Notifier
    seconds_left: Callable[[], float]
    policy_source: bytes = b""
    starts_nothing: bool = False
    """The mode has become observe. Its passes only see earlier updates through, and undo those that fail."""

    def read_state(self) -> StoredState:
        return StoredState(self.store, self.adapter.name, self.adapter.now)


def new_seed() -> str:
    """Unique to a pass. Seeds ascend, so that history entries of one second keep their order."""
    return f"{time.time_ns():x}{uuid4().hex[:8]}"
