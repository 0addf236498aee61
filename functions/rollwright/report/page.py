"""The report as one HTML page, which has no script and loads nothing."""

from datetime import datetime, timedelta
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rollwright.notices.notice import printable
from rollwright.report import words
from rollwright.report.document import Mark, Report, Rollout
from rollwright.report.rollouts import FAILURES

_BAD = FAILURES | {"quarantined", "rollback", "withdrawn"}


class _Axis(NamedTuple):
    """The time that one rollout's chart covers."""

    start: datetime
    end: datetime

    @classmethod
    def of(cls, rollout: Rollout, now: datetime) -> "_Axis":
        return cls(rollout.started, max(rollout.ended or now, rollout.started + timedelta(minutes=1)))

    def at(self, time: datetime) -> float:
        """As a percentage of the chart's width."""
        return round(100 * min(1, max(0, (time - self.start) / (self.end - self.start))), 2)


def render(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("rollwright.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(words=words, axis_of=_Axis.of, tone=_tone)
    return environment.get_template("report.html").render(report=report)


def _visible(value: object) -> object:
    """A character that reverses or hides text is spelt out."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _tone(mark: Mark) -> str:
    return "bad" if mark.event in _BAD or mark.passed is False else "good" if mark.passed else "person"
