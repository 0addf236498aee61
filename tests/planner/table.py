"""Short ways to write down one moment of a fleet, and to plan it. No cloud or store is involved."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from rollwright.model.control import Control, Quarantine, State, Track, Wave
from rollwright.model.evidence import Prepared, ReadCalendar, ReadHealth, ReadPreflight, ReadTags, Snapshot
from rollwright.model.groups import Group, Instance, InstanceState
from rollwright.model.health import GroupHealth, InstanceHealth, Result, Signal
from rollwright.model.images import Catalogue, Image, Release
from rollwright.model.opaque import NOTHING
from rollwright.model.operations import Kind, Operation
from rollwright.model.phases import GroupState, Soaked, Soaking, Updating
from rollwright.model.records import GroupRecord, Records, Sighting
from rollwright.model.trials import Suspicion, Trial
from rollwright.model.updates import UpdateState, UpdateStatus
from rollwright.normalize.digest import digest
from rollwright.planner.plan import plan
from rollwright.policy.enrolment import Settings
from rollwright.policy.load import parse_policy

NOW = datetime(2027, 3, 1, 12, tzinfo=UTC)
FAILING = Signal(Result.FAILING, words="It fails.")


def ago(minutes):
    return NOW - timedelta(minutes=minutes)


def image(name):
    """v2 is a day newer than v1. A name such as arm2 is for arm64."""
    architecture = "arm64" if name.startswith("arm") else "x86_64"
    return Image(name, architecture, name, created=NOW - timedelta(days=10 - int(name[-1])))


def images(name):
    return {image(name).architecture: image(name)}


def group(name, runs="v1", wave=1, size=2, *, launches=None, settings=None, **fields):
    chosen = Settings(**{"channel": "web", "wave": wave} | (settings or {}))
    fields = {"instances": (Instance(image(runs)),) * size, "has_signal": True} | fields
    return Group(name, name, "east", chosen, (image(launches or runs),), **fields)


def operation(kind=Kind.ROLL, to="v2", before="v1", **fields):
    return Operation("earlier", kind, "outdated", ago(5), images(to), images(before), **fields)


def active(phase=Updating, minutes=5, of=None, **fields):
    return GroupState(phase(operation=of or operation(), since=ago(minutes), **fields), cleanup_due=True)


def soaking(minutes, release="v2"):
    return GroupState(Soaking((release,), ago(minutes), (release,)))


def soaked(release="v2", **fields):
    return GroupState(Soaked((release,), ago(60), (release,), **fields))


def tried_before(state, key="b"):
    """This state on the image's second try, after a first that failed in the group `key`."""
    return replace(state, trial=Trial(("v2",), ago(30), second_try=Suspicion(key, "It failed.")))


def wave(release="v2", **fields):
    return Wave(release, ago(90), **{"started": True, "promoted": ("v1",)} | fields)


def done(release="v2"):
    return wave(release, proven=True, promoted=("v1", release))


def quarantined(*names):
    return {name: Quarantine(name, "web", ago(90), "It failed.") for name in names}


def health(well=0, failing=0, alarms=(), others=()):
    """None of them is young."""
    instances = (
        InstanceHealth(f"i-{number}", InstanceState.HEALTHY, signals=(FAILING,) * (number < failing))
        for number in range(failing + well)
    )
    return GroupHealth(NOW, (*instances, *others), alarms)


def status(state=UpdateState.RUNNING, **facts):
    """An answer that `planned` completes with the group."""
    return lambda listed: UpdateStatus(state, listed, NOTHING, **facts)


def moment(
    *groups,
    published="v1 v2",
    policy="",
    states=None,
    waves=None,
    ran=None,
    records=None,
    announced=(),
    scans=None,
    **control,
):
    """The planner's arguments. `ran` is what a group was last known to run, if not what it launches."""
    releases = tuple(Release((image(name),), image(name).created) for name in published.split())
    snapshot = Snapshot("aws", NOW, groups, {"web": Catalogue(releases, "the images")}, frozenset(["east"]))
    snapshot = replace(snapshot, scans=scans)
    known = {}
    for each in groups:
        runs = images((ran or {}).get(each.key, each.launches[0].id))
        past = [images("v1")] if each.launches[0].id > "v1" else []
        record = GroupRecord(each.name, "east", each.settings.channel, each.settings.wave, "web", runs, past)
        had = {each.launches[0].release, *(instance.image.release for instance in each.instances)}
        record.reading = Sighting(digest([sorted(i.release for i in each.launches), sorted(had)]), ago(120))
        known[each.key] = replace(record, **(records or {}).get(each.key, {}))
    tracks = {"web/x86_64": Track({str(number): each for number, each in (waves or {}).items()}, announced)}
    state = State(Control(groups=states or {}, tracks=tracks, **control), Records(known))
    return snapshot, state, parse_policy(policy.encode())


class Planned:
    """The plan once every read has been answered. Groups are well and can start, unless told otherwise."""

    def __init__(
        self,
        *groups,
        healths=None,
        statuses=None,
        stops=None,
        preflights=None,
        lacks_tags=True,
        calendar=None,
        **given,
    ):
        snapshot, state, policy = moment(*groups, **given)
        listed, self.rounds = {each.key: each for each in groups}, []

        def answer(read):
            if isinstance(read, ReadHealth):
                # As behind a load balancer, ill health shows only in a thorough read.
                given = (healths or {}) if read.thorough else {}
                return given.get(read.group, health(well=listed[read.group].size))
            if isinstance(read, ReadPreflight):
                size = listed[read.group].size
                steps = read.operation.steps.fitted(size, -(-size // 10))
                return (preflights or {}).get(read.group, Prepared(NOTHING, steps=steps))
            if isinstance(read, ReadCalendar):
                return calendar
            if isinstance(read, ReadTags):
                return lacks_tags
            found = (statuses or {}).get(read.group, status())
            found = (stops or {}).get(read.group, found) if read.stopping else found
            return found(listed[read.group]) if callable(found) else found

        while (planned := plan(snapshot, state, policy, "seed")).reads:
            self.rounds.append(planned.reads)
            snapshot = replace(
                snapshot, evidence=snapshot.evidence | {r.key: answer(r) for r in planned.reads}
            )
        self.plan, self.control = planned, planned.state.control

    @property
    def reasons(self):
        return {key: str(decision.reason) for key, decision in self.plan.decisions.items()}

    @property
    def started(self):
        """By group, the image that an operation starts to bring."""
        starts = (effect for effect in self.plan.effects if getattr(effect, "is_start", False))
        return {start.group: " ".join(i.id for i in start.operation.images.values()) for start in starts}

    @property
    def events(self):
        return [event.event for event in self.plan.events]

    @property
    def notices(self):
        return [notice.kind for notice in self.control.outbox]

    def state(self, key):
        return self.control.groups.get(key, GroupState())

    def wave(self, number):
        return self.control.tracks["web/x86_64"].waves[str(number)]
