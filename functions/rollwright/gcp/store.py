"""The store, on Cloud Storage. An object's generation is its version."""

from base64 import b64encode
from dataclasses import dataclass, field
from hashlib import md5
from urllib.parse import quote

from rollwright.errors import CloudError
from rollwright.gcp.api import Google, GoogleError, Json
from rollwright.state.store import ConflictError, Store, Stored

_PAGE = 1000
"""The objects in one page of a listing."""
_seen: dict[str, bytes] = {}
"""The latest body of each object. A listing has no bodies, but its checksums show which are unchanged."""


@dataclass(frozen=True)
class BucketStore:
    google: Google
    bucket: str

    def get(self, kind: str, name: str) -> Stored | None:
        return self._download(kind, name)

    def _download(self, kind: str, name: str) -> Stored | None:
        path = f"/storage/v1/b/{self.bucket}/o/{quote(f'{kind}/{name}', safe='')}"
        try:
            reply = self.google.request("storage", "GET", path, params={"alt": "media"})
        except GoogleError as error:
            if error.status == 404:
                return None
            raise
        _seen[f"{kind}/{name}"] = reply.content
        return Stored(reply.content, reply.headers["X-Goog-Generation"])

    def scan(self, kind: str) -> dict[str, Stored]:
        found = {name: self._as_listed(kind, name, item) for name, item in self._list(kind).items()}
        return {name: stored for name, stored in found.items() if stored}

    def _list(self, kind: str) -> dict[str, Json]:
        query = {"prefix": f"{kind}/", "fields": "nextPageToken,items(name,generation,md5Hash)"}
        try:
            pages = list(self.google.pages("storage", "GET", f"/storage/v1/b/{self.bucket}/o", **query))
        except GoogleError as error:
            if error.status == 404:
                return {}
            raise
        return {
            item["name"].removeprefix(f"{kind}/"): item for page in pages for item in page.get("items", ())
        }

    def _as_listed(self, kind: str, name: str, item: Json) -> Stored | None:
        body = _seen.get(item["name"], b"")
        if b64encode(md5(body, usedforsecurity=False).digest()).decode() == item.get("md5Hash"):
            return Stored(body, item["generation"])
        return self._download(kind, name)

    def put(self, kind: str, name: str, body: bytes, version: str | None) -> str:
        query = {"uploadType": "media", "name": f"{kind}/{name}", "ifGenerationMatch": version or "0"}
        path, headers = f"/upload/storage/v1/b/{self.bucket}/o", {"Content-Type": "application/octet-stream"}
        # A pass writes one object several times, and its last write releases the lease.
        google = self.google.patient()
        try:
            reply = google.request("storage", "POST", path, params=query, data=body, headers=headers)
        except GoogleError as error:
            if error.status == 404:
                raise CloudError(
                    f"The bucket {self.bucket} does not exist. Deploy Rollwright first."
                ) from error
            if error.status != 412:
                raise
            # A write whose reply was lost conflicts with itself when it is repeated.
            if error.repeated and (stored := self._download(kind, name)) and stored.body == body:
                return stored.version
            raise ConflictError(kind, name) from error
        _seen[f"{kind}/{name}"] = body
        return str(reply.json()["generation"])

    def locate(self, kind: str, name: str) -> str:
        return f"the object gs://{self.bucket}/{kind}/{name}"

    def way_to_restore(self, kind: str, name: str) -> str:
        url = f"gs://{self.bucket}/{kind}/{name}"
        return (
            f"To restore it, list its versions with `gcloud storage ls --all-versions --long {url}`, and "
            f"copy the last good one back with `gcloud storage cp '{url}#GENERATION' {url}`."
        )


def for_many_reads(store: Store, objects: int) -> Store:
    """For a short run of reads and writes under the lease, among about so many objects of one kind."""
    if not isinstance(store, BucketStore):
        return store
    return _ListingStore(store.google, store.bucket, reads_alone=1 + 2 * objects // _PAGE)


@dataclass(frozen=True)
class _ListingStore(BucketStore):
    """After a few objects, one listing answers the first read of each further object.

    If someone changes an object after the listing, a write to it conflicts.
    """

    reads_alone: int
    _listings: dict[str, dict[str, Json]] = field(default_factory=dict)
    _asked: set[tuple[str, str]] = field(default_factory=set)

    def get(self, kind: str, name: str) -> Stored | None:
        is_repeated = (kind, name) in self._asked
        self._asked.add((kind, name))
        if is_repeated or len(self._asked) <= self.reads_alone:
            return self._download(kind, name)
        if kind not in self._listings:
            self._listings[kind] = self._list(kind)
        item = self._listings[kind].get(name)
        return self._as_listed(kind, name, item) if item else None
