from dataclasses import dataclass, field
from itertools import count

from rollwright.state.store import ConflictError, Stored


@dataclass
class MemoryStore:
    """The Store protocol, in a dictionary."""

    documents: dict[tuple[str, str], Stored] = field(default_factory=dict)
    _versions: "count[int]" = field(default_factory=count)

    def get(self, kind: str, name: str) -> Stored | None:
        return self.documents.get((kind, name))

    def scan(self, kind: str) -> dict[str, Stored]:
        return {name: stored for (its_kind, name), stored in self.documents.items() if its_kind == kind}

    def put(self, kind: str, name: str, body: bytes, version: str | None) -> str:
        present = self.get(kind, name)
        if (present.version if present else None) != version:
            raise ConflictError(kind, name)
        stored = self.documents[kind, name] = Stored(body, str(next(self._versions)))
        return stored.version

    def locate(self, kind: str, name: str) -> str:
        return f"the document {kind}/{name}"

    def way_to_restore(self, kind: str, name: str) -> str:
        return "Put an earlier copy back."
