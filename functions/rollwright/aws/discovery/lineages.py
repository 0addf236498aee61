"""Which lineage a group's AMIs are of: a parameter's, a publishing tag's, a recipe's or a name's."""

import re
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from msgspec.structs import replace

from rollwright.aws.accounts import Scope
from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.images.amis import Amis, is_copy
from rollwright.aws.rollout.images.catalogue import owners_readers
from rollwright.aws.rollout.images.sources import PUBLIC_PARAMETERS, published_to
from rollwright.aws.rollout.templates.refs import tags_of
from rollwright.aws.session import Json
from rollwright.commands.doctor import Examination
from rollwright.discovery.fleet import PUBLIC_IMAGES, Lineage, UnsureError
from rollwright.discovery.name_parts import Name
from rollwright.discovery.names import Patterns
from rollwright.policy.aws import AwsSource, listed

_BUILD = re.compile(r"(arn:[-a-z]+:imagebuilder:([-a-z0-9]+):([0-9]{12})):image/([^/]+)/.+")


class Lineages:
    def __init__(self, exam: Examination, scopes: list[Scope], amis: Amis, groups: list[AwsGroup]) -> None:
        """`scopes` are the home scope, and then the others that could be read."""
        self._exam, self._scopes, self._amis = exam, scopes, amis
        self._accounts = {scope.account for scope in scopes if groups}
        self._regions = {scope.region for scope in scopes}
        self._home = scopes[0].account if groups else ""
        self._by_name: dict[tuple[str, str], Lineage] = {}
        self._recipes: dict[tuple[str, str], str] = {}
        self._in_use: dict[str, set[str]] = defaultdict(set)
        self._created: dict[str, dict[str, datetime]] = defaultdict(dict)
        for group in groups:
            for ami in () if group.image_parameter else self._origins(group):
                self._in_use[ami["OwnerId"]].add(ami.get("Name", ""))
        self._read_names()
        self._patterns = {owner: Patterns(self._created[owner], its) for owner, its in self._in_use.items()}

    def followed(self, channel: str) -> Lineage:
        source = self._exam.view.policy.channel(channel).aws
        owners = tuple(self._home if owner == "self" else owner for owner in listed(source.owners))
        is_by_tag = not (source.name or source.parameter or source.image_builder)
        return Lineage(replace(source, owners=owners), channel, channel=channel * is_by_tag)

    def of(self, group: AwsGroup, followed: Collection[str]) -> Lineage:
        for image in group.launches:
            if not self._amis.raw(image.id):
                raise UnsureError(
                    "The group's image is deleted, or is no longer shared with the group's account."
                )
        if group.image_parameter:
            return self._of_parameters(group)
        lineages = [self._of_image(ami, followed) for ami in self._origins(group)]
        if len({lineage.key for lineage in lineages}) > 1:
            raise UnsureError("The group launches or runs images that are not builds of the same image.")
        return lineages[0]

    def _origins(self, group: AwsGroup) -> list[Json]:
        found = (self._amis.raw(image) for image in sorted(each.id for each in group.images))
        return [self._origin(ami, group.owner) for ami in found if ami]

    def _origin(self, ami: Json, account: str) -> Json:
        """A channel takes in an account's copy of an owner's image, and the owner's copies in other Regions.

        A copy of an outsider's image is the account's own, and begins a lineage of its own.
        """
        source = self._source(ami)
        if source and source["OwnerId"] != ami["OwnerId"] == account:
            ami, source = source, self._source(source)
        is_sent_over = source and source["OwnerId"] == ami["OwnerId"] and source["Region"] != ami["Region"]
        return source if source and is_sent_over else ami

    def _source(self, ami: Json) -> Json | None:
        source = self._amis.raw(ami["SourceImageId"]) if is_copy(ami) else None
        is_read = source and source["OwnerId"] in self._accounts and source["Region"] in self._regions
        return source if is_read else None

    def _read_names(self) -> None:
        """Where a channel would look for them. That also shows the tags of an image that was shared."""
        for scope, owners in owners_readers(self._scopes, sorted(self._in_use)):
            wanted = {Name.of(name).search for owner in owners for name in self._in_use[owner] if name}
            with self._exam.checking("images", scope.name):
                for ami in self._amis.search(scope, owners, "name", sorted(wanted)):
                    created = datetime.fromisoformat(ami["CreationDate"])
                    its = self._created[ami["OwnerId"]]
                    its[ami["Name"]] = min(created, its.get(ami["Name"], created))

    def _of_image(self, ami: Json, followed: Collection[str]) -> Lineage:
        for channel in sorted(published_to(ami).intersection(followed)):
            lineage = self.followed(channel)
            source = lineage.source
            assert isinstance(source, AwsSource)
            is_trusted = ami["OwnerId"] in (source.owners or [self._home])
            if lineage.channel and is_trusted and source.tags.items() <= tags_of(ami).items():
                return lineage
        key = ami["OwnerId"], ami.get("Name", "")
        if recipe := self._of_recipe(ami):
            return recipe
        if key not in self._by_name:
            self._by_name[key] = self._of_name(ami, *key)
        return self._by_name[key]

    def _of_recipe(self, ami: Json) -> Lineage | None:
        if not (build := _BUILD.fullmatch(tags_of(ami).get("Ec2ImageBuilderArn", ""))):
            return None
        start, region, builder, recipe = build.groups()
        # Tags can be copied along with an image, and Image Builder makes no copy beside its own output.
        is_own_copy = is_copy(ami) and (ami["OwnerId"], ami["Region"]) == (builder, region)
        if is_own_copy or builder not in self._accounts or region not in self._regions:
            return None
        arn = self._recipes.setdefault((builder, recipe), f"{start}:image-recipe/{recipe}/x.x.x")
        note = f"The builds of the Image Builder recipe {recipe} that passed their tests."
        return Lineage(AwsSource(image_builder=arn, owners=(builder,)), recipe, builder, (note,))

    def _of_name(self, ami: Json, owner: str, name: str) -> Lineage:
        if ami.get("ImageOwnerAlias") == "aws-marketplace":
            raise UnsureError(
                "The group's image is from AWS Marketplace, where all sellers publish as one owner."
            )
        if name not in self._created[owner]:
            raise UnsureError(
                f"The images of the account {owner} cannot be seen from the deployment's account. "
                "Read that account too, or share the images with the deployment's."
            )
        found = self._patterns[owner].of(name)
        notes = [f"Images that match: {len(found.builds)}. The newest is {found.builds[-1]}."]
        if found.fixed:
            notes.append(
                f"The channel stays on {' and '.join(found.fixed)}. A build with another number in that "
                "part of its name does not match."
            )
        if owner not in self._accounts:
            notes.append(
                PUBLIC_IMAGES
                if ami.get("Public")
                else f"The account {owner} was not read. Check that you trust it."
            )
        stem = max(found.stem.split("/"), key=len)
        return Lineage(AwsSource(name=found.pattern, owners=(owner,)), stem, owner, tuple(notes))

    def _of_parameters(self, group: AwsGroup) -> Lineage:
        names = sorted({launch.parameter for launch in group.native.launches})
        amis = [self._amis.raw(image.id) or {} for image in group.launches]
        owners = {"amazon" if ami.get("ImageOwnerAlias") == "amazon" else ami["OwnerId"] for ami in amis}
        readers = {owner if owner in self._accounts else self._home for owner in owners}
        for name in names:
            if re.search(r":[0-9]+$", name):
                raise UnsureError(
                    f"The group's launch template names one version of a parameter, {name}, which never "
                    "changes."
                )
            if not name.startswith((PUBLIC_PARAMETERS, "arn:")) and readers != {group.owner}:
                raise UnsureError(
                    f"The group's image comes from the parameter {name}, and a channel would look for that "
                    "parameter in another account: the image's owner, or the deployment's."
                )
        note = (
            "The templates name this parameter, so each launch takes a new image at once, before its wave. "
            "Put an AMI's id in the launch templates, so that images go through the waves."
        )
        source = AwsSource(
            parameter=names[0] if len(names) == 1 else tuple(names), owners=tuple(sorted(owners))
        )
        is_public = names[0].startswith(PUBLIC_PARAMETERS)
        return Lineage(
            source,
            names[0].rpartition("/")[2] if is_public else names[0].rpartition(":parameter")[2],
            min(owners),
            (note,),
        )
