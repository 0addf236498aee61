"""Every missed deadline reaches the report, once, and nothing that is unknown counts as compliant."""

from datetime import timedelta

from tests.cli.running import run
from tests.deadlines.ageing import DAY, limited_to, now, skip, told
from tests.fleets import HOUR, MINUTE, WEB, fleet, in_wave, settle
from tests.report.reporting import groups, report, time


def missed(user):
    return sorted((each["name"], each["open"]) for each in report(user)["missed"])


def test_a_miss_that_ends_before_its_notice_is_due_is_still_recorded(user):
    fleet(user, limited_to("10d"), a=1)
    skip(user, HOUR)
    user.group("b", "v01", 2, in_wave(1), signal=True)
    user.command(action="pause")
    for seconds in (9 * DAY + 12 * HOUR, 11 * HOUR + 10 * MINUTE, 2 * HOUR):
        skip(user, seconds)
    assert (missed(user), len(told(user, "overdue"))) == ([("a", True), ("b", True)], 1)

    user.command(action="resume")
    settle(user)
    skip(user, DAY)

    assert missed(user) == [("a", False), ("b", False)]
    assert {each["due"][-1] for each in report(user)["missed"]} == {"Z"}


def test_a_miss_from_long_before_the_period_counts_if_it_lasted_into_it(aws_user):
    user, began = aws_user, now(aws_user)
    fleet(user, limited_to("10d"), a=1)
    user.command(action="pause")
    skip(user, 11 * DAY)
    skip(user, 45 * DAY)
    user.command(action="resume")
    settle(user)
    skip(user, 2 * DAY)

    (miss,) = report(user)["missed"]

    assert ((time(miss["due"]) - began).days, (time(miss["ended"]) - began).days) == (10, 56)
    assert report(user, "--since", "1d")["missed"] == []


def test_a_group_that_stays_past_its_limit_has_one_miss(aws_user):
    user = aws_user
    fleet(user, limited_to("10d"), a=(1, 1))
    user.command(action="pause")
    skip(user, 2 * DAY)
    (oldest,) = user.instance_ids("a")
    user.resize("a", 2)
    skip(user, 8 * DAY + HOUR)
    skip(user, 3 * DAY)

    user.autoscaling.terminate_instance_in_auto_scaling_group(
        InstanceId=oldest, ShouldDecrementDesiredCapacity=True
    )
    skip(user, 7 * HOUR)

    assert missed(user) == [("a", True)]


def test_the_deadline_stands_for_a_group_whose_image_was_deleted_before_it_was_enrolled(user):
    user.sandbox.set_policy(limited_to(None, patch_within="3d"))
    user.publish("v01")
    user.group("a", "v01", 2, signal=True)
    skip(user, DAY)
    user.publish("v02")
    user.delete("v01")
    user.command(action="pause")
    user.set_tags("a", WEB)
    for number in range(3, 7):
        skip(user, DAY)
        user.publish(f"v0{number}")
        skip(user, 10 * MINUTE)
        user.delete(f"v0{number - 1}")

    assert missed(user) == [("a", True)]


def test_a_channel_with_no_image_proves_no_compliance(user):
    user.sandbox.set_policy(limited_to(None, patch_within="2d"))
    user.publish("v01", channel=None)
    user.group("a", "v01", 2, WEB)

    found = report(user, code=2)

    assert (groups(found)["a"]["state"], found["summary"]["share_within"]) == ("unknown", 0)


def test_the_report_names_the_images_that_max_severity_refuses(aws_user):
    fleet(aws_user, limited_to(None, patch_within="2d", max_severity="medium"), a=1)
    aws_user.sandbox.scan_image(aws_user.publish("v02"), {"high": False})
    skip(aws_user, HOUR)

    assert groups(report(aws_user))["a"]["refused"] == ["v02"]
    assert "max_severity refuses v02" in run("report", "--cloud", "aws").stdout


def tag_image(user, name, **tags):
    if user.cloud == "aws":
        user.ec2.create_tags(
            Resources=[user.ids[name]], Tags=[{"Key": k, "Value": v} for k, v in tags.items()]
        )
    else:
        fingerprint = user.call("GET", f"global/images/{name}")["labelFingerprint"]
        user.change(
            "POST", f"global/images/{name}/setLabels", {"labels": tags, "labelFingerprint": fingerprint}
        )


def test_an_image_is_published_when_it_is_tagged_and_not_when_it_was_built(user):
    tested = {"tested": "yes"}
    policy = limited_to(
        None,
        patch_within="2d",
        aws={"tags": tested, "name": "v*", "owners": ["self"]},
        gcp={"labels": tested},
    )
    fleet(user, policy, a=1)
    tag_image(user, "v01", **tested)
    user.publish("v02")
    skip(user, 3 * DAY)

    tag_image(user, "v02", **tested)
    settle(user)

    assert (told(user, "overdue"), missed(user)) == ([], [])
    assert groups(report(user))["a"]["patch_seconds"] < 2 * HOUR


def test_a_later_tag_does_not_put_a_deadline_off(user):
    fleet(user, limited_to(None, patch_within="2d"), a=1)
    user.command(action="pause")
    user.publish("v02")
    user.sandbox.advance(10 * MINUTE)
    skip(user, DAY)

    tag_image(user, "v02", **{"rollwright-publish": "web", "owner": "platform"})
    user.sandbox.advance(10 * MINUTE)
    skip(user, DAY)

    assert missed(user) == [("a", True)]


def test_an_image_that_came_while_nothing_looked_is_not_given_more_time(user):
    fleet(user, limited_to(None, patch_within="2d"), a=1)
    user.command(action="pause")
    user.sandbox.deliver = False
    user.publish("v02")

    skip(user, 2 * DAY + HOUR)

    assert missed(user) == [("a", True)]


def test_a_parameter_s_next_value_does_not_move_the_deadline_of_the_last(aws_user):
    user = aws_user

    def put(name):
        user.client("ssm").put_parameter(Name="/web", Overwrite=True, Value=user.ids[name], Type="String")
        user.sandbox.advance(10 * MINUTE)

    user.sandbox.set_policy("channels: {web: {aws: {parameter: /web}, patch_within: 4d}}")
    user.publish("v01", None)
    put("v01")
    user.group("a", "v01", 2, WEB, signal=True)
    user.command(action="pause")
    for name in ("v02", "v03"):
        skip(user, 2 * DAY)
        user.publish(name, None)
    skip(user, 2 * DAY)
    published = now(user)

    put("v02")
    skip(user, DAY)
    put("v03")

    (deadline,) = groups(report(user))["a"]["deadlines"]
    assert abs(time(deadline["since"]) - published) < timedelta(minutes=1)
