"""The checks that read the same on every cloud. Each adapter's doctor runs them, with its own words."""

from collections.abc import Callable, Collection

from rollwright.commands.doctor import Code, Examination, Finding, is_replaced
from rollwright.commands.reports import followed
from rollwright.commands.unused import unused
from rollwright.errors import CloudError
from rollwright.model.evidence import ReadFailed
from rollwright.model.images import Image
from rollwright.model.reasons import Reason
from rollwright.planner.freezes import freezes_over
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import BEFORE_A_NOTICE
from rollwright.planner.severity import TO_GET_A_SCAN, groups_kept_from, limit_of, objection_to
from rollwright.planner.wave_view import WaveView
from rollwright.planner.way_back import way_back
from rollwright.policy.aws import Refresh
from rollwright.policy.gcp import Mig
from rollwright.policy.model import REMOVABLE, GroupPolicy


def check_copies(exam: Examination) -> None:
    for member in exam.members:
        group = member.listed
        for release in exam.awaited(member):
            if not release.copy_in(group.region, group.owner) and release.id not in member.releases:
                cause = f"{release.label} has no copy in {group.region}."
                exam.find(Reason.NO_COPY, member, cause, "Copy the image there, as part of each build.")


def check_signals(exam: Examination, cause: str, fix: str) -> None:
    for member in exam.members:
        if is_replaced(member.settings) and not member.listed.has_signal:
            consequence = "An image that boots with a broken application would pass as healthy."
            exam.find(Code.NO_HEALTH_SIGNAL, member, f"{cause} {consequence}", fix)


def check_channels(exam: Examination) -> None:
    for wave in exam.view.waves:
        catalogue = wave.catalogue
        if catalogue.problem:
            exam.skip("images", wave.channel, catalogue.problem)
        elif not any(release.architecture == wave.architecture for release in catalogue.releases):
            cause = f"There is no {wave.architecture} image among {catalogue.source}."
            fix = (
                "Publish an image, correct the channel's name on the groups, or correct the channel's "
                "source in the policy."
            )
            exam.find(Reason.NO_IMAGE, wave.channel, cause, fix)
        elif not wave.earlier and exam.view.policy.channel(wave.channel).max_severity:
            _check_scans(exam, wave)


def _check_scans(exam: Examination, first: WaveView) -> None:
    """Even if every group is up to date: what has kept one image from a scan will keep the next."""
    view, channel = exam.view, first.channel
    if not limit_of(view, channel):
        note = (
            f"{view.snapshot.cloud} reports no scans, so the max_severity of {channel} has no effect there."
        )
        exam.notes += [note] * (note not in exam.notes)
        return
    newest = first.by_rank[-1]
    objection = objection_to(view, first, newest.id)
    if objection and objection.finding and groups_kept_from(view, first.onwards(), newest):
        fix = "Publish a fixed image, or pin the channel to this image to roll it out anyway."
        exam.find(Reason.TOO_SEVERE, channel, f"{newest.label} {objection}.", fix)
    had_time = (
        r for r in reversed(first.by_rank) if r.id in view.scans or view.now - r.rank >= BEFORE_A_NOTICE
    )
    if (last := next(had_time, None)) and (found := objection_to(view, first, last.id)) and not found.finding:
        exam.find(Reason.NEEDS_SCAN, channel, f"{last.label} {found}.", TO_GET_A_SCAN)


def calendars(exam: Examination) -> list[str]:
    """Those that some group's next rollout would wait for."""
    freezes = (freeze for member in exam.members for freeze in freezes_over(exam.view, member))
    return sorted({freeze.calendar for freeze in freezes if freeze.calendar})


def check_calendars(exam: Examination, fix: str) -> None:
    for name in calendars(exam):
        try:
            exam.reader.calendar(name)
        except CloudError as error:
            # The function has its own permissions, which are checked apart.
            if error.transient or error.code.startswith("AccessDenied"):
                exam.skip("calendars", name, error)
            else:
                cause = f"The calendar cannot be read, so it counts as closed. {error}"
                exam.find(Code.CALENDAR_UNREADABLE, name, cause, fix)


def check_ways_back(exam: Examination, is_usable: Callable[[GroupView, Image], bool]) -> None:
    for member in exam.members:
        if not member.settings.channel or member.listed.image_parameter:
            continue
        if gone := [image for image in member.listed.launches if not is_usable(member, image)]:
            exam.find(
                Code.ROLLBACK_IMAGE_GONE,
                member,
                f"The group launches {gone[0].label}, which is gone or disabled. The group cannot scale "
                "out, and its next rollout has no image to roll back to.",
                "Restore the image, or publish a newer one. Keep each image for as long as a group runs it.",
            )
        elif gone := [image for image in earlier_images(exam, member) if not is_usable(member, image)]:
            exam.find(
                Code.ROLLBACK_IMAGE_GONE,
                member,
                f"A rollback would take the group to {gone[0].label}, which is gone or disabled.",
                "Restore the image, and have your clean-up keep the image before the newest. Until then, "
                "roll back with `rollwright pin`.",
            )


def earlier_images(exam: Examination, member: GroupView) -> list[Image]:
    return list((way_back(exam.view, member, member.releases) or {}).values())


def report_unreachable(exam: Examination, scope: str, error: ReadFailed, fix: str) -> None:
    exam.skip("groups", scope, error)
    if not error.transient:
        exam.find(Reason.UNREACHABLE, scope, f"The groups there cannot be read. {error}", fix)


def unmatched_entries(exams: list[Examination], others: Collection[str]) -> list[Finding]:
    """One policy may serve both clouds. `others` are in use too, and were not examined."""
    policies = [exam.view.policy for exam in exams]
    whole, in_use = _coverage(exams, others)
    findings = []
    for entry in {repr(entry): entry for policy in policies for entry in policy.groups}.values():
        clouds = _clouds_of(entry) & in_use
        is_used = _takes_groups_out(entry) or any(_matches(exam, entry) for exam in exams)
        if clouds and clouds <= whole and not is_used:
            cause = "This entry under `groups` in the policy matches no enrolled group, so it has no effect."
            fix = "Correct the entry's `tags` or `match` (case-sensitive), give it a `channel`, or remove it."
            name = entry.match or ", ".join(f"{key}={value}" for key, value in entry.tags.items())
            findings.append(Finding(Code.UNMATCHED_ENTRY, " and ".join(sorted(clouds)), name, cause, fix))
    return findings


def unused_settings(exams: list[Examination], others: Collection[str]) -> tuple[list[Finding], list[str]]:
    """Findings, and notes where a cloud that was not read may have the channel or the wave."""
    whole, in_use = _coverage(exams, others)
    channels = [channel for exam in exams for channel in followed(exam.view)]
    found = unused([exam.view.policy for exam in exams], channels, whole, in_use)
    clouds = " and ".join(sorted(whole))
    return (
        [Finding(Code.UNMATCHED_ENTRY, clouds, f.key, f.cause, f.fix) for f in found if not f.unread],
        [each.note for each in found if each.unread],
    )


def _coverage(exams: list[Examination], others: Collection[str]) -> tuple[set[str], set[str]]:
    """The clouds that were read whole, and those that are in use."""
    whole = {exam.view.snapshot.cloud for exam in exams if not exam.view.snapshot.unreachable}
    return whole, {*others, *(exam.view.snapshot.cloud for exam in exams)}


def _clouds_of(entry: GroupPolicy) -> set[str]:
    if entry.account or entry.project:
        return {"aws" if entry.account else "gcp"}
    tuned = {"aws": entry.refresh != Refresh(), "gcp": entry.mig != Mig()}
    return {cloud for cloud, is_tuned in tuned.items() if is_tuned} or set(tuned)


def _matches(exam: Examination, entry: GroupPolicy) -> bool:
    places = {index for index, own in enumerate(exam.view.policy.groups) if own == entry}
    return any(not places.isdisjoint(member.settings.entries) for member in exam.members)


def _takes_groups_out(entry: GroupPolicy) -> bool:
    """The groups that it matches are then not enrolled, and so not examined."""
    return bool(entry.exclude) or any(getattr(entry, key) is None for key in REMOVABLE)
