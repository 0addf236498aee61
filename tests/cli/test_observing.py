"""With `mode: observe`, no command or view promises a change."""

from tests.cli.running import run
from tests.fleets import MINUTE, rolled


def test_in_observe_mode_a_command_does_not_claim_to_move_groups(user):
    rolled(user, "v02")
    user.sandbox.set_policy("mode: observe")
    user.publish("v03")
    user.sandbox.advance(10 * MINUTE)
    here = "--cloud", user.cloud

    assert "mode is observe" in run("status", *here).stdout
    assert "mode is observe" in run("wait", "web", "--timeout", "0", *here, code=2).stderr
    expedited = run("expedite", "web", "--image", "v03", "--reason", "a fix", *here, code=1)
    assert "Groups not moving until the policy's mode is apply: 2." in expedited.stdout
    assert "Groups not going back until" in run("rollback", "web", "--image", "v02", *here, code=1).stdout
