"""What a group's scaling activities tell: when instances were launched, and why they were ended."""

import re
from collections.abc import Collection
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.session import Json

_INSTANCE = re.compile(r"\bi-[0-9a-f]+")
_ILL = re.compile(r"in response to (?!.*\bEBS\b).*(checks? failure|user health-check)", re.IGNORECASE)
# A launch hook is how a group tests a new instance before it serves. Such an instance is never unhealthy.
_ABANDONED = re.compile(r"Lifecycle Action.*(ABANDON Result|Heartbeat Timeout)")
_FOUND_STOPPED = "terminated or stopped"


class Past(NamedTuple):
    """By instance id."""

    launched: dict[str, datetime]
    in_service: dict[str, datetime]
    """When the launch was over, hooks and all."""
    ill: dict[str, tuple[datetime, str]]
    """When it was ended for ill health, and how."""
    stopped: dict[str, datetime]
    """When the group found that it no longer ran. Only EC2 tells who stopped it."""


def read_past(group: AwsGroup, since: datetime) -> Past:
    return _as_past(_activities(group, since))


def routine_past(group: AwsGroup, since: datetime, in_doubt: Collection[str]) -> Past | None:
    """From the log that many groups share, if that has the launch of each instance that is `in_doubt`."""
    found = group.native.reader.activities.routine_of(group.name, since)
    past = None if found is None else _as_past(found)
    return past if past and past.launched.keys() >= set(in_doubt) else None


def _as_past(activities: list[Json]) -> Past:
    past = Past({}, {}, {}, {})
    for activity in activities:
        description, began = activity.get("Description", ""), activity["StartTime"]
        if not (found := _INSTANCE.search(description)):
            continue
        key, is_launch = found[0], description.startswith("Launching")
        ended: datetime = activity.get("EndTime") or began
        if is_launch:
            past.launched[key] = began
            past.in_service[key] = ended
        if is_launch and (abandoned := _ABANDONED.search(activity.get("StatusMessage", ""))):
            words = f"{key} was abandoned by its launch hook ({abandoned[1]})."
            past.ill[key] = ended, words
        elif not is_launch and (cause := _ILL.search(activity.get("Cause", ""))):
            past.ill[key] = began, f"{key} was taken out of service {cause[0]}."
        elif not is_launch and _FOUND_STOPPED in activity.get("Cause", ""):
            past.stopped[key] = began
    return past


def refused_launch(group: AwsGroup, since: datetime, codes: Collection[str]) -> str | None:
    """The message of the latest scaling activity that ended with one of these codes, if there is one."""
    refused = (each for each in _activities(group, since) if each.get("StatusCode") in codes)
    return next((each.get("StatusMessage", "") for each in refused), None)


def _activities(group: AwsGroup, since: datetime) -> list[Json]:
    """Newest first, and all of them: a large group has thousands in one refresh."""
    every = group.native.reader.aws.items(
        "autoscaling",
        "describe_scaling_activities",
        "Activities",
        AutoScalingGroupName=group.name,
        MaxRecords=100,
    )
    # Those that are still running come first, however old.
    return list(
        takewhile(lambda event: event.get("EndTime", since) >= since or event["StartTime"] >= since, every)
    )
