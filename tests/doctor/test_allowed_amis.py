"""Allowed AMIs hides other owners' images, however they are shared."""

import pytest

from rollwright.sandbox.demo.aws_user import AwsUser
from tests.fleets import MINUTE, WEB, plan, until

VENDOR = "222222222222"


@pytest.fixture
def user(aws_user):
    """Its group has gone from the vendor's base-1 to base-2."""
    user, vendor = aws_user, AwsUser(aws_user.sandbox, account=VENDOR, ids=aws_user.ids)
    source = f'aws: {{name: "base-*", owners: ["{VENDOR}"]}}'
    user.sandbox.set_policy(f"channels: {{web: {{{source}, waves: {{1: {{soak: 2m, steps: []}}}}}}}}")
    for name in ("base-1", "base-2"):
        vendor.publish(name, None)
        vendor.ec2.modify_image_attribute(ImageId=vendor.ids[name], OperationType="add", UserGroups=["all"])
    user.group("a", "base-1", 1, WEB, signal=True)
    until(user, lambda: plan(user)["a"]["reason"] == "up-to-date", 5 * MINUTE)
    return user


def allow(user, state, **criterion):
    user.ec2.replace_image_criteria_in_allowed_images_settings(ImageCriteria=[criterion])
    user.ec2.enable_allowed_images_settings(AllowedImagesSettingsState=state)


def test_doctor_warns_in_audit_mode_and_names_the_setting_once_it_hides_the_way_back(user, doctor):
    criterion = {"ImageNames": ["base-2"], "CreationDateCondition": {"MaximumDaysSinceCreated": 30}}
    allow(user, "audit-mode", **criterion)
    audit = doctor(user)
    allow(user, "enabled", **criterion)
    enabled = doctor(user)

    assert audit.found == []
    assert any("it would hide base-1." in note for note in audit.report["notes"])
    assert ("image-not-allowed", "a") in enabled.found
    assert any("can be hidden later" in note for note in enabled.report["notes"])


def test_plan_names_the_setting_when_it_hides_a_whole_channel(user):
    allow(user, "enabled", ImageProviders=["amazon"])

    assert "Allowed AMIs" in plan(user)["a"]["detail"]
