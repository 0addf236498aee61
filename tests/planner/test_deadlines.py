"""What people are told before a group misses `max_instance_age` or `patch_within`, and after."""

import pytest

from rollwright.model.ages import Told
from rollwright.model.control import Pause
from rollwright.model.evidence import CalendarState, NoTime, ReadFailed
from rollwright.model.operations import Kind
from rollwright.model.phases import GroupState, Stall, UntilSettingsChange
from tests.planner.ageing import aged, days, freeze, launched, limited, window
from tests.planner.table import Planned, active, ago, done, group, operation, quarantined, wave

AGE, PATCH = "max_instance_age", "patch_within"
PAUSED = {"pauses": {"a": Pause(days(-20), "ann", "an incident")}}
RENEWING = {"states": {"a": active(of=operation(Kind.REFRESH, to="v1", launched_before=days(-28)))}}
UNREADABLE = {"unreachable": True, "scopes": ["east"], "outages": {"east": Stall(days(-9), told=True)}}


def about_deadlines(planned):
    return [notice for notice in planned.control.outbox if notice.about.limit]


def kinds(planned):
    return [notice.kind for notice in about_deadlines(planned)]


def told(kind, in_days, limit=AGE):
    return {"states": {"a": GroupState(told_of_deadlines={limit: Told(kind, days(in_days))})}}


@pytest.mark.parametrize("age", [3, 27.01, 28.6, 29.9])
def test_a_group_that_is_renewed_in_time_is_no_news(age):
    assert kinds(aged(age)) == []


@pytest.mark.parametrize(
    ("age", "given", "cause"),
    [
        (27.1, PAUSED, "an incident"),
        (27.1, {"policy": freeze(-40, 40)}, "The group is frozen"),
        (
            27.1,
            {"states": {"a": GroupState(hold=UntilSettingsChange("refresh-failed", "No way."))}},
            "No way.",
        ),
        (27.1, UNREADABLE, "east cannot be read"),
        (28.6, {"quarantine": quarantined("v1")}, "quarantined"),
        (
            28.6,
            {"policy": "freezes: [{calendar: c, cloud: aws}]", "calendar": CalendarState(False)},
            "frozen",
        ),
        # The last window has been missed, or is about to be.
        (26, {"policy": window("Sat 02:00-06:00")}, "does not open in time"),
        (25, {"policy": window("Mon 20:00-22:00")} | PAUSED, "an incident"),
    ],
)
def test_people_are_warned_days_ahead_of_what_will_make_a_group_miss_its_age_limit(age, given, cause):
    (notice,) = about_deadlines(aged(age, **given))

    assert (notice.kind, notice.about.limit, notice.about.groups) == ("deadline", AGE, ("a",))
    assert cause in notice.body


@pytest.mark.parametrize(
    ("age", "given"),
    [
        (26.9, PAUSED),
        (27.1, {"pauses": {"a": Pause(days(-20), "ann", until=days(1))}}),
        (27.1, {"policy": freeze(-5, 1)}),
        (29.9, RENEWING),
    ],
)
def test_nobody_is_warned_too_soon_or_of_what_will_pass_in_time(age, given):
    assert kinds(aged(age, **given)) == []


def test_an_update_that_is_still_under_way_brings_a_warning_in_the_last_hour():
    assert kinds(aged(30 - 0.9 / 24, **RENEWING)) == ["deadline"]


@pytest.mark.parametrize(("age", "kind"), [(27.1, "deadline"), (30.1, "overdue")])
def test_people_hear_of_a_spared_instance(age, kind):
    (notice,) = about_deadlines(aged(3, spared=[age]))

    assert (notice.kind, "protected or on standby" in notice.body) == (kind, True)


def test_overdue_says_what_holds_the_group():
    (notice,) = about_deadlines(aged(31, **PAUSED, **told("deadline", -1)))

    assert (notice.kind, "an incident" in notice.body) == ("overdue", True)


def test_a_forgotten_pause_is_in_the_daily_reminder_once_a_deadline_is_at_stake():
    assert "reminder" in aged(28, remind_from=days(-1), **PAUSED, **told("deadline", 2)).notices
    assert "reminder" not in aged(20, remind_from=days(-1), **PAUSED).notices


@pytest.mark.parametrize(
    "given",
    [
        UNREADABLE,
        *({"ages": {"a": answer}} for answer in (ReadFailed("Throttled", transient=True), NoTime())),
    ],
)
def test_a_group_that_cannot_be_read_gets_a_warning_and_is_never_said_to_be_overdue(given):
    assert kinds(aged(31, **PAUSED, **given)) == ["deadline"]
    assert kinds(aged(31, **PAUSED, **given, **told("deadline", -1))) == []


@pytest.mark.parametrize("given", [PAUSED, RENEWING])
def test_nobody_hears_of_an_instance_that_has_gone_since_it_was_remembered(given):
    assert kinds(aged(31, ages={"a": launched(2)}, **given)) == []


@pytest.mark.parametrize(
    ("age", "earlier", "expected"),
    [
        (28, told("deadline", 2), []),
        # Its oldest instance has gone, and the next is a day or a week younger.
        (28, told("deadline", 1), []),
        (28, told("deadline", -5), ["deadline"]),
        (28, told("overdue", -5), ["deadline"]),
        (31, told("overdue", -1), []),
        (31, told("overdue", -20), []),
    ],
)
def test_a_deadline_gets_one_warning_and_one_overdue_notice(age, earlier, expected):
    assert kinds(aged(age, **PAUSED, **earlier)) == expected


def test_a_notice_is_forgotten_once_the_group_is_young_again():
    assert aged(1, **told("overdue", -1)).state("a") == GroupState()


def test_groups_share_one_notice_and_each_has_its_entry_in_the_history():
    planned = aged(28, groups=[limited(name, {"paused": True}) for name in "abc"])

    (notice,) = about_deadlines(planned)
    assert (notice.about.groups, planned.events) == (("a", "b", "c"), ["tag-paused"] * 3 + ["deadline"] * 3)


@pytest.mark.parametrize(
    ("age", "hours", "expected"),
    [(28, 5, []), (28, 6, ["deadline"]), (29.5, 0.1, ["deadline"]), (31, 5, []), (31, 6, ["overdue"])],
)
def test_notices_of_one_kind_are_six_hours_apart_unless_a_warning_is_urgent(age, hours, expected):
    last = {f"{kind} {AGE}": ago(60 * hours) for kind in ("deadline", "overdue")}

    assert kinds(aged(age, deadline_notices=last, **PAUSED)) == expected


def unpatched(hours_left, approval=True, **given):
    """v2 was published eight days ago."""
    within = 8 * 24 + hours_left
    policy = f"channels: {{web: {{patch_within: {within}h, waves: {{1: {{approval: {approval}}}}}}}}}"
    return Planned(group("a"), **{"policy": policy, "waves": {1: wave(started=False)}} | given)


@pytest.mark.parametrize(("hours_left", "expected"), [(70, []), (60, ["deadline"]), (-1, ["overdue"])])
def test_people_hear_of_what_holds_an_image_back_in_the_last_quarter_of_patch_within(hours_left, expected):
    notices = about_deadlines(unpatched(hours_left))

    assert [notice.kind for notice in notices] == expected
    assert all(notice.about.limit == PATCH and "needs approval" in notice.body for notice in notices)


def test_a_newer_image_does_not_put_off_the_deadline_of_one_that_is_missing():
    assert kinds(unpatched(-1, published="v1 v2 v9", waves={1: wave("v9", started=False)})) == ["overdue"]


def test_a_quarantined_image_has_no_deadline():
    assert kinds(unpatched(-1, quarantine=quarantined("v2"), waves={1: done("v1")})) == []


def test_a_roll_that_is_under_way_is_no_news_until_the_last_hour():
    assert (kinds(unpatched(2, approval=False)), kinds(unpatched(1, approval=False))) == ([], ["deadline"])


def test_what_people_know_of_a_missing_image_outlasts_a_catalogue_that_cannot_be_read():
    earlier = told("overdue", -1, PATCH)

    planned = unpatched(-24, catalogue_problem="Throttled", **earlier)

    assert planned.state("a").told_of_deadlines == earlier["states"]["a"].told_of_deadlines


def test_a_warning_names_what_holds_the_renewal_although_a_roll_waits_for_something_else():
    waiting = {"waves": {1: wave(started=False)}, "policy": "channels: {web: {waves: {1: {approval: true}}}}"}

    planned = aged(29, groups=[limited(reversible=False)], published="v1 v2", **waiting)

    (notice,) = about_deadlines(planned)
    assert (planned.reasons, "v1 is gone" in notice.body) == ({"a": "needs-approval"}, True)
