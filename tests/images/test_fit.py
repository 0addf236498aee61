"""Images that the APIs can tell will not suit a group, and images that are passed over."""

import pytest
from botocore.exceptions import ClientError

from rollwright.cli import tables
from rollwright.cli.layout import Page
from rollwright.gcp.rollout.features import features_needed
from rollwright.sandbox.demo.gcp_user import GcpUser
from tests.fleets import MINUTE, WEB, plan

WINDOWS = {"guestOsFeatures": [{"type": "WINDOWS"}]}


@pytest.fixture
def gcp(sandbox):
    sandbox.deliver = False
    return GcpUser(sandbox)


@pytest.fixture
def ec2(aws_user):
    aws_user.sandbox.deliver = False
    return aws_user


def verdict(user):
    user.sandbox.advance(6 * MINUTE)
    group = plan(user)["a"]
    return f"{group['reason']}: {group['detail']}"


def assert_misfit(user, words):
    found = verdict(user)
    assert found.startswith("does-not-fit"), found
    assert words in found


def windows_ami(user):
    """One of the account's own."""
    stock = next(i for i in user.ec2.describe_images(Owners=["amazon"])["Images"] if i.get("Platform"))
    return user.ec2.copy_image(Name="windows", SourceImageId=stock["ImageId"], SourceRegion=user.region)[
        "ImageId"
    ]


@pytest.mark.parametrize(
    ("image", "template", "words"),
    [
        ({"EnaSupport": False}, {}, "ENA"),
        ({"VirtualizationType": "paravirtual"}, {}, "virtualization type is paravirtual"),
        ({"ImageLocation": "bucket/image.manifest.xml"}, {}, "root device type is instance-store"),
        ({"BootMode": "legacy-bios"}, {"CpuOptions": {"AmdSevSnp": "enabled"}}, "SEV-SNP"),
    ],
)
def test_an_ami_that_the_instance_cannot_run_is_held(ec2, image, template, words):
    ec2.group("a", "", 1, WEB, LaunchTemplate=ec2.template("a", ec2.publish("v01"), **template))
    ec2.publish("v02", **image)

    assert_misfit(ec2, words)


def test_an_instance_type_that_needs_no_ena_takes_an_ami_without_it(ec2):
    ec2.group("a", "", 1, WEB, LaunchTemplate=ec2.template("a", ec2.publish("v01"), InstanceType="t2.micro"))
    ec2.publish("v02", EnaSupport=False)

    assert verdict(ec2).startswith("outdated")


def test_the_sandbox_launches_no_nitro_instance_without_ena(ec2):
    ec2.group("a", ec2.publish("v01"), 0)
    ec2.publish("v02", EnaSupport=False)
    spec = ec2.template("other", "v02")

    with pytest.raises(ClientError, match=r"\(ENA\) is required"):
        ec2.autoscaling.update_auto_scaling_group(AutoScalingGroupName="a", LaunchTemplate=spec)


@pytest.mark.parametrize("deleted", [False, True])
def test_a_windows_auto_scaling_group_is_never_given_linux(ec2, deleted):
    ec2.ids["windows"] = windows_ami(ec2)
    ec2.group("a", "windows", 1, WEB)
    ec2.publish("v02")
    if deleted:
        ec2.delete("windows")

    assert_misfit(ec2, "It is a Linux image, and the group runs Windows")


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [(WINDOWS, {}), ({}, {"licenses": ["projects/windows-cloud/global/licenses/windows-server-2022-dc"]})],
)
def test_a_mig_never_changes_between_windows_and_linux(gcp, old, new, deleted):
    gcp.group("a", gcp.publish("v01", None, **old), 1, WEB)
    gcp.sandbox.advance(MINUTE)
    gcp.publish("v02", **new)
    if deleted:
        gcp.delete("v01")

    assert_misfit(gcp, f"the group runs {'Windows' if old else 'Linux'}")


@pytest.mark.parametrize(
    ("properties", "needed"),
    [
        ({"machineType": "n2-standard-2", "shieldedInstanceConfig": {"enableVtpm": False}}, ()),
        ({"shieldedInstanceConfig": {"enableVtpm": True}}, ("UEFI_COMPATIBLE",)),
        ({"confidentialInstanceConfig": {"enableConfidentialCompute": True}}, ("SEV_CAPABLE",)),
        ({"confidentialInstanceConfig": {"confidentialInstanceType": "SEV_SNP"}}, ("SEV_SNP_CAPABLE",)),
        ({"confidentialInstanceConfig": {"confidentialInstanceType": "TDX"}}, ("TDX_CAPABLE",)),
        ({"networkInterfaces": [{"nicType": "GVNIC"}]}, ("GVNIC",)),
        ({"machineType": "n4-standard-2"}, ("GVNIC",)),
        ({"machineType": "c3-standard-192-metal"}, ("IDPF",)),
    ],
)
def test_a_templates_settings_tell_which_features_it_needs(properties, needed):
    assert features_needed(properties, {}) == needed
    assert features_needed(properties, {"guestOsFeatures": [{"type": each} for each in needed]}) == ()


def test_an_image_that_loses_gvnic_is_held_and_could_not_have_launched(gcp):
    image = gcp.publish("v01", guestOsFeatures=[{"type": "GVNIC"}])
    gcp.group("a", "", 1, template=gcp.template("a", image, labels=WEB, machineType="c3-standard-4"))
    gcp.publish("v02")
    assert_misfit(gcp, "--guest-os-features=GVNIC")

    gcp.set_image("a", "v02")
    gcp.sandbox.advance(2 * MINUTE)

    assert "GVNIC" in gcp.call("GET", f"{gcp.paths['a']}/listErrors")["items"][0]["error"]["message"]


def test_plan_points_out_only_the_first_move_from_outside_the_channel(user):
    user.sandbox.deliver = False
    user.group("a", user.publish("stock", None), 1, WEB)
    user.group("b", user.publish("v01"), 1, WEB)
    user.publish("v02")

    assert "first move from stock, which is not an image of web" in verdict(user)
    assert not plan(user)["b"]["first_move"]


def test_an_image_that_is_passed_over_is_named_in_the_printed_plan(user):
    user.sandbox.set_policy("channels: {web: {aws: {tags: {ok: a}}, gcp: {labels: {ok: a}}}}")
    user.sandbox.deliver = False
    user.group("a", user.publish("v01"), 1, WEB)
    user.publish("v02")
    user.sandbox.advance(6 * MINUTE)

    kind = "tag" if user.cloud == "aws" else "label"
    assert f"v02 lacks the {kind} ok=a." in "\n".join(tables.plan(user.command(action="plan"), Page()))


def test_withdrawn_images_and_those_of_an_unused_architecture_are_named(user):
    user.sandbox.deliver = False
    user.group("a", user.publish("v01"), 1, WEB)
    user.withdraw(user.publish("v02"))
    user.publish("v03", architecture="arm64")

    state = "disabled" if user.cloud == "aws" else "deprecated"
    assert verdict(user).startswith(f"up-to-date: The group runs v01. v03 is for arm64. v02 is {state}")


def test_an_arm_group_names_an_image_that_states_no_architecture(gcp):
    gcp.group("a", gcp.publish("v01", architecture="arm64"), 1, WEB)
    gcp.change("POST", "global/images", {"name": "v02", "family": "web"})

    assert verdict(gcp).startswith("up-to-date: The group runs v01. v02 has no architecture")


def test_an_arm_group_whose_own_image_states_no_architecture_gets_the_arm_image(gcp):
    gcp.change("POST", "global/images", {"name": "v01", "family": "web"})
    gcp.group("a", "", 1, template=gcp.template("a", "v01", labels=WEB, machineType="t2a-standard-1"))
    gcp.publish("arm", architecture="arm64")
    gcp.publish("intel")

    assert verdict(gcp).startswith("outdated: The group goes from v01 to arm,")


def test_a_parameters_value_from_an_untrusted_owner_is_named(ec2):
    ec2.sandbox.set_policy("channels: {web: {aws: {parameter: /golden, owners: [self]}}}")
    ec2.group("a", ec2.publish("v01"), 1, WEB)
    stock = ec2.ec2.describe_images(Owners=["amazon"])["Images"][0]["ImageId"]
    ec2.client("ssm").put_parameter(Name="/golden", Value=stock, Type="String")

    assert f"{stock} is the value of /golden, but" in verdict(ec2)
