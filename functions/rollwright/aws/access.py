"""How the CLI reaches a deployment on AWS, which it knows by the stack's name."""

import json
from typing import Any

from rollwright.aws.rollout.adapter import AwsAdapter
from rollwright.aws.session import connect
from rollwright.aws.store import DynamoStore
from rollwright.engine.adapter import Adapter
from rollwright.errors import BadInputError, CloudError
from rollwright.policy.model import Policy
from rollwright.state.store import Store


def open_store(name: str) -> Store:
    return DynamoStore(connect(), name)


def open_adapter(policy: Policy, store: Store) -> Adapter:
    return AwsAdapter(connect(), policy)


def send(name: str, command: dict[str, Any]) -> dict[str, Any]:
    aws = connect()
    # Lambda does not tell a function who invoked it. CloudTrail has the proof.
    signed = command | {"by": aws.call("sts", "get_caller_identity")["Arn"]} if "id" in command else command
    try:
        reply = aws.call("lambda", "invoke", FunctionName=name, Payload=json.dumps(signed))
    except CloudError as error:
        if error.code == "ResourceNotFoundException":
            advice = "Deploy it, or name its stack with --deployment."
            raise CloudError(f"There is no function {name!r} in {aws.region}. {advice}") from error
        raise
    answer: dict[str, Any] = json.load(reply["Payload"])
    if "FunctionError" in reply:
        raise CloudError(f"The function failed: {answer.get('errorMessage', answer)}")
    if "error" in answer:
        raise BadInputError(answer["error"])
    return answer
