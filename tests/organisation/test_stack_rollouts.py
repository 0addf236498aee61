import pytest

from tests.drift.stacks import detect, verdicts
from tests.fleets import HOUR, MINUTE, WEB, calls, images, kinds, notices, plan, reasons, settle, until
from tests.organisation import stacks
from tests.organisation.stacks import REFRESH, ROLLING, SIGNALS, THROUGH_STACK, group, template

POLICIES = {"none": None, "rolling": ROLLING, "signals": SIGNALS, "refresh": REFRESH}
each_policy = pytest.mark.parametrize("policy", POLICIES.values(), ids=POLICIES)


@pytest.fixture
def user(aws_user):
    return aws_user


def is_updating(user):
    return stacks.described(user)["StackStatus"] == "UPDATE_IN_PROGRESS"


def launched(user):
    found = user.autoscaling.describe_scaling_activities(AutoScalingGroupName="app")["Activities"]
    return sum(activity["Description"].startswith("Launching") for activity in found)


@each_policy
def test_image_goes_through_the_parameter_and_the_stack_stays_in_sync(user, policy):
    stacks.create(user, Group=group("app", policy=policy))

    user.publish("v02")
    settle(user)

    assert user.running("app") == ["v02"] * 3
    assert stacks.values(user) == {"Image": user.ids["v02"], "Least": "3"}
    assert stacks.is_in_sync(user)
    assert reasons(user) == {"app": "up-to-date"}
    assert len(calls(user.sandbox, "ExecuteChangeSet")) == 1
    assert calls(user.sandbox, "CreateLaunchTemplateVersion") == []
    assert len(calls(user.sandbox, "StartInstanceRefresh")) == (0 if policy else 1)
    assert launched(user) <= 3 + 3


@each_policy
def test_broken_image_goes_back_through_the_stack(user, policy):
    stacks.create(user, Group=group("app", policy=policy))

    user.sandbox.break_image(user.publish("v02"))
    settle(user)

    assert user.running("app") == ["v01"] * 3
    assert user.launches("app") == "v01"
    assert stacks.values(user)["Image"] == user.ids["v01"]
    assert stacks.is_in_sync(user)
    assert reasons(user) == {"app": "image-failed"}
    assert kinds(user).count("failed") == 1


def test_a_group_that_has_scaled_goes_back_without_its_stack_and_people_are_told(user):
    stacks.create(user, Group=group("app", DesiredCapacity="3"))
    user.publish("v02")
    until(user, lambda: "v02" in user.running("app"))
    user.resize("app", 5)

    user.sandbox.break_image("v02")
    settle(user)

    assert (user.launches("app"), user.running("app")) == ("v01", ["v01"] * 5)
    (notice,) = notices(user, "held")
    assert f"Set the parameter Image to {user.ids['v01']}" in notice["message"]


def test_rolling_update_without_signals_is_cancelled_before_it_has_replaced_every_instance(user):
    stacks.create(user, Group=group("app", policy=ROLLING), size=6)
    before = user.instance_ids("app")

    user.sandbox.break_image(user.publish("v02"))
    settle(user)

    assert stacks.described(user)["StackStatus"] == "UPDATE_ROLLBACK_COMPLETE"
    assert len(before & user.instance_ids("app")) >= 4


@each_policy
def test_rollback_command_goes_through_the_stack(user, policy):
    stacks.create(user, Group=group("app", policy=policy))
    user.publish("v02")
    settle(user)

    user.command(action="rollback", channel="web")
    settle(user)

    assert user.running("app") == ["v01"] * 3
    assert stacks.values(user)["Image"] == user.ids["v01"]
    assert stacks.is_in_sync(user)


def test_lack_of_capacity_blames_the_group_and_not_the_image(user):
    stacks.create(user, Group=group("app", policy=SIGNALS))
    user.sandbox.limit_capacity("app")

    user.publish("v02")
    settle(user)

    assert "could not take v02" in notices(user, "failed")[0]["subject"]
    assert user.command(action="status")["quarantine"] == []


def test_update_that_a_person_cancels_is_not_started_again(user):
    stacks.create(user, Group=group("app", policy=ROLLING))
    user.publish("v02")
    until(user, lambda: is_updating(user))

    user.client("cloudformation").cancel_update_stack(StackName="app")
    settle(user)

    assert reasons(user) == {"app": "cancelled"}
    assert len(calls(user.sandbox, "ExecuteChangeSet")) == 1


def test_someone_elses_update_overtakes_the_change_set_and_is_left_alone(user):
    parameters = {"Machine": {"Type": "String", "Default": "m6i.large"}}
    machine = template(InstanceType={"Ref": "Machine"})
    stacks.create(user, parameters=parameters, Template=machine, Group=group("app", policy=ROLLING))
    user.publish("v02")
    user.command(action="sync")
    assert len(calls(user.sandbox, "CreateChangeSet")) == 1

    stacks.update(user, Machine="m6i.xlarge")
    user.sandbox.advance(HOUR)
    settle(user)

    assert images(user, "app") == {"v02"}
    assert stacks.values(user)["Machine"] == "m6i.xlarge"
    assert calls(user.sandbox, "CancelUpdateStack") == []
    assert "failed" not in kinds(user)


def test_two_groups_of_one_stack_take_turns_on_their_own_parameters(user):
    user.publish("v01")
    tags = THROUGH_STACK | {"rollwright-stack-parameter": "Other", "rollwright-wave": "2"}
    parameters = {"Other": {"Type": "String", "Default": user.ids["v01"]}}
    stacks.create(user, parameters=parameters, Second=template("Other"), Api=group("api", "Second", tags))

    user.publish("v02")
    until(user, lambda: images(user, "app") == {"v02"})
    assert user.launches("api") == "v01"
    settle(user)

    assert images(user, "app", "api") == {"v02"}
    assert stacks.is_in_sync(user)


@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize("operation", ["CreateChangeSet", "ExecuteChangeSet", "StartInstanceRefresh"])
def test_a_call_that_fails_or_whose_reply_is_lost_still_rolls_once(user, operation, after_effect):
    stacks.create(user)
    user.sandbox.fail("*", operation, "InternalFailure", 500, times=4, after_effect=after_effect)

    user.publish("v02")
    settle(user)

    assert images(user, "app") == {"v02"}
    assert (
        user.updates("app"),
        len(user.versions(user.describe("app")["LaunchTemplate"]["LaunchTemplateId"])),
    ) == (1, 2)
    assert "failed" not in kinds(user)


@pytest.mark.parametrize("after", ["CreateChangeSet", "ExecuteChangeSet", "StartInstanceRefresh"])
def test_a_crash_before_a_step_is_recorded_still_rolls_once(user, after):
    stacks.create(user)
    user.sandbox.fail(
        "dynamodb", "PutItem", "AccessDenied", 400, 2, when=lambda _: bool(calls(user.sandbox, after))
    )

    user.publish("v02")
    settle(user)

    assert images(user, "app") == {"v02"}
    assert [len(calls(user.sandbox, name)) for name in ("ExecuteChangeSet", "StartInstanceRefresh")] == [1, 1]


def test_change_set_that_takes_a_while_and_then_fails_is_deleted_and_reported(user):
    stacks.create(user)
    user.publish("v02")
    user.command(action="sync")
    stored = user.sandbox.aws.region().moto("cloudformation").change_sets
    (change_set,) = stored.values()

    change_set.status, change_set.execution_status = "CREATE_IN_PROGRESS", "UNAVAILABLE"
    user.sandbox.advance(3 * MINUTE)
    assert reasons(user) == {"app": "in-progress"}
    change_set.status, change_set.status_reason = "FAILED", "A hook refused it"
    settle(user)

    assert (reasons(user), stored) == ({"app": "group-failed"}, {})
    assert "A hook refused it" in plan(user)["app"]["detail"]
    assert calls(user.sandbox, "ExecuteChangeSet") == []


def test_sweeps_alone_finish_it(user):
    stacks.create(user, Group=group("app", policy=ROLLING))
    user.sandbox.deliver = False

    user.publish("v02")
    for _ in range(12):
        user.command(action="sync")
        user.sandbox.advance(5 * MINUTE)

    assert (images(user, "app"), reasons(user)) == ({"v02"}, {"app": "up-to-date"})


def test_stack_catches_up_with_a_group_that_was_rolled_directly_before(user):
    stacks.create(user, Group=group("app", tags=WEB))
    user.publish("v02")
    settle(user)

    user.set_tags("app", THROUGH_STACK)
    user.publish("v03")
    settle(user)

    assert images(user, "app") == {"v03"}
    assert stacks.values(user)["Image"] == user.ids["v03"]


def test_direct_rollout_raises_no_drift_alert_and_a_further_edit_does(user):
    stacks.create(user, Group=group("app", tags=WEB))
    user.publish("v02")
    settle(user)

    assert images(user, "app") == {"v02"}
    assert not stacks.is_in_sync(user)
    assert "drift" not in kinds(user)
    assert set(verdicts(user.sandbox, "app").values()) == {"expected"}

    spec = {"LaunchTemplateId": user.describe("app")["LaunchTemplate"]["LaunchTemplateId"]}
    spec["Version"] = user.new_version(spec["LaunchTemplateId"], InstanceType="m6i.xlarge")
    user.autoscaling.update_auto_scaling_group(AutoScalingGroupName="app", LaunchTemplate=spec)
    user.sandbox.advance(MINUTE)

    assert detect(user.sandbox, "app") == ["drift"]
    assert verdicts(user.sandbox, "app")["Group/LaunchTemplate/Version"] == "real"
