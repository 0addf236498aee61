"""When a group's instances were launched. Auto Scaling's listing does not say, so EC2 is asked."""

from collections.abc import Iterable
from datetime import datetime

from rollwright.aws.rollout.blockers import is_spared
from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.running import describe_instances
from rollwright.aws.session import Json
from rollwright.model.ages import LaunchTimes


def launch_times(group: AwsGroup, others: Iterable[AwsGroup]) -> LaunchTimes:
    """`others` will be asked about next, so they are read with it."""
    reader = group.native.reader
    known, now = reader.launch_times, reader.aws.now()
    if any(each["InstanceId"] not in known for each in group.native.instances):
        wanted = {
            each["InstanceId"] for member in (group, *others) for each in member.native.instances
        } - known.keys()
        found = {each["InstanceId"]: _launched(each) for each in describe_instances(reader, wanted)}
        # An instance that EC2 does not know yet has only just been launched.
        known |= dict.fromkeys(wanted, now) | found
    times: dict[bool, list[datetime]] = {False: [], True: []}
    for each in group.native.instances:
        if launched := known[each["InstanceId"]]:
            times[is_spared(each, group.settings)].append(launched)
    return LaunchTimes(tuple(sorted(times[False])), tuple(sorted(times[True])))


def _launched(instance: Json) -> datetime | None:
    """None if it has ended. `LaunchTime` moves when it is started again, as from a warm pool."""
    if instance["State"]["Name"] in ("shutting-down", "terminated"):
        return None
    disks = instance.get("BlockDeviceMappings", ())
    root: Json = next((disk for disk in disks if disk["DeviceName"] == instance.get("RootDeviceName")), {})
    launched: datetime = root.get("Ebs", {}).get("AttachTime") or instance["LaunchTime"]
    return launched
