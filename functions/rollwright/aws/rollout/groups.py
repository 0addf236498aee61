"""Turns Auto Scaling groups into the planner's groups."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Raw
from msgspec.structs import replace

from rollwright.aws.rollout.blockers import blocker, image_blocker, is_spared
from rollwright.aws.rollout.ecs import is_in_ecs
from rollwright.aws.rollout.images.amis import is_launchable
from rollwright.aws.rollout.images.sources import read_parameter
from rollwright.aws.rollout.running import add_images
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.rollout.templates.cleanup import is_abandoned
from rollwright.aws.rollout.templates.read import VersionSummary
from rollwright.aws.rollout.templates.refs import (
    PARAMETER_PREFIX,
    Ref,
    incarnation,
    refs,
    slots,
    stack_id,
    tags_of,
)
from rollwright.aws.session import Json
from rollwright.errors import CloudError
from rollwright.model.groups import Group, Instance, InstanceState
from rollwright.model.images import Image
from rollwright.model.opaque import pack, unpack
from rollwright.model.reasons import Blocker, Reason
from rollwright.normalize.digest import digest
from rollwright.normalize.tags import inherited_tags

_LEAVING = ("Terminat", "Detach", "Retained")
"""Parts of lifecycle states. A retained instance is kept for a person, and is never used or replaced."""


class Launch(NamedTuple):
    """One thing that the group may launch, resolved."""

    image: str
    instance_type: str
    content: str
    parameter: str = ""


class Native(NamedTuple):
    reader: ScopeReader
    asg: Json
    instances: list[Json]
    """With those in the warm pool, and without those on their way out."""
    launches: list[Launch]


class AwsGroup(Group, frozen=True, kw_only=True):
    native: Native


def as_aws(group: Group) -> AwsGroup:
    """For a group that came from this adapter, and has not been made plain."""
    assert isinstance(group, AwsGroup)
    return group


def cached_summaries(cache: Raw) -> dict[str, VersionSummary]:
    return unpack(cache, dict[str, VersionSummary])


def remembering(group: AwsGroup, versions: Iterable[Ref]) -> AwsGroup:
    """With these versions in its cache too, as far as they have been read."""
    known = group.native.reader.templates.summaries
    more = {str(ref): known[ref] for ref in versions if ref in known}
    return replace(group, cache=pack(cached_summaries(group.cache) | more)) if more else group


def launch_data(native: Native) -> list[Json]:
    """The content of each template version that the group launches. A survey keeps only summaries."""
    versions = (native.reader.templates.version(slot.ref) for slot in slots(native.asg))
    return [version["LaunchTemplateData"] for version in versions if version]


def template_tags(native: Native) -> dict[str, str]:
    """What a new instance gets for a key that the group does not set."""
    specs = (spec for data in launch_data(native) for spec in data.get("TagSpecifications", ()))
    return {
        k: v for spec in specs if spec.get("ResourceType") == "instance" for k, v in tags_of(spec).items()
    }


def read_groups(reader: ScopeReader, *, trust_aliases: bool) -> list[AwsGroup]:
    """`trust_aliases` takes $Latest and $Default as last seen. They are read again before a start."""
    names = [
        name
        for name, its in reader.settings.items()
        if its.enrolled or reader.records.groups.get(reader.key(name))
    ]
    for name in names:
        record = reader.records.groups.get(reader.key(name))
        for text, summary in cached_summaries(record.cache).items() if record else ():
            if not (ref := Ref.parse(text)).is_alias or trust_aliases:
                reader.templates.summaries[ref] = summary
    asgs = [reader.asgs[name] for name in names]
    wanted = {ref for asg in asgs for ref in _refs_read(reader, asg)} - reader.templates.summaries.keys()
    reader.templates.preload(wanted, len(reader.asgs))
    reader.templates.configurations(
        {a["LaunchConfigurationName"] for a in asgs if a.get("LaunchConfigurationName")}
    )
    return _groups(reader, asgs)


def read_group(reader: ScopeReader, name: str) -> AwsGroup:
    return _groups(reader, [reader.reread(name)])[0]


def _groups(reader: ScopeReader, asgs: list[Json]) -> list[AwsGroup]:
    natives = [_native(reader, asg) for asg in asgs]
    add_images(reader, ((native.asg, native.instances) for native, _ in natives if native.launches))
    reader.amis.load(reader.scope, {image for native, _ in natives for image in _image_ids(native)})
    return [_group(native, problem) for native, problem in natives]


def _refs_read(reader: ScopeReader, asg: Json) -> set[Ref]:
    watched = asg.get("Instances", ()) if reader.settings[asg["AutoScalingGroupName"]].on_drift else ()
    return {slot.ref for slot in slots(asg)}.union(*map(refs, watched))


def _image_ids(native: Native) -> set[str]:
    running = (instance["ImageId"] for instance in native.instances if instance.get("ImageId"))
    return {*(launch.image for launch in native.launches), *running}


def _native(reader: ScopeReader, asg: Json) -> tuple[Native, str]:
    instances = list(asg.get("Instances", ()))
    try:
        if asg.get("WarmPoolConfiguration"):
            name = asg["AutoScalingGroupName"]
            instances += reader.aws.items(
                "autoscaling", "describe_warm_pool", "Instances", AutoScalingGroupName=name
            )
        launches, problem = _launches(reader, asg), ""
    except CloudError as error:
        if error.transient:
            raise
        launches, problem = [], str(error)
        if error.code:
            reader.refusals[asg["AutoScalingGroupName"]] = error
    staying = [i for i in instances if not any(part in i["LifecycleState"] for part in _LEAVING)]
    return Native(reader, asg, staying, launches), problem


def _launches(reader: ScopeReader, asg: Json) -> list[Launch]:
    # Attributes take the place of the template's instance type, and None stands for them.
    found = [
        (
            slot.image,
            None if slot.by_attributes else slot.instance_type,
            str(slot.ref),
            reader.templates.summary(slot.ref),
        )
        for slot in slots(asg)
    ]
    if not found:
        name = asg.get("LaunchConfigurationName", "")
        found = [("", "", name, _configuration_summary(reader, name))]
    launches = []
    for image, instance_type, name, summary in found:
        if not summary or not (image := image or summary.image):
            raise CloudError(
                f"The group's launch template or configuration, {name}, is gone or names no image"
            )
        parameter = image.removeprefix(PARAMETER_PREFIX) if image.startswith(PARAMETER_PREFIX) else ""
        image = _resolved(reader, parameter) if parameter else image
        machine = "" if instance_type is None else instance_type or summary.instance_type
        launches.append(Launch(image, machine, summary.content, parameter))
    return launches


def _resolved(reader: ScopeReader, name: str) -> str:
    if not (parameter := reader.once(lambda: read_parameter(reader.scope, name), "parameter", name)):
        raise CloudError(f"The group's image comes from the parameter {name}, which does not exist")
    return str(parameter["Value"])


def _configuration_summary(reader: ScopeReader, name: str) -> VersionSummary | None:
    configuration = reader.templates.configurations([name])[name] if name else None
    return (
        reader.once(lambda: VersionSummary.of(configuration), "configuration", name)
        if configuration
        else None
    )


def _group(native: Native, problem: str) -> AwsGroup:
    reader, asg = native.reader, native.asg
    name = asg["AutoScalingGroupName"]
    settings = reader.settings[name]
    launches = {each.image: image_of(native, each.image, each.instance_type) for each in native.launches}
    instances = tuple(_instance(native, instance, launches) for instance in native.instances if launches)
    summaries = ((ref, reader.templates.summaries.get(ref)) for ref in _refs_read(reader, asg))
    gone = tuple(image for image in launches if not is_launchable(reader.amis.raw(image)))
    is_balanced = bool(
        asg.get("TargetGroupARNs") or asg.get("LoadBalancerNames")
    ) or "VPC_LATTICE" in asg.get("HealthCheckType", "")
    return AwsGroup(
        reader.key(name),
        name,
        reader.scope.name,
        settings,
        tuple(launches.values()),
        instances,
        region=reader.scope.region,
        owner=asg.get("AutoScalingGroupARN", "::::").split(":")[4],
        config=digest(sorted(native.launches)),
        tags=inherited_tags(asg.get("Tags", ())) if settings.on_tags else None,
        blocker=Blocker(Reason.ERROR, f"{problem}. The group is held until that is fixed.")
        if problem
        else blocker(asg, settings),
        image_blocker=image_blocker(asg, [launch.parameter for launch in native.launches]),
        image_parameter=next((launch.parameter for launch in native.launches if launch.parameter), ""),
        has_signal=bool(settings.refresh.alarms)
        or is_in_ecs(asg)
        or (is_balanced and not settings.ignore_load_balancer),
        reversible=not gone,
        gone=gone,
        swaps_in_place=not settings.stack_parameter,
        is_published=bool(settings.channel) and not settings.stack_parameter,
        needs_cleanup=bool(launches) and any(is_abandoned(reader, ref.template) for ref in refs(asg)),
        cache=pack({str(ref): summary for ref, summary in summaries if summary}),
        incarnation=incarnation(asg),
        stack_source=digest(sorted(refs(asg))) if stack_id(asg) else "",
        missing=_missing(asg),
        members=digest(sorted((each["InstanceId"], is_spared(each, settings)) for each in native.instances))
        if settings.max_instance_age
        else "",
        native=native,
    )


def _missing(asg: Json) -> int:
    """With weights or another unit of capacity, it tells only whether the group has no instance at all."""
    wanted, instances = asg.get("DesiredCapacity", 0), asg.get("Instances", ())
    if asg.get("DesiredCapacityType", "units") != "units" or any("WeightedCapacity" in i for i in instances):
        wanted = min(wanted, 1)
    return max(0, int(wanted) - sum(each["LifecycleState"] == "InService" for each in instances))


def image_of(native: Native, image: str, instance_type: str) -> Image:
    """A deregistered image is known by what was stored, or else only by the machines that run it."""
    reader = native.reader
    if found := reader.amis.image(image):
        return found
    record = reader.records.groups.get(reader.key(native.asg["AutoScalingGroupName"]))
    for images in (record.runs, *record.past) if record else ():
        for known in images.values():
            if known.id == image:
                return known
    instance_type = instance_type or next((i.get("InstanceType", "") for i in native.instances), "")
    processor = reader.instance_type(instance_type).get("ProcessorInfo", {}) if instance_type else {}
    supported = [name for name in processor.get("SupportedArchitectures", ()) if name != "i386"]
    return reader.amis.gone(image, supported[0] if supported else "x86_64", reader.scope.region)


def _instance(native: Native, instance: Json, launches: dict[str, Image]) -> Instance:
    settings = native.reader.settings[native.asg["AutoScalingGroupName"]]
    image_id, lifecycle = instance.get("ImageId") or next(iter(launches)), instance["LifecycleState"]
    if lifecycle.startswith("Warmed") or "Standby" in lifecycle:
        state = InstanceState.RESERVE
    elif instance.get("HealthStatus", "").lower() == "unhealthy":
        state = InstanceState.UNHEALTHY
    else:
        state = InstanceState.HEALTHY if lifecycle == "InService" else InstanceState.STARTING
    image = launches.get(image_id) or image_of(native, image_id, instance.get("InstanceType", ""))
    stale = bool(settings.on_drift) and (image_id not in launches or _differs(native, instance))
    return Instance(
        image, state, stale, is_spared(instance, settings), bool(instance.get("ProtectedFromScaleIn"))
    )


def _differs(native: Native, instance: Json) -> bool:
    """What cannot be compared, because it has been deleted, is no reason to replace an instance."""
    own = refs(instance)
    if own:
        summary = native.reader.templates.summary(own.pop())
    else:
        summary = _configuration_summary(native.reader, instance.get("LaunchConfigurationName", ""))
    return summary is not None and not any(
        launch.content == summary.content and launch.instance_type in ("", instance.get("InstanceType"))
        for launch in native.launches
    )
