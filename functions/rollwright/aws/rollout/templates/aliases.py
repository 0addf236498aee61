"""Groups that follow $Latest or $Default: pinned to a number for a rollout, and given the alias back after.

The shared record says which alias each pinned group had. That is stored before anything is pinned.
"""

from collections.abc import Collection
from typing import NamedTuple

from msgspec import Raw

from rollwright.aws.rollout.images.amis import is_launchable
from rollwright.aws.rollout.scope import ACTIVE, ScopeReader
from rollwright.aws.rollout.templates import covers, versions
from rollwright.aws.rollout.templates.refs import (
    DEFAULT,
    LATEST,
    Ref,
    configuration,
    incarnation,
    refs,
    slots,
)
from rollwright.aws.session import Json
from rollwright.errors import BusyError, CloudError
from rollwright.model.opaque import pack, unpack
from rollwright.model.reasons import Blocker, Reason


class SavedAlias(NamedTuple):
    alias: str
    number: int
    """What the alias meant when the group was pinned."""
    incarnation: str
    """A group that is made again under the same name never had the alias."""


def unenrolled_follower(
    reader: ScopeReader, name: str, templates: Collection[str], aliases: Collection[str] = (LATEST, DEFAULT)
) -> Blocker | None:
    """A group outside any channel that a new version, or a new default, would change."""
    own = refs(reader.asgs[name])
    for template in templates:
        saved = _saved_alias(reader, name, template)
        follows_default = Ref(template, DEFAULT) in own or (saved and saved.alias == DEFAULT)
        moving = {alias for alias in aliases if alias == LATEST or follows_default}
        for asg in reader.users_of(template):
            other = asg["AutoScalingGroupName"]
            followed = [
                ref.version for ref in refs(asg) if ref.template == template and ref.version in moving
            ]
            if followed and other != name and not reader.settings[other].channel:
                return Blocker(
                    Reason.SHARED_TEMPLATE,
                    f"{other} is in no channel, and follows {followed[0]} of the same launch template, "
                    f"{template}. Enrol {other}, or pin it to a version number.",
                )
    return None


def aliases_to_save(reader: ScopeReader, name: str, templates: Collection[str]) -> dict[str, Raw]:
    """Entries for the shared record, for the groups that `pin` is going to pin."""
    entries = {}
    for group, aliases in _to_pin(reader, name, templates).items():
        for ref in aliases:
            if version := reader.templates.version(ref):
                saved = SavedAlias(ref.version, version["VersionNumber"], incarnation(reader.asgs[group]))
                entries[_entry(reader, group, ref.template)] = pack(saved)
    return entries


def pin(reader: ScopeReader, name: str, templates: Collection[str]) -> None:
    """A new version is live at once for everything on $Latest, so they are pinned before it is made."""
    for group, aliases in _to_pin(reader, name, templates).items():
        if _launches_nothing(reader, group):
            continue
        numbers = {}
        for ref in aliases:
            saved, version = _saved_alias(reader, group, ref.template), reader.templates.version(ref)
            if not saved or not version:
                raise CloudError(f"{group} has just begun to follow {ref}.", transient=True)
            numbers[ref] = str(version["VersionNumber"])
        try:
            _switch(reader, group, numbers)
        except CloudError as error:
            # A refresh with a desired configuration locks its group. Any other refusal would last for ever.
            message, is_locked = (
                f"{group} could not be pinned to a launch template version. {error}",
                error.code == "ValidationError",
            )
            last = reader.last_refresh(group) if is_locked and group != name else {}
            if last.get("Status") in ACTIVE:
                raise BusyError(message, last.get("StartTime", reader.aws.now())) from error
            raise CloudError(message, transient=error.transient) from error


def base_version(reader: ScopeReader, name: str, present: Json, history: list[Json]) -> Json:
    """What the group would launch had it not been pinned, if its owner has made a newer version since."""
    saved = _saved_alias(reader, name, present["LaunchTemplateId"])
    if not saved or not _is_our_pin(
        reader, name, saved, present["LaunchTemplateId"], present["VersionNumber"]
    ):
        return present
    if saved.alias == LATEST:
        newer = (v for v in history if v["VersionNumber"] > saved.number)
        theirs = (v for v in newer if not (versions.is_ours(v) or covers.is_cover(v)))
    else:
        theirs = (v for v in history if v["VersionNumber"] != saved.number and v.get("DefaultVersion"))
    return next(theirs, present)


def give_back(reader: ScopeReader, name: str, pinned_to: Ref, alias: str) -> None:
    try:
        _switch(reader, name, {pinned_to: alias})
    except CloudError as error:
        raise CloudError(
            f"{name} could not be set back to {alias}. {error}", transient=error.transient
        ) from error
    _forget(reader, name, pinned_to.template)


def forget_deleted(reader: ScopeReader, name: str, template: str) -> None:
    reader.records.shared.pop(_entry(reader, name, template), None)


def _launches_nothing(reader: ScopeReader, name: str) -> bool:
    """AWS will not pin a group to a version whose image is gone. Such a group has no launch to protect."""
    launched = (
        reader.templates.version(slot.ref) or {} for slot in slots(reader.asgs[name]) if not slot.image
    )
    images = {image for version in launched if (image := versions.image_of(version)).startswith("ami-")}
    reader.amis.load(reader.scope, images)
    return not all(is_launchable(reader.amis.raw(image)) for image in images)


def pinned_groups(reader: ScopeReader, template: str) -> dict[str, tuple[SavedAlias, int]]:
    """Each with the version that it is on."""
    pinned = {}
    for asg in reader.users_of(template):
        name = asg["AutoScalingGroupName"]
        if saved := _saved_alias(reader, name, template):
            numbers = [int(ref.version) for ref in refs(asg) if ref.template == template and not ref.is_alias]
            if ours := [number for number in numbers if _is_our_pin(reader, name, saved, template, number)]:
                pinned[name] = saved, max(ours)
            else:
                _forget(reader, name, template)
    return pinned


def _is_our_pin(reader: ScopeReader, name: str, saved: SavedAlias, template: str, number: int) -> bool:
    """Otherwise someone has chosen a version by hand since, and that stands."""
    if number == saved.number:
        return True
    if record := reader.records.groups.get(reader.key(name)):
        return str(number) in record.wrote.get(template, ())
    # It has opted out, and was forgotten while another group kept the template busy.
    version = reader.templates.version(Ref(template, str(number)))
    return bool(version and versions.is_ours(version))


def _to_pin(reader: ScopeReader, name: str, templates: Collection[str]) -> dict[str, set[Ref]]:
    # AWS rolls back only to numbered versions, so all of the group's own aliases are pinned.
    wanted = {name: {ref for ref in refs(reader.asgs[name]) if ref.is_alias}}
    for template in templates:
        for asg in reader.users_of(template):
            other = asg["AutoScalingGroupName"]
            if Ref(template, LATEST) in refs(asg) and reader.settings[other].channel:
                wanted.setdefault(other, set()).add(Ref(template, LATEST))
    return {group: aliases for group, aliases in wanted.items() if aliases}


def _switch(reader: ScopeReader, name: str, wanted: dict[Ref, str]) -> None:
    # A mixed policy is sent back whole, so it must be the present one.
    asg = reader.reread(name)
    if refs(asg) & wanted.keys():
        changed = configuration(asg, lambda ref: wanted.get(ref, ref.version))
        reader.aws.call("autoscaling", "update_auto_scaling_group", AutoScalingGroupName=name, **changed)
        reader.asgs[name] = asg | changed


def _entry(reader: ScopeReader, name: str, template: str) -> str:
    return f"alias {template} {reader.key(name)}"


def _saved_alias(reader: ScopeReader, name: str, template: str) -> SavedAlias | None:
    entry = reader.records.shared.get(_entry(reader, name, template))
    saved = unpack(entry, SavedAlias) if entry else None
    return saved if saved and saved.incarnation == incarnation(reader.asgs[name]) else None


def _forget(reader: ScopeReader, name: str, template: str) -> None:
    del reader.records.shared[_entry(reader, name, template)]
