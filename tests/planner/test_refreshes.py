"""Tag changes and launch drift, and the hold that follows a failed refresh."""

import pytest

from rollwright.model.groups import Instance
from rollwright.model.operations import Kind
from rollwright.model.phases import GroupState, UntilSettingsChange
from rollwright.model.records import Sighting, TagWatch
from rollwright.model.updates import Cause, Problem, UpdateState
from rollwright.planner.inventory import take_inventory
from rollwright.policy.aws import Refresh
from rollwright.policy.gcp import Amount, Mig
from rollwright.policy.model import OnDrift, OnTags
from tests.planner.table import (
    Planned,
    active,
    ago,
    done,
    group,
    image,
    moment,
    operation,
    quarantined,
    soaking,
    status,
    wave,
)

STALE = (Instance(image("v1"), stale=True),) * 2
TAGGED = {"tags": {"team": "new"}, "settings": {"on_tags": OnTags.REFRESH}}
DRIFTED = {"instances": STALE, "settings": {"on_drift": OnDrift.REFRESH}}


def fingerprint(listed):
    return take_inventory(*moment(listed), "seed").groups[listed.key].fingerprint


def changed(listed, minutes=1, others=(), **given):
    """The group's settings changed so long ago."""
    record = {"tags": TagWatch({"team": "old"}), "unapplied": Sighting(fingerprint(listed), ago(minutes))}
    given = {"published": "v1", "waves": {1: done("v1")}} | given
    return Planned(listed, *others, records={"a": record}, **given)


@pytest.mark.parametrize(
    ("listed", "given", "action", "reason"),
    [
        (group("a", **TAGGED), {}, "refresh", "tags-changed"),
        (group("a", **TAGGED), {"minutes": 0}, "wait", "settling"),
        (group("a", **TAGGED), {"lacks_tags": False}, "none", "up-to-date"),
        (group("a", **TAGGED | {"settings": {"on_tags": OnTags.RETAG}}), {}, "retag", "tags-changed"),
        (group("a", **DRIFTED), {}, "refresh", "launch-drift"),
        (group("a", **DRIFTED), {"published": "v1 v2"}, "roll", "outdated"),
        (group("a", **DRIFTED), {"quarantine": quarantined("v1")}, "hold", "quarantined"),
        (group("a", launches="v3", **DRIFTED), {}, "hold", "unproven-image"),
        (group("a", **DRIFTED), {"states": {"a": soaking(5, "v1")}}, "wait", "soaking"),
    ],
)
def test_a_change_reaches_the_instances_when_it_is_safe(listed, given, action, reason):
    assert changed(listed, **given).plan.decisions["a"][:2] == (action, reason)


@pytest.mark.parametrize(("minutes", "reason"), [(359, "image-coming"), (360, "launch-drift")])
def test_a_change_waits_six_hours_for_an_image_that_is_on_its_way(minutes, reason):
    given = {"published": "v1 v2", "states": {"first": soaking(1)}, "waves": {1: wave(), 2: done("v1")}}

    planned = changed(group("a", wave=2, **DRIFTED), minutes, [group("first", "v2")], **given)

    assert planned.reasons["a"] == reason


@pytest.mark.parametrize(
    ("edit", "lifted"),
    [
        ({"paused": True}, False),
        ({"wave": 2}, False),
        ({"stack_parameter": "Image"}, False),
        ({"refresh": Refresh(min_healthy=50)}, True),
        ({"mig": Mig(max_surge=Amount("3"))}, True),
    ],
)
def test_only_a_setting_that_bears_on_a_refresh_lifts_the_hold_after_one_failed(edit, lifted):
    hold = UntilSettingsChange("refresh-failed", "It failed.", fingerprint(group("a", **DRIFTED)))
    edited = group("a", instances=STALE, settings=DRIFTED["settings"] | edit)

    assert (changed(edited, states={"a": GroupState(hold=hold)}).state("a").hold is None) is lifted


def test_a_new_setting_leaves_stored_fingerprints_as_they_are():
    class LaterRefresh(Refresh, frozen=True):
        steps: int | None = None

    later = group("a", settings={"refresh": LaterRefresh(min_healthy=50)})

    assert fingerprint(later) == fingerprint(group("a", settings={"refresh": Refresh(min_healthy=50)}))


def test_a_failed_refresh_from_format_1_which_has_no_fingerprint_is_not_run_again():
    stopped = status(UpdateState.ENDED, problems=(Problem(Cause.STOPPED_BY_OTHER, "Someone stopped it."),))
    state = active(of=operation(Kind.REFRESH, "v1", "v1"))

    planned = changed(group("a", **DRIFTED), states={"a": state}, statuses={"a": stopped})

    assert planned.reasons == {"a": "refresh-failed"}
