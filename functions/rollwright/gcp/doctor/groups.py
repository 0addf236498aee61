"""Whether each group can take an update, and launch the images that it goes to and goes back to."""

from collections.abc import Iterator

from rollwright.commands import doctor_fleet
from rollwright.commands.doctor import Code, Examination
from rollwright.gcp.api import Google, GoogleError, Json
from rollwright.gcp.doctor.iam import Iam
from rollwright.gcp.rollout.images import is_family
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.native import as_gcp
from rollwright.model.images import Image
from rollwright.normalize.google import resource_name, resource_path
from rollwright.planner.group_view import GroupView

# Anyone may use their images, and nobody may read their policies.
PUBLIC_PROJECTS = {
    f"{name}-cloud"
    for name in (
        *(
            "almalinux",
            "centos",
            "cos",
            "debian",
            "fedora-coreos",
            "opensuse",
            "oracle-linux",
            "rhel",
            "rhel-sap",
        ),
        *("rocky-linux", "suse", "suse-sap", "ubuntu-os", "ubuntu-os-pro", "windows", "windows-sql"),
    )
}
_USE_A_KEY = ("cloudkms.cryptoKeyVersions.useToDecrypt", "cloudkms.cryptoKeyVersions.useToEncrypt")


def private_images(exam: Examination) -> Iterator[tuple[GroupView, Image]]:
    """What each group of a channel has or gets next, unless it is one of Google's or cannot be read."""
    for member, operation in exam.operations.items():
        for image in operation.images.values() if member.settings.channel else ():
            if image.owner and image.owner not in PUBLIC_PROJECTS:
                yield member, image


def read_launches(exam: Examination, google: Google) -> dict[GroupView, Json]:
    """The service account and the disks' keys of each group's template. A survey keeps neither."""
    found: dict[str, Json] = {}
    fields = "selfLink,properties(serviceAccounts/email,disks/diskEncryptionKey/kmsKeyName)"
    for project in sorted({member.listed.owner for member in exam.members}):
        with exam.checking("templates", project):
            listed = google.everywhere(project, "instanceTemplates", fields, set())
            found.update((resource_path(raw["selfLink"]), raw.get("properties", {})) for raw in listed)
    return {member: found.get(as_gcp(member.listed).native.template.path, {}) for member in exam.members}


def check_updates(exam: Examination) -> None:
    for member in exam.members:
        native = as_gcp(member.listed).native
        if member.settings.channel and is_family(native.template.image) and not native.wants_pin:
            exam.find(
                Code.UNGUARDED_IMAGE,
                member,
                f"The group's instance template names the family {resource_name(native.template.image)}, so "
                "a new VM takes any new image at once, before its wave. Rollwright cannot pin the template "
                "to one image without replacing VMs.",
                "Give the group a template that names one image. The group's first rollout also does that.",
            )


def check_images(exam: Examination, inventory: Inventory) -> None:
    inventory.library.load(
        image.id
        for member, operation in exam.operations.items()
        for image in (
            *operation.images.values(),
            *operation.before.values(),
            *doctor_fleet.earlier_images(exam, member),
        )
        if "/images/" in image.id
    )
    doctor_fleet.check_ways_back(
        exam, lambda _, image: "/images/" in image.id and inventory.library.is_usable(image)
    )


def check_sharing(exam: Examination, iam: Iam) -> None:
    for member, image in private_images(exam):
        if image.owner == member.listed.owner:
            continue
        with exam.checking("sharing", image.owner):
            agent = f"{iam.number(member.listed.owner)}@cloudservices.gserviceaccount.com"
            if iam.lacking(agent, ["compute.images.useReadOnly"], f"projects/{image.owner}"):
                grant = [f"--member=serviceAccount:{agent}", "--role=roles/compute.imageUser"]
                exam.find(
                    Code.IMAGE_NOT_SHARED,
                    member,
                    f"The group's VMs are created by {agent}, which has no role on {image.owner} to use its "
                    "images.",
                    "Grant that account roles/compute.imageUser.",
                    ["gcloud", "projects", "add-iam-policy-binding", image.owner, *grant],
                )


def check_keys(exam: Examination, iam: Iam, launches: dict[GroupView, Json]) -> None:
    needed = [
        (member, disk.get("diskEncryptionKey", {}))
        for member, properties in launches.items()
        for disk in properties.get("disks", ())
    ]
    for member, image in private_images(exam):
        with exam.checking("keys", image.id):
            raw = iam.read("compute", f"/compute/v1/{image.id}", fields="imageEncryptionKey")
            needed.append((member, raw.get("imageEncryptionKey", {})))
    for member, key in needed:
        if name := key.get("kmsKeyName"):
            with exam.checking("keys", name):
                _check_key(exam, iam, member, name)


def _check_key(exam: Examination, iam: Iam, member: GroupView, name: str) -> None:
    # An image names the version that it was encrypted with. A new disk takes the primary one.
    key = name.partition("/cryptoKeyVersions/")[0]
    try:
        found = iam.read("cloudkms", f"/v1/{name}")
    except GoogleError as error:
        if error.status != 404:
            raise
        cause = f"The group's disks need the key {name}, which does not exist."
        exam.find(
            Code.KEY_DISABLED, member, cause, "Name another key, or rebuild the image with another key."
        )
        return
    version = found.get("primary", found)
    if (state := version.get("state", "missing")) != "ENABLED":
        enable = ["gcloud", "kms", "keys", "versions", "enable", version["name"]]
        cause = f"The group's disks need the key {version['name']}, whose state is {state}."
        fix = "Enable the key." if state == "DISABLED" else "Restore and enable the key, or use another key."
        exam.find(Code.KEY_DISABLED, member, cause, fix, enable if state == "DISABLED" else ())
    agent = f"service-{iam.number(member.listed.owner)}@compute-system.iam.gserviceaccount.com"
    if iam.lacking(agent, _USE_A_KEY, key, key.partition("/cryptoKeys/")[0], key.partition("/locations/")[0]):
        grant = [f"--member=serviceAccount:{agent}", "--role=roles/cloudkms.cryptoKeyEncrypterDecrypter"]
        cause = f"The group's disks need the key {key}, which Compute Engine's service agent may not use."
        command = ["gcloud", "kms", "keys", "add-iam-policy-binding", key, *grant]
        exam.find(Code.KEY_NOT_GRANTED, member, cause, "Grant the service agent use of the key.", command)
