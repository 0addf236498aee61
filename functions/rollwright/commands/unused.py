"""Channels and waves that the policy sets and no group has. Their gates would guard nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from rollwright.commands.reports import Report
from rollwright.errors import TYPO_LIKENESS, nearest
from rollwright.policy.aws import AwsSource
from rollwright.policy.gcp import GcpSource
from rollwright.policy.model import ChannelPolicy, Policy


class Unused(NamedTuple):
    key: str
    cause: str
    fix: str
    unread: frozenset[str]
    """The clouds that may yet use it."""

    @property
    def note(self) -> str:
        unless = f" Ignore this if the setting is meant for {' or '.join(sorted(self.unread))}." * bool(
            self.unread
        )
        return f"{self.cause}{unless}"


def unused(
    policies: Iterable[Policy], followed: Iterable[Report], read: Collection[str], in_use: Collection[str]
) -> list[Unused]:
    """One policy may serve two clouds. Unless both were `read` whole, only what looks like a slip counts."""
    waves: dict[str, set[int]] = defaultdict(set)
    for channel in followed:
        waves[channel["channel"]].update(channel["waves"])
    found = (each for policy in policies for each in _unused_in(policy, waves, {*read}, {*in_use}))
    return list(dict.fromkeys(found)) if read else []


def _unused_in(
    policy: Policy, waves: dict[str, set[int]], read: set[str], in_use: set[str]
) -> Iterator[Unused]:
    served = in_use | _named(aws=bool(policy.accounts), gcp=bool(policy.projects))
    yield from _unused_in_freezes(policy, waves, frozenset(served - read))
    for name, channel in policy.channels.items():
        sources = _named(aws=channel.aws != AwsSource(), gcp=channel.gcp != GcpSource())
        if name in waves:
            yield from _unused_waves(name, channel, waves[name], frozenset((served | sources) - read))
            continue
        unread = frozenset((sources or served) - read)
        likeness, other = nearest(name, waves)
        is_slip = likeness >= TYPO_LIKENESS and abs(len(name) - len(other)) <= 1
        if not unread or (is_slip and (not sources or sources & read)):
            cause = f"No group follows the policy's channel {name!r}, so its settings have no effect."
            advice = f" The nearest is {other!r}." * bool(other)
            yield Unused(
                f"channels.{name}",
                cause + advice,
                "Correct the channel's name, or remove the channel from the policy.",
                unread,
            )


def _unused_in_freezes(
    policy: Policy, waves: dict[str, set[int]], unread: frozenset[str]
) -> Iterator[Unused]:
    for index, freeze in enumerate(policy.freezes):
        channels = freeze.channel_names or waves
        words = {
            w for name in channels for n in waves.get(name, ()) for w in policy.channel(name).wave_words(n)
        }
        unknown_channels = [f"the channel {name!r}" for name in freeze.channel_names if name not in waves]
        for unused in unknown_channels or [f"wave {word}" for word in freeze.wave_words if word not in words]:
            cause = f"The freeze {freeze} names {unused}, which has no group, so it stops nothing there."
            yield Unused(f"freezes[{index}]", cause, "Correct the freeze's `channels` or `waves`.", unread)


def _unused_waves(
    name: str, channel: ChannelPolicy, had: set[int], unread: frozenset[str]
) -> Iterator[Unused]:
    ungated = had - {*channel.waves}
    if unread and not ungated - {min(had)}:
        return
    for number in sorted({*channel.waves} - had):
        _, _, other = min((abs(wave - number), wave not in ungated, wave) for wave in had)
        cause = (
            f"No group of {name} is in wave {number}, so the policy's settings for that wave have no effect. "
            f"The nearest is wave {other}."
        )
        fix = "Correct the wave's number in the policy or on the groups, or remove the wave from the policy."
        yield Unused(f"channels.{name}.waves.{number}", cause, fix, unread)


def _named(**clouds: bool) -> set[str]:
    return {cloud for cloud, is_named in clouds.items() if is_named}
