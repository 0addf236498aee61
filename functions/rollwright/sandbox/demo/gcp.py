"""The demo's scene on Google Cloud: three kinds of managed instance group take a new image."""

from typing import TYPE_CHECKING

from rollwright.sandbox.demo.gcp_user import GcpUser
from rollwright.sandbox.demo.stage import Stage, expect, let_it_run

if TYPE_CHECKING:
    from rollwright.sandbox.server import Sandbox

_GROUPS = ("zonal", "regional", "stateful")


def play(sandbox: "Sandbox", say: Stage) -> None:
    user, enrolled = GcpUser(sandbox), {"rollwright-channel": "web"}
    image = user.publish("web-1")
    user.group("zonal", image, 2, enrolled, signal=True)
    user.group("regional", image, 6, enrolled, signal=True, regional=True)
    user.group("stateful", image, 2, enrolled, signal=True, stateful=True)
    sandbox.advance(60)
    policies = [user.snapshot(name)["updatePolicy"] for name in _GROUPS]
    names = [member["name"] for member in user.members("stateful")]
    say("A zonal, a regional and a stateful managed instance group run web-1. web-2 joins the image family.")
    user.publish("web-2")
    let_it_run(sandbox, say, user.command, step=360)
    running = [each for name in _GROUPS for each in user.running(name)]
    expect("the images of the VMs", running, ["web-2"] * 10)
    expect("the update policies", [user.snapshot(name)["updatePolicy"] for name in _GROUPS], policies)
    expect("the stateful VMs' names", [member["name"] for member in user.members("stateful")], names)
    say(f"Their boot disks show that all {len(running)} VMs run web-2.")
    say("The stateful VMs kept their names, and each group's update settings are as they were.")
