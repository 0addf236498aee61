"""Values that a service returns in other words, most of them from its schema's `propertyTransform`"""

import re
from typing import Any

from rollwright.drift.effects import (
    LOWER_CASE,
    NUMERIC,
    Effect,
    Place,
    Rule,
    default,
    form,
    member,
    own_account,
    own_arn,
    same,
)
from rollwright.normalize.arns import Arn
from rollwright.normalize.scalars import as_number

_OPERATORS = {
    "Eq": "Equals",
    "Neq": "NotEquals",
    "Gt": "GreaterThan",
    "Gte": "GreaterThanOrEqual",
    "Lt": "LessThan",
    "Lte": "LessThanOrEqual",
}


def _replica_key(expected: Any, actual: Any, at: Place) -> bool:
    name, full = (actual, expected) if Arn.parse(expected) else (expected, actual)
    arn, replicas = Arn.parse(full), at.subject.declared.get("Replicas")
    if not (arn and isinstance(replicas, list)):
        return False
    regions = [member(r, "Region") for r in replicas if member(r, "SSESpecification") is at.expected]
    return arn.resource == f"key/{name}" and arn.account == own_account(at) and [arn.region] == regions


def _function_of(reference: Any, at: Place) -> list[str]:
    """A function's name and its qualifier, if it has one."""
    arn = own_arn(reference, at)
    text = arn.resource if arn else str(reference).removeprefix(f"{own_account(at)}:")
    return text.removeprefix("function:").split(":")


def _same_function(expected: Any, actual: Any, at: Place) -> bool:
    def named(reference: Any, side: dict[str, Any]) -> list[Any]:
        parts = _function_of(reference, at)
        return [*parts, side.get("Qualifier") or None] if len(parts) == 1 else parts

    return named(expected, at.expected) == named(actual, at.actual)


def _declared_qualifier(at: Place) -> str | None:
    parts = _function_of(at.expected.get("TargetFunctionArn"), at)
    return parts[1] if len(parts) == 2 else None


def _by_order(actions: list[Any]) -> list[Any]:
    orders = [as_number(member(action, "Order")) for action in actions]
    if not all(isinstance(order, int) for order in orders) or len(set(orders)) < len(orders):
        return actions
    return [actions[orders.index(order)] for order in sorted(orders)]


def _one_transition_each(policies: list[Any]) -> list[Any]:
    if not all(isinstance(policy, dict) for policy in policies):
        return policies
    return [{name: after} for policy in policies for name, after in policy.items()]


def _older_operator(at: Place) -> Any:
    other_spelling = {**_OPERATORS, **{newer: older for older, newer in _OPERATORS.items()}}
    return at.expected.get(other_spelling.get(at.name, ""))


def _by_provider(mappings: dict[str, Any]) -> dict[str, Any]:
    """A template may give a mapping any key, if the mapping names its provider."""
    keyed = {}
    for key, mapping in mappings.items():
        if not isinstance(mapping, dict):
            return mappings
        rest = dict(mapping)
        keyed[str(rest.pop("IdentityProvider", key))] = rest
    return keyed if len(keyed) == len(mappings) else mappings


def _time_of_day(text: str) -> str:
    time = re.fullmatch(r"(\d\d:\d\d)(:\d\d)?(?:\.0+)?(?:Z|([+-]\d\d:\d\d))?", text)
    return f"{time[1]}{time[2] or ':00'}{time[3] or '+00:00'}" if time else text


def _host_only(url: str) -> str:
    return url.lower().rstrip("/") if re.fullmatch(r"(?i)https://[\w.-]+/?", url) else url


def _comma_set(text: str) -> str:
    return ",".join(sorted(part.strip() for part in text.split(",")))


def _prefixed(pattern: str) -> Effect:
    return same(lambda old, new, _: re.fullmatch(pattern + re.escape(str(old)), str(new)))


RULES = (
    Rule(
        "replica-key",
        "A key's id stands for its ARN in the Region of the replica that it encrypts.",
        "DynamoDB::GlobalTable",
        {"/Replicas/SSESpecification/KMSMasterKeyId": same(_replica_key)},
    ),
    Rule(
        "function-and-qualifier",
        "Both sides name the same function and alias, by name or ARN, in one property or in two.",
        "Lambda::Url Lambda::Version Lambda::Alias Lambda::EventSourceMapping Lambda::Permission "
        "Lambda::EventInvokeConfig",
        {
            "/TargetFunctionArn /FunctionName": same(_same_function),
            "/Qualifier": default(_declared_qualifier),
        },
    ),
    Rule(
        "action-order",
        "Actions that each state their `Order` run in that order, wherever they stand in the list.",
        "ElasticLoadBalancingV2::Listener ElasticLoadBalancingV2::ListenerRule",
        {"/Actions /DefaultActions": form(_by_order, list)},
    ),
    Rule(
        "comma-separated-set",
        "The text lists status codes, health checks or parts of a request, in any order and spacing.",
        "ElasticLoadBalancingV2::TargetGroup VpcLattice::TargetGroup ApiGateway::Authorizer "
        "AutoScaling::AutoScalingGroup",
        {"Matcher/HttpCode Matcher/GrpcCode /IdentitySource /HealthCheckType": form(_comma_set)},
    ),
    Rule(
        "one-transition-each",
        "EFS returns each transition as a policy of its own.",
        "EFS::FileSystem",
        {"/LifecyclePolicies": form(_one_transition_each, list)},
    ),
    Rule(
        "configuration-of-an-instance",
        "A group that is made from an instance gets a launch configuration with the group's name.",
        "AutoScaling::AutoScalingGroup",
        {
            "/LaunchConfigurationName": default(
                lambda at: at.subject.physical_id if at.expected.get("InstanceId") else None
            )
        },
    ),
    Rule(
        "deployment-marker",
        "CloudFormation puts a marker before the description of a deployment that it starts.",
        "CodeDeploy::DeploymentGroup",
        {"/Deployment/Description": _prefixed(r"\[CFN-[0-9A-Z]{8}\] ")},
    ),
    Rule(
        "bridge-output-name",
        "MediaConnect puts `Output:` before the name.",
        "MediaConnect::BridgeOutput",
        {"/Name": _prefixed("Output:")},
    ),
    Rule(
        "bridge-source-name",
        "MediaConnect puts `Source:` before the name.",
        "MediaConnect::BridgeSource",
        {"/Name": _prefixed("Source:")},
    ),
    Rule(
        "time-of-day",
        "A time with no seconds is on the minute, and one with no zone is in UTC.",
        "MediaConnect",
        {"PreferredDayTime/Time": form(_time_of_day)},
    ),
    Rule(
        "view-version",
        "Connect adds this version's number to the ARN of its view.",
        "Connect::ViewVersion",
        {"/ViewArn": same(lambda old, new, _: re.fullmatch(re.escape(str(old)) + r":\d+", str(new)))},
    ),
    Rule(
        "provider-host",
        "A host's name ignores case, and a URL means the same with a slash after the host.",
        "CodeConnections",
        {"/ProviderEndpoint": form(_host_only)},
    ),
    Rule(
        "own-cluster-id",
        "EMR replaces `${emr.clusterId}` with the cluster's id.",
        "EMR::Cluster",
        {
            "CloudWatchAlarmDefinition/Dimensions/Value": same(
                lambda old, new, at: (old, new) == ("${emr.clusterId}", at.subject.physical_id)
            )
        },
    ),
    Rule(
        "address-domain",
        "Every Elastic IP address is for a VPC, whatever the template asks for.",
        "EC2::EIP",
        {"/Domain": same(lambda old, new, _: (old, new) == ("standard", "vpc"))},
    ),
    Rule(
        "hourly-cost",
        "A cost is a number, which GameLift gives with a decimal point.",
        "GameLift::Fleet",
        {"AnywhereConfiguration/Cost": NUMERIC},
    ),
    Rule(
        "mail-domain-case",
        "A domain name ignores case.",
        "SES",
        {"MailFromDomain CustomRedirectDomain": LOWER_CASE},
    ),
    Rule(
        "finding-operators",
        "GuardDuty returns a condition under both its older and its newer name.",
        "GuardDuty::Filter",
        {"/FindingCriteria/Criterion/*/*": default(_older_operator)},
    ),
    Rule(
        "role-mapping-key",
        "Cognito returns each role mapping under its provider's name.",
        "Cognito::IdentityPoolRoleAttachment",
        {"/RoleMappings": form(_by_provider, dict)},
    ),
    Rule(
        "storage-class-case",
        "A template may write `Glacier` for `GLACIER`.",
        "S3::Bucket",
        {"StorageClass": LOWER_CASE},
    ),
    Rule(
        "coordinate-digits",
        "A coordinate is a number.",
        "Route53",
        {"Coordinates/Latitude Coordinates/Longitude": NUMERIC},
    ),
)
