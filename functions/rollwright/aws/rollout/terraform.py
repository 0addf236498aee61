"""Tells Terraform and cleanup jobs what each group runs, through a parameter in its account and Region."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from heapq import nsmallest

import msgspec

from rollwright.aws.events import PUBLISHED_PARAMETERS
from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.rollout.templates.refs import LATEST, Ref, slots, stack_id
from rollwright.aws.rollout.templates.versions import image_of
from rollwright.aws.session import Json
from rollwright.errors import CloudError
from rollwright.model.records import GroupRecord

_LONGEST_VALUE = 4096
_NAMES_PER_CALL = 10

log = logging.getLogger(__name__)


def parameter_name(group: str) -> str:
    """Terraform can work out either form."""
    if re.fullmatch(r"[A-Za-z0-9_.-]+", group):
        return f"{PUBLISHED_PARAMETERS}groups/{group}"
    return f"{PUBLISHED_PARAMETERS}sha256/{sha256(group.encode()).hexdigest()}"


def publish(group: AwsGroup, *, rolling: bool) -> None:
    """`rolling` comes before a rollout's first write, and asks Terraform to leave the image alone."""
    reader = group.native.reader
    # The cleanup may just have given it an alias back, which can mean a later version.
    asg = reader.asgs[group.name]
    if stack_id(asg):
        return
    if group.image_parameter or not group.launches or not slots(asg):
        # It has no image of its own to publish, but may have had one when its rollout began.
        if not rolling:
            _amend(reader, group.name, lambda _: {"rolling": False})
        return
    first = slots(asg)[0].ref
    summary = reader.templates.summary(first)
    document = {
        "image": group.launches[0].id,
        "images": {image.architecture: image.id for image in reversed(group.launches)},
        "template": first.template,
        "version": str(summary.number) if summary else first.version,
        "rolling": rolling,
    }
    with _unless_refused(group.name):
        present = None if rolling else _published(reader, group.name)
        # A group that has left its channel in mid-rollout must not stay marked as rolling.
        if present or group.settings.channel:
            _write(reader, group.name, document, present)


def publish_deleted(reader: ScopeReader, record: GroupRecord) -> None:
    """Terraform makes the group again from this, so it names the last images that the group could trust."""

    def at_rest(present: Json) -> Json:
        had = present.get("images", {})
        images = had | {architecture: image.id for architecture, image in record.runs.items()}
        changes: Json = {"rolling": False, "images": images}
        if first := next((name for name, image in had.items() if image == present.get("image")), None):
            changes["image"] = images[first]
        latest = reader.templates.version(Ref(present["template"], LATEST)) if "template" in present else None
        if latest and image_of(latest) == changes.get("image"):
            changes["version"] = str(latest["VersionNumber"])
        return changes

    _amend(reader, record.name, at_rest)


def publish_spare(group: AwsGroup) -> None:
    _amend(group.native.reader, group.name, lambda _: {})


def _amend(reader: ScopeReader, group: str, changes: Callable[[Json], Json]) -> None:
    """Only if the group is published already. The other keys stay as they are."""
    with _unless_refused(group):
        if present := _published(reader, group):
            with suppress(msgspec.DecodeError):
                document = msgspec.json.decode(present["Value"], type=Json)
                _write(reader, group, document | changes(document), present)


def _published(reader: ScopeReader, group: str) -> Json | None:
    """A wave's groups are cleaned up together, in order of name. So the next few are read with this one."""
    if group not in reader.published:
        own = reader.settings.get(group)
        later = (
            name
            for name, its in reader.settings.items()
            if name > group and own and its.channel == own.channel
        )
        names = {parameter_name(each): each for each in (group, *nsmallest(_NAMES_PER_CALL - 1, later))}
        found = reader.aws.call("ssm", "get_parameters", Names=list(names))["Parameters"]
        reader.published |= dict.fromkeys(names.values()) | {names[each["Name"]]: each for each in found}
    return reader.published[group]


def _write(reader: ScopeReader, group: str, document: Json, present: Json | None) -> None:
    record = reader.records.groups.get(reader.key(group))
    value = json.dumps(document | {"spare": record.spare if record else []})
    if len(value) > _LONGEST_VALUE:
        # Part of the list would pass for the whole.
        value = json.dumps(document | {"spare": None})
    if not present or present["Value"] != value:
        name = parameter_name(group)
        reader.published.pop(group, None)
        reader.aws.call("ssm", "put_parameter", Name=name, Value=value, Type="String", Overwrite=True)


@contextmanager
def _unless_refused(group: str) -> Iterator[None]:
    try:
        yield
    except CloudError as error:
        error.transient |= error.code == "TooManyUpdates"
        if error.transient:
            raise
        # Most groups have no reader, so this stops no rollout. A revert shows as contested.
        name = parameter_name(group)
        log.warning("%s was not published, so Terraform may revert %s. %s", name, group, error)
