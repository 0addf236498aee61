"""`doctor` on Google Cloud."""

from msgspec.structs import replace

from rollwright.commands import doctor_fleet
from rollwright.commands.doctor import Code, Examination
from rollwright.gcp.api import Google, Json
from rollwright.gcp.doctor import groups, permissions
from rollwright.gcp.doctor.iam import Iam
from rollwright.gcp.rollout.adapter import GcpPass
from rollwright.gcp.rollout.inventory import Inventory
from rollwright.gcp.rollout.native import as_gcp


def examine(exam: Examination) -> None:
    assert isinstance(exam.reader, GcpPass)
    google = exam.reader.inventory.google
    inventory, iam = Inventory(google), Iam(google)
    for member in exam.members:
        manager = as_gcp(member.listed).native.manager
        if manager.pools and not manager.health_check:
            with exam.checking("target pools", member.key):
                member.see(replace(member.listed, has_signal=bool(inventory.balancers(manager))))

    doctor_fleet.check_copies(exam)
    doctor_fleet.check_channels(exam)
    doctor_fleet.check_calendars(
        exam,
        "Limit that freeze with `cloud: aws`. To freeze Google Cloud too, add a freeze with `from` and `to`.",
    )
    doctor_fleet.check_signals(
        exam,
        "The group has no health check.",
        "Give the group an autohealing health check, or put it behind a load balancer that has one.",
    )
    for scope, error in exam.view.snapshot.unreachable.items():
        fix = "Get the permission that the error names, or correct `projects` in the policy."
        doctor_fleet.report_unreachable(exam, scope, error, fix)
    groups.check_updates(exam)
    with exam.checking("images", exam.name):
        groups.check_images(exam, inventory)
    launches = groups.read_launches(exam, google)
    groups.check_sharing(exam, iam)
    groups.check_keys(exam, iam, launches)
    permissions.check_caller(exam, google)
    with exam.checking("deployment", exam.name):
        if function := _find_function(exam, google):
            permissions.check_function(exam, iam, function, launches)


def _find_function(exam: Examination, google: Google) -> Json | None:
    pages = google.pages("cloudfunctions", "GET", f"/v2/projects/{google.project}/locations/-/functions")
    every: list[Json] = [function for page in pages for function in page.get("functions", ())]
    if found := next((each for each in every if each["name"].endswith(f"/functions/{exam.name}")), None):
        return found
    exam.find(
        Code.NOT_DEPLOYED,
        exam.name,
        f"There is no function {exam.name} in {google.project}, so its service account was not checked.",
        "Apply the Terraform module in infra/gcp. If it is deployed, choose its project with "
        "GOOGLE_CLOUD_PROJECT and its name with --deployment.",
    )
    return None
