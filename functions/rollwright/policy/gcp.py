"""The policy's settings for Google Cloud."""

import re
from datetime import timedelta
from typing import Annotated, Self

from msgspec import Meta

from rollwright.normalize.google import resource_name
from rollwright.policy.values import Choice, Duration, Section

_NAME = "[a-z]([-a-z0-9]{0,61}[a-z0-9])?"

ProjectId = Annotated[str, Meta(pattern=r"^([-a-z0-9.]+:)?[a-z][-a-z0-9]*$")]


class Amount(str):
    """A number of VMs, or a percentage of the group, as in 3 or 20%."""

    @classmethod
    def parse(cls, text: str) -> Self:
        compact = text.replace(" ", "")
        if not re.fullmatch(r"[0-9]{1,4}|(100|[0-9]{1,2})%", compact):
            raise ValueError(f"{text!r} is not a number of VMs or a percentage. Write it like 3 or 20%")
        return cls(compact)

    @property
    def number(self) -> int:
        return int(self.removesuffix("%"))


class DiskType(str):
    """A disk type, as in pd-ssd. A template takes only the bare name, so a URL is cut down to it."""

    @classmethod
    def parse(cls, text: str) -> Self:
        name = resource_name(text.strip()).lower().replace("_", "-")
        if not re.fullmatch(r"(pd|hyperdisk)(-[a-z0-9]+)+", name):
            raise ValueError(f"{text!r} is not a boot disk type, such as pd-ssd or hyperdisk-balanced")
        return cls(name)


class Disruption(Choice):
    """From the least to the most."""

    NONE = "none"
    REFRESH = "refresh"
    RESTART = "restart"
    REPLACE = "replace"

    def exceeds(self, other: "Disruption") -> bool:
        return list(Disruption).index(self) > list(Disruption).index(other)


class Replacement(Choice):
    SUBSTITUTE = "substitute"
    RECREATE = "recreate"


class Redistribution(Choice):
    PROACTIVE = "proactive"
    NONE = "none"


class GcpSource(Section, frozen=True):
    """The image family behind a channel. The default is the deployment's own, named as the channel."""

    project: ProjectId | None = None
    family: Annotated[str, Meta(pattern=f"^{_NAME}$")] | None = None
    labels: dict[str, str] = {}

    def __post_init__(self) -> None:
        _check_labels(self.labels)


class Mig(Section, frozen=True):
    """How a managed instance group is updated. Every field is None unless the policy sets it."""

    max_surge: Amount | None = None
    max_unavailable: Amount | None = None
    minimal_action: Disruption | None = None
    most_disruptive_allowed_action: Disruption | None = None
    replacement_method: Replacement | None = None
    instance_redistribution_type: Redistribution | None = None
    labels: Annotated[dict[str, str], Meta(max_length=64)] | None = None
    disk_type: DiskType | None = None
    warmup: Duration | None = None

    def __post_init__(self) -> None:
        if self.warmup is not None and not timedelta(minutes=1) <= self.warmup <= timedelta(minutes=55):
            raise ValueError("`warmup` must be from 1m to 55m. Compute Engine waits at most an hour for a VM")
        surge, unavailable = (a.number if a else None for a in (self.max_surge, self.max_unavailable))
        if surge == unavailable == 0:
            raise ValueError("`max_surge` and `max_unavailable` cannot both be 0")
        if self.replacement_method is Replacement.RECREATE and (surge or unavailable == 0):
            raise ValueError(
                "`recreate` deletes each VM before it makes the new one, so capacity dips: "
                "`max_surge` must be 0 and `max_unavailable` above 0"
            )
        least, most = self.minimal_action, self.most_disruptive_allowed_action
        if least and most and least.exceeds(most):
            raise ValueError("`minimal_action` is more disruptive than `most_disruptive_allowed_action`")
        _check_labels(self.labels or {})
        for key in self.labels or ():
            if key.startswith("rollwright-"):
                raise ValueError(f"The label {key!r} is Rollwright's own. Use the entry's keys instead")


def _check_labels(labels: dict[str, str]) -> None:
    for key, value in labels.items():
        fits = all(re.fullmatch(r"[-\w]{0,63}", text) and text == text.lower() for text in (key, value))
        if not fits or not key[:1].isalpha():
            raise ValueError(
                f"The label {key!r}: {value!r} is not valid. Google takes up to 63 lower-case letters, "
                "digits, _ and -, and a key starts with a letter"
            )
