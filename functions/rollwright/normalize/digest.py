"""Identities for JSON values."""

from hashlib import sha256

import msgspec

encoded = msgspec.json.Encoder(order="sorted").encode
"""Equal for equal values, whatever their key order. Unlike ==, it tells true from 1."""


def digest(value: object) -> str:
    """A short, stable hash."""
    return sha256(encoded(value)).hexdigest()[:16]


def value_digest(value: str) -> str:
    """What is stored in place of a tag's value, which may be secret."""
    return digest(value)[:8]


def identical(one: object, other: object) -> bool:
    return one == other and (isinstance(one, str) or encoded(one) == encoded(other))
