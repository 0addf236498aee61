"""The read of last resort. It shares CloudFormation's handlers, so a value that it lacks proves nothing."""

import msgspec

from rollwright.aws.drift.reads.row import Target
from rollwright.aws.session import Aws, Json
from rollwright.drift.confirm import Answer
from rollwright.drift.model import Difference
from rollwright.drift.nodes import root_of
from rollwright.drift.schema import identifier_of

ACTION = "cloudcontrol:GetResource"

# Their handlers return stored data or a credential with the settings.
HOLD_SECRETS = frozenset(
    f"AWS::{name}"
    for name in (
        *("ApiGateway::ApiKey", "ApiGateway::UsagePlanKey", "AppConfig::HostedConfigurationVersion"),
        *("AppSync::ApiKey", "CodePipeline::Webhook", "Cognito::UserPoolClient", "Cognito::UserPoolUser"),
        *("Cognito::UserPoolIdentityProvider", "EC2::VPNConnection", "Events::Connection", "IAM::AccessKey"),
        *("Amplify::Webhook", "EC2::IpamExternalResourceVerificationToken"),
        *("IVS::StreamKey", "Location::APIKey", "SecretsManager::Secret", "SSM::Parameter"),
    )
)


def obstacle(target: Target, doubts: list[Difference]) -> str | None:
    """Why the call is not worth making, or must not be made."""
    if all(root_of(target.type).at(doubt.steps).write_only for doubt in doubts):
        return f"The property is write-only, so {ACTION} is unsupported."
    if target.type in HOLD_SECRETS:
        return f"{ACTION} is unsupported here, since it could return a secret."
    return None if _identifier(target) else f"{ACTION} is unsupported for this resource."


def answer(aws: Aws, target: Target) -> Answer:
    reply = aws.call("cloudcontrol", "get_resource", TypeName=target.type, Identifier=_identifier(target))
    return Answer(ACTION, msgspec.json.decode(reply["ResourceDescription"]["Properties"], type=Json))


def _identifier(target: Target) -> str | None:
    if not target.type.startswith("AWS::"):
        return None if target.type.startswith("Custom::") else target.id
    names = identifier_of(target.type)
    if len(names) == 1 and names[0].lower().endswith("arn") and names[0] not in target.declared:
        return target.arn or target.id
    if len(names) > 1 and target.id.count("|") == len(names) - 1:
        return target.id
    parts = [target.text(name) for name in names]
    # The physical id is the one part that the template does not give.
    return "|".join(part or target.id for part in parts) if names and parts.count(None) <= 1 else None
