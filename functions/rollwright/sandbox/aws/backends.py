"""moto's own state, which is global to the process, and its clock."""

import datetime
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import moto.core.utils
import moto.settings
from moto.core.base_backend import BackendDict
from moto.core.model_instances import reset_model_data

from rollwright.sandbox.world import Clock

# The simulator has the images. moto would build a thousand of its own for each account and Region.
vars(moto.settings)["ec2_load_default_amis"] = lambda: False


def backend(service: str, account: str, region: str) -> Any:
    return getattr(import_module(f"moto.{service}.models"), f"{service}_backends")[account][region]


def start_afresh(clock: Clock) -> None:
    # moto's own reset builds every backend again, which is slow for EC2. They are made on demand anyway.
    # Each account's empty entry stays, as moto would look up the service's Regions again to make it.
    for service in vars(BackendDict)["_instances"]:
        for regions in service.values():
            regions.clear()
        # S3 keeps the owner of each bucket's name beside its backends.
        getattr(service, "bucket_accounts", {}).clear()
    reset_model_data()

    class Simulated(datetime.datetime):
        @classmethod
        def now(cls, tz: Any = None) -> Any:
            return clock.now

    # Every moto service reads the time through this module.
    vars(moto.core.utils)["datetime"] = SimpleNamespace(**vars(datetime) | {"datetime": Simulated})
