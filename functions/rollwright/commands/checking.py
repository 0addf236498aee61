"""Takes the verdict of an outside check, such as a smoke test or a monitor."""

from rollwright.commands.command import Command
from rollwright.commands.results import Done, NoChangeError, NothingToActOnError
from rollwright.commands.rollback import carriers, take_back
from rollwright.commands.subjects import Subject, find_image, find_waves
from rollwright.errors import BadInputError, unknown
from rollwright.model.images import Image
from rollwright.model.operations import Blame, Failure
from rollwright.model.reasons import Reason
from rollwright.planner.checks import missing_checks
from rollwright.planner.failures import those_that_keep
from rollwright.planner.group_view import GroupView
from rollwright.planner.permits import is_coming_again
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.planner.way_back import whereabouts
from rollwright.policy.values import folded

_LISTED = 5


def check(view: View, subject: Subject, command: Command) -> Done:
    waves, name = find_waves(view, subject, command), folded(command.check)
    if not name or not command.image or command.passed is None:
        raise BadInputError("A verdict needs `check`, `image`, and `passed` as true or false.")
    names = {each for wave in waves for each in wave.policy.checks}
    if name not in names:
        where = subject.channel if command.wave is None else waves[0].title
        raise unknown(f"check of {where}", command.check, names)
    # A pipeline may name a copy in its own Region. The verdict is on the release.
    image = view.image_of(subject.channel, find_image(view, subject, command.image).release)
    waves = [wave for wave in waves if name in wave.policy.checks]
    if entry := view.control.quarantine.get(image.release):
        already = f"{image.label} is quarantined already. {entry.detail}"
        if command.passed:
            raise BadInputError(already)
        waves = _yet_to_go_back(view, waves, image, already)
    return _passed(view, waves, name, image) if command.passed else _failed(view, waves, name, image, command)


def _yet_to_go_back(view: View, waves: list[WaveView], image: Image, already: str) -> list[WaveView]:
    """A quarantine for another cause leaves groups on the image. A repeated verdict must move no more."""
    leaving = {image.release}
    still_on_image = {
        w: [g for g in carriers(view, w.groups, leaving) if not _is_leaving(g, leaving)] for w in waves
    }
    if not (keeping := [wave for wave in waves if still_on_image[wave]]):
        raise NoChangeError(already)
    if len({wave.number for wave in waves}) == 1:
        return keeping
    names = view.names([group for wave in keeping for group in still_on_image[wave]])
    rollback = view.command("rollback", waves[0].channel, image=image)
    raise NoChangeError(
        f"{already} Groups still on the image: {names}. To roll every group back, run: {rollback}"
    )


def _passed(view: View, waves: list[WaveView], name: str, image: Image) -> Done:
    """A check passes only once the canary runs the image. Before that, it has tested some other image."""
    release = image.release
    if wanting := [wave for wave in waves if wave.state.release == release and name in missing_checks(wave)]:
        for wave in wanting:
            wave.state.checks_passed = (*wave.state.checks_passed, name)
        first, missing = wanting[0], missing_checks(wanting[0])
        left = f" Checks still needed: {', '.join(missing)}." * bool(missing)
        message = f"{image.label} passed the check {name} in {first.title}.{left}"
        return Done(message, (release,), first.number, check=name, passed=True)
    for wave in reversed(waves):
        state = wave.state
        if state.release == release:
            is_past = name in state.checks_passed or state.done
        else:
            # A pin or a parameter that leads back to the image brings it through the wave again.
            is_past = release in state.promoted and not is_coming_again(wave, release)
        if is_past:
            raise NoChangeError(f"{image.label} is past the check {name} in {wave.title} already.")
    wait = view.command("wait", waves[0].channel, "--check", name, image=image)
    raise NothingToActOnError(
        f"No wave is waiting for the check {name} of {image.label} now. A check counts once the wave's "
        f"canary runs the image. To wait for that, run: {wait}"
    )


def _failed(view: View, waves: list[WaveView], name: str, image: Image, command: Command) -> Done:
    """It counts in the last wave that the image has reached, even after that wave has promoted it."""
    leaving = {image.release}
    reached = [w for w in waves if image.release in w.state.promoted or carriers(view, w.groups, leaving)]
    if not reached:
        rollback = view.command("rollback", waves[0].channel, image=image)
        raise NothingToActOnError(
            f"No wave with the check {name} has run {image.label}. To quarantine it anyway, run: {rollback}"
        )
    # A group of a later wave may have had the image out of turn, as by a pin.
    in_turn = [w for w in reached if not w.earlier or image.release in w.earlier.state.promoted]
    wave = (in_turn or reached)[-1]
    channel = wave.channel
    affected = carriers(view, wave.groups, leaving)
    title = f"{image.label} failed the check {name} in {wave.title}"
    cause = f"{title}.{command.signature}"
    take_back(view, affected, [image], Failure(Blame.IMAGE, cause), Reason.IMAGE_FAILED, channel)
    others = [group for group in view.groups.values() if group not in affected and leaving & group.releases]
    still_on_image, rollbacks = those_that_keep(view, others, [image])
    groups = list(affected)
    now = [whereabouts(view, group, leaving) for group in groups[:_LISTED]]
    now += [f"{len(groups) - _LISTED} more groups roll back."] * (len(groups) > _LISTED)
    outcome = " ".join((*now, "The image is quarantined and reaches no further group."))
    commands = view.command("status", channel), view.command("retry", channel, image=image), *rollbacks
    view.tell(
        "failed",
        title,
        f"{command.signature.strip()}\n\n{outcome}{still_on_image}".strip(),
        *commands,
        about=wave,
        groups=groups,
        images=[image],
        check=name,
        by=command.by,
        reason=command.reason,
    )
    to_move_them = f" To roll them back, run: {rollbacks[0]}" if rollbacks else ""
    message = f"{title}. {outcome}{still_on_image}{to_move_them}"
    return Done(message, (image.release,), wave.number, check=name, passed=False)


def _is_leaving(group: GroupView, releases: set[str]) -> bool:
    """Whether the group is rolling back from these releases, or was to and is held where it is."""
    return bool(group.avoids and releases.intersection(group.avoids.releases))
