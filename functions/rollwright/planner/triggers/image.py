"""The group is behind its wave's release, or its pin."""

from collections import Counter
from datetime import timedelta

from rollwright.model.images import Image, Images, Release, labels
from rollwright.model.operations import Kind
from rollwright.model.reasons import Action, Blocker, Decision, Reason
from rollwright.planner.gates import turn_in_wave
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import wait_or_hold
from rollwright.planner.proposals import Proposal, new_operation
from rollwright.planner.second_tries import first_try
from rollwright.planner.severity import kept_from
from rollwright.planner.steps import steps_for
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView

_Due = dict[WaveView, Release]


def propose_roll(view: View, group: GroupView) -> Proposal | Decision | None:
    if group.is_held or not group.due:
        return None
    listed, images = group.listed, dict(group.launches)
    # A group that is held says so before its turn, so that its wave does not wait for it.
    for blocker in filter(None, (listed.image_blocker, listed.blocker)):
        if (decision := wait_or_hold(blocker, view.now)).action is Action.HOLD:
            return decision
    kept = {wave: kept_from(view, group, wave, release) for wave, release in group.due.items()}
    if not (due := {wave: release for wave, release in group.due.items() if not kept[wave]}):
        return next(iter(kept.values()))
    # One update brings every architecture, but waits for none that the group has no instance of.
    waiting = {w for w in _on_trial(due) if not group.can_prove(w) and turn_in_wave(view, group, w)}
    due = {wave: release for wave, release in due.items() if wave not in waiting} or due
    # An expedited image goes alone, so that no other skips a gate with it.
    expedited = {wave: release for wave, release in due.items() if view.is_expedited(group, [release.id])}
    due = expedited or due
    if in_doubt := [wave for wave, release in due.items() if release.id in view.control.suspects]:
        # A second try brings one image, so that its failure condemns no other.
        alone = max(in_doubt, key=group.can_prove)
        due = {alone: due[alone]}
    for wave, release in due.items():
        image = release.copy_in(listed.region, listed.owner) or (release.images[0] if group.absent else None)
        if not image:
            detail = f"{release.label} has no copy in {listed.region} yet. Copy the image there."
            return wait_or_hold(Blocker(Reason.NO_COPY, detail, wave.state.since or view.now), view.now)
        images[wave.architecture] = image

    before = _before(group, due)
    releases = [release.id for release in due.values()]
    waves, second_try = _on_trial(due), first_try(view, group, releases)
    is_canary = bool(group.would_prove(waves))
    steps = steps_for(view, group, releases, is_canary=is_canary, second_try=second_try)
    extra_warmup = second_try.extra_warmup if second_try else timedelta()
    operation = new_operation(
        view,
        group,
        Kind.ROLL,
        Reason.OUTDATED,
        images,
        before,
        steps=steps,
        extra_warmup=extra_warmup,
        expedited=bool(expedited),
    )
    role = f", as the canary of {group.waves[0].label}" * is_canary + ", for a second try" * bool(second_try)
    role += ", expedited" * bool(expedited)
    detail = f"The group goes from {labels(before)} to {labels(images)}{role}. {caveat(group)}".strip()
    return Proposal(group, operation, detail, waves, second_try=second_try)


def caveat(group: GroupView) -> str:
    """Empty unless a parameter gives the group its image."""
    return (
        f"Every launch takes the image in {group.listed.image_parameter} at once, so Rollwright can neither "
        "keep a bad image from the group nor roll the group back."
    ) * bool(group.listed.image_parameter)


def _on_trial(due: _Due) -> list[WaveView]:
    """A group's own pin, and a release that its wave has promoted, need no approval and no canary."""
    return [wave for wave, release in due.items() if release is wave.release and not wave.state.done]


def _before(group: GroupView, due: _Due) -> Images:
    """What to go back to. If the group launches the target already, that is what most instances run."""
    before, listed = dict(group.launches), group.listed
    for wave, release in due.items():
        for images in (listed.launches, [instance.image for instance in listed.instances]):
            older = [i for i in images if i.architecture == wave.architecture and i.release != release.id]
            if older:
                before[wave.architecture] = Counter(older).most_common(1)[0][0]
                break
    return before


def first_move(view: View, group: GroupView) -> str:
    """For a group that is behind. Empty unless it has only ever run images from outside its channel."""
    if not group.waves or group.listed.image_parameter:
        return ""
    catalogue = group.waves[0].catalogue
    passed_over = {each.image.release for each in catalogue.passed_over}

    def is_outside(image: Image) -> bool:
        return not view.release_of(group, image) and image.release not in passed_over

    if catalogue.problem or not all(is_outside(i) for images in group.record.past for i in images.values()):
        return ""
    present = group.operation.before if group.operation else group.launches
    outside = {
        name: image
        for name, image in present.items()
        if is_outside(image) and image.created and image.id not in group.listed.gone
    }
    return (
        f"This is the group's first move from {labels(outside)}, which is not an image of "
        f"{group.settings.channel}. Check that the group is in the right channel."
    ) * bool(outside)
