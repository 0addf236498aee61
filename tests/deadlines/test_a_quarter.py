"""90 days with weekly images, a freeze, a bad image and a forgotten pause. The truth is the sandbox's."""

from datetime import timedelta

import pytest

from tests.deadlines.ageing import DAY, launches, now, skip
from tests.fleets import HOUR, MINUTE, fleet, notices, quarantined
from tests.report.reporting import groups, report

LIMITS = {"canary": 10, "api": 10, "forgotten": 10, "still": 30}
POLICY = """
channels: {web: {waves: {1: {soak: 1m, steps: []}, 2: {soak: 1m, steps: []}}}}
freezes: [{from: %s, to: %s}]
groups:
  - {match: '*', max_instance_age: 10d, refresh: {warmup: 30s}}
  - {match: still, max_instance_age: 30d}
"""
FREEZE, BAD_IMAGE, PAUSE = (20, 33), 49, 65
STEP = 6 * HOUR


def work_until_idle(user):
    """Every function runs, for as long as instances are being replaced."""
    while True:
        before = len(user.command(action="history", limit=1000)["history"])
        user.sandbox.advance(15 * MINUTE)
        if len(user.command(action="history", limit=1000)["history"]) == before:
            return


def past_their_limit(user, name):
    """When each such instance passed it."""
    dues = (launched + timedelta(days=LIMITS[name]) for launched in launches(user, name).values())
    return [due for due in dues if due <= now(user)]


def assert_the_report_agrees(user):
    found = report(user)
    for name, group in groups(found).items():
        born, past = launches(user, name).values(), len(past_their_limit(user, name))
        assert (group["instances"]["total"], group["instances"]["past"]) == (len(born), past)
        assert group["oldest_instance_seconds"] == pytest.approx(
            (now(user) - min(born)).total_seconds(), abs=2
        )
        assert {group["image"]} == set(user.running(name))
    total = sum(len(launches(user, name)) for name in LIMITS)
    share = 1 - sum(len(past_their_limit(user, name)) for name in LIMITS) / total
    assert found["summary"]["share_within"] == pytest.approx(share)
    return share


def test_no_instance_passes_its_limit_unannounced_and_the_report_agrees_with_the_instances(user):
    began = now(user)
    days = tuple((began + timedelta(days=day)).date() for day in FREEZE)
    fleet(user, POLICY % days, canary=(1, 1), api=(2, 3), forgotten=2)
    user.group("still", "v01", 2, signal=True)
    warned, missed, shares, heard, updates = {name: [] for name in LIMITS}, set(), {}, 0, 0

    for day in range(1, 91):
        for _ in range(DAY // STEP):
            skip(user, STEP - (now(user) - began).total_seconds() % STEP)
            if updates != (updates := sum(map(user.updates, LIMITS))):
                work_until_idle(user)
            for notice in notices(user, "deadline")[heard:]:
                heard += 1
                for name in (name for name in LIMITS if f"{name}: " in notice["message"]):
                    warned[name].append(now(user))
            for name in LIMITS:
                for due in past_their_limit(user, name):
                    missed.add(name)
                    assert any(due - timedelta(days=LIMITS[name]) < time < due for time in warned[name])
        if day % 7 == 0:
            image = user.publish(f"v{day // 7 + 1:02}")
            if day == BAD_IMAGE:
                user.sandbox.break_image(image)
        if day == PAUSE:
            user.command(action="pause", group="forgotten", by="database-team", reason="A migration")
        if day in (19, 32, 55, 90):
            shares[day] = assert_the_report_agrees(user)

    assert (missed, warned["still"], quarantined(user)) == ({"canary", "api", "forgotten"}, [], ["v08"])
    # Only the freeze and the pause leave instances too old. After the bad image, renewals keep the limit.
    assert shares == {19: 1, 32: 2 / 8, 55: 1, 90: 6 / 8}
    overdue = {miss["name"]: miss["open"] for miss in report(user, "--since", "91d")["missed"][::-1]}
    assert overdue == {"canary": False, "api": False, "forgotten": True}
