"""The decision for a group that has nothing to do: why it stays as it is."""

from rollwright.model.control import channel_subject
from rollwright.model.images import labels
from rollwright.model.reasons import Decision, Reason, nothing, wait
from rollwright.notices.suggestions import joined
from rollwright.planner.checks import waiting_for_checks
from rollwright.planner.group_view import GroupView
from rollwright.planner.holds import remedy_for_follower, remedy_for_gone_image
from rollwright.planner.passed_over import passed_over
from rollwright.planner.patience import wait_or_hold
from rollwright.planner.relation import VersionRelation, coming_from, is_behind, relation
from rollwright.planner.releases import is_old_enough
from rollwright.planner.severity import remedy as remedy_for_objection
from rollwright.planner.soaking import soak_in_progress
from rollwright.planner.triggers.image import caveat
from rollwright.planner.view import View
from rollwright.planner.watching import failing_decision
from rollwright.planner.wave_view import WaveView


def explain(view: View, group: GroupView) -> Decision:
    decision = _why_it_stays(view, group)
    if decision.reason not in (Reason.UP_TO_DATE, Reason.PARTIAL, Reason.AHEAD, Reason.NO_IMAGE):
        return decision
    gone = {image.architecture: image for image in group.listed.launches if image.id in group.listed.gone}
    remedy = remedy_for_gone_image(group)
    warning = [f"{labels(gone)} is gone, so the group cannot launch instances. {remedy}"] * bool(gone)
    return decision._replace(detail=joined(decision.detail, *warning, *map(str, passed_over(view, group))))


def _why_it_stays(view: View, group: GroupView) -> Decision:
    listed, running, channel = group.listed, labels(group.launches), group.settings.channel
    if decision := failing_decision(view, group) or soak_in_progress(view, group):
        return decision
    # The canary's soak is over, and its wave's checks are not.
    waves = (wave for wave in group.waves if wave.state.canary == group.key)
    if decision := next(filter(None, (waiting_for_checks(view, wave) for wave in waves)), None):
        return decision
    if (wave := coming_from(view, group)) and wave.release:
        return wait(Reason.EARLIER_WAVE, f"The group waits for {wave.release.label} to pass {wave.label}.")
    if not listed.launches and listed.blocker:
        return wait_or_hold(listed.blocker, view.now)
    if bad := {i.architecture: i for i in group.images if i.release in view.control.quarantine}:
        rollback = view.command("rollback", group, image=next(iter(bad.values())))
        remedy = remedy_for_follower(group) or f"To roll the group back, run: {rollback}"
        return nothing(Reason.QUARANTINED, f"The group has {labels(bad)}, which is quarantined. {remedy}")
    if decision := _kept_from_its_only_image(view, group):
        return decision
    if listed.image_parameter:
        return nothing(Reason.FOLLOWS_PARAMETER, f"The group launches {running}. {caveat(group)}")
    if group.key in view.control.pins or channel_subject(channel) in view.control.pins:
        unpin = view.command("unpin", group if group.key in view.control.pins else channel)
        return nothing(
            Reason.PINNED,
            f"The group or its channel is pinned. To follow the newest image again, run: {unpin}",
        )
    for wave in group.waves:
        if not wave.release:
            return _without_image(view, wave)
        if relation(view, group, wave.release) is VersionRelation.AHEAD:
            detail = (
                f"The group runs or launches a newer image than its wave's {wave.release.label}, and is not "
                "moved back."
            )
            return nothing(Reason.AHEAD, detail)
    if spared := sum(instance.image.release not in group.releases for instance in listed.instances):
        detail = f"{spared} protected or standby instances keep an older image, as the policy says."
        if group.is_all_spared:
            detail += (
                f" No instance has run {running} yet. Rollwright will check the health of the first "
                "instances that do."
            )
        return nothing(Reason.PARTIAL, detail)
    copies = "".join(_unused_copy(group, wave) for wave in group.waves)
    detail = f"The group runs {running}.{copies}" if running else "The group's instances are up to date."
    return nothing(Reason.UP_TO_DATE, detail)


def _kept_from_its_only_image(view: View, group: GroupView) -> Decision | None:
    """`max_severity` keeps back the image that a parameter names, or every image of its channel."""
    for wave in group.waves if group.key not in view.control.pins else ():
        newest = wave.newest
        if not newest or (wave.release and not newest.forced) or not is_behind(view, group, newest):
            continue
        if objection := wave.bar_on(newest.id):
            remedy = remedy_for_objection(view, wave, newest, objection)
            detail = f"{newest.label} {objection}. {caveat(group)}".strip()
            return nothing(
                Reason.TOO_SEVERE if objection.finding else Reason.NEEDS_SCAN, f"{detail} {remedy}"
            )
    return None


def _unused_copy(group: GroupView, wave: WaveView) -> str:
    """Why a copy that was published after the group's image starts nothing."""
    assert wave.release
    here = (image for image in wave.release.images if image.region == group.listed.region)
    copy = next((image for image in here if image.source and image not in group.listed.launches), None)
    return f" {copy.label} is a copy of the same image, so it starts no rollout." if copy else ""


def _without_image(view: View, wave: WaveView) -> Decision:
    catalogue, newest = wave.catalogue, wave.newest
    if catalogue.problem:
        return wait(Reason.UNREACHABLE, f"The images of {wave.channel} cannot be read: {catalogue.problem}")
    if not newest:
        return nothing(Reason.NO_IMAGE, f"There is no {wave.architecture} image among {catalogue.source}.")
    if newest.id in view.control.quarantine:
        remedy = (
            f"Publish a newer image, or run: {view.command('retry', wave.channel, image=newest.images[0])}"
        )
        return nothing(Reason.QUARANTINED, f"{newest.label} is quarantined. {remedy}")
    if not is_old_enough(view, wave, newest):
        return nothing(Reason.NO_IMAGE, "No image of the channel has reached its min_age yet.")
    return nothing(
        Reason.UP_TO_DATE, f"The group needs no change. Its wave waits for {newest.label} to be tested."
    )
