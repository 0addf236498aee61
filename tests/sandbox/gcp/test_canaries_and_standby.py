from collections import Counter

import pytest

from tests.sandbox.gcp.rest import REGION, WEB, reason

SURGE = {"type": "PROACTIVE", "maxUnavailable": {"fixed": 0}}
POOLS = {"targetStoppedSize": 2, "targetSuspendedSize": 1}


def canary(old, new, size=1, names=("", "next")):
    versions = [
        {"instanceTemplate": old, "name": names[0]},
        {"instanceTemplate": new, "name": names[1], "targetSize": {"fixed": size}},
    ]
    return {"versions": versions, "updatePolicy": SURGE}


def states(google):
    return Counter((member["targetStatus"], member["instanceStatus"]) for member in google.members())


@pytest.mark.parametrize("location", ["us-central1-a", "us-central1"])
def test_canary_rests_at_each_fixed_size_and_scaling_out_takes_the_main_version(google, old, new, location):
    path = google.cloud.seed.group("web", old, size=6, location=location).split("/", 7)[-1]

    for size in (1, 3):
        google.ok("PATCH", path, canary(old, new, size))
        assert not google.finished(path)
        google.advance(600)
        assert (google.finished(path), google.boot_images().count("web-2")) == (True, size)
    google.ok("POST", f"{path}/resize", size=9)
    google.advance(600)

    assert google.boot_images() == ["web-1"] * 6 + ["web-2"] * 3
    assert "instanceTemplate" not in google.get(path)


def test_dropping_the_canary_replaces_only_its_vms(google, old, new):
    google.cloud.seed.group("web", old, size=4)
    before = google.names()
    google.ok("PATCH", WEB, canary(old, new))
    google.advance(600)

    google.roll(old)
    google.advance(600)

    assert (len(google.names() & before), google.boot_images()) == (3, ["web-1"] * 4)
    assert google.get(WEB)["instanceTemplate"] == old


@pytest.mark.parametrize(
    ("fields", "names", "complaint"),
    [
        ({}, ("same", "same"), "unique"),
        ({"standbyPolicy": {"mode": "SCALE_OUT_POOL"}}, ("", "next"), "scale-out pool"),
    ],
)
def test_canary_is_refused(google, old, new, fields, names, complaint):
    google.cloud.seed.group("web", old, **fields)

    response = google.send("PATCH", WEB, canary(old, new, names=names))

    assert reason(response) == (400, "invalid")
    assert complaint in response.text


def test_update_replaces_standby_vms_outside_its_limits(google, old, new):
    google.cloud.seed.group("web", old, **POOLS)
    resting = {("RUNNING", "RUNNING"): 2, ("STOPPED", "TERMINATED"): 2, ("SUSPENDED", "SUSPENDED"): 1}
    assert (states(google), google.finished()) == (resting, True)

    google.roll(new, **SURGE)
    actions = google.get(WEB)["currentActions"]
    assert (actions["none"], actions["creating"], actions["recreating"]) == (2, 1, 3)
    google.advance(600)

    assert (states(google), google.finished(), google.boot_images()) == (resting, True, ["web-2"] * 5)


def test_standby_vms_stay_on_the_main_version_and_follow_their_pools_sizes(google, old, new):
    google.cloud.seed.group("web", old, **POOLS)

    google.ok("PATCH", WEB, canary(old, new, 2) | {"targetStoppedSize": 0, "targetSuspendedSize": 3})
    google.advance(600)

    assert states(google) == {("RUNNING", "RUNNING"): 2, ("SUSPENDED", "SUSPENDED"): 3}
    assert (google.finished(), google.boot_images()) == (True, ["web-1"] * 3 + ["web-2"] * 2)


def test_group_of_3000_is_updated_and_scaled_in_evenly(google, old, new):
    google.cloud.seed.group("web", old, size=3000, location="us-central1")
    path = f"{REGION}/instanceGroupManagers/web"

    google.roll(new, path, maxSurge={"percent": 10}, maxUnavailable={"fixed": 0})
    google.advance(1800)
    assert google.finished(path)
    google.ok("POST", f"{path}/resize", size=30)
    google.advance(60)

    zones = Counter(member["instance"].split("/")[-3] for member in google.members(path))
    assert list(zones.values()) == [10] * 3
