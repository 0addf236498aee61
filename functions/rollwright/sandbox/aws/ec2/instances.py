"""EC2 instances, and when one of a broken image stops being healthy."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from rollwright.sandbox.aws.ec2.images import Image, find_image
from rollwright.sandbox.aws.region import Kept, Region
from rollwright.sandbox.aws.replies import AwsError, Json, new_id
from rollwright.sandbox.breakages import Illness, Machine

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


@dataclass
class LifecycleAction:
    """One hook's hold on one instance."""

    hook: Json
    token: str
    started: datetime
    heartbeat: datetime
    result: str | None = None
    timed_out: bool = False

    @property
    def deadline(self) -> datetime:
        return min(
            self.heartbeat + timedelta(seconds=self.hook["HeartbeatTimeout"]),
            self.started + timedelta(seconds=self.hook["GlobalTimeout"]),
        )


@dataclass
class ApplicationCheck:
    settings: Json
    tags: set[tuple[str, str]] = field(default_factory=set)
    instance_ids: set[str] = field(default_factory=set)


@dataclass(eq=False, repr=False)
class Instance:
    region: Region
    id: str
    launch: Launch
    image: Image | None
    zone: str
    subnet: str | None
    launched: datetime
    machine: Machine
    in_service_at: datetime
    """Its grace period and its warm-up run from here."""
    restarted: datetime | None = None
    """When it was last started after a stop."""
    state: str = "running"
    state_reason: str | None = None
    """EC2's code for why it no longer runs."""
    group: str | None = None
    lifecycle: str = "InService"
    unhealthy_since: datetime | None = None
    failed_check: str | None = None
    """The health check for which its group marked it unhealthy."""
    volumes_impaired_at: datetime | None = None
    protected: bool = False
    reservation: str | None = None
    """The capacity reservation that it runs in."""
    registered: bool = True
    """With the group's load balancers."""
    activity: Json = field(default_factory=dict)
    """The scaling activity that launches it, and later the one that terminates it."""
    actions: dict[str, LifecycleAction] = field(default_factory=dict)
    """By hook name."""
    draining: dict[str, datetime] = field(default_factory=dict)
    """By target group ARN: when its connections there have drained."""

    @property
    def weight(self) -> int:
        return self.launch.weight or 1

    @property
    def up_at(self) -> datetime:
        """When it has booted."""
        return self.machine.started

    @property
    def illnesses(self) -> list[Illness]:
        world = self.region.cloud.world
        return world.breakages.illnesses(self.machine, world.clock.now)

    @property
    def application_checked_at(self) -> datetime | None:
        """When its first application status check begins. None if it has none that counts."""
        region = self.region
        waits = [
            check.settings["InitializationGracePeriodSeconds"]
            for check in APPLICATION_CHECKS[region].values()
            if check.settings["Aggregation"] == "included"
            and (self.id in check.instance_ids or not region.tags[self.id].items().isdisjoint(check.tags))
        ]
        return max(self.up_at, self.launched + timedelta(seconds=min(waits))) if waits else None

    @property
    def application_impaired_at(self) -> datetime | None:
        fails_at = self.fails_at(application=True) if APPLICATION_CHECKS[self.region] else None
        checked_at = fails_at and self.application_checked_at
        return max(fails_at, checked_at) if fails_at and checked_at else None

    def fails_at(self, application: bool) -> datetime | None:
        """When it starts to fail EC2's status checks or, with `application`, any check of what it serves."""
        if self.state != "running":
            return self.launched
        starts = [
            start
            for breakage, start, _ in self.illnesses
            if not breakage.balancer and (application or not breakage.application_only)
        ]
        return min(starts) if starts else None

    def failing(self, application: bool) -> bool:
        moment = self.fails_at(application)
        return moment is not None and (self.state != "running" or moment <= self.region.clock.now)

    def stop(self, reason: str) -> None:
        self.state, self.state_reason = "stopped", self.state_reason or reason
        self.machine.end(self.region.clock.now)

    def terminate(self, reason: str = BY_THE_API) -> None:
        """One that has stopped already keeps its reason."""
        region = self.region
        self.stop(reason)
        self.state, self.group = "terminated", None

        def forget() -> None:
            INSTANCES[region].pop(self.id, None)
            region.tags.pop(self.id, None)

        region.clock.after(_REMEMBERED, forget)


INSTANCES = Kept(dict[str, Instance])
APPLICATION_CHECKS = Kept(dict[str, ApplicationCheck])


def start_instance(
    region: Region,
    launch: Launch,
    tags: dict[str, str],
    zone: str,
    subnet: str | None = None,
    boot: float = 0,
    group: str | None = None,
) -> Instance:
    image, up_at = find_image(region, launch.image_id), region.clock.now + timedelta(seconds=boot)
    name, images = new_id("i"), tuple(image.names) if image else (launch.image_id,)
    owner = f"{region.account}/{region.name}/{group}"
    machine = region.cloud.world.breakages.launch(name, images, group, owner, up_at)
    instance = Instance(
        region, name, launch, image, zone, subnet, region.clock.stamp(), machine, up_at, group=group
    )
    if launch.template_id:
        tags = tags | {
            "aws:ec2launchtemplate:id": launch.template_id,
            "aws:ec2launchtemplate:version": str(launch.version),
        }
    INSTANCES[region][instance.id], region.tags[instance.id] = instance, tags
    return instance


def find_instance(region: Region, instance_id: str) -> Instance:
    if instance_id not in INSTANCES[region]:
        raise AwsError("InvalidInstanceID.NotFound", f"The instance ID '{instance_id}' does not exist")
    return INSTANCES[region][instance_id]
