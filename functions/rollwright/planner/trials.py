"""Keeps each group's trial of an image up to date, and gathers the evidence that is weighed."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import structs

from rollwright.model.groups import InstanceState
from rollwright.model.health import GroupHealth, InstanceHealth
from rollwright.model.operations import Blame, Failure, Kind, Operation
from rollwright.model.trials import Trial
from rollwright.planner.group_view import GroupView
from rollwright.planner.health import Tally, failed_checks, firing_alarm, tally
from rollwright.planner.illness import usual_share
from rollwright.planner.patience import TO_OUTLAST
from rollwright.planner.view import View
from rollwright.planner.weighing import Count, Look, weigh

_FAILURES_KEPT = 500
"""More than any verdict needs, in a group of 3,000."""


def trial_of(view: View, group: GroupView, releases: Sequence[str], began: datetime) -> Trial:
    """The group's trial of these releases, or else a new one."""
    return group.trial_on(releases) or Trial(tuple(releases), began, usual_share(view, group))


def tally_in(trial: Trial, instances: Sequence[InstanceHealth], now: datetime, since: datetime) -> Tally:
    return tally(instances, now, since, extra_warmup=trial.extra_warmup, powers_off=trial.powers_off)


def judge_operation(
    view: View,
    group: GroupView,
    operation: Operation,
    new: GroupHealth,
    old: Sequence[InstanceHealth],
    *,
    in_a_step: bool = False,
) -> Failure | None:
    """By the instances that an update has launched, and those that it has yet to replace."""
    if operation.kind is Kind.ROLL_BACK:
        return _judge_way_back(tally(new.instances, new.time, operation.created))
    if operation.kind is Kind.ROLL:
        trial = trial_of(view, group, operation.releases, operation.created)
    else:
        trial = Trial((), operation.created, usual_share(view, group))
    trial, look = take_look(trial, new, old, trial.began)
    look = look._replace(is_early=in_a_step or _nothing_has_outlived(look))
    if operation.kind is not Kind.ROLL:
        return weigh(trial, look, Count())
    return judge_look(view, group, trial, look)


def take_look(
    trial: Trial, new: GroupHealth, old: Sequence[InstanceHealth], since: datetime
) -> tuple[Trial, Look]:
    """The trial with the failures that this reading shows, and the reading."""
    if not trial.powers_off and any(each.powered_off for each in tally(old, new.time, since).failing):
        trial = structs.replace(trial, powers_off=True)
    control = tally(old, new.time, since, powers_off=trial.powers_off)
    look = Look(new.time, tally_in(trial, new.instances, new.time, since), control, firing_alarm(new))
    fresh = [
        each
        for each in look.new.failing
        if each.times > trial.failed.get(each.id, 0) and (trial.second_try or not each.may_be_slow)
    ]
    if fresh := fresh[: _FAILURES_KEPT - len(trial.failed)]:
        ages = (each.took(trial.began) for each in fresh)
        failed = trial.failed | {each.id: each.times for each in fresh}
        trial = structs.replace(trial, failed=failed, last_failure=new.time, took=max(trial.took, *ages))
    if look.new.failing:
        repaired = sum(trial.failed.values()) - len(trial.failed)
        trial = structs.replace(trial, ran=max(trial.ran, look.new.seen + repaired))
    return trial, look


def judge_look(view: View, group: GroupView, trial: Trial, look: Look) -> Failure | None:
    """Store the trial in the group, and return the failure that this reading shows, if any."""
    group.trial = trial
    if not (look.alarm or look.new.failing):
        _clear_if_outlasted(view, group, trial, look)
        return None
    return weigh(trial, look, _elsewhere(view, group, trial))


def clear_suspicion(view: View, group: GroupView) -> None:
    """Other groups may have the image again. In this one, the first failure is not forgotten."""
    if group.trial and group.trial.second_try:
        group.trial = structs.replace(group.trial, is_cleared=True)
    for release, suspicion in list(view.control.suspects.items()):
        if suspicion.group == group.key and release in group.running_or_bringing:
            del view.control.suspects[release]
            view.note("cleared", "The image has passed its second try.", group, images=(release,))


def _clear_if_outlasted(view: View, group: GroupView, trial: Trial, look: Look) -> None:
    if not (first := trial.second_try) or oldest_serving(look, trial.began) < first.took + TO_OUTLAST:
        return
    clear_suspicion(view, group)
    if first.was_slow and group.soak and not (trial.failed or look.new.undecided):
        # The whole group has come up when given time, so the first try was no failure.
        group.trial = structs.replace(trial, second_try=None, slow_by=first.extra_warmup)


def oldest_serving(look: Look, began: datetime) -> timedelta:
    return max((look.time - (each.launched or began) for each in look.new.serving), default=timedelta())


def _nothing_has_outlived(look: Look) -> bool:
    """Whether no healthy new instance is older than the failed ones were. Then all may fail at that age."""
    if any(not each.launched for each in look.new.serving):
        return False
    oldest = oldest_serving(look, look.time)
    return any(each.age is None or each.age > oldest for each in look.new.failing) or not look.new.serving


def _judge_way_back(new: Tally) -> Failure | None:
    if len(new.failing) <= len(new.serving):
        return None
    return Failure(Blame.IMAGE, failed_checks(new, new.seen, "new instances"))


def _elsewhere(view: View, group: GroupView, trial: Trial) -> Count:
    """All the instances that have run the image in other groups."""
    count, releases = Count(), set(trial.releases)
    for other in view.groups.values():
        if other is group:
            continue
        its = other.trial_on(releases)
        if its and (its.failing or its.usual or its.ill):
            continue
        running = sum(
            each.image.release in releases and each.state is not InstanceState.RESERVE
            for each in (other.listed.instances if releases & other.releases else ())
        )
        count = count.plus(
            Count(sum(its.failed.values()), max(its.ran, running)) if its else Count(0, running)
        )
    return count
