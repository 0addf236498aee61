"""Joins the snapshot with the stored state, and sorts the groups into tracks and waves."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy

from msgspec import structs

from rollwright.model.control import Control, State, Track, Wave
from rollwright.model.evidence import Snapshot
from rollwright.model.groups import Group
from rollwright.model.images import Catalogue, Release, releases_of
from rollwright.model.opaque import NOTHING
from rollwright.model.phases import AT_REST, IDLE, GroupState, Stall, UntilSettingsChange
from rollwright.model.reasons import Blocker, Decision, Reason, wait
from rollwright.model.records import GroupRecord
from rollwright.planner.cleanup import is_owed_a_cleanup, plan_last_cleanup
from rollwright.planner.floating import resolve_floating_images
from rollwright.planner.group_view import GroupView
from rollwright.planner.patience import wait_or_hold
from rollwright.planner.pauses import end_pauses_that_are_over
from rollwright.planner.severity import find_barred
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.enrolment import Settings
from rollwright.policy.model import Mode, Policy


def take_inventory(snapshot: Snapshot, state: State, policy: Policy, seed: str) -> View:
    view = View(snapshot, _working_copy(state.control), policy, seed)
    control, records = view.control, state.records.groups
    view.shared = state.records.shared | snapshot.shared
    control.scopes = sorted({*control.scopes, *snapshot.listed})
    # A scope that has never answered may hold the earlier waves, so no event may leave it out.
    view.look_wider = not snapshot.skipped.issubset(control.scopes)
    for scope in snapshot.unreachable:
        control.outages.setdefault(scope, Stall(view.now))

    for listed in snapshot.groups:
        stored = control.groups.get(listed.key, AT_REST)
        # A group that opts out in mid-rollout still gets its own settings back.
        if listed.settings.enrolled or is_owed_a_cleanup(stored):
            record = copy(records.get(listed.key)) or _new_record(listed, stored)
            view.groups[listed.key] = _present(view, listed, record, stored)
    for key in sorted(records.keys() - {listed.key for listed in snapshot.groups}):
        if group := _unlisted(view, key, copy(records[key]), control.groups.get(key, AT_REST)):
            view.groups[key] = group
    _tell_of_lost_records(
        view, [g for key, g in view.groups.items() if key in control.groups and key not in records]
    )
    resolve_floating_images(view)
    for group in view.groups.values():
        # A pass that does not read the group places it by this.
        group.record.runs = group.launches | group.record.runs
    _lay_out(view)
    for wave in view.waves:
        wave.barred = find_barred(view, wave)
    end_pauses_that_are_over(view)
    return view


def doubt_reading(view: View, group: GroupView) -> Decision | None:
    """Ignore a change in a group's images within a minute of the last one, since a listing may be stale.

    A stale answer would look like an image put back, or like a roll that is needed again.
    """
    last, reading = group.record.reading, group.reading(view.now)
    if last and last.digest == reading.digest:
        return None
    if not last or view.has_lasted(last.since):
        group.record.reading = reading
        return None
    listed, runs = group.listed, group.record.runs
    instances = tuple(i._replace(image=runs.get(i.image.architecture, i.image)) for i in listed.instances)
    group.see(structs.replace(listed, launches=tuple(runs.values()), instances=instances))
    return wait(
        Reason.SETTLING, "The group's images changed just now. Rollwright waits a minute to confirm that."
    )


def _working_copy(control: Control) -> Control:
    tracks = {
        name: structs.replace(track, waves={number: copy(wave) for number, wave in track.waves.items()})
        for name, track in control.tracks.items()
    }
    changeable = (
        "quarantine",
        "suspects",
        "left_failing",
        "pauses",
        "pins",
        "pin_orders",
        "last_starts",
        "outages",
    )
    return structs.replace(control, tracks=tracks, **{n: dict(getattr(control, n)) for n in changeable})


def _new_record(listed: Group, stored: GroupState) -> GroupRecord:
    """If the group has a state, its record was lost. That must not look like a change of channel."""
    return GroupRecord(listed.name, listed.scope, "" if stored is AT_REST else listed.settings.channel)


def _tell_of_lost_records(view: View, groups: list[GroupView]) -> None:
    if groups:
        body = (
            f"The control record knows {view.names(groups)}, but their stored `groups` document is missing. "
            "Their soaks, holds and updates go on. But the images that they ran before are forgotten, so "
            "they cannot be rolled back, and nor can the other groups of that document. To restore it, see "
            '"The state is damaged or lost" in the runbook.'
        )
        view.tell("damaged", "Some groups' records are lost", body, view.command("status"), groups=groups)


def _present(view: View, listed: Group, record: GroupRecord, stored: GroupState) -> GroupView:
    if listed.settings.problem and record.channel:
        # A mistyped tag must not take the group out of its wave, for the next to go ahead without proof.
        settings = structs.replace(listed.settings, channel=record.channel, wave=record.wave)
        listed = structs.replace(listed, settings=settings)
    group = GroupView(listed, record, stored)
    if record.channel != listed.settings.channel and not group.operation:
        # What it ran in another channel is nothing to contest, or to go back to.
        record.runs, record.past, group.hold, group.trial = {}, [], None, None
        group.move(IDLE)
    if isinstance(group.hold, UntilSettingsChange) and not group.hold.fingerprint:
        group.hold = structs.replace(group.hold, fingerprint=group.fingerprint)
    record.channel, record.wave = listed.settings.channel, listed.settings.wave
    # A group that opts out still keeps its peers waiting until its update is over.
    record.one_at_a_time = listed.settings.one_at_a_time or (record.one_at_a_time if group.operation else "")
    record.cache, record.restore, record.missed = listed.cache, listed.restore, None
    record.stream, record.incarnation = _stream(view, listed), record.incarnation or listed.incarnation
    if listed.in_stack and not record.stack_releases:
        # If Rollwright has rolled it directly already, the stack has what it ran before that.
        first = record.past[0] if record.wrote and record.past else record.runs or group.launches
        record.stack_releases = sorted(releases_of(first))
        record.stack_source = listed.stack_source
    return group


def _stream(view: View, listed: Group) -> str:
    channel, parameter = listed.settings.channel, listed.image_parameter
    catalogue = view.catalogues.get(channel)
    if not parameter or not catalogue or parameter in catalogue.parameters:
        return channel
    stream = f"{channel} via {listed.scope}:{parameter}"
    releases = tuple(Release((image,), image.created or view.now, forced=True) for image in listed.launches)
    view.catalogues[stream] = Catalogue(releases, f"the parameter {parameter}")
    return stream


def _unlisted(view: View, key: str, record: GroupRecord, stored: GroupState) -> GroupView | None:
    """Made up from its record. None if the group is gone, and has left nothing behind."""
    settings = Settings(channel=record.channel, wave=record.wave)
    listed = Group(key, record.name, record.scope, settings, tuple(record.runs.values()))
    group = GroupView(listed, record, stored, _absence(view, record, stored))
    if group.absent:
        return group
    is_owed = is_owed_a_cleanup(stored) or (record.restore != NOTHING and view.policy.mode is Mode.APPLY)
    # An account or a project that has left the policy is out of reach.
    is_in_reach = _covering(view.snapshot.listed, record.scope)
    return plan_last_cleanup(view, group) if is_owed and is_in_reach else None


def _absence(view: View, record: GroupRecord, stored: GroupState) -> Decision | None:
    """Why the snapshot lacks the group. None if the group is gone."""
    snapshot = view.snapshot
    if _covering(snapshot.skipped, record.scope):
        return wait(Reason.DEFERRED, "The group was not read in this pass.")
    if scope := _covering(snapshot.unreachable, record.scope):
        detail = f"{scope} cannot be read: {snapshot.unreachable[scope]}"
        return wait_or_hold(Blocker(Reason.UNREACHABLE, detail, view.control.outages[scope].since), view.now)
    # One listing may be stale, and the group's phase, hold and past must not be lost to that.
    record.missed = record.missed or view.now
    if (view.policy.mode is Mode.OBSERVE and not is_owed_a_cleanup(stored)) or view.has_lasted(record.missed):
        return None
    detail = "The group is no longer listed. Rollwright forgets it in a minute unless it reappears."
    return wait(Reason.SETTLING, detail)


def _covering(prefixes: Iterable[str], scope: str) -> str | None:
    return next((prefix for prefix in prefixes if f"{scope}/".startswith(f"{prefix}/")), None)


def _lay_out(view: View) -> None:
    tracks: dict[tuple[str, str], dict[int, list[GroupView]]] = defaultdict(lambda: defaultdict(list))
    for group in view.groups.values():
        if group.settings.channel:
            for architecture in group.launches or group.record.runs:
                tracks[group.record.stream, architecture][group.settings.wave].append(group)
    stored, view.control.tracks = view.control.tracks, {}
    for (stream, architecture), waves in sorted(tracks.items()):
        name = f"{stream}/{architecture}"
        view.control.tracks[name] = stored.get(name, Track())
        if stream in view.catalogues:
            _lay_out_track(view, name, view.catalogues[stream], waves)
    view.lost_tracks = {name: track for name, track in stored.items() if name not in view.control.tracks}


def _lay_out_track(view: View, name: str, catalogue: Catalogue, waves: dict[int, list[GroupView]]) -> None:
    channel = next(iter(waves.values()))[0].settings.channel
    policy, track = view.policy.channel(channel), view.control.tracks[name]
    if any(not _covering(view.control.scopes, scope) for scope in view.snapshot.unreachable):
        # An account that has never answered may hold the earlier waves. They must not be skipped.
        for number in [n for n in (1, *policy.waves) if n < max(waves)]:
            waves.setdefault(int(number), [])
    track.waves = {str(number): track.waves.get(str(number), Wave()) for number in waves}
    earlier = None
    for number, groups in sorted(waves.items()):
        state = track.waves[str(number)]
        wave = WaveView(name, channel, number, state, policy, catalogue, earlier, groups)
        if earlier:
            earlier.later = wave
        for group in groups:
            group.waves.append(wave)
        view.waves.append(earlier := wave)
