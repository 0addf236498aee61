"""Images, the releases that they are copies of, and a channel's catalogue of releases."""

from datetime import datetime

from msgspec import Struct, field


class Image(Struct, frozen=True, omit_defaults=True):
    id: str
    architecture: str
    name: str = ""
    source: str = ""
    """For a copy, the image at the root of its lineage. Also set where the id once meant another image."""
    created: datetime | None = None
    """A copy has its source's date. None means that the image is gone, and was never read."""
    region: str = field(default="", name="site")
    """Where it can be launched. It is empty for a global image."""
    owner: str = ""
    windows: bool = False

    @property
    def release(self) -> str:
        return self.source or self.id

    @property
    def label(self) -> str:
        return self.name or self.id


Images = dict[str, Image]
"""One image for each architecture."""


def releases_of(images: Images) -> set[str]:
    return {image.release for image in images.values()}


def labels(images: Images) -> str:
    return " and ".join(image.label for _, image in sorted(images.items()))


def changes_platform(*, to_windows: bool) -> str:
    """Why a Windows group is not given Linux, or a Linux group Windows."""
    new, old = ("Windows", "Linux") if to_windows else ("Linux", "Windows")
    return f"It is a {new} image, and the group runs {old}. Put the group in a channel of {old} images."


class PassedOver(Struct, frozen=True):
    """An image of a channel that groups do not get."""

    image: Image
    cause: str
    """Follows the image's name: "is disabled"."""
    architecture: str = ""
    """Of the groups that miss it. Empty if that is not known."""

    def __str__(self) -> str:
        return f"{self.image.label} {self.cause}."


class Release(Struct, frozen=True):
    """An image and its copies, which are promoted and quarantined together."""

    images: tuple[Image, ...]
    """They share their `release`, `architecture` and `created`."""
    rank: datetime
    """Orders a channel's releases: the creation date, or when the channel's parameter was set to it."""
    forced: bool = False
    """A parameter or a pin names it, so a group moves to it even from a newer image."""

    @property
    def id(self) -> str:
        return self.images[0].release

    @property
    def label(self) -> str:
        return self.images[0].label

    @property
    def architecture(self) -> str:
        return self.images[0].architecture

    def copy_in(self, region: str, account: str) -> Image | None:
        """The copy that can be launched in this Region, preferring the account's own."""
        at_hand = [image for image in self.images if image.region == region]
        return min(at_hand, key=lambda image: image.owner != account, default=None)


class Catalogue(Struct, frozen=True):
    """A channel's whole history of images that can be launched, from trusted owners only."""

    releases: tuple[Release, ...] = ()
    source: str = ""
    """Where they come from, in words: "AMIs tagged rollwright-publish=web"."""
    parameters: tuple[str, ...] = ()
    problem: str = ""
    """Set if it could not be read whole."""
    transient: bool = False
    passed_over: tuple[PassedOver, ...] = ()

    def lists(self, release: str) -> bool:
        return any(each.id == release for each in self.releases)

    def newest(self, architecture: str) -> Release | None:
        fitting = (release for release in reversed(self.releases) if release.architecture == architecture)
        return max(fitting, key=lambda release: release.rank, default=None)
