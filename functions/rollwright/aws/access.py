"""How the CLI reaches a deployment on AWS, which it knows by the stack's name."""

import json
from typing import Any
from weakref import WeakKeyDictionary

from rollwright.aws.places import Logins
from rollwright.aws.rollout.adapter import AwsAdapter
from rollwright.aws.session import Aws, connect
from rollwright.aws.store import DynamoStore
from rollwright.commands.places import ENVIRONMENT, Places
from rollwright.engine.adapter import Adapter
from rollwright.errors import BadInputError, CloudError
from rollwright.policy.model import Policy
from rollwright.state.store import Store

_LOGINS: WeakKeyDictionary[Places, Logins] = WeakKeyDictionary()


def open_store(name: str, places: Places = ENVIRONMENT) -> Store:
    return DynamoStore(logins(places).home, name)


def open_adapter(policy: Policy, store: Store, places: Places = ENVIRONMENT) -> Adapter:
    return AwsAdapter(logins(places).home, policy, reached=logins(places).scopes(policy))


def logins(places: Places) -> Logins:
    """Kept for as long as `places` is, so that a profile asks for its MFA code once."""
    if "aws" not in places.clouds:
        return Logins(places)
    if places not in _LOGINS:
        _LOGINS[places] = Logins(places)
    return _LOGINS[places]


def send(name: str, command: dict[str, Any], aws: Aws | None = None) -> dict[str, Any]:
    aws = aws or connect()
    # Lambda does not tell a function who invoked it. CloudTrail has the proof.
    signed = command | {"by": aws.call("sts", "get_caller_identity")["Arn"]} if "id" in command else command
    try:
        reply = aws.call("lambda", "invoke", FunctionName=name, Payload=json.dumps(signed))
    except CloudError as error:
        if error.code == "ResourceNotFoundException":
            advice = "Deploy Rollwright, or name its stack with --deployment."
            raise CloudError(f"There is no function {name!r} in {aws.region}. {advice}") from error
        raise
    answer: dict[str, Any] = json.load(reply["Payload"])
    if "FunctionError" in reply:
        raise CloudError(f"The function failed: {answer.get('errorMessage', answer)}")
    if "error" in answer:
        raise BadInputError(answer["error"])
    return answer
