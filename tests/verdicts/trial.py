"""Short ways to put an image on trial, and to ask what really happened."""

from scripts.benchmark.verdicts import truth
from tests.cli.running import document
from tests.fleets import MINUTE, in_wave, plan, until

APPROVAL = "channels: {web: {waves: {2: {approval: true}}}}"


def groups(user, policy="", **sizes):
    """As `fleet`, behind load balancers that the groups do not act on, so ill instances stay."""
    user.sandbox.set_policy(policy)
    user.publish("v01")
    for name, place in sizes.items():
        size, wave = place if isinstance(place, tuple) else (place, 1)
        user.group(name, "v01", size, in_wave(wave))
        user.balance(name)
    user.sandbox.advance(10 * MINUTE)


def publish(user, name="v02", **fault):
    """Returns when. With a fault, the image is broken as `break_image` takes it."""
    user.publish(name)
    if fault:
        user.sandbox.break_image(name, **fault)
    return user.sandbox.world.clock.now


def into_the_step(user, name="a", image="v02"):
    """Publish the image, and wait until the group's first instance on it has warmed up."""
    publish(user, image)
    until(user, lambda: count(user, name, image))
    user.sandbox.advance(6 * MINUTE)


def outage(user, *images):
    """As when a database is down. Returns the function that ends it."""
    breakages = [user.sandbox.break_image(image, application_only=True) for image in images]
    return lambda: user.sandbox.mend(*breakages)


def count(user, group, image):
    return truth.running(user.sandbox.world, image, group)


def launched(user, group, image):
    """How many instances the group has ever started on the image."""
    return len(truth.machines(user.sandbox.world, image, group))


def lost(user, group, size, since, image="v01"):
    return truth.lost(user.sandbox.world, image, group, size, since)


def until_it_is(user, group, reason, step=MINUTE):
    until(user, lambda: plan(user)[group]["reason"] == reason, step)
    # A plan stores nothing, so the deployment may have yet to see it.
    user.sandbox.advance(2 * MINUTE)


def outcome_of_waiting(user):
    return document("wait", "web", "--cloud", user.cloud, "--timeout", "1s", code=1)["outcome"]


def history(user, event):
    """The details, oldest first."""
    entries = reversed(user.command(action="history", limit=1000)["history"])
    return [entry["detail"] for entry in entries if entry["event"] == event]
