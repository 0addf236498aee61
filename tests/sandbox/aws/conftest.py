import json

import pytest
from botocore.exceptions import ClientError


class User:
    """What a user does with plain boto3, in one account and Region."""

    def __init__(self, sandbox, *where):
        self.sandbox = sandbox
        self.client = lambda service: sandbox.client(service, *where)
        self.ec2, self.scaling = self.client("ec2"), self.client("autoscaling")

    def image(self, name, **traits):
        return self.ec2.register_image(Name=name, **traits)["ImageId"]

    def template(self, name, image, **data):
        data = {"ImageId": image, "InstanceType": "t3.micro"} | data
        self.ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData=data)
        return {"LaunchTemplateName": name, "Version": "1"}

    def version(self, image, name="web", **data):
        made = self.ec2.create_launch_template_version(
            LaunchTemplateName=name, SourceVersion="1", LaunchTemplateData={"ImageId": image, **data}
        )
        return {"LaunchTemplateName": name, "Version": str(made["LaunchTemplateVersion"]["VersionNumber"])}

    def group(self, size=2, name="web", **settings):
        usual = {"MinSize": 0, "MaxSize": 20, "DesiredCapacity": size, "AvailabilityZones": ["us-east-1a"]}
        self.scaling.create_auto_scaling_group(AutoScalingGroupName=name, **usual | settings)

    def web(self, size=2, version="1", **settings):
        """A group on the image `old`, and a second template version with the image `new`."""
        self.old, self.new = self.image("old"), self.image("new")
        self.group(size, LaunchTemplate=self.template("web", self.old) | {"Version": version}, **settings)
        self.next = self.version(self.new)

    def described(self, name="web"):
        return self.scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[name])["AutoScalingGroups"][0]

    def instances(self, field="InstanceId"):
        members = self.described()["Instances"]
        return self.images_of(members) if field == "ImageId" else [member[field] for member in members]

    def images_of(self, members):
        found = [self.ec2.describe_instances(InstanceIds=[member["InstanceId"]]) for member in members]
        return [reply["Reservations"][0]["Instances"][0]["ImageId"] for reply in found]

    def start(self, desired=None, **preferences):
        more = {"DesiredConfiguration": desired} if desired else {}
        self.scaling.start_instance_refresh(AutoScalingGroupName="web", Preferences=preferences, **more)

    def roll(self, **preferences):
        self.start({"LaunchTemplate": self.next}, **preferences)

    def refresh(self):
        return self.scaling.describe_instance_refreshes(AutoScalingGroupName="web")["InstanceRefreshes"][0]

    def activities(self):
        return self.scaling.describe_scaling_activities(AutoScalingGroupName="web")["Activities"]

    def target_group(self, name):
        vpc = self.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        made = self.client("elbv2").create_target_group(Name=name, Protocol="HTTP", Port=80, VpcId=vpc)
        return made["TargetGroups"][0]["TargetGroupArn"]

    def targets(self, arn):
        found = self.client("elbv2").describe_target_health(TargetGroupArn=arn)["TargetHealthDescriptions"]
        return [each["TargetHealth"]["State"] for each in found]

    def listen(self, **pattern):
        """A function that returns the matching events since it was last called."""
        sqs, events = self.client("sqs"), self.client("events")
        url = sqs.create_queue(QueueName="heard")["QueueUrl"]
        arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        events.put_rule(Name="heard", EventPattern=json.dumps(pattern))
        events.put_targets(Rule="heard", Targets=[{"Id": "queue", "Arn": arn}])

        def heard():
            messages = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages", [])
            for message in messages:
                sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
            return [json.loads(message["Body"]) for message in messages] + (heard() if messages else [])

        return heard


@pytest.fixture
def user(sandbox):
    sandbox.deliver = False
    return User(sandbox)


@pytest.fixture
def user_in(user):
    return lambda region, account: User(user.sandbox, region, account)


@pytest.fixture
def refused():
    """The error code of a call that must fail."""

    def code(call, *args, **params):
        with pytest.raises(ClientError) as caught:
            call(*args, **params)
        return caught.value.response["Error"]["Code"]

    return code
