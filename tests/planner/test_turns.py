"""Whose turn it is: releases, canaries, slots and the gates of a wave."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from rollwright.model.evidence import ReadFailed
from rollwright.model.phases import AvoidReleases, GroupState, Stall
from rollwright.model.reasons import Blocker, Reason
from tests.planner.table import Planned, active, ago, done, group, health, quarantined, soaked, soaking, wave

PROVEN = {"states": {"canary": soaked()}, "waves": {1: wave(canary="canary", proven=True)}}
CANARY = group("canary", "v2", size=1)
APPROVAL = "channels: {web: {waves: {2: {approval: true}}}}"
CLOSED = "channels: {web: {waves: {1: {window: '01:00-02:00 UTC'}}}}"


@pytest.mark.parametrize(
    ("groups", "canary"),
    [
        pytest.param([group("a", size=3), group("b", size=1)], "b", id="the smallest"),
        pytest.param([group("a", size=0), group("b", size=9)], "b", id="one with instances"),
        pytest.param([group("a", size=1, has_signal=False), group("b", size=3)], "b", id="one with a signal"),
        pytest.param(
            [group("a", size=1, reversible=False), group("b", size=3)], "b", id="one with a way back"
        ),
        pytest.param([group("a", size=1, settings={"paused": True}), group("b")], "b", id="not a paused one"),
        pytest.param([group("a", wave=2, size=1), group("b", size=3)], "b", id="in the first wave"),
    ],
)
def test_the_best_canary_goes_alone(groups, canary):
    planned = Planned(*groups)

    assert (planned.started, planned.wave(1).canary, planned.notices) == ({canary: "v2"}, canary, ["started"])


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"healths": {"a": health(well=1, failing=1)}}, "unhealthy"),
        ({"healths": {"a": health(well=1, alarms=("5xx",))}}, "alarm"),
        ({"healths": {"a": ReadFailed("Access denied")}}, "error"),
        ({"preflights": {"a": Blocker(Reason.DOES_NOT_FIT, "")}}, "does-not-fit"),
        ({"preflights": {"a": Blocker(Reason.FOREIGN_UPDATE, "", ago(1))}}, "foreign-update"),
    ],
)
def test_a_canary_that_cannot_start_gives_way_and_no_image_is_blamed(given, reason):
    planned = Planned(group("a", size=1), group("b", size=3), **given)

    assert (planned.reasons["a"], planned.started, planned.control.quarantine) == (reason, {"b": "v2"}, {})


@pytest.mark.parametrize(
    ("groups", "given", "reasons"),
    [
        pytest.param(
            [CANARY, group("b"), group("late", wave=2)],
            {"states": {"canary": soaking(5)}, "waves": {1: wave(canary="canary")}},
            {"canary": "soaking", "b": "canary-first", "late": "earlier-wave"},
            id="the others wait for the canary's soak",
        ),
        pytest.param(
            [CANARY, group("b"), group("c"), group("d")],
            PROVEN | {"policy": "max_parallel: 2"},
            {"canary": "up-to-date", "b": "outdated", "c": "outdated", "d": "no-slot"},
            id="then they keep within max_parallel",
        ),
        pytest.param(
            [CANARY, group("b"), group("c")],
            PROVEN | {"policy": "max_parallel: 1", "states": {"canary": soaked(), "b": active()}},
            {"canary": "up-to-date", "b": "in-progress", "c": "no-slot"},
            id="an update under way takes a slot",
        ),
        pytest.param(
            [CANARY, group("empty", size=0)],
            PROVEN,
            {"canary": "up-to-date", "empty": "outdated"},
            id="an empty group follows the proof",
        ),
        pytest.param(
            [group("empty", size=0), group("late", wave=2)],
            {},
            {"empty": "no-proof", "late": "earlier-wave"},
            id="and gives none",
        ),
        pytest.param(
            [group("early", "v2", size=3), group("b")],
            {},
            {"early": "up-to-date", "b": "canary-first"},
            id="a group that runs the image already soaks as the canary",
        ),
        pytest.param(
            [group("a", "v2"), group("b", wave=2)],
            {"policy": APPROVAL, "waves": {1: done()}},
            {"a": "up-to-date", "b": "needs-approval"},
            id="a wave waits for approval",
        ),
        pytest.param(
            [group("a", "v3"), group("b", "v2", wave=2)],
            {
                "policy": APPROVAL,
                "published": "v2 v3",
                "waves": {1: done("v3"), 2: replace(done(), approved=True)},
            },
            {"a": "up-to-date", "b": "needs-approval"},
            id="an approval holds for one image",
        ),
        pytest.param([group("a")], {"policy": CLOSED}, {"a": "outside-window"}, id="a window is closed"),
        pytest.param(
            [group("a")],
            {"policy": "channels: {web: {min_age: 204h}}"},
            {"a": "up-to-date"},
            id="the image is too young",
        ),
        pytest.param([group("a", "v3")], {}, {"a": "ahead"}, id="a newer image is left alone"),
        pytest.param(
            [group("a")],
            {"published": "v1 v2 v3", "quarantine": quarantined("v3")},
            {"a": "quarantined"},
            id="a failure sends no group to an image that was skipped",
        ),
        pytest.param(
            [group("a", "v1")],
            {"ran": {"a": "v2"}, "waves": {1: done()}},
            {"a": "contested"},
            id="an older image that someone put back stays",
        ),
        pytest.param(
            [group("a", "v1")],
            {"ran": {"a": "v2"}, "waves": {1: done()}, "states": {"a": GroupState(may_replace=("v1",))}},
            {"a": "outdated"},
            id="until retry",
        ),
        pytest.param(
            [group("a", settings={"problem": "A tag cannot be read."})], {}, {"a": "bad-tag"}, id="a bad tag"
        ),
    ],
)
def test_each_group_gets_its_reason(groups, given, reasons):
    assert Planned(*groups, **given).reasons == reasons


@pytest.mark.parametrize(
    ("groups", "given", "started"),
    [
        pytest.param(
            [group("a", "v3"), group("b", "v2", wave=2), group("new", wave=2)],
            {
                "published": "v1 v2 v3",
                "states": {"a": soaking(1, "v3")},
                "waves": {1: wave("v3", promoted=("v2",)), 2: done()},
            },
            {"new": "v2"},
            id="a new group takes its wave's image, not the newest",
        ),
        pytest.param(
            [CANARY, group("b")],
            PROVEN | {"published": "v1 v2 v3"},
            {"b": "v2"},
            id="a wave finishes the image that it has put work into",
        ),
        pytest.param(
            [group("x86", "v2"), group("arm", "arm1", wave=2)],
            {"published": "v2 arm1 arm2", "waves": {1: done()}},
            {"arm": "arm2"},
            id="a wave with no group of the architecture is skipped",
        ),
        pytest.param(
            [group("a")],
            {
                "published": "v1 v2 v3",
                "quarantine": quarantined("v2"),
                "states": {
                    "a": GroupState(
                        hold=AvoidReleases("image-failed", "", ("v2",), {"x86_64": ago(8 * 1440)})
                    )
                },
            },
            {"a": "v3"},
            id="a good image follows a bad one with no command",
        ),
        pytest.param(
            [group("a", "v2"), group("b", "v2", wave=2)],
            {"pins": {"channel:web": {"x86_64": "v1"}}, "waves": {1: done(), 2: done()}},
            {"a": "v1"},
            id="a channel's pin goes back through the waves",
        ),
    ],
)
def test_the_right_image_starts(groups, given, started):
    assert Planned(*groups, **given).started == started


@pytest.mark.parametrize(
    ("blocker", "action"),
    [
        (Blocker(Reason.SUSPENDED, ""), "hold"),
        (Blocker(Reason.FOREIGN_UPDATE, "", ago(59)), "wait"),
        (Blocker(Reason.FOREIGN_UPDATE, "", ago(60)), "hold"),
        (Blocker(Reason.FOREIGN_UPDATE, "", ago(14), timedelta(minutes=5)), "wait"),
        (Blocker(Reason.FOREIGN_UPDATE, "", ago(15), timedelta(minutes=5)), "hold"),
    ],
)
def test_a_wave_waits_for_a_blocked_group_for_a_while_and_then_goes_on(blocker, action):
    planned = Planned(CANARY, group("b", blocker=blocker), group("late", wave=2), **PROVEN)

    assert planned.plan.decisions["b"].action == action
    assert planned.started == ({"late": "v2"} if action == "hold" else {})


def test_a_wave_that_cannot_prove_says_so_once():
    first = Planned(group("empty", size=0))
    second = Planned(group("empty", size=0), waves={1: first.wave(1)})

    assert (first.wave(1).stage, first.notices, second.notices) == ("blocked", ["blocked"], [])


def test_an_approval_is_asked_for_once_and_names_its_image():
    groups = group("a", "v2"), group("b", wave=2)
    first = Planned(*groups, policy=APPROVAL, waves={1: done()})
    second = Planned(*groups, policy=APPROVAL, waves={1: done(), 2: first.wave(2)})

    (asked,) = first.control.outbox
    assert (asked.commands, second.notices) == (
        ("rollwright approve web --wave 2 --image v2 --cloud aws",),
        [],
    )


@pytest.mark.parametrize(
    ("minutes", "told", "notices"), [(359, False, []), (360, False, ["held"]), (900, True, [])]
)
def test_a_group_that_is_held_for_six_hours_is_reported_once(minutes, told, notices):
    typo = group("typo", "v2", settings={"problem": "'first' is not a wave"})
    state = GroupState(stall=Stall(ago(minutes), told))

    assert Planned(typo, states={"typo": state}, waves={1: done()}).notices == notices
