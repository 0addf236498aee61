"""Groups that someone else owns or is changing, and shapes that cannot be updated."""

import pytest

FLEXIBLE = {
    "regional": True,
    "distributionPolicy": {"targetShape": "ANY"},
    "instanceFlexibilityPolicy": {"instanceSelections": {"small": {"machineTypes": ["e2-small"]}}},
}
STATEFUL_BOOT = {"statefulPolicy": {"preservedState": {"disks": {"persistent-disk-0": {}}}}}


@pytest.mark.parametrize(
    ("name", "shape", "reason", "words"),
    [
        ("gke-main-pool-1a2b3c4d-grp", {}, "foreign-owner", "GKE"),
        ("gk3-main-pool-1a2b3c4d-grp", {}, "foreign-owner", "GKE"),
        ("nodes", {"tags": {"goog-gke-node": ""}}, "foreign-owner", "GKE"),
        ("web", FLEXIBLE, "unsupported", "instance flexibility"),
        ("web", STATEFUL_BOOT, "unsupported", "boot disk is stateful"),
    ],
)
def test_a_group_that_cannot_be_updated_is_held_untouched(gcp, name, shape, reason, words):
    gcp.enrol(name, **shape)

    gcp.roll()

    assert (gcp.plan(name)["action"], gcp.plan(name)["reason"]) == ("hold", reason)
    assert words in gcp.plan(name)["detail"]
    assert not [call for call in gcp.writes() if call["service"] == "compute"]


def test_a_group_that_boots_from_a_snapshot_is_held(gcp):
    gcp.tune(channel="web")
    boot = {"boot": True, "initializeParams": {"sourceSnapshot": "global/snapshots/base"}}
    gcp.group("web", "web-1", template=gcp.template("web", "web-1", disks=[boot]))

    gcp.roll()

    assert (gcp.plan()["reason"], gcp.patches()) == ("unsupported", [])


def test_someones_canary_holds_the_group_until_one_version_is_left(gcp):
    gcp.enrol()
    main = {"instanceTemplate": gcp.describe("web")["instanceTemplate"]}
    canary = {
        "instanceTemplate": gcp.new_template("web", machineType="e2-medium"),
        "targetSize": {"fixed": 1},
    }
    gcp.patch("web", versions=[canary, main])

    gcp.roll()
    assert (gcp.plan()["action"], gcp.plan()["reason"], gcp.patches()) == ("hold", "foreign-update", [])

    gcp.patch("web", versions=[main])
    gcp.settle()
    assert gcp.running("web") == ["web-2"] * 2


def test_someones_running_update_is_waited_for_to_its_last_vm(gcp):
    gcp.enrol()
    gcp.start_foreign_update("web")
    gcp.publish("web-2")

    while not gcp.describe("web")["status"]["isStable"]:
        assert gcp.patches() == []
        gcp.sandbox.advance(20)
    gcp.settle()

    assert gcp.running("web") == ["web-2"] * 2


def test_an_update_that_someone_stops_stays_stopped(gcp):
    gcp.enrol(size=6)
    gcp.publish("web-2")
    gcp.sandbox.advance(100)

    gcp.patch("web", updatePolicy={"type": "OPPORTUNISTIC"})
    gcp.settle()

    assert (gcp.plan()["reason"], gcp.updates("web")) == ("cancelled", 1)
    assert set(gcp.running("web")) == {"web-1", "web-2"}


def test_a_template_that_someone_sets_in_mid_update_is_not_overwritten(gcp):
    gcp.enrol(size=4)
    gcp.publish("web-2")
    gcp.sandbox.advance(100)

    gcp.set_image("web", gcp.publish("hotfix", channel=None))
    gcp.settle()

    assert gcp.running("web") == ["hotfix"] * 4
    assert sum("versions" in patch for patch in gcp.patches()) == 1


def test_limits_that_someone_edits_in_mid_update_stay_and_the_rest_goes_back(gcp):
    gcp.enrol(size=4)
    gcp.publish("web-2")
    gcp.sandbox.advance(30)

    gcp.patch("web", updatePolicy={"maxSurge": {"fixed": 3}})
    wanted = gcp.snapshot("web")["updatePolicy"] | {"type": "OPPORTUNISTIC"}
    gcp.settle()

    assert (gcp.running("web"), gcp.snapshot("web")["updatePolicy"]) == (["web-2"] * 4, wanted)


def test_an_edit_during_a_retag_does_not_leave_its_ceiling_to_hold_every_image(gcp):
    gcp.enrol()
    gcp.tune(on_tags="retag", mig={"labels": {"team": "api"}})
    while "mostDisruptiveAllowedAction" not in gcp.snapshot("web")["updatePolicy"]:
        gcp.sandbox.advance(20)

    gcp.patch("web", updatePolicy={"maxSurge": {"fixed": 2}})
    gcp.roll()

    assert gcp.running("web") == ["web-2"] * 2


@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize("signal", [False, True])
def test_a_group_that_opts_out_is_not_left_to_launch_an_image_that_fails(gcp, signal, staged):
    gcp.tune(channel="web")
    gcp.group("web", "web-1", 3, signal=signal, updatePolicy={} if staged else {"type": "PROACTIVE"})
    if staged:
        gcp.patch("web", instanceTemplate=gcp.new_template("web", machineType="e2-medium"))
    gcp.sandbox.advance(120)
    before = gcp.snapshot("web"), gcp.instance_ids("web"), gcp.templates()
    gcp.sandbox.break_image(gcp.publish("web-2"))
    gcp.sandbox.advance(30)

    gcp.sandbox.set_policy("")
    gcp.sandbox.advance(1200)

    assert (gcp.snapshot("web"), gcp.instance_ids("web"), gcp.templates()) == before
    assert (gcp.published()["image"].rpartition("/")[2], gcp.published()["rolling"]) == ("web-1", False)


def test_a_group_that_opts_out_in_mid_update_gets_its_policy_back(gcp):
    gcp.tune(channel="web")
    gcp.group("web", "web-1", 4)
    policy = gcp.snapshot("web")["updatePolicy"]
    gcp.publish("web-2")
    gcp.sandbox.advance(30)
    assert gcp.updates("web") == 1

    gcp.sandbox.set_policy("")
    gcp.sandbox.advance(1900)

    assert gcp.snapshot("web")["updatePolicy"] == policy


def restart(gcp, action="REPLACE"):
    """As `gcloud ... rolling-action replace` and `restart` do it."""
    version = {"instanceTemplate": gcp.describe("web")["instanceTemplate"], "name": "0/2027"}
    gcp.patch("web", versions=[version], updatePolicy={"type": "PROACTIVE", "minimalAction": action})


@pytest.mark.parametrize("kind", ["OPPORTUNISTIC", "PROACTIVE"])
@pytest.mark.parametrize("action", ["REPLACE", "RESTART"])
def test_a_restart_on_a_broken_clone_is_still_rolled_back(gcp, kind, action):
    gcp.without_steps()
    gcp.enrol(size=4, updatePolicy={"type": kind})
    before, vms = gcp.snapshot("web"), gcp.instance_ids("web")
    gcp.sandbox.break_image(gcp.publish("web-2"))
    gcp.sandbox.advance(60)

    restart(gcp, action)
    gcp.settle()

    assert (gcp.plan()["reason"], gcp.instance_ids("web")) == ("image-failed", vms)
    for key in ("instanceTemplate", "updatePolicy"):
        assert gcp.snapshot("web")[key] == before[key]


def test_a_restart_on_a_good_clone_ends_with_the_groups_own_policy(gcp):
    gcp.without_steps()
    gcp.enrol(size=4)
    policy = gcp.snapshot("web")["updatePolicy"]
    gcp.publish("web-2")
    gcp.sandbox.advance(100)

    restart(gcp, "RESTART")
    gcp.settle()

    assert (gcp.running("web"), gcp.snapshot("web")["updatePolicy"]) == (["web-2"] * 4, policy)


def test_someones_stalled_update_is_a_hold_that_lets_the_wave_go_on(gcp):
    gcp.enrol(size=4)
    gcp.enrol("api")
    gcp.enrol("late", tags={"rollwright-wave": "2"})
    gcp.sandbox.break_image(gcp.publish("bad", channel=None))
    gcp.set_image("web", "bad")
    theirs = gcp.snapshot("web")

    gcp.roll()
    assert (gcp.plan()["action"], gcp.plan()["reason"]) == ("hold", "foreign-update")
    assert "stop-proactive-update web --zone us-central1-a" in gcp.plan()["detail"]
    assert (gcp.snapshot("web"), gcp.running("late")) == (theirs, ["web-2"] * 2)


def test_a_rollback_that_a_stalled_update_blocks_is_told_and_follows_the_remedy(gcp):
    gcp.enrol(size=4)
    gcp.roll()
    gcp.sandbox.break_image("web-2")
    restart(gcp)

    gcp.command(action="rollback", channel="web")
    gcp.settle()
    assert "stop-proactive-update" in next(each for each in gcp.notices() if each["kind"] == "held")["body"]

    gcp.patch("web", updatePolicy={"type": "OPPORTUNISTIC"})
    gcp.sandbox.advance(1200)
    assert gcp.running("web") == ["web-1"] * 4


def test_someones_slow_update_is_no_hold_while_it_moves(gcp):
    gcp.enrol(size=8)
    gcp.start_foreign_update("web")
    gcp.publish("web-2")

    for _ in range(10):
        gcp.sandbox.advance(240)
        assert (gcp.plan()["action"], gcp.plan()["reason"]) == ("wait", "foreign-update")


@pytest.mark.parametrize("machine", ["e2-medium", "t2a-standard-1"], ids=["sound", "unfit"])
def test_a_canary_with_the_same_image_blames_no_image(gcp, machine):
    gcp.without_steps()
    gcp.enrol(size=6)
    policy = gcp.snapshot("web")["updatePolicy"]
    gcp.publish("web-2")
    gcp.sandbox.advance(100)
    main = {"instanceTemplate": gcp.describe("web")["instanceTemplate"]}
    canary = {"instanceTemplate": gcp.new_template("web", machineType=machine), "targetSize": {"fixed": 1}}

    gcp.patch("web", versions=[main, canary | {"name": "canary"}])
    gcp.settle()

    assert (gcp.command(action="status")["quarantine"], len(gcp.describe("web")["versions"])) == ([], 2)
    if machine == "e2-medium":
        assert (gcp.running("web"), gcp.snapshot("web")["updatePolicy"]) == (["web-2"] * 6, policy)


def test_a_group_that_is_made_again_in_mid_update_starts_afresh(gcp):
    gcp.enrol(size=4)
    template = gcp.describe("web")["instanceTemplate"]
    gcp.publish("web-2")
    gcp.sandbox.advance(10)

    gcp.change("DELETE", gcp.paths["web"])
    gcp.group("web", "web-1", 4, template=template, updatePolicy={"maxSurge": {"fixed": 4}})
    policy = gcp.snapshot("web")["updatePolicy"]
    gcp.settle()

    assert (gcp.running("web"), gcp.snapshot("web")["updatePolicy"]) == (["web-2"] * 4, policy)
    assert "failed" not in [notice["kind"] for notice in gcp.notices()]
