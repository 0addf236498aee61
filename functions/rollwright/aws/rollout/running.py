"""Which image each instance runs. Auto Scaling names it only for an override or a replaced root volume."""

from collections.abc import Iterable, Iterator

from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.rollout.templates.refs import PARAMETER_PREFIX, slots
from rollwright.aws.session import FILTER_VALUES, Json, batches


def add_images(reader: ScopeReader, groups: Iterable[tuple[Json, list[Json]]]) -> None:
    """Give an `ImageId` to each group's instances. Those on what their group launches cost no call."""
    unknown: dict[str, Json] = {}
    for asg, instances in groups:
        known = _launched_images(reader, asg)
        for instance in instances:
            spec = instance.get("LaunchTemplate", {})
            origin = (
                spec.get("LaunchTemplateId"),
                spec.get("Version") or instance.get("LaunchConfigurationName"),
            )
            image = instance.get("ImageId") or known.get(origin, "")
            # A parameter may have had another value when the instance was launched.
            if image and not image.startswith(PARAMETER_PREFIX):
                instance["ImageId"] = image
            else:
                unknown[instance["InstanceId"]] = instance
    for found in describe_instances(reader, unknown):
        unknown[found["InstanceId"]]["ImageId"] = found["ImageId"]


def describe_instances(reader: ScopeReader, ids: Iterable[str]) -> Iterator[Json]:
    for batch in batches(sorted(ids), FILTER_VALUES):
        # A filter, because naming one that EC2 does not know yet fails the whole call.
        filters = [{"Name": "instance-id", "Values": batch}]
        for reservation in reader.aws.items(
            "ec2", "describe_instances", "Reservations", Filters=filters, MaxResults=1000
        ):
            yield from reservation["Instances"]


def _launched_images(reader: ScopeReader, asg: Json) -> dict[tuple[str | None, str | None], str]:
    if name := asg.get("LaunchConfigurationName"):
        return {(None, name): (reader.templates.configurations([name])[name] or {}).get("ImageId", "")}
    summaries = ((slot.ref, reader.templates.summaries.get(slot.ref)) for slot in slots(asg))
    return {(ref.template, str(summary.number)): summary.image for ref, summary in summaries if summary}
