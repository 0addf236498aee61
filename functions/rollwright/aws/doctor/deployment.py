"""Whether the deployment is there, reaches its accounts, hears of changes and is heard."""

from rollwright.aws.access import send
from rollwright.aws.accounts import ROLLOUT_ROLE, Scope
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.session import Aws, Json
from rollwright.commands.doctor import Code, Examination
from rollwright.commands.doctor_fleet import report_unreachable
from rollwright.errors import CloudError
from rollwright.model.reasons import Action, Blocker, Reason
from rollwright.planner.group_view import GroupView


def find_function(exam: Examination, aws: Aws) -> Json | None:
    try:
        return aws.call("lambda", "get_function_configuration", FunctionName=exam.name)
    except CloudError as error:
        if error.code != "ResourceNotFoundException":
            exam.skip("deployment", exam.name, error)
            return None
    exam.find(
        Code.NOT_DEPLOYED,
        exam.name,
        f"There is no function {exam.name} in {aws.region}, so its role and topic were not checked.",
        "Deploy Rollwright. If it is deployed, choose its Region with AWS_REGION and its name with "
        "--deployment.",
        ["sam", "deploy", "--guided", "--stack-name", exam.name, "--region", aws.region],
    )
    return None


def check_reach(exam: Examination, every: list[Scope], *, deployed: bool) -> None:
    closed = []
    for scope in every:
        if not (error := exam.view.snapshot.unreachable.get(scope.name)):
            continue
        if (
            scope.member
            and scope.role == ROLLOUT_ROLE
            and error.code == "AccessDenied"
            and str(error).startswith("sts:")
        ):
            closed.append(scope.name)
            usual = (
                f"You may not assume {ROLLOUT_ROLE} there, which is normal. To check that account, give "
                "--profile or --role."
            )
            exam.skip("groups", scope.name, usual)
        else:
            fix = "Get the permission that the error names, or correct `accounts` in the policy."
            report_unreachable(exam, scope.name, error, fix)
    if closed and deployed:
        with exam.checking("further accounts", exam.name):
            _ask_function(exam, every[0].aws, closed)


def check_topic(exam: Examination, aws: Aws, function: Json) -> None:
    topic, chat = (setting(function, name) for name in ("ROLLWRIGHT_TOPIC", "ROLLWRIGHT_CHAT_TOPIC"))
    subscriptions = [
        subscription
        for arn in (topic, chat)
        for subscription in aws.items("sns", "list_subscriptions_by_topic", "Subscriptions", TopicArn=arn)
    ]
    if {each["TopicArn"] for each in subscriptions if ".chatbot." in each["Endpoint"]} == {topic}:
        cause = "AWS's chat integration is subscribed only to this topic, and drops its plain-text notices."
        exam.find(Code.WRONG_TOPIC, topic, cause, f"Give the chat channel the topic {chat} instead.")
    if not subscriptions:
        exam.notes.append(f"Nobody is subscribed to {topic}, so a failed rollout is announced to no one.")
    for subscription in subscriptions:
        if subscription["SubscriptionArn"] == "PendingConfirmation":
            endpoint, protocol = subscription["Endpoint"], subscription["Protocol"]
            target = ["--protocol", protocol, "--notification-endpoint", endpoint, "--region", aws.region]
            exam.find(
                Code.UNCONFIRMED_SUBSCRIPTION,
                endpoint,
                "The subscription is not confirmed, so this address gets no notices.",
                "Follow the link that SNS sent. To send the link again:",
                ["aws", "sns", "subscribe", "--topic-arn", subscription["TopicArn"], *target],
            )


def check_trail(exam: Examination, reader: ScopeReader, members: list[GroupView]) -> None:
    """Images and refreshes raise events of their own. Tag and template edits come only through a trail."""
    if not any(member.settings.on_tags or member.settings.on_drift for member in members):
        return
    aws, stopped = reader.aws, ""
    for trail in aws.call("cloudtrail", "describe_trails").get("trailList", ()):
        arn, home = trail["TrailARN"], trail.get("HomeRegion", aws.region)
        covers = trail.get("IsMultiRegionTrail") or home == aws.region
        if covers and _logs_changes(aws.call("cloudtrail", "get_event_selectors", TrailName=arn)):
            if aws.call("cloudtrail", "get_trail_status", Name=arn).get("IsLogging"):
                return
            stopped = arn
    exam.find(
        Code.NO_TRAIL,
        reader.scope.name,
        "No CloudTrail trail logs management writes here, so tag and template edits wait for the next sweep.",
        "Start the trail." if stopped else "Create a trail that logs management events, and start it.",
        ["aws", "cloudtrail", "start-logging", "--name", stopped, "--region", stopped.split(":")[3]]
        if stopped
        else (),
    )


def setting(function: Json, name: str) -> str:
    if value := function.get("Environment", {}).get("Variables", {}).get(name):
        return str(value)
    raise CloudError(
        f"The function {function['FunctionName']} does not show its environment variable {name}."
    )


def _ask_function(exam: Examination, aws: Aws, closed: list[str]) -> None:
    """Only the function can see these accounts. Its plan tells whether it does, and what holds there."""
    report = send(exam.name, {"action": "plan"}, aws)
    for problem in report["problems"]:
        if (scope := problem.partition(" ")[0]) in closed:
            fix = "Deploy infra/aws/member.yaml to that account, or correct `accounts` in the policy."
            exam.find(Reason.UNREACHABLE, scope, f"The function says: {problem}", fix)
    for group in report["groups"]:
        is_held = group["action"] == Action.HOLD and group["reason"] in set(Reason)
        if is_held and group["key"].rsplit("/", 1)[0] in closed:
            exam.find_hold(group["key"], Blocker(Reason(group["reason"]), group["detail"]))


def _logs_changes(selectors: Json) -> bool:
    for selector in selectors.get("AdvancedEventSelectors", ()):
        equals = {each["Field"]: each.get("Equals", ()) for each in selector["FieldSelectors"]}
        if "Management" in equals.get("eventCategory", ()) and "true" not in equals.get("readOnly", ()):
            return True
    return any(
        selector.get("IncludeManagementEvents", True) and selector.get("ReadWriteType") != "ReadOnly"
        for selector in selectors.get("EventSelectors", ())
    )
