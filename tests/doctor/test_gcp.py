"""The findings that are particular to Google Cloud."""

import shlex

import pytest
import requests

from rollwright.sandbox.demo.gcp_user import GcpUser
from rollwright.sandbox.gcp.deployment import (
    ACCOUNT,
    BUCKET,
    NOTIFICATIONS_TOPIC,
    PROJECT,
    QUEUE,
    WAKE_ACCOUNT,
)
from tests.fleets import WEB
from tests.gcp.project import Project

RING = f"projects/{PROJECT}/locations/global/keyRings/disks"
KEY = f"{RING}/cryptoKeys/boot"


@pytest.fixture
def user(sandbox):
    user = GcpUser(sandbox)
    user.publish("v01")
    return user


def rest(user, method, path, body=None):
    with requests.Session() as session:
        session.trust_env = False
        reply = session.request(method, user.sandbox.url + path, json=body)
    reply.raise_for_status()
    return reply.json()


def bind(user, resource, role, member):
    policy = {"bindings": [{"role": role, "members": [member]}]}
    rest(user, "POST", f"/v1/{resource}:setIamPolicy", {"policy": policy})


def run_grant(user, finding, kind=""):
    """Do what the finding's `gcloud ... add-iam-policy-binding` does."""
    *_, resource, member, role = shlex.split(finding["command"])
    bind(user, kind + resource, role.removeprefix("--role="), member.removeprefix("--member="))


def test_a_load_balancers_health_check_is_a_signal(user, is_sound):
    user.group("a", "v01", 1, WEB)
    user.balance("a")

    assert is_sound(user)


def test_a_target_pool_is_a_signal_only_with_a_check(user, doctor):
    for name in ("checked", "unchecked"):
        user.group(name, "v01", 1, WEB)
        Project(user.sandbox, paths=user.paths).pool(name, checked=name == "checked")

    assert doctor(user).found == [("no-health-signal", "unchecked")]


def test_a_public_image_needs_no_grant(user, is_sound):
    user.sandbox.set_policy("channels: {web: {gcp: {project: debian-cloud, family: debian-12}}}")
    user.group("a", "projects/debian-cloud/global/images/family/debian-12", 1, WEB, signal=True)

    assert is_sound(user)


def test_an_image_that_does_not_fit_is_found(user, doctor):
    template = user.template("a", "v01", disk={"diskSizeGb": "10"}, labels=WEB)
    user.group("a", "v01", 1, signal=True, template=template)
    user.publish("v02", diskSizeGb="50")

    finding = doctor(user).only

    assert (finding["code"], finding["fix"]) == ("does-not-fit", "Enlarge the boot disk.")


def test_what_would_hold_a_group_is_found_before_it_does(user, doctor):
    gentle = {"minimalAction": "REFRESH", "mostDisruptiveAllowedAction": "RESTART"}
    user.group("gentle", "v01", 1, WEB, signal=True, updatePolicy=gentle)
    kept = {"preservedState": {"disks": {"persistent-disk-0": {"autoDelete": "NEVER"}}}}
    user.group("kept", "v01", 1, WEB, signal=True, statefulPolicy=kept)

    assert doctor(user).found == [("unsupported", "kept"), ("update-policy", "gentle")]


def test_a_family_that_cannot_be_pinned_is_unguarded(user, doctor):
    user.group("pinnable", "family/web", 1, WEB, signal=True)
    user.group("proactive", "family/web", 1, WEB, signal=True, updatePolicy={"type": "PROACTIVE"})

    assert doctor(user).found == [("unguarded-image", "proactive")]


def test_another_projects_images_need_a_grant_to_the_groups_agent_and_to_the_function(user, doctor):
    user.sandbox.set_policy("channels: {web: {gcp: {project: golden}}}")
    user.group("a", "v01", 1, WEB, signal=True)
    GcpUser(user.sandbox, "golden").publish("v02")

    function, agent = doctor(user).report["findings"]
    assert (function["code"], function["subject"]) == ("function-permission", "projects/golden")
    assert "`image_projects`" in function["fix"]
    assert agent["code"] == "image-not-shared"

    run_grant(user, agent, "projects/")
    assert doctor(user).found == [("function-permission", "golden")]


@pytest.mark.parametrize("of_the_image", [True, False])
def test_a_key_needs_a_grant_and_must_be_enabled(user, doctor, is_sound, of_the_image):
    rest(user, "POST", f"/v1/{RING}/cryptoKeys?cryptoKeyId=boot", {"purpose": "ENCRYPT_DECRYPT"})
    disk = {"initializeParams": {"diskSizeGb": "10"}, "diskEncryptionKey": {"kmsKeyName": KEY}}
    template = user.template("a", "v01", labels=WEB, data_disks=[] if of_the_image else [disk])
    user.group("a", "v01", 1, signal=True, template=template)
    if of_the_image:
        user.publish("v02", imageEncryptionKey={"kmsKeyName": f"{KEY}/cryptoKeyVersions/1"})

    finding = doctor(user).only
    assert finding["code"] == "key-not-granted"
    run_grant(user, finding)
    assert is_sound(user)

    rest(user, "PATCH", f"/v1/{KEY}/cryptoKeyVersions/1?updateMask=state", {"state": "DISABLED"})
    finding = doctor(user).only
    assert finding["code"] == "key-disabled"
    assert finding["command"] == f"gcloud kms keys versions enable {KEY}/cryptoKeyVersions/1"


@pytest.mark.parametrize(
    ("resource", "permission"),
    [
        (f"/v2/{QUEUE}", "cloudtasks.tasks.create"),
        (f"/v1/projects/-/serviceAccounts/{WAKE_ACCOUNT}", "iam.serviceAccounts.actAs"),
    ],
)
def test_a_function_that_may_not_wake_itself_is_told_what_it_lacks(user, doctor, resource, permission):
    rest(user, "POST", f"{resource}:setIamPolicy", {"policy": {}})

    finding = doctor(user).only

    assert (finding["code"], permission in finding["cause"]) == ("function-permission", True)


def test_a_permission_that_was_taken_out_of_the_role_is_named(user, doctor):
    path = f"/v1/projects/{PROJECT}/roles/rollwright_fleet"
    left = set(rest(user, "GET", path)["includedPermissions"]) - {"compute.instanceTemplates.create"}
    rest(user, "PATCH", path, {"includedPermissions": sorted(left)})

    finding = doctor(user).only

    assert finding["code"] == "function-permission"
    assert finding["cause"].endswith("grants compute.instanceTemplates.create.")


def test_the_bucket_the_topic_and_further_projects_are_checked(user, doctor):
    user.sandbox.set_policy("projects: [second]")
    rest(user, "PUT", f"/storage/v1/b/{BUCKET}/iam", {"bindings": []})
    bind(user, NOTIFICATIONS_TOPIC, "roles/pubsub.publisher", "user:someone@example.com")

    subjects = [finding["subject"] for finding in doctor(user).report["findings"]]

    assert subjects == [f"buckets/{BUCKET}", NOTIFICATIONS_TOPIC, "projects/second"]


def test_the_function_must_be_able_to_act_as_the_vms_account(user, doctor, is_sound):
    email = f"web@{PROJECT}.iam.gserviceaccount.com"
    template = user.template("a", "v01", labels=WEB, serviceAccounts=[{"email": email}])
    user.group("a", "v01", 1, signal=True, template=template)
    assert "`vm_service_accounts`" in doctor(user).only["fix"]

    bind(
        user,
        f"projects/-/serviceAccounts/{email}",
        "roles/iam.serviceAccountUser",
        f"serviceAccount:{ACCOUNT}",
    )

    assert is_sound(user)


def test_what_plan_needs_and_the_caller_lacks_is_named(user, doctor):
    policy = rest(user, "POST", f"/v1/projects/{PROJECT}:getIamPolicy")
    policy["bindings"][0]["role"] = "roles/compute.imageUser"
    rest(user, "POST", f"/v1/projects/{PROJECT}:setIamPolicy", {"policy": policy})

    finding = doctor(user).only

    assert finding["code"] == "caller-permission"
    assert "compute.disks.list" in finding["cause"]
    assert "compute.images.list" not in finding["cause"]


def test_a_policy_that_cannot_be_read_is_not_called_sound(user, doctor):
    user.sandbox.fail("cloudresourcemanager", "projects.getIamPolicy", "forbidden", times=99)

    verdict = doctor(user)

    assert (verdict.exit_code, verdict.found, verdict.unchecked) == (2, [], ["the function's permissions"])
