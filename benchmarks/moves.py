"""What `replan` saves under `max_moves`, on stacks that have drifted from the cheapest plan."""

import random
import time
from collections.abc import Iterator
from itertools import product
from typing import Any

from benchmarks.fleets import MIXES, SECTIONS, fleet
from benchmarks.table import Row, verdict
from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.planner.planner import make_plan
from tests.support.planning import positions, request_for

SIZE, EDITS = 40, 100
SEEDS = (1, 2)
LIMITS = (1, 2, 3, 5, 10, 20)
HEADER = (
    "Fleet",
    "Seed",
    "Over a fresh plan",
    "A fresh plan moves",
    *(f"{limit} move{'s' * (limit > 1)}" for limit in LIMITS),
    "Slowest",
    "Verdict",
)


def drifted(target: str, mix: str, seed: int, size: int = SIZE, edits: int = EDITS) -> tuple[Any, Plan]:
    """A stack that starts with a quarter of its workloads. Each edit adds one, or changes its replicas."""
    draw, waiting = random.Random(f"drift {seed}"), list(fleet(target, size, mix, seed).items())
    workloads = dict(waiting.pop() for _ in range(size // 4))
    plan, additions = make_plan(request_for(target, workloads)).plan, draw.sample(range(edits), len(waiting))
    for edit in range(edits):
        if edit in additions:
            workloads.update([waiting.pop()])
        else:
            workloads[draw.choice(sorted(workloads))]["replicas"] = draw.randint(1, 12)
        plan = make_plan(request_for(target, workloads), plan).plan
    return workloads, plan


def rows() -> Iterator[Row]:
    for target, mix, seed in product(SECTIONS, MIXES, SEEDS):
        workloads, before = drifted(target, mix, seed)
        results, slowest = [], 0.0
        for limit in (None, *LIMITS):
            started = time.perf_counter()
            after = make_plan(request_for(target, workloads, replan="1", max_moves=limit), before).plan
            slowest = max(slowest, time.perf_counter() - started)
            assert before.hourly_cost and after.hourly_cost  # noqa: PT018
            moved = len(positions(after).items() - positions(before).items())
            results.append((before.hourly_cost - after.hourly_cost, moved))
        (possible, all_moves), *limited = results
        assert before.hourly_cost
        yield (
            f"{target}, {mix}",
            str(seed),
            f"{possible / (before.hourly_cost - possible):.0%}",
            str(all_moves),
            *(f"{saved / possible:.0%}" for saved, _ in limited),
            f"{slowest:.1f} s",
            verdict(all(moved <= limit for (_, moved), limit in zip(limited, LIMITS, strict=True))),
        )
