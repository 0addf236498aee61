"""Two adapters over the small cloud. tests/contract holds them to the same terms as the real ones."""

from functools import lru_cache

from rollwright.errors import CloudError
from rollwright.rollout.cloud import Progress, State, Survey
from rollwright.rollout.enrolment import Enrolment
from rollwright.rollout.model import Catalogue, Group, Health, Instance, Release, Vital
from rollwright.rollout.reasons import Reason, hold, wait
from rollwright.rollout.refreshes import value_digest
from rollwright.state.control import Blame, Failure, Work
from rollwright.state.records import Image
from tests.simulation.world import BOOT, GIVES_UP, moment, seconds_of

SCOPES = ("east", "west")
_FOREIGN = wait(Reason.FOREIGN_UPDATE, "Someone else's update is running.")
_STOPPED = Failure(Blame.PERSON, "Someone stopped the update.")
_ILL = Failure(Blame.IMAGE, "New instances failed their health checks.")
_NO_CAPACITY = Failure(Blame.GROUP, "There is no capacity.")


@lru_cache(maxsize=256)
def _image(build):
    return Image(build.name, build.architecture, build.name, created=moment(build.created))


class Unwatched:
    """Takes the place of the oracle, which hears of each reading and change."""

    def __getattr__(self, name):
        return lambda *_: None


class _Adapter:
    def __init__(self, call, policy, oracle=None):
        self._call, self._world, self._oracle = call, call.world, oracle or Unwatched()
        self._enrol = Enrolment(policy)

    def now(self):
        return moment(self._world.now)

    def survey(self, records, hint):
        call, survey = self._call, Survey()
        call.surveyed, call.seen = self._world.now, {}
        self._oracle.surveying(call)
        for scope in SCOPES:
            if self.name == "aws" and hint.scopes and scope not in hint.scopes:
                survey.skipped.add(scope)
                continue
            try:
                pools = call("read groups", lambda scope=scope: self._list(scope))
            except CloudError as error:
                survey.unreachable[scope] = error
                continue
            survey.read.add(scope)
            call.seen.update((pool.name, pool) for pool in pools)
            groups = map(self._group, pools)
            survey.groups += (g for g in groups if g.settings.enrolled or records.get(g.key))
        channels = {g.settings.channel for g in survey.groups} | {r.channel for _, r in records.items()}
        survey.catalogues = {channel: self._catalogue(channel) for channel in sorted(channels - {""})}
        return survey

    def health(self, group, soak, *, thorough):
        pool = self._read(group) if thorough else group.native
        now = self._world.now
        ill = sum(vm.is_ill(now) if thorough else vm.looks_ill(now) for vm in pool.vms)
        self._oracle.examined(self._call, group.native, pool, soak and seconds_of(soak.since), thorough)
        return Health(sum(now - vm.born >= BOOT for vm in pool.vms) - ill, ill)

    def check(self, group, job):
        pool = self._read(group)
        if pool.update:
            return _FOREIGN
        if any(b.deleted and (job.work is Work.ROLL_BACK or b not in pool.builds) for b in self._builds(job)):
            return hold(Reason.NO_WAY_BACK, "The image is gone.")
        return {"after": len(pool.updates)}

    def progress(self, group, job):
        pool, after = self._read(group), job.ticket["after"]
        number = next((n for n, update in enumerate(pool.updates) if n >= after and update.ours), None)
        if number is None:
            return Progress(State.RUNNING if "started" in job.ticket else State.MISSING, group, job.ticket)
        state, failure = self._outcome(pool, pool.updates[number], job)
        judged = job.work is Work.ROLL and not job.failure
        brought = {self._world.builds[i.id] for i in job.images.values() if i not in job.before.values()}
        self._oracle.reported(self._call, pool, pool.updates[number], brought if judged else set())
        return Progress(state, self._group(pool), job.ticket | {"started": number}, failure=failure)

    def stop(self, group, job):
        pool = self._read(group)
        if len(pool.updates) <= job.ticket["started"]:
            raise CloudError("The update does not show yet.", transient=True)
        if len(pool.updates) == job.ticket["started"] + 1 and pool.updates[-1].status == "running":
            self._call("write stop", lambda: self._halt(pool))

    def _begin(self, group, job, **options):
        pool, builds = self._present(group), self._builds(job)
        if job.work in (Work.REFRESH, Work.RETAG):
            builds = pool.builds
        self._oracle.starting(self._call, pool, job.work, builds)
        self._world.begin(pool.name, builds, ours=True, **options)
        return job.ticket | {"started": len(pool.updates)}

    def _builds(self, job):
        return tuple(self._world.builds[image.id] for _, image in sorted(job.images.items(), reverse=True))

    def _list(self, scope):
        if scope in self._world.unreachable:
            raise CloudError(f"{scope} does not answer", transient=True)
        lag = self._call.lag()
        pools = (self._world.seen(name, lag) for name in self._world.past)
        return [pool for pool in pools if pool and pool.scope == scope]

    def _present(self, group):
        if group.scope in self._world.unreachable or group.name not in self._world.pools:
            raise CloudError(f"{group.name} does not answer, or is gone", transient=True)
        return self._world.pools[group.name]

    def _read(self, group):
        def read():
            present = self._present(group)
            return self._world.seen(group.name, self._call.lag()) or present

        return self._call("read group", read)

    def _catalogue(self, channel):
        def read():
            listed = (b for b in self._world.builds.values() if b.channel == channel and not b.withdrawn)
            return tuple(Release((_image(build),), _image(build).created) for build in listed)

        try:
            return Catalogue(self._call("read images", read), f"the images of {channel}")
        except CloudError as error:
            return Catalogue(problem=str(error), transient=True)

    def _group(self, pool):
        now = self._world.now
        instances = tuple(
            Instance(
                _image(vm.build),
                Vital.UNHEALTHY
                if vm.looks_ill(now)
                else Vital.HEALTHY
                if now - vm.born >= BOOT
                else Vital.STARTING,
                stale=vm.launch != pool.launch or vm.build not in pool.builds,
            )
            for vm in pool.vms
        )
        return Group(
            f"{pool.scope}/{pool.name}",
            pool.name,
            pool.scope,
            self._enrol(pool.name, pool.enrolment),
            tuple(map(_image, pool.builds)),
            instances,
            config=f"{pool.launch} {pool.builds} {sorted(pool.tags.items())}",
            has_signal=True,
            reversible=not any(build.deleted for build in pool.builds),
            native=pool,
            **self._particulars(pool),
        )


class LikeAws(_Adapter):
    """The group changes only when a refresh succeeds. It can roll back, and takes no request token."""

    name = "aws"

    def lacks_tags(self, group, change):
        return any(_retagged(vm, change) != vm for vm in self._read(group).vms)

    def check(self, group, job):
        return {} if job.work is Work.RETAG else super().check(group, job)

    def progress(self, group, job):
        if job.work is Work.RETAG:
            return Progress(State.ENDED if job.ticket else State.NEXT_STEP, group, job.ticket)
        return super().progress(group, job)

    def step(self, group, job):
        if job.work is Work.RETAG:
            return self._call("write tags", lambda: self._retag(self._present(group), job.tags))
        pool = self._read(group)
        if (pool.enrolment, pool.builds) != (group.native.enrolment, group.native.builds):
            raise CloudError(f"{group.name} has just been changed", transient=True)

        def start():
            if self._present(group).update:
                raise CloudError("InstanceRefreshInProgress", transient=True)
            reverts = job.work is Work.ROLL and not any(build.deleted for build in pool.builds)
            return self._begin(group, job, every=job.tags is not None, reverts=reverts)

        return self._call("write start", start)

    def tidy(self, group, busy):
        return group.memo

    def _retag(self, pool, change):
        self._oracle.touching(self._call, pool)
        self._world.change(pool.name, vms=tuple(_retagged(vm, change) for vm in pool.vms))
        return {"retagged": True}

    def _halt(self, read):
        # The call names no refresh, so it stops whichever is running by then.
        pool = self._world.pools.get(read.name)
        if not pool or not pool.update or pool.update.status != "running":
            raise CloudError("ActiveInstanceRefreshNotFound")
        self._oracle.stopping(self._call, pool)
        self._world.halt(pool.name, "person", revert=pool.update.reverts)

    def _outcome(self, pool, update, job):
        state = State.RUNNING if update.active else State.ENDED
        if update.status == "running":
            return state, _ILL if job.work is not Work.ROLL_BACK and _is_ill(
                pool, update, self._world
            ) else None
        return state, {"": None, "person": _STOPPED, "image": _ILL}.get(update.cause, _NO_CAPACITY)

    def _particulars(self, pool):
        return {"tags": pool.tags if "rollwright-on-tags" in pool.enrolment else None}


class LikeGoogle(_Adapter):
    """The template changes at once. An update never fails or rolls back, and brings pending labels."""

    name = "gcp"

    def lacks_tags(self, group, change):
        return group.tags_pending

    def check(self, group, job):
        pool = group.native
        drifted = any(vm.launch != pool.launch or vm.build not in pool.builds for vm in pool.vms)
        if (job.work is Work.RETAG and drifted) or (
            group.tags_pending and not group.settings.on_tags and job.work is not Work.ROLL_BACK
        ):
            return hold(Reason.PENDING_CHANGES, "An update would apply another change too.")
        return super().check(group, job)

    def step(self, group, job):
        def patch():
            self._unchanged(group.native, group)
            return self._begin(group, job, in_place=job.work is Work.RETAG)

        return self._call("write start", patch)

    def tidy(self, group, busy):
        def give_back():
            self._oracle.tidying(self._call, self._unchanged(group.native, group))
            self._world.change(group.name, lent=False)

        if group.native.lent and not group.native.update:
            self._call("write tidy", give_back)
        return group.memo

    def _unchanged(self, read, group):
        if (pool := self._present(group)).fingerprint != read.fingerprint:
            raise CloudError(f"Someone changed {group.name} just now", transient=True)
        return pool

    def _halt(self, read):
        pool = self._world.pools.get(read.name)
        if not pool or pool.fingerprint != read.fingerprint:
            raise CloudError(f"Someone changed {read.name} just now", transient=True)
        if pool.update:
            self._oracle.stopping(self._call, pool)
            self._world.halt(pool.name, "person")

    def _outcome(self, pool, update, job):
        if update.status == "stopped" or (update is not pool.updates[-1] and pool.builds != update.builds):
            return State.ENDED, _STOPPED
        if not update.active:
            return State.ENDED, None
        if not update.in_place and _is_ill(pool, update, self._world):
            return State.RUNNING, _ILL
        return State.RUNNING, _NO_CAPACITY if self._world.now - update.started > GIVES_UP else None

    def _particulars(self, pool):
        drifted = any(vm.launch != pool.launch or vm.build not in pool.builds for vm in pool.vms)
        # Instances that are about to be replaced get the labels that way.
        replaced = drifted and pool.enrolment.keys() >= {"rollwright-on-drift"}
        retags = pool.enrolment.get("rollwright-on-tags") == "retag"
        return {
            "tags_pending": any(vm.tags != pool.tags for vm in pool.vms) and not (retags and replaced),
            "obstacle": _FOREIGN if pool.update else None,
            "chore": pool.lent and not pool.update,
        }


ADAPTERS = {"aws": LikeAws, "gcp": LikeGoogle}


def _is_ill(pool, update, world):
    return any(vm.born >= update.started and vm.is_ill(world.now) for vm in pool.vms)


def _retagged(vm, change):
    kept = {k: v for k, v in vm.tags.items() if value_digest(v) not in change.removed.get(k, ())}
    return vm._replace(tags=kept | change.wanted)
