"""Decides which of the rollout function's messages get a pass."""

from datetime import UTC, datetime

from rollwright.events import Doubt, Hint, ignore
from rollwright.gcp.events import Message
from rollwright.gcp.invocation import handle_event
from rollwright.gcp.lookout import GcpLookout
from rollwright.sieve import Sieve

_sieve = Sieve(GcpLookout(), seconds_a_call=25)


def serve(work: Hint | Doubt | Message, sent: str) -> None:
    now = _time(sent)
    if isinstance(work, Message):
        try:
            if now and work.is_sweep and _sieve.sift_before_sweep(now):
                _make_a_pass(Hint(), sent)
        finally:
            handle_event(work, sent)
    elif isinstance(work, Hint) or not now:
        _make_a_pass(work if isinstance(work, Hint) else work.hint, sent)
    elif _sieve.sift([work], now):
        _make_a_pass(Hint(), sent)
    else:
        ignore(f"a change to {work.subjects[0].name}, for now")


def _make_a_pass(hint: Hint, sent: str) -> None:
    with _sieve.passing(hint) as whole:
        handle_event(whole, sent)


def _time(sent: str) -> datetime | None:
    try:
        return datetime.fromisoformat(sent).astimezone(UTC)
    except (ValueError, OverflowError, TypeError):
        return None
