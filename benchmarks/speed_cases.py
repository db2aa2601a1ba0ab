"""Questions that the measured runs can answer: a capacity at a latency target, and the cheapest hardware."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

from benchmarks.speed_runs import Run
from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.catalog.gke import GkeMachine
from pulumi_accelerators.catalog.runpod import RunPodType
from pulumi_accelerators.catalog.sagemaker import SageMakerInstance
from pulumi_accelerators.sizing.speed import Speed, capacity
from pulumi_accelerators.sizing.speed_constants import Constants

TARGETS = (0.010, 0.015, 0.020, 0.030, 0.050, 0.075, 0.100)
"""Seconds per output token."""

ConstantsFor = Callable[[Run], Constants]


@dataclass(frozen=True)
class Curve:
    """The runs of one model, machine and request size, by rising concurrency."""

    runs: Sequence[Run]

    @property
    def first(self) -> Run:
        return self.runs[0]

    def crosses(self, target: float) -> bool:
        """Whether runs lie on both sides of the target, so that the capacity there was measured."""
        return self.first.time_per_token <= target < max(run.time_per_token for run in self.runs)

    def measured(self, target: float) -> float:
        """The most requests a second within the target, interpolated where the curve crosses it.

        The time per token is near linear in the batch, and the rate is far from it. So the batch is
        interpolated, which by Little's law is in proportion to the rate times the time per token.
        """
        rates = [run.requests for run in self.runs if run.time_per_token <= target]
        for low, high in pairwise(self.runs):
            if low.time_per_token <= target < high.time_per_token:
                part = (target - low.time_per_token) / (high.time_per_token - low.time_per_token)
                small, large = (run.requests * run.time_per_token for run in (low, high))
                rates.append((small + part * (large - small)) / target)
        return max(rates, default=0)

    def estimated(
        self, target: float, constants_for: ConstantsFor, *, as_far_as_measured: bool = False
    ) -> Speed | None:
        run, footprint = self.first, self.first.footprint
        if as_far_as_measured:
            most = min(footprint.max_sequences, round(self.runs[-1].concurrency))
            footprint = replace(footprint, max_sequences=most)
        return capacity(
            footprint, run.device, run.input_tokens, run.output_tokens, target, constants=constants_for(run)
        )


def curves(runs: Iterable[Run]) -> list[Curve]:
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.concurrency):
        groups[run.question, run.device.name, run.device.count, run.host].append(run)
    return [Curve(group) for group in groups.values() if len(group) > 1]


@dataclass(frozen=True)
class Capacity:
    """Requests a second at one target. 0 means that the target is missed."""

    run: Run
    measured: float
    estimated: float

    @property
    def needed_headroom(self) -> float:
        return 1 - self.measured / self.estimated


def capacities(runs: Iterable[Run], constants_for: ConstantsFor) -> Iterator[Capacity]:
    """One for each target that a curve crosses, or that it misses where the estimate meets it."""
    for curve, target in product(curves(runs), TARGETS):
        speed, measured = curve.estimated(target, constants_for), curve.measured(target)
        if curve.crosses(target) or (speed and not measured and speed.batch >= curve.first.concurrency):
            yield Capacity(curve.first, measured, speed.requests if speed else 0)


@functools.cache
def gpu_prices() -> dict[str, float]:
    """The catalog's lowest on-demand reference price for one GPU of each model, on any target."""
    catalog, found = Catalog(), defaultdict(list)
    for row in (*catalog.table(GkeMachine).values(), *catalog.table(SageMakerInstance).values()):
        if row.gpu and row.price and getattr(row, "gpu_fraction", 1) == 1:
            found[row.gpu].append(row.price.usd / row.gpu_count)
    for pod in catalog.table(RunPodType).values():
        if pod.gpu and pod.price and not pod.partition:
            found[pod.gpu].append(pod.price.usd)
    return {gpu: min(prices) for gpu, prices in found.items()}


@dataclass(frozen=True)
class Choice:
    """The measured cost of a request on the chosen hardware, as a multiple of that on the best.

    It is infinite if the chosen hardware misses the target, or if none was chosen.
    """

    estimated: float
    cheapest_that_fits: float


def _price(curve: Curve) -> float:
    return gpu_prices()[curve.first.device.name] * curve.first.device.count


def _cost(curve: Curve, requests: float) -> float:
    return _price(curve) / requests if requests else float("inf")


def choices(runs: Iterable[Run], constants_for: ConstantsFor) -> Iterator[Choice]:
    """One for each model, request size and target that some of the measured hardware meets.

    Nothing is known past a curve's last run, so the estimates stop there too. Where several machines have the
    same GPUs, the one with the most runs stands for them.
    """
    options: dict[object, dict[object, Curve]] = defaultdict(dict)
    for curve in sorted(curves(runs), key=lambda curve: (len(curve.runs), curve.first.host)):
        if (device := curve.first.device).name in gpu_prices():
            options[curve.first.question][device.name, device.count] = curve
    for hardware, target in product(options.values(), TARGETS):
        candidates = list(hardware.values())
        costs = [_cost(curve, curve.measured(target)) for curve in candidates]
        if len(candidates) < 2 or (best := min(costs)) == float("inf"):
            continue
        speeds = [curve.estimated(target, constants_for, as_far_as_measured=True) for curve in candidates]
        estimates = [_cost(c, s.requests if s else 0) for c, s in zip(candidates, speeds, strict=True)]
        chosen = costs[estimates.index(min(estimates))] if any(speeds) else float("inf")
        yield Choice(chosen / best, costs[candidates.index(min(candidates, key=_price))] / best)
