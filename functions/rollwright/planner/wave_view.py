"""One wave while it is being planned."""

from collections.abc import Iterator
from functools import cached_property

from rollwright.model.control import Wave
from rollwright.model.images import Catalogue, Release
from rollwright.planner.findings import Objection
from rollwright.planner.group_view import GroupView
from rollwright.policy.model import ChannelPolicy


class WaveView:
    """One wave of one track, with its groups."""

    def __init__(
        self,
        track: str,
        channel: str,
        number: int,
        state: Wave,
        policy: ChannelPolicy,
        catalogue: Catalogue,
        earlier: "WaveView | None",
        groups: list[GroupView],
    ) -> None:
        self.track, self.channel, self.number = track, channel, number
        self.architecture = track.rpartition("/")[2]
        self.state, self.catalogue, self.groups = state, catalogue, groups
        self.label = policy.wave_label(number)
        self.policy = policy.wave(number)
        """Once its release is chosen: the gates that apply to that release."""
        self.earlier = earlier
        self.later: WaveView | None = None
        self.release: Release | None = None
        self.barred: dict[str, Objection] = {}
        """The releases that it passes over for `max_severity`."""

    @property
    def title(self) -> str:
        return f"{self.label} of {self.channel}"

    @cached_property
    def newest(self) -> Release | None:
        return self.catalogue.newest(self.architecture)

    @cached_property
    def by_rank(self) -> list[Release]:
        """The releases of its architecture, oldest first."""
        own = (release for release in self.catalogue.releases if release.architecture == self.architecture)
        return sorted(own, key=lambda release: release.rank)

    @property
    def follows_its_channel(self) -> bool:
        """Otherwise its groups take their image from a parameter of their own."""
        return self.track == f"{self.channel}/{self.architecture}"

    @property
    def first(self) -> "WaveView":
        return self.earlier.first if self.earlier else self

    def bar_on(self, release: str) -> Objection | None:
        """Why the release does not reach this wave's groups, whether this wave bars it or an earlier one."""
        return self.barred.get(release) or (self.earlier.bar_on(release) if self.earlier else None)

    def onwards(self) -> Iterator["WaveView"]:
        wave: WaveView | None = self
        while wave:
            yield wave
            wave = wave.later
