import pytest

from rollwright.aws.rollout.stacks.owner import MismatchError
from rollwright.aws.rollout.stacks.update_policy import UpdatePolicy
from rollwright.aws.rollout.updates.stack_checks import Route, check_changes
from tests.fleets import HOUR, MINUTE, WEB, calls, images, notices, plan, settle
from tests.organisation import stacks
from tests.organisation.stacks import THROUGH_STACK, group, template

YAML = """
Parameters:
  Image: {Type: String}
  Stage: {Type: String, Default: test}
  Secret: {Type: String, NoEcho: true, Default: unset}
Mappings:
  Sizes: {test: {Least: 1}, live: {Least: 2}}
Conditions:
  IsLive: !Equals [!Ref Stage, live]
Resources:
  Template:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData: {ImageId: !Ref Image, InstanceType: m6i.large, KeyName: !Ref Secret}
  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      AutoScalingGroupName: app
      MinSize: !FindInMap [Sizes, !Ref Stage, Least]
      MaxSize: !If [IsLive, 6, 1]
      AvailabilityZones: [us-east-1a]
      LaunchTemplate: {LaunchTemplateId: !Ref Template, Version: !GetAtt Template.LatestVersionNumber}
"""


@pytest.fixture
def user(aws_user):
    return aws_user


def refusal(user):
    """Offers v02, and returns why the group does not take it."""
    user.publish("v02")
    user.sandbox.advance(HOUR)
    held = plan(user)["app"]
    assert (held["action"], held["reason"]) == ("hold", "stack-mismatch")
    assert calls(user.sandbox, "CreateChangeSet") == []
    assert images(user, "app") == {"v01"}
    return held["detail"]


def set_parameter(user, value, name="/app/value"):
    user.client("ssm").put_parameter(Name=name, Value=value, Type="String", Overwrite=True)


CASES = {
    "has no parameter Ami. Its parameters are: Image, Least": {
        "Group": group("app", tags=WEB | {"rollwright-stack-parameter": "Ami"})
    },
    "Least of the stack app is 3": {
        "Group": group("app", tags=WEB | {"rollwright-stack-parameter": "Least"})
    },
    "is also used in Template/Properties/LaunchTemplateData/UserData": {
        "Template": template(UserData={"Fn::Base64": {"Fn::Sub": "echo ${Image}"}})
    },
    "is also used in Queue/Properties/QueueName": {
        "Queue": {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": {"Ref": "Image"}}}
    },
    "reaches Enrolled, which would get the image before its turn": {
        "Enrolled": group("other", tags=THROUGH_STACK)
    },
    "reaches Stranger, which would": {"Second": template(), "Stranger": group("other", "Second", {})},
    "does not lead to Group": {
        "Group": group("app", LaunchTemplate={"LaunchTemplateId": {"Ref": "Template"}, "Version": "1"})
    },
    "replaces the whole group": {
        "Group": group("app", policy={"AutoScalingReplacingUpdate": {"WillReplace": True}})
    },
    "Rollwright cannot resolve": {"Group": group("app", DesiredCapacity={"Fn::Join": ["", ["3"]]})},
}


@pytest.mark.parametrize(("words", "resources"), CASES.items(), ids=CASES)
def test_stack_in_which_the_parameter_does_more_or_less_than_set_the_image_is_held(user, words, resources):
    stacks.create(user, **resources)

    assert words in refusal(user)


def test_group_without_a_stack_is_held(user):
    user.group("app", user.publish("v01"), tags=THROUGH_STACK)

    assert "No CloudFormation stack owns the group" in refusal(user)


def test_group_in_a_nested_stack_is_held(user):
    stacks.create(user)
    (stack,) = user.sandbox.aws.region().moto("cloudformation").stacks.values()
    stack.parent_id = stack.stack_id.replace("/app/", "/root/")

    assert "is nested" in refusal(user)


def test_enrolled_group_outside_the_stack_on_latest_holds_it(user):
    stacks.create(user)
    spec = {"LaunchTemplateId": user.describe("app")["LaunchTemplate"]["LaunchTemplateId"]}
    user.group(
        "late", "v01", tags=WEB | {"rollwright-wave": "2"}, LaunchTemplate=spec | {"Version": "$Latest"}
    )

    assert "late follows $Latest" in refusal(user)


def test_image_that_does_not_fit_is_held_as_in_a_direct_rollout(user):
    disk = {"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 8}}
    stacks.create(user, Template=template(BlockDeviceMappings=[disk]))

    user.publish("v02", gib=30)

    assert plan(user)["app"]["reason"] == "does-not-fit"


def test_scaled_out_group_is_never_reset_to_the_templates_capacity(user):
    stacks.create(user, Group=group("app", DesiredCapacity="3"))
    user.resize("app", 5)

    assert "would reset the group's DesiredCapacity from 5 to 3" in refusal(user)

    user.resize("app", 3)
    settle(user)
    assert user.running("app") == ["v02"] * 3


def test_group_that_scales_while_its_change_set_is_made_keeps_its_capacity(user):
    stacks.create(user, Group=group("app", DesiredCapacity="3"))
    user.publish("v02")
    user.command(action="sync")

    user.resize("app", 5)
    settle(user)

    assert user.running("app") == ["v01"] * 5
    assert "would reset the group's DesiredCapacity" in notices(user, "failed")[0]["message"]
    assert user.client("cloudformation").list_change_sets(StackName="app")["Summaries"] == []


def test_policy_that_ignores_sizes_counts_only_with_a_scheduled_action(user):
    policy = {"AutoScalingScheduledAction": {"IgnoreUnmodifiedGroupSizeProperties": True}}
    stacks.create(user, Group=group("app", policy=policy, DesiredCapacity="3"))
    user.resize("app", 5)
    assert "would reset" in refusal(user)

    user.autoscaling.put_scheduled_update_group_action(
        AutoScalingGroupName="app", ScheduledActionName="night", Recurrence="0 22 * * *", DesiredCapacity=3
    )
    settle(user)

    assert user.running("app") == ["v02"] * 5


def test_changed_ssm_backed_parameter_is_not_pulled_in(user):
    set_parameter(user, "m6i.large")
    parameters = {"Machine": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/app/value"}}
    stacks.create(user, parameters=parameters, Template=template(InstanceType={"Ref": "Machine"}))
    set_parameter(user, "m6i.xlarge")

    assert "/app/value has changed in Parameter Store" in refusal(user)

    stacks.update(user, Least="2")
    settle(user)
    assert images(user, "app") == {"v02"}


def test_changed_dynamic_reference_is_not_pulled_in(user):
    set_parameter(user, "one")
    stacks.create(user, Template=template(KeyName="{{resolve:ssm:/app/value}}"))
    set_parameter(user, "two")

    assert "/app/value has changed in Parameter Store" in refusal(user)


def test_stack_with_language_extensions_is_held_and_told_why(user):
    stacks.create(user, sections={"Transform": ["AWS::LanguageExtensions"]})
    user.publish("v02")

    assert "uses the AWS::LanguageExtensions transform" in plan(user)["app"]["detail"]


def test_rolling_update_that_would_drain_a_grown_group_is_held_until_the_policy_allows_it(user):
    rolling = {
        "AutoScalingRollingUpdate": {"MaxBatchSize": 4, "MinInstancesInService": 1, "PauseTime": "PT3M"}
    }
    stacks.create(user, size=2, Group=group("app", policy=rolling))
    user.sandbox.deliver = False
    user.resize("app", 5)
    user.sandbox.advance(5 * MINUTE)
    user.publish("v02")
    assert "would leave 1 of 5 instances in service" in plan(user)["app"]["detail"]

    user.sandbox.set_policy("groups: [{match: app, refresh: {min_healthy: 20}}]")

    assert plan(user)["app"]["action"] == "roll"


def test_stack_without_a_service_role_is_held_only_if_it_needs_more_than_rollwright_has(user):
    stacks.create(user, role=None, Group=group("app", policy=stacks.REFRESH))
    stacks.create(user, "plain", role=None)
    user.publish("v02")

    planned = plan(user)

    assert "has no service role" in planned["app"]["detail"]
    assert planned["plain"]["action"] == "roll"


def test_yaml_with_mappings_conditions_and_a_hidden_parameter_rolls(user):
    given = {"Image": user.ids[user.publish("v01")], "Stage": "live", "Secret": "hidden"}
    user.client("cloudformation").create_stack(
        StackName="app",
        TemplateBody=YAML,
        Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in given.items()],
        Tags=[{"Key": key, "Value": value} for key, value in THROUGH_STACK.items()],
    )

    user.publish("v02")
    settle(user)

    assert user.running("app") == ["v02"] * 2
    versions = user.versions(user.describe("app")["LaunchTemplate"]["LaunchTemplateId"])
    assert [version["LaunchTemplateData"]["KeyName"] for version in versions] == ["hidden"] * 2


@pytest.mark.parametrize("read", ["DescribeStackEvents", "GetTemplate"])
def test_stack_that_the_role_may_not_touch_is_held_with_the_remedy(user, read):
    stacks.create(user)
    user.sandbox.fail("cloudformation", read, "AccessDenied", 403, times=1000)

    assert "NamedStacks" in refusal(user)


def change(name, *details, **more):
    listed = [
        {"Target": {"Attribute": "Properties", "Name": n}, "CausingEntity": cause} for n, cause in details
    ]
    return {"Action": "Modify", "LogicalResourceId": name, "Details": listed} | more


def dependant(name, *causes, evaluation="Dynamic", source="ResourceReference", **more):
    listed = change(name, *(("Name", cause) for cause in causes), **{"Replacement": "Conditional"} | more)
    how = {"Evaluation": evaluation, "ChangeSource": source}
    return listed | {"Details": [detail | how for detail in listed["Details"]]}


@pytest.mark.parametrize(
    ("listed", "words"),
    [
        (dependant("Hook", "Group", evaluation="Static"), "modify Hook"),
        (dependant("Hook", "Group", source="DirectModification"), "modify Hook"),
        (dependant("Hook", "Group", "Topic"), "modify Hook"),
        (dependant("Hook", "Hook"), "modify Hook"),
        (dependant("Hook", "Group", Replacement="True"), "replace Hook"),
        (change("Nested"), "modify Nested"),
        (change("Alarm", Action="Remove"), "remove Alarm"),
        (change("Group", Replacement="True"), "replace Group"),
        (change("Group", ("MinSize", "Image")), "change MinSize of Group"),
        (change("Template", ("LaunchTemplateData", "Machine")), "change LaunchTemplateData of Template"),
    ],
)
def test_change_set_that_goes_beyond_the_images_path_is_refused(listed, words):
    route = Route({"StackName": "app"}, "Image", "ami-1", "Group", {"Template"}, UpdatePolicy())
    # CloudFormation lists a parameter's effect twice, and calls a new version a possible replacement.
    sound = [
        change("Template", ("LaunchTemplateData", "Image"), ("LaunchTemplateData", None)),
        change("Group", ("LaunchTemplate", "Template.LatestVersionNumber"), Replacement="Conditional"),
        dependant("Busy", "Scaling.Arn", source="ResourceAttribute"),
        dependant("Scaling", "Group"),
    ]
    check_changes(route, sound)

    with pytest.raises(MismatchError, match=words):
        check_changes(route, [*sound, listed])
