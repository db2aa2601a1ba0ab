"""The options that were weighed for each workload."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pulumi_accelerators.plan.model import Plan
from pulumi_accelerators.plan.offer import Offer, Slot
from pulumi_accelerators.planner.availability import by_tenant, on_sale
from pulumi_accelerators.planner.fit import REQUIREMENTS
from pulumi_accelerators.planner.ledger import Ledger, at_ceiling
from pulumi_accelerators.planner.parts import with_parts
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.slot_table import SlotTable

MOST_OPTIONS = 5


@dataclass(frozen=True)
class Option:
    offer: Offer
    slot: Slot
    machines: int
    """The machines for the workload in a pool of its own.

    A workload at 0 replicas is weighed at its ceiling.
    """
    chosen: bool
    within_limits: bool = True
    """False if its ceiling does not fit in what the other workloads leave of a quota or a reservation."""

    @property
    def cost(self) -> float | None:
        return round(self.offer.terms.price.usd * self.machines, 6) if self.offer.terms.price else None


@dataclass(frozen=True)
class Weighed:
    workload: str
    options: list[Option]
    """The chosen option, and the best one on each of the cheapest other machines, in order of cost."""
    ruled_out: Mapping[str, int]
    """By field of the workload: how many machines it was the first to rule out."""


def weigh(request: Request, plan: Plan) -> Iterator[Weighed]:
    request = with_parts(request, plan.parts)
    for names in by_tenant(request, request.demands):
        yield from _weigh(request, plan, names)


def _weigh(request: Request, plan: Plan, names: Sequence[str]) -> Iterator[Weighed]:
    table = SlotTable(on_sale(request, names), request.catalog)
    price = np.where(table.priced, table.prices, np.inf)
    machine = np.unique([offer.shape.name for offer, _ in table.slots], return_inverse=True)[1]
    ledger = Ledger(request.limits)
    free_in_plan = ledger.free(at_ceiling(plan))
    for name in names:
        demand, free = request.demands[name], list(free_in_plan)
        for each in plan.placements[name].allocations:
            ledger.take(plan.offer(each), -(each.max_replicas // plan.slot(each).count), free)
        left, ruled_out = table.open_to(demand), {}
        if unsold := len({*machine[table.open_to(demand, anywhere=True)]} - {*machine[left]}):
            ruled_out["region"] = unsold
        if unrated := len({*machine[table.open_to(replace(demand, ratings=None))]} - {*machine[left]}):
            ruled_out["model" if request.workloads[name].model else "throughput"] = unrated
        for requirement in REQUIREMENTS:
            before = np.count_nonzero(np.bincount(machine[left]))
            left &= table.meeting(requirement, demand.need)
            if lost := before - np.count_nonzero(np.bincount(machine[left])):
                ruled_out[requirement.field] = int(lost)

        machines = -(-np.maximum(table.replicas(demand, ceiling=demand.is_idle), 1) // table.count)
        columns = np.flatnonzero(left)
        columns = columns[np.lexsort(((price / table.count)[columns], (price * machines)[columns]))]
        best = columns[np.sort(np.unique(machine[columns], return_index=True)[1])][:MOST_OPTIONS]
        most = -(-table.replicas(demand, ceiling=True) // table.count)
        others = []
        for column in best.tolist():
            offer, slot = table.slots[column]
            within_limits = bool(most[column] <= ledger.room_for(offer, free))
            others.append(Option(offer, slot, int(machines[column]), False, within_limits))

        allocation = plan.placements[name].preferred
        offer, slot = plan.offer(allocation), plan.slot(allocation)
        replicas = allocation.replicas or allocation.max_replicas or 1
        options = [
            Option(offer, slot, -(-replicas // slot.count), chosen=True),
            *[other for other in others if other.offer.shape.name != offer.shape.name][: MOST_OPTIONS - 1],
        ]
        yield Weighed(name, sorted(options, key=lambda o: np.inf if o.cost is None else o.cost), ruled_out)
