"""Which release each wave works on, and when it promotes it."""

from rollwright.rollout.fleet import Fleet, Lane, Member
from rollwright.rollout.model import Release
from rollwright.rollout.reasons import Action, Reason, hold
from rollwright.rollout.soaking import is_at_work, serving_canary, unconfirmed
from rollwright.rollout.standing import Standing, is_needed, standing
from rollwright.rollout.telling import tell_if_withdrawn
from rollwright.state.control import Stage, Wave, channel_subject

_PROMOTIONS_KEPT = 5


def choose(fleet: Fleet, lane: Lane) -> bool:
    """Set the lane's release, and say whether it is another one than before."""
    wave, before = lane.wave, lane.release
    allowed = _allowed(fleet, lane)
    present = allowed.get(wave.release)
    if lane.catalogue.problem and wave.release and not present:
        # It may only be out of sight.
        return False
    if not present and not wave.done:
        tell_if_withdrawn(fleet, lane)
    offered = _offered(fleet, lane, allowed)
    # A wave that has not begun waits for one that has been put before it.
    due = wave.done or not lane.earlier or wave.release in lane.earlier.wave.promoted
    keeps = present and (
        _is_committed(fleet, lane) or (due and (not offered or offered.rank <= present.rank))
    )
    lane.release = present if keeps else offered
    chosen = lane.release.id if lane.release else ""
    if chosen != wave.release or (not chosen and wave.since):
        lane.wave = Wave(chosen, fleet.now if chosen else None, promoted=wave.promoted)
        fleet.control.tracks[lane.track].waves[str(lane.number)] = lane.wave
    return lane.release != before


def is_old_enough(fleet: Fleet, lane: Lane, release: Release) -> bool:
    least, created = fleet.policy.channel(lane.channel).min_age, release.images[0].created
    return not least or not created or fleet.now - created >= least


def is_through(fleet: Fleet, lane: Lane) -> bool:
    """Its release is proven and not yet promoted, and every group that can have it has soaked."""
    release = lane.release
    if not release or lane.wave.done or not lane.wave.proven:
        return False
    return not any(is_at_work(fleet, m, release.id) or _is_waiting(fleet, m, release) for m in lane.members)


def conclude(fleet: Fleet, lane: Lane) -> bool:
    """Set the wave's stage from its groups' decisions, and say whether it has just promoted its release."""
    wave, release = lane.wave, lane.release
    if not release or wave.done:
        wave.stage = Stage.DONE if release else Stage.WAITING
        return False
    if is_through(fleet, lane) and not unconfirmed(fleet, lane):
        wave.promoted = [*(r for r in wave.promoted if r != release.id), release.id][-_PROMOTIONS_KEPT:]
        wave.stage = Stage.DONE
        for member in lane.members:
            if member.record.soak:
                member.record.soak.confirmed = False
        detail = f"Wave {lane.number} promoted {release.label}."
        fleet.note("promoted", detail, lane.channel, images=(release.id,), wave=lane.number)
        return True
    working = [member for member in lane.members if is_at_work(fleet, member, release.id)]
    waiting = [member for member in lane.members if _is_waiting(fleet, member, release)]
    if any(member.decision.reason is Reason.NEEDS_APPROVAL and member.can_prove(lane) for member in waiting):
        wave.stage = Stage.APPROVAL
    elif wave.proven:
        wave.stage = Stage.ROLLING if waiting or any(map(fleet.job, working)) else Stage.SOAKING
    elif not working and not is_needed(fleet, lane):
        wave.stage = Stage.DONE
    elif wave.canary or working:
        wave.stage = Stage.CANARY
    elif any(member.can_prove(lane) or member.absent for member in waiting):
        wave.stage = Stage.WAITING
    else:
        _block(fleet, lane, waiting)
    return False


def _allowed(fleet: Fleet, lane: Lane) -> dict[str, Release]:
    pinned = fleet.pinned(channel_subject(lane.channel), lane.catalogue, lane.architecture)
    return {
        release.id: release
        for release in (lane.catalogue.releases if pinned is None else pinned)
        if release.architecture == lane.architecture
        and release.id not in fleet.control.quarantine
        and (pinned or lane.earlier or is_old_enough(fleet, lane, release))
    }


def _offered(fleet: Fleet, lane: Lane, allowed: dict[str, Release]) -> Release | None:
    if lane.earlier:
        promoted = lane.earlier.wave.promoted
        # Going back by a pin or a parameter is a rollout too, so a proof from long ago does not count.
        proven = (allowed[r] for r in reversed(promoted) if r in allowed)
        return next((release for release in proven if not release.forced or release.id == promoted[-1]), None)
    # A failure must not start a walk back through images that were skipped and never tried.
    bad = [
        release.rank
        for release in lane.catalogue.releases
        if release.architecture == lane.architecture and release.id in fleet.control.quarantine
    ]
    eligible = [
        release
        for release in allowed.values()
        if release.forced or release.id in lane.wave.promoted or all(release.rank > rank for rank in bad)
    ]
    return max(eligible, key=lambda release: (release.rank, release.label, release.id), default=None)


def _is_committed(fleet: Fleet, lane: Lane) -> bool:
    """A wave that has put work into an image finishes it. One that has not may as well take a newer one."""
    wave = lane.wave
    if wave.done:
        return False
    if wave.started:
        return wave.proven or bool(serving_canary(fleet, lane))
    return wave.approved and wave.stage not in (Stage.BLOCKED, Stage.DONE)


def _is_waiting(fleet: Fleet, member: Member, release: Release) -> bool:
    return (
        member.decision.action not in (Action.HOLD, Action.NONE)
        and member.key not in fleet.control.pins
        and not fleet.is_held(member)
        and standing(fleet, member, release) is Standing.BEHIND
    )


def _block(fleet: Fleet, lane: Lane, empty: list[Member]) -> None:
    lane.wave.stage = Stage.BLOCKED
    approve = fleet.command("approve", lane.channel, "--wave", str(lane.number))
    for member in empty:
        if member.decision.reason in (Reason.CANARY_FIRST, Reason.NEEDS_APPROVAL):
            detail = f"No group in {lane.title} can prove the image. To go on without proof, run: {approve}"
            member.decision = hold(Reason.NO_PROOF, detail)
