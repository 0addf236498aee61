"""`rollwright report` on a large fleet, with a history of weekly or daily images."""

import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib import import_module
from itertools import count
from unittest.mock import patch

from rollwright.model.events import ROLLWRIGHT, Event, NotedImage
from rollwright.sandbox.server import Sandbox
from rollwright.state import history
from rollwright.state.records import StoredRecords
from scripts.benchmark.fleets import FUNCTIONS, SWEEPS, seed
from scripts.benchmark.measuring import cli, handler, show

POLICY = "channels: {web: {patch_within: 7d}}\ngroups: [{match: '*', max_instance_age: 30d}]"
_DAYS = 42
"""More than a report of 30 days reads. Older pages would cost it nothing."""


def measure(sandbox: Sandbox, sizes: tuple[int, ...] = (500, 5000)) -> None:
    print("A report on 30 days, in which every image reached every group")
    for cloud in FUNCTIONS:
        for size in sizes:
            seed(sandbox, cloud, size)
            sandbox.set_policy(POLICY)
            handler(sandbox, FUNCTIONS[cloud], SWEEPS[cloud], runs=1)
            for often, apart, formats in (("weekly", 7, ("html", "json")), ("daily", 1, ("html",))):
                add_history(sandbox, cloud, apart)
                for form in formats:
                    cost = cli(sandbox, "report", "--cloud", cloud, "--format", form, runs=2)
                    show(f"{cloud}, {size:,} groups, {often} images: {form}", cost)
            print(f"    {', '.join(f'{calls} {name}' for name, calls in cost.operations.most_common(4))}")


def add_history(sandbox: Sandbox, cloud: str, days_apart: int) -> None:
    """Lets the days pass, and stores the events that their rollouts would have left."""
    began = sandbox.world.clock.now
    sandbox.advance(_DAYS * 86400)
    with patch.dict(os.environ, sandbox.environment()):
        store = import_module(f"rollwright.{cloud}.access").open_store("rollwright")
        keys = list(StoredRecords(store).value.groups)
        for day in range(0, _DAYS, days_apart):
            history.append(store, _rollout(keys, began + timedelta(days=day)), print)


def _rollout(keys: list[str], published: datetime) -> Iterator[Event]:
    """Three waves, with a hundredth, a tenth and the rest of the groups."""
    image, old = (
        NotedImage(f"ami-{int(time.timestamp()):017x}", f"web-{time:%Y%m%d}", published=time)
        for time in (published, published - timedelta(days=1))
    )
    seconds = count(1)

    def event(name: str, detail: str, **fields: object) -> Event:
        time = published + timedelta(seconds=8 * next(seconds))
        shared = {"by": ROLLWRIGHT, "images": (image.id,), "target": (image,)}
        return Event(
            f"{int(time.timestamp() * 1e9):x}{'0' * 8}-00000", time, name, detail, "web", **shared | fields
        )

    few, more = len(keys) // 100, len(keys) // 10
    for wave, groups in enumerate((keys[:few], keys[few:more], keys[more:]), 1):
        if wave == 3:
            yield event(
                "approve", f"Approved {image.name} for wave 3 of web.", wave=wave, by="release-manager"
            )
        for key in groups:
            update = {"group": key, "wave": wave, "previous": (old,), "kind": "roll", "reason": "outdated"}
            yield (start := event("roll", f"It runs {old.name}, and gets {image.name}.", **update))
            yield event("finished", f"Its instances run {image.name}.", began=start.time, **update)
        yield event("promoted", f"Wave {wave} of web has promoted {image.name}.", wave=wave)
    yield event("finished", f"The rollout of {image.name} has finished.")
