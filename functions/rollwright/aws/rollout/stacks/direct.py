"""What a stack's template means for an instance refresh that goes round the stack."""

import logging

from rollwright.aws.rollout.groups import AwsGroup
from rollwright.aws.rollout.stacks.owner import Owner, owner_of
from rollwright.aws.rollout.stacks.update_policy import UpdatePolicy
from rollwright.aws.rollout.updates.preferences import preferences
from rollwright.aws.session import Json
from rollwright.aws.stack_template import UnknownValueError
from rollwright.errors import CloudError
from rollwright.model.operations import Kind, Operation
from rollwright.model.reasons import Blocker, Reason

log = logging.getLogger(__name__)


def old_first_problem(group: AwsGroup, operation: Operation) -> Blocker | None:
    if operation.kind is Kind.ROLL_BACK:
        return None
    if not (owner := _stack_that_differs(group, operation, preferences(group, operation, skips=True))):
        return None
    return Blocker(
        Reason.UPDATE_POLICY,
        f"The group's stack {owner.name} terminates an old instance before it launches the new one, but an "
        "instance refresh would run both at once. In the policy, set `refresh.min_healthy` to "
        f"{_floor(group)} and `refresh.max_healthy` to 100 to do as the stack does, or "
        "`refresh.max_healthy` to 110 to run both.",
    )


def old_first_percentages(group: AwsGroup, operation: Operation, wanted: Json) -> Json:
    """What to change in the preferences of a refresh that is not held, so that it does as the stack does."""
    if not _stack_that_differs(group, operation, wanted):
        return {}
    least = min(wanted["MinHealthyPercentage"], _floor(group))
    return {"MinHealthyPercentage": least, "MaxHealthyPercentage": 100}


def _floor(group: AwsGroup) -> int:
    size = int(group.native.asg["DesiredCapacity"])
    return 100 * max(0, size - 1) // max(1, size)


def _stack_that_differs(group: AwsGroup, operation: Operation, wanted: Json) -> Owner | None:
    """A lone or fixed-size group whose stack ends each old instance first may attach a disk or an address."""
    asg, size = group.native.asg, group.native.asg["DesiredCapacity"]
    is_fixed = size == 1 or 0 < asg["MinSize"] == asg["MaxSize"]
    if not is_fixed or group.settings.refresh.max_healthy or wanted["MaxHealthyPercentage"] == 100:
        return None
    try:
        owner = owner_of(group)
        policy = UpdatePolicy.of(owner.template, owner.declared) if owner else UpdatePolicy()
    except UnknownValueError:
        return None
    except CloudError as error:
        if not (error.is_denial or operation.kind is Kind.ROLL_BACK):
            raise
        # An account's role may be older than this read. `doctor` names the permission.
        log.warning("The update policy of %s was not checked. %s", group.name, error)
        return None
    return owner if policy.ends_old_first(size, asg["MaxSize"]) else None
