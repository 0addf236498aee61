"""Short ways to write down groups that have a `max_instance_age` of 30 days. It is Monday at noon."""

from datetime import timedelta

from rollwright.model.ages import LaunchTimes, Oldest
from rollwright.policy.values import Duration
from tests.planner.table import NOW, Planned, done, group

LIMIT = timedelta(days=30)


def days(number):
    """So many days from now."""
    return NOW + timedelta(days=number)


def limited(name="a", settings=None, **fields):
    return group(name, settings={"max_instance_age": Duration(days=30)} | (settings or {}), **fields)


def launched(*ages, spared=()):
    """Ages are in days."""
    return LaunchTimes(*(tuple(sorted(days(-age) for age in each)) for each in (ages, spared)))


def aged(*of_days, spared=(), groups=None, record=None, known=None, **given):
    """Each group has instances of these ages, as is remembered. `ages=` gives the cloud another answer."""
    groups, times = groups or [limited()], launched(*of_days, spared=spared)
    oldest = Oldest(LIMIT, *(min(each, default=None) for each in (times.replaceable, times.spared)))
    keys = [each.key for each in groups]
    defaults = {
        "published": "v1",
        "waves": {1: done("v1")},
        "ages": dict.fromkeys(keys, times),
        "ages_read": NOW,
        "records": {key: {"oldest": oldest if known is None else known} | (record or {}) for key in keys},
    }
    return Planned(*groups, **defaults | given)


def window(text):
    return f"channels: {{web: {{waves: {{1: {{window: {text} UTC}}}}}}}}"


def freeze(start, end):
    """From and to so many days from now."""
    return f"freezes: [{{from: {days(start):%F %R} UTC, to: {days(end):%F %R} UTC}}]"
