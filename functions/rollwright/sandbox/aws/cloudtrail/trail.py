"""CloudTrail: its history of writes, and the events that a trail raises for groups and launch templates."""

from datetime import datetime
from typing import Any
from uuid import uuid4

from rollwright.sandbox.aws.operations import Call
from rollwright.sandbox.aws.region import REGION
from rollwright.sandbox.aws.replies import AwsError, Json, iso

_SECRET = "<sensitiveDataRemoved>"
_LOGGED = ("autoscaling", "ec2", "elbv2", "iam", "kms", "lambda", "logs", "s3", "sns", "sqs")
# Reads, and the calls that move data, which the history of management events leaves out.
_NOT_WRITES = (
    *("Describe", "Get", "List", "Head", "Simulate", "Invoke", "Publish", "Send", "Receive"),
    *("DeleteMessage", "PutObject", "DeleteObject", "PutLogEvents", "UploadPart"),
)
_RESOURCE_NAMES = (
    *("AutoScalingGroupName", "Bucket", "FunctionName", "GroupId", "GroupName", "KeyId", "LaunchTemplateId"),
    *("logGroupName", "RoleName", "TargetGroupArn", "TopicArn", "UserName"),
)


def record(service: str, operation: str, call: Call, outcome: object, user_agent: str) -> None:
    if service not in _LOGGED or operation.startswith(_NOT_WRITES):
        return
    region = call.region
    request = _logged(call.params, camel=service != "ec2")
    response = _logged(outcome, camel=True) if isinstance(outcome, dict) and outcome else None
    if service == "ec2":
        request = {f"{operation}Request": request}
        response = response and {f"{operation}Response": response}
    detail: Json = {
        "eventVersion": "1.10",
        "userIdentity": _identity(call),
        "eventTime": iso(region.clock.now, "seconds"),
        "eventSource": f"{service}.amazonaws.com",
        "eventName": operation,
        "awsRegion": region.name,
        "sourceIPAddress": "127.0.0.1",
        "userAgent": user_agent,
        "requestParameters": request,
        "responseElements": response,
        "requestID": str(uuid4()),
        "eventID": str(uuid4()),
        "readOnly": False,
        "eventType": "AwsApiCall",
        "managementEvent": True,
        "recipientAccountId": region.account,
        "eventCategory": "Management",
    }
    if isinstance(outcome, AwsError):
        detail |= {"errorCode": outcome.code, "errorMessage": outcome.message}
    # The history needs no trail. IAM's is kept in one Region.
    names = {str(call.params[key]) for key in _RESOURCE_NAMES if key in call.params}
    if service == "ec2" and (name := call.params.get("LaunchTemplateName")) in region.template_ids:
        names.add(region.template_ids[name])
    if "QueueUrl" in call.params:
        # Here a queue answers to the sandbox's own address too.
        name = call.params["QueueUrl"].rpartition("/")[2]
        names = {f"https://sqs.{region.name}.amazonaws.com/{region.account}/{name}"}
    home = region.cloud.region(REGION, region.account) if service == "iam" else region
    home.history.append((region.clock.stamp(), names, detail))
    if region.cloud.trail and (
        service == "autoscaling" or (service == "ec2" and "LaunchTemplate" in operation)
    ):
        region.raise_event(f"aws.{service}", "AWS API Call via CloudTrail", detail)


def _identity(call: Call) -> Json:
    account = call.region.account
    identity: Json = {"type": "IAMUser", "arn": call.principal, "accountId": account}
    if ":assumed-role/" in call.principal:
        role = call.principal.split("/")[1]
        issuer = {"type": "Role", "arn": f"arn:aws:iam::{account}:role/{role}", "userName": role}
        identity |= {"type": "AssumedRole", "sessionContext": {"sessionIssuer": issuer}}
    return identity


def _logged(value: Any, camel: bool) -> Any:
    if isinstance(value, dict):
        return {
            key[0].lower() + key[1:] if camel else key: _SECRET if key == "UserData" else _logged(item, camel)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_logged(item, camel) for item in value]
    return iso(value) if isinstance(value, datetime) else value
