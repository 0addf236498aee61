"""Sorts what reaches the rollout function into hints, doubts, commands and noise. Imports no SDK."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from rollwright.errors import BadInputError
from rollwright.events import About, Doubt, Hint, Subject, field, parsed, time_at

if TYPE_CHECKING:
    from rollwright.policy.model import Policy

PUBLISH_TAG = "rollwright-publish"
_SWEEP_SECONDS = 300
"""As template.yaml schedules it."""
OWN_SOURCE = "rollwright"
"""Of the events that Rollwright sends."""
WAKE = "Wake"
PUBLISHED_PARAMETERS = "/rollwright/"

_OWN_TAGS = "rollwright-"
_GROUP_CALLS = {"CreateAutoScalingGroup", "CreateOrUpdateTags", "DeleteTags"}
_TEMPLATE_CALLS = {"CreateLaunchTemplateVersion", "ModifyLaunchTemplate"}


class Typed(NamedTuple):
    """What a person sent. It is checked when it is run."""

    command: Any


class Wake(NamedTuple):
    """The function's message to itself, one of a chain."""

    hops: int
    until: int
    """When the chain ends, in seconds since the epoch."""
    has_spares: bool = False
    """Further messages are on their way, to take the chain up again if an invocation dies."""


Sorted = Hint | Doubt | Wake | Typed | None


def is_batch(event: Any) -> bool:
    records = event.get("Records") if isinstance(event, dict) else None
    return isinstance(records, list) and all(field(r, "eventSource", str, "") == "aws:sqs" for r in records)


def sort(event: Any) -> Sorted:
    """None means that the event is unrelated."""
    if not isinstance(event, dict):
        raise BadInputError('The event must be a JSON object, such as {"action": "plan"}.')
    if "action" in event:
        return Typed(event)
    if "Records" in event:
        messages = [field(record, "Sns.Message", str, "") for record in field(event, "Records", list)]
        return Hint() if any(map(_announces_build, messages)) else None
    if event.get("Type") == "Notification":
        return Hint() if _announces_build(field(event, "Message", str)) else None
    if "versionlessArn" in event or "outputResources" in event:
        return Hint() if _is_finished_build(event) else None
    if event.keys() & {"source", "detail-type", "detail"}:
        return _bus_event(field(event, "source", str), field(event, "detail-type", str), event)
    return Typed(event)


def sort_record(record: Any) -> Sorted:
    return sort(parsed(field(record, "body", str), "body"))


def last_sent(batch: dict[str, Any]) -> datetime | None:
    """When the queue got the newest message. The events' own times lag, each by its source's delay."""
    with suppress(BadInputError, ValueError, OverflowError, OSError):
        sent = max(int(field(record, "attributes.SentTimestamp", str)) for record in batch["Records"])
        return datetime.fromtimestamp(sent / 1000, UTC)
    return None


def _announces_build(message: str) -> bool:
    # Test messages and other senders share the topic, and need not be JSON.
    return message.lstrip().startswith("{") and _is_finished_build(parsed(message, "Message"))


def _is_finished_build(build: Any) -> bool:
    return field(build, "state.status", str, "") == "AVAILABLE" and field(build, "type", str, "AMI") == "AMI"


def _bus_event(source: str, kind: str, event: dict[str, Any]) -> Hint | Doubt | Wake | None:
    if source == "aws.autoscaling" and kind.startswith("EC2 Auto Scaling Instance Refresh"):
        group = field(event, "detail.AutoScalingGroupName", str)
        # A new refresh has nothing to show, but the invocation that started it may have died.
        return _doubt(event, About.REFRESH, [group]) if kind.endswith("Refresh Started") else _here(event)
    if (source, kind) == ("aws.cloudformation", "CloudFormation Stack Status Change"):
        return (
            _here(event)
            if field(event, "detail.client-request-token", str, "").startswith("rollwright-")
            else None
        )
    if (source, kind) == (OWN_SOURCE, WAKE):
        hops, until = (field(event, f"detail.{name}", int) for name in ("hops", "until"))
        return Wake(hops, until, event["detail"].get("has_spares") is True)
    if kind == "Scheduled Event":
        return Hint(sweep=_SWEEP_SECONDS)
    if not _matters(source, kind, event):
        return None
    if source == "aws.tag":
        return _image_tagged(event)
    if kind == "EC2 AMI State Change":
        about = About.IMAGE if event["detail"]["State"] == "available" else About.WITHDRAWAL
        return _doubt(event, about, [event["detail"]["ImageId"]])
    match field(event, "detail.eventName", str, ""):
        case "CreateAutoScalingGroup":
            return _birth(event)
        case "CreateOrUpdateTags" | "DeleteTags":
            return _group_tagged(event)
        case call if call in _TEMPLATE_CALLS:
            return _doubt(event, About.TEMPLATE, [_template_id(event, call)])
    return Hint()


def _doubt(event: dict[str, Any], about: About, names: list[str]) -> Hint | Doubt:
    """An event that names nothing could be about anything."""
    subjects = tuple(Subject(about, _place(event), name) for name in names)
    return Doubt(subjects) if names and all(names) else Hint()


def _image_tagged(event: dict[str, Any]) -> Hint | Doubt:
    """A tag that may have brought the image into a channel always gets a pass, which keeps its time."""
    images = [str(arn).rpartition("/")[2] for arn in field(event, "resources", list, [])]
    tags = event["detail"].get("tags")
    if (
        _has_publish_tag(event["detail"]["changed-tag-keys"])
        or not isinstance(tags, dict)
        or _a_channel_admits(tags)
    ):
        return Hint(tagged=tuple((image, time_at(event, "time")) for image in images))
    return _doubt(event, About.WITHDRAWAL, images)


def _a_channel_admits(tags: dict[str, Any]) -> bool:
    return any(
        all(tags.get(key) == value for key, value in source.tags.items())
        and (source.name or source.parameter or source.image_builder or _has_publish_tag(tags))
        for source in (channel.aws for channel in _policy().channels.values())
        if source.tags
    )


def _group_tagged(event: dict[str, Any]) -> Hint | Doubt:
    subjects = tuple(
        Subject(About.GROUP, _place(event), field(tag, "resourceId", str, ""), field(tag, "key", str, ""))
        for tag in field(event, "detail.requestParameters.tags", list, [])
    )
    is_plain = all(each.name and not each.key.strip().lower().startswith(_OWN_TAGS) for each in subjects)
    return Doubt(subjects) if subjects and is_plain else Hint()


def _template_id(event: dict[str, Any], call: str) -> str:
    """A request may give the template's name instead, but the reply has its id."""
    reply = f"responseElements.{call}Response"
    paths = (
        f"requestParameters.{call}Request.LaunchTemplateId",
        f"{reply}.launchTemplateVersion.launchTemplateId",
        f"{reply}.launchTemplate.launchTemplateId",
    )
    return next(filter(None, (field(event, f"detail.{path}", str, "") for path in paths)), "")


def _here(event: dict[str, Any]) -> Hint:
    return Hint(frozenset({_place(event)}))


def _place(event: dict[str, Any]) -> str:
    return f"{field(event, 'account', str, '')}/{field(event, 'region', str, '')}"


def _birth(event: dict[str, Any]) -> Hint:
    request = field(event, "detail.requestParameters", dict, {})
    tags = [
        {
            "Key": field(tag, "key", str),
            "Value": field(tag, "value", str, ""),
            "PropagateAtLaunch": tag.get("propagateAtLaunch", True),
        }
        for tag in field(request, "tags", list, [])
    ]
    return Hint(births=((_place(event), field(request, "autoScalingGroupName", str, ""), tags),))


def _matters(source: str, kind: str, event: dict[str, Any]) -> bool:
    match source, kind:
        case "aws.ec2", "EC2 AMI State Change":
            field(event, "detail.ImageId", str)
            return field(event, "detail.State", str) != "failed"
        case "aws.imagebuilder", "EC2 Image Builder Image State Change":
            return field(event, "detail.state.status", str) in ("AVAILABLE", "DEPRECATED", "DELETED")
        case "aws.tag", "Tag Change on Resource":
            return field(event, "detail.resource-type", str) == "image" and _selects_images(event)
        case "aws.ssm", "Parameter Store Change":
            return _names_an_image(field(event, "detail.name", str), field(event, "detail", dict))
        case "aws.ssm", "Calendar State Change":
            # The calendar is read before anything starts, so its closing needs no look.
            return field(event, "detail.state", str) == "OPEN"
        case "aws.autoscaling" | "aws.ec2", "AWS API Call via CloudTrail":
            call = field(event, "detail.eventName", str)
            ours = "rollwright" in field(event, "detail.userAgent", str, "").split()
            watched = _GROUP_CALLS if source == "aws.autoscaling" else _TEMPLATE_CALLS
            return call in watched and not ours and "errorCode" not in event["detail"]
        case "aws.cloudwatch", "CloudWatch Alarm State Change":
            alarm = field(event, "detail.alarmName", str)
            return any(alarm in (entry.refresh.alarms or ()) for entry in _policy().groups)
        case "aws.cloudformation", "CloudFormation Drift Detection Status Change":
            return field(event, "detail.status-details.stack-drift-status", str, "") == "DRIFTED"
    return False


def _selects_images(event: dict[str, Any]) -> bool:
    changed = set(map(str, field(event, "detail.changed-tag-keys", list)))
    return _has_publish_tag(changed) or any(
        changed & channel.aws.tags.keys() for channel in _policy().channels.values()
    )


def _has_publish_tag(keys: Iterable[object]) -> bool:
    return any(str(key).strip().lower() == PUBLISH_TAG for key in keys)


def _names_an_image(name: str, detail: dict[str, Any]) -> bool:
    # A write that validation rejected raises an event too.
    if "exception" in detail or name.startswith(PUBLISHED_PARAMETERS):
        return False
    return detail.get("dataType") == "aws:ec2:image" or any(
        name in channel.aws.parameters for channel in _policy().channels.values()
    )


def _policy() -> "Policy":
    from rollwright.policy.load import load_policy

    return load_policy()
