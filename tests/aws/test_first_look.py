"""An update that Auto Scaling cannot judge is looked at before the next sweep, however it began."""

from unittest.mock import patch

import pytest

from tests.aws import clusters
from tests.aws.mishaps import Mishap
from tests.fleets import MINUTE, WEB, calls, until
from tests.organisation import stacks

START = "StartInstanceRefresh"


@pytest.fixture
def user(aws_user):
    aws_user.sandbox.set_policy("channels: {web: {waves: {1: {steps: []}}}}")
    aws_user.publish("v01")
    return aws_user


def join_ecs(user):
    clusters.attach(user, "app", 2, "DISABLED", "ENABLED")
    user.sandbox.advance(5 * MINUTE)


def is_looked_at_within(user, seconds):
    until(user, lambda: user.refreshes("app"), 5, 10 * MINUTE)
    seen = len(user.sandbox.calls)
    user.sandbox.advance(seconds)
    return any(
        call["caller"] == "rollwright" and call["operation"] == "DescribeInstanceRefreshes"
        for call in user.sandbox.calls[seen:]
    )


class DeathAtTheStart(Mishap):
    def strikes(self, call):
        if call["operation"] == START:
            self.at = len(self.writes)
        return super().strikes(call)


def test_a_refresh_whose_invocation_died_is_looked_at_once_the_lease_is_over(user):
    user.group("app", "v01", 2, WEB)
    join_ecs(user)
    user.sandbox.aws.faults.append(mishap := DeathAtTheStart("crash-after"))
    invoke = user.sandbox.functions.invoke

    def invoke_afresh(name, event):
        outcome = invoke(name, event)
        mishap.crashed = False
        return outcome

    with patch.object(user.sandbox.functions, "invoke", invoke_afresh):
        user.publish("v02")
        assert is_looked_at_within(user, 2 * MINUTE)


def test_the_refresh_after_a_stacks_update_is_watched_when_its_start_had_to_be_repeated(user):
    stacks.create(user, size=2)
    join_ecs(user)
    user.sandbox.fail("autoscaling", START, "ResourceContention")

    user.publish("v02")

    assert is_looked_at_within(user, 30)
    assert len(calls(user.sandbox, START)) == 2
