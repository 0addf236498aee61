"""Drives an adapter as the loop does. Every pass opens it anew, and operations go through JSON."""

import msgspec
from msgspec.structs import replace

from rollwright.events import Hint
from rollwright.model.evidence import Priority, ReadUpdate
from rollwright.model.operations import Kind, Operation
from rollwright.model.reasons import Blocker
from rollwright.model.records import GroupRecord, Records
from rollwright.model.trials import Trial
from rollwright.model.updates import UpdateState
from rollwright.planner.blame import judge_update
from rollwright.planner.health import tally
from rollwright.planner.trials import take_look
from rollwright.planner.weighing import Count, weigh
from rollwright.policy.model import Policy
from tests.fleets import HOUR, MINUTE


class Core:
    """As little of the loop as it takes to drive an adapter, for the one group `web`."""

    def __init__(self, rig, policy=None):
        self.policy = policy or Policy()
        self.rig, self.user, self.records = rig, rig.user, Records({}, {})

    def survey(self):
        self.adapter = self.rig.open_adapter(self.policy)
        self.reader = self.adapter.survey(self.records, Hint())
        return self.reader.snapshot

    def group(self):
        return self._kept(next(group for group in self.survey().groups if group.name == "web"))

    def prepare(self, image, kind=Kind.ROLL, **more):
        """Returns the operation, or why it cannot start."""
        group = self.group()
        (release,) = (each for each in self.reader.snapshot.catalogues["web"].releases if each.label == image)
        images, before = (
            {i.architecture: i} for i in (release.copy_in(group.region, group.owner), group.launches[0])
        )
        operation = Operation(f"{kind}-{image}", kind, "", self.adapter.now(), images, before, **more)
        prepared = group.blocker or self.reader.preflight(self.key, operation)
        if isinstance(prepared, Blocker):
            return prepared
        self.records.shared.update(prepared.shared)
        self.records.groups[self.key].restore = prepared.restore or group.restore
        self.operation = _stored(replace(operation, token=prepared.token))
        return self.operation

    def write(self, method, *arguments, before_call=lambda: None):
        with self.reader.writing(self.records, before_call) as writer:
            return getattr(writer, method)(self.key, *arguments)

    def start(self, image, kind=Kind.ROLL, **more):
        operation = self.prepare(image, kind, **more)
        self.operation = _stored(replace(operation, token=self.write("advance", operation)))

    def status(self, **stopping):
        self.group()
        status = self.reader.status(ReadUpdate(self.key, Priority.UPDATE, self.operation, **stopping))
        self._kept(status.group)
        self.operation = _stored(replace(self.operation, token=status.token))
        return status

    def failure(self, status):
        trial, of_instances = Trial((), self.operation.created), None
        if status.new_instances:
            trial, look = take_look(trial, status.new_instances, status.old_instances, trial.began)
            of_instances = weigh(trial, look, Count())
        return judge_update(status, self.operation, of_instances, self.adapter.now())

    def follow(self, until=lambda status: status.state is UpdateState.ENDED, **stopping):
        for _ in range(HOUR // MINUTE):
            if until(status := self.status(**stopping)):
                return status
            self.rig.world.advance(MINUTE)
        raise AssertionError(f"It never happened: {status}")

    def tally(self, since=None):
        health = self.reader.health(self.key, since, thorough=True)
        return tally(health.instances, health.time, since)

    def _kept(self, group):
        self.key = group.key
        record = self.records.groups.setdefault(group.key, GroupRecord(group.name, group.scope, "web"))
        record.cache, record.restore = group.cache, group.restore
        return group


def _stored(value):
    return msgspec.json.decode(msgspec.json.encode(value), type=type(value))


def names(images):
    return sorted(image.label for image in images)


def running(group):
    return names(instance.image for instance in group.instances)
