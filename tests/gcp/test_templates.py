"""Clones, the pin on a family, and what Terraform is told."""

import json

import pytest

from rollwright.gcp.rollout.templates.read import clone, clone_path
from rollwright.normalize.google import resource_name
from tests.gcp.project import WEB


def boot(gcp):
    return gcp.template_of("web")["properties"]["disks"][0]["initializeParams"]


@pytest.mark.parametrize("scope", ["global", "regions/us-central1"])
def test_a_clone_keeps_its_scope_and_fields_that_the_sdk_or_v1_would_drop(gcp, scope):
    properties = {
        "partnerMetadata": {"example.googleapis.com": {"entries": {"a": "b"}}},
        "fieldFromTheFuture": {"enabled": False},
        "scheduling": {"automaticRestart": False},
        "metadata": {
            "items": [{"key": "api", "value": "https://www.googleapis.com/compute/beta/projects/p"}]
        },
        "networkInterfaces": [
            {"network": "https://www.googleapis.com/compute/v1/projects/p/global/networks/n"}
        ],
        "data_disks": [{"initializeParams": {"sourceImage": "global/images/web-1", "diskSizeGb": "20"}}],
    }
    gcp.enrol(template=gcp.template("w" * 63, "web-1", scope, labels=WEB, **properties))
    before = [gcp.template_of("web", api) for api in ("v1", "beta")]

    gcp.roll()

    for api, original in zip(("v1", "beta"), before, strict=True):
        cloned = gcp.template_of("web", api)
        for template in (cloned, original):
            del template["properties"]["disks"][0]["initializeParams"]["sourceImage"]
        assert cloned["properties"] == original["properties"]
        assert f"/{scope}/instanceTemplates/" in cloned["selfLink"]
    assert gcp.running("web") == ["web-2"] * 2


def test_a_clone_sends_no_output_field_and_no_key_version():
    key = "projects/p/locations/us/keyRings/r/cryptoKeys/k"
    disk = {
        "boot": True,
        "index": 0,
        "licenses": ["x"],
        "diskEncryptionKey": {"kmsKeyName": f"{key}/cryptoKeyVersions/3"},
    }
    raw = {
        "id": "1",
        "name": "a",
        "sourceInstance": "vm",
        "description": "Mine",
        "properties": {"disks": [disk]},
    }

    document = clone(raw, "projects/p/global/images/b")

    image = {"sourceImage": "https://www.googleapis.com/compute/v1/projects/p/global/images/b"}
    disk = {"boot": True, "diskEncryptionKey": {"kmsKeyName": key}, "initializeParams": image}
    assert document == {"description": "Mine", "properties": {"disks": [disk]}}


def test_groups_that_share_a_template_share_its_clone(gcp):
    shared = gcp.template("shared", "web-1", labels=WEB)
    gcp.enrol("one", template=shared)
    gcp.enrol("two", template=shared)

    gcp.roll()

    assert gcp.template_of("one") == gcp.template_of("two")
    assert (len(gcp.templates()), gcp.running("two")) == (2, ["web-2"] * 2)


def test_a_strangers_template_under_the_clones_name_is_never_used(gcp):
    gcp.enrol()
    image = gcp.call("GET", f"global/images/{gcp.publish('web-2')}")
    document = clone(gcp.template_of("web", "beta"), f"projects/{gcp.project}/global/images/web-2")
    gcp.template(resource_name(clone_path("x/web", document, image["id"])), "web-2", machineType="e2-micro")

    gcp.settle()

    assert "has the name that Rollwright needs for its copy" in gcp.plan()["detail"]
    assert gcp.patches() == []


@pytest.mark.parametrize("typed", ["pd-ssd", "pd_ssd", "projects/p/zones/europe-west1-b/diskTypes/pd-ssd"])
def test_the_disk_type_is_sent_as_a_bare_name(gcp, typed):
    gcp.tune(mig={"disk_type": typed})
    gcp.enrol(regional=True)

    gcp.roll()

    assert (boot(gcp)["diskType"], gcp.running("web")) == ("pd-ssd", ["web-2"] * 2)


def test_an_image_larger_than_the_boot_disk_is_held(gcp):
    gcp.enrol(template=gcp.template("web", "web-1", disk={"diskSizeGb": 20}, labels=WEB))

    gcp.roll(diskSizeGb="30")

    assert (gcp.plan()["reason"], gcp.templates()) == ("does-not-fit", ["web"])


def test_an_image_without_uefi_is_held_from_a_shielded_group(gcp):
    image = gcp.publish("uefi", guestOsFeatures=[{"type": "UEFI_COMPATIBLE"}])
    gcp.enrol(
        template=gcp.template("web", image, labels=WEB, shieldedInstanceConfig={"enableSecureBoot": True})
    )

    gcp.roll()

    assert (gcp.plan()["reason"], gcp.running("web")) == ("does-not-fit", ["uefi"] * 2)


def test_a_family_is_pinned_to_the_running_image_with_no_vm_replaced(gcp):
    gcp.sandbox.set_policy("channels: {web: {min_age: 1d}}\ngroups: [{match: web, on_drift: refresh}]")
    gcp.sandbox.deliver = False
    gcp.enrol(image="family/web")
    gcp.publish("web-2")
    vms, gcp.sandbox.deliver = gcp.instance_ids("web"), True

    gcp.sandbox.advance(600)
    assert (gcp.instance_ids("web"), gcp.plan()["action"]) == (vms, "none")
    gcp.resize("web", 3)

    assert gcp.running("web") == ["web-1"] * 3


def test_a_proactive_group_is_pinned_only_by_its_first_rollout_and_can_still_go_back(gcp):
    gcp.enrol(image="family/web", updatePolicy={"type": "PROACTIVE"})
    gcp.sandbox.advance(300)
    assert gcp.patches() == []

    gcp.sandbox.break_image(gcp.publish("web-2"))
    gcp.settle()

    assert gcp.running("web") == ["web-1"] * 2
    assert boot(gcp)["sourceImage"].endswith("/images/web-1")


def test_the_image_and_template_are_published_when_an_update_has_ended(gcp):
    gcp.enrol(size=4)
    origin = gcp.describe("web")["instanceTemplate"]
    gcp.publish("web-2")
    gcp.sandbox.advance(130)
    image = f"{origin.partition('/instanceTemplates/')[0]}/images/web-1"
    spare = [image, image.replace("web-1", "web-2")]
    links = {"image": image, "template": origin, "origin": origin}
    assert gcp.published() == links | {"rolling": True, "spare": spare}

    gcp.settle()
    good = gcp.published()
    assert good == {
        "image": boot(gcp)["sourceImage"],
        "template": gcp.template_of("web")["selfLink"],
        "origin": origin,
        "rolling": False,
        "spare": spare,
    }
    (bucket,) = gcp.sandbox.gcp.storage.buckets.values()
    assert json.loads(bucket[f"published/{gcp.project}/us-central1-a/web.json"].data) == good

    gcp.sandbox.break_image(gcp.publish("web-3"))
    for _ in range(8):
        gcp.sandbox.advance(120)
        now = gcp.published()
        assert now | {"rolling": False, "spare": spare} == good
        assert now["spare"] == spare + [image.replace("web-1", "web-3")] * now["rolling"]
    assert gcp.published() == good

    gcp.command(action="rollback", channel="web", image="web-2")
    gcp.settle()
    assert (resource_name(gcp.published()["image"]), gcp.published()["template"]) == ("web-1", origin)


def test_an_empty_group_on_a_family_is_pinned_only_to_a_proven_image(gcp):
    gcp.enrol()
    gcp.sandbox.break_image(gcp.publish("web-2"))
    gcp.group("idle", "family/web", 0, {"rollwright-channel": "web", "rollwright-wave": "2"})
    before = gcp.snapshot("idle")
    gcp.sandbox.advance(3600)
    assert gcp.snapshot("idle") == before

    gcp.publish("web-3")
    gcp.sandbox.advance(3600)

    gcp.sandbox.deliver = False
    gcp.publish("web-4")
    assert gcp.launches("idle") == "web-3"


@pytest.mark.parametrize("kind", ["OPPORTUNISTIC", "PROACTIVE"])
def test_an_empty_group_is_pinned_quietly_to_the_image_that_is_current(gcp, kind):
    gcp.group("api", "web-1", tags=WEB, signal=True)
    gcp.group("web", "family/web", 0, WEB, updatePolicy={"type": kind})
    gcp.sandbox.advance(100)
    assert boot(gcp)["sourceImage"].endswith("/family/web")

    gcp.sandbox.advance(900)

    assert boot(gcp)["sourceImage"].endswith("/images/web-1")
    assert (gcp.notices(), gcp.updates("web"), gcp.plan()["reason"]) == ([], 0, "up-to-date")


def test_an_empty_group_is_not_pinned_while_nothing_proves_the_image(gcp):
    gcp.group("web", "family/web", 0, WEB)

    gcp.sandbox.advance(1200)

    assert (gcp.patches(), gcp.notices()) == ([], [])


def test_an_empty_group_is_not_pinned_to_a_quarantined_image_that_others_still_run(gcp):
    gcp.enrol("api")
    gcp.roll()
    gcp.delete("web-1")
    gcp.command(action="rollback", channel="web")
    gcp.group("web", "family/web", 0, WEB)

    gcp.sandbox.advance(1200)

    assert (gcp.running("api"), boot(gcp)["sourceImage"].endswith("/family/web")) == (["web-2"] * 2, True)


def test_only_templates_that_are_provably_clones_are_pruned(gcp):
    gcp.enrol(size=1)
    theirs = resource_name(gcp.template("web-rw-0123456789abcdef", "web-1"))
    gcp.sandbox.fail("compute", "instanceGroupManagers.patch", "PERMISSIONS_ERROR")
    gcp.roll("refused")
    assert gcp.templates() == ["web", theirs]

    gcp.roll("web-2")
    oldest = gcp.template_of("web")["name"]
    gcp.roll("web-3")
    gcp.delete("web-2")
    for number in range(4, 7):
        gcp.roll(f"web-{number}")

    assert oldest not in gcp.templates()
    assert (theirs in gcp.templates(), len(gcp.templates())) == (True, 6)
