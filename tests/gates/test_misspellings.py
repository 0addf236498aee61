"""A slip in a channel's name must not take its approval or its freeze away."""

import pytest

from rollwright.planner.misspellings import is_one_slip
from tests.fleets import fleet, reasons

ALWAYS = "from: 2020-01-01, to: 2099-01-01"


@pytest.mark.parametrize("typed", ["wbe", "we", "webb", "wrb", "eb"])
def test_one_letter_is_a_slip(typed):
    assert is_one_slip(typed, "web")


@pytest.mark.parametrize("typed", ["web", "web2", "bew", "api", "web-eu"])
def test_more_or_a_digit_makes_another_name(typed):
    assert not is_one_slip(typed, "web")


def test_a_channel_is_held_while_the_policy_seems_to_misspell_it(user):
    fleet(user, a=1)
    user.sandbox.deliver = False
    user.publish("v02")
    user.sandbox.advance(120)
    other = "gcp: {family: x}" if user.cloud == "aws" else "aws: {name: x, owners: [self]}"
    expected = {
        "channels: {wbe: {waves: {1: {approval: true}}}}": "misspelt-channel",
        "channels: {wbe: {waves: {1: {approval: true}}}, web: {}}": "outdated",
        f"channels: {{wbe: {{{other}}}}}": "outdated",
        f"freezes: [{{{ALWAYS}, channels: wbe}}]": "misspelt-channel",
        f"{{freezes: [{{{ALWAYS}, channels: wbe}}], channels: {{wbe: {{}}, web: {{}}}}}}": "outdated",
        "freezes: [{from: 2020-01-01, to: 2020-02-01, channels: wbe}]": "outdated",
    }

    def reason_under(policy):
        user.sandbox.set_policy(policy)
        return reasons(user)["a"]

    assert {policy: reason_under(policy) for policy in expected} == expected
