"""How long each group took, from an image's publication until every instance ran it."""

from datetime import datetime

from rollwright.commands.compliance import Standing
from rollwright.model.operations import Kind
from rollwright.report.sources import Sources
from rollwright.report.updates import with_kinds


def add_patch_times(sources: Sources) -> None:
    """The first such time counts, so a rollback to an image does not lengthen its time."""
    all_ran: dict[tuple[str, str], datetime] = {}
    for event, kind in with_kinds(sources.events):
        if event.event == "finished" and kind == Kind.ROLL and not event.spared:
            for release in event.images:
                all_ran.setdefault((event.group, release), event.all_ran or event.time)
    for group in sources.compliance.groups:
        group.patch_seconds = _patch_seconds(group, all_ran)


def _patch_seconds(group: Standing, all_ran: dict[tuple[str, str], datetime]) -> int | None:
    """With an image for each of two architectures, it is the longer time."""
    spans = [
        max(0, int((ran - image.published).total_seconds()))
        for image in group.images
        if image.instances and image.published and (ran := all_ran.get((group.key, image.id)))
    ]
    return None if group.mixed else max(spans, default=None)
