"""Managed instance groups, behind the engine's Adapter protocol."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property

from msgspec import Raw
from msgspec.structs import replace

from rollwright.errors import CloudError
from rollwright.events import Hint
from rollwright.gcp.api import Google
from rollwright.gcp.rollout.ages import launch_times
from rollwright.gcp.rollout.cleanup import clean_up
from rollwright.gcp.rollout.health import health
from rollwright.gcp.rollout.identity import Identities
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.native import GcpGroup, as_gcp
from rollwright.gcp.rollout.preflight import obstacle, prepare
from rollwright.gcp.rollout.restore import restore_of
from rollwright.gcp.rollout.survey import Survey
from rollwright.gcp.rollout.templates.clones import needed
from rollwright.gcp.rollout.terraform import announce, publish_deleted, publish_spare
from rollwright.gcp.rollout.updates import in_place, rolling, timing
from rollwright.gcp.rollout.updates.status import status
from rollwright.gcp.rollout.updates.tokens import UpdateToken
from rollwright.gcp.store import for_many_reads
from rollwright.model.ages import LaunchTimes
from rollwright.model.evidence import (
    CalendarState,
    Prepared,
    Read,
    ReadAges,
    ReadFailed,
    ReadHealth,
    ReadPreflight,
    ReadUpdate,
    Snapshot,
    StackState,
)
from rollwright.model.health import GroupHealth
from rollwright.model.image_facts import ImageFacts
from rollwright.model.images import Image
from rollwright.model.opaque import NOTHING, pack, unpack
from rollwright.model.operations import Kind, Operation, TagChange
from rollwright.model.pace import Pace
from rollwright.model.reasons import Blocker
from rollwright.model.records import Records
from rollwright.model.updates import UpdateState, UpdateStatus
from rollwright.policy.model import Policy
from rollwright.state.store import Store

_IMAGES = "images"
_UNDER_WAY = (UpdateState.RUNNING, UpdateState.SETTLING)


class GcpAdapter:
    name = "gcp"

    def __init__(self, google: Google, policy: Policy, store: Store) -> None:
        """The store is for what is published to Terraform."""
        self._google, self._policy, self._store = google, policy, store
        self.ends: dict[str, datetime] = {}
        """By the group's path: the earliest end of each update that the last pass left running."""

    def now(self) -> datetime:
        return self._google.now()

    def survey(self, records: Records, hint: Hint) -> "GcpPass":
        """No event announces an update's progress, so no hint narrows it."""
        inventory, self.ends = Inventory(self._google), {}
        identities = Identities(unpack(records.shared.get(_IMAGES, NOTHING), dict[str, Image]))
        inventory.library.identities = identities
        survey = Survey(inventory, self._policy, records)
        groups = survey.groups()
        snapshot = Snapshot(
            self.name,
            self.now(),
            tuple(group.plain() for group in groups),
            survey.catalogues,
            frozenset(survey.listed),
            {scope: ReadFailed.of(error) for scope, error in survey.unreachable.items()},
            shared={_IMAGES: pack(known)} if (known := identities.to_store()) else {},
        )
        return GcpPass(inventory, self._store, snapshot, {group.key: group for group in groups}, self.ends)


class GcpPass:
    """One pass's Reader and Writer."""

    def __init__(
        self,
        inventory: Inventory,
        store: Store,
        snapshot: Snapshot,
        groups: dict[str, GcpGroup],
        ends: dict[str, datetime],
    ) -> None:
        self._inventory, self._store, self.snapshot, self._groups = inventory, store, snapshot, groups
        self._ends = ends
        self._restores: dict[str, Raw] = {}
        self._records, self._ages_asked = Records(), 0
        self.shared: dict[str, Raw] = {}

    @property
    def inventory(self) -> Inventory:
        return self._inventory

    def group(self, key: str) -> GcpGroup:
        return self._groups[key]

    def expect(self, reads: Sequence[Read]) -> None:
        self._ages_asked = sum(isinstance(read, ReadAges) for read in reads)
        close = (self._groups[read.group].native.manager for read in reads if _reads_vms(read))
        self._inventory.vm_listings.expect(list({manager.key: manager for manager in close}.values()))
        starting = [read for read in reads if isinstance(read, ReadPreflight)]
        self._inventory.expect_clones(
            self._groups[read.group].native.template.path
            for read in starting
            if read.operation.kind is Kind.ROLL
        )

    def status(self, read: ReadUpdate) -> UpdateStatus:
        group, operation = self._groups[read.group], read.operation
        found = (
            in_place.status(group, operation) if operation.in_place else status(self._inventory, group, read)
        )
        group = self._groups[read.group] = as_gcp(found.group)
        # One that Compute Engine has finished with waits for a warm-up, which a listing cannot show.
        if found.state in _UNDER_WAY and not (operation.in_place or group.native.manager.is_at_its_target):
            self._await(group, operation, unpack(found.token, UpdateToken))
        return replace(found, group=found.group.plain())

    def health(self, key: str, since: datetime | None, *, thorough: bool) -> GroupHealth:
        return health(self._inventory, self._groups[key], since, thorough=thorough)

    def lacks_tags(self, key: str, change: TagChange) -> bool:
        return self._groups[key].tags_pending

    def stack_state(self, key: str) -> StackState:
        return StackState()

    def launch_times(self, key: str) -> LaunchTimes:
        return launch_times(self._inventory, self._groups[key], self._ages_asked)

    def calendar(self, name: str) -> CalendarState:
        raise CloudError("Google Cloud has no Change Calendars. Add `cloud: aws` to that freeze")

    def obstacle(self, key: str, operation: Operation) -> Blocker | None:
        return obstacle(self._inventory, self._groups[key], operation)

    def preflight(self, key: str, operation: Operation) -> Blocker | Prepared:
        return (in_place.prepare if operation.in_place else prepare)(
            self._inventory, self._groups[key], operation
        )

    def pace(self, key: str, operation: Operation) -> Pace:
        return timing.pace(self._inventory, self._groups[key], operation)

    def image_facts(self, image: Image) -> ImageFacts | None:
        return self._inventory.library.facts(image)

    @contextmanager
    def writing(self, records: Records, before_call: Callable[[], None]) -> Iterator["GcpPass"]:
        self.shared, self._records = records.shared, records
        self._restores = {key: record.restore for key, record in records.groups.items()}
        self.expect(())
        self._store = for_many_reads(self._store, len(records.groups))
        with self._inventory.google.transport.guarded(before_call):
            yield self

    def advance(self, key: str, operation: Operation) -> Raw:
        group = self._as_stored(key)
        announce(self._store, group, restore_of(group.restore))
        if operation.in_place:
            in_place.start(self._inventory, group, operation)
            return operation.token
        self._await(group, operation, update := rolling.advance(self._inventory, group, operation))
        return pack(update)

    def stop(self, key: str, operation: Operation) -> None:
        if not operation.in_place:
            rolling.stop(self._inventory, self._as_stored(key), operation)

    def clean_up(self, key: str, busy: Collection[str], pin: Image | None) -> Raw:
        if key not in self._groups:
            publish_deleted(self._inventory, self._store, key, self._records.groups[key])
            return NOTHING
        spared = {path for other, paths in self._needed.items() if other != key for path in paths}
        restore = clean_up(self._inventory, self._store, self._as_stored(key), spared, pin)
        self._restores[key], self._needed[key] = pack(restore), needed(restore)
        return self._restores[key]

    def publish_spare(self, key: str) -> None:
        publish_spare(self._store, self._as_stored(key))

    @cached_property
    def _needed(self) -> dict[str, set[str]]:
        """For each group, the templates that it may go back to."""
        return {key: needed(restore_of(packed)) for key, packed in self._restores.items()}

    def _await(self, group: GcpGroup, operation: Operation, update: UpdateToken) -> None:
        if end := timing.earliest_end(self._inventory, group, operation, update):
            self._ends[group.native.manager.path] = end

    def _as_stored(self, key: str) -> GcpGroup:
        spare = tuple(self._records.groups[key].spare)
        return replace(self._groups[key], restore=self._restores[key], spare=spare)


def _reads_vms(read: Read) -> bool:
    return read.thorough if isinstance(read, ReadHealth) else isinstance(read, ReadUpdate | ReadPreflight)
