"""An adapter's own typed data, which the core stores and hands back without looking inside."""

from typing import TypeVar

import msgspec
from msgspec import Raw

T = TypeVar("T")

NOTHING = Raw(b"{}")
_encode = msgspec.json.Encoder(order="deterministic").encode


def pack(value: object) -> Raw:
    data = _encode(value)
    # A stored record leaves a field out only if it is this very object.
    return NOTHING if data == b"{}" else Raw(data)


def unpack(packed: Raw, shape: type[T]) -> T:
    return msgspec.json.decode(packed, type=shape)
