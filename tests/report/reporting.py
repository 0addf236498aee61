"""Short ways to make a report."""

import json
from datetime import datetime

from tests.cli.running import run


def report(user, *words, code=0):
    return json.loads(run("report", "--cloud", user.cloud, "--format", "json", *words, code=code).stdout)


def groups(document):
    return {group["name"]: group for group in document["groups"]}


def counts(entry):
    return {name: number for name, number in entry["instances"].items() if number}


def time(text):
    return datetime.fromisoformat(text)
