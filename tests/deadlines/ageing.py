"""Lets days pass cheaply, and reads instances' ages from the sandbox itself."""

from datetime import datetime

from tests.fleets import HOUR, MINUTE, notices

DAY = 24 * HOUR


def limited_to(age, **channel):
    waves = {"waves": {1: {"soak": "10m", "steps": []}}}
    groups = [{"match": "*", "max_instance_age": age, "refresh": {"warmup": "30s"}}]
    return f"channels: {{web: {waves | channel}}}\ngroups: {groups}\n".replace("None", "null")


def now(user):
    return user.sandbox.world.clock.now


def skip(user, seconds):
    """No function runs until the last five minutes."""
    user.sandbox.deliver = False
    user.sandbox.advance(seconds - 5 * MINUTE)
    user.sandbox.deliver = True
    user.sandbox.advance(5 * MINUTE)


def launches(user, name):
    """By instance, when it was made."""
    if user.cloud == "aws":
        return {each["InstanceId"]: each["LaunchTime"] for each in user._instances(name)}
    return {each["id"]: datetime.fromisoformat(each["creationTimestamp"]) for each in user._instances(name)}


def told(user, kind):
    return [notice["message"] for notice in notices(user, kind)]
