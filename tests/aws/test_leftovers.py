"""A cover, a pin and `rolling: true` last as long as their reason, however that ends."""

import pytest

from tests.aws.test_aliases import version_of
from tests.aws.test_latest_version import meant, watch
from tests.aws.test_trial_endings import aliases, own_template, policy, soaks
from tests.fleets import MINUTE, WEB, events, images, notices, plan, quarantined, reasons, until, writes
from tests.images.publishing import names, published


@pytest.fixture
def user(aws_user):
    aws_user.publish("v01")
    policy(aws_user)
    return aws_user


def delete(user, name):
    user.autoscaling.delete_auto_scaling_group(AutoScalingGroupName=name, ForceDelete=True)


def covers(user, template):
    return [
        v["VersionNumber"] for v in user.versions(template) if "copy of" in v.get("VersionDescription", "")
    ]


def told(user, name):
    """What Terraform reads."""
    document = published(user, name)
    return *names(user, [document["image"]]), document["rolling"]


def observe(user):
    user.sandbox.set_policy("mode: observe\nchannels: {web: {waves: {1: {soak: 10m, steps: []}}}}")


def stays_quiet(user):
    since = len(user.sandbox.calls)
    user.sandbox.advance(10 * MINUTE)
    return writes(user.sandbox, since) == []


def second_image_on_trial(user, when="soaking"):
    """The group's wave has promoted v02, and has yet to promote v03."""
    spec = own_template(user, "a", "$Latest")
    user.publish("v02")
    until(user, lambda: "promoted" in events(user) and meant(user, spec) == "v02", 2 * MINUTE)
    user.publish("v03")
    until(user, lambda: user.updates("a") == 2 and reasons(user)["a"] == when, 30)
    return spec


def kept_a_quarantined_image(user, alias="$Latest"):
    """a is well on v02, which failed on b."""
    spec = own_template(user, "a", alias, signal=True)
    own_template(user, "b", size=2, signal=True)
    user.publish("v02")
    user.sandbox.break_image("v02", group="b")
    until(user, lambda: quarantined(user), 2 * MINUTE, 120 * MINUTE)
    user.sandbox.advance(20 * MINUTE)
    assert (images(user, "a"), version_of(user, "a"), told(user, "a")[1]) == ({"v02"}, "2", True)
    return spec


def soaked_and_waiting(user):
    """a has soaked on v02, and its wave waits for b."""
    spec = own_template(user, "a", "$Latest")
    own_template(user, "b", size=2)
    user.publish("v02")
    soaks(user, "a", "v02")
    return spec


@pytest.mark.parametrize("when", ["in-progress", "soaking"])
def test_a_deleted_group_leaves_its_template_and_parameter_on_the_last_promoted_image(user, when):
    spec = second_image_on_trial(user, when)

    delete(user, "a")
    user.sandbox.advance(15 * MINUTE)

    assert (covers(user, "a"), meant(user, spec), told(user, "a")) == ([], "v02", ("v02", False))
    assert (published(user, "a")["version"], plan(user), stays_quiet(user)) == ("2", {}, True)


def test_a_deleted_groups_parameter_is_put_right_although_its_template_went_too(user):
    spec = second_image_on_trial(user)

    delete(user, "a")
    user.ec2.delete_launch_template(LaunchTemplateId=spec["LaunchTemplateId"])
    user.sandbox.advance(15 * MINUTE)

    assert (told(user, "a"), plan(user)) == (("v02", False), {})


def test_a_deleted_group_is_remembered_until_its_cleanup_has_worked(user):
    second_image_on_trial(user)
    user.sandbox.fail("ec2", "DeleteLaunchTemplateVersions", "UnauthorizedOperation", 403, times=3)

    delete(user, "a")
    user.sandbox.advance(30 * MINUTE)

    assert (covers(user, "a"), plan(user), len(notices(user, "failed"))) == ([], {}, 1)


def test_a_deleted_group_does_not_uncover_the_image_that_another_is_trying(user):
    policy(user, soak="40m")
    spec = own_template(user, "a", "$Latest")
    user.group("b", "", 2, WEB, LaunchTemplate=spec)
    user.publish("v02")
    soaks(user, "b", "v02")

    delete(user, "a")
    user.sandbox.advance(15 * MINUTE)
    assert (meant(user, spec), told(user, "a")[1]) == ("v01", False)

    until(user, lambda: version_of(user, "b") == "$Latest", 5 * MINUTE, 60 * MINUTE)
    assert (meant(user, spec), covers(user, "a")) == ("v02", [])


def test_a_group_that_is_made_again_on_another_template_leaves_no_cover_on_the_first(user):
    spec = second_image_on_trial(user)

    delete(user, "a")
    user.group("a", "", 1, WEB, LaunchTemplate=user.template("second", "v03"))
    user.sandbox.advance(30 * MINUTE)

    assert (covers(user, "a"), meant(user, spec), told(user, "a")) == ([], "v02", ("v03", False))


def test_a_group_that_takes_its_image_from_a_parameter_now_is_no_longer_rolling(user):
    spec = second_image_on_trial(user)
    user.client("ssm").put_parameter(
        Name="/own", Value=user.ids["v02"], Type="String", DataType="aws:ec2:image"
    )
    user.sandbox.advance(MINUTE)

    version = user.new_version("a", ImageId="resolve:ssm:/own")
    user.autoscaling.update_auto_scaling_group(
        AutoScalingGroupName="a", LaunchTemplate=spec | {"Version": version}
    )
    user.sandbox.advance(40 * MINUTE)

    assert published(user, "a")["rolling"] is False


def test_a_group_that_opts_out_while_another_tries_their_template_gets_its_alias_back(user):
    spec = own_template(user, "a", "$Latest")
    user.group("b", "", 2, WEB, LaunchTemplate=spec)
    user.publish("v02")
    soaks(user, "b", "v02")

    user.delete_tags("a", "rollwright-channel")
    user.sandbox.advance(30 * MINUTE)

    assert (version_of(user, "a"), version_of(user, "b"), covers(user, "a")) == ("$Latest", "$Latest", [])


def test_a_group_whose_tag_took_the_permission_with_it_holds_nothing_else_back(user):
    spec = own_template(user, "a", "$Latest")
    user.group("b", "", 2, WEB, LaunchTemplate=spec)
    user.publish("v02")
    soaks(user, "b", "v02")
    is_a = lambda call: call["params"]["AutoScalingGroupName"] == "a"  # noqa: E731
    user.sandbox.fail("autoscaling", "UpdateAutoScalingGroup", "AccessDenied", 403, 999, when=is_a)

    user.delete_tags("a", "rollwright-channel")
    user.sandbox.advance(30 * MINUTE)

    assert (told(user, "a"), told(user, "b")) == (("v02", False), ("v02", False))
    assert (version_of(user, "b"), covers(user, "a")) == ("$Latest", [])
    assert "a could not be set back to $Latest" in notices(user, "failed")[0]["message"]


@pytest.mark.parametrize("alias", ["$Latest", "$Default"])
def test_after_a_retry_the_alias_comes_back_with_the_promotion_and_no_sooner(user, alias):
    spec = kept_a_quarantined_image(user, alias)
    delete(user, "b")
    before = events(user).count("promoted")

    user.command(action="retry", channel="web")

    assert watch(user, spec, lambda: events(user).count("promoted") > before) == {"v01"}
    user.sandbox.advance(5 * MINUTE)
    assert (version_of(user, "a"), meant(user, spec, alias), covers(user, "a")) == (alias, "v02", [])
    assert (told(user, "a"), user.updates("a"), stays_quiet(user)) == (("v02", False), 1, True)


@pytest.mark.parametrize("fate", ["deleted", "opted out", "put back by hand"])
def test_a_group_that_kept_a_quarantined_image_is_cleaned_up_when_that_ends(user, fate):
    spec = kept_a_quarantined_image(user)

    if fate == "deleted":
        delete(user, "a")
    elif fate == "opted out":
        user.delete_tags("a", "rollwright-channel")
    else:
        user.autoscaling.update_auto_scaling_group(
            AutoScalingGroupName="a", LaunchTemplate=spec | {"Version": "1"}
        )
        user.start_foreign_update("a")
    user.sandbox.advance(30 * MINUTE)

    image = "v02" if fate == "opted out" else "v01"
    assert (covers(user, "a"), meant(user, spec), told(user, "a")) == ([], image, (image, False))


def test_a_soak_that_is_cut_short_uncovers_nothing_before_the_promotion(user):
    spec = soaked_and_waiting(user)

    user.resize("a", 0)

    assert watch(user, spec, lambda: images(user, "b") == {"v02"}) == {"v01"}
    until(user, lambda: version_of(user, "a") == "$Latest", 2 * MINUTE, 30 * MINUTE)


@pytest.mark.parametrize("fate", ["deleted", "opted out"])
def test_observe_mode_cleans_up_after_a_group_that_had_soaked(user, fate):
    soaked_and_waiting(user)
    observe(user)
    user.sandbox.advance(20 * MINUTE)
    assert (covers(user, "a"), stays_quiet(user)) == ([3], True)

    delete(user, "a") if fate == "deleted" else user.delete_tags("a", "rollwright-channel")
    user.sandbox.advance(15 * MINUTE)

    assert (covers(user, "a"), told(user, "a")[1], user.updates("b")) == ([], False, 0)
    assert stays_quiet(user)


@pytest.mark.parametrize("act", ["pause", "pin", "pin channel", "rollback", "channel", "observe"])
def test_nothing_is_left_after_what_an_operator_does_in_the_soak(user, act):
    spec = own_template(user, "a", "$Latest")
    user.publish("v02")
    soaks(user, "a", "v02")

    {
        "pause": lambda: user.command(action="pause"),
        "pin": lambda: user.command(action="pin", group="a", image="v01"),
        "pin channel": lambda: user.command(action="pin", channel="web", image="v01"),
        "rollback": lambda: user.command(action="rollback", channel="web"),
        "channel": lambda: user.set_tags("a", {"rollwright-channel": "other"}),
        "observe": lambda: observe(user),
    }[act]()
    user.sandbox.advance(45 * MINUTE)

    image = "v01" if act in ("pin", "pin channel", "rollback") else "v02"
    assert (version_of(user, "a"), covers(user, "a"), aliases(user, spec)[0]) == ("$Latest", [], image)
    assert told(user, "a") == (image, False)
