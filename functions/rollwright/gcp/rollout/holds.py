"""What keeps a group from being updated, going by how it is set up. `plan` and `doctor` share these."""

import re

from rollwright.gcp.api import Json
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.templates.kubernetes import node_of
from rollwright.gcp.rollout.templates.read import Template
from rollwright.gcp.rollout.vms import Vm
from rollwright.model.reasons import Blocker, Reason
from rollwright.policy.enrolment import Settings

_GKE = re.compile(r"gk[e3]-.*-[0-9a-f]{1,8}-grp")
_OWNERS = {"goog-gke-node": "GKE", "goog-dataproc-cluster-name": "Dataproc", "dataflow_job_id": "Dataflow"}
_STATEFUL_BOOT = (
    "The group's boot disk is stateful, so each VM keeps its image through any update. Keep the state on a "
    "data disk."
)


def any_update(manager: Manager, template: Template, settings: Settings) -> Blocker | None:
    owners = [owner for label, owner in _OWNERS.items() if label in template.labels]
    if owner := "GKE" if _GKE.fullmatch(manager.name) else next(iter(owners), ""):
        return Blocker(
            Reason.FOREIGN_OWNER,
            f"The group belongs to {owner}. Update the group there, and remove it from Rollwright.",
        )
    if manager.flexible:
        return _unsupported(
            "Compute Engine cannot update a group with instance flexibility automatically. Update it by hand."
        )
    if settings.channel and not template.from_image:
        return _unsupported(
            "The group's boot disk is not made from an image. Give the group a template whose boot disk "
            "has a source image."
        )
    return None


def undrained_nodes(manager: Manager, template: Template, settings: Settings) -> Blocker | None:
    """The all-instances configuration overrides the template."""
    added = node_of(manager.config.get("labels", {}), manager.config.get("metadata", {}))
    sign = template.node.sign or added.sign
    drains = template.node.drains if added.drains is None else added.drains
    if not sign or drains or settings.replace_undrained or not manager.size:
        return None
    return Blocker(
        Reason.UNDRAINED,
        f"The group's VMs are Kubernetes nodes, going by {sign}, and replacing them would kill their pods "
        "without draining. Give the group a shutdown-script that runs `kubectl drain`, update it with the "
        "cluster's own tool, or set `replace_undrained: true` for it under `groups` in the policy.",
    )


def kept_boot_disk(manager: Manager, template: Template) -> Blocker | None:
    if template.boot_device in manager.preserved:
        return _unsupported(_STATEFUL_BOOT)
    if template.boot_outlives:
        return _unsupported(
            "The group's boot disks are kept when a VM is deleted, so a recreated VM keeps its image and a "
            "replaced one leaves a disk behind. Give the group a template whose boot disk has autoDelete "
            "set to true."
        )
    if template.boot_name:
        return _unsupported(
            f"The group's boot disk is always named {template.boot_name}, so an existing disk of that name "
            "is reused with its old image. Give the group a template whose boot disk has no diskName."
        )
    return None


def kept_by_vms(template: Template, vms: list[Vm], policy: Json) -> Blocker | None:
    """The same for what only the VMs show: a per-instance configuration, or an earlier template."""
    if any(template.boot_device in vm.preserved for vm in vms):
        return _unsupported(_STATEFUL_BOOT)
    keeping = [vm.name for vm in vms if vm.template and vm.template.boot_outlives]
    if keeping and policy["replacementMethod"] == "RECREATE":
        return _unsupported(
            f"{len(keeping)} of the group's VMs, such as {keeping[0]}, are on a template that keeps the "
            "boot disk, so recreating them would not change their image. Have the group delete them and "
            "make new ones."
        )
    return None


def _unsupported(detail: str) -> Blocker:
    return Blocker(Reason.UNSUPPORTED, detail)
