"""A group and its instances, as a listing shows them on any cloud."""

from enum import Enum, auto
from typing import NamedTuple

from msgspec import Raw, Struct, structs

from rollwright.model.images import Image, Images, releases_of
from rollwright.model.opaque import NOTHING
from rollwright.model.reasons import Blocker
from rollwright.policy.enrolment import Settings


class InstanceState(Enum):
    HEALTHY = auto()
    STARTING = auto()
    UNHEALTHY = auto()
    RESERVE = auto()
    """In a warm pool, on standby or stopped: it has an image, and serves nothing."""


class Instance(NamedTuple):
    image: Image
    state: InstanceState = InstanceState.HEALTHY
    stale: bool = False
    """Its launch settings differ in content from the group's. Needed only with `on_drift`."""
    spared: bool = False
    """The policy says to leave it, because it is protected or on standby."""
    protected: bool = False
    """From scale-in, which is how a worker says that it is in the middle of a job."""


class Group(Struct, frozen=True):
    key: str
    """Unique in the deployment, and ends in /NAME."""
    name: str
    scope: str
    """The unit that is reachable or not: an account's Region, or a project's zone or region."""
    settings: Settings
    launches: tuple[Image, ...] = ()
    """What a new instance would get. Empty if that cannot be told, and then `blocker` says why."""
    instances: tuple[Instance, ...] = ()
    region: str = ""
    """Where its images have to be. It is empty on a cloud whose images are global."""
    owner: str = ""
    config: str = ""
    """A digest that changes when the content of the group's launch settings does."""
    tags: dict[str, str] | None = None
    """What new instances inherit, on a cloud that does not track whether older ones have it."""
    first_tags: dict[str, str] | None = None
    """The tags that it was made with, if an event says that it was enrolled from the start."""
    tags_pending: bool = False
    """On a cloud that tracks which instances have the group's tags: some instances lack them."""
    blocker: Blocker | None = None
    """Why no update can start. It is ignored while an operation of ours runs."""
    image_blocker: Blocker | None = None
    """Why its image cannot be changed."""
    image_parameter: str = ""
    """A parameter that gives each launch its image, whatever Rollwright does."""
    floating_image: Image | None = None
    """For an empty group whose template names an image family: the image that the family gives now."""
    has_signal: bool = False
    """Its health reflects the application, not only the machine."""
    reversible: bool = True
    """The images that it launches still exist, so it could go back to them."""
    gone: tuple[str, ...] = ()
    """The ids of the images that it names and can no longer launch."""
    swaps_in_place: bool = False
    """It can be pointed at another image with no instance replaced."""
    is_published: bool = False
    """The adapter publishes what it runs, for Terraform and cleanup jobs."""
    needs_cleanup: bool = False
    """The adapter has something to put in order, whether or not an operation has run."""
    cache: Raw = NOTHING
    restore: Raw = NOTHING
    """This and `cache` are stored in the group's record."""
    incarnation: str = ""
    """Tells the group apart from an earlier, deleted group of the same name."""
    stack_source: str = ""
    """If a stack owns it: a digest of the template versions that it names, which a deployment can change."""

    missing: int = 0
    """How many instances it is short of the number that should be in service."""
    members: str = ""
    """A digest that changes when instances come, go or are spared. Empty if the listing names none."""

    @property
    def in_stack(self) -> bool:
        return bool(self.stack_source)

    @property
    def size(self) -> int:
        return sum(instance.state is not InstanceState.RESERVE for instance in self.instances)

    @property
    def images(self) -> set[Image]:
        """What it launches or runs, apart from instances that are spared."""
        return {*self.launches, *(instance.image for instance in self.instances if not instance.spared)}

    @property
    def all_images(self) -> set[Image]:
        """What it launches or runs, including on instances that are spared."""
        return {*self.launches, *(instance.image for instance in self.instances)}

    def lacking(self, images: Images) -> int:
        """How many instances have yet to get one of these, apart from those that are spared."""
        wanted = releases_of(images)
        return sum(each.image.release not in wanted and not each.spared for each in self.instances)

    def plain(self) -> "Group":
        """Without the fields that an adapter's subclass adds, so that a snapshot holds no client."""
        return Group(*structs.astuple(self)[: len(Group.__struct_fields__)])
