"""Which image a rollback leaves, and what people hear when a group cannot leave it."""

import pytest

from rollwright.errors import RollwrightError
from tests.fleets import (
    HOUR,
    MINUTE,
    fleet,
    images,
    notices,
    reasons,
    rolled,
    settle,
    until,
)


def quarantined(user):
    return {entry["name"] for entry in user.command(action="status")["quarantine"]}


def test_a_channels_rollback_passes_over_an_image_that_someone_gave_one_group(user):
    rolled(user, "v02")
    user.set_image("b", user.publish("by-hand", None))
    user.sandbox.advance(HOUR)

    user.command(action="rollback", channel="web")
    settle(user)

    assert (images(user, "a"), images(user, "b")) == ({"v01"}, {"by-hand"})


def test_a_groups_rollback_leaves_the_others_and_a_newer_image_goes_ahead(user):
    rolled(user, "v02")

    user.command(action="rollback", group="b")
    user.sandbox.advance(HOUR)
    assert (images(user, "a"), images(user, "b")) == ({"v02"}, {"v01"})

    user.publish("v03")
    settle(user)
    assert images(user, "a", "b") == {"v03"}


def test_a_rollback_does_not_undo_a_pin_to_an_older_image_unless_it_is_named(user):
    fleet(user, a=1)
    user.publish("v02")
    settle(user)
    user.command(action="pin", channel="web", image="v01")
    settle(user)

    with pytest.raises(RollwrightError, match=r"already rolled back.*--image v01"):
        user.command(action="rollback", channel="web")

    assert (images(user, "a"), quarantined(user)) == ({"v01"}, set())
    user.command(action="rollback", channel="web", image="v01")
    settle(user)
    assert images(user, "a") == {"v02"}


def test_a_rollback_that_cannot_move_a_group_says_so_and_people_are_told_at_once(user):
    fleet(user, a=1)
    user.publish("v02")
    settle(user)
    user.delete("v01")

    answer = user.command(action="rollback", channel="web")
    user.sandbox.advance(HOUR)

    assert (answer["failed"], "not going back: 1" in answer["message"]) == (True, True)
    assert (reasons(user), len(notices(user, "held"))) == ({"a": "no-way-back"}, 1)


def test_a_canary_that_was_scaled_to_zero_goes_back_when_the_next_one_fails(user):
    fleet(user, a=(1, 1), b=(1, 3))
    user.sandbox.break_image(user.publish("v02"), after_seconds=10 * MINUTE)
    until(user, lambda: reasons(user)["a"] == "soaking")

    user.resize("a", 0)
    settle(user)

    assert (user.launches("a"), images(user, "b"), quarantined(user)) == ("v01", {"v01"}, {"v02"})


def test_people_hear_once_of_a_group_that_someone_gives_a_quarantined_image(user):
    fleet(user, a=1, b=2)
    user.sandbox.break_image(user.publish("v02"))
    settle(user)

    user.set_image("b", "v02")
    user.sandbox.advance(HOUR)

    [_, notice] = notices(user, "failed")
    assert "b now launches v02, which is quarantined" in notice["message"]
    assert "rollwright rollback b" in notice["message"]
