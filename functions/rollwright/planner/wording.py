"""What a view says to people: names and commands that the CLI takes, and notices."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property

from rollwright.model.control import Control
from rollwright.model.evidence import Snapshot
from rollwright.model.images import Catalogue, Image
from rollwright.notices.notice import About, NamedImage, Notice, shorten
from rollwright.planner.group_view import GroupView
from rollwright.planner.wave_view import WaveView
from rollwright.policy.model import Policy

_NAMED = 10
_BODY_LIMIT = 6000
_GROUPS_IN_A_NOTICE = 50
_PLAIN_WORD = re.compile(r"\w[\w.-]*", re.ASCII)


class Wording:
    """A base of View, which sets these fields."""

    snapshot: Snapshot
    now: datetime
    policy: Policy
    seed: str
    control: Control
    groups: dict[str, GroupView]
    catalogues: dict[str, Catalogue]
    notices: list[Notice]

    def name(self, group: GroupView) -> str:
        """The shortest name that commands take for the group."""
        return group.listed.name if self._names[group.listed.name] == 1 else group.key

    def names(self, groups: list[GroupView]) -> str:
        more = len(groups) - _NAMED
        return ", ".join(map(self.name, groups[:_NAMED])) + f" and {more} more" * (more > 0)

    def command(
        self, verb: str, subject: GroupView | str = "", *options: str, image: Image | None = None
    ) -> str:
        """A command to suggest. A group whose name the CLI would take for an option is named by its key."""
        if isinstance(subject, GroupView):
            subject = subject.key if self.name(subject).startswith("-") else self.name(subject)
        named = ["--image", self.image_word(image)] if image else []
        return shlex.join(["rollwright", verb, *filter(None, (subject, *options)), *named])

    def image_word(self, image: Image) -> str:
        """For a command: its name, unless that needs quoting or another image has it too."""
        is_plain = _PLAIN_WORD.fullmatch(image.name) and self._releases_named[image.name] <= {image.release}
        return image.name if is_plain else image.id

    def approval(self, wave: WaveView) -> str:
        assert wave.release
        return self.command("approve", wave.channel, "--wave", str(wave.number), image=wave.release.images[0])

    def tell(
        self,
        kind: str,
        title: str,
        body: str,
        *commands: str,
        about: GroupView | WaveView | str = "",
        groups: Sequence[GroupView] = (),
        images: Iterable[Image] = (),
        wave: int | None = None,
        **facts: str,
    ) -> None:
        """Add a notice about a group, a wave or a channel. `facts` are further fields of its `about`."""
        if isinstance(about, GroupView):
            channel, groups = about.record.channel, groups or [about]
            wave = about.record.wave if channel else None
        elif isinstance(about, WaveView):
            channel, wave = about.channel, about.number
            images = images or (about.release.images[:1] if about.release else ())
        else:
            channel = about
        wave_name = "" if wave is None else self.policy.channel(channel).wave_name(wave)
        named = tuple(NamedImage(image.release, image.label) for image in images)
        keys = tuple(group.key for group in groups[:_GROUPS_IN_A_NOTICE])
        here = tuple(f"{command} --cloud {self.snapshot.cloud}" for command in commands)
        fields = About(channel, wave, wave_name, named, keys, **facts)
        notice = Notice(kind, title, shorten(body, _BODY_LIMIT), here, fields)
        if notice not in self.control.outbox and notice not in self.notices:
            self.notices.append(notice)

    @cached_property
    def _releases_named(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        releases = (release for listed in self.catalogues.values() for release in listed.releases)
        for image in (image for release in releases for image in release.images):
            found[image.name].add(image.release)
        for release, entry in self.control.quarantine.items():
            found[entry.name].add(release)
        return found

    @cached_property
    def _names(self) -> Counter[str]:
        """A channel's name counts too, since commands take either."""
        groups = Counter(group.listed.name for group in self.groups.values())
        return groups + Counter({*self.policy.channels, *(g.settings.channel for g in self.groups.values())})
