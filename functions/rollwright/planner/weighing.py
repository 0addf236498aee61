"""Weighs the failures of an image's instances: against chance, and against the old instances.

docs/reference/verdicts.md has the resulting numbers.
"""

from datetime import datetime, timedelta
from math import exp, lgamma, log
from typing import NamedTuple

from rollwright.model.operations import Blame, Failure
from rollwright.model.trials import Trial
from rollwright.planner.health import Tally, a_tenth
from rollwright.planner.patience import FOR_A_SLOW_START, TO_BE_REPLACED

_BY_CHANCE, _IN_THIS_TIME, _AT_MOST = 0.01, timedelta(hours=4), 0.1
"""The share of a good image's instances that is taken to fail anyway."""
# Failures count against the image if the probability of so many by chance is below these.
_IN_A_STEP, _UNLIKELY, _CONCLUSIVE = 0.5, 0.05, 0.001
_BACKGROUND = 0.02
"""Old instances that fail no more than this are not having an outage."""


class Count(NamedTuple):
    failed: int = 0
    of: int = 0

    def plus(self, other: "Count") -> "Count":
        return Count(self.failed + other.failed, self.of + other.of)

    def chance(self, rate: float) -> float:
        """The probability that at least this many fail, if each instance fails at this rate."""
        failed, of = self.failed, max(self.of, self.failed)
        if not failed or rate >= 1:
            return 1
        if not rate:
            return 0
        ways = (lgamma(of + 1) - lgamma(n + 1) - lgamma(of - n + 1) for n in range(failed))
        fewer = (exp(each + n * log(rate) + (of - n) * log(1 - rate)) for n, each in enumerate(ways))
        return 1 - sum(fewer)


class Look(NamedTuple):
    """One reading of a group."""

    time: datetime
    new: Tally
    old: Tally
    alarm: str = ""
    is_early: bool = False
    """The update is in a step, or nothing has yet outlived the instances that failed."""
    has_soaked: bool = False


def weigh(trial: Trial, look: Look, elsewhere: Count) -> Failure | None:
    """`trial` has this look's failures already. `elsewhere` counts the image's instances in other groups."""
    if not (look.alarm or look.new.failing):
        return None
    slow = sum(each.id not in trial.failed for each in look.new.failing)
    certain = Count(sum(trial.failed.values()), trial.ran)
    own = Count(certain.failed + slow, trial.ran)
    rate = min(_AT_MOST, _BY_CHANCE * max(1, (look.time - trial.began) / _IN_THIS_TIME))
    if not (look.alarm or _is_suspicious(trial, look, own, elsewhere, rate)):
        return None

    control = max(look.old.share, trial.ill)
    if look.alarm:
        shared = control > trial.usual + _AT_MOST
    else:
        shared = control > trial.usual and own.chance(control) >= _UNLIKELY
    if shared and not look.alarm and (control <= _BACKGROUND or look.new.share < control / 2):
        # The image does no worse than the old one, and may be the cure.
        return None

    is_conclusive = min(certain.chance(rate), certain.plus(elsewhere).chance(rate)) < _CONCLUSIVE
    if shared:
        blame = Blame.INCONCLUSIVE
    elif look.alarm or trial.second_try or (is_conclusive and certain.failed and look.old.serving):
        blame = Blame.IMAGE
    else:
        blame = Blame.SUSPECTED
    ages = [each.took(trial.began) for each in look.new.failing]
    extra_warmup = FOR_A_SLOW_START if slow else timedelta()
    return Failure(
        blame, _evidence(trial, look, own, elsewhere), min(ages, default=timedelta()), extra_warmup
    )


def is_far_beyond_chance(count: Count, usual: float) -> bool:
    """Even for a group in which a tenth of the instances fail anyway."""
    return count.chance(usual + _AT_MOST) < _CONCLUSIVE


def _is_suspicious(trial: Trial, look: Look, own: Count, elsewhere: Count, rate: float) -> bool:
    if own.chance(trial.usual) >= _UNLIKELY:
        return False
    new, pooled = look.new, own.plus(elsewhere)
    present = len(new.serving) + len(new.undecided) + new.down
    lasts = trial.last_failure and look.time - trial.last_failure >= TO_BE_REPLACED and not look.has_soaked
    if 2 * new.down > present or (lasts and new.down > a_tenth(present)):
        return True
    if trial.second_try:
        # The first try counts as one failure, however many it had: they may have been one outage.
        return own.plus(Count(1, 1)).chance(rate) < _UNLIKELY
    if look.is_early and own.chance(rate) < _IN_A_STEP:
        return True
    return any(count.failed > 1 and count.chance(rate) < _UNLIKELY for count in (own, pooled))


def _evidence(trial: Trial, look: Look, own: Count, elsewhere: Count) -> str:
    """The figures come first, since a long sentence is cut at its end."""
    old, sentences = look.old, [look.alarm]
    if own.failed:
        sentences.append(
            f"{own.failed} of {max(own.of, own.failed)} new instances failed their health checks."
        )
    if old.seen:
        sentences.append(f"In the same minutes, {len(old.failing)} of {old.seen} old instances failed.")
    if before := trial.ill or trial.usual:
        sentences.append(f"Before the update, {before:.0%} of the group was failing.")
    if elsewhere.of:
        sentences.append(
            f"In other groups, {elsewhere.failed} of {elsewhere.of} instances on this image have failed."
        )
    if trial.second_try:
        sentences.append("This was the image's second try.")
    return " ".join(filter(None, (*sentences, look.new.causes)))
