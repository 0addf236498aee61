"""Makes the template that a group moves to, and removes those that nothing needs any more."""

import logging
from collections.abc import Collection

from rollwright.errors import CloudError
from rollwright.gcp.api import Json
from rollwright.gcp.rollout.changes import delete_template, insert_template
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.restore import Clone, Restore
from rollwright.gcp.rollout.templates.read import clone, clone_path, is_clone, stem, template_of
from rollwright.gcp.rollout.templates.resource_tags import Tags, read_tags, with_tags
from rollwright.gcp.rollout.updates.tokens import UpdateToken
from rollwright.gcp.rollout.vms import Vm
from rollwright.model.operations import Kind
from rollwright.model.reasons import Blocker, Reason
from rollwright.normalize.google import resource_name

_LINEAGE_KEPT = 4
"""The present template, and one for each image that a group can go back to."""
_PRUNED_AT_ONCE = 10
_EXISTS = {"alreadyExists", "ALREADY_EXISTS", "RESOURCE_ALREADY_EXISTS"}

log = logging.getLogger(__name__)


def _plan(inventory: Inventory, source: str, image: str, tags: Tags, disk_type: str) -> tuple[str, Json]:
    """The clone's path, and its body without the tags."""
    document = clone(inventory.whole_template(source), image, disk_type)
    number = (inventory.library.raw(image) or {}).get("id", "")
    return clone_path(source, with_tags(document, tags), number), document


def clone_for(inventory: Inventory, source: str, image: str, vms: list[Vm], disk_type: str = "") -> Clone:
    tags = read_tags(inventory, vms, source)
    return Clone(_plan(inventory, source, image, tags, disk_type)[0], source, image, tags, disk_type)


def make_clone(inventory: Inventory, source: str, image: str, tags: Tags, disk_type: str = "") -> str:
    path, document = _plan(inventory, source, image, tags, disk_type)
    tagged = with_tags(document, tags)
    if path not in inventory.templates:
        try:
            insert_template(inventory.google, path, tagged)
        except CloudError as error:
            if error.code not in _EXISTS:
                raise
        else:
            inventory.templates[path] = template_of(document | {"selfLink": path})
            return path
    found = template_of(inventory.whole_template(path))
    if found not in (template_of(wanted | {"selfLink": path}) for wanted in (document, tagged)):
        raise CloudError(
            f"The template {resource_name(path)} has the name that Rollwright needs for its copy, but other "
            "content. Delete that template."
        )
    return path


def over_quota(inventory: Inventory, clones: list[Clone]) -> Blocker | None:
    for path in (each.path for each in clones):
        if path not in inventory.templates and "/global/" in path:
            quota = inventory.template_quota(path.split("/")[1])
            if quota and 0 <= quota["limit"] <= quota.get("usage", 0):
                detail = f"The project's quota of {quota['limit']:.0f} instance templates is used up."
                return Blocker(Reason.ERROR, f"{detail} Delete unused templates, or request a higher quota.")
    return None


def note_update(restore: Restore, update: UpdateToken, kind: Kind) -> None:
    """The group has taken it. This may be repeated."""
    note_move(restore, update.before, update.version.home if update.version else update.target)
    restore.made = sorted({*restore.made, *(each.path for each in update.clones)})
    restore.version = update.version
    if kind is Kind.ROLL:
        ran = {
            path: ran
            for path, ran in restore.ran.items()
            if path in restore.lineage and path != update.target
        }
        restore.ran = ran | ({update.target: update.ran} if update.ran else {})


def note_move(restore: Restore, before: str, target: str) -> None:
    """It may be repeated."""
    if before == target or restore.lineage[-1:] == [target]:
        return
    if restore.lineage[-1:] != [before]:
        restore.lineage, restore.origin = [before], before
    if target in restore.lineage:
        restore.lineage = restore.lineage[: restore.lineage.index(target) + 1]
    else:
        restore.lineage = [*restore.lineage, target][-_LINEAGE_KEPT:]


def note_pin(restore: Restore, template: str) -> None:
    """`template` is the group's now. It may be the pin, or someone's own."""
    source, restore.pinning = restore.pinning, ""
    if source not in ("", template) and is_clone(template) and stem(template) == stem(source):
        note_move(restore, source, template)
        restore.made = sorted({*restore.made, template})


def needed(restore: Restore) -> set[str]:
    """The templates that a group may go back to."""
    home = [restore.version.home] if restore.version else []
    return {*restore.lineage, *home, *(ran.origin.template for ran in restore.ran.values())}


def prune(inventory: Inventory, restore: Restore, template: str, spared: Collection[str]) -> None:
    """Delete the group's clones, unless some group uses them or may go back to them."""
    stems = tuple({f"{stem(path)}-rw-" for path in (template, *restore.lineage)})
    kept = {*spared, *needed(restore), *inventory.in_use}
    unused = [
        path
        for path in inventory.templates
        if path not in kept
        and (
            path in restore.made
            or (path.startswith(stems) and is_clone(path) and _is_own_hash(inventory, path))
        )
    ]
    for path in unused[:_PRUNED_AT_ONCE]:
        try:
            delete_template(inventory.google, path)
        except CloudError as error:
            if error.transient:
                raise
            # Some VM may still be on it. It is tried again after the next update.
            log.info("The template %s could not be deleted. %s", resource_name(path), error)
        else:
            del inventory.templates[path]
    restore.made = [path for path in restore.made if path in inventory.templates]


def _is_own_hash(inventory: Inventory, path: str) -> bool:
    """Whether its name derives from its content. That cannot be told once its image has been deleted."""
    image = inventory.templates[path].image
    try:
        return bool(image) and _plan(inventory, path, image, {}, "")[0] == path
    except CloudError:
        return False
