"""How the CLI finds the clouds, and reaches one cloud's deployment."""

import os
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from rollwright.commands.command import READS, parse_command
from rollwright.commands.places import ENVIRONMENT, Places
from rollwright.commands.reports import Report
from rollwright.commands.run import run
from rollwright.engine.deployment import Deployment
from rollwright.errors import BadInputError, CloudError, RollwrightError, UnknownNameError
from rollwright.policy.load import parse_policy, policy_source
from rollwright.policy.model import Policy
from rollwright.state.denied import DeniedStore
from rollwright.state.deployed import read_policy

_NO_HURRY = 3600.0


class Reply(NamedTuple):
    report: Report
    policy: Policy | None = None
    """The one that a view went by."""


def chosen(cloud: str | None, places: Places = ENVIRONMENT) -> list[str]:
    if cloud and {*places.clouds} - {cloud}:
        others = "--project is" if cloud == "aws" else "--profile, --role, --account and --region are"
        raise BadInputError(f"{others} not for --cloud {cloud}. Leave one of them out.")
    if cloud or places.clouds:
        return [cloud] if cloud else places.clouds
    google = bool(os.environ.get("GOOGLE_CLOUD_PROJECT") and find_spec("functions_framework"))
    if not google:
        return ["aws"]
    return ["aws", "gcp"] if find_spec("boto3") and _has_aws_region() else ["gcp"]


def local_deployment(
    cloud: str,
    name: str,
    choose: Callable[[bytes], bytes] = bytes,
    places: Places = ENVIRONMENT,
    *,
    needs_state: bool = True,
) -> Deployment:
    """One for reading, in this process. `choose` gets the deployed policy, and gives the one to use.

    Without `needs_state`, state that may not be read counts as none, and `state_problems` says so.
    """
    access = import_module(f"rollwright.{cloud}.access")
    store = access.open_store(name, places)
    try:
        deployed = read_policy(store)
    except CloudError as error:
        if needs_state or not error.is_denial:
            raise
        store, deployed = DeniedStore(error), b""
    source = choose(deployed)
    policy = parse_policy(source)
    return Deployment(
        access.open_adapter(policy, store, places), store, policy, lambda _: None, lambda: _NO_HURRY, source
    )


def state_problems(deployment: Deployment) -> list[str]:
    if not isinstance(store := deployment.store, DeniedStore):
        return []
    return [
        f"A deployment's policy, pauses, pins and quarantine cannot be read, so none is shown: {store.error}"
    ]


def reach(
    cloud: str, name: str, typed: dict[str, Any], policy: Path | None = None, places: Places = ENVIRONMENT
) -> Reply:
    if typed["action"] in READS or typed.get("dry_run"):
        reply = _read(cloud, name, typed, policy, places)
    else:
        reply = Reply(_send(cloud, name, typed | {"id": str(uuid4())}))
    if "unknown" in reply.report:
        raise UnknownNameError(reply.report["unknown"], reply.report["likeness"])
    return reply


def _send(cloud: str, name: str, typed: dict[str, Any]) -> Report:
    return dict(import_module(f"rollwright.{cloud}.access").send(name, typed))


def _read(cloud: str, name: str, typed: dict[str, Any], policy: Path | None, places: Places) -> Reply:
    # A plan rehearses the file at hand. The other views describe what is deployed.
    local = policy_source(policy) if typed["action"] in READS else None
    rehearses = typed["action"] == "plan" and local is not None
    deployment = local_deployment(
        cloud,
        name,
        lambda deployed: (local if rehearses else deployed or local) or b"",
        places,
        needs_state=typed["action"] != "plan",
    )
    is_local = policy or cloud in places.clouds
    if cloud == "aws" and deployment.policy.accounts and not is_local and typed["action"] != "history":
        # The roles in other accounts trust only the function.
        try:
            return Reply(_send(cloud, name, typed), deployment.policy)
        except RollwrightError as error:
            if isinstance(error, BadInputError) or not rehearses:
                raise
    report, _, nothing_stored = run(deployment, parse_command(typed), is_local=True)
    if unread := state_problems(deployment):
        report["problems"] = [*report.get("problems", ()), *unread]
    elif report.get("groups") and nothing_stored:
        note = f"No deployment named {name!r} has run on {cloud}, so no pause, pin or quarantine is shown."
        report["notes"] = [*report.get("notes", ()), note]
    return Reply(report, deployment.policy)


def _has_aws_region() -> bool:
    from rollwright.aws.session import connect

    try:
        return bool(connect())
    except RollwrightError:
        return False
