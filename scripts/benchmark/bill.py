"""The monthly bill for watching a settled fleet, from what a warm sweep is measured to use."""

import time
from collections import Counter
from math import ceil

from rollwright.sandbox.server import Sandbox
from scripts.benchmark.fleets import FUNCTIONS, SWEEPS

# List prices in US dollars, in us-east-1 and us-central1, with no free tier.
_LAMBDA_SECOND = 0.0000133334
_DYNAMODB_READ = 0.125e-6
_CLOUD_RUN_SECOND = 0.000024 + 0.0000025 / 2
_STORAGE_LIST, _STORAGE_GET = 5e-6, 0.4e-6
_LOGGED_METRICS = 5 * 80 * 0.258 / 2**20
"""For each sweep on Google Cloud: five points of the dashboard's metrics, of 80 bytes each."""
# AWS: twelve metrics, the dashboard, two alarms, a key and the queue's polling. Google: a job and alerts.
_STANDING = {"aws": 12 * 0.30 + 3 + 2 * 0.10 + 1 + 0.26, "gcp": 0.10 + 3 * 0.10}
_SWEEPS_A_MONTH = {"aws": 30 * 24 * 12, "gcp": 30 * 24 * 30}
# The sandbox has no latency, so each call is taken to last this long.
_SECONDS_A_CALL = 0.3


def monthly(sandbox: Sandbox, cloud: str) -> str:
    for _ in range(2):
        seen, start = len(sandbox.calls), time.perf_counter()
        sandbox.invoke(FUNCTIONS[cloud], SWEEPS[cloud])
    operations = Counter(call["operation"] for call in sandbox.calls[seen:])
    measured = time.perf_counter() - start
    seconds = measured + _SECONDS_A_CALL * operations.total()
    if cloud == "aws":
        pages = sandbox.client("dynamodb").get_paginator("scan").paginate(TableName="rollwright")
        stored = sum(len(item["body"]["B"]) for page in pages for item in page["Items"])
        each = seconds * _LAMBDA_SECOND + (1 + ceil(stored / 4096)) * _DYNAMODB_READ
    else:
        storage = operations["objects.list"] * _STORAGE_LIST + operations["objects.get"] * _STORAGE_GET
        each = seconds * _CLOUD_RUN_SECOND + storage + _LOGGED_METRICS
    dollars = _STANDING[cloud] + each * _SWEEPS_A_MONTH[cloud]
    return f"{operations.total():5} calls {measured:6.2f} s, ${dollars:.2f} a month"
