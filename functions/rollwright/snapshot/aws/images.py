"""The AMIs that groups use or that a channel could offer, and the places that channels read them from."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rollwright.aws.rollout.images.amis import is_copy
from rollwright.aws.rollout.images.sources import owners_of
from rollwright.aws.rollout.templates.refs import PARAMETER_PREFIX, slots
from rollwright.policy.aws import AwsSource, listed
from rollwright.policy.image_patterns import as_filter
from rollwright.policy.model import Policy
from rollwright.snapshot.aws.parameters import read_parameters
from rollwright.snapshot.aws.place import PlaceReader, only
from rollwright.snapshot.model import AwsPlace, Json

_FIELDS = (
    *("ImageId", "Name", "OwnerId", "ImageOwnerAlias", "Public", "State", "CreationDate", "DeprecationTime"),
    *(
        "SourceImageId",
        "SourceImageRegion",
        "SourceInstanceId",
        "Tags",
        "Architecture",
        "Platform",
        "BootMode",
    ),
    *("BlockDeviceMappings", "RootDeviceName", "RootDeviceType", "VirtualizationType", "EnaSupport"),
    *("InstanceTypeSpecification", "ScanResults"),
)
_EVERY_STATE: dict[str, Any] = {"IncludeDeprecated": True, "IncludeDisabled": True, "MaxResults": 1000}
_LINEAGE_DEPTH = 8
_RECIPE_VERSIONS = 20


def read_images(readers: list[PlaceReader], policy: Policy) -> list[PlaceReader]:
    """Returns the further places that had to be read."""
    every = {(reader.place.account, reader.place.region): reader for reader in readers}

    def reader_in(known: PlaceReader, region: str) -> PlaceReader:
        if (key := (known.place.account, region)) not in every:
            every[key] = PlaceReader(known.scope.in_region(region), known.reading, has_groups=False)
        return every[key]

    accounts = {reader.place.account: reader for reader in reversed(readers)}
    regions = dict.fromkeys(reader.place.region for reader in readers)
    sources: dict[PlaceReader, list[AwsSource]] = {reader: [] for reader in readers}
    # As a channel does it: each owner's images in its own account if that is at hand, in every Region.
    for source in (AwsSource(), *(channel.aws for channel in policy.channels.values())):
        for owner in {accounts.get(owner, readers[0]) for owner in owners_of(source)}:
            for region in regions:
                sources.setdefault(reader_in(owner, region), []).append(source)
    wanted: dict[str, set[str]] = defaultdict(set)
    for reader, its in sources.items():
        _read_sources(reader, its, {"self", *accounts})
        wanted[reader.place.region] |= _named_in(reader.place)
    for reader in sources:
        _read_ids(reader, wanted[reader.place.region])
    for _ in range(_LINEAGE_DEPTH):
        before = sum(len(reader.place.images) for reader in every.values())
        for reader in list(every.values()):
            for region, ids in _sources_of(reader.place).items():
                # As in a rollout, a source that cannot be read only makes its copy count as a new image.
                there = reader_in(reader, region)
                there.is_optional = there not in sources
                _read_ids(there, ids)
        if before == sum(len(reader.place.images) for reader in every.values()):
            break
    return [reader for reader in every.values() if reader not in readers]


def _read_sources(reader: PlaceReader, sources: list[AwsSource], at_hand: set[str]) -> None:
    _keep(reader, reader.items("ec2", "describe_images", "Images", Owners=["self"], **_EVERY_STATE))
    if len(at_hand) > 2 or any(owner not in at_hand for each in sources for owner in owners_of(each)):
        shared = reader.items("ec2", "describe_images", "Images", ExecutableUsers=["self"], **_EVERY_STATE)
        _keep(reader, shared)
    names = defaultdict(set)
    for source in sources:
        if source.name and (others := tuple(sorted(set(owners_of(source)) - at_hand))):
            names[others].add(as_filter(source.name))
    for owners, patterns in names.items():
        found = reader.filtered("describe_images", "Images", "name", patterns, Owners=owners, **_EVERY_STATE)
        _keep(reader, found)
    launched = (image for image in _launched(reader.place) if image.startswith(PARAMETER_PREFIX))
    read_parameters(reader, {image.removeprefix(PARAMETER_PREFIX) for image in launched})
    read_parameters(reader, {name for source in sources for name in source.parameters}, with_history=True)
    if recipes := {recipe for source in sources for recipe in listed(source.image_builder)}:
        _read_builds(reader, recipes)


def _read_builds(reader: PlaceReader, recipes: set[str]) -> None:
    paged: dict[str, Any] = {"token": "nextToken", "maxResults": 100}
    versions = reader.items("imagebuilder", "list_images", "imageVersionList", owner="Self", **paged)
    versions.sort(key=lambda version: version.get("dateCreated", ""))
    arns = set[str]()
    for recipe in recipes:
        arns.update([each["arn"] for each in versions if is_of_recipe(each, recipe)][-_RECIPE_VERSIONS:])
    for arn in sorted(arns):
        for build in reader.items(
            "imagebuilder", "list_image_build_versions", "imageSummaryList", imageVersionArn=arn, **paged
        ):
            amis = build.get("outputResources", {}).get("amis", ())
            reader.place.builds.append(
                only(build, "arn", "name", "type", "version", "platform", "owner", "dateCreated")
                | {"state": only(build.get("state", {}), "status")}
                | {
                    "outputResources": {
                        "amis": [only(a, "image", "name", "region", "accountId") for a in amis]
                    }
                }
            )


def is_of_recipe(build: Json, recipe: str) -> bool:
    """A policy gives a recipe's name or its ARN."""
    is_arn = recipe.startswith("arn:") and "/" in recipe
    return bool(build["arn"].split("/")[1] == recipe.split("/")[1] if is_arn else build["name"] == recipe)


def _launched(place: AwsPlace) -> set[str]:
    data = (*(version["LaunchTemplateData"] for version in place.versions), *place.configurations)
    overrides = (slot.image for asg in place.groups for slot in slots(asg))
    return {*(each.get("ImageId", "") for each in data), *overrides}


def _named_in(place: AwsPlace) -> set[str]:
    ids = {
        *_launched(place),
        *(instance.get("ImageId", "") for asg in place.groups for instance in asg["Instances"]),
        *(version["Value"].strip() for versions in place.parameters.values() for version in versions),
        *(ami.get("image", "") for build in place.builds for ami in build["outputResources"]["amis"]),
    }
    # Only an id may reach a filter: a value such as ami-* would match them all.
    return {each for each in ids if each.startswith("ami-") and each[4:].isalnum()}


def _sources_of(place: AwsPlace) -> dict[str, set[str]]:
    """By Region, the images that its own are copies of."""
    found = defaultdict(set)
    for image in filter(is_copy, place.images.values()):
        found[image.get("SourceImageRegion") or place.region].add(image["SourceImageId"])
    return found


def _read_ids(reader: PlaceReader, ids: set[str]) -> None:
    missing = ids - reader.place.images.keys() - reader.images_asked
    reader.images_asked |= missing
    _keep(reader, reader.filtered("describe_images", "Images", "image-id", missing, **_EVERY_STATE))


def _keep(reader: PlaceReader, images: Iterable[Json]) -> None:
    reader.place.images.update((image["ImageId"], reader.hidden(only(image, *_FIELDS))) for image in images)
