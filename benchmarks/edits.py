"""Counts the workloads that move under edits which should move none."""

import random
from collections.abc import Iterator

from benchmarks.fleets import SECTIONS, fleet
from benchmarks.quality import shop
from benchmarks.table import Row, verdict
from pulumi_accelerators.planner.plan import Plan, dump_plan, load_plan
from pulumi_accelerators.planner.planner import make_plan

HEADER = ("Target", "Edits", "Workloads moved", "Verdict")


def rows() -> Iterator[Row]:
    for target in SECTIONS:
        moves = moves_under_edits(target, 1_000)
        yield target, "1,000", str(moves), verdict(moves == 0)


def _homes(plan: Plan) -> dict[str, object]:
    offers = {id: (pool.offer.hardware, pool.offer.carving) for id, pool in plan.pools.items()}
    return {name: (each.pool, each.partition, offers[each.pool]) for name, each in plan.placements.items()}


def moves_under_edits(target: str, edits: int) -> int:
    draw, workloads = random.Random(0), fleet(target, 40, "common")
    prices: dict[str, float] = {}
    request, market, catalog = shop(target, workloads)
    machines = sorted({offer.name for offer in market.offers(list(request.workloads.values()))})
    plan, moves = make_plan(request, market, catalog).plan, 0
    for _ in range(edits):
        kind = draw.choice(["replicas", "order", "prices"])
        if kind == "replicas":
            workloads[draw.choice(sorted(workloads))]["replicas"] = draw.randint(0, 40)
        elif kind == "order":
            workloads = dict(draw.sample(list(workloads.items()), len(workloads)))
        else:
            prices = {name: round(draw.uniform(0.01, 99), 2) for name in draw.sample(machines, 10)}
        before = _homes(plan)
        plan = make_plan(*shop(target, workloads, prices), load_plan(dump_plan(plan))).plan
        moves += sum(home != before[name] for name, home in _homes(plan).items())
    return moves
