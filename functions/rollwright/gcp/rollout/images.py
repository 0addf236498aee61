"""Images, their lineage, and the catalogue of each channel."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

from rollwright.errors import CloudError
from rollwright.gcp.api import Google, GoogleError, Json, any_of
from rollwright.model.images import Catalogue, Image, Release
from rollwright.normalize.google import resource_name, resource_path
from rollwright.policy.model import Policy

_FIELDS = (
    "selfLink,id,family,status,deprecated/state,labels,architecture,creationTimestamp,"
    "sourceImage,sourceImageId,diskSizeGb,guestOsFeatures"
)
_NAMES_A_CALL = 50
_FAMILY = "/global/images/family/"


Root = tuple[str, datetime | None]
"""The release that a copy belongs to, and that release's date."""


def is_family(path: str) -> bool:
    return _FAMILY in path


class Library:
    """The images that one pass has read."""

    def __init__(self, google: Google) -> None:
        self._google = google
        self._raw: dict[str, Json | None] = {}
        self._images: dict[str, Image] = {}
        self.remembered: dict[str, Root] = {}
        """What `overtaken` gave in earlier passes."""

    def catalogues(self, policy: Policy, channels: Iterable[str]) -> dict[str, Catalogue]:
        """One listing serves all the channels of a project."""
        by_project: dict[str, dict[str, str]] = defaultdict(dict)
        for channel in channels:
            source = policy.channel(channel).gcp
            by_project[source.project or self._google.project][channel] = source.family or channel
        catalogues = {}
        for project, families in by_project.items():
            found, problem, transient = defaultdict(list), "", False
            try:
                listed = self._list(project, "family", set(families.values()))
                self.load(resource_path(raw["sourceImage"]) for raw in listed if "sourceImage" in raw)
                for raw in filter(_is_current, listed):
                    found[raw["family"]].append((self.image(resource_path(raw["selfLink"])), raw))
            except CloudError as error:
                found, problem, transient = defaultdict(list), str(error), error.transient
            for channel, family in families.items():
                wanted = policy.channel(channel).gcp.labels.items()
                images = [image for image, raw in found[family] if wanted <= raw.get("labels", {}).items()]
                words = f"the images of the family {family} in {project}"
                words += f" labelled {', '.join(f'{k}={v}' for k, v in wanted)}" if wanted else ""
                catalogues[channel] = Catalogue(_releases(images), words, (), problem, transient)
        return catalogues

    def load(self, paths: Iterable[str]) -> None:
        """Read many at once. Whatever fails here is left to `raw`: an image can be shared by itself."""
        by_project = defaultdict(set)
        for path in paths:
            if path not in self._raw and not is_family(path):
                by_project[path.split("/")[1]].add(path)
        for project, wanted in by_project.items():
            try:
                self._list(project, "name", {resource_name(path) for path in wanted})
            except CloudError:
                continue
            for path in wanted:
                if not resource_name(path).isdecimal():
                    self._raw.setdefault(path, None)

    def raw(self, path: str) -> Json | None:
        """None if it is gone, or out of sight. A family's path gives its newest image."""
        if path not in self._raw:
            try:
                self._raw[path] = self._google.compute("GET", path, fields=_FIELDS)
            except GoogleError as error:
                if error.transient or error.status not in (403, 404):
                    raise
                self._raw[path] = None
        return self._raw[path]

    def image(self, path: str, architecture: str = "x86_64") -> Image:
        """The architecture is for an image that cannot be read."""
        if not (raw := self.raw(path)):
            return Image(path, architecture, resource_name(path))
        if path not in self._images:
            own = resource_path(raw["selfLink"])
            source, created = self._root(raw)
            architecture = "arm64" if raw.get("architecture") == "ARM64" else "x86_64"
            self._images[path] = Image(
                own, architecture, resource_name(own), source, created, owner=own.split("/")[1]
            )
        return self._images[path]

    def is_usable(self, path: str) -> bool:
        """A deprecated image can still be launched."""
        raw = self.raw(path)
        return raw is not None and raw.get("status") == "READY" and _state(raw) in ("ACTIVE", "DEPRECATED")

    def overtaken(self, catalogue: Catalogue) -> dict[str, Root]:
        """By number, the copies that would pass a newer release if their source were deleted."""
        return {
            raw["id"]: (image.release, image.created)
            for release in catalogue.releases
            for image in release.images
            if (raw := self.raw(image.id)) and "sourceImage" in raw
            for copied in [datetime.fromisoformat(raw["creationTimestamp"])]
            if raw["id"] in self.remembered
            or any(release.rank < other.rank <= copied for other in catalogue.releases)
        }

    def _root(self, raw: Json) -> Root:
        created = datetime.fromisoformat(raw["creationTimestamp"])
        if "sourceImage" not in raw:
            return "", created
        if raw["id"] in self.remembered:
            return self.remembered[raw["id"]]
        path, number = resource_path(raw["sourceImage"]), raw.get("sourceImageId")
        parent = self.raw(path)
        if parent and number in (None, parent["id"]):
            image = self.image(path)
            return image.release, image.created
        # Its source is gone. Some pipelines build every image under one name, and those are not one release.
        copies = (
            each for each in self._raw.values() if each and each.get("sourceImage") == raw["sourceImage"]
        )
        reused = parent or any(each.get("sourceImageId") != number for each in copies)
        return f"{path}#{number}" if reused else path, created

    def _list(self, project: str, field: str, values: Collection[str]) -> list[Json]:
        # A channel's name can be any text, and only what could name a family goes into a filter.
        names = sorted(value for value in values if re.fullmatch("[-a-z0-9]+", value))
        listed: list[Json] = []
        for start in range(0, len(names), _NAMES_A_CALL):
            listed += self._google.listed(
                f"projects/{project}/global/images",
                filter=any_of(field, names[start : start + _NAMES_A_CALL]),
                fields=f"nextPageToken,items({_FIELDS})",
            )
        self._raw.update((resource_path(raw["selfLink"]), raw) for raw in listed)
        return listed


def _state(raw: Json) -> str:
    return str(raw.get("deprecated", {}).get("state", "ACTIVE"))


def _is_current(raw: Json) -> bool:
    return raw.get("status") == "READY" and _state(raw) == "ACTIVE"


def _releases(images: list[Image]) -> tuple[Release, ...]:
    copies = defaultdict(list)
    for image in images:
        copies[image.release, image.architecture].append(image)
    return tuple(Release(tuple(same), same[0].created) for same in copies.values() if same[0].created)
