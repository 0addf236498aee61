"""The fault model, which both clouds share."""

from datetime import timedelta

import pytest
import requests

from rollwright.errors import BadInputError


@pytest.fixture
def fleet(user):
    """Two groups of ten on the image web-1, behind load balancers that the groups themselves ignore."""
    user.sandbox.deliver = False
    user.publish("web-1", None)
    for name in "ab":
        user.group(name, "web-1", 10)
        user.balance(name)
    user.sandbox.advance(60)
    return user


def health(user, group):
    """Whether each instance passes the group's load balancer, oldest first."""
    described = user.describe(group)
    if user.cloud == "aws":
        reply = user.client("elbv2").describe_target_health(TargetGroupArn=described["TargetGroupARNs"][0])
        return [each["TargetHealth"]["State"] == "healthy" for each in reply["TargetHealthDescriptions"]]
    path, body = f"global/backendServices/{group}/getHealth", {"group": described["instanceGroup"]}
    return [each["healthState"] == "HEALTHY" for each in user.call("POST", path, body)["healthStatus"]]


def post(user, path, **body):
    return requests.post(f"{user.sandbox.url}/{path}", json=body)


def test_image_fails_in_one_group_and_breakages_for_two_add_up(fleet):
    post(fleet, "break-image", image="web-1", application_only=True, group="a").raise_for_status()
    assert (sum(health(fleet, "a")), sum(health(fleet, "b"))) == (0, 10)

    fleet.sandbox.break_image("web-1", application_only=True, group="b", share=0.5)
    assert (sum(health(fleet, "a")), sum(health(fleet, "b"))) == (0, 5)


@pytest.mark.parametrize(("phase", "failing"), [(0, [3, 6, 9]), (0.75, [0, 4, 7])])
def test_share_is_spread_evenly_from_its_phase(fleet, phase, failing):
    fleet.sandbox.world.breakages.phases["a"] = phase
    fleet.sandbox.break_image("web-1", application_only=True, share=0.3)

    assert [number for number, well in enumerate(health(fleet, "a")) if not well] == failing


def test_each_replacement_is_a_new_draw(fleet):
    fleet.sandbox.break_image("web-1", share=0.5, group="a")
    fleet.sandbox.advance(3600)

    assert health(fleet, "a") == [True] * 10
    assert sum(machine.group == "a" for machine in fleet.sandbox.world.breakages.machines) in (19, 20)


def test_slow_start_ends_at_its_age(fleet):
    fleet.resize("a", 9)
    fleet.sandbox.advance(600)
    fleet.sandbox.break_image("web-1", application_only=True, until_seconds=400)
    fleet.resize("a", 10)

    fleet.sandbox.advance(390)
    assert health(fleet, "a") == [True] * 9 + [False]
    fleet.sandbox.advance(50)
    assert health(fleet, "a") == [True] * 10


def test_mended_instances_recover_where_they_run(fleet):
    before = fleet.instance_ids("a")
    fleet.sandbox.break_image("web-1", application_only=True)
    fleet.sandbox.advance(600)
    assert not any(health(fleet, "a"))

    post(fleet, "mend-image", image=getattr(fleet, "ids", {}).get("web-1", "web-1")).raise_for_status()

    assert (health(fleet, "a"), fleet.instance_ids("a")) == ([True] * 10, before)


def test_one_breakage_is_mended_and_the_other_stays(fleet):
    outage = fleet.sandbox.break_image("web-1", application_only=True)
    fleet.sandbox.break_image("web-1", balancer="b")

    fleet.sandbox.mend(outage)

    assert (sum(health(fleet, "a")), sum(health(fleet, "b"))) == (10, 0)


@pytest.mark.parametrize("what", ["spot", "maintenance", "stop", "failure"])
def test_disturbed_instances_are_replaced_and_no_others(fleet, what):
    before = fleet.instance_ids("a")

    struck = post(fleet, "disturb", group="a", what=what, count=2).json()["instances"]
    fleet.sandbox.advance(600)

    ended = [machine.name for machine in fleet.sandbox.world.breakages.machines if machine.ended]
    assert (ended, len(before - fleet.instance_ids("a"))) == (struck, 2)
    assert health(fleet, "a") == [True] * 10


def test_ledger_has_the_time_of_a_power_off(fleet):
    fleet.sandbox.break_image("web-1", 300, group="a", powers_off=True)
    fleet.sandbox.advance(300)

    first = fleet.sandbox.world.breakages.machines[0]
    assert first.ended - first.started == timedelta(seconds=300)


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("break-image", {"image": "web-1", "share": 0}, "share"),
        ("break-image", {"image": "web-1", "share": 1.5}, "share"),
        ("break-image", {"image": "web-1", "group": "aa"}, "Unknown group 'aa'"),
        ("break-image", {"image": "web-1", "balancer": "front"}, "Unknown load balancer"),
        ("break-image", {"image": "web-1", "after_seconds": 60, "until_seconds": 60}, "must be above 60"),
        ("break-image", {"image": "web-1", "powers_off": True, "application_only": True}, "cannot go with"),
        ("mend-image", {"image": "v9"}, "'v9'"),
        ("disturb", {"group": "a", "what": "flood"}, "spot, maintenance, stop or failure"),
        ("disturb", {"group": "c", "what": "spot"}, "Unknown group"),
        ("disturb", {"group": "a", "what": "spot", "count": 0}, "count"),
        ("disturb", {"group": "a", "what": "spot", "count": 11}, "has 10"),
        ("disturb", {"group": "a", "what": "spot", "image": "v2"}, "has 0"),
    ],
)
def test_bad_request_is_refused_over_http_and_in_python(sandbox, path, body, cause):
    sandbox.seed_groups("a", sandbox.seed_image("web-1"), size=10)

    reply = requests.post(f"{sandbox.url}/{path}", json=body)
    with pytest.raises(BadInputError):
        getattr(sandbox, path.replace("-", "_"))(**body)

    assert reply.status_code == 400
    assert cause in reply.json()["error"]
    assert not sandbox.world.breakages.images
    assert not any(machine.ended for machine in sandbox.world.breakages.machines)
