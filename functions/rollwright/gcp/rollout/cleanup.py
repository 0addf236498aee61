"""Between two operations: gives a group its settings back, labels and pins it, publishes, and prunes."""

from collections.abc import Collection

from rollwright.gcp.api import Json
from rollwright.gcp.rollout import labels
from rollwright.gcp.rollout.changes import as_version, patch_group
from rollwright.gcp.rollout.foreign import is_updating
from rollwright.gcp.rollout.groups import has_borrowed_version
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.native import GcpGroup
from rollwright.gcp.rollout.operations import UnfinishedError, look_up
from rollwright.gcp.rollout.restore import Restore, restore_of
from rollwright.gcp.rollout.templates.clones import make_clone, note_pin, prune
from rollwright.gcp.rollout.templates.resource_tags import read_tags
from rollwright.gcp.rollout.terraform import publish
from rollwright.gcp.rollout.updates.pacing import giving_back
from rollwright.gcp.rollout.updates.policy import due_back, policy_patch
from rollwright.gcp.rollout.updates.renewal import unmark
from rollwright.model.images import Image
from rollwright.state.store import Store


def clean_up(
    inventory: Inventory, store: Store, group: GcpGroup, spared: Collection[str], pin: Image | None
) -> Restore:
    """`spared` are the templates that other groups may go back to. `pin` is the image for an empty group."""
    restore = restore_of(group.restore)
    if restore.unfinished and look_up(inventory.google, restore.unfinished)[0]:
        return restore
    borrowed = restore.update_policy, restore.min_ready, restore.version
    try:
        _clean_up(inventory, store, group, restore, spared, pin)
    except UnfinishedError as error:
        restore.unfinished, (restore.update_policy, restore.min_ready, restore.version) = (
            error.operation,
            borrowed,
        )
    return restore


def _clean_up(
    inventory: Inventory,
    store: Store,
    group: GcpGroup,
    restore: Restore,
    spared: Collection[str],
    pin: Image | None,
) -> None:
    native = group.native
    manager, template = native.manager, native.template.path
    was_renamed = bool(restore.version and restore.version.via == restore.version.home)
    patch = _own_version_back(inventory, manager, restore)
    may_have_marks = was_renamed and not restore.version and bool(patch or not manager.reached)
    policy = manager.policy
    if restore.update_policy:
        policy, whole = due_back(manager, restore, moving=bool(patch or restore.version))
        restore.update_policy = None if whole else restore.update_policy
    if patch:
        policy = policy | {"type": "OPPORTUNISTIC"}
    if policy != manager.policy:
        patch["updatePolicy"] = policy_patch(manager, policy)
    proactive = policy.get("type") == "PROACTIVE"
    if restore.min_ready and (released := giving_back(inventory.google, manager, restore.min_ready)):
        patch["updatePolicy"] = patch.get("updatePolicy", {}) | released
    restore.min_ready, restore.unfinished = None, ""
    if not proactive and not group.blocker:
        patch |= labels.as_patch(labels.label_edits(manager, group.settings, restore))
    if (pin or native.wants_pin) and not (proactive and group.instances):
        tags = read_tags(inventory, native.read_vms(inventory), template)
        template = make_clone(inventory, template, (pin or group.launches[0]).id, tags)
        patch |= as_version(template, manager.versions[0][1])
        inventory.in_use.add(template)
    if patch:
        patch_group(inventory.google, manager, patch)
    if may_have_marks:
        unmark(inventory, manager, native.read_vms(inventory), template)

    note_pin(restore, template)
    restore.rolling = publish(store, group, inventory.template(template), restore)
    prune(inventory, restore, template, spared)


def _own_version_back(inventory: Inventory, manager: Manager, restore: Restore) -> Json:
    """The patch that gives the group its own version back, if it is time for that."""
    borrowed = restore.version
    if not borrowed or not has_borrowed_version(inventory, manager, restore):
        restore.version = None
        return {}
    if is_updating(manager, restore):
        return {}
    restore.version = None
    inventory.in_use.add(borrowed.home)
    return (
        {}
        if manager.versions == ((borrowed.home, borrowed.name),)
        else as_version(borrowed.home, borrowed.name)
    )
