"""A template's Resource Manager tags. They are input only, so a clone takes them from the group's VMs."""

import re

from rollwright.gcp.api import Google, GoogleError, Json
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.vms import Vm
from rollwright.model.groups import InstanceState
from rollwright.normalize.google import resource_path

Tags = dict[str, dict[str, str]]
"""By a disk's device name. The VM's own are under the empty one."""
_Resources = dict[str, tuple[str, str]]
"""The path and the number of a VM and of its disks, under the same keys."""

_FIELD = "resourceManagerTags"


def read_tags(inventory: Inventory, vms: list[Vm], template: str) -> Tags:
    """Those that the oldest and the newest VM share: one that only some have was bound by hand."""
    made = [vm for vm in vms if vm.created and not vm.uncreated]
    made = [vm for vm in made if vm.template and vm.template.path == template] or made
    made.sort(key=lambda vm: (vm.created, vm.path))
    first = _of_any(inventory, made)
    if not first or len(made) == 1:
        return first
    last = _of_any(inventory, made[::-1])
    shared = {name: dict(tags.items() & last.get(name, {}).items()) for name, tags in first.items()}
    return {name: dict(sorted(tags.items())) for name, tags in shared.items() if tags}


def with_tags(document: Json, tags: Tags) -> Json:
    """Tags that the template does show are kept as they are."""

    def tagged(node: Json, name: str) -> Json:
        return {_FIELD: tags[name]} | node if name in tags else node

    disks = [
        disk | {"initializeParams": tagged(disk["initializeParams"], disk["deviceName"])}
        if disk.keys() >= {"initializeParams", "deviceName"}
        else disk
        for disk in document["properties"]["disks"]
    ]
    return document | {"properties": tagged(document["properties"], "") | {"disks": disks}}


def _of_any(inventory: Inventory, vms: list[Vm]) -> Tags:
    for vm in vms:
        try:
            return _of(inventory, vm)
        except GoogleError as error:
            # It was deleted just now.
            if error.status != 404:
                raise
    return {}


def _of(inventory: Inventory, vm: Vm) -> Tags:
    resources = _as_listed(inventory, vm) or _read_closely(inventory, vm.path)
    project = vm.path.split("/")[1]
    project = inventory.project_numbers.get(project, project)
    found = {name: _bound(inventory.google, project, *resource) for name, resource in resources.items()}
    return {name: tags for name, tags in found.items() if tags}


def _as_listed(inventory: Inventory, vm: Vm) -> _Resources:
    """Empty unless its only disk is a boot disk with its own name, and the project's number is known."""
    template = vm.template
    is_plain = template and template.from_image and not (template.has_data_disks or template.boot_name)
    is_known = vm.number and vm.path.split("/")[1] in inventory.project_numbers
    if not (template and is_plain and is_known) or vm.preserved or vm.state is not InstanceState.HEALTHY:
        return {}
    disk = vm.path.replace("/instances/", "/disks/")
    return {"": (vm.path, vm.number), template.boot_device: (disk, vm.disk_number)}


def _read_closely(inventory: Inventory, vm: str) -> _Resources:
    raw = inventory.google.compute("GET", vm, fields="id,disks(deviceName,source),metadata/items")
    # Resource Manager wants the project's number, which a group writes into each of its VMs' metadata.
    metadata = {item["key"]: item.get("value") for item in raw.get("metadata", {}).get("items", ())}
    if numbered := re.match(r"projects/(\d+)/", metadata.get("created-by") or ""):
        inventory.project_numbers[vm.split("/")[1]] = numbered[1]
    found = {"": (vm, raw["id"])}
    for disk in raw.get("disks", ()):
        # A local SSD has no source, and another project's disk was attached rather than made.
        if (path := resource_path(disk.get("source", ""))).split("/")[:2] == vm.split("/")[:2]:
            found[disk["deviceName"]] = path, inventory.google.compute("GET", path, fields="id")["id"]
    return found


def _bound(google: Google, project: str, path: str, number: str) -> dict[str, str]:
    """Only the endpoint of a resource's own zone or region knows its tags."""
    _, _, kind, location, collection, _ = path.split("/")
    parent = f"//compute.googleapis.com/projects/{project}/{kind}/{location}/{collection}/{number}"
    pages = google.pages(f"{location}-cloudresourcemanager", "GET", "/v3/effectiveTags", parent=parent)
    listed = (tag for page in pages for tag in page.get("effectiveTags", ()))
    return dict(sorted((tag["tagKey"], tag["tagValue"]) for tag in listed if not tag.get("inherited")))
