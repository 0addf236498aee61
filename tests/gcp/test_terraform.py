"""Plays the calls that Terraform makes for infra/examples/terraform-gcp, whose own tests check its logic."""

import pytest

from rollwright.normalize.google import resource_name
from tests.fleets import quarantined
from tests.gcp.project import WEB


class Terraform:
    def __init__(self, gcp, **shape):
        self.gcp, self.image = gcp, "web-1"
        self.template = gcp.template("web", self.image, labels=WEB)
        gcp.enrol(template=self.template, **shape)

    def edit(self, name):
        self.image = resource_name((self.gcp.published() or {}).get("image", "web-1"))
        self.template = self.gcp.template(name, self.image, labels=WEB, machineType="e2-medium")

    def apply(self):
        """Whether it changed the group."""
        published, wanted = self.gcp.published(), self.template
        present = self.gcp.describe("web").get("instanceTemplate")
        if published and published["rolling"]:
            wanted = present
        elif published and (published["origin"] == wanted or resource_name(published["image"]) != self.image):
            wanted = published["template"]
        if wanted != present:
            self.gcp.patch("web", versions=[{"instanceTemplate": wanted}])
        return wanted != present

    def keep_applying(self, minutes=24):
        changes = 0
        for _ in range(minutes * 3):
            changes += self.apply()
            self.gcp.sandbox.advance(20)
        return changes


@pytest.mark.parametrize("broken", [False, True])
@pytest.mark.parametrize("shape", [{}, {"signal": False}], ids=["checked", "bare"])
def test_an_apply_at_any_moment_changes_nothing(gcp, shape, broken):
    terraform = Terraform(gcp, **shape)
    gcp.publish("web-2")
    if broken:
        gcp.sandbox.break_image("web-2")

    assert terraform.keep_applying() == 0

    assert (gcp.running("web"), quarantined(gcp)) == (
        (["web-1"] * 2, ["web-2"]) if broken else (["web-2"] * 2, [])
    )
    assert not gcp.published()["rolling"]


def test_the_flag_is_the_first_write_and_goes_after_the_policy_is_back(gcp):
    gcp.enrol()

    gcp.roll()

    writes = [
        call["operation"]
        for call in gcp.writes()
        if call["service"] == "compute" or call["params"].get("name", "").startswith("published/")
    ]
    assert [write for write in writes if not write.endswith(".wait")] == [
        *("objects.insert", "instanceTemplates.insert", "instanceGroupManagers.patch"),
        *("instanceGroupManagers.patch", "instanceGroupManagers.patch", "objects.insert"),
    ]


@pytest.mark.parametrize("seconds", [0, 60], ids=["flag", "result"])
def test_applies_are_harmless_while_the_object_cannot_be_written(gcp, seconds):
    terraform = Terraform(gcp)
    gcp.publish("web-2")
    if seconds:
        gcp.sandbox.advance(seconds)

    def publishes(call):
        return call["params"].get("name", "").startswith("published/")

    gcp.sandbox.fail("storage", "objects.insert", "backendError", times=8, when=publishes)

    assert terraform.keep_applying() == 0
    assert gcp.redelivered()
    assert (gcp.running("web"), gcp.updates("web"), gcp.published()["rolling"]) == (["web-2"] * 2, 1, False)


def test_an_edit_during_an_update_neither_cancels_nor_reverts_it(gcp):
    terraform = Terraform(gcp)
    gcp.publish("web-2")
    gcp.sandbox.advance(30)

    terraform.edit("web-b")
    assert terraform.keep_applying(14) == 0
    terraform.edit("web-c")
    assert terraform.keep_applying(4) == 1

    assert (gcp.launches("web"), gcp.template_of("web")["name"]) == ("web-2", "web-c")
    assert (gcp.plan()["reason"], gcp.updates("web")) == ("up-to-date", 1)


def test_a_halted_group_is_left_as_found_until_it_runs_one_image(gcp):
    terraform = Terraform(gcp, size=6)
    gcp.publish("web-2")
    gcp.sandbox.advance(100)
    gcp.patch("web", updatePolicy={"type": "OPPORTUNISTIC"})

    assert (terraform.keep_applying(6), gcp.published()["rolling"]) == (0, True)
    gcp.change("POST", f"{gcp.paths['web']}/applyUpdatesToInstances", {"allInstances": True})

    assert (terraform.keep_applying(6), gcp.published()["rolling"]) == (0, False)
    assert resource_name(gcp.published()["image"]) == "web-1"


def test_a_group_that_opts_out_in_mid_update_does_not_stay_rolling(gcp):
    gcp.tune(channel="web")
    gcp.group("web", "web-1", signal=True)
    gcp.sandbox.advance(60)
    gcp.publish("web-2")
    gcp.sandbox.advance(30)

    gcp.sandbox.set_policy("")
    gcp.sandbox.advance(600)

    assert (resource_name(gcp.published()["image"]), gcp.published()["rolling"]) == ("web-2", False)
