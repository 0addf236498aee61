"""The gate for a channel whose name the policy seems to misspell, so that its gates would guard nothing."""

from itertools import takewhile

from rollwright.model.reasons import Decision, Reason, hold
from rollwright.planner.proposals import Proposal, Starts
from rollwright.planner.view import View
from rollwright.policy.aws import AwsSource
from rollwright.policy.gcp import GcpSource
from rollwright.policy.model import ChannelPolicy


def its_channel_is_spelt_right(view: View, proposal: Proposal, starts: Starts) -> Decision | None:
    policy, channel = view.policy, proposal.group.record.channel
    if proposal.operation.in_place:
        return None
    for name in () if channel in policy.channels else policy.channels.keys() - view.channels:
        if is_one_slip(name, channel) and _may_be_for(policy.channels[name], view.snapshot.cloud):
            return _held(f"The policy has settings for the channel {name!r}", name, channel, channel)
    for freeze in () if proposal.operation.expedited else policy.freezes:
        if freeze.has_ended(view.now) or not freeze.has_begun(view.now) or channel in freeze.channel_names:
            continue
        for name in set(freeze.channel_names) - view.channels - policy.channels.keys():
            if is_one_slip(name, channel) and freeze.cloud in (None, view.snapshot.cloud):
                return _held(f"A freeze names the channel {name!r}", name, channel, name)
    return None


def is_one_slip(one: str, other: str) -> bool:
    """One letter is added, left out, changed, or swapped with the next. `web1` and `web2` are two names."""
    start = _shared(one, other)
    end = _shared(one[start:][::-1], other[start:][::-1])
    left, right = one[start : len(one) - end], other[start : len(other) - end]
    is_near = max(len(left), len(right)) == 1 or (len(left) == 2 and left == right[::-1])
    return is_near and not any(map(str.isdigit, left + right))


def _shared(one: str, other: str) -> int:
    """How many letters they begin with alike."""
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _may_be_for(entry: ChannelPolicy, cloud: str) -> bool:
    """An entry that names images only on the other cloud belongs to that cloud's deployment."""
    named = {"aws": entry.aws != AwsSource(), "gcp": entry.gcp != GcpSource()}
    return named[cloud] or not any(named.values())


def _held(cause: str, name: str, channel: str, to_declare: str) -> Decision:
    return hold(
        Reason.MISSPELT_CHANNEL,
        f"{cause}, which no group follows. If that means {channel!r}, correct the policy. If {name!r} is "
        f"another channel, add `{to_declare}: {{}}` under `channels`.",
    )
