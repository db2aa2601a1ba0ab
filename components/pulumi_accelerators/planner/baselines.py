"""What the same workloads cost without the planner, in whole machines."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from pulumi_accelerators.intent.workload import ComputeType, Pin, Workload
from pulumi_accelerators.planner.availability import on_sale
from pulumi_accelerators.planner.own_reservations import alike, in_one_reservation
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.slot_table import DemandTable, SlotTable


def alone_cost(request: Request) -> float | None:
    """The cost with each workload in a pool of its own, on the best offer for it, whatever the limits."""
    running = [name for name, demand in request.demands.items() if not demand.is_idle]
    cost = sum(_alone_cost(in_one_reservation(request, names), names) for names in alike(request, running))
    return round(cost, 6) if cost < np.inf else None


def _alone_cost(request: Request, names: Sequence[str]) -> float:
    running = {name: request.demands[name] for name in names}
    table = SlotTable([offer for offer in on_sale(request, names) if offer.terms.price], request.catalog)
    fits, price = DemandTable(table, running), table.prices
    keys = {name: (fits.row[name], demand.replicas(1)) for name, demand in running.items()}
    costs = {}
    for key, name in {key: name for name, key in keys.items()}.items():
        machines = -(-table.replicas(running[name]) // table.count)
        costs[key] = float((machines * price).min(where=fits.fitting(name), initial=np.inf))
    return sum(costs[key] for key in keys.values())


def dedicated_cost(request: Request) -> float | None:
    """The cost of the cheapest plan that shares no GPU and no pool."""
    return alone_cost(request.with_workloads({n: _on_whole_gpus(w) for n, w in request.workloads.items()}))


def _on_whole_gpus(workload: Workload) -> Workload:
    if workload.compute_type is ComputeType.CPU:
        return workload
    pin = Pin(machine=workload.pin.machine) if workload.pin.carves else workload.pin
    whole = {"gpu_share": Fraction(1)} if workload.is_sized else {"gpus": workload.gpus or 1}
    return workload.model_copy(update={**whole, "pin": pin})
