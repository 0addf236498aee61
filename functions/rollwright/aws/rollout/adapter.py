"""Auto Scaling groups, behind the engine's Adapter protocol."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from msgspec import Raw
from msgspec.structs import replace

from rollwright.aws.accounts import ROLLOUT_ROLE, Scope, scopes
from rollwright.aws.rollout import preflight
from rollwright.aws.rollout.ages import launch_times
from rollwright.aws.rollout.calendars import calendar_state
from rollwright.aws.rollout.groups import AwsGroup, as_aws, cached_summaries, read_groups
from rollwright.aws.rollout.health import health
from rollwright.aws.rollout.images.amis import Amis
from rollwright.aws.rollout.images.catalogue import catalogue
from rollwright.aws.rollout.images.facts import image_facts, scans
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.rollout.stacks.parameter import keep_entry_current, stack_state
from rollwright.aws.rollout.templates import cleanup
from rollwright.aws.rollout.templates.refs import Ref, refs
from rollwright.aws.rollout.terraform import publish, publish_deleted, publish_spare
from rollwright.aws.rollout.updates import change_set, refresh, refresh_status, retag, stack, timing
from rollwright.aws.rollout.updates.tokens import RefreshToken, RetagToken, StackToken, token_of
from rollwright.aws.session import Aws, Json
from rollwright.errors import CloudError
from rollwright.events import Hint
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
from rollwright.normalize.tags import inherited_tags
from rollwright.policy.enrolment import Enrolment
from rollwright.policy.model import Policy

_LINEAGE = "lineage"


@dataclass
class AwsAdapter:
    aws: Aws
    policy: Policy
    name: str = "aws"
    reached: list[Scope] | None = None
    """The scopes, where the CLI reaches them in its own way. The home scope is the first."""

    def now(self) -> datetime:
        return self.aws.now()

    def survey(self, records: Records, hint: Hint) -> "AwsPass":
        every = self.reached or scopes(self.aws, self.policy, ROLLOUT_ROLE)
        wanted, unreachable = _hinted(every, hint), dict[str, ReadFailed]()
        amis = Amis(unpack(records.shared.get(_LINEAGE, NOTHING), dict[str, list[str]]))
        enrol, readers = Enrolment(self.policy), []
        for scope in wanted:
            reader = ScopeReader(scope, self.policy, enrol, records, amis)
            try:
                reader.list_groups()
                readers.append(reader)
            except CloudError as error:
                unreachable[scope.name] = ReadFailed.of(error)
        # Channels come before groups, because they tell which images are copies of one another.
        channels = {settings.channel for reader in readers for settings in reader.settings.values()}
        catalogues, groups = {}, list[AwsGroup]()
        for channel in channels.union(record.channel for record in records.groups.values()) - {""}:
            users = [r.scope for r in readers if any(its.channel == channel for its in r.settings.values())]
            source = self.policy.channel(channel).aws
            catalogues[channel] = catalogue(amis, every, users, channel, source, self.now())
        for reader in readers:
            born = {name: tags for at, name, tags in hint.births if _scope_at(every, at) == reader.scope.name}
            try:
                listed = read_groups(reader, trust_aliases=hint.scopes is not None)
                groups += (
                    _as_born(group, born[group.name]) if group.name in born else group for group in listed
                )
            except CloudError as error:
                unreachable[reader.scope.name] = ReadFailed.of(error)
        snapshot = Snapshot(
            self.name,
            self.now(),
            tuple(group.plain() for group in groups),
            catalogues,
            listed=frozenset(scope.name for scope in wanted if scope.name not in unreachable),
            unreachable=unreachable,
            skipped=frozenset(scope.name for scope in every if scope not in wanted),
            shared={_LINEAGE: pack(amis.lineage)} if amis.lineage else {},
            scans=scans(amis, catalogues.values(), groups),
        )
        return AwsPass(every, snapshot, readers, {group.key: group for group in groups})


class AwsPass:
    """One pass's Reader and Writer."""

    def __init__(
        self, every: list[Scope], snapshot: Snapshot, readers: list[ScopeReader], groups: dict[str, AwsGroup]
    ) -> None:
        self.scopes, self._aws = every, every[0].aws
        self.snapshot, self.readers, self._groups = snapshot, readers, groups
        self.shared: dict[str, Raw] = {}
        self._expected: Sequence[Read] = ()

    def group(self, key: str) -> AwsGroup:
        return self._groups[key]

    def expect(self, reads: Sequence[Read]) -> None:
        self._expected = reads
        for read in reads:
            match read:
                case (
                    ReadHealth(since=datetime() as since, thorough=True)
                    | ReadUpdate(operation=Operation(created=since))
                ):
                    group = self._groups[read.group]
                    group.native.reader.activities.expect(group.name, since)

    def _asked(self, kind: type[Read], like: AwsGroup) -> Iterator[AwsGroup]:
        """The groups in the same account and Region that such a read is expected of."""
        groups = (self._groups[read.group] for read in self._expected if isinstance(read, kind))
        return (group for group in groups if group.native.reader is like.native.reader)

    def status(self, read: ReadUpdate) -> UpdateStatus:
        group, operation = self._groups[read.group], read.operation
        match token := token_of(operation):
            case RefreshToken():
                found = refresh_status.status(group, operation, token, stopping=read.stopping)
            case StackToken():
                found = stack.status(group, operation, token, stopping=read.stopping)
            case RetagToken(done):
                found = UpdateStatus(
                    UpdateState.ENDED if done else UpdateState.READY_FOR_NEXT, group, operation.token
                )
        self._groups[read.group] = as_aws(found.group)
        return replace(found, group=found.group.plain())

    def health(self, key: str, since: datetime | None, *, thorough: bool) -> GroupHealth:
        return health(self._groups[key], since, thorough=thorough)

    def lacks_tags(self, key: str, change: TagChange) -> bool:
        return bool(retag.edits(self._groups[key].native, change))

    def stack_state(self, key: str) -> StackState:
        return stack_state(self._groups[key])

    def launch_times(self, key: str) -> LaunchTimes:
        return launch_times(self._groups[key], self._asked(ReadAges, self._groups[key]))

    def calendar(self, name: str) -> CalendarState:
        return calendar_state(self._aws, name)

    def obstacle(self, key: str, operation: Operation) -> Blocker | None:
        group = self._groups[key]
        through_stack = (
            group.settings.stack_parameter and operation.kind is Kind.ROLL and not group.image_parameter
        )
        return (stack.obstacle if through_stack else refresh.obstacle)(group, operation)

    def preflight(self, key: str, operation: Operation) -> Blocker | Prepared:
        group = self._groups[key]
        if operation.kind is Kind.RETAG:
            return Prepared(pack(RetagToken()))
        preflight.preload_templates(group.native.reader, self._asked(ReadPreflight, group))
        through_stack = change_set.is_needed(group, operation)
        return (stack.prepare if through_stack else refresh.prepare)(group, operation)

    def pace(self, key: str, operation: Operation) -> Pace:
        return timing.pace(self._groups[key], operation)

    def image_facts(self, image: Image) -> ImageFacts | None:
        # With no group at home the policy lists accounts, so the home account's id has been read.
        at_home = (group.owner for group in self._groups.values() if not group.native.reader.scope.member)
        return image_facts(self.readers[0].amis, image.id, next(at_home, "") or self._aws.account)

    @contextmanager
    def writing(self, records: Records, before_call: Callable[[], None]) -> Iterator["AwsPass"]:
        self.shared = dict(records.shared)
        for reader in self.readers:
            reader.records = Records(records.groups, self.shared)
        with self._aws.transport.guarded(before_call):
            yield self

    def advance(self, key: str, operation: Operation) -> Raw:
        group = self._groups[key]
        match token := token_of(operation):
            case RefreshToken():
                if preflight.swaps(group, operation):
                    publish(group, rolling=True)
                return pack(refresh.start(group, operation, token))
            case StackToken():
                return pack(stack.advance(group, operation, token))
            case RetagToken():
                retag.retag(group.native, operation.tags or TagChange())
                return pack(RetagToken(done=True))

    def stop(self, key: str, operation: Operation) -> None:
        match token := token_of(operation):
            case RefreshToken():
                refresh_status.stop(self._groups[key], operation, token)
            case StackToken():
                stack.stop(self._groups[key], operation, token)

    def clean_up(self, key: str, busy: Collection[str], pin: Image | None) -> Raw:
        if not (group := self._groups.get(key)):
            self._clean_up_deleted(key, busy)
            return NOTHING
        # Terraform reads the latest version, which does not have the image while that is on trial.
        with _even_if_refused(lambda: publish(group, rolling=key in busy)):
            if group.launches:
                templates = {ref.template for ref in refs(group.native.asg)}
                cleanup.clean_up(group.native.reader, group.name, templates, busy)
        keep_entry_current(group)
        return NOTHING

    def publish_spare(self, key: str) -> None:
        publish_spare(self._groups[key])

    def _clean_up_deleted(self, key: str, busy: Collection[str]) -> None:
        record = self.readers[0].records.groups[key]
        reader = next(reader for reader in self.readers if reader.scope.name == record.scope)
        templates = {Ref.parse(text).template for text in cached_summaries(record.cache)}
        with _even_if_refused(lambda: publish_deleted(reader, record)):
            cleanup.clean_up(reader, record.name, templates, busy)


@contextmanager
def _even_if_refused(afterwards: Callable[[], None]) -> Iterator[None]:
    """After a passing fault both are tried again, in their order."""
    try:
        yield
    except CloudError as error:
        if not error.transient:
            afterwards()
        raise
    afterwards()


def _as_born(group: AwsGroup, tags: list[Json]) -> AwsGroup:
    """An edit can come before the first pass. It counts if the group was enrolled from the start."""
    watched = group.native.reader.enrol(group.name, {"Tags": tags}).on_tags
    return replace(group, first_tags=inherited_tags(tags)) if watched else group


def _hinted(every: list[Scope], hint: Hint) -> list[Scope]:
    names = {_scope_at(every, place) for place in hint.scopes or ()}
    return [scope for scope in every if scope.name in names] or every


def _scope_at(every: list[Scope], place: str) -> str:
    """An event names its place as ACCOUNT/REGION, even in the home account."""
    account, _, region = place.partition("/")
    return place if account and any(scope.member == account for scope in every) else region
