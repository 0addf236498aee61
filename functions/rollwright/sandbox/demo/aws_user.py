"""What a platform engineer does on AWS, through boto3. Images and groups go by their names."""

from base64 import b64encode
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rollwright.errors import BadInputError
from rollwright.sandbox.aws.region import ACCOUNT, REGION

if TYPE_CHECKING:
    from rollwright.sandbox.server import Sandbox

Json = dict[str, Any]

_MACHINES = {"x86_64": "m6i.large", "arm64": "m7g.large"}


@dataclass
class AwsUser:
    sandbox: "Sandbox"
    region: str = REGION
    account: str = ACCOUNT
    ids: dict[str, str] = field(default_factory=dict)
    """Of images, by name."""
    cloud = "aws"

    def client(self, service: str) -> Any:
        return self.sandbox.client(service, self.region, self.account)

    @property
    def ec2(self) -> Any:
        return self.client("ec2")

    @property
    def autoscaling(self) -> Any:
        return self.client("autoscaling")

    def publish(
        self, name: str, channel: str | None = "web", architecture: str = "x86_64", **more: Any
    ) -> str:
        """As Packer does it: the tag comes after the image is available."""
        root = more.get("RootDeviceName", "/dev/xvda")
        disk = {"DeviceName": root, "Ebs": {"VolumeSize": more.pop("gib", 8)}}
        request = {"Architecture": architecture, "RootDeviceName": root, "BlockDeviceMappings": [disk]} | more
        self.ids[name] = self.ec2.register_image(Name=name, **request)["ImageId"]
        if channel:
            self.ec2.create_tags(
                Resources=[self.ids[name]], Tags=[{"Key": "rollwright-publish", "Value": channel}]
            )
        return name

    def template(self, name: str, image: str, version: str = "1", **data: Any) -> Json:
        """Returns the specification that a group names it by."""
        image = self.ids.get(image, image)
        found = self.ec2.describe_images(Filters=[{"Name": "image-id", "Values": [image]}])["Images"]
        machine = _MACHINES[found[0]["Architecture"] if found else "x86_64"]
        user_data = b64encode(f"#!/bin/sh\nstart {name}\n".encode()).decode()
        data = {"ImageId": image, "InstanceType": machine, "UserData": user_data} | data
        made = self.ec2.create_launch_template(**_named(name), LaunchTemplateData=data)
        return {"LaunchTemplateId": made["LaunchTemplate"]["LaunchTemplateId"], "Version": version}

    def group(
        self,
        name: str,
        image: str,
        size: int = 2,
        tags: dict[str, str] | None = None,
        signal: bool = False,
        **shape: Any,
    ) -> None:
        """`shape` goes to CreateAutoScalingGroup. Without a way to launch, it gets a template of its own."""
        version = shape.pop("version", "1")
        if not shape.keys() & {"LaunchTemplate", "MixedInstancesPolicy", "LaunchConfigurationName"}:
            shape["LaunchTemplate"] = self.template(name, image, version)
        if signal:
            shape = {"TargetGroupARNs": [self._target_group(name)], "HealthCheckType": "ELB"} | shape
        self.autoscaling.create_auto_scaling_group(
            AutoScalingGroupName=name,
            MinSize=0,
            MaxSize=max(10, size),
            DesiredCapacity=size,
            AvailabilityZones=[f"{self.region}a", f"{self.region}b"],
            Tags=_tags(name, tags or {}),
            **shape,
        )

    def balance(self, name: str) -> None:
        """Put it behind a load balancer whose health checks the group itself ignores."""
        self.autoscaling.attach_load_balancer_target_groups(
            AutoScalingGroupName=name, TargetGroupARNs=[self._target_group(name)]
        )

    def check_application(self, name: str) -> None:
        """Give its instances an application status check."""
        made = self.ec2.create_application_status_check(Protocol="http", Port=80)
        self.ec2.associate_application_status_check(
            ApplicationStatusCheckId=made["ApplicationStatusCheck"]["ApplicationStatusCheckId"],
            TargetTagAssociations=[{"Key": "aws:autoscaling:groupName", "Value": name}],
        )

    def describe(self, name: str) -> Json:
        (found,) = self.autoscaling.describe_auto_scaling_groups(AutoScalingGroupNames=[name])[
            "AutoScalingGroups"
        ]
        return dict(found)

    def refreshes(self, name: str) -> list[Json]:
        return list(
            self.autoscaling.describe_instance_refreshes(AutoScalingGroupName=name)["InstanceRefreshes"]
        )

    def versions(self, template: str, *which: str) -> list[Json]:
        found = self.ec2.describe_launch_template_versions(
            **_named(template), **({"Versions": which} if which else {})
        )
        return sorted(found["LaunchTemplateVersions"], key=lambda version: version["VersionNumber"])

    def instance_ids(self, name: str) -> set[str]:
        return {instance["InstanceId"] for instance in self.describe(name)["Instances"]}

    def running(self, name: str) -> list[str]:
        """Read from EC2, not from the group."""
        return sorted(self.images(name).values())

    def images(self, name: str) -> dict[str, str]:
        """By the id of each instance."""
        return {each["InstanceId"]: self._name(each["ImageId"]) for each in self._instances(name)}

    def instance_tags(self, name: str) -> list[dict[str, str]]:
        return [{tag["Key"]: tag["Value"] for tag in each.get("Tags", ())} for each in self._instances(name)]

    def launches(self, name: str) -> str:
        spec = self.describe(name)["LaunchTemplate"]
        (version,) = self.versions(spec["LaunchTemplateId"], spec.get("Version", "$Default"))
        return self._name(version["LaunchTemplateData"]["ImageId"])

    def updates(self, name: str) -> int:
        return len(self.refreshes(name))

    def snapshot(self, name: str) -> Json:
        return {key: value for key, value in self.describe(name).items() if key != "Instances"}

    def new_version(self, name: str, **data: Any) -> str:
        made = self.ec2.create_launch_template_version(
            **_named(name), SourceVersion="$Latest", LaunchTemplateData=data
        )
        return str(made["LaunchTemplateVersion"]["VersionNumber"])

    def set_image(self, name: str, image: str) -> None:
        spec = _named(name) | {"Version": self.new_version(name, ImageId=self.ids[image])}
        self.autoscaling.update_auto_scaling_group(AutoScalingGroupName=name, LaunchTemplate=spec)
        self.autoscaling.start_instance_refresh(AutoScalingGroupName=name, Preferences={"InstanceWarmup": 30})

    def start_foreign_update(self, name: str) -> None:
        self.autoscaling.start_instance_refresh(
            AutoScalingGroupName=name, Preferences={"InstanceWarmup": 600}
        )

    def resize(self, name: str, size: int) -> None:
        self.autoscaling.set_desired_capacity(AutoScalingGroupName=name, DesiredCapacity=size)

    def set_tags(self, name: str, tags: dict[str, str]) -> None:
        self.autoscaling.create_or_update_tags(Tags=_tags(name, tags))

    def delete_tags(self, name: str, *keys: str) -> None:
        tags = [{"ResourceId": name, "ResourceType": "auto-scaling-group", "Key": key} for key in keys]
        self.autoscaling.delete_tags(Tags=tags)

    def withdraw(self, image: str) -> None:
        self.ec2.disable_image(ImageId=self.ids[image])

    def delete(self, image: str) -> None:
        self.ec2.deregister_image(ImageId=self.ids[image])

    def command(self, **fields: Any) -> Json:
        answer: Json = self.sandbox.invoke("rollwright", fields)
        if "error" in answer:
            raise BadInputError(answer["error"])
        return answer

    @cached_property
    def _vpc(self) -> str:
        return str(self.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"])

    def _target_group(self, name: str) -> str:
        made = self.client("elbv2").create_target_group(Name=name, Protocol="HTTP", Port=80, VpcId=self._vpc)
        return str(made["TargetGroups"][0]["TargetGroupArn"])

    def _instances(self, name: str) -> list[Json]:
        ids = sorted(self.instance_ids(name))
        reservations = self.ec2.describe_instances(InstanceIds=ids)["Reservations"] if ids else ()
        return [instance for reservation in reservations for instance in reservation["Instances"]]

    def _name(self, image: str) -> str:
        return next((name for name, its_id in self.ids.items() if its_id == image), image)


def _named(template: str) -> Json:
    """A template's name needs three characters, and a group's does not."""
    by_id = template.startswith("lt-")
    return {"LaunchTemplateId": template} if by_id else {"LaunchTemplateName": template.ljust(3, "_")}


def _tags(group: str, tags: dict[str, str]) -> list[Json]:
    resource = {"ResourceId": group, "ResourceType": "auto-scaling-group", "PropagateAtLaunch": True}
    return [resource | {"Key": key, "Value": value} for key, value in tags.items()]
