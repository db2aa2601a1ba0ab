"""What the same workloads cost without the planner, in whole machines."""

from collections.abc import Mapping

import numpy as np

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.workload import ComputeType, Pin, Workload
from pulumi_accelerators.planner.offer import Market
from pulumi_accelerators.planner.plan import Request
from pulumi_accelerators.planner.slot_table import Fits, Shelf


def alone_cost(request: Request, market: Market, catalog: Catalog) -> float | None:
    """Each workload in a pool of its own, on the best offer for it."""
    return _apart(request.workloads, market, catalog)


def dedicated_cost(request: Request, market: Market, catalog: Catalog) -> float | None:
    """The cheapest plan with no GPU and no pool shared."""
    return _apart({name: _on_whole_gpus(w) for name, w in request.workloads.items()}, market, catalog)


def _on_whole_gpus(workload: Workload) -> Workload:
    if workload.compute_type is ComputeType.CPU:
        return workload
    pin = Pin(machine=workload.pin.machine) if workload.pin.carves else workload.pin
    return workload.model_copy(update={"gpus": workload.gpus or 1, "pin": pin})


def _apart(workloads: Mapping[str, Workload], market: Market, catalog: Catalog) -> float | None:
    running = {name: workload.effective() for name, workload in workloads.items() if workload.replicas}
    if not running:
        return 0.0
    shelf = Shelf([offer for offer in market.offers(list(running.values())) if offer.price], catalog)
    fits, price = Fits(shelf, running), np.array([offer.price.usd for offer, _ in shelf.slots if offer.price])
    keys = [(fits.row[name], workload.replicas) for name, workload in running.items()]
    costs = {
        (row, replicas): float(
            (-(-replicas // shelf.count) * price).min(where=fits.rows[row], initial=np.inf)
        )
        for row, replicas in set(keys)
    }
    cost = sum(costs[key] for key in keys)
    return round(cost, 6) if cost < np.inf else None
