"""How many failures tell against an image, and what the old instances have to say."""

import re
from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from rollwright.model.groups import InstanceState
from rollwright.model.health import Ending, Fate, InstanceHealth, Result, Signal
from rollwright.model.operations import Blame
from rollwright.model.trials import Suspicion, Trial
from rollwright.planner.trials import take_look
from rollwright.planner.weighing import Count, weigh
from tests.planner.table import ago, health

IMAGE, SUSPECTED, INCONCLUSIVE = Blame.IMAGE, Blame.SUSPECTED, Blame.INCONCLUSIVE
TRIAL = Trial(("v2",), ago(30))
SECOND_TRY = replace(TRIAL, second_try=Suspicion("a", "It failed."))


def ended(count, fate=Fate.ILL):
    """They have been replaced."""
    endings = (Ending(ago(2), fate, "It ended."),)
    return [InstanceHealth(f"gone-{number}", None, ago(20), endings=endings) for number in range(count)]


def verdict(new, old=None, trial=TRIAL, elsewhere=(0, 0), *, in_a_step=False):
    trial, look = take_look(trial, new, (old or health()).instances, trial.began)
    return weigh(trial, look._replace(is_early=in_a_step), Count(*elsewhere))


def blame(*facts, **more):
    failure = verdict(*facts, **more)
    return failure and failure.blame


@pytest.mark.parametrize(
    ("new", "old", "expected"),
    [
        pytest.param(health(0, 1), health(39), SUSPECTED, id="the first instance"),
        pytest.param(health(49, 1), health(450), SUSPECTED, id="one in a step of fifty"),
        pytest.param(health(299, 1), health(2700), None, id="one in a step of three hundred"),
        pytest.param(health(0, 2), health(198), IMAGE, id="both instances of a step"),
        pytest.param(health(0, 30), health(2970), IMAGE, id="the first step of 3,000"),
        pytest.param(health(0, 2), health(), SUSPECTED, id="with no old instance to compare"),
        pytest.param(health(0, 1), health(0, 39), INCONCLUSIVE, id="all the old ones fail too"),
        pytest.param(health(1, 2), health(20, 20), INCONCLUSIVE, id="half of them do"),
        pytest.param(health(0, 1), health(38, 1), SUSPECTED, id="one old failure explains nothing"),
        pytest.param(health(59, 1), health(2690, 10), None, id="as often as the old ones, which is seldom"),
        pytest.param(health(19, 1), health(0, 20), None, id="the image cures most of the group"),
        pytest.param(health(1, alarms=("5xx",)), health(9), IMAGE, id="an alarm"),
        pytest.param(health(0, 1, alarms=("5xx",)), health(0, 9), INCONCLUSIVE, id="an alarm in an outage"),
    ],
)
def test_in_a_step_one_failure_is_a_suspicion_and_the_old_instances_are_the_control(new, old, expected):
    assert blame(new, old, in_a_step=True) is expected


@pytest.mark.parametrize(
    ("failed", "of", "elsewhere", "expected"),
    [
        (1, 4, (0, 44), None),
        (1, 4, (1, 44), None),
        (1, 2, (1, 2), IMAGE),
        (3, 100, (0, 0), None),
        (4, 100, (0, 0), SUSPECTED),
        (4, 4, (0, 3000), IMAGE),
        (30, 3000, (0, 0), None),
        (60, 3000, (0, 0), IMAGE),
    ],
)
def test_after_the_steps_failures_are_weighed_in_the_group_and_over_all_groups(
    failed, of, elsewhere, expected
):
    assert blame(health(of - failed, others=ended(failed)), health(5), elsewhere=elsewhere) is expected


def test_the_docs_give_the_numbers_that_the_code_goes_by():
    page = (Path(__file__).parents[2] / "docs/reference/verdicts.md").read_text()
    rows = re.findall(r"^\| ([\d,]+) \| (\d+) \| (\d+) \|$", page, re.MULTILINE)

    def fewest(of, *blames):
        found = (blame(health(of - failed, others=ended(failed)), health(5)) for failed in range(of + 1))
        return next(failed for failed, each in enumerate(found) if each in blames)

    sizes = [int(row[0].replace(",", "")) for row in rows]
    assert [(fewest(of, SUSPECTED, IMAGE), fewest(of, IMAGE)) for of in sizes] == [
        (int(undone), int(condemned)) for _, undone, condemned in rows
    ]
    assert len(rows) > 3


def test_a_scale_in_does_not_make_the_same_failures_weigh_more():
    trial, _ = take_look(TRIAL, health(97, others=ended(3)), (), TRIAL.began)

    assert blame(health(17, others=ended(3)), trial=trial) is None


def test_failures_count_after_the_cloud_has_forgotten_them():
    trial, _ = take_look(TRIAL, health(3, others=ended(1)), (), TRIAL.began)

    assert (blame(health(3, 1), health(5), trial), blame(health(3, 1), health(5))) == (IMAGE, None)


def test_a_long_soak_allows_for_more_chance_failures():
    new = health(970, others=ended(30))

    assert (blame(new), blame(new, trial=replace(TRIAL, began=ago(24 * 60)))) == (SUSPECTED, None)


@pytest.mark.parametrize(("of", "expected"), [(1, IMAGE), (30, IMAGE), (300, None)])
def test_a_second_failed_instance_quarantines_unless_it_is_one_among_hundreds(of, expected):
    assert blame(health(of - 1, others=ended(1)), trial=SECOND_TRY, in_a_step=True) is expected


def test_instances_that_may_only_be_slow_to_start_get_a_second_try_with_more_time():
    refused = (Signal(Result.FAILING, timedelta(minutes=5), "It is refused."),)
    new = health(others=[InstanceHealth(str(n), InstanceState.HEALTHY, ago(6), refused) for n in range(30)])

    failure = verdict(new, health(2970), in_a_step=True)
    again = replace(TRIAL, second_try=Suspicion("a", "", extra_warmup=failure.extra_warmup))

    assert (failure.blame, blame(new, health(2970), again, in_a_step=True)) == (SUSPECTED, None)


@pytest.mark.parametrize(("old", "expected"), [(0, SUSPECTED), (1, None)])
def test_an_instance_that_powers_itself_off_counts_unless_old_ones_do_so_too(old, expected):
    new, control = (health(well, others=ended(off, Fate.POWERED_OFF)) for well, off in ((0, 1), (9, old)))

    assert blame(new, control, in_a_step=True) is expected


@pytest.mark.parametrize(("failed", "expected"), [(3, None), (9, IMAGE)])
def test_a_group_that_is_always_partly_ill_is_compared_with_its_usual_state(failed, expected):
    assert blame(health(9 - failed, failed), health(2, 1), replace(TRIAL, usual=1 / 3)) is expected


def test_a_verdict_names_the_instances_the_signal_and_how_the_old_ones_fared():
    failure = verdict(health(0, 2), health(37, 1), elsewhere=(1, 12), in_a_step=True)

    assert failure.detail == (
        "2 of 2 new instances failed their health checks. In the same minutes, 1 of 38 old instances "
        "failed. In other groups, 1 of 12 instances on this image have failed. It fails. It fails."
    )
