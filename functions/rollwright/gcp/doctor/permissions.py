"""What this fleet needs of the functions' service account, and of whoever runs `plan`."""

from functools import cache
from pathlib import Path

import yaml

from rollwright.commands.doctor import Code, Examination, is_replaced
from rollwright.errors import CloudError
from rollwright.gcp.api import Google, Json
from rollwright.gcp.doctor.groups import private_images
from rollwright.gcp.doctor.iam import Iam
from rollwright.planner.group_view import GroupView

_ACT_AS = "iam.serviceAccounts.actAs"
_APPLY = "apply Rollwright's Terraform module again."


@cache
def roles() -> dict[str, list[str]]:
    """The permissions of each custom role, from the file that Terraform makes them from."""
    in_wheel = Path(__file__).with_name("permissions.yaml")
    path = in_wheel if in_wheel.exists() else Path(__file__).parents[4] / "infra/gcp/permissions.yaml"
    listed = yaml.safe_load(path.read_bytes())
    return {role: [*its["called"], *its["indirect"]] for role, its in listed.items()}


def check_caller(exam: Examination, google: Google) -> None:
    # Only the function waits for the operations of its own changes.
    reads = [
        p
        for p in (*roles()["fleet"], *roles()["images"])
        if p.endswith((".get", ".list", "FromFamily", "EffectiveTags"))
    ]
    needed = [p for p in reads if not p.endswith(("Operations.get", "networks.get"))]
    for project in _fleet_projects(exam, google):
        with exam.checking("your permissions", project):
            path = f"/v1/projects/{project}:testIamPermissions"
            held = google.call("cloudresourcemanager", "POST", path, {"permissions": needed})
            if missing := sorted(set(needed) - set(held.get("permissions", ()))):
                fix = "Ask for roles/compute.viewer on the project."
                exam.find(Code.CALLER_PERMISSION, project, f"`plan` needs {', '.join(missing)}.", fix)


def check_function(exam: Examination, iam: Iam, function: Json, launches: dict[GroupView, Json]) -> None:
    google, config = iam.google, function.get("serviceConfig", {})
    account, settings = config.get("serviceAccountEmail"), config.get("environmentVariables", {})
    if not account or not {"ROLLWRIGHT_BUCKET", "ROLLWRIGHT_TOPIC"} <= settings.keys():
        raise CloudError(f"The function {exam.name} does not show its service account, bucket and topic.")
    home, projects = f"projects/{google.project}", _fleet_projects(exam, google)
    needs = [
        ([f"buckets/{settings['ROLLWRIGHT_BUCKET']}", home], roles()["state"], ""),
        ([settings["ROLLWRIGHT_TOPIC"], home], roles()["notices"], ""),
        *(([f"projects/{p}"], roles()["fleet"] + roles()["images"], "projects") for p in projects),
    ]
    if queue := settings.get("ROLLWRIGHT_QUEUE"):
        waker = f"projects/-/serviceAccounts/{settings.get('ROLLWRIGHT_WAKE_ACCOUNT')}"
        needs += ([queue, home], roles()["waking"], ""), ([waker, home], [_ACT_AS], "")
    for project in sorted({image.owner for _, image in private_images(exam)} - set(projects)):
        needs.append(([f"projects/{project}"], roles()["images"], "image_projects"))
    for resources, permissions, variable in needs:
        with exam.checking("the function's permissions", resources[0]):
            if missing := iam.lacking(account, permissions, *resources):
                listed = variable and resources[0] != home
                fix = (
                    f"Add the project to `{variable}`, and {_APPLY}"
                    if listed
                    else f"To restore the permissions, {_APPLY}"
                )
                cause = f"No role that {account} has there grants {', '.join(missing)}."
                exam.find(Code.FUNCTION_PERMISSION, resources[0], cause, fix)
    for member, properties in launches.items():
        for identity in properties.get("serviceAccounts", ()) if is_replaced(member.settings) else ():
            with exam.checking("the function's permissions", identity["email"]):
                _check_acting(exam, iam, member, account, identity["email"])


def vm_account(iam: Iam, member: GroupView, email: str) -> str:
    """A template may say `default` for its project's own."""
    if email != "default":
        return email
    return f"{iam.number(member.listed.owner)}-compute@developer.gserviceaccount.com"


def _check_acting(exam: Examination, iam: Iam, member: GroupView, account: str, email: str) -> None:
    project, email = member.listed.owner, vm_account(iam, member, email)
    if email.endswith(".iam.gserviceaccount.com"):
        project = email.partition("@")[2].removesuffix(".iam.gserviceaccount.com")
    resources = f"projects/-/serviceAccounts/{email}", f"projects/{project}"
    if iam.lacking(account, [_ACT_AS], *resources):
        cause = f"The group's VMs run as {email}, which {account} may not act as."
        exam.find(
            Code.FUNCTION_PERMISSION,
            member,
            cause,
            f"Add the VMs' service account to `vm_service_accounts`, and {_APPLY}",
        )


def _fleet_projects(exam: Examination, google: Google) -> list[str]:
    return list(
        dict.fromkeys((google.project, *exam.view.policy.projects, *sorted(exam.view.snapshot.listed)))
    )
