"""Records what the real handlers have stored in mid-rollout, as the fixture of the present format.

Run `uv run python -m tests.state.record` when FORMAT is raised. It never replaces a fixture, because each
stands for state that deployments already have.
"""

import gzip
import json
import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.sandbox.demo.gcp_user import GcpUser
from rollwright.sandbox.server import Sandbox
from rollwright.state.store import FORMAT
from tests.drift import stacks
from tests.fleets import MINUTE, fleet, in_wave, reasons, settle, until

KINDS = ("control", "groups", "history-open", "history-closed", "outbox", "drift")


def stage(user):
    sandbox = user.sandbox
    fleet(user, "channels: {web: {waves: {2: {approval: true}}}}", a=(1, 1), b=1, late=2, pinned=2, paused=2)
    user.group("tagged", "v01", tags=in_wave(2) | {"rollwright-on-tags": "refresh", "team": "shop"})
    user.group("typo", "v01", tags={"rollwright-on-tags": "refesh"})
    user.group("relabelled", "v01", 4, {"rollwright-on-tags": "refresh", "team": "shop"})
    user.group("other", user.publish("api01", "api"), tags={"rollwright-channel": "api"}, signal=True)
    sandbox.advance(5 * MINUTE)
    user.command(action="pin", group="pinned", id="first")
    user.command(action="pause", group="paused", reason="disk swap", by="on-call", id="second")
    sandbox.break_image(user.publish("api02", "api"))
    settle(user)
    user.publish("v02")
    until(user, lambda: reasons(user)["late"] == "needs-approval")
    user.command(action="approve", channel="web")
    until(user, lambda: reasons(user)["late"] == "soaking" or reasons(user)["tagged"] == "soaking")
    user.set_tags("relabelled", {"team": "search"})
    until(user, lambda: reasons(user)["relabelled"] == "in-progress")
    if user.cloud == "aws":
        stacks.create(sandbox.client, "shop", tags=stacks.ENROLLED)
        stacks.set_timeout(sandbox.client, "shop", 90)
        stacks.detect(sandbox)
    # The last pass cannot store its results, so it leaves its lease, outbox and journal too.
    user.publish("v03")
    store_write = ("dynamodb", "PutItem") if user.cloud == "aws" else ("storage", "objects.insert")
    sandbox.fail(*store_write, "AccessDenied", 403, 99, when=_after_the_intent(sandbox))
    with suppress(Exception):
        user.command(action="sync")


def _after_the_intent(sandbox):
    since, starts = len(sandbox.calls), ("StartInstanceRefresh", "instanceGroupManagers.patch")
    return lambda _: any(call["operation"].endswith(starts) for call in sandbox.calls[since:])


def main():
    with Sandbox() as sandbox:
        for kind_of_user in (AwsUser, GcpUser):
            sandbox.reset()
            os.environ.update(sandbox.environment())
            stage(user := kind_of_user(sandbox))
            store = import_module(f"rollwright.{user.cloud}.access").open_store("rollwright")
            documents = {
                kind: {
                    name: json.loads(gzip.decompress(each.body)) for name, each in store.scan(kind).items()
                }
                for kind in KINDS
            }
            with Path(__file__).with_name(f"format-{FORMAT}-{user.cloud}.json").open("x") as file:
                print(json.dumps(documents, indent=1, sort_keys=True), file=file)


if __name__ == "__main__":
    main()
