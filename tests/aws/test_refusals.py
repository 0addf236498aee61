"""People hear of a call that is refused where no update fails for it."""

from tests.fleets import HOUR, MINUTE, WEB, fleet, notices, plan, settle


def refusals(user):
    return [notice["message"] for notice in notices(user, "failed") if "refuses" in notice["subject"]]


def test_a_refusal_to_stop_a_bad_image_is_told_once_and_tried_again(aws_user):
    fleet(aws_user, a=1)
    fault = aws_user.sandbox.fail("autoscaling", "RollbackInstanceRefresh", "AccessDenied", 403, times=999)
    aws_user.sandbox.break_image(aws_user.publish("v02"))

    aws_user.sandbox.advance(40 * MINUTE)

    [message] = refusals(aws_user)
    assert "could not be stopped" in message
    assert "AccessDenied" in plan(aws_user)["a"]["detail"]
    fault.times = 0
    settle(aws_user)
    assert (set(aws_user.running("a")), len(refusals(aws_user))) == ({"v01"}, 1)
    assert "AccessDenied" not in plan(aws_user)["a"]["detail"]


def test_a_refusal_to_give_an_alias_back_is_told_once_and_tried_again(aws_user):
    template = aws_user.template("web", aws_user.publish("v01"), "$Default")
    aws_user.group("a", "v01", tags=WEB, LaunchTemplate=template)
    fault = aws_user.sandbox.fail("ec2", "ModifyLaunchTemplate", "UnauthorizedOperation", 403, times=999)
    aws_user.publish("v02")

    aws_user.sandbox.advance(2 * HOUR)

    [message] = refusals(aws_user)
    assert "UnauthorizedOperation" in message
    assert "UnauthorizedOperation" in plan(aws_user)["a"]["detail"]
    fault.times = 0
    aws_user.sandbox.advance(10 * MINUTE)
    assert aws_user.describe("a")["LaunchTemplate"]["Version"] == "$Default"
    assert (plan(aws_user)["a"]["detail"], len(refusals(aws_user))) == ("The group runs v02.", 1)


def test_a_passing_fault_that_never_passes_is_told_once(aws_user):
    fleet(aws_user, a=1)
    aws_user.sandbox.fail("autoscaling", "DescribeInstanceRefreshes", "ResourceContention", times=99_999)
    aws_user.publish("v02")
    aws_user.sandbox.deliver = False

    for _ in range(14):
        aws_user.command(action="sync")
        aws_user.sandbox.advance(HOUR)

    [notice] = notices(aws_user, "held")
    assert "ResourceContention" in notice["message"]
