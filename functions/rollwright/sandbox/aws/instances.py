"""EC2 instances, and when one of a broken image stops being healthy."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from rollwright.sandbox.aws.images import Image, find_image
from rollwright.sandbox.aws.operations import AwsError, Json, new_id
from rollwright.sandbox.aws.region import Region

# How long a terminated instance stays in listings.
_REMEMBERED = 3600
BY_THE_API = "Client.UserInitiatedShutdown"


@dataclass(frozen=True)
class Launch:
    """Everything that one instance is made from, with aliases resolved."""

    image_id: str
    instance_type: str
    data: Json = field(compare=False)
    template_id: str | None = None
    template_name: str | None = None
    version: int | None = None
    configuration: str | None = None
    weight: int | None = field(default=None, compare=False)
    overrides_image: bool = field(default=False, compare=False)


@dataclass(eq=False, repr=False)
class Instance:
    region: Region
    id: str
    launch: Launch
    image: Image | None
    zone: str
    subnet: str | None
    launched: datetime
    up_at: datetime
    """When it has booted, and so goes into service."""
    state: str = "running"
    state_reason: str | None = None
    """EC2's code for why it no longer runs."""
    group: str | None = None
    lifecycle: str = "InService"
    unhealthy_since: datetime | None = None
    protected: bool = False
    registered: bool = True
    """With the group's load balancers."""

    @property
    def weight(self) -> int:
        return self.launch.weight or 1

    def fails_at(self, application: bool) -> datetime | None:
        """When it starts to fail EC2's status checks or, with `application`, a load balancer's."""
        world = self.region.cloud.world
        if self.state != "running":
            return self.launched
        names = self.image.names if self.image else [self.launch.image_id]
        lifetimes = [
            world.broken_images[name] or 0
            for name in names
            if name in world.broken_images and (application or name not in world.application_only)
        ]
        return self.up_at + timedelta(seconds=min(lifetimes)) if lifetimes else None

    def failing(self, application: bool) -> bool:
        moment = self.fails_at(application)
        return moment is not None and (self.state != "running" or moment <= self.region.clock.now)

    def terminate(self) -> None:
        region = self.region
        self.state, self.state_reason, self.group = "terminated", BY_THE_API, None

        def forget() -> None:
            region.instances.pop(self.id, None)
            region.tags.pop(self.id, None)

        region.clock.after(_REMEMBERED, forget)


def start_instance(
    region: Region,
    launch: Launch,
    tags: dict[str, str],
    zone: str,
    subnet: str | None = None,
    boot: float = 0,
) -> Instance:
    image, up_at = find_image(region, launch.image_id), region.clock.now + timedelta(seconds=boot)
    instance = Instance(region, new_id("i"), launch, image, zone, subnet, region.clock.stamp(), up_at)
    if launch.template_id:
        tags = tags | {
            "aws:ec2launchtemplate:id": launch.template_id,
            "aws:ec2launchtemplate:version": str(launch.version),
        }
    region.instances[instance.id], region.tags[instance.id] = instance, tags
    return instance


def find_instance(region: Region, instance_id: str) -> Instance:
    if instance_id not in region.instances:
        raise AwsError("InvalidInstanceID.NotFound", f"The instance ID '{instance_id}' does not exist")
    return region.instances[instance_id]
