"""Something that Rollwright did or found. Each event becomes an entry of the history.

A group's update has these events. They share `group`, `began`, `kind`, `reason`, `target` and `previous`.

    roll, roll-back, refresh, retag   It starts.
    finished                          It is verified. A soak may follow.
    superseded, abandoned             It ends in another way.
    failed, suspected, inconclusive   A verdict on it. After `finished`, it has only the images.

An exception to the rules has an event for its start, and one for its end that repeats the start in `ends`.
So an exception that began before the time that is read is either in some `ends`, or still in `Control`.

    pause        resume, or another pause   Control.pauses
    tag-paused   tag-resumed                Control.paused_by_tag
    pin          unpin, or another pin      Control.pin_orders
    expedite     expedite-ended             Track.expedited
    freeze       unfreeze                   Control.freezes

Entries that an older release wrote may have no field after `by`, and their `by` may be empty.
"""

from datetime import datetime

from msgspec import Struct

DETAIL_LIMIT = 900
ROLLWRIGHT = "Rollwright"
"""The actor of everything that no command did."""
UNNAMED = "an unnamed caller"
"""The actor of a command for which neither the cloud nor the command itself names one."""


class NotedImage(Struct, frozen=True, omit_defaults=True, gc=False):
    """An image as it was known at the time. The cloud may have deleted it since."""

    id: str
    name: str = ""
    source: str = ""
    """For a copy, the id of its release."""
    published: datetime | None = None
    """When its release was created, or when the channel's parameter was set to it."""

    @property
    def release(self) -> str:
        return self.source or self.id

    @property
    def label(self) -> str:
        return self.name or self.id


class Order(Struct, frozen=True, omit_defaults=True):
    """Who made an exception to the rules, when and why."""

    since: datetime | None = None
    """None for a pin that an older release stored."""
    by: str = ""
    why: str = ""
    until: datetime | None = None
    """When it was set to end by itself."""


class NotedFreeze(Struct, frozen=True, omit_defaults=True):
    """A freeze as the policy had it. It held only while it was in the policy."""

    start: datetime | None = None
    end: datetime | None = None
    calendar: str = ""
    """An AWS Change Calendar, in place of `start` and `end`."""
    channels: tuple[str, ...] = ()
    waves: tuple[str, ...] = ()
    """Numbers or names. With none, as with no channels, it covers them all."""
    why: str = ""


class StandingFreeze(Struct, frozen=True):
    freeze: NotedFreeze
    since: datetime
    """When Rollwright first saw it in the policy."""


class Event(Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    """Unique, and ascending within one invocation."""
    time: datetime
    event: str
    """What happened: an operation's kind when it starts, a command's name, or a word such as "promoted"."""
    detail: str
    channel: str = ""
    group: str = ""
    """The group's key. With no group and no channel, the event is about everything."""
    by: str = ""
    """Who sent the command, or ROLLWRIGHT."""
    images: tuple[str, ...] = ()
    """The releases that it is about."""
    wave: int | None = None
    check: str = ""
    blame: str = ""
    """For a failure: a value of `Blame`."""
    without_proof: tuple[str, ...] = ()
    """For an approval: the releases that go on although no group could prove them."""
    target: tuple[NotedImage, ...] = ()
    """For an update: what the group runs when it is done. For any other event: the images of `images`."""
    previous: tuple[NotedImage, ...] = ()
    """For a roll or a rollback: what the group launched before. For the end of a pin: what was pinned."""
    kind: str = ""
    """For an update: a value of `Kind`."""
    reason: str = ""
    """For an update: the `Reason` that it started for. For a deadline's event: the limit's name."""
    began: datetime | None = None
    """For an update: when it started."""
    expedited: bool = False
    """For an update: its image was expedited."""
    all_ran: datetime | None = None
    """For a finished roll or rollback: when every instance was first seen on `target`. None if `spared`."""
    spared: int = 0
    """For a finished roll or rollback: how many instances the policy left on another image."""
    undone: bool = False
    """For an abandoned roll: the group is on `previous` again, so no rollback follows."""
    passed: bool | None = None
    """For a check: its verdict."""
    why: str = ""
    """The reason that a person gave, with a command or for a freeze."""
    until: datetime | None = None
    """For a pause or a freeze: when it is set to end by itself."""
    ends: Order | None = None
    """The pause, pin, expedite or freeze that this event ends or replaces."""
    freeze: NotedFreeze | None = None
    """For `freeze` and `unfreeze`: what the policy has gained or lost. An edit is one event of each."""
    due: datetime | None = None
    """For `deadline`, `overdue` and `overdue-ended`: when the limit is reached."""
    left_out: int = 0
    """For a finished rollout: how many groups did not get the image, such as paused and pinned ones."""
