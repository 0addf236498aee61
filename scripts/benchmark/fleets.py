"""The fleets that are measured. Each group has a template of its own, and by default two instances."""

import json
from base64 import b64encode
from collections.abc import Sequence

from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.sandbox.demo.gcp_user import GcpUser
from rollwright.sandbox.gcp.deployment import PROJECT, ROLLOUT
from rollwright.sandbox.server import Sandbox


def published(message: object) -> dict[str, object]:
    """A Pub/Sub message, as a CloudEvent."""
    data = {"message": {"data": b64encode(json.dumps(message).encode()).decode()}}
    kind = "google.cloud.pubsub.topic.v1.messagePublished"
    return {"specversion": "1.0", "id": "1", "source": "benchmark", "type": kind, "data": data}


FUNCTIONS = {"aws": "rollwright", "gcp": ROLLOUT}
SWEEPS = {
    "aws": {"source": "aws.events", "detail-type": "Scheduled Event"},
    "gcp": published({"action": "sweep"}),
}


def channel_names(channels: int) -> list[str]:
    return ["web", *(f"app{number}" for number in range(1, channels))]


def group_names(groups: int) -> list[str]:
    return [f"group-{number}" for number in range(groups)]


def publish(sandbox: Sandbox, cloud: str, name: str, channel: str = "web") -> str:
    if cloud == "aws":
        return sandbox.seed_image(name, tags={"rollwright-publish": channel})
    return sandbox.gcp.seed.image(name, family=channel)


def seed(
    sandbox: Sandbox,
    cloud: str,
    groups: int,
    version: str = "1",
    channels: int = 1,
    sizes: Sequence[int] = (2,),
) -> str:
    """A fresh sandbox in which no event is delivered. Returns the image that the groups of `web` run."""
    sandbox.reset()
    sandbox.deliver = sandbox.aws.names_images = False
    images = {
        channel: publish(sandbox, cloud, f"{channel}-1", channel) for channel in channel_names(channels)
    }
    for number, (channel, image) in enumerate(images.items()):
        names, enrolled = group_names(groups)[number::channels], {"rollwright-channel": channel}
        for place, size in enumerate(sizes):
            alike = names[place :: len(sizes)]
            if cloud == "aws":
                sandbox.seed_groups(alike, image, tags=enrolled, size=size, version=version)
            else:
                sandbox.gcp.seed.fleet(alike, image, enrolled, size)
    return images["web"]


def balance(sandbox: Sandbox, cloud: str, groups: int) -> None:
    """Puts each seeded group behind a load balancer of its own. On AWS the group acts on its checks."""
    zone = f"projects/{PROJECT}/zones/us-central1-a"
    paths = {name: f"{zone}/instanceGroupManagers/{name}" for name in group_names(groups)}
    user = AwsUser(sandbox) if cloud == "aws" else GcpUser(sandbox, paths=paths)
    for name in paths:
        user.balance(name)
        if isinstance(user, AwsUser):
            user.autoscaling.update_auto_scaling_group(AutoScalingGroupName=name, HealthCheckType="ELB")
