"""What the stored state keeps of an effect that has been carried out, refused or never sent."""

from datetime import datetime

from msgspec import structs

from rollwright.model.effects import Advance, Applied, CleanUp, Effect, EffectResult, NotSent
from rollwright.model.operations import Refusal
from rollwright.model.phases import IDLE, Active, GroupState, Starting, Stopping
from rollwright.planner.blame import judge_refusal


def after_effect(state: GroupState, effect: Effect, outcome: EffectResult, now: datetime) -> GroupState:
    """A command may have changed the state since the effect was planned."""
    phase = state.phase
    if isinstance(outcome, Applied):
        state = structs.replace(state, refusal=None)
    elif isinstance(outcome, Refusal) and not isinstance(effect, Advance):
        told = bool(state.refusal and state.refusal.told)
        return structs.replace(state, refusal=structs.replace(outcome, told=told))
    if isinstance(effect, CleanUp):
        return structs.replace(state, cleanup_due=state.cleanup_due and not isinstance(outcome, Applied))
    if not isinstance(phase, Active) or phase.operation.id != effect.operation.id:
        return state
    match outcome:
        case Applied(token) if token is not None:
            phase = structs.replace(phase, operation=structs.replace(phase.operation, token=token))
        case Applied() if isinstance(phase, Stopping):
            phase = structs.replace(phase, sent=True)
        case Refusal() if judge_refusal(outcome, now):
            phase = structs.replace(phase, refused=outcome)
        case NotSent() if (
            isinstance(effect, Advance) and effect.is_start and isinstance(phase, Starting | Stopping)
        ):
            phase = phase.interrupted or IDLE
    return structs.replace(state, phase=phase)
