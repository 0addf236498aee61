"""`patch_within`, and the notice for a build that has gone quiet, through the real handlers."""

import json

from rollwright.sandbox.gcp.deployment import ROLLOUT
from tests.deadlines.ageing import DAY, limited_to, skip, told
from tests.fleets import HOUR, fleet, kinds, plan, settle


def measures(user):
    lines = user.sandbox.function_logs["rollwright" if user.cloud == "aws" else ROLLOUT]
    last = json.loads([line for line in lines if "GroupsPastDeadline" in line][-1])
    return {
        key: value[0] if isinstance(value, list) else value for key, value in last.get("sweep", last).items()
    }


def test_people_hear_what_holds_a_group_before_its_deadline_and_again_after(user):
    fleet(user, limited_to("30d", patch_within="4d"), a=1, b=2)
    user.command(action="pause", group="b", reason="stocktaking")
    user.publish("v02")
    user.sandbox.advance(HOUR)
    skip(user, 2 * DAY)
    user.publish("v03")
    user.sandbox.advance(HOUR)
    assert told(user, "deadline") == []

    skip(user, DAY)
    (warning,) = told(user, "deadline")
    assert "v02 or a newer image is due" in warning
    assert "stocktaking" in warning
    assert (told(user, "overdue"), measures(user)["GroupsPastDeadline"]) == ([], 0)

    skip(user, DAY)
    skip(user, DAY)
    assert (len(told(user, "deadline")), len(told(user, "overdue"))) == (1, 1)
    assert (measures(user)["GroupsPastDeadline"], measures(user)["OldestInstanceDays"]) == (1, 5.1)

    user.command(action="resume", group="b")
    settle(user)
    assert [each["limit"] for each in plan(user)["b"]["deadlines"]] == ["max_instance_age"]
    assert measures(user)["GroupsPastDeadline"] == 0


def test_an_image_that_a_cleanup_job_has_deleted_still_counts(user):
    fleet(user, limited_to(None, patch_within="4d"), a=1)
    user.command(action="pause", group="a")
    user.publish("v02")
    skip(user, HOUR)
    due = plan(user)["a"]["deadlines"]
    skip(user, 2 * DAY)
    user.publish("v03")
    skip(user, HOUR)

    user.delete("v02")
    skip(user, HOUR)

    assert plan(user)["a"]["deadlines"] == due != []


def test_a_weekly_build_that_stops_is_told_once(user):
    fleet(user, limited_to(None), a=1)
    user.command(action="pause", group="a")
    for number in range(2, 6):
        skip(user, 7 * DAY)
        user.publish(f"v0{number}")
    skip(user, 15 * DAY)
    assert "quiet" not in kinds(user)

    skip(user, 3 * DAY + HOUR)
    skip(user, 7 * DAY)

    (notice,) = told(user, "quiet")
    assert "web has had no new image for 18 days" in notice
    assert "usually gets an image every 7d" in notice
