"""Groups whose instances carry ECS tasks or Kubernetes pods."""

from base64 import b64encode
from types import SimpleNamespace

import pytest

from rollwright.aws.rollout.ecs import Provider, not_joined
from rollwright.model.health import Result
from tests.aws import clusters
from tests.cli.running import run
from tests.fleets import HOUR, MINUTE, WEB, calls, images, plan, quarantined, until
from tests.verdicts.trial import history, launched, lost, publish

QUICK = "channels: {web: {waves: {1: {soak: 5m}}}}\n"
UNDRAINED = QUICK + "groups: [{match: a, replace_undrained: true}]"
NODES = {"kubernetes.io/cluster/shop": "owned"}


@pytest.fixture
def user(aws_user):
    aws_user.sandbox.set_policy(QUICK)
    aws_user.publish("v01")
    return aws_user


def decision(user, name="a"):
    """With a new image due. The deployment does not get to act on it."""
    user.sandbox.deliver = False
    user.publish("v02")
    user.sandbox.advance(2 * MINUTE)
    return plan(user)[name]


def add_hook(user, transition="TERMINATING"):
    user.autoscaling.put_lifecycle_hook(
        LifecycleHookName="drain",
        AutoScalingGroupName="a",
        LifecycleTransition=f"autoscaling:EC2_INSTANCE_{transition}",
    )


def test_a_protected_cluster_rolls_and_goes_back_with_every_task_drained(user):
    clusters.create(user, size=2)

    publish(user)
    until(user, lambda: plan(user)["a"]["reason"] == "up-to-date", 10 * MINUTE)
    assert (images(user, "a"), user.updates("a")) == ({"v02"}, 1)

    user.command(action="rollback", channel="web")
    until(user, lambda: images(user, "a") == {"v01"}, 5 * MINUTE)
    assert set(clusters.stop_codes(user)) == {"ServiceSchedulerInitiated"}
    assert len(clusters.tasks(user, "RUNNING")) == 2


def test_an_image_whose_agent_never_joins_stops_at_one_instance(user):
    clusters.create(user)

    began = publish(user, application_only=True)
    user.sandbox.advance(HOUR)

    assert (quarantined(user), images(user, "a")) == (["v02"], {"v01"})
    assert (launched(user, "a", "v02"), lost(user, "a", 3, began)) == (2, 0), "one for each try"
    assert clusters.stop_codes(user) == []
    assert "has not joined the ECS cluster a" in history(user, "quarantined")[0]


@pytest.mark.parametrize(
    ("protection", "choice", "reason"),
    [
        ("ENABLED", "", "protected-instances"),
        ("ENABLED", "refresh: {protected: refresh}", "undrained"),
        ("DISABLED", "", "undrained"),
    ],
)
def test_a_cluster_is_held_until_managed_draining_is_on(user, protection, choice, reason):
    user.sandbox.set_policy(f"groups: [{{match: a, {choice}}}]")
    clusters.create(user, protection=protection, draining="DISABLED")

    held = decision(user)
    assert (held["action"], held["reason"]) == ("hold", reason)
    assert "managed draining" in held["detail"].rpartition(". ")[2]

    clusters.set_draining(user, "ENABLED")
    assert plan(user)["a"]["action"] == "roll"


@pytest.mark.parametrize(
    ("entries", "result"),
    [
        ([{}], None),
        ([], Result.FAILING),
        ([{"agentConnected": False}], Result.FAILING),
        ([{"healthStatus": {"overallStatus": "IMPAIRED"}}], Result.FAILING),
        ([{"healthStatus": {"overallStatus": "INSUFFICIENT_DATA"}}], None),
        ([{"status": "REGISTRATION_FAILED"}], Result.FAILING),
        ([{"status": "DRAINING"}], Result.PENDING),
        ([{}, {"agentConnected": False}], None),
    ],
)
def test_what_an_instances_entries_in_its_cluster_say_of_it(entries, result):
    members = [
        {"ec2InstanceId": "i-1", "status": "ACTIVE", "agentConnected": True} | each for each in entries
    ]
    ecs = SimpleNamespace(
        items=lambda *_, **__: ["arn"] * len(members), call=lambda *_, **__: {"containerInstances": members}
    )

    found = not_joined(ecs, Provider("a", ("a",), drains=True, protects=True), ["i-1"])

    assert found.get("i-1", [None])[0] is result


def test_a_cluster_may_drain_with_a_hook_of_its_own(user):
    clusters.create(user, protection="DISABLED", draining="DISABLED")
    add_hook(user)

    assert decision(user)["action"] == "roll"


def test_the_policy_can_have_a_protected_cluster_replaced_undrained(user):
    user.sandbox.set_policy(UNDRAINED)
    clusters.create(user, size=1, draining="DISABLED")

    publish(user)
    until(user, lambda: images(user, "a") == {"v02"}, 5 * MINUTE, HOUR)

    assert clusters.stop_codes(user) == ["TerminationNotice"]


def test_protection_that_ecs_does_not_manage_still_holds_a_cluster(user):
    clusters.create(user, protection="DISABLED")
    user.autoscaling.set_instance_protection(
        AutoScalingGroupName="a", InstanceIds=[min(user.instance_ids("a"))], ProtectedFromScaleIn=True
    )

    assert decision(user)["reason"] == "protected-instances"


def test_a_cluster_whose_tag_was_removed_is_not_rolled_blind(user):
    clusters.create(user, protection="DISABLED")
    user.delete_tags("a", "AmazonECSManaged")

    held = decision(user)
    assert (held["action"], "AmazonECSManaged" in held["detail"]) == ("hold", True)


def test_a_tagged_group_whose_cluster_cannot_be_found_is_not_rolled_blind(user):
    user.group("a", "v01", tags=WEB | {"AmazonECSManaged": ""})

    assert decision(user)["reason"] == "unsupported"


def test_a_cluster_that_has_lost_the_hook_of_managed_draining_is_held(user):
    clusters.create(user)
    user.autoscaling.delete_lifecycle_hook(
        AutoScalingGroupName="a", LifecycleHookName="ecs-managed-draining-termination-hook"
    )

    assert decision(user)["reason"] == "undrained"


def test_a_role_that_cannot_read_ecs_still_rolls_other_groups(user):
    user.group("a", "v01", tags=WEB)
    user.sandbox.fail("ecs", "DescribeCapacityProviders", "AccessDeniedException", times=99)

    assert decision(user)["action"] == "roll"


def test_a_settled_cluster_costs_no_call_to_ecs(user):
    clusters.create(user)
    user.sandbox.advance(20 * MINUTE)
    since = len(user.sandbox.calls)

    user.sandbox.advance(10 * MINUTE)

    assert calls(user.sandbox, "DescribeAutoScalingGroups", since)
    assert [call for call in user.sandbox.calls[since:] if call["service"] == "ecs"] == []


@pytest.mark.parametrize("tagged", ["group", "template"])
def test_kubernetes_nodes_are_held_until_a_hook_drains_them(user, tagged):
    tags = [{"ResourceType": "instance", "Tags": [{"Key": key, "Value": "owned"} for key in NODES]}]
    spec = user.template("nodes", "v01", **({"TagSpecifications": tags} if tagged == "template" else {}))
    user.group("a", "", 2, WEB | (NODES if tagged == "group" else {}), LaunchTemplate=spec)
    add_hook(user, "LAUNCHING")

    held = decision(user)
    assert (held["action"], held["reason"]) == ("hold", "undrained")
    assert "replace_undrained" in held["detail"]

    add_hook(user)
    assert plan(user)["a"]["action"] == "roll"


@pytest.mark.parametrize(
    ("script", "is_held"),
    [
        ("#!/bin/sh\necho ECS_CLUSTER=shop >> /etc/ecs/ecs.config", True),
        ("#!/bin/sh\r\n/etc/eks/bootstrap.sh shop", True),
        ("[settings.kubernetes]\ncluster-name = 'shop'", True),
        ("#!/bin/sh\n# kubeadm join is no longer needed\nstart", False),
        ('#!/bin/sh\nprintf "A=b\\nECS_CLUSTER=$ECS_CLUSTER" > /etc/ecs/ecs.config', True),
        ("#!/bin/sh\nexport DEPLOY_ECS_CLUSTER=shop ECS_CLUSTER_ARN=arn", False),
        ("#!/bin/sh\naws ecs list-tasks --cluster $ECS_CLUSTER", False),
    ],
)
def test_instances_that_join_a_cluster_only_by_their_user_data_are_held_until_a_hook_drains_them(
    user, script, is_held
):
    spec = user.template("nodes", "v01", UserData=b64encode(script.encode()).decode())
    user.group("a", "", 2, WEB, LaunchTemplate=spec)

    assert (decision(user)["reason"] == "undrained") is is_held
    assert ("undrained" in run("rehearse", "web", "--cloud", "aws").output) is is_held

    add_hook(user)
    assert plan(user)["a"]["action"] == "roll"


def test_kubernetes_nodes_that_the_policy_lets_go_are_rolled_and_can_always_go_back(user):
    user.sandbox.set_policy(UNDRAINED)
    user.group("a", "v01", 1, WEB | NODES)
    publish(user)
    until(user, lambda: plan(user)["a"]["reason"] == "up-to-date", 10 * MINUTE)
    assert images(user, "a") == {"v02"}

    user.sandbox.set_policy(QUICK)
    user.command(action="rollback", channel="web")
    user.sandbox.advance(10 * MINUTE)
    assert images(user, "a") == {"v01"}


def test_protected_workers_are_the_last_choice_for_a_canary(user):
    user.sandbox.set_policy("groups: [{match: a, refresh: {protected: refresh}}]")
    user.group("a", "v01", 1, WEB, signal=True, NewInstancesProtectedFromScaleIn=True)
    user.group("b", "v01", 4, WEB)

    assert (decision(user)["reason"], plan(user)["b"]["action"]) == ("canary-first", "roll")
