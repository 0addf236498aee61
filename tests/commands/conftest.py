"""These tests take several passes, so they run the real loop and commands on the in-memory clouds."""

import pytest

from rollwright.policy.load import parse_policy
from tests.simulation.simulation import Simulation, defects_raised


class InMemoryUser:
    """It has the verbs of the sandbox's users, and stands in for the sandbox too. The oracle watches."""

    def __init__(self, cloud):
        self.sandbox, self._simulation = self, Simulation(cloud)
        self._world, self._oracle = self._simulation.world, self._simulation.oracle

    def __getattr__(self, verb):
        return getattr(self._world, verb)

    def set_policy(self, text):
        self._simulation.policy = self._oracle.policy = parse_policy(text.encode())

    def advance(self, seconds):
        self._simulation.run_for(seconds, min(seconds, 60))

    def command(self, **fields):
        invocation = self._simulation.invoke(self._simulation.typed(**fields)).go()
        if invocation.error:
            raise invocation.error
        return invocation.report

    def set_image(self, name, image):
        self._oracle.edited[name] = self._world.now
        self._world.set_image(name, image)

    def resize(self, name, size):
        self._oracle.edited[name] = self._world.now
        self._world.resize(name, size)

    def notifications(self):
        return [
            {"attributes": {"kind": each.kind}, "message": each.as_text()} for each in self._oracle.notices
        ]


@pytest.fixture(params=["aws", "gcp"])
def user(request):
    with defects_raised():
        yield InMemoryUser(request.param)
