"""Each section's figures against their targets, from its results by seed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from scripts.benchmark.verdicts.scenarios import HEALTH
from scripts.benchmark.verdicts.trials import BadImage, NoisyRollout, Timing

ROLLBACK_MINUTES = 15
WIDE_FLEET_MINUTES = 1.4 * 103


class Figure(NamedTuple):
    name: str
    value: str
    target: str = ""
    met: bool | None = None
    """None if it has no target, or if no run counted towards it."""
    seeds: Iterable[int] = ()
    """Those that count against it."""

    def __str__(self) -> str:
        verdict = {True: "met", False: "MISSED", None: "no runs" if self.target else ""}[self.met]
        line = f"  {self.name:66} {self.value:24} {self.target:19} {verdict}".rstrip()
        seeds = " ".join(map(str, self.seeds))
        return f"{line}\n      seeds: {seeds}" if seeds else line


def bad_images(results: Mapping[int, BadImage]) -> Iterator[Figure]:
    losses = {seed: result.loss for seed, result in results.items() if result.loss}
    for name, of_a_share in ("in every instance", False), ("in a share of instances", True):
        stepped = {
            seed: loss
            for seed, loss in losses.items()
            if loss.limit is not None and results[seed].strikes_a_share is of_a_share
        }
        over = [seed for seed, loss in stepped.items() if loss.lost > (loss.limit or 0)]
        met = not over if stepped else None
        yield Figure(
            f"1. Over the limit in the first step: faults {name}", _of(over, stepped), "0", met, over
        )
        if worst := max(
            stepped.values(), key=lambda loss: (loss.lost - (loss.limit or 0), loss.lost), default=None
        ):
            yield Figure(
                "   The worst loss, against its limit", f"{worst.lost} of {worst.size}, limit {worst.limit}"
            )

    for cloud in (*HEALTH, ""):
        compared = {
            seed: loss
            for seed, loss in losses.items()
            if loss.is_compared and cloud in ("", results[seed].cloud)
        }
        lost, baseline = (
            sum(getattr(loss, key) for loss in compared.values()) for key in ("lost", "baseline")
        )
        met = 10 * lost <= baseline if compared else None
        heavy = [seed for seed, loss in compared.items() if loss.lost > 1 and 10 * loss.lost > loss.baseline]
        yield Figure(
            f"2. Lost in large groups, and by the baseline: {cloud or 'in all'}, {len(compared)} runs",
            f"{lost} and {baseline}" + (f" ({lost / baseline:.1%})" if baseline else ""),
            "10% at most",
            met,
            heavy if cloud else (),
        )

    several = [seed for seed, result in results.items() if result.failed_before_promotion > 1]
    single = [seed for seed, result in results.items() if result.failed_before_promotion == 1]
    for name, seeds in ("two or more instances", several), ("exactly one instance", single):
        met = not seeds if results else None
        yield Figure(f"3. Promoted after {name} had failed", _of(seeds, results), "0", met, seeds)

    outcomes = Counter(result.outcome for result in results.values())
    unfinished = [seed for seed, result in results.items() if result.outcome == "unfinished"]
    yield Figure("   Quarantined", f"{outcomes['quarantined']} of {len(results)}")
    yield Figure("   The fault never showed", f"{len(results) - len(losses)} of {len(results)}")
    yield Figure("   Neither quarantined nor promoted", _of(unfinished, results), seeds=unfinished)


def noisy_rollouts(results: Mapping[int, NoisyRollout]) -> Iterator[Figure]:
    quarantined, unfinished = (
        [seed for seed, result in results.items() if result.outcome == outcome]
        for outcome in ("quarantined", "unfinished")
    )
    met = 1000 * len(quarantined) <= len(results) if results else None
    yield Figure(
        "4. Good images quarantined", _of(quarantined, results), "1 in 1,000 at most", met, quarantined
    )
    yield Figure("   Did not finish", _of(unfinished, results), seeds=unfinished)
    undone = [result.undone for result in results.values() if result.undone]
    yield Figure("   Updates undone", f"{sum(undone)} in {len(undone)} rollouts")


def rollbacks(results: Mapping[int, Timing]) -> Iterator[Figure]:
    return _timings("5. Minutes to full capacity", results, ROLLBACK_MINUTES)


def wide_fleets(results: Mapping[int, Timing]) -> Iterator[Figure]:
    return _timings("6. Minutes to the last promotion", results, WIDE_FLEET_MINUTES)


def _timings(name: str, results: Mapping[int, Timing], most: float) -> Iterator[Figure]:
    for seed, (cloud, case, minutes) in sorted(results.items(), key=lambda pair: pair[1].cloud):
        met = minutes is not None and minutes <= most
        value = "never" if minutes is None else f"{minutes:.1f}"
        yield Figure(f"{name}: {cloud}, {case}", value, f"{most:.0f} at most", met, () if met else [seed])


def _of(some: list[int], among: Mapping[int, object]) -> str:
    return f"{len(some)} of {len(among)}"
