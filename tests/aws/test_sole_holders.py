"""Groups whose replacement cannot start beside the old instance."""

import pytest
from botocore.exceptions import ClientError

from tests.aws.test_containers import decision
from tests.fleets import HOUR, MINUTE, WEB, images, plan, quarantined, until
from tests.organisation import stacks
from tests.verdicts.trial import publish

NO_SOAK = "channels: {web: {waves: {1: {soak: 0}}}}\n"
FIXED = {
    "eni-0123": {"NetworkInterfaceId": "eni-0123"},
    "10.0.0.5": {"PrivateIpAddress": "10.0.0.5"},
    "10.0.0.6": {"PrivateIpAddresses": [{"PrivateIpAddress": "10.0.0.6", "Primary": True}]},
    "2001:db8::1": {"Ipv6Addresses": [{"Ipv6Address": "2001:db8::1"}]},
}


@pytest.fixture
def user(aws_user):
    aws_user.publish("v01")
    return aws_user


def holder(user, held="eni-0123", **shape):
    spec = user.template("lone", "v01", NetworkInterfaces=[{"DeviceIndex": 0} | FIXED[held]])
    user.group("a", "", 1, WEB, LaunchTemplate=spec, **shape)
    return spec


def reserve(user, count, criteria="targeted"):
    made = user.ec2.create_capacity_reservation(
        InstanceType="m6i.large", InstancePlatform="Linux/UNIX", AvailabilityZone="us-east-1a",
        InstanceCount=count, InstanceMatchCriteria=criteria,
    )  # fmt: skip
    return made["CapacityReservation"]["CapacityReservationId"]


def reserved(user, size, count):
    target = {"CapacityReservationId": reserve(user, count)}
    spec = user.template(
        "reserved", "v01", CapacityReservationSpecification={"CapacityReservationTarget": target}
    )
    user.group("a", "", size, WEB, LaunchTemplate=spec)
    return target


def failed_launches(user):
    activities = user.autoscaling.describe_scaling_activities(AutoScalingGroupName="a")["Activities"]
    return [each["StatusMessage"] for each in activities if each["StatusCode"] == "Failed"]


@pytest.mark.parametrize("held", FIXED)
def test_a_lone_holder_is_held_with_the_setting_to_add(user, held):
    spec = holder(user, held)
    with pytest.raises(ClientError, match="in use"):
        user.ec2.run_instances(LaunchTemplate=spec, MinCount=1, MaxCount=1)

    found = decision(user)

    assert (found["action"], found["reason"]) == ("hold", "update-policy")
    assert held in found["detail"]
    assert "min_healthy: 0" in found["detail"]


def test_the_old_instance_goes_first_if_the_group_allows_it(user):
    holder(user, InstanceMaintenancePolicy={"MinHealthyPercentage": 0, "MaxHealthyPercentage": 100})

    publish(user)
    user.sandbox.advance(15 * MINUTE)

    assert (images(user, "a"), failed_launches(user)) == ({"v02"}, [])


def test_a_lone_holder_comes_back_from_a_bad_image(user):
    user.sandbox.set_policy("groups: [{match: a, refresh: {min_healthy: 0}}]")
    holder(user)

    publish(user, powers_off=True)
    until(user, lambda: quarantined(user), 10 * MINUTE)
    user.sandbox.advance(15 * MINUTE)

    assert (images(user, "a"), failed_launches(user)) == ({"v01"}, [])


def test_a_full_reservation_holds_the_group_until_the_policy_lets_an_instance_go_first(user):
    reserved(user, 3, 3)
    assert "min_healthy: 66" in decision(user)["detail"]

    user.sandbox.deliver = True
    user.sandbox.set_policy(NO_SOAK + "groups: [{match: a, refresh: {min_healthy: 66, max_healthy: 150}}]")
    user.sandbox.advance(30 * MINUTE)

    assert (images(user, "a"), failed_launches(user)) == ({"v02"}, [])


def test_no_more_replacements_start_than_the_reservation_has_room_for(user):
    user.sandbox.set_policy(NO_SOAK + "groups: [{match: a, refresh: {max_healthy: 200}}]")
    reserved(user, 3, 4)

    publish(user)
    until(user, lambda: images(user, "a") == {"v02"}, 5 * MINUTE, HOUR)

    assert (user.refreshes("a")[0]["Preferences"]["MinHealthyPercentage"], failed_launches(user)) == (100, [])


def test_no_instance_goes_first_for_a_reservation_that_has_ended(user):
    user.sandbox.set_policy("groups: [{match: a, refresh: {min_healthy: 0}}]")
    user.ec2.cancel_capacity_reservation(**reserved(user, 1, 1))

    found = decision(user)
    assert (found["action"], "no replacement can be launched" in found["detail"]) == ("hold", True)


@pytest.mark.parametrize(
    ("preference", "named", "action"),
    [("only", True, "hold"), ("only", False, "hold"), ("first", True, "roll")],
)
def test_the_groups_own_reservation_holds_it_only_if_nothing_else_will_do(user, preference, named, action):
    name = reserve(user, 2, "targeted" if named else "open")
    target = {"CapacityReservationTarget": {"CapacityReservationIds": [name]}} if named else {}
    wanted = {"CapacityReservationPreference": f"capacity-reservations-{preference}"} | target
    user.group("a", "v01", 2, WEB, CapacityReservationSpecification=wanted)

    assert decision(user)["action"] == action
    user.ec2.modify_capacity_reservation(CapacityReservationId=name, InstanceCount=3)
    assert plan(user)["a"]["action"] == "roll"


def test_a_holder_is_held_on_the_stack_route_too(user):
    stacks.create(user, size=1, Template=stacks.template(NetworkInterfaces=[FIXED["eni-0123"]]))

    assert decision(user, "app")["reason"] == "update-policy"


@pytest.mark.parametrize(("floor", "is_held"), [(1, True), (0, False)])
def test_a_stacks_own_policy_must_end_a_holder_first(user, floor, is_held):
    user.sandbox.set_policy("groups: [{match: app, refresh: {min_healthy: 0}}]")
    rolling = {"AutoScalingRollingUpdate": {"MinInstancesInService": floor, "PauseTime": "PT3M"}}
    template = stacks.template(NetworkInterfaces=[FIXED["eni-0123"]])
    stacks.create(user, size=1, Template=template, Group=stacks.group("app", policy=rolling))

    assert ("could not launch a replacement" in decision(user, "app")["detail"]) is is_held


def test_the_sandbox_refuses_a_groups_second_holder(user):
    user.sandbox.deliver = False
    holder(user)

    user.resize("a", 2)

    assert len(user.instance_ids("a")) == 1
    assert "[eni-0123] in use" in failed_launches(user)[0]
