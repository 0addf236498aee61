"""A quick set of random histories. scripts/simulate.py plays more."""

import pytest

from tests.simulation.ageing import FIRST_WITH_DEADLINES
from tests.simulation.histories import failure_of, shrunk


def test_a_finished_rollout_is_not_announced_again_while_its_group_is_unreachable():
    assert failure_of(20128)[1] is None


def test_one_failure_condemns_no_image_because_an_update_seems_to_be_in_the_way_back():
    assert failure_of(70335, emergencies=0)[1] is None


@pytest.mark.parametrize(
    "seeds",
    [
        *(range(first, first + 40) for first in range(0, 160, 40)),
        [FIRST_WITH_DEADLINES + number for number in (*range(8), 313, 334, 380, 616)],
    ],
)
def test_the_promises_hold_and_the_fleet_settles(seeds):
    for seed in seeds:
        if failure_of(seed)[1]:
            history, error = shrunk(seed)
            pytest.fail("\n".join([f"With the seed {seed}: {error!r}", *history.oracle.trace[-200:]]))


def test_a_seed_repeats_its_history():
    one, other = (failure_of(7)[0].oracle.trace for _ in range(2))

    assert one == other
    assert len(one) > 50


def test_a_group_that_has_just_gone_back_starts_on_no_image_that_has_failed_in_the_same_pass():
    assert failure_of(3010)[1] is None


def test_a_group_that_is_back_from_a_bad_image_takes_no_slot_ahead_of_another_channel():
    assert failure_of(6208)[1] is None


def test_a_refresh_does_not_put_off_the_reminder_of_an_approval():
    assert failure_of(6410)[1] is None


def test_no_canary_starts_beside_a_group_that_goes_back_to_the_same_unproven_image():
    assert failure_of(2246)[1] is None


def test_a_soaking_group_is_not_said_to_recover_while_its_failed_instance_is_still_down():
    assert failure_of(7292)[1] is None
