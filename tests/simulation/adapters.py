"""Two adapters over the small cloud. tests/contract holds them to the same terms as the real ones.

Like those, they only report facts, so the simulation runs the product's own rules of blame.
"""

from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache

from rollwright.errors import CloudError
from rollwright.model.ages import LaunchTimes
from rollwright.model.evidence import CalendarState, Prepared, ReadFailed, Snapshot
from rollwright.model.groups import Group, Instance, InstanceState
from rollwright.model.health import GroupHealth, InstanceHealth, Result, Signal
from rollwright.model.images import Catalogue, Image, Release
from rollwright.model.opaque import NOTHING, pack, unpack
from rollwright.model.operations import Kind
from rollwright.model.pace import Pace
from rollwright.model.reasons import Blocker, Reason
from rollwright.model.updates import Cause, Problem, Schedule, UpdateState, UpdateStatus
from rollwright.normalize.digest import digest, value_digest
from rollwright.policy.enrolment import Enrolment
from tests.simulation.world import BOOT, moment, seconds_of

SCOPES = ("east", "west")
_FAILING = Signal(Result.FAILING, words="An instance fails its health check.")
_STOPPED = Problem(Cause.STOPPED_BY_OTHER, "Someone stopped the update.")
_GIVEN_UP = {
    "person": _STOPPED,
    "image": Problem(Cause.UNHEALTHY, "New instances failed their health checks."),
    "group": Problem(Cause.CANNOT_LAUNCH, "There is no capacity."),
    "unknown": Problem(Cause.UNRECOGNISED, "Something went wrong."),
}


@lru_cache(maxsize=256)
def _image(build):
    return Image(build.name, build.architecture, build.name, created=moment(build.created))


class Unwatched:
    """Takes the place of the oracle, which hears of each reading and change."""

    def __getattr__(self, name):
        return lambda *_: None


class _Adapter:
    """It is its own reader and writer."""

    def __init__(self, call, policy, oracle=None):
        self._call, self._world, self._oracle = call, call.world, oracle or Unwatched()
        self._enrol = Enrolment(policy)

    def now(self):
        return moment(self._world.now)

    def survey(self, records, hint):
        call, unreachable = self._call, {}
        call.surveyed, call.seen, self._pools = self._world.now, {}, {}
        self._oracle.surveying(call)
        skipped = frozenset(SCOPES) - hint.scopes if self.name == "aws" and hint.scopes else frozenset()
        for scope in (scope for scope in SCOPES if scope not in skipped):
            try:
                pools = call("read groups", lambda scope=scope: self._list(scope))
            except CloudError as error:
                unreachable[scope] = ReadFailed.of(error)
            else:
                call.seen.update((pool.name, pool) for pool in pools)
        groups = [
            g for g in map(self._group, call.seen.values()) if g.settings.enrolled or g.key in records.groups
        ]
        channels = {g.settings.channel for g in groups} | {r.channel for r in records.groups.values()}
        catalogues = {channel: self._catalogue(channel) for channel in sorted(channels - {""})}
        listed = frozenset(SCOPES) - skipped - unreachable.keys()
        call.listed = listed
        self.snapshot = Snapshot(
            self.name, self.now(), tuple(groups), catalogues, listed, unreachable, skipped
        )
        return self

    def group(self, key):
        return self._group(self._pools[key])

    def expect(self, reads):
        pass

    def calendar(self, name):
        def read():
            if (is_open := self._world.was_open(name, self._world.now)) is None:
                raise CloudError(f"There is no calendar {name}.")
            return CalendarState(is_open)

        return self._call("read calendar", read)

    def health(self, key, since, *, thorough):
        listed = self._pools[key]
        pool = self._read(key) if thorough else listed
        self._oracle.examined(self._call, listed, pool, since and seconds_of(since), thorough)
        return self._health(pool.vms, thorough=thorough)

    def preflight(self, key, operation):
        pool = self._read(key)
        if pool.update:
            return _foreign(pool)
        going_back = operation.kind is Kind.ROLL_BACK
        if any(b.deleted and (going_back or b not in pool.builds) for b in self._builds(operation)):
            return Blocker(Reason.NO_WAY_BACK, "The image is gone.")
        return Prepared(pack({"after": len(pool.updates)}), steps=operation.steps.fitted(len(pool.vms), 1))

    def pace(self, key, operation):
        size = len(self._pools[key].vms)
        return Pace(size, timedelta(minutes=1), steps=operation.steps.fitted(size, 1))

    def image_facts(self, image):
        return None

    def status(self, read):
        operation, token = read.operation, unpack(read.operation.token, dict)
        pool = self._read(read.group)
        number = next((n for n, each in enumerate(pool.updates) if n >= token["after"] and each.ours), None)
        if number is None:
            state = UpdateState.NOT_LISTED if "started" in token else UpdateState.NOT_FOUND
            return UpdateStatus(state, self.group(read.group), operation.token)
        update, judged = pool.updates[number], operation.kind is Kind.ROLL and not read.stopping
        brought = {
            self._world.builds[i.id] for i in operation.images.values() if i not in operation.before.values()
        }
        self._oracle.reported(self._call, pool, update, brought if judged else set())
        new, old = (
            self._health(
                [
                    vm
                    for vm in pool.vms
                    if (vm.born >= update.started and vm.build in update.builds) is is_new
                ],
                thorough=True,
            )
            for is_new in (True, False)
        )
        facts = {
            "state": UpdateState.RUNNING if update.active else UpdateState.ENDED,
            "old_instances": old.instances,
        }
        facts |= {"step_reached": update.reached and moment(update.reached)} | self._facts(pool, update, new)
        token |= {"started": number, "steps_left": len(update.steps)}
        return UpdateStatus(group=self._group(pool), token=pack(token), **facts)

    @contextmanager
    def writing(self, records, before_call):
        self.shared = records.shared
        with self._call.guarded(before_call):
            yield self

    def stop(self, key, operation):
        pool, number = self._read(key), unpack(operation.token, dict)["started"]
        if len(pool.updates) <= number:
            raise CloudError("The update does not show yet.", transient=True)
        if len(pool.updates) == number + 1 and pool.updates[-1].status == "running":
            self._call("write stop", lambda: self._halt(pool))

    def _begin(self, key, operation, **options):
        pool = self._present(key)
        builds = self._builds(operation) if operation.kind.changes_image else pool.builds
        self._oracle.starting(self._call, pool, operation, builds)
        steps, time = operation.steps.sizes, int(operation.steps.time.total_seconds())
        self._world.begin(pool.name, builds, ours=True, steps=steps, step_time=time, **options)
        return pack(unpack(operation.token, dict) | {"started": len(pool.updates)})

    def _builds(self, operation):
        return tuple(self._world.builds[i.id] for _, i in sorted(operation.images.items(), reverse=True))

    def _list(self, scope):
        if scope in self._world.unreachable:
            raise CloudError(f"{scope} does not answer", transient=True)
        lag = self._call.lag()
        pools = (self._world.seen(name, lag) for name in self._world.past)
        return [pool for pool in pools if pool and pool.scope == scope]

    def _present(self, key):
        scope, _, name = key.partition("/")
        if scope in self._world.unreachable or name not in self._world.pools:
            raise CloudError(f"{name} does not answer, or is gone", transient=True)
        return self._world.pools[name]

    def _read(self, key):
        def read():
            present = self._present(key)
            return self._world.seen(present.name, self._call.lag()) or present

        return self._call("read group", read)

    def _catalogue(self, channel):
        def read():
            listed = (b for b in self._world.builds.values() if b.channel == channel and not b.withdrawn)
            return tuple(Release((_image(build),), _image(build).created) for build in listed)

        try:
            return Catalogue(self._call("read images", read), f"the images of {channel}")
        except CloudError as error:
            return Catalogue(problem=str(error), transient=True)

    def _health(self, vms, *, thorough):
        now = self._world.now
        instances = (
            InstanceHealth(
                f"{vm.number}-{vm.born}",
                self._state(vm),
                moment(vm.born),
                (_FAILING,) * (vm.is_ill(now) if thorough else vm.looks_ill(now)),
                release=vm.build.name,
            )
            for vm in vms
        )
        return GroupHealth(self.now(), tuple(instances))

    def _state(self, vm):
        """As a listing shows it, which is blind to a load balancer."""
        if vm.looks_ill(self._world.now):
            return InstanceState.UNHEALTHY
        return InstanceState.HEALTHY if self._world.now - vm.born >= BOOT else InstanceState.STARTING

    def _group(self, pool):
        key = f"{pool.scope}/{pool.name}"
        self._pools[key] = pool
        return Group(
            key,
            pool.name,
            pool.scope,
            self._enrol(pool.name, pool.enrolment),
            tuple(map(_image, pool.builds)),
            tuple(Instance(_image(vm.build), self._state(vm), _is_stale(pool, vm)) for vm in pool.vms),
            config=f"{pool.launch} {pool.builds} {sorted(pool.tags.items())}",
            has_signal=True,
            reversible=not any(build.deleted for build in pool.builds),
            **self._particulars(pool),
        )


class LikeAws(_Adapter):
    """The group changes only when a refresh succeeds. It can roll back, and takes no request token."""

    name = "aws"

    def lacks_tags(self, key, change):
        return any(_retagged(vm, change) != vm for vm in self._read(key).vms)

    def launch_times(self, key):
        """Of the instances that the listing named."""
        return self._call("read instances", lambda: _launch_times(self._pools[key]))

    def preflight(self, key, operation):
        return Prepared(NOTHING) if operation.kind is Kind.RETAG else super().preflight(key, operation)

    def status(self, read):
        if read.operation.kind is not Kind.RETAG:
            return super().status(read)
        state = UpdateState.READY_FOR_NEXT if read.operation.token == NOTHING else UpdateState.ENDED
        return UpdateStatus(state, self.group(read.group), read.operation.token)

    def advance(self, key, operation):
        if operation.kind is Kind.RETAG:
            return self._call("write tags", lambda: self._retag(self._present(key), operation.tags))
        pool, listed = self._read(key), self._pools[key]
        if (pool.enrolment, pool.builds) != (listed.enrolment, listed.builds):
            raise CloudError(f"{pool.name} has just been changed", transient=True)

        def start():
            if self._present(key).update:
                raise CloudError("InstanceRefreshInProgress", transient=True)
            reverts = operation.kind is Kind.ROLL and not any(build.deleted for build in pool.builds)
            every = operation.tags is not None or operation.launched_before is not None
            return self._begin(key, operation, every=every, reverts=reverts)

        return self._call("write start", start)

    def clean_up(self, key, busy, pin):
        return NOTHING

    def _retag(self, pool, change):
        self._oracle.retagging(self._call, pool)
        self._world.change(pool.name, vms=tuple(_retagged(vm, change) for vm in pool.vms))
        return pack({"retagged": True})

    def _halt(self, read):
        # The call names no refresh, so it stops whichever is running by then.
        pool = self._world.pools.get(read.name)
        if not pool or not pool.update or pool.update.status != "running":
            raise CloudError("ActiveInstanceRefreshNotFound")
        self._oracle.stopping(self._call, pool)
        self._world.halt(pool.name, "person", revert=pool.update.reverts)

    def _facts(self, pool, update, new):
        problems = (_GIVEN_UP[update.cause],) if update.cause else ()
        return {"problems": problems, "new_instances": None if update.status == "done" else new}

    def _particulars(self, pool):
        is_limited = self._enrol(pool.name, pool.enrolment).max_instance_age
        return {
            "tags": pool.tags if "rollwright-on-tags" in pool.enrolment else None,
            "members": digest([(vm.number, vm.born) for vm in pool.vms]) if is_limited else "",
        }


class LikeGoogle(_Adapter):
    """The template changes at once. An update never fails or rolls back, and brings pending labels."""

    name = "gcp"

    def lacks_tags(self, key, change):
        return self.group(key).tags_pending

    def launch_times(self, key):
        return _launch_times(self._read(key))

    def preflight(self, key, operation):
        pool, group = self._pools[key], self.group(key)
        drifted = any(_is_stale(pool, vm) for vm in pool.vms)
        if (operation.kind is Kind.RETAG and drifted) or (
            group.tags_pending and not group.settings.on_tags and operation.kind is not Kind.ROLL_BACK
        ):
            return Blocker(Reason.PENDING_CHANGES, "An update would apply another change too.")
        return super().preflight(key, operation)

    def advance(self, key, operation):
        def patch():
            self._unchanged(key)
            old = {"born_before": seconds_of(operation.launched_before)} if operation.launched_before else {}
            return self._begin(key, operation, in_place=operation.kind is Kind.RETAG, **old)

        def end_step():
            pool = self._unchanged(key)
            if pool.update and pool.update.reached and len(pool.update.steps) == token["steps_left"]:
                self._oracle.ending_step(self._call, pool)
                self._world.end_step(pool.name, self._world.now)
            return operation.token

        token = unpack(operation.token, dict)
        return (
            self._call("write step", end_step) if "steps_left" in token else self._call("write start", patch)
        )

    def clean_up(self, key, busy, pin):
        def give_back():
            self._oracle.cleaning_up(self._call, self._unchanged(key))
            self._world.change(pool.name, lent=False)

        if (pool := self._pools.get(key)) and pool.lent and not pool.update:
            self._call("write cleanup", give_back)
        return NOTHING

    def _unchanged(self, key):
        if (pool := self._present(key)).fingerprint != self._pools[key].fingerprint:
            raise CloudError(f"Someone changed {pool.name} just now", transient=True)
        return pool

    def _halt(self, read):
        pool = self._world.pools.get(read.name)
        if not pool or pool.fingerprint != read.fingerprint:
            raise CloudError(f"Someone changed {read.name} just now", transient=True)
        if pool.update:
            self._oracle.stopping(self._call, pool)
            self._world.halt(pool.name, "person")

    def _facts(self, pool, update, new):
        if update.status == "stopped" or (update is not pool.updates[-1] and pool.builds != update.builds):
            return {"problems": (_STOPPED,)}
        if not update.active:
            return {}
        shortage = Problem(Cause.SHORTAGE, "There is no capacity.", moment(update.started))
        # The time that a step was held for does not count.
        began = max(update.started, update.resumed)
        return {
            "state": UpdateState.AT_STEP if update.reached else UpdateState.RUNNING,
            "problems": () if pool.capacity else (shortage,),
            "new_instances": None if update.in_place else new,
            "schedule": Schedule(moment(began), len(pool.vms), timedelta(minutes=5)),
        }

    def _particulars(self, pool):
        # Instances that are about to be replaced get the labels that way.
        replaced = any(_is_stale(pool, vm) for vm in pool.vms) and "rollwright-on-drift" in pool.enrolment
        retags = pool.enrolment.get("rollwright-on-tags") == "retag"
        return {
            "tags_pending": any(vm.tags != pool.tags for vm in pool.vms) and not (retags and replaced),
            "blocker": _foreign(pool) if pool.update else None,
            "needs_cleanup": pool.lent and not pool.update,
        }


ADAPTERS = {"aws": LikeAws, "gcp": LikeGoogle}


def _foreign(pool):
    return Blocker(Reason.FOREIGN_UPDATE, "Someone else's update is running.", moment(pool.update.started))


def _launch_times(pool):
    return LaunchTimes(tuple(sorted(moment(vm.born) for vm in pool.vms)))


def _is_stale(pool, vm):
    return vm.launch != pool.launch or vm.build not in pool.builds


def _retagged(vm, change):
    kept = {k: v for k, v in vm.tags.items() if value_digest(v) not in change.removed.get(k, ())}
    return vm._replace(tags=kept | change.wanted)
