"""Each way in which a group can name its image, through the real handler."""

import pytest

from tests.fleets import HOUR, MINUTE, WEB, calls, images, in_wave, plan, reasons, settle, until, writes


@pytest.fixture
def user(aws_user):
    aws_user.sandbox.set_policy("channels: {web: {waves: {1: {soak: 0}, 2: {soak: 0, approval: true}}}}")
    aws_user.publish("v01")
    return aws_user


def version_of(user, name):
    return user.describe(name)["LaunchTemplate"].get("Version")


def numbers(user, template):
    return [version["VersionNumber"] for version in user.versions(template)]


def mixed(spec, *overrides):
    return {
        "LaunchTemplate": {"LaunchTemplateSpecification": spec, "Overrides": list(overrides)},
        "InstancesDistribution": {"OnDemandBaseCapacity": 1, "SpotAllocationStrategy": "capacity-optimized"},
    }


def test_only_the_image_changes_and_the_group_is_not_pointed_at_it_first(user):
    disks = [
        {"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 20, "Encrypted": True}},
        {"DeviceName": "/dev/sdf", "Ebs": {"SnapshotId": "snap-0123456789abcdef0"}},
    ]
    user.group("a", "", tags=WEB, LaunchTemplate=user.template("a", "v01", BlockDeviceMappings=disks))
    user.group("bystander", "v01")
    before, others = user.snapshot("a"), user.describe("bystander")

    user.publish("v02")
    settle(user)

    old, new = (version["LaunchTemplateData"] for version in user.versions("a"))
    assert new == old | {"ImageId": user.ids["v02"]}
    assert user.running("a") == ["v02", "v02"]
    assert user.snapshot("a") == before | {"LaunchTemplate": before["LaunchTemplate"] | {"Version": "2"}}
    assert user.describe("bystander") == others
    assert calls(user.sandbox, "UpdateAutoScalingGroup") == []
    (refresh,) = calls(user.sandbox, "StartInstanceRefresh")
    assert refresh["DesiredConfiguration"]["LaunchTemplate"]["Version"] == "2"
    assert refresh["Preferences"] == {
        "MinHealthyPercentage": 100,
        "MaxHealthyPercentage": 110,
        "InstanceWarmup": 300,
        "CheckpointPercentages": [1, 100],
        "CheckpointDelay": 0,
        "SkipMatching": True,
        "AutoRollback": True,
    }


def test_the_old_images_root_snapshot_is_not_carried_over(user):
    root = {"DeviceName": "/dev/xvda", "Ebs": {"SnapshotId": "snap-0aaaaaaaaaaaaaaaa", "VolumeSize": 30}}
    user.group("a", "", tags=WEB, LaunchTemplate=user.template("a", "v01", BlockDeviceMappings=[root]))

    user.publish("v02")
    settle(user)

    (disk,) = user.versions("a", "2")[0]["LaunchTemplateData"]["BlockDeviceMappings"]
    assert disk["Ebs"] == {"VolumeSize": 30}


@pytest.mark.parametrize("alias", ["$Latest", "$Default", None])
def test_an_alias_is_pinned_for_the_rollout_and_given_back(user, alias):
    spec = user.template("a", "v01", alias)
    user.group("a", "", tags=WEB, LaunchTemplate={key: value for key, value in spec.items() if value})

    user.publish("v02")
    user.sandbox.advance(2 * MINUTE)
    assert version_of(user, "a") == "1"
    settle(user)

    assert version_of(user, "a") == (alias or "$Default")
    assert (user.launches("a"), user.running("a"), user.updates("a")) == ("v02", ["v02", "v02"], 1)


@pytest.mark.parametrize("alias", ["$Latest", "$Default", "1"])
def test_a_broken_image_leaves_the_group_and_its_template_as_they_were(user, alias):
    user.group("a", "v01", tags=WEB, version=alias)
    before = user.snapshot("a"), user.versions("a"), user.instance_ids("a")

    user.sandbox.break_image(user.publish("v02"))
    settle(user)

    assert (user.snapshot("a"), user.versions("a"), user.instance_ids("a")) == before
    assert [refresh["Status"] for refresh in user.refreshes("a")] == ["RollbackSuccessful"] * 2


@pytest.mark.parametrize("alias", ["$Latest", "$Default"])
def test_a_group_on_an_alias_rolls_although_its_image_is_gone(user, alias):
    user.group("a", "v01", tags=WEB, version=alias)
    user.publish("v02")
    user.delete("v01")

    settle(user)

    assert (user.running("a"), version_of(user, "a"), user.updates("a")) == (["v02", "v02"], alias, 1)


def test_a_clone_that_was_the_default_is_deleted_after_a_rollback(user):
    user.group("a", "v01", tags=WEB, version="$Default")
    user.publish("v02")
    settle(user)

    user.command(action="rollback", channel="web")
    settle(user)

    assert (numbers(user, "a"), version_of(user, "a")) == ([1], "$Default")


@pytest.mark.parametrize("alias", ["$Latest", "$Default"])
def test_a_shared_template_brings_no_group_the_image_before_its_turn(user, alias):
    spec = user.template("shared", "v01", alias)
    user.group("a", "", tags=in_wave(1), LaunchTemplate=spec)
    user.group("b", "", tags=in_wave(2), LaunchTemplate=spec)

    user.publish("v02")
    until(user, lambda: reasons(user)["b"] == "needs-approval")
    user.resize("b", 3)
    assert images(user, "b") == {"v01"}
    user.command(action="approve", channel="web")
    settle(user)

    assert images(user, "a", "b") == {"v02"}
    assert [version_of(user, name) for name in "ab"] == [alias, alias]
    assert numbers(user, "shared") == [1, 2]


@pytest.mark.parametrize(("ours", "theirs"), [("1", "$Latest"), ("$Default", "$Default")])
def test_a_follower_that_has_not_opted_in_holds_the_group(user, ours, theirs):
    spec = user.template("shared", "v01", ours)
    user.group("a", "", tags=WEB, LaunchTemplate=spec)
    user.group("stranger", "", LaunchTemplate=spec | {"Version": theirs})

    user.publish("v02")
    settle(user)

    assert plan(user)["a"]["reason"] == "shared-template"
    assert "stranger" in plan(user)["a"]["detail"]
    assert set(writes(user.sandbox)) <= {"PutItem", "Publish", "PutEvents"}


def test_an_owners_edit_while_the_group_is_pinned_is_not_lost(user):
    spec = user.template("shared", "v01", "$Latest")
    user.group("a", "", tags=in_wave(1), LaunchTemplate=spec)
    user.group("b", "", tags=in_wave(2), LaunchTemplate=spec)
    user.publish("v02")
    until(user, lambda: reasons(user)["b"] == "needs-approval")

    user.new_version("shared", KeyName="on-call")
    user.command(action="approve", channel="web")
    settle(user)

    assert {i["LaunchTemplate"]["Version"] for i in user.describe("b")["Instances"]} == {"4"}
    assert (version_of(user, "b"), numbers(user, "shared")) == ("$Latest", [1, 2, 4])


def test_a_group_whose_template_has_the_image_but_whose_instances_do_not_is_rolled(user):
    user.group("a", "v01", tags=WEB, version="$Latest")
    user.publish("v02", None)
    user.new_version("a", ImageId=user.ids["v02"])
    user.ec2.create_tags(Resources=[user.ids["v02"]], Tags=[{"Key": "rollwright-publish", "Value": "web"}])

    settle(user)

    assert (user.running("a"), numbers(user, "a"), user.updates("a")) == (["v02", "v02"], [1, 2], 1)


def test_a_mixed_policy_is_kept_whole_and_each_architecture_gets_its_own_image(user):
    user.publish("v01-arm", architecture="arm64")
    arm = {"InstanceType": "m7g.large", "LaunchTemplateSpecification": user.template("arm", "v01-arm")}
    policy = mixed(
        user.template("x86", "v01"),
        {"InstanceType": "m6i.large", "WeightedCapacity": "1"},
        arm | {"WeightedCapacity": "1"},
    )
    user.group("a", "", 4, WEB, MixedInstancesPolicy=policy)
    before = user.describe("a")["MixedInstancesPolicy"]

    user.publish("v02")
    user.publish("v02-arm", architecture="arm64")
    settle(user)

    assert (images(user, "a"), user.updates("a")) == ({"v02", "v02-arm"}, 1)
    assert str(user.describe("a")["MixedInstancesPolicy"]) == str(before).replace(
        "'Version': '1'", "'Version': '2'"
    )


def test_a_group_that_selects_by_attributes_is_updated_and_goes_back_by_a_second_refresh(user):
    wanted = {"InstanceRequirements": {"VCpuCount": {"Min": 2}, "MemoryMiB": {"Min": 4096}}}
    user.group("a", "", tags=WEB, MixedInstancesPolicy=mixed(user.template("a", "v01"), wanted))
    user.publish("v02")
    settle(user)
    assert user.running("a") == ["v02", "v02"]
    good = user.snapshot("a")

    user.publish("v03")
    settle(user)
    user.command(action="rollback", channel="web")
    settle(user)

    assert (user.running("a"), user.snapshot("a"), user.updates("a")) == (["v02", "v02"], good, 3)
    assert not any("DesiredConfiguration" in each for each in calls(user.sandbox, "StartInstanceRefresh"))


@pytest.mark.parametrize("cause", ["image", "capacity"])
def test_a_group_that_selects_by_attributes_keeps_its_instances_when_no_new_one_served(user, cause):
    wanted = {"InstanceRequirements": {"VCpuCount": {"Min": 2}, "MemoryMiB": {"Min": 4096}}}
    user.group("a", "", 3, WEB, MixedInstancesPolicy=mixed(user.template("a", "v01"), wanted))
    before = user.snapshot("a"), user.instance_ids("a")

    user.publish("v02")
    user.sandbox.break_image("v02") if cause == "image" else user.sandbox.limit_capacity("a")
    settle(user)

    assert (user.snapshot("a"), user.instance_ids("a")) == before
    statuses = ["Cancelled"] * 2 if cause == "image" else ["Failed"]
    assert [refresh["Status"] for refresh in user.refreshes("a")] == statuses


def test_a_group_on_a_parameter_is_refreshed_and_a_failure_stops_further_refreshes(user):
    def point_at(image):
        put = user.client("ssm").put_parameter
        put(Name="/golden", Value=user.ids[image], Type="String", DataType="aws:ec2:image", Overwrite=True)

    point_at("v01")
    spec = user.template("a", "resolve:ssm:/golden")
    user.group("a", "", tags=WEB, LaunchTemplate=spec)
    user.group("b", "", 3, WEB, LaunchTemplate=spec)
    assert "roll the group back" in plan(user)["a"]["detail"]

    point_at(user.publish("v02", None))
    settle(user)
    assert (images(user, "a", "b"), numbers(user, "a")) == ({"v02"}, [1])

    user.sandbox.break_image(user.publish("v03", None))
    point_at("v03")
    user.sandbox.advance(3 * HOUR)
    assert (user.updates("a"), user.updates("b")) == (2, 1)


def test_a_launch_configuration_holds_an_image_change(user):
    user.autoscaling.create_launch_configuration(
        LaunchConfigurationName="old", ImageId=user.ids["v01"], InstanceType="m6i.large"
    )
    user.group("a", "", tags=WEB, LaunchConfigurationName="old")
    assert reasons(user) == {"a": "up-to-date"}

    user.publish("v02")
    settle(user)

    assert (reasons(user), user.updates("a")) == ({"a": "launch-configuration"}, 0)


def test_a_warm_pool_counts(user):
    user.group("a", "v01", 0, WEB)
    user.group("b", "v01", 1, WEB)
    user.autoscaling.put_warm_pool(AutoScalingGroupName="a", MinSize=2, MaxGroupPreparedCapacity=2)

    user.publish("v02")
    settle(user)

    warm = user.autoscaling.describe_warm_pool(AutoScalingGroupName="a")["Instances"]
    found = user.ec2.describe_instances(InstanceIds=[instance["InstanceId"] for instance in warm])
    assert [each["Instances"][0]["ImageId"] for each in found["Reservations"]] == [user.ids["v02"]] * 2


def test_versions_do_not_pile_up_and_the_owners_are_never_pruned(user):
    user.group("a", "v01", 1, WEB)
    user.new_version("a", KeyName="unused")

    for number in range(2, 8):
        user.publish(f"v{number:02}")
        settle(user)

    assert numbers(user, "a") == [1, 2, 9, 11, 13]


def test_a_type_that_attributes_chose_is_no_drift_from_the_templates_own(user):
    wanted = {"InstanceRequirements": {"VCpuCount": {"Min": 2}, "MemoryMiB": {"Min": 4096}}}
    policy = mixed(user.template("a", "v01", InstanceType="t3.micro"), wanted)
    user.group("a", "", tags=WEB | {"rollwright-on-drift": "refresh"}, MixedInstancesPolicy=policy)

    settle(user)

    assert "t3.micro" not in {instance["InstanceType"] for instance in user.describe("a")["Instances"]}
    assert (user.updates("a"), reasons(user)) == (0, {"a": "up-to-date"})
