"""What an operation stores, to recognise its update again. Each kind of token has one updater."""

from datetime import datetime
from typing import Any

from msgspec import Struct, field
from msgspec.json import Decoder

from rollwright.model.operations import Operation


class RefreshToken(Struct, frozen=True, omit_defaults=True, tag="refresh"):
    """StartInstanceRefresh takes no request token. Ours is the one after `after` that has these settings."""

    incarnation: str = field(name="group")
    after: str
    preferences: dict[str, Any]
    desired: bool
    """The refresh has a desired configuration."""
    equal_versions: dict[str, str] = field(name="twins")
    """For a version that the group names, an identical one that more of its instances run."""
    updated: bool = False
    """The group has been given the images without a refresh, and may replace its failed instances itself."""
    refresh: str = ""
    """The refresh's id, once it is known."""
    pending: dict[str, float] = {}
    """When instances were last seen on their way into service, in seconds since the epoch."""
    stepped: datetime | None = None
    """When the latest instance of a step went into service."""


class StackToken(Struct, frozen=True, omit_defaults=True, tag="stack"):
    stack: str
    created: bool = False
    """Its change set has been made."""
    refresh: RefreshToken | None = None
    """Set once the stack is updated, if that has left instances on the old image."""


class RetagToken(Struct, frozen=True, omit_defaults=True, tag="retag"):
    done: bool = False


Token = RefreshToken | StackToken | RetagToken
_DECODER = Decoder(Token)


def token_of(operation: Operation) -> Token:
    token: Token = _DECODER.decode(operation.token)
    return token
