"""The steps of an update: how many instances get the image before the rest do."""

from datetime import timedelta

from msgspec import Struct


class Steps(Struct, frozen=True, omit_defaults=True):
    sizes: tuple[int, ...] = ()
    """Ascending. Each is how many instances have the image by the end of that step."""
    time: timedelta = timedelta()
    """How long each step is held, once its instances have warmed up."""
    optional: bool = False
    """The update needs no step if its own first batch is no larger."""

    def fitted(self, size: int, batch: int, smallest: int = 1) -> "Steps":
        """For a group of this size that is replaced `batch` at a time, and can take no smaller step."""
        sizes = sorted({max(each, smallest) for each in self.sizes})
        kept = tuple(each for each in sizes if each < size and (each < batch or not self.optional))
        return Steps(kept, self.time) if kept else NO_STEPS


NO_STEPS = Steps()
