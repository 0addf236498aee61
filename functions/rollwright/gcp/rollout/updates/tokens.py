"""What an operation stores, to recognise its rolling update again."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct, field

from rollwright.gcp.api import Json
from rollwright.gcp.rollout.restore import BorrowedMinReady, BorrowedPolicy, BorrowedVersion, Clone, Ran
from rollwright.model.opaque import unpack
from rollwright.model.operations import Operation
from rollwright.model.updates import Schedule


class Stepping(StrEnum):
    CANARY = "canary"
    """The image is a second version, whose size each step raises."""
    LONG_WAIT = "long-wait"
    """The first batch is the smallest possible, and `minReadySec` keeps the old VMs through its step."""
    ONE_VM = "one-vm"
    """For a group that cannot surge: it stays opportunistic, and one VM is recreated by name."""


class UpdateToken(Struct, omit_defaults=True):
    number: str
    before: str
    target: str
    version_name: str
    update_policy: BorrowedPolicy
    clones: list[Clone] = []
    min_ready: BorrowedMinReady | None = None
    moves: bool = False
    """Its first patch changes the group's version."""
    ran: Ran | None = None
    version: BorrowedVersion | None = None
    leaving: list[str] = []
    """The releases that a rollback takes off the group."""
    selective: bool = False
    """The group stays opportunistic, and each step names VMs to recreate."""
    batch: list[str] = []
    """Those for the next step."""
    unfinished: str = field(default="", name="operation")
    """A Compute Engine operation that a step began, and did not see the end of."""
    started: datetime | None = None
    schedule: Schedule | None = None
    arrived: dict[str, int] = {}
    """When each VM was first seen on the target, if VMs keep their names. Seconds after the start."""
    reverts: bool = False
    """Every VM is on `before`, so a halt gives the group that version back."""
    stepping: Stepping | None = None
    step: int = 0
    reached: datetime | None = None
    """When the VMs of that step had warmed up."""
    at_step: bool = False
    """The next patch ends the step."""
    replaced: int = 0
    """The most VMs that it has been seen to have replaced."""

    @property
    def limits(self) -> Json:
        return self.update_policy.lent | ({"maxSurge": {"fixed": 0}} if self.selective else {})


def token_of(operation: Operation) -> UpdateToken:
    return unpack(operation.token, UpdateToken)
