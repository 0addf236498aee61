"""Whether a number in an image's name counts builds, as in web-41, or names a lineage, as in debian-12."""

import re
from datetime import datetime, timedelta
from itertools import combinations, pairwise
from typing import NamedTuple

from rollwright.discovery.fleet import UnsureError
from rollwright.discovery.name_parts import Kind, Name, Part, is_date, numbers_in

_PRODUCTS = (
    "al|alma|almalinux|alpine|amzn|centos|coreos|debian|el|fedora|freebsd|kernel|leap|linux|macos|nixos|ol|rhel|rocky"
    "|sles|sp|suse|ubuntu|win|windows|eks|k3s|k8s|kubernetes|rke2|node|nodejs|corretto|dotnet|go|java|jdk|jre"
    "|openjdk|php|python|ruby|tomcat|cuda|pytorch|tensorflow|cassandra|consul|elasticsearch|haproxy|kafka"
    "|mariadb|mongo|mongodb|mysql|nginx|nomad|opensearch|pg|postgres|postgresql|rabbitmq|redis|spark|sql|vault"
    "|zookeeper|az|cell|customer|gen|shard|tenant|tier|zone"
)
_AFTER_A_PRODUCT = re.compile(
    rf"(?<![a-z0-9])(?:{_PRODUCTS})(?:[-_ ](?:os|server|stream))?[-_./ ]?v?$", re.IGNORECASE
)
_KUBERNETES = re.compile(
    r"(?<![a-z])(?:cap[agi]|cluster-api|eks|gke|k8s|kube[a-z]*|node|worker)(?![a-z])", re.I
)
_AFTER_A_COUNTER = re.compile(r"(?<![a-z0-9])(?:b|h|r|rc|rev|build|run|pipeline)[-_. ]?$", re.IGNORECASE)
_A_RELEASE_OR_AN_ACCOUNT = re.compile(r"[1-3]\d[-_.]?04|[1-3]\d\.10|20(?:08|12|16|19|22|25)|\d{12}")
_LARGEST_GENERATION = 30
_RECENT_BUILDS = 20
_ONE_BATCH = timedelta(hours=1)


class Build(NamedTuple):
    created: datetime
    name: str
    texts: tuple[str, ...]
    """What it has in place of each part."""


def fixed_numbers(name: Name, index: int, builds: list[Build], *, follows_change: bool) -> int:
    """How many of the part's leading numbers name the lineage. With 1, 3.6.1 is of the lineage 3.x.

    `builds` share its lineage as far as that is known, and are oldest first. With `follows_change`, an
    earlier part changes between builds.
    """
    part = name.parts[index]
    numbers, gap = part.numbers, part.before
    date = next((place for place, number in enumerate(numbers) if is_date(number)), None)
    is_last_hope = not follows_change and all(p.kind is Kind.ARCHITECTURE for p in name.parts[index + 1 :])
    is_counted = is_last_hope and len(numbers) == 1 and gap.endswith(("v", "V"))
    if _AFTER_A_PRODUCT.search(gap) and not is_counted:
        return min(len(numbers), 2, 2 if date is None else date)
    if _is_of_kubernetes(name, part):
        return 2
    if _A_RELEASE_OR_AN_ACCOUNT.fullmatch(part.text) and not _AFTER_A_COUNTER.search(gap):
        return len(numbers)
    history = _history(name, index, builds)
    is_next_to_change = follows_change and len(numbers) == 1 and len(gap.rstrip("vV")) == 1
    if is_next_to_change or is_last_hope or len(numbers) > 2 or date or _AFTER_A_COUNTER.search(gap):
        # A counter that follows a date or a version starts again with each.
        return 0 if follows_change else _side_by_side(history, len(numbers))
    return _by_its_history(part.text, history)


def _is_of_kubernetes(name: Name, part: Part) -> bool:
    """As in capa-ami-ubuntu-22.04-v1.28.3. A node on the next minor version may not join its cluster."""
    words = " ".join((*(each.before for each in name.parts), name.end))
    return bool(_KUBERNETES.search(words) and re.fullmatch(r"1[.-][2-9]\d[.-]\d+", part.text))


class _Use(NamedTuple):
    created: datetime
    numbers: tuple[int, ...]
    stamps: tuple[str, ...]


def _history(name: Name, index: int, builds: list[Build]) -> list[_Use]:
    """One entry for each build, whatever its architectures."""
    stamps = [place for place, part in enumerate(name.parts) if part.kind is Kind.STAMP]
    others = [place for place, part in enumerate(name.parts) if part.kind is not Kind.ARCHITECTURE]
    uses = {
        tuple(texts[place] for place in others): _Use(
            created, numbers_in(texts[index]), tuple(texts[place] for place in stamps)
        )
        for created, _, texts in builds
    }
    return list(uses.values())[-_RECENT_BUILDS:]


def _side_by_side(history: list[_Use], length: int) -> int:
    """If 1.9.5 was built after 2.0.1, the newest image is not the next one for every group."""
    fixed = 0
    for earlier, later in combinations(history, 2):
        pairs = enumerate(zip(earlier.numbers, later.numbers, strict=False))
        shared = next((place for place, (one, other) in pairs if one != other), None)
        goes_back = later.numbers < earlier.numbers and later.created - earlier.created > _ONE_BATCH
        is_one_batch = shared == 0 and length > 1 and earlier.stamps and earlier.stamps == later.stamps
        # Two patches of one version in the wrong order are no second lineage.
        if shared is not None and (is_one_batch or (goes_back and shared < max(length - 1, 1))):
            fixed = max(fixed, shared + 1)
    return fixed


def _by_its_history(text: str, history: list[_Use]) -> int:
    """As in web-41-20240101 or api-v2-20240101."""
    numbers = numbers_in(text)
    rises_with_each_build = all(
        earlier.numbers < later.numbers and (not later.stamps or earlier.stamps != later.stamps)
        for earlier, later in pairwise(history)
    )
    # One run of a pipeline may build worker-1, worker-2 and worker-3 in turn, each with a time of its own.
    is_one_batch = (
        history[-1].created - history[0].created < _ONE_BATCH
        and len(numbers) == 1
        and numbers[0] <= _LARGEST_GENERATION
    )
    if rises_with_each_build and len(history) > 2 and not is_one_batch:
        return 0
    if rises_with_each_build and len(numbers) == 1 and numbers[0] > _LARGEST_GENERATION:
        raise UnsureError(
            f"There are too few builds to tell whether {text} in the image's name is a build number."
        )
    return len(numbers)
