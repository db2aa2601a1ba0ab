"""The plan's cost against its proven bound and both baselines."""

import time
from collections.abc import Iterator
from itertools import product

from benchmarks.fleets import MIXES, SECTIONS, fleet
from benchmarks.table import Row, verdict
from pulumi_accelerators.planner.baselines import alone_cost, dedicated_cost
from pulumi_accelerators.planner.planner import make_plan
from tests.support.planning import request_for

SIZES = (10, 100, 1_000, 10_000)
_WIDEST_GAP = {10: 1e-6, 100: 0.01, 1_000: 0.005, 10_000: 0.005}
SEEDS = (1, 2, 3)
HEADER = (
    "Fleet",
    "Workloads",
    "Over the bound",
    "Saves on dedicated",
    "Saves on each alone",
    "Slowest",
    "Verdict",
)


def rows() -> Iterator[Row]:
    for target, mix, size in product(SECTIONS, MIXES, SIZES):
        runs = [_run(target, size, mix, seed) for seed in SEEDS]
        gaps, dedicated, alone, seconds = zip(*runs, strict=True)
        met = max(gaps) <= _WIDEST_GAP[size] and min(*dedicated, *alone) >= -1e-9
        cells = (_span(gaps, 2), _span(dedicated, 0), _span(alone, 0), f"{max(seconds):.1f} s")
        yield f"{target}, {mix}", f"{size:,}", *cells, verdict(met)


def _run(target: str, size: int, mix: str, seed: int) -> tuple[float, float, float, float]:
    request, started = request_for(target, fleet(target, size, mix, seed)), time.perf_counter()
    outcome = make_plan(request)
    seconds, cost = time.perf_counter() - started, outcome.plan.hourly_cost
    dedicated, alone = dedicated_cost(request), alone_cost(request)
    assert cost and outcome.lower_bound and dedicated and alone  # noqa: PT018
    return cost / outcome.lower_bound - 1, 1 - cost / dedicated, 1 - cost / alone, seconds


def _span(parts: tuple[float, ...], digits: int) -> str:
    low, high = (f"{abs(part) * 100:.{digits}f}" for part in (min(parts), max(parts)))
    return f"{low}%" if low == high else f"{low} to {high}%"
