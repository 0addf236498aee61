"""What a replacement needs and an old instance holds: an interface, an address or reserved capacity."""

from collections.abc import Iterator
from typing import NamedTuple

from rollwright.aws.rollout.groups import AwsGroup, launch_data
from rollwright.aws.rollout.running import describe_instances
from rollwright.aws.session import Aws, Json
from rollwright.errors import CloudError

_ONLY = "capacity-reservations-only"


class Room(NamedTuple):
    """For replacements beside the old instances."""

    spare: int
    """How many can be launched before an old instance has gone."""
    limit: str
    """What sets that number, as a clause."""
    other_remedy: str
    """Than ending an old instance first."""
    is_freed: bool = True
    """An old instance that goes makes room for another."""


def room_for_replacements(group: AwsGroup) -> Room | None:
    """None if nothing limits it."""

    def read() -> Room | None:
        launches = launch_data(group.native)
        if held := next((each for data in launches for each in _fixed(data)), None):
            remedy = "remove that setting from the group's launch template"
            return Room(0, f"Only one instance can have {held}", remedy, is_freed=group.size == 1)
        return _reserved_room(group, launches)

    return group.native.reader.once(read, "room", group.name) if group.size else None


def _fixed(data: Json) -> Iterator[str]:
    for interface in data.get("NetworkInterfaces", ()):
        if name := interface.get("NetworkInterfaceId"):
            yield f"the network interface {name}"
        addresses = (
            interface.get("PrivateIpAddress"),
            *(each.get("PrivateIpAddress") for each in interface.get("PrivateIpAddresses", ())),
            *(each.get("Ipv6Address") for each in interface.get("Ipv6Addresses", ())),
            *(each.get("Ipv4Prefix") for each in interface.get("Ipv4Prefixes", ())),
            *(each.get("Ipv6Prefix") for each in interface.get("Ipv6Prefixes", ())),
        )
        yield from (f"the address {address}" for address in addresses if address)


def _reserved_room(group: AwsGroup, launches: list[Json]) -> Room | None:
    reader, asg, instances, _ = group.native
    if (named := _required_reservations(asg, launches)) is None:
        return None
    described = describe_instances(reader, (each["InstanceId"] for each in instances))
    occupied = {name for each in described if (name := each.get("CapacityReservationId"))}
    # Where none is named, as with a resource group, those that the instances run in stand for all.
    if not (names := sorted(named or occupied)):
        return None
    which = " and ".join(names)
    try:
        found = {name: _reservation(reader.aws, name) for name in names}
    except CloudError as error:
        if error.transient:
            raise
        # A way back then ends an old instance first, which works whether or not there is room.
        limit = f"The group's capacity reservation {which} cannot be read ({error.code}) and counts as full"
        return Room(0, limit, "allow Rollwright ec2:DescribeCapacityReservations", is_freed=False)
    active = {name: each for name, each in found.items() if each.get("State") == "active"}
    spare = sum(each.get("AvailableInstanceCount", 0) for each in active.values())
    if not active:
        limit, remedy = (
            f"The group's capacity reservation {which} is not active",
            "give the group an active reservation",
        )
    else:
        limit, remedy = f"The group's capacity reservation {which} is full", "reserve one more instance"
    return Room(spare, limit, remedy, is_freed=not occupied.isdisjoint(active))


def _required_reservations(asg: Json, launches: list[Json]) -> set[str] | None:
    """None if a launch can do without one. Empty if it needs one, and names none."""
    own = asg.get("CapacityReservationSpecification", {})
    if (preference := own.get("CapacityReservationPreference", "default")) not in ("default", _ONLY):
        return None
    specifications = [data.get("CapacityReservationSpecification", {}) for data in launches]
    targets = (
        each.get("CapacityReservationTarget", {}).get("CapacityReservationId") for each in specifications
    )
    named = set(
        own.get("CapacityReservationTarget", {}).get("CapacityReservationIds") or filter(None, targets)
    )
    preferences = {preference, *(each.get("CapacityReservationPreference") for each in specifications)}
    return named if named or _ONLY in preferences else None


def _reservation(aws: Aws, name: str) -> Json:
    try:
        found = aws.call("ec2", "describe_capacity_reservations", CapacityReservationIds=[name])
    except CloudError as error:
        if not error.code.startswith("InvalidCapacityReservationId"):
            raise
        return {}
    return next(iter(found["CapacityReservations"]), {})
