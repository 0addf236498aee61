"""The images that a cleanup job must spare: those in use, on their way, and needed to go back."""

from rollwright.model.effects import CleanUp
from rollwright.model.images import Image, Release
from rollwright.planner.group_view import GroupView
from rollwright.planner.relation import is_behind, target
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.planner.way_back import way_back


def images_to_spare(view: View, group: GroupView) -> list[str]:
    listed, operation = group.listed, group.operation
    images = listed.all_images
    images.update(filter(None, [listed.floating_image]))
    if operation:
        images.update(operation.images.values(), operation.before.values())
    for leaving in (group.releases, group.must_leave):
        images.update((way_back(view, group, leaving) or {}).values())
    for wave in group.waves:
        for release in (target(view, group, wave), *_on_their_way(view, wave)):
            if release and is_behind(view, group, release):
                # A copy in another Region may be found only through its source.
                images.update(i for i in release.images if i.region == listed.region or i.id == release.id)
    return sorted({image.id for image in images if _is_real(image)})


def plan_publishing(view: View, group: GroupView) -> None:
    """Keep the list for a group that is published, and publish it again when it has gained an image."""
    record = group.record
    was_rolled = bool(record.spare or record.past)
    if not group.listed.is_published or not (was_rolled or group.effect):
        return
    spare = images_to_spare(view, group)
    if any(wave.catalogue.problem for wave in group.waves):
        spare = sorted({*spare, *record.spare})
    is_idle = not (group.effect or group.operation or group.in_doubt)
    record.spare_due |= was_rolled and not set(spare) <= set(record.spare)
    record.spare = spare
    if record.spare_due and is_idle and not view.starts_nothing:
        group.effect = CleanUp(group.key, only_spare=True)


def _on_their_way(view: View, wave: WaveView) -> list[Release]:
    """What this wave and the earlier ones work on or have last promoted, and whatever is newer still."""
    if wave not in view.on_their_way:
        waves = [each for each in wave.first.onwards() if each.number <= wave.number]
        ids = {release for each in waves for release in (each.state.release, *each.state.promoted[-1:])}
        begun = wave.first.release
        view.on_their_way[wave] = [
            release
            for release in wave.catalogue.releases
            if release.architecture == wave.architecture and release.id not in view.control.quarantine
            if release.id in ids or not begun or release.rank > begun.rank
        ]
    return view.on_their_way[wave]


def _is_real(image: Image) -> bool:
    """A placeholder, such as "a deleted image", has no date, and a name that is not part of its id."""
    return bool(image.created) or image.id.endswith(image.label)
