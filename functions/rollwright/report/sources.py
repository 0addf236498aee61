"""What the report is made from, for one cloud."""

from dataclasses import dataclass, field
from datetime import datetime

from rollwright.commands.compliance import Compliance
from rollwright.model.control import Control
from rollwright.model.events import Event
from rollwright.policy.model import Policy
from rollwright.report.document import Drift


@dataclass
class Sources:
    cloud: str
    compliance: Compliance
    policy: Policy = field(default_factory=Policy)
    control: Control = field(default_factory=Control)
    events: list[Event] = field(default_factory=list)
    """Oldest first. Some are from before the period."""
    read_from: datetime | None = None
    """From when the history was asked for."""
    history_starts: datetime | None = None
    drift: Drift | None = None
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def image_name(self, release: str, event: Event | None = None) -> str:
        images = (*event.target, *event.previous) if event else ()
        noted = (image.name for image in images if image.release == release)
        return next(noted, "") or self.compliance.image_names.get(release, release)


def group_name(key: str) -> str:
    """A key ends in the name, so a group that has been deleted still has one."""
    return key.rpartition("/")[2]
