"""The history's fields tell an auditor what happened, with no need to read its sentences."""

import json
from datetime import datetime, timedelta
from importlib import import_module

import pytest

from rollwright.model.events import DETAIL_LIMIT, Event
from rollwright.state import history
from tests.cli.running import document, run
from tests.fleets import HOUR, MINUTE, fleet, images, until

QUICK = "channels: {web: {waves: {1: {soak: 5m, steps: []}}}}"


def entries(user, *events):
    found = user.command(action="history", since="30d")["history"]
    return [entry for entry in found if entry["event"] in events]


def names(noted):
    return [image["name"] for image in noted]


def when(text):
    return datetime.fromisoformat(text)


def now(user):
    return user.sandbox.world.clock.now


def add_entries(user, count, detail=""):
    """All at one time, a minute ago."""
    store = import_module(f"rollwright.{user.cloud}.access").open_store("rollwright")
    time = now(user) - timedelta(minutes=1)
    history.append(store, [Event(f"e{n:05}", time, "made-up", detail) for n in range(count)], pytest.fail)
    return [f"e{n:05}" for n in range(count)]


def test_a_roll_and_a_rollback_have_their_images_and_when_every_instance_ran_them(user):
    fleet(user, QUICK, a=1)
    published = now(user)
    user.publish("v02")
    until(user, lambda: images(user, "a") == {"v02"}, 20)
    all_ran = now(user)
    user.sandbox.advance(20 * MINUTE)
    user.command(action="rollback", channel="web")
    user.sandbox.advance(15 * MINUTE)

    start, end, going_back, back = (e for e in entries(user, "roll", "roll-back", "finished") if e["group"])
    promoted = entries(user, "promoted")[-1]

    for entry in (start, end):
        assert (names(entry["previous"]), names(entry["target"])) == (["v01"], ["v02"])
        assert (entry["kind"], entry["reason"], entry["by"]) == ("roll", "outdated", "Rollwright")
        assert (entry["channel"], entry["wave"], when(entry["began"])) == ("web", 1, when(start["time"]))
    for entry in (going_back, back):
        assert (entry["previous"], entry["target"]) == (end["target"], end["previous"])
    assert [back["target"][0]["id"]] == user.command(action="plan")["groups"][0]["image_ids"]
    assert abs(when(end["target"][0]["published"]) - published) < timedelta(minutes=1)
    assert (
        all_ran - timedelta(seconds=21) <= when(end["all_ran"]) <= when(end["time"]) < when(promoted["time"])
    )
    assert promoted["target"] == end["target"]


def test_each_update_of_a_bad_image_has_an_end_and_the_quarantine_ends_its_expedite(user):
    fleet(user, a=1)
    user.sandbox.break_image(user.publish("v02"))
    document("expedite", "web", "--image", "v02", "--reason", "CVE-1", "--cloud", user.cloud)
    user.sandbox.advance(20 * MINUTE)

    starts, ends = entries(user, "roll", "roll-back"), entries(user, "finished", "abandoned")
    (failed,), (expedite,) = entries(user, "failed"), entries(user, "expedite")
    (ended,), (quarantined,) = entries(user, "expedite-ended"), entries(user, "quarantined")

    assert [each["began"] for each in starts] == [each["began"] for each in ends if each["group"]]
    assert (names(failed["previous"]), names(failed["target"]), failed["blame"]) == (
        ["v01"],
        ["v02"],
        "image",
    )
    assert (names(ends[-1]["previous"]), ends[-1]["undone"], starts[0]["expedited"]) == (["v01"], True, True)
    assert (names(quarantined["target"]), quarantined["by"]) == (["v02"], "Rollwright")
    assert (ended["ends"]["by"], ended["ends"]["why"]) == (expedite["by"], "CVE-1")


def test_the_end_of_a_pause_or_a_pin_repeats_who_made_it_and_why(user):
    fleet(user, a=1)
    for words in (("pause", "a", "--until", "10m"), ("pin", "a"), ("pause", "web")):
        run(*words, "--reason", f"Why {words[1]}.", "--cloud", user.cloud)
    user.sandbox.advance(20 * MINUTE)
    for words in (("unpin", "a"), ("resume", "web")):
        run(*words, "--reason", "Done", "--cloud", user.cloud)

    timed, pin, pause, expiry, unpin, resume = entries(user, "pause", "pin", "unpin", "resume")

    # The sandbox's Cloud Run takes a request with no ID token.
    assert pin["by"].startswith({"aws": "arn:aws:iam::", "gcp": "an unnamed caller"}[user.cloud])
    assert when(timed["until"]) - when(timed["time"]) == timedelta(minutes=10)
    assert (expiry["by"], expiry["name"], expiry["ends"]["until"]) == ("Rollwright", "a", timed["until"])
    assert (unpin["by"][:12], unpin["why"], names(unpin["target"])) == (pin["by"][:12], "Done", ["v01"])
    for start, end in ((timed, expiry), (pin, unpin), (pause, resume)):
        made = end["ends"]
        assert (when(made["since"]), made["by"]) == (when(start["time"]), start["by"])
        assert made["why"] == start["why"] == f"Why {start['name'] or 'web'}."


def test_a_freeze_is_still_known_after_it_has_left_the_policy(user):
    today = now(user).date()
    other = {"aws": "gcp", "gcp": "aws"}[user.cloud]
    dates = f"from: {today}, to: {today + timedelta(days=2)}"
    fleet(user, f"freezes: [{{{dates}, reason: year end, channels: web}}, {{{dates}, cloud: {other}}}]", a=1)

    user.sandbox.set_policy("max_parallel: 3")
    user.sandbox.advance(12 * MINUTE)

    added, removed = entries(user, "freeze", "unfreeze")
    freeze = removed["freeze"]
    assert (added["freeze"], when(removed["ends"]["since"])) == (freeze, when(added["time"]))
    assert (freeze["why"], list(freeze["channels"]), when(freeze["start"]).date()) == (
        "year end",
        ["web"],
        today,
    )
    assert when(freeze["end"]) - when(freeze["start"]) == timedelta(days=3)


def test_a_pause_by_tag_is_noted_once_and_so_is_its_end(user):
    fleet(user, a=1)

    for value in ("true", "false"):
        user.set_tags("a", {"rollwright-paused": value})
        user.sandbox.advance(15 * MINUTE)

    paused, resumed = entries(user, "tag-paused", "tag-resumed")
    assert (resumed["name"], when(resumed["ends"]["since"])) == ("a", when(paused["time"]))


@pytest.mark.parametrize("by", [{}, {"by": "rollwright"}])
def test_a_command_from_the_console_never_passes_for_rollwright_itself(aws_user, by):
    fleet(aws_user, a=1)

    aws_user.command(action="rollback", channel="web", image=aws_user.publish("v02"), id="r-1", **by)

    assert {each["by"] for each in entries(aws_user, "rollback", "quarantined")} == {
        "an unnamed caller (request r-1)"
    }


def test_since_shows_every_entry_and_says_when_it_does_not(user):
    fleet(user, a=1)
    user.sandbox.advance(HOUR)
    ids = add_entries(user, 600)
    here = "--cloud", user.cloud

    for since in ("30m", f"{now(user) - timedelta(minutes=30):%Y-%m-%d %H:%M} UTC"):
        whole = document("history", "--since", since, *here)
        assert ([entry["id"] for entry in whole["history"]], whole["notes"], whole["more"]) == (
            ids,
            [],
            False,
        )
    cut = document("history", "--since", "30m", "--limit", "3", *here)
    assert ([entry["id"] for entry in cut["history"]], cut["more"]) == (ids[:3], True)
    assert "leave out --limit" in cut["notes"][0]
    assert "is complete only from" in run("history", "--since", "2020-01-01", *here).stderr
    assert run("history", "--since", "1s", *here).stdout == "Nothing in that time.\n"


def test_a_function_answers_in_parts_that_fit_its_response(aws_user):
    fleet(aws_user, a=1)
    aws_user.sandbox.advance(HOUR)
    ids = add_entries(aws_user, 1500, "é" * DETAIL_LIMIT)

    answers = [aws_user.command(action="history", since="30m", channel="web")]
    while "next" in answers[-1]:
        answers.append(aws_user.command(**answers[-1]["next"]))
    latest = aws_user.command(action="history", limit=5000)

    assert [entry["id"] for answer in answers for entry in answer["history"]] == ids
    assert max(len(json.dumps(answer)) for answer in (*answers, latest)) < 6_000_000
    assert (len(answers), latest["history"][-1]["id"]) == (2, ids[-1])
    assert "give `since`" in latest["notes"][0]


def test_a_bad_since_is_refused_with_the_reason(aws_user):
    refusals = {
        "yesterday": "or a span such as 30d",
        "30": "Give a unit",
        "-3d": "is not a duration",
        "2027-02-30": "is not a date",
        "2027-01-01 10:00": "names no time zone",
        "2999-01-01": "in the future",
        " ": "is empty",
    }
    for since, words in refusals.items():
        said = run("history", f"--since={since}", "--cloud", "aws", code=2).stderr
        assert words in " ".join(said.split())
