"""The demo's drift scene: CloudFormation's noise stays quiet, and a hand edit does not."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rollwright.errors import RollwrightError

if TYPE_CHECKING:
    from rollwright.sandbox.server import Sandbox

_STACK = "shop"
_FUNCTION = "rollwright-drift"
_TAGS = [{"Key": "team", "Value": "shop"}, {"Key": "env", "Value": "prod"}]
_RESOURCES = {
    "Network": {"Type": "AWS::EC2::VPC", "Properties": {"CidrBlock": "10.9.0.0/16"}},
    "Targets": {
        "Type": "AWS::ElasticLoadBalancingV2::TargetGroup",
        "Properties": {
            "Name": "shop",
            "VpcId": {"Ref": "Network"},
            "Port": 8080,
            "Protocol": "HTTP",
            "ProtocolVersion": "HTTP2",
            "TargetGroupAttributes": [{"Key": "stickiness.enabled", "Value": "true"}],
            "Tags": _TAGS,
        },
    },
    "Orders": {
        "Type": "AWS::SQS::Queue",
        "Properties": {"QueueName": "shop-orders", "VisibilityTimeout": 60, "Tags": _TAGS},
    },
}


def play(sandbox: "Sandbox", say: Callable[[str], None]) -> None:
    cloudformation, sqs = sandbox.client("cloudformation"), sandbox.client("sqs")
    cloudformation.create_stack(StackName=_STACK, TemplateBody=json.dumps({"Resources": _RESOURCES}))
    queue = sqs.get_queue_url(QueueName="shop-orders")["QueueUrl"]

    _detect(sandbox, expect=[])
    results = cloudformation.describe_stack_resource_drifts(StackName=_STACK)["StackResourceDrifts"]
    reported = sum(len(result["PropertyDifferences"]) for result in results)
    say(f"Nobody has touched stack {_STACK}, yet CloudFormation reports {reported} differences.")
    resources = sandbox.invoke(_FUNCTION, {"action": "drift", "stack": _STACK})["resources"]
    rules = sorted({difference["rule"] for resource in resources for difference in resource["differences"]})
    say(f"Rollwright proves each one harmless (rules: {', '.join(rules)}), so nobody is alerted.")

    sqs.set_queue_attributes(QueueUrl=queue, Attributes={"VisibilityTimeout": "5"})
    say("Someone changes the queue's visibility timeout by hand, and the team is told:")
    (alert,) = _detect(sandbox, expect=["drift"])
    for line in filter(None, alert["message"].splitlines()[:3]):
        say(f"  {line}")
    _detect(sandbox, expect=[])
    say("The next detection finds the same drift, and stays quiet.")

    sqs.set_queue_attributes(QueueUrl=queue, Attributes={"VisibilityTimeout": "60"})
    (cleared,) = _detect(sandbox, expect=["drift-cleared"])
    say(f"The timeout is put back. {cleared['message'].splitlines()[0]}.")


def _detect(sandbox: "Sandbox", expect: list[str]) -> list[dict[str, Any]]:
    """Run one detection, and return the drift notices that it caused."""
    before = len(sandbox.notifications())
    sandbox.invoke(_FUNCTION, {"action": "detect", "stack": _STACK})
    sandbox.advance(30)
    notices = [
        n for n in sandbox.notifications()[before:] if n["attributes"].get("kind", "").startswith("drift")
    ]
    kinds = [notice["attributes"]["kind"] for notice in notices]
    if kinds != expect:
        raise RollwrightError(f"The drift scene expected the notices {expect}, and got {kinds}.")
    return notices
