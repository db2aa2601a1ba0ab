"""Counts the workloads that move under edits which should move none."""

import random
from collections.abc import Iterator

from benchmarks.fleets import SECTIONS, fleet
from benchmarks.table import Row, verdict
from pulumi_accelerators.plan.storage import dump_plan
from pulumi_accelerators.planner.planner import make_plan
from tests.support.planning import from_state, positions, request_for

HEADER = ("Target", "Edits", "Workloads moved", "Verdict")


def rows() -> Iterator[Row]:
    for target in SECTIONS:
        moves = moves_under_edits(target, 1_000)
        yield target, "1,000", str(moves), verdict(moves == 0)


def moves_under_edits(target: str, edits: int) -> int:
    draw, workloads = random.Random(0), fleet(target, 40, "common")
    prices: dict[str, float] = {}
    request = request_for(target, workloads)
    machines = sorted({offer.shape.name for offer in request.market.offers(list(request.workloads.values()))})
    plan, moves = make_plan(request).plan, 0
    for _ in range(edits):
        kind = draw.choice(["replicas", "order", "prices"])
        if kind == "replicas":
            workloads[draw.choice(sorted(workloads))]["replicas"] = draw.randint(0, 40)
        elif kind == "order":
            workloads = dict(draw.sample(list(workloads.items()), len(workloads)))
        else:
            prices = {name: round(draw.uniform(0.01, 99), 2) for name in draw.sample(machines, 10)}
        before = positions(plan)
        plan = make_plan(request_for(target, workloads, prices), from_state(target, dump_plan(plan))).plan
        moves += sum(position != before[name] for name, position in positions(plan).items())
    return moves
