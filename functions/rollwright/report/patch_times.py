"""How long each group took, from an image's publication until every instance ran it."""

from rollwright.commands.compliance import Standing
from rollwright.model.operations import Kind
from rollwright.report.sources import Sources
from rollwright.report.updates import with_kinds


def add_patch_times(sources: Sources) -> None:
    # An older release did not keep the time in the group's record. The end of its roll stands for it.
    finished = {
        (event.group, release): event.time
        for event, kind in with_kinds(event for event in sources.events if not event.kind)
        if event.event == "finished" and kind == Kind.ROLL
        for release in event.images
    }
    for group in sources.compliance.groups:
        for image in group.images:
            image.all_ran = image.all_ran or finished.get((group.key, image.id))
        group.patch_seconds = None if group.mixed else _patch_seconds(group)


def _patch_seconds(group: Standing) -> int | None:
    """With an image for each of two architectures, it is the longer time."""
    spans = (
        max(0, int((image.all_ran - image.published).total_seconds()))
        for image in group.images
        if image.instances and image.published and image.all_ran
    )
    return max(spans, default=None)
