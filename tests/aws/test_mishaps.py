"""A mishap at any change to a group, a template or a stack leaves no trace in the end."""

import pytest

from scripts.benchmark.verdicts import truth
from tests.aws.mishaps import Mishap, play, trials


@pytest.mark.parametrize(
    ("scenario", "kind"),
    [
        ("latest-bad", "repeat"),
        *((name, "crash-after") for name in ("default-edited", "attributes-bad", "stack")),
    ],
)
def test_it_ends_as_it_would_have_without_the_mishap(sandbox, scenario, kind):
    results = dict(trials(sandbox, scenario, [kind], ("autoscaling", "ec2", "cloudformation")))

    assert len(results) >= 3
    assert {name: differences for name, differences in results.items() if differences} == {}


@pytest.mark.parametrize("kind", ["crash-before", "crash-after"])
def test_a_crash_while_an_update_is_watched_closely_costs_no_good_instance(sandbox, kind):
    """The stack would replace its second instance after three minutes, before the next sweep."""
    play(sandbox, "stack-rolling-bad", undisturbed := Mishap())
    cancel = [write["operation"] for write in undisturbed.writes].index("CancelUpdateStack")

    play(sandbox, "stack-rolling-bad", Mishap(kind, cancel - 1))

    first = truth.machines(sandbox.world, "v01", "app")[1].started
    assert truth.lost(sandbox.world, "v01", "app", 2, first) == 1
