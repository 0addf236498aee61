"""Whichever write a function dies at or fails to make, the group ends as it would have without that.

By default some scenarios are disturbed, at each write to Compute Engine. With ALL_CRASHES=1 all of them
are, at every write and in every way, which takes a quarter of an hour.
"""

import os
import re
from collections import Counter
from itertools import product

import pytest

from rollwright.sandbox.gcp import instances
from tests.deadlines.ageing import skip
from tests.fleets import HOUR
from tests.gcp.crashes import MISHAPS, Wire
from tests.gcp.project import WEB, Project

PROACTIVE = {"updatePolicy": {"type": "PROACTIVE"}}
SCENARIOS = {}
ALL = bool(os.environ.get("ALL_CRASHES"))
SAMPLE = (
    *("good_image-blind", "good_image-regional", "bad_image-balanced", "bad_image-family-stateful"),
    *("failed_soak-staged", "retag-proactive", "failed_refresh", "opt_out-bad-proactive", "pin"),
    "renewal-proactive",
)


def scenario(*cases):
    """The function prepares a group, yields, and then causes the work that is disturbed."""

    def register(story):
        for case in cases or [{}]:
            name = "-".join([story.__name__, *("proactive" if k == "updatePolicy" else k for k in case)])
            SCENARIOS[name] = story, case
        return story

    return register


def enrol(gcp, *, balanced=False, blind=False, staged=False, mixed=False, family=False, tags=None, **shape):
    size = 3 if shape.get("regional") else 2
    gcp.enrol("web", size, tags, "family/web" if family else "web-1", not (balanced or blind), **shape)
    if balanced:
        gcp.balance("web")
    if staged or mixed:
        gcp.patch("web", instanceTemplate=gcp.template("edit", "web-1", labels=WEB, machineType="e2-medium"))
    if mixed:
        gcp.resize("web", 3)
    gcp.sandbox.advance(360)


SHAPES = [
    {},
    PROACTIVE,
    *({name: True} for name in ("balanced", "staged", "mixed", "family", "stateful", "regional")),
    {"family": True} | PROACTIVE,
    {"family": True, "stateful": True},
]


@scenario(*SHAPES, {"blind": True})
def good_image(gcp, **shape):
    enrol(gcp, **shape)
    yield
    gcp.publish("web-2")


@scenario(*SHAPES)
def bad_image(gcp, **shape):
    enrol(gcp, **shape)
    yield
    gcp.sandbox.break_image(gcp.publish("web-2"))


@scenario({}, PROACTIVE, {"staged": True}, {"family": True}, {"balanced": True})
def failed_soak(gcp, **shape):
    gcp.sandbox.set_policy("channels: {web: {waves: {1: {soak: 40m}}}}")
    enrol(gcp, **shape)
    gcp.publish("web-2")
    gcp.sandbox.advance(1320 if shape.get("balanced") else 360)
    yield
    gcp.sandbox.break_image("web-2")


@scenario({}, PROACTIVE)
def retag(gcp, **shape):
    enrol(gcp, **shape)
    yield
    gcp.tune(on_tags="retag", mig={"labels": {"team": "api"}})


@scenario({}, PROACTIVE, {"blind": True})
def refresh(gcp, **shape):
    enrol(gcp, **shape)
    yield
    gcp.tune(on_tags="refresh", mig={"labels": {"team": "api"}})


@scenario()
def failed_refresh(gcp):
    drift = {"rollwright-on-drift": "refresh"}
    gcp.group("web", "web-1", 2, drift, signal=True)
    gcp.sandbox.break_image(gcp.publish("bad", channel=None))
    gcp.sandbox.advance(360)
    yield
    gcp.patch("web", instanceTemplate=gcp.template("edit", "bad", labels=drift))


@scenario({}, PROACTIVE, {"stateful": True}, {"staged": True}, {"bad": True}, {"bad": True} | PROACTIVE)
def renewal(gcp, bad=False, **shape):
    enrol(gcp, **shape)
    skip(gcp, 23 * HOUR)
    gcp.resize("web", 3)
    gcp.sandbox.advance(360)
    yield
    if bad:
        gcp.sandbox.break_image("web-1", until_seconds=600)
    gcp.tune(max_instance_age="1d")


@scenario({}, {"blind": True}, {"bad": True}, {"bad": True} | PROACTIVE)
def opt_out(gcp, blind=False, bad=False, **shape):
    gcp.tune(channel="web")
    gcp.group("web", "web-1", 2, signal=not blind, **shape)
    gcp.sandbox.advance(360)
    yield
    gcp.publish("web-2")
    if bad:
        gcp.sandbox.break_image("web-2")
    while not gcp.updates("web"):
        gcp.sandbox.advance(20)
    gcp.sandbox.set_policy("")


@scenario({}, {"empty": True})
def pin(gcp, empty=False):
    gcp.enrol("other", 1)
    gcp.group("web", "family/web", 0 if empty else 2, signal=True)
    gcp.sandbox.advance(360)
    yield
    gcp.tune(channel="web", mig={"labels": {"team": "api"}})


def is_at_rest(group):
    """One that has opted out is listed until its soak ends, and writes nothing meanwhile."""
    return group["action"] in ("none", "hold") and "opted out" not in group["detail"]


def trial(sandbox, monkeypatch, name, mishap="", at=-1):
    """Returns the writes that the function tried, and how things ended."""
    sandbox.reset()
    sandbox.set_policy(Project.QUICK)
    gcp, wire, made = Project(sandbox), Wire(sandbox), Counter()
    create = instances.create

    def counting(engine, group, vm):
        create(engine, group, vm)
        made[vm.image.name] += vm.image.name not in sandbox.world.breakages.images

    with monkeypatch.context() as patch:
        wire.install(patch)
        gcp.publish("web-1")
        story, shape = SCENARIOS[name]
        steps = story(gcp, **shape)
        next(steps)
        vms, wire.writes, wire.mishap, wire.at = gcp.instance_ids("web"), [], mishap, at
        patch.setattr(instances, "create", counting)
        next(steps, None)
        for _ in range(15):
            count = len(wire.writes)
            sandbox.advance(600)
            if len(wire.writes) == count and all(map(is_at_rest, gcp.command(action="plan")["groups"])):
                break
        ending = {
            "running": gcp.running("web"),
            "kept": len(vms & gcp.instance_ids("web")),
            "made": +made,
            "vm templates": sorted(vm["version"]["instanceTemplate"] for vm in gcp.members("web")),
            "labels": gcp.instance_tags("web"),
            "group": gcp.snapshot("web"),
            "stable": gcp.describe("web")["status"]["isStable"],
            "templates": gcp.templates(),
            "published": gcp.published(),
            "reasons": [group["reason"] for group in gcp.command(action="plan")["groups"]],
            "notices": sorted({notice["title"] for notice in gcp.notices()}),
        }
    return wire.writes, {key: re.sub(r"-rw-\w+", "-rw", str(value)) for key, value in ending.items()}


@pytest.mark.parametrize("name", SCENARIOS if ALL else SAMPLE)
def test_a_mishap_at_any_write_changes_nothing_in_the_end(sandbox, monkeypatch, name):
    writes, expected = trial(sandbox, monkeypatch, name)
    diverged = {}

    places = [at for at, write in enumerate(writes) if ALL or "/compute/" in write]
    for at, mishap in product(places, MISHAPS if ALL else ("dies after", "refused")):
        ending = trial(sandbox, monkeypatch, name, mishap, at)[1]
        if ending != expected:
            diverged[at, writes[at], mishap] = dict(ending.items() - expected.items())

    assert places
    assert diverged == {}


@pytest.mark.parametrize("hand", ["template", "restart"])
def test_settings_go_back_if_someone_changes_the_group_after_a_crash(gcp, monkeypatch, hand):
    gcp.without_steps()
    wire = Wire(gcp.sandbox)
    wire.install(monkeypatch)
    enrol(gcp, balanced=True)
    policy = gcp.snapshot("web")["updatePolicy"]
    wire.writes, wire.mishap, wire.at = [], "dies after", 5
    gcp.publish("web-2")
    gcp.sandbox.advance(60)
    assert wire.writes[5].startswith("PATCH")

    if hand == "template":
        gcp.patch("web", instanceTemplate=gcp.new_template("web", machineType="e2-medium"))
    else:
        gcp.patch(
            "web", versions=[{"instanceTemplate": gcp.describe("web")["instanceTemplate"], "name": "x"}]
        )
    gcp.sandbox.advance(3600)

    assert (gcp.running("web"), gcp.snapshot("web")["updatePolicy"]) == (["web-2"] * 2, policy)
