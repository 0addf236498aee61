"""Groups that something has happened to: when a hold is lifted, and images that someone else has set."""

from msgspec import structs

from rollwright.model.images import Images, labels, releases_of
from rollwright.model.phases import AvoidReleases, UntilSettingsChange
from rollwright.model.reasons import Decision, Reason, hold, wait
from rollwright.planner.group_view import GroupView
from rollwright.planner.relation import target
from rollwright.planner.view import View

ABOUT_THE_IMAGE = (Reason.IMAGE_FAILED, Reason.ROLLED_BACK)
"""These holds only keep a group off an image. Its tag changes and renewals still go ahead."""


def review_hold(view: View, group: GroupView) -> None:
    """Lift the group's hold if its cause has passed."""
    if isinstance(group.hold, UntilSettingsChange) and group.fingerprint != group.hold.fingerprint:
        group.hold = None
    elif avoids := group.avoids:
        # After a failed move to a copy, a pin on the release that the group has already is nothing new.
        has_news = avoids.reason != Reason.REFRESH_FAILED or avoids.lifted or bool(group.due)
        lifted = has_news and newer_release_is_due(view, group, avoids)
        group.hold = None if lifted and not group.due else structs.replace(avoids, lifted=lifted)


def held(group: GroupView) -> Decision | None:
    if not group.hold or not group.is_held:
        return None
    reason = Reason(group.hold.reason)
    return (wait if reason is Reason.SECOND_TRY else hold)(reason, group.hold.detail)


def contested(view: View, group: GroupView) -> Decision | None:
    """Someone has put an older image back, and nothing says that Rollwright may replace it."""
    older = _older(view, group, moved_images(group))
    if not older or not group.waves or group.listed.image_parameter or _was_made_again(group):
        return None
    wanted = {release.id for wave in group.waves if (release := target(view, group, wave))}
    if all(image.release in wanted or image.release in group.may_replace for image in older.values()):
        return None
    return hold(
        Reason.CONTESTED,
        f"Someone put the group back from {labels(group.record.runs)} to {labels(group.launches)}, which "
        "may be an emergency fix. To let Rollwright update the group again, run: "
        f"{view.command('retry', group)}",
    )


def accept_images(view: View, group: GroupView) -> None:
    """Record what the group launches now as what it runs, whoever set that."""
    record, launches, moved = group.record, group.launches, moved_images(group)
    if moved and not _older(view, group, moved):
        group.remember(record.runs)
    bad = {name: image for name, image in moved.items() if image.release in view.control.quarantine}
    releases = tuple(sorted(image.release for image in bad.values()))
    if bad and releases != group.stored.warned_of:
        # The record is stored first. If it had the image already, losing the second write would lose this.
        if releases != group.warned_of:
            _tell_of_bad_image(view, group, bad)
        group.warned_of = releases
        return
    group.may_replace = group.warned_of = ()
    if moved or (launches and launches.keys() != record.runs.keys()):
        record.runs = launches
    if launches and _was_made_again(group):
        record.incarnation = group.listed.incarnation
        record.stack_releases = sorted(releases_of(launches)) if group.listed.in_stack else []


def remedy_for_follower(group: GroupView) -> str:
    """Empty unless a parameter gives the group its image."""
    parameter = group.listed.image_parameter
    return f"To roll back, put an earlier image in the parameter {parameter}." if parameter else ""


def remedy_for_gone_image(group: GroupView) -> str:
    return "Restore the image, or publish a newer one." if group.waves else "Give the group another image."


def _was_made_again(group: GroupView) -> bool:
    """The group was deleted and made again under its name, so its image is not one that was put back."""
    return group.record.incarnation != group.listed.incarnation


def moved_images(group: GroupView) -> Images:
    """The images that the group launches, where they differ from those that its record says it runs."""
    runs = group.record.runs
    return {name: i for name, i in group.launches.items() if name in runs and runs[name].release != i.release}


def _older(view: View, group: GroupView, moved: Images) -> Images:
    runs = group.record.runs
    return {name: i for name, i in moved.items() if view.is_newer(group, runs[name], view.rank(group, i))}


def newer_release_is_due(view: View, group: GroupView, avoids: AvoidReleases) -> bool:
    targets = [release for wave in group.waves if (release := target(view, group, wave))]
    return not any(release.id in avoids.releases for release in targets) and any(
        release.forced or release.rank > avoids.ranks[release.architecture]
        for release in targets
        if release.architecture in avoids.ranks
    )


def _tell_of_bad_image(view: View, group: GroupView, bad: Images) -> None:
    """Someone, or an alias that the group follows, has given it an image that is known to fail."""
    title = f"{view.name(group)} now launches {labels(bad)}, which is quarantined"
    remedy = remedy_for_follower(group)
    body = f"Rollwright did not give the group that image, and does not roll it back. {remedy}".strip()
    view.note("quarantined", f"{title}.", group, images=tuple(image.release for image in bad.values()))
    rollbacks = (view.command("rollback", group, image=image) for image in bad.values())
    commands = [view.command("status", group)] if remedy else rollbacks
    view.tell("failed", title, body, *commands, about=group, images=bad.values())
