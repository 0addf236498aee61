"""The four places that a channel's AMIs can come from. Each is read in one account and Region."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import itemgetter

from rollwright.aws.accounts import Scope
from rollwright.aws.events import PUBLISH_TAG
from rollwright.aws.rollout.images.amis import Amis
from rollwright.aws.rollout.templates.refs import tags_of
from rollwright.aws.session import Json
from rollwright.errors import CloudError
from rollwright.model.images import Image, PassedOver
from rollwright.policy.aws import AwsSource, listed
from rollwright.policy.image_patterns import as_filter, matches
from rollwright.policy.values import folded

PUBLIC_PARAMETERS = "/aws/service/"
# Filters mind letter case and stray spaces, which people do not.
_PUBLISH_SPELLINGS = (PUBLISH_TAG, "*ollwright-?ublish*", "*ROLLWRIGHT-PUBLISH*")
_RECIPE_VERSIONS_READ = 20


@dataclass
class Found:
    amis: list[Json] = field(default_factory=list)
    current: dict[str, tuple[str, datetime]] = field(default_factory=dict)
    """By parameter: its value, and when it was set."""
    histories: list[list[str]] = field(default_factory=list)
    """Each parameter's values, oldest first."""
    builds: dict[str, list[str]] = field(default_factory=dict)
    """By Image Builder build: its AMIs, in every Region."""
    passed_over: list[PassedOver] = field(default_factory=list)


def owners_of(source: AwsSource) -> tuple[str, ...]:
    return listed(source.owners) or (("self", "amazon") if source.parameter else ("self",))


def describe(channel: str, source: AwsSource) -> str:
    if source.parameter:
        origin = f"the values of {' and '.join(source.parameters)}"
    elif source.image_builder:
        origin = f"the tested builds of {' and '.join(listed(source.image_builder))}"
    else:
        origin = f"AMIs named {source.name}" if source.name else f"AMIs tagged {PUBLISH_TAG}={channel}"
    tags = "".join(f", tagged {key}={value}" for key, value in source.tags.items())
    return f"{origin}{tags}, owned by {' or '.join(owners_of(source))}"


def find(amis: Amis, scope: Scope, owners: list[str], channel: str, source: AwsSource) -> Found:
    found = Found()
    if source.name:
        named = amis.search(scope, owners, "name", [wide := as_filter(source.name)])
        found.amis = [ami for ami in named if wide == source.name or matches(source.name, ami["Name"])]
    elif source.parameter or source.image_builder:
        ids = [value for name in source.parameters for value in _values(scope, name, found)]
        ids += (image for recipe in listed(source.image_builder) for image in _built(scope, recipe, found))
        found.amis = amis.search(scope, owners, "image-id", sorted(set(ids)))
    else:
        tagged = amis.search(scope, owners, "tag-key", _PUBLISH_SPELLINGS)
        found.amis = [ami for ami in tagged if channel in published_to(ami)]
    candidates, found.amis = found.amis, []
    for ami in candidates:
        lacking = [f"{key}={value}" for key, value in source.tags.items() if tags_of(ami).get(key) != value]
        # A disabled image must not bring its untagged copies into the channel.
        if not lacking and ami.get("State") != "disabled":
            found.amis.append(ami)
        elif image := amis.image(ami["ImageId"]):
            cause = f"lacks the tag {', '.join(lacking)}" if lacking else "is disabled"
            found.passed_over.append(PassedOver(image, cause, image.architecture))
    return found


def read_parameter(scope: Scope, name: str) -> Json | None:
    try:
        parameter: Json = scope.aws.call("ssm", "get_parameter", Name=name)["Parameter"]
    except CloudError as error:
        if error.code in ("ParameterNotFound", "ParameterVersionNotFound"):
            return None
        raise
    return parameter


def published_to(ami: Json) -> set[str]:
    return {folded(value) for key, value in tags_of(ami).items() if key.strip().lower() == PUBLISH_TAG}


def _values(scope: Scope, name: str, found: Found) -> list[str]:
    if not (parameter := read_parameter(scope, name)):
        return []
    found.current[name] = parameter["Value"].strip(), parameter["LastModifiedDate"]
    earlier: list[Json] = []
    if parameter["Version"] > 1 and name.startswith((PUBLIC_PARAMETERS, "arn:")):
        # Another account's parameter may keep its history to itself, but answers for each version.
        versions = [f"{name}:{n}" for n in range(max(1, parameter["Version"] - 10), parameter["Version"])]
        earlier = scope.aws.call("ssm", "get_parameters", Names=versions)["Parameters"]
    elif parameter["Version"] > 1 and ":" not in name:
        earlier = list(
            scope.aws.items("ssm", "get_parameter_history", "Parameters", Name=name, MaxResults=50)
        )
    values = [each["Value"].strip() for each in sorted((*earlier, parameter), key=itemgetter("Version"))]
    found.histories.append(values)
    # Only an id may reach a filter: a value such as ami-* would match them all.
    return [value for value in values if value.startswith("ami-") and value[4:].isalnum()]


def _built(scope: Scope, recipe: str, found: Found) -> list[str]:
    versions = _image_versions(scope, recipe)
    here: list[str] = []
    for version in sorted(versions, key=lambda each: each.get("dateCreated", ""))[-_RECIPE_VERSIONS_READ:]:
        for build in scope.aws.items(
            "imagebuilder",
            "list_image_build_versions",
            "imageSummaryList",
            token="nextToken",
            imageVersionArn=version["arn"],
            maxResults=100,
        ):
            outputs = [ami for ami in build.get("outputResources", {}).get("amis", ()) if "image" in ami]
            # The AMI exists before its tests have run. Only this status says that they passed.
            if (status := build.get("state", {}).get("status")) == "AVAILABLE":
                found.builds[build["arn"]] = [ami["image"] for ami in outputs]
                here += (ami["image"] for ami in outputs if ami.get("region", scope.region) == scope.region)
            elif outputs and "dateCreated" in build:
                created = datetime.fromisoformat(build["dateCreated"]).astimezone(UTC)
                image = Image(outputs[0]["image"], "", outputs[0].get("name", ""), created=created)
                found.passed_over.append(
                    PassedOver(image, f"comes from a build that is {status}, not AVAILABLE")
                )
    return here


def _image_versions(scope: Scope, recipe: str) -> list[Json]:
    def read(**query: object) -> list[Json]:
        return list(
            scope.aws.items(
                "imagebuilder", "list_images", "imageVersionList", token="nextToken", maxResults=100, **query
            )
        )

    if not (recipe.startswith("arn:") and "/" in recipe):
        return read(owner="Self", filters=[{"name": "name", "values": [recipe]}])
    # The filter wants the name as it was typed, and an ARN has it in lower case, with hyphens.
    return [each for each in read(owner="Self") if each["arn"].split("/")[1] == recipe.split("/")[1]]
