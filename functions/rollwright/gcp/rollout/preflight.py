"""Whether a group can take a rolling update, and which template and update policy that gets."""

from copy import copy

from msgspec.structs import replace

from rollwright.gcp.api import Json
from rollwright.gcp.rollout import holds
from rollwright.gcp.rollout.fit import misfit
from rollwright.gcp.rollout.groups import own_version
from rollwright.gcp.rollout.images import is_family
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.native import GcpGroup, Native
from rollwright.gcp.rollout.restore import BorrowedPolicy, BorrowedVersion, Restore, restore_of
from rollwright.gcp.rollout.templates.clones import clone_for, over_quota
from rollwright.gcp.rollout.updates.pacing import min_ready_for
from rollwright.gcp.rollout.updates.policy import allowing_a_dip, hurried, policy_for
from rollwright.gcp.rollout.updates.rollback import earlier_template, note_staged, spare_the_rest
from rollwright.gcp.rollout.updates.rolling import is_ours
from rollwright.gcp.rollout.updates.room import room_to_surge
from rollwright.gcp.rollout.updates.steps import plan_steps
from rollwright.gcp.rollout.updates.tokens import UpdateToken
from rollwright.model.evidence import Prepared
from rollwright.model.images import Image
from rollwright.model.opaque import pack
from rollwright.model.operations import Kind, Operation
from rollwright.model.reasons import Blocker, Reason
from rollwright.model.steps import NO_STEPS
from rollwright.policy.gcp import Disruption
from rollwright.policy.model import OnTags


def prepare(inventory: Inventory, group: GcpGroup, operation: Operation) -> Blocker | Prepared:
    restore = restore_of(group.restore)
    if isinstance(update := _plan(inventory, group, operation, restore), Blocker):
        return update
    steps = (
        plan_steps(inventory, group, operation, restore, update) if operation.kind is Kind.ROLL else NO_STEPS
    )
    update.min_ready = min_ready_for(inventory, group, restore, replace(operation, steps=steps), update)
    update.moves = not is_ours(inventory, group.native.manager, update)
    # It must be stored with the operation: the next survey takes the group's labels from its own template.
    restore.version = update.version or restore.version
    return Prepared(pack(update), pack(restore), steps=steps)


def obstacle(inventory: Inventory, group: GcpGroup, operation: Operation) -> Blocker | None:
    """It plans no clone, and reads only VMs that may differ from the template, as each costs a call."""
    native = copy(group.native)
    native.vms = native.vms if native.manager.stateful or not native.manager.reached else []
    found = _plan(
        inventory, replace(group, native=native), operation, restore_of(group.restore), clones=False
    )
    return found if isinstance(found, Blocker) else None


def _plan(
    inventory: Inventory, group: GcpGroup, operation: Operation, restore: Restore, *, clones: bool = True
) -> Blocker | UpdateToken:
    native = group.native
    manager, template = native.manager, native.template
    if group.tags_pending and not group.settings.on_tags and operation.kind is not Kind.ROLL_BACK:
        return Blocker(
            Reason.PENDING_CHANGES,
            "The group's all-instances configuration has a change that an update would apply too. Apply "
            "the change yourself, or set rollwright-on-tags.",
        )
    own = restore.update_policy.own if restore.update_policy else manager.policy
    if isinstance(policy := checked_policy(inventory, group, operation, own), Blocker):
        return policy
    name = own_version(inventory, manager, restore)[1]
    update = UpdateToken(manager.number, template.path, template.path, name, BorrowedPolicy(own, policy))
    if operation.kind is Kind.RETAG:
        return _would_replace(inventory, native) or update
    keeps_its_template = operation.kind is Kind.REFRESH and not (
        group.settings.channel and is_family(template.image)
    )
    if keeps_its_template and not operation.launched_before:
        return update
    kept = holds.kept_boot_disk(manager, template) if operation.launched_before else None
    if kept := kept or holds.kept_by_vms(template, native.read_vms(inventory), policy):
        return kept
    if keeps_its_template:
        # If the renewal is cut short while it marks the old VMs, a cleanup gives the version its name back.
        return replace(update, version=BorrowedVersion(template.path, template.path, name))
    return _aim(inventory, group, operation, restore, update, clones=clones)


def checked_policy(inventory: Inventory, group: GcpGroup, operation: Operation, own: Json) -> Json | Blocker:
    """The update policy for the operation, unless the group's VMs cannot safely be replaced."""
    manager, template, mig = group.native.manager, group.native.template, group.settings.mig
    goes_back, replaces = operation.kind is Kind.ROLL_BACK, operation.kind is not Kind.RETAG
    if replaces and not goes_back and (nodes := holds.undrained_nodes(manager, template, group.settings)):
        return nodes
    room = room_to_surge(inventory, manager, template) if replaces else None
    if goes_back and room and not room.vms:
        mig = allowing_a_dip(manager, own, mig)
    policy = policy_for(manager, own, mig, *_actions(group, operation), room)
    if isinstance(policy, Blocker):
        return policy
    return hurried(manager, policy, mig, operation.idle, group.lacking(operation.images), room)


def _image(operation: Operation) -> Image:
    return next(iter(operation.images.values()))


def _actions(group: GcpGroup, operation: Operation) -> tuple[Disruption, Disruption]:
    """Compute Engine does the first to each outdated VM, and more where the change needs it."""
    settings = group.settings
    if operation.kind is Kind.RETAG:
        return Disruption.REFRESH, Disruption.REFRESH
    if operation.launched_before or (settings.on_tags is OnTags.REFRESH and group.tags_pending):
        return Disruption.REPLACE, Disruption.REPLACE
    # A label that is edited while an image rolls must not replace the new VMs a second time.
    gentle = settings.on_tags is OnTags.RETAG and operation.kind is not Kind.REFRESH
    least = settings.mig.minimal_action or (Disruption.REFRESH if gentle else Disruption.REPLACE)
    return least, Disruption.REPLACE


def _would_replace(inventory: Inventory, native: Native) -> Blocker | None:
    """Compute Engine applies labels only together with the group's template."""
    launched = native.template.content, native.template.image
    theirs = [vm.template for vm in native.read_vms(inventory)]
    if behind := sum(not template or (template.content, template.image) != launched for template in theirs):
        return Blocker(
            Reason.PENDING_CHANGES,
            f"{behind} of the group's VMs are on an older template, so they cannot be retagged in place. "
            "Update them, or set rollwright-on-drift.",
        )
    return None


def _aim(
    inventory: Inventory,
    group: GcpGroup,
    operation: Operation,
    restore: Restore,
    update: UpdateToken,
    *,
    clones: bool,
) -> Blocker | UpdateToken:
    """Choose the template that launches the operation's image."""
    native = group.native
    image, template, disk_type = _image(operation), native.template, ""
    if not inventory.library.is_usable(image):
        reason = Reason.NO_WAY_BACK if operation.kind is Kind.ROLL_BACK else Reason.DOES_NOT_FIT
        return Blocker(
            reason,
            f"{image.label} is deleted or obsolete. Publish a newer image, or pin the group to a usable "
            "image.",
        )
    if operation.kind is Kind.ROLL_BACK:
        template = earlier_template(inventory, native, restore, image) or template
    elif operation.kind is Kind.ROLL:
        disk_type = str(group.settings.mig.disk_type or "")
        update.ran = note_staged(inventory, native, image, group.launches[0])
    if problem := misfit(inventory, group, template, image):
        return Blocker(Reason.DOES_NOT_FIT, problem)
    update.target = template.path
    if clones and (template.image != image.id or disk_type):
        update.clones = [clone_for(inventory, template.path, image.id, native.read_vms(inventory), disk_type)]
        update.target = update.clones[0].path
    if operation.kind is Kind.ROLL_BACK:
        spare_the_rest(inventory, native, operation, restore, update, template, image)
    return over_quota(inventory, update.clones) or update
