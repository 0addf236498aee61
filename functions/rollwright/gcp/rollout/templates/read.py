"""Instance templates: what they launch, and copies of them that lose nothing."""

import re
from dataclasses import dataclass

from rollwright.gcp.api import LINK, Json
from rollwright.gcp.rollout.features import features_needed
from rollwright.gcp.rollout.images import is_family
from rollwright.gcp.rollout.templates.exclusive import exclusive_to_one, specific_reservations
from rollwright.gcp.rollout.templates.inputs import as_input, without, writable
from rollwright.gcp.rollout.templates.kubernetes import Node, node_of
from rollwright.normalize.digest import digest
from rollwright.normalize.google import resource_name, resource_path

_OWN_SUFFIX = re.compile(r"-rw-[0-9a-f]{16}$")
_STEM_LENGTH = 63 - len("-rw-") - 16
# With `sourceInstance`, Compute Engine would build the copy from that VM as it is today.
_NOT_COPIED = (
    "id",
    "kind",
    "name",
    "selfLink",
    "creationTimestamp",
    "region",
    "sourceInstance",
    "sourceInstanceParams",
)
_ARM_MACHINE = re.compile(r"([a-z]\d+a|a4x)-")


@dataclass(frozen=True, slots=True)
class Template:
    """Only what decisions need, so that a fleet's startup scripts are not all held in memory."""

    path: str
    labels: dict[str, str]
    image: str
    """The boot disk's image or family. Compute Engine clears it when the image is deleted."""
    from_image: bool
    """False if the boot disk comes from a snapshot, or exists already."""
    content: str
    """A digest of everything else that it launches."""
    architecture: str
    boot_device: str
    boot_size: int
    needs: tuple[str, ...]
    """The guest OS features that its settings rely on."""
    node: Node
    shutdown_seconds: int = 0
    """How long a VM may take to shut down gracefully."""
    boot_outlives: bool = False
    """Its boot disk has `autoDelete` set to false."""
    boot_name: str = ""
    """Its boot disk's name, if that is not the VM's."""
    exclusive: str = ""
    """An address or a disk of its own that only one VM can have, in words."""
    reservations: tuple[str, ...] = ()
    has_data_disks: bool = False

    @property
    def is_pinned(self) -> bool:
        """It names one image, which still exists."""
        return bool(self.image) and not is_family(self.image)


def template_of(raw: Json) -> Template:
    path, properties = resource_path(raw["selfLink"]), raw["properties"]
    boot = _boot_disk(properties)
    params = boot.get("initializeParams", {})
    image = resource_path(params.get("sourceImage", ""))
    if image and not image.startswith("projects/"):
        project = image.partition("/global/")[0] if "/global/" in image else path.split("/")[1]
        image = f"projects/{project}/global/images/{image.rpartition('global/images/')[2]}"
    graceful = properties.get("scheduling", {}).get("gracefulShutdown", {})
    return Template(
        path=path,
        labels=properties.get("labels", {}),
        image=image,
        from_image="source" not in boot and "sourceSnapshot" not in params,
        content=digest(_content(properties)),
        architecture="arm64" if _ARM_MACHINE.match(properties.get("machineType", "")) else "x86_64",
        boot_device=boot.get("deviceName", "persistent-disk-0"),
        boot_size=int(params.get("diskSizeGb", 0)),
        needs=features_needed(properties, boot),
        shutdown_seconds=int(graceful.get("maxDuration", {}).get("seconds", 600))
        if graceful.get("enabled")
        else 0,
        boot_outlives=boot.get("autoDelete") is False,
        boot_name=params.get("diskName", ""),
        exclusive=exclusive_to_one(properties),
        reservations=specific_reservations(properties),
        has_data_disks=len(properties.get("disks", ())) > 1,
        node=node_of(properties.get("labels", {}), _metadata(properties)),
    )


def clone(raw: Json, image: str, disk_type: str = "") -> Json:
    """The body that creates the same template with another boot image. It lacks only a name."""
    document: Json = writable({key: value for key, value in raw.items() if key not in _NOT_COPIED})
    properties = document["properties"] = as_input(document["properties"])
    params = _boot_disk(properties).setdefault("initializeParams", {})
    params["sourceImage"] = LINK + image
    if disk_type:
        params["diskType"] = disk_type
    return document


def clone_path(source: str, document: Json, image_number: str) -> str:
    """Named for its content, so that a repeat and the groups that share a template all get one clone."""
    return f"{stem(source)}-rw-{digest([document, image_number])}"


def stem(path: str) -> str:
    """What the paths of a template's clones begin with."""
    collection, _, name = path.rpartition("/")
    return f"{collection}/{_OWN_SUFFIX.sub('', name)[:_STEM_LENGTH]}"


def is_clone(path: str) -> bool:
    return bool(_OWN_SUFFIX.search(path))


def _boot_disk(properties: Json) -> Json:
    disks: list[Json] = properties.get("disks") or [{}]
    return next((disk for disk in disks if disk.get("boot")), disks[0])


def _metadata(properties: Json) -> dict[str, str]:
    return {item["key"]: item.get("value", "") for item in properties.get("metadata", {}).get("items", ())}


def _content(properties: Json) -> Json:
    """Equal for two templates that launch the same VM, apart from its image and Rollwright's labels."""
    properties = as_input(properties)
    boot = _boot_disk(properties)
    disks = [
        disk
        | {
            "initializeParams": without(
                disk.get("initializeParams", {}), "sourceImage" if disk is boot else ""
            )
        }
        for disk in properties.get("disks", ())
    ]
    return without(properties, "description") | {
        "disks": writable(disks),
        "labels": {k: v for k, v in properties.get("labels", {}).items() if not k.startswith("rollwright-")},
        "metadata": _metadata(properties),
        "tags": sorted(properties.get("tags", {}).get("items", ())),
        "serviceAccounts": [
            account | {"scopes": sorted(account.get("scopes", ()))}
            for account in properties.get("serviceAccounts", ())
        ],
        "networkInterfaces": [
            nic | {key: resource_name(nic[key]) for key in ("network", "subnetwork") if key in nic}
            for nic in properties.get("networkInterfaces", ())
        ],
    }
