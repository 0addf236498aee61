"""The simulator, as Google's own client sees it."""

import socket
import uuid

import pytest
from google.api_core import exceptions
from google.auth.credentials import AnonymousCredentials

from rollwright.sandbox.gcp.deployment import PROJECT

ZONAL = {"project": PROJECT, "zone": "us-central1-a"}


@pytest.fixture
def client(google, monkeypatch):
    from google.cloud import compute_v1

    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        assert host == "127.0.0.1"
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)

    def build(name):
        options = {"api_endpoint": google.url}
        return getattr(compute_v1, f"{name}Client")(
            credentials=AnonymousCredentials(), client_options=options
        )

    return build


def test_client_clones_a_template_and_rolls_a_regional_group(google, client, old):
    images, templates, groups = map(client, ("Images", "InstanceTemplates", "RegionInstanceGroupManagers"))
    where = {"project": PROJECT, "region": "us-central1", "instance_group_manager": "web"}
    google.cloud.seed.group("web", old, location="us-central1", size=3)
    images.insert(project=PROJECT, image_resource={"name": "web-2", "family": "web"}).result()
    clone = templates.get(project=PROJECT, instance_template="old")
    clone.name = "new"
    head = images.get_from_family(project=PROJECT, family="web")
    clone.properties.disks[0].initialize_params.source_image = head.self_link
    templates.insert(project=PROJECT, instance_template_resource=clone).result()

    change = {
        "fingerprint": groups.get(**where).fingerprint,
        "versions": [{"instance_template": "global/instanceTemplates/new"}],
        "update_policy": {"type_": "PROACTIVE", "max_unavailable": {"fixed": 0}},
    }
    request_id = str(uuid.uuid4())
    groups.patch(where | {"instance_group_manager_resource": change, "request_id": request_id}).result()
    google.advance(300)

    assert groups.get(**where).status.version_target.is_reached
    members = list(groups.list_managed_instances(**where))
    assert [member.instance_health[0].detailed_health_state for member in members] == ["HEALTHY"] * 3
    instance = client("Instances").get(**ZONAL, instance=members[0].name)
    disk = client("Disks").get(**ZONAL, disk=instance.disks[0].source.rpartition("/")[2])
    assert disk.source_image == head.self_link
    (call,) = (call for call in google.calls if call["operation"] == "regionInstanceGroupManagers.patch")
    assert (call["service"], call["params"]["requestId"]) == ("compute", request_id)
    assert call["params"]["body"]["versions"] == [{"instanceTemplate": "global/instanceTemplates/new"}]


def test_client_pages_through_a_fleet_with_an_unreachable_zone(google, client):
    names = [f"web-{number:03}" for number in range(501)]
    google.cloud.seed.fleet(names, google.image("web-1"), size=1)
    google.cloud.set_reachable("us-east1-b", False)

    pages = list(client("InstanceGroupManagers").aggregated_list(project=PROJECT).pages)

    scopes = [page.items["zones/us-central1-a"] for page in pages]
    assert [group.name for scope in scopes for group in scope.instance_group_managers] == names
    assert [page.unreachables for page in pages] == [["zones/us-east1-b"]] * 2


def test_client_reads_machine_architectures(client):
    machines = client("MachineTypes")

    assert machines.get(**ZONAL, machine_type="t2a-standard-1").architecture == "ARM64"
    assert machines.get(**ZONAL, machine_type="n2-standard-2").architecture == "X86_64"


@pytest.mark.parametrize(
    ("reason", "raised"),
    [("rateLimitExceeded", exceptions.Forbidden), ("resourceNotReady", exceptions.BadRequest)],
)
def test_injected_refusal_comes_once_with_its_reason(google, client, reason, raised):
    google.fail("compute", "images.list", reason)

    with pytest.raises(raised) as caught:
        client("Images").list(project=PROJECT)

    assert caught.value.errors[0]["reason"] == reason
    assert list(client("Images").list(project=PROJECT)) == []


def test_failed_operation_raises_only_on_its_result(google, client):
    google.fail("compute", "images.insert", "QUOTA_EXCEEDED")

    operation = client("Images").insert(project=PROJECT, image_resource={"name": "web-1"})

    with pytest.raises(exceptions.GoogleAPICallError):
        operation.result()
    assert not google.cloud.image_names("web-1")


def test_operation_can_be_left_for_the_client_to_wait_on(google, client):
    google.cloud.engine.always_running = True

    started = client("Images").insert_unary(project=PROJECT, image_resource={"name": "web-1"})

    assert not started.done
    assert client("GlobalOperations").wait(project=PROJECT, operation=started.name).done


def test_change_can_take_effect_although_its_reply_is_lost(google, client):
    google.fail("compute", "images.insert", "backendError", after_effect=True)

    with pytest.raises(exceptions.ServiceUnavailable):
        client("Images").insert(project=PROJECT, image_resource={"name": "web-1"})

    assert google.cloud.image_names("web-1")
