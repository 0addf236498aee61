"""What a cloud says of an image beyond its identity. It is never stored."""

from datetime import datetime

from msgspec import Struct


class Scan(Struct, frozen=True):
    time: datetime | None = None
    """None if the image has not been scanned."""
    worst: str = ""
    """The severity of its worst finding. Empty if it has none."""
    fixable: tuple[str, ...] = ()
    """The severities that have a finding with a fix, worst first."""

    @property
    def has_a_fix(self) -> bool:
        """For a finding of its worst severity."""
        return self.worst in self.fixable


class ImageFacts(Struct, frozen=True):
    description: str = ""
    tags: dict[str, str] | None = None
    """Or labels. None if the cloud hides them."""
    made_from: str = ""
    """The image that it was copied or built from."""
    scan: Scan | None = None
    """None on a cloud that reports no scans."""
