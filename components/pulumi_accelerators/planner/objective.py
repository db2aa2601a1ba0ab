"""What the planner minimises, for comparing one set of pools with another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.ledger import Ledger
from pulumi_accelerators.planner.request import Request


class Objective(NamedTuple):
    """What the planner minimises, with the weightiest first."""

    excess: int
    """How far the pools pass their limits."""
    unpriced: int
    """The machines with no price."""
    demotions: float
    """How far down their workloads' lists of capacity types the replicas are, in all.

    A workload with a load counts by its part of that load, since its replicas differ from slot to slot.
    """
    cost: float
    """Without the machines of declared reservations, which are paid for whether or not they run."""
    ceiling_cost: float


def objective(drafts: Sequence[Draft], request: Request) -> Objective:
    unpriced, demotions, cost, ceiling_cost, demands = 0, 0.0, 0.0, 0.0, request.demands
    sizes = [replace(draft, retained=Counter()).size(demands) for draft in drafts]
    for draft, (count, max_count) in zip(drafts, sizes, strict=True):
        terms = draft.offer.terms
        for name in draft.workloads:
            if rank := demands[name].need.rank(terms.bought_as):
                demotions += rank * _weight(request, name, draft)
        if terms.reservation in request.market.reservations:
            continue
        if terms.price:
            cost += count * terms.price.usd
            ceiling_cost += max_count * terms.price.usd
        else:
            unpriced += count
    free = Ledger(request.limits).free((d.offer, size[1]) for d, size in zip(drafts, sizes, strict=True))
    excess = -sum(min(room, 0) for room in free)
    return Objective(excess, unpriced, round(demotions, 6), round(cost, 6), round(ceiling_cost, 6))


def _weight(request: Request, name: str, draft: Draft) -> float:
    demand = request.demands[name]
    replicas = draft.replicas_of(name, demand, ceiling=True)
    if not request.workloads[name].has_load:
        return replicas
    share = request.parts[name].share if name in request.parts else 1
    return share * replicas / max(demand.replicas(1, ceiling=True), 1) if draft.counts else share
