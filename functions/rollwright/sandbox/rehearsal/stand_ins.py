"""Publishes an image that a channel's source accepts, like its newest one, wherever it has groups."""

import json
from collections import Counter
from datetime import timedelta

from rollwright.aws.events import PUBLISH_TAG
from rollwright.aws.rollout.images.sources import owners_of
from rollwright.errors import BadInputError
from rollwright.model.images import Image
from rollwright.planner.view import View
from rollwright.policy.aws import AwsSource, listed
from rollwright.policy.image_patterns import example
from rollwright.sandbox.aws.ec2 import images as amis
from rollwright.sandbox.aws.ec2.image_scans import scan_image
from rollwright.sandbox.aws.ec2.tags import change_tags
from rollwright.sandbox.aws.parameters import stored_value
from rollwright.sandbox.aws.region import Region
from rollwright.sandbox.aws.replies import iso, only
from rollwright.sandbox.copying.aws import add_parameter
from rollwright.sandbox.gcp.images import TRAITS
from rollwright.sandbox.server import Sandbox
from rollwright.snapshot.aws.images import is_of_recipe

StandIns = dict[str, str]
"""The name of each image, by its id."""


def publish(sandbox: Sandbox, view: View, channel: str) -> StandIns:
    models = _models(view, channel)
    return (_on_aws if view.snapshot.cloud == "aws" else _on_gcp)(sandbox, view, channel, models)


def _models(view: View, channel: str) -> dict[str, Image | None]:
    """By architecture: the channel's newest image, or else the one that most of its groups launch."""
    models: dict[str, Image | None] = {}
    for wave in (wave for wave in view.waves if wave.channel == channel and not wave.earlier):
        launched = Counter(
            image
            for later in wave.onwards()
            for group in later.groups
            for image in group.listed.launches
            if image.architecture == wave.architecture and image.created
        )
        commonest = next((image for image, _ in launched.most_common(1)), None)
        models[wave.architecture] = wave.newest.images[0] if wave.newest else commonest
    return models or {"x86_64": None}


def _word(architecture: str, models: dict[str, Image | None]) -> str:
    return "rehearsal" + f"-{architecture.replace('_', '-')}" * (len(models) > 1)


def _on_gcp(sandbox: Sandbox, view: View, channel: str, models: dict[str, Image | None]) -> StandIns:
    source, resources, made = view.policy.channel(channel).gcp, sandbox.gcp.engine.resources, {}
    collection = f"projects/{source.project or sandbox.world.home.project}/global/images"
    for architecture, model in models.items():
        like = found.document if model and (found := resources.find(model.id)) else {}
        family = source.family or channel
        name = f"{family[:40].rstrip('-')}-{_word(architecture, models)}"
        while resources.find(f"{collection}/{name}"):
            name += "x"
        body = only(like, (*TRAITS, "diskSizeGb")) | {"name": name, "family": family, "labels": source.labels}
        if len(models) > 1 or architecture != "x86_64":
            body["architecture"] = architecture.upper()
        headers, request = [("Content-Type", "application/json")], json.dumps(body).encode()
        status, _, reply = sandbox.listener.answer("POST", f"/compute/v1/{collection}", headers, request)
        if not status.startswith("200"):
            raise BadInputError(
                f"No image can be published to {channel}: {json.loads(reply)['error']['message']}"
            )
        made[f"{collection}/{name}"] = name
    return made


def _on_aws(sandbox: Sandbox, view: View, channel: str, models: dict[str, Image | None]) -> StandIns:
    cloud, home, source = sandbox.aws, sandbox.world.home, view.policy.channel(channel).aws
    used = (group.listed.region for group in view.groups.values() if group.settings.channel == channel)
    regions, accounts = sorted(set(used)), {account for _, account in cloud.regions}
    made: dict[str, dict[str, amis.Image]] = {region: {} for region in regions}
    for architecture, model in models.items():
        like = amis.find_image(cloud.region(model.region), model.id) if model else None
        owner = _owner(source, like, home.account)
        fields = (like.traits | only(like.fields, ["InstanceTypeSpecification"])) if like else {}
        fields |= {"Architecture": architecture, "Name": _name(source, channel, _word(architecture, models))}
        fields |= {"ImageOwnerAlias": "amazon"} if owner == "amazon" else {}
        fields["BlockDeviceMappings"] = [_new_disk(disk) for disk in fields.get("BlockDeviceMappings", ())]
        first: amis.Image | None = None
        for name in regions:
            origin = {"SourceImageId": first.id, "SourceImageRegion": regions[0]} if first else {}
            image = amis.add_image(
                cloud.region(name, owner.replace("amazon", "0" * 12)), fields | origin, first
            )
            image.shared_with |= accounts
            scan_image(cloud.region(name), image.id, findings={})
            for account in {image.fields["OwnerId"], home.account}:
                change_tags(cloud.region(name, account), image.id, {PUBLISH_TAG: channel} | source.tags)
            made[name][architecture], first = image, first or image
    for name, images in made.items():
        places = [cloud.region(name, account) for account in (home.account, *accounts - {home.account})]
        _set_parameters(places, source, images)
        _add_builds(places, source, images)
    return {image.id: image.fields["Name"] for images in made.values() for image in images.values()}


def _owner(source: AwsSource, like: amis.Image | None, home: str) -> str:
    trusted = [home if owner == "self" else owner for owner in owners_of(source)]
    present = (like.fields["OwnerId"], like.fields.get("ImageOwnerAlias")) if like else ()
    return next((owner for owner in trusted if owner in present), trusted[0])


def _name(source: AwsSource, channel: str, word: str) -> str:
    return example(source.name, word) if source.name else f"{channel}-{word}"


def _new_disk(mapping: dict[str, dict[str, object]]) -> dict[str, dict[str, object]]:
    if "Ebs" not in mapping:
        return mapping
    return mapping | {"Ebs": {key: value for key, value in mapping["Ebs"].items() if key != "SnapshotId"}}


def _matched(region: Region, present: dict[str, str | None], images: dict[str, amis.Image]) -> dict[str, str]:
    """For each parameter or recipe: the stand-in of its present architecture, or of one that is left."""
    found = {name: amis.find_image(region, (key or "").strip()) for name, key in present.items()}
    known = {name: image.fields.get("Architecture", "x86_64") for name, image in found.items() if image}
    left = [architecture for architecture in images if architecture not in known.values()]
    known |= dict(zip((name for name in present if name not in known), left, strict=False))
    return {name: images[architecture].id for name, architecture in known.items() if architecture in images}


def _set_parameters(places: list[Region], source: AwsSource, images: dict[str, amis.Image]) -> None:
    """In the deployment's account, which is the first, and in any other that has them."""
    present = [{name: stored_value(place, name) for name in source.parameters} for place in places]
    for place, values in zip(places, present, strict=True):
        for name, image in _matched(place, values, images).items():
            if values[name] or (place is places[0] and not any(each[name] for each in present)):
                add_parameter(place, name, image, place.clock.stamp())
                if not name.startswith("/aws/service/"):
                    detail = {"name": name, "type": "String", "operation": "Update"}
                    place.raise_event("aws.ssm", "Parameter Store Change", detail)


def _add_builds(places: list[Region], source: AwsSource, images: dict[str, amis.Image]) -> None:
    owners = {image.fields["OwnerId"] for image in images.values()}
    place = next((each for each in places if each.account in owners), places[0])
    builds = sorted(place.builder.values(), key=lambda build: build.get("dateCreated", ""))
    present = dict.fromkeys(listed(source.image_builder))
    for recipe in present:
        for build in (build for build in builds if is_of_recipe(build, recipe)):
            outputs = (ami for ami in build["outputResources"]["amis"] if ami.get("region") == place.name)
            present[recipe] = next((ami.get("image") for ami in outputs), present[recipe])
    for recipe, image in _matched(place, present, images).items():
        name = recipe.split("/")[1] if recipe.startswith("arn:") and "/" in recipe else recipe
        arn = place.arn("imagebuilder", f"image/{name.replace('/', '-')}/0.0.0-rehearsal/1")
        place.builder[arn] = {
            "arn": arn,
            "name": name,
            "version": "0.0.0/1",
            "dateCreated": iso(place.clock.now + timedelta(seconds=1)),
            "state": {"status": "AVAILABLE"},
            "outputResources": {"amis": [{"region": place.name, "image": image}]},
        }
