"""The options that were weighed for each workload."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.planner.fit import REQUIREMENTS, Need
from pulumi_accelerators.planner.offer import Market, Offer, Slot
from pulumi_accelerators.planner.plan import Plan, Request
from pulumi_accelerators.planner.slot_table import Shelf

MOST_OPTIONS = 5


@dataclass(frozen=True)
class Option:
    offer: Offer
    slot: Slot
    machines: int
    """For the workload in a pool of its own. One at 0 replicas is weighed at its ceiling."""
    chosen: bool

    @property
    def cost(self) -> float | None:
        return round(self.offer.price.usd * self.machines, 6) if self.offer.price else None


@dataclass(frozen=True)
class Weighed:
    workload: str
    options: list[Option]
    """The chosen one, and the best on each of the cheapest other machines, by cost."""
    ruled_out: Mapping[str, int]
    """By field: the machines that it was the first to rule out."""


def weigh(request: Request, market: Market, catalog: Catalog, plan: Plan) -> Iterator[Weighed]:
    shelf = Shelf(market.offers(list(request.workloads.values())), catalog)
    price = np.array([offer.price.usd if offer.price else np.inf for offer, _ in shelf.slots])
    machine = np.unique([offer.name for offer, _ in shelf.slots], return_inverse=True)[1]
    for name, workload in request.workloads.items():
        need, replicas = Need.of(workload), workload.replicas or workload.ceiling or 1
        left, ruled_out = shelf.open_to(need), {}
        for requirement in REQUIREMENTS:
            before = np.count_nonzero(np.bincount(machine[left]))
            left &= shelf.meeting(requirement, need)
            if lost := before - np.count_nonzero(np.bincount(machine[left])):
                ruled_out[requirement.field] = int(lost)

        placement = plan.placements[name]
        chosen = plan.pools[placement.pool].offer, plan.slot(placement)
        columns, machines = np.flatnonzero(left), -(-replicas // shelf.count)
        columns = columns[np.lexsort(((price / shelf.count)[columns], (price * machines)[columns]))]
        best = columns[np.sort(np.unique(machine[columns], return_index=True)[1])][:MOST_OPTIONS]
        others = [shelf.slots[column] for column in best if shelf.slots[column][0].name != chosen[0].name]
        options = [
            Option(offer, slot, -(-replicas // slot.count), chosen=offer is chosen[0])
            for offer, slot in [chosen, *others[: MOST_OPTIONS - 1]]
        ]
        yield Weighed(name, sorted(options, key=lambda o: np.inf if o.cost is None else o.cost), ruled_out)
