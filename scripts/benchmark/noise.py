"""What an hour of unrelated events costs. The sandbox delivers them through the deployed rules and queue."""

from collections.abc import Callable

from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.sandbox.demo.gcp_user import GcpUser
from rollwright.sandbox.server import Sandbox
from scripts.benchmark.fleets import FUNCTIONS, seed

Change = Callable[[int], object]
"""Makes the change of that number, as someone else in the account would."""

HOUR = 3600
EVENTS = 2000
_OTHERS = [f"other-{number}" for number in range(10)]
"""The names of groups that are not enrolled, and of images in no channel."""
_SETTLING = 900


def measure(sandbox: Sandbox, groups: int = 100) -> None:
    print(f"An hour with {EVENTS:,} unrelated events, on a settled fleet of {groups} groups")
    for cloud in FUNCTIONS:
        for kind in ("nothing", *KINDS[cloud]):
            changes = settled_fleet(sandbox, cloud, groups)
            print(
                f"  {f'{cloud}: {kind}':58}{calls_during(sandbox, cloud, changes[kind]):5} calls", flush=True
            )


_ON_BOTH = (
    "new images",
    "tags on images",
    "tags on groups that are not enrolled",
    "tags on enrolled groups",
)
KINDS = {
    "aws": (*_ON_BOTH, "deleted images", "versions of other launch templates", "all of these in turn"),
    "gcp": (*_ON_BOTH, "all of these in turn"),
}


def settled_fleet(sandbox: Sandbox, cloud: str, groups: int) -> dict[str, Change]:
    """Returns each kind of change. A tenth of the groups, or ten at most, are not enrolled."""
    others = _OTHERS[: max(1, groups // 10)]
    enrolled = [f"group-{number}" for number in range(groups - len(others))]
    image = seed(sandbox, cloud, len(enrolled))
    changes = (_on_aws if cloud == "aws" else _on_google)(sandbox, image, enrolled, others)
    sandbox.deliver = True
    sandbox.advance(_SETTLING)
    each = list(changes.values())
    return changes | {"nothing": lambda _: None, "all of these in turn": lambda n: each[n % len(each)](n)}


def calls_during(
    sandbox: Sandbox, cloud: str, change: Change, seconds: int = HOUR, first_number: int = 0
) -> int:
    """Rollwright's own calls, while changes come evenly at the rate of `EVENTS` an hour."""
    seen = len(sandbox.calls)
    for number in range(EVENTS * seconds // HOUR):
        change(first_number + number)
        sandbox.advance(HOUR / EVENTS)
    return sum(call["caller"] == FUNCTIONS[cloud] for call in sandbox.calls[seen:])


def _on_aws(sandbox: Sandbox, image: str, enrolled: list[str], others: list[str]) -> dict[str, Change]:
    user = AwsUser(sandbox)
    sandbox.seed_groups(others, image)
    images = [sandbox.seed_image(name) for name in others]
    changes: tuple[Change, ...] = (
        lambda n: user.publish(f"build-{n}", channel=None),
        lambda n: user.ec2.create_tags(Resources=[_nth(images, n)], Tags=[{"Key": "run", "Value": str(n)}]),
        lambda n: user.set_tags(_nth(others, n), {"run": str(n)}),
        lambda n: user.set_tags(_nth(enrolled, n), {"run": str(n)}),
        lambda n: user.ec2.deregister_image(ImageId=sandbox.seed_image(f"old-{n}")),
        lambda n: user.new_version(_nth(others, n), KeyName=f"key-{n}"),
    )
    return dict(zip(KINDS["aws"], changes, strict=False))


def _on_google(sandbox: Sandbox, image: str, enrolled: list[str], others: list[str]) -> dict[str, Change]:
    """No change waits for its operation, since that would move the clock."""
    user, seeder = GcpUser(sandbox), sandbox.gcp.seed
    seeder.fleet(others, image)
    images = [seeder.image(name, family="other") for name in others]

    def label_image(path: str, number: int) -> None:
        body = {
            "labels": {"run": str(number)},
            "labelFingerprint": user.call("GET", path)["labelFingerprint"],
        }
        user.call("POST", f"{path}/setLabels", body)

    def label_group(name: str, number: int) -> None:
        body = {"allInstancesConfig": {"properties": {"labels": {"run": str(number)}}}}
        user.call("PATCH", f"zones/us-central1-a/instanceGroupManagers/{name}", body)

    changes: tuple[Change, ...] = (
        lambda n: user.call("POST", "global/images", {"name": f"build-{n}", "family": "other"}),
        lambda n: label_image(_nth(images, n), n),
        lambda n: label_group(_nth(others, n), n),
        lambda n: label_group(_nth(enrolled, n), n),
    )
    return dict(zip(KINDS["gcp"], changes, strict=False))


def _nth(names: list[str], number: int) -> str:
    return names[number % len(names)]
