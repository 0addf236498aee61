"""Why a change cannot start yet. To add a condition, write a gate and list it in GATES."""

from collections.abc import Callable
from datetime import timedelta

from rollwright.model.control import Stage
from rollwright.model.evidence import Prepared, Priority, ReadPreflight
from rollwright.model.operations import Kind
from rollwright.model.reasons import Action, Blocker, Decision, Reason, hold, wait
from rollwright.planner.ages import read_ages
from rollwright.planner.changes import QUIET
from rollwright.planner.checks import waiting_for_checks
from rollwright.planner.freezes import it_is_not_frozen
from rollwright.planner.group_view import GroupView
from rollwright.planner.illness import it_is_healthy
from rollwright.planner.misspellings import its_channel_is_spelt_right
from rollwright.planner.patience import wait_or_hold
from rollwright.planner.proposals import Proposal, Starts
from rollwright.planner.quorums import its_peers_are_well, no_peer_is_changing
from rollwright.planner.relation import coming_from
from rollwright.planner.second_tries import its_image_is_in_no_doubt
from rollwright.planner.soaking import soak_in_progress
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView

Gate = Callable[[View, Proposal, Starts], Decision | None]
"""None lets the proposal pass."""

MAX_OPERATIONS = 500
"""What the control record has room for. Only rollbacks and retags can reach it."""
_RIDES_ALONG = timedelta(hours=6)
"""How long a change waits for an image that would replace the instances anyway."""
_WHY_A_REFRESH: dict[str, str] = {
    Reason.TAGS_CHANGED: "The group's tags changed",
    Reason.TOO_OLD: "The group's instances are close to max_instance_age",
}
_ONLY_STOP_REPLACING = (Reason.SUSPENDED, Reason.PROTECTED_INSTANCES)


def turn_in_wave(
    view: View, group: GroupView, wave: WaveView, new_canary: GroupView | None = None
) -> Decision | None:
    """The wave's approval, and then its canary and its checks."""
    assert wave.release
    image = wave.release.label
    if wave.policy.approval and not wave.state.approved:
        return wait(
            Reason.NEEDS_APPROVAL, f"{image} needs approval for {wave.label}. Run: {view.approval(wave)}"
        )
    if unchecked := waiting_for_checks(view, wave):
        return unchecked
    if wave.state.proven:
        return None
    if canary := new_canary or view.groups.get(wave.state.canary):
        return wait(
            Reason.CANARY_FIRST, f"The group waits for the canary, {view.name(canary)}, to test {image}."
        )
    # An empty group proves nothing, so it goes by the proof of an earlier wave or waits for this one's.
    if not group.can_prove(wave) and not group.absent and not wave.earlier:
        lack = f"has no {wave.architecture} instance" if group.listed.size else "is empty"
        return wait(Reason.CANARY_FIRST, f"The group {lack}, so it waits for a canary to test {image}.")
    return None


def edits_have_settled(view: View, group: GroupView) -> Decision | None:
    if (unapplied := group.record.unapplied) and view.now - unapplied.since >= QUIET:
        return None
    return wait(
        Reason.SETTLING, "The group's settings changed just now. Rollwright waits a minute for further edits."
    )


def its_turn(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    turns = (turn_in_wave(view, proposal.group, wave, starts.canaries.get(wave)) for wave in proposal.waves)
    return next(filter(None, turns), None)


def no_expedited_image_is_coming(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    """An older image would replace the instances needlessly, and keep the expedited one waiting."""
    group = proposal.group
    for own in () if proposal.operation.expedited or group.key in view.control.pins else group.waves:
        expedited, wave = view.control.tracks[own.track].expedited, own.earlier
        while wave and expedited:
            release, is_moving = wave.release, wave.state.stage is not Stage.BLOCKED and not wave.state.done
            is_newer = release and own.release and release.rank > own.release.rank
            if release and release.id in expedited and is_newer and is_moving and not own.bar_on(release.id):
                return wait(Reason.IMAGE_COMING, f"The group waits for {release.label}, which is expedited.")
            wave = wave.earlier
    return None


def its_last_image_is_cleaned_up(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    """A roll waits one pass after a soak. Otherwise back-to-back images would leave no time to clean up."""
    if not proposal.group.left_trial:
        return None
    view.wake_in(timedelta())
    return wait(
        Reason.DEFERRED,
        "Rollwright is cleaning up after the group's last rollout, and continues in its next pass.",
    )


def no_image_is_coming(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    group, unapplied = proposal.group, proposal.group.record.unapplied
    until = proposal.waits_for_an_image_until or (unapplied and unapplied.since + _RIDES_ALONG)
    if group.decision:
        # It has been offered a roll in this pass, and that has to wait or is held.
        coming = group.decision.action is Action.WAIT
    else:
        coming = not group.is_held and coming_from(view, group) is not None
    if coming and until and view.now < until:
        what = _WHY_A_REFRESH.get(proposal.operation.reason, "The group's launch settings changed")
        return wait(
            Reason.IMAGE_COMING,
            f"{what}. A new image is on its way, so the instances are replaced once, when it arrives.",
        )
    return None


def spreads_no_image(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    """A refresh gives every instance what the group launches, which must not be a bad or unproven image."""
    group = proposal.group
    launched = {image.release for image in group.listed.launches}
    names = " and ".join(image.label for image in group.listed.launches)
    if launched & view.control.quarantine.keys():
        detail = (
            f"The group launches {names}, which is quarantined, so no refresh starts. Roll the group back "
            "first."
        )
        return hold(Reason.QUARANTINED, detail)
    if group.settings.channel and group.is_mixed:
        published = launched <= {release.id for wave in group.waves for release in wave.catalogue.releases}
        remedy = (
            "The refresh waits until that image's rollout reaches the group"
            if published
            else "Publish that image, or take it out of the group's template"
        )
        return hold(
            Reason.UNPROVEN_IMAGE,
            f"A refresh would put the group on {names}, which has not been rolled out to it. {remedy}.",
        )
    return None


def nothing_blocks_it(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    listed, kind = proposal.group.listed, proposal.operation.kind
    blocker = (listed.image_blocker if kind.changes_image else None) or listed.blocker
    if not blocker or (
        (kind is Kind.RETAG or proposal.operation.in_place) and blocker.reason in _ONLY_STOP_REPLACING
    ):
        return None
    return wait_or_hold(blocker, view.now)


def soak_is_over(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    """New instances would cut the soak short, and this operation would be blamed if that image failed."""
    soak = proposal.group.soak
    kept = soak and any(image.release in soak.rolled for image in proposal.operation.images.values())
    return soak_in_progress(view, proposal.group) if kept else None


def window_is_open(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    window = view.wave_policy(proposal.group).window
    if window and not proposal.operation.expedited and not window.is_open(view.now):
        return wait(Reason.OUTSIDE_WINDOW, f"The group waits for its wave's window, {window}.")
    return None


def there_is_room(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    if len(starts.groups) >= MAX_OPERATIONS:
        detail = (
            f"{len(starts.groups)} groups are being changed, which is Rollwright's limit. This group waits "
            "for a free slot."
        )
        return wait(Reason.NO_SLOT, detail)
    return None


def a_slot_is_free(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    if starts.slots.total() >= (limit := view.policy.max_parallel):
        return wait(Reason.NO_SLOT, f"The group waits for a free slot: max_parallel is {limit}.")
    return None


def it_was_listed(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    """If it is the turn of a group that this pass skipped, the loop has to list every scope first."""
    if proposal.group.absent:
        view.look_wider = True
        starts.reserve(proposal)
    return proposal.group.absent


def its_ages_are_fresh(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    """Scaling may have taken the old instances away since their launch times were remembered."""
    if not proposal.operation.launched_before:
        return None
    found = read_ages(view, proposal.group, Priority.START)
    return found if isinstance(found, Decision) else None


def the_cloud_can_do_it(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    operation = proposal.operation
    priority = Priority.WAY_BACK if operation.kind is Kind.ROLL_BACK else Priority.START
    found = view.read(ReadPreflight(proposal.group.key, priority, operation), object)
    if isinstance(found, Prepared):
        proposal.prepared = found
        return None
    assert isinstance(found, Blocker | Decision)
    return wait_or_hold(found, view.now) if isinstance(found, Blocker) else found


_FOR_ANY = (nothing_blocks_it, no_peer_is_changing, there_is_room)
_TO_REPLACE = (
    nothing_blocks_it,
    soak_is_over,
    window_is_open,
    no_peer_is_changing,
    there_is_room,
    a_slot_is_free,
    it_was_listed,
)

GATES: dict[Kind, tuple[Gate, ...]] = {
    Kind.ROLL: (
        its_channel_is_spelt_right,
        its_image_is_in_no_doubt,
        no_expedited_image_is_coming,
        it_is_not_frozen,
        its_turn,
        its_last_image_is_cleaned_up,
        *_TO_REPLACE,
    ),
    Kind.REFRESH: (no_image_is_coming, spreads_no_image, it_is_not_frozen, *_TO_REPLACE),
    Kind.ROLL_BACK: _FOR_ANY,
    Kind.RETAG: (it_is_not_frozen, *_FOR_ANY),
}
"""In order. The first to give a decision stops the proposal."""

GATES_THAT_READ: dict[Kind, tuple[Gate, ...]] = {
    Kind.ROLL: (it_is_healthy, its_peers_are_well, the_cloud_can_do_it),
    Kind.REFRESH: (its_ages_are_fresh, it_is_healthy, its_peers_are_well, the_cloud_can_do_it),
    Kind.ROLL_BACK: (the_cloud_can_do_it,),
    Kind.RETAG: (its_peers_are_well, the_cloud_can_do_it),
}
"""They cost calls, so they come last, and only for a proposal that has passed all the others."""
