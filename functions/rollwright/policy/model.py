"""The policy file's shape and defaults."""

from datetime import timedelta
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType, field, structs

from rollwright.errors import unknown
from rollwright.policy.aws import Account, AccountId, AwsSource, Refresh, Text, check_pause
from rollwright.policy.drift import DriftPolicy
from rollwright.policy.freezes import Freeze
from rollwright.policy.gcp import GcpSource, Mig
from rollwright.policy.values import (
    CheckName,
    Choice,
    Duration,
    Label,
    Section,
    Severity,
    Step,
    WaveNumber,
    Window,
    folded,
)

EXPEDITED_PAUSE = Duration(minutes=5)
"""The longest step or soak of an expedited image."""
_LEAST_PATCH_TIME, _LEAST_INSTANCE_AGE = timedelta(hours=1), timedelta(days=1)


class Mode(Choice):
    APPLY = "apply"
    OBSERVE = "observe"


class OnTags(Choice):
    REFRESH = "refresh"
    RETAG = "retag"


class OnDrift(Choice):
    REFRESH = "refresh"


class WavePolicy(Section, frozen=True):
    """The gates of one wave."""

    soak: Duration = field(default_factory=lambda: Duration(minutes=15))
    window: Window | None = None
    approval: bool = False
    checks: Annotated[tuple[CheckName, ...], Meta(max_length=10)] = ()
    steps: Annotated[tuple[Step, ...], Meta(max_length=10)] = field(
        default_factory=lambda: (Step("1"), Step("10%"))
    )
    step_time: Duration | None = None
    name: Label | None = None

    def __post_init__(self) -> None:
        check_pause("step_time", self.step_time)
        if self.name and self.name.isdecimal():
            raise ValueError("A wave's `name` must not be a number, which would be taken for another wave")
        if len(set(self.checks)) < len(self.checks):
            raise ValueError("`checks` names a check twice")
        for are_percentages in (False, True):
            sizes = [step.of(100) for step in self.steps if step.endswith("%") is are_percentages]
            if sizes != sorted(set(sizes)):
                raise ValueError(
                    "`steps` must ascend. Each step is the total of instances that have the image by its end"
                )

    @property
    def time_of_a_step(self) -> timedelta:
        seconds = (
            min(self.soak.whole_seconds, 900) if self.step_time is None else self.step_time.whole_seconds
        )
        return timedelta(seconds=seconds)

    def expedited(self) -> "WavePolicy":
        """The gates that are left for an expedited image."""
        step_time = Duration(seconds=min(self.time_of_a_step, EXPEDITED_PAUSE).total_seconds())
        soak = min(self.soak, EXPEDITED_PAUSE)
        return structs.replace(self, soak=soak, step_time=step_time, window=None, approval=False)


class ChannelPolicy(Section, frozen=True):
    """A named stream of images, and how it moves through its waves."""

    aws: AwsSource = AwsSource()
    gcp: GcpSource = GcpSource()
    min_age: Duration = field(default_factory=Duration)
    max_failures: Annotated[int, Meta(ge=0)] = 0
    patch_within: Duration | None = None
    max_severity: Severity | None = None
    waves: dict[WaveNumber, WavePolicy] = {}

    def __post_init__(self) -> None:
        names = [folded(wave.name) for wave in self.waves.values() if wave.name]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Two waves have the name {twice[0]!r}")
        if self.patch_within is not None and self.patch_within < max(_LEAST_PATCH_TIME, self.min_age):
            raise ValueError("`patch_within` must be at least 1h, and no less than `min_age`")

    def wave(self, number: int) -> WavePolicy:
        return self.waves.get(WaveNumber(number), _DEFAULT_WAVE)

    def wave_name(self, number: int) -> str:
        """Empty if the wave has no name."""
        return str(self.wave(number).name or "")

    def wave_label(self, number: int) -> str:
        """As in "wave 2 (production)"."""
        name = self.wave(number).name
        return f"wave {number} ({name})" if name else f"wave {number}"

    def wave_words(self, number: int) -> list[str]:
        """What people may call the wave: its number, and its name in lower case."""
        name = self.wave(number).name
        return [str(number), *([folded(name)] if name else [])]


class GroupPolicy(Section, frozen=True):
    """Enrols or tunes the groups that match. Later entries override earlier ones, key by key."""

    match: Text | None = None
    tags: dict[Text, str] = {}
    account: AccountId | None = None
    region: Text | None = None
    project: Text | None = None
    exclude: bool | None = None
    channel: Text | UnsetType | None = UNSET
    wave: WaveNumber | None = None
    on_tags: OnTags | UnsetType | None = UNSET
    on_drift: OnDrift | UnsetType | None = UNSET
    one_at_a_time: Label | UnsetType | None = UNSET
    max_instance_age: Duration | UnsetType | None = UNSET
    tag_keys: tuple[Text, ...] | None = None
    ignore_load_balancer: bool | None = None
    replace_undrained: bool | None = None
    refresh: Refresh = Refresh()
    mig: Mig = Mig()

    def __post_init__(self) -> None:
        if not (self.match or self.tags):
            raise ValueError("`match` is missing. An entry needs `match` or `tags`")
        if self.one_at_a_time and folded(self.one_at_a_time) in ("true", "false", "yes", "no", "on", "off"):
            raise ValueError("`one_at_a_time` is a name that the groups share, as in kafka, or else null")
        if isinstance(self.max_instance_age, Duration) and self.max_instance_age < _LEAST_INSTANCE_AGE:
            raise ValueError(
                "`max_instance_age` must be at least 1d, or else null. Note that 30m is 30 minutes"
            )


class Policy(Section, frozen=True):
    """Rollwright's policy file. Every key is optional."""

    mode: Mode = Mode.APPLY
    max_parallel: Annotated[int, Meta(ge=1, le=200)] = 10
    channels: dict[Text, ChannelPolicy] = {}
    groups: tuple[GroupPolicy, ...] = ()
    freezes: tuple[Freeze, ...] = ()
    accounts: tuple[Account, ...] = ()
    projects: tuple[Text, ...] = ()
    drift: DriftPolicy = field(default_factory=DriftPolicy)

    def __post_init__(self) -> None:
        for name in list(self.channels):
            if name != folded(name):
                if folded(name) in self.channels:
                    raise ValueError(f"The channel {folded(name)!r} is given twice")
                self.channels[folded(name)] = self.channels.pop(name)
        for number, freeze in enumerate(self.freezes):
            channels = map(self.channel, freeze.channel_names or self.channels)
            words = {word for each in channels for wave in each.waves for word in each.wave_words(wave)}
            for word in freeze.wave_words:
                if not word.isdecimal() and word not in words:
                    raise ValueError(f"freezes[{number}]: {unknown('wave', word, words)}")

    def channel(self, name: str) -> ChannelPolicy:
        return self.channels.get(name, _DEFAULT_CHANNEL)


REMOVABLE = frozenset(each.name for each in structs.fields(GroupPolicy) if each.default is UNSET)
"""The keys for which `null` takes back what a tag or an earlier entry has set."""
_DEFAULT_WAVE = WavePolicy()
_DEFAULT_CHANNEL = ChannelPolicy()
