"""The real loop and the real commands, deployed in the small cloud, with the oracle looking on."""

import logging
from collections import Counter
from contextlib import contextmanager
from itertools import count

from greenlet import getcurrent, greenlet

from rollwright.commands.command import parse_command
from rollwright.commands.run import run
from rollwright.engine.deployment import Deployment
from rollwright.engine.loop import reconcile
from rollwright.errors import BadInputError, CloudError
from rollwright.events import Hint
from rollwright.policy.load import parse_policy
from rollwright.state.control import read_control
from tests.memory_store import MemoryStore
from tests.simulation.adapters import ADAPTERS
from tests.simulation.calls import NO_FAULTS, CalledStore, Calls, Crash
from tests.simulation.promises import Oracle
from tests.simulation.world import World

SWEEP = Hint(sweep=1200)
"""As if sweeps were so far apart that each reads every group which is being watched."""


class Invocation:
    """It runs only when it is told to go on, and as far as it is told."""

    def __init__(self, simulation, work, faults, seed):
        self._simulation, self.work = simulation, work
        self.calls = Calls(simulation.world, faults, seed, self._between)
        self._task, self._halts = greenlet(self._run), None
        self.report = self.outcome = self.error = None

    @property
    def done(self):
        return self._task.dead

    def go(self, calls=None, until=""):
        """To its end, or for so many calls, or up to the call whose name starts with `until`."""
        made = count()
        self._halts = lambda name: next(made) == calls or (until and name.startswith(until))
        self._task.parent = getcurrent()
        self._task.switch()
        self._simulation.oracle.check()
        return self

    def _between(self, name):
        if self._halts(name):
            self._task.parent.switch()

    def _run(self):
        simulation, calls, oracle = self._simulation, self.calls, self._simulation.oracle
        deployment = Deployment(
            ADAPTERS[simulation.world.cloud](calls, simulation.policy, oracle),
            CalledStore(simulation.store, calls, lambda: oracle.stored(calls, self.work, simulation.control)),
            simulation.policy,
            lambda notice: calls("write notice", lambda: oracle.told(calls, notice)),
            calls.seconds_left,
        )
        try:
            if isinstance(self.work, Hint):
                self.outcome = reconcile(deployment, self.work)
            else:
                self.report, self.outcome, _ = run(deployment, self.work)
        except (Crash, CloudError, BadInputError) as error:
            self.error = error
            oracle.log(f"  it ended with {error!r}")
        simulation.tally.update(calls.struck + Counter(invocations=1))
        oracle.finished(self)


class Simulation:
    def __init__(self, cloud, policy="", now=0):
        self.world, self.store = World(cloud, now), MemoryStore()
        self.policy = parse_policy(policy.encode()) if isinstance(policy, str) else policy
        self.tally = Counter()
        self.oracle = Oracle(self.world, self.policy, self.tally)
        self._ids = count()

    @property
    def control(self):
        return read_control(self.store).value

    def deploy(self, policy):
        self.policy = self.oracle.policy = policy
        self.oracle.something_happened()

    def invoke(self, work=SWEEP, faults=NO_FAULTS, seed=0):
        return Invocation(self, work, faults, seed)

    def sweep(self, faults=NO_FAULTS):
        return self.invoke(faults=faults).go()

    def typed(self, **fields):
        delivery = f"command-{next(self._ids)}"
        given = {name: value for name, value in fields.items() if value is not None}
        return parse_command(given, delivery=delivery, caller=delivery)

    def command(self, **fields):
        return self.invoke(self.typed(**fields)).go().report

    def run_for(self, seconds, step=60):
        for _ in range(seconds // step):
            self.world.advance(step)
            self.sweep()


@contextmanager
def defects_raised():
    """The loop logs a group's unexpected exception and carries on. Here it ends the history."""

    class Raise(logging.Handler):
        def emit(self, record):
            if record.exc_info:
                raise record.exc_info[1]

    logger, handler = logging.getLogger("rollwright"), Raise()
    logger.addHandler(handler)
    propagates, logger.propagate = logger.propagate, False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = propagates
