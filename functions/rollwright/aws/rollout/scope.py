"""Reads one account and Region for one pass, and keeps what it has read."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from rollwright.aws.accounts import Scope
from rollwright.aws.rollout.activity_log import ActivityLog
from rollwright.aws.rollout.images.amis import Amis
from rollwright.aws.rollout.templates.read import Templates
from rollwright.aws.rollout.templates.refs import refs, tags_of
from rollwright.aws.session import Aws, Json
from rollwright.errors import CloudError
from rollwright.model.records import Records
from rollwright.policy.enrolment import Enrolment, Settings
from rollwright.policy.model import Policy

T = TypeVar("T")

ACTIVE = ("Pending", "InProgress", "Baking", "Cancelling", "RollbackInProgress")


class ScopeReader:
    def __init__(self, scope: Scope, policy: Policy, enrol: Enrolment, records: Records, amis: Amis) -> None:
        self.scope, self.amis = scope, amis
        self.records = records
        """While the pass writes, these are the records that it has stored, and `shared` may be changed."""
        self._enrol = enrol
        self._by_account = any(entry.account for entry in policy.groups)
        self.asgs: dict[str, Json] = {}
        """Every group, enrolled or not: those that are not may share a template with one that is."""
        self.settings: dict[str, Settings] = {}
        self.refusals: dict[str, CloudError] = {}
        """By a group's name, the refused read that hides what it launches."""
        self.launch_times: dict[str, datetime | None] = {}
        """By instance, as far as they have been read. None for one that has ended."""
        self.published: dict[str, Json | None] = {}
        """By a group's name, its parameter for Terraform, as far as they have been read."""
        self.listed_after: datetime | None = None
        """The listing of the groups was asked for no earlier than this."""
        self._once: dict[tuple[str, ...], Any] = {}

    @property
    def aws(self) -> Aws:
        return self.scope.aws

    @cached_property
    def templates(self) -> Templates:
        return Templates(self.aws)

    @cached_property
    def activities(self) -> ActivityLog:
        return ActivityLog(self.aws)

    def key(self, name: str) -> str:
        return f"{self.scope.name}/{name}"

    def list_groups(self) -> None:
        self.listed_after = self.aws.transport.time
        self._read(MaxRecords=100)

    def reread(self, name: str) -> Json:
        self.activities.outdated.add(name)
        if not self._read(AutoScalingGroupNames=[name]):
            raise CloudError(f"The group {name} is gone.", transient=True)
        return self.asgs[name]

    def enrol(self, name: str, asg: Json) -> Settings:
        account = self.scope.account if self._by_account else ""
        return self._enrol(name, tags_of(asg), region=self.scope.region, account=account)

    def users_of(self, template: str) -> list[Json]:
        return [self.asgs[name] for name in self._users.get(template, ())]

    def refreshes(self, name: str, **params: object) -> list[Json]:
        """Newest first."""
        reply = self.aws.call(
            "autoscaling", "describe_instance_refreshes", AutoScalingGroupName=name, **params
        )
        found: list[Json] = reply["InstanceRefreshes"]
        return found

    def last_refresh(self, name: str) -> Json:
        return next(iter(self.refreshes(name, MaxRecords=1)), {})

    def once(self, read: Callable[[], T], *key: str) -> T:
        if key not in self._once:
            self._once[key] = read()
        result: T = self._once[key]
        return result

    def instance_type(self, name: str) -> Json:
        def read() -> Json:
            try:
                found = self.aws.call("ec2", "describe_instance_types", InstanceTypes=[name])
            except CloudError as error:
                # A group may list a type that this Region does not offer.
                if not error.code.startswith("InvalidInstanceType"):
                    raise
                return {}
            return next(iter(found["InstanceTypes"]), {})

        return self.once(read, "instance type", name)

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        users = defaultdict(list)
        for name, asg in self.asgs.items():
            for template in {
                ref.template for holder in (asg, *asg.get("Instances", ())) for ref in refs(holder)
            }:
                users[template].append(name)
        return users

    def _read(self, **params: Any) -> bool:
        found = False
        for asg in self.aws.items(
            "autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", **params
        ):
            # A group has a status only while it is being deleted.
            if not asg.get("Status"):
                name, found = asg["AutoScalingGroupName"], True
                self.asgs[name], self.settings[name] = asg, self.enrol(name, asg)
        return found
