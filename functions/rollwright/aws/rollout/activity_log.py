"""The scaling activities of a whole account and Region, for when many of its groups are read at once."""

import logging
import re
from collections import defaultdict
from datetime import datetime, timedelta

from rollwright.aws.session import Aws, Json
from rollwright.errors import CloudError

_GROUPS_FOR_A_PAGE = 4
"""The log may cost one call for every so many groups that are asked about. Then each is read by itself."""
_FRESH_FOR = timedelta(seconds=15)
_LONGEST = timedelta(hours=6)
"""A group whose past is wanted from further back is read by itself."""
_ROUTINE = re.compile(r"in response to (an instance refresh|a difference between desired and actual)")

log = logging.getLogger(__name__)


class ActivityLog:
    def __init__(self, aws: Aws) -> None:
        self._aws = aws
        self._expected: dict[str, datetime] = {}
        self.outdated: set[str] = set()
        """The groups that have been described anew, and may have instances that the log lacks."""
        self._calls, self._is_given_up = 0, False
        self._by_group: dict[str, dict[str, Json]] = defaultdict(dict)
        self._span: tuple[datetime, datetime] | None = None
        """How far back the log reaches, and when it was read."""

    def expect(self, name: str, since: datetime) -> None:
        if self._aws.now() - since < _LONGEST:
            self._expected[name] = min(since, self._expected.get(name, since))

    def routine_of(self, name: str, since: datetime) -> list[Json] | None:
        """The group's activities that began since then, newest first. None if it must be read by itself.

        The log lacks what began earlier and ended later, such as a slow launch that its hook abandoned. That
        is followed by a termination, so a group that ended an instance for any unusual cause gets None.
        """
        self.expect(name, since)
        if name in self.outdated or self._aws.now() - since >= _LONGEST or not self._reach(since):
            return None
        found = [each for each in self._by_group[name].values() if each["StartTime"] >= since]
        endings = (each for each in found if not each.get("Description", "").startswith("Launching"))
        if not all(_ROUTINE.search(each.get("Cause", "")) for each in endings):
            return None
        return sorted(found, key=lambda each: each["StartTime"], reverse=True)

    def _reach(self, since: datetime) -> bool:
        now = self._aws.now()
        if self._span and now - self._span[1] > _FRESH_FOR:
            self._span = None
        if self._span and self._span[0] <= since:
            return True
        if self._is_given_up or not self._may_call():
            return False
        since = min(self._expected.values())
        bounds = {"StartTimeLowerBound": since} | (
            {"StartTimeUpperBound": self._span[0]} if self._span else {}
        )
        if is_whole := self._read(bounds):
            self._span = since, self._span[1] if self._span else now
        self._is_given_up = not is_whole
        return is_whole

    def _read(self, bounds: dict[str, datetime]) -> bool:
        # The bounds have whole seconds, and a second to spare in case they are exclusive.
        spare = {"StartTimeLowerBound": timedelta(seconds=-1), "StartTimeUpperBound": timedelta(seconds=2)}
        filters = [
            {"Name": name, "Values": [(time + spare[name]).isoformat(timespec="seconds")]}
            for name, time in bounds.items()
        ]
        try:
            for page in self._aws.pages(
                "autoscaling", "describe_scaling_activities", Filters=filters, MaxRecords=100
            ):
                self._calls += 1
                for each in page["Activities"]:
                    self._by_group[each["AutoScalingGroupName"]][each["ActivityId"]] = each
                if page.get("NextToken") and not self._may_call():
                    return False
        except CloudError as error:
            # AWS warns that this request may time out in a large account.
            log.info("Each group's scaling activities are read by themselves. %s", error)
            return False
        return True

    def _may_call(self) -> bool:
        return self._calls < len(self._expected) // _GROUPS_FOR_A_PAGE
