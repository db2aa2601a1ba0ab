"""Puts the workloads that have no pool into pools, deployed or new, at the lowest added cost."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from pulumi_accelerators.intent.errors import refuse
from pulumi_accelerators.planner.demand import Demand
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.no_fit import why_nothing_fits
from pulumi_accelerators.planner.preferences import break_ties
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.search.packing import Packing
from pulumi_accelerators.planner.search.solve import solve
from pulumi_accelerators.planner.slot_table import DemandTable, SlotTable


def place(
    names: Sequence[str], request: Request, drafts: list[Draft], *, quick: bool = False
) -> float | None:
    """Adds the workloads to `drafts`.

    Returns a proven lower bound on the cost of the pools that were open.
    """
    demands, open_drafts = request.demands, [draft for draft in drafts if draft.takes_newcomers]
    offers = request.market.offers([request.workloads[name] for name in names])
    table = SlotTable([*(draft.offer for draft in open_drafts), *offers], request.catalog)
    fits = DemandTable(table, {name: demands[name] for name in names})
    if unplaceable := [name for name in names if not fits.fitting(name).any()]:
        on_sale = SlotTable(offers, request.catalog)
        examples = {fits.row[name]: name for name in unplaceable}
        reasons = {
            row: why_nothing_fits(request.workloads[name], demands[name], on_sale)
            for row, name in examples.items()
        }
        refuse(reasons[fits.row[name]].under("workloads", name) for name in unplaceable)

    # Workloads that run are placed first. Those at 0 replicas then go where their ceiling adds least.
    priced_rows = (fits.rows & table.priced).any(axis=1)
    batches: dict[tuple[bool, bool], list[str]] = defaultdict(list)
    for name in names:
        batches[demands[name].is_idle, not priced_rows[fits.row[name]]].append(name)
    pools = dict(enumerate(open_drafts))
    bound: float | None = 0.0
    for (idle, unpriced), batch in sorted(batches.items()):
        solution = solve(_packing(batch, demands, pools, fits, idle=idle, unpriced=unpriced), quick=quick)
        for name, column in zip(batch, solution.columns.tolist(), strict=False):
            offer, slot = table.slots[column]
            pools.setdefault(int(table.offer_of[column]), Draft(offer)).workloads[name] = slot.partition
        if not idle:
            bound = None if unpriced else solution.bound

    chosen = break_ties(pools, len(open_drafts), fits)
    drafts += [part for draft in chosen for part in _within_limits(draft, fits, demands) if not part.id]
    return bound


def _packing(
    names: Sequence[str],
    demands: Mapping[str, Demand],
    pools: Mapping[int, Draft],
    fits: DemandTable,
    *,
    idle: bool,
    unpriced: bool,
) -> Packing:
    """The search's problem. `pools` are by the position of their offer in the table.

    What a pool already holds is one more item, which fits nowhere else. A machine with no price costs 1.
    """
    table = fits.table
    rows, row = np.unique([fits.row[name] for name in names], return_inverse=True)
    replicas, factors = [], {}
    for name, its_row in zip(names, row.tolist(), strict=True):
        needed = table.replicas(demands[name], ceiling=idle)
        if isinstance(needed, int):
            replicas.append(max(needed, 1))
        else:
            replicas.append(1)
            factors[its_row] = np.maximum(needed, 1)
    taken = [
        (table.column(index, partition), load)
        for index, draft in pools.items()
        for partition, load in draft.replicas(demands, ceiling=idle).items()
        if load and (draft.offer.terms.price is None) == unpriced
    ]
    fixed = np.zeros((len(taken), len(table.slots)), dtype=bool)
    fixed[np.arange(len(taken)), [column for column, _ in taken]] = True
    # A pool over several zones grows by a machine in each, which the search sees as one larger machine.
    step = np.array([offer.terms.machine_step for offer in table.offers])
    return Packing(
        price=np.array([offer.terms.price.usd if offer.terms.price else 1.0 for offer in table.offers])
        * step,
        offer=table.offer_of,
        slots=table.count * step[table.offer_of],
        fit=np.concatenate([fits.rows[rows] & (table.priced != unpriced), fixed]),
        row=np.concatenate([row, len(rows) + np.arange(len(taken))]),
        replicas=np.array([*replicas, *(load for _, load in taken)]),
        factors=factors,
    )


def _within_limits(draft: Draft, fits: DemandTable, demands: Mapping[str, Demand]) -> list[Draft]:
    """Newcomers that would take a pool past its most machines get further pools of the same offer."""
    offer, most = draft.offer, draft.offer.terms.max_machines
    if most is None or not draft.overflows(demands):
        return [draft]
    newcomers = {name: draft.workloads.pop(name) for name in list(draft.workloads) if name in fits.row}
    ceilings = {
        name: demands[name].replicas_on(offer.shape, each, ceiling=True) for name, each in newcomers.items()
    }
    parts, loads = [draft], [draft.replicas(demands, ceiling=True)]
    room = {slot.partition: slot.count * most for slot in offer.shape.slots}
    for name in sorted(newcomers, key=lambda name: -ceilings[name]):
        partition, replicas = newcomers[name], ceilings[name]
        index = next((i for i, load in enumerate(loads) if load[partition] + replicas <= room[partition]), -1)
        if index < 0:
            parts.append(Draft(offer))
            loads.append(Counter())
        parts[index].workloads[name] = partition
        loads[index][partition] += replicas
    return parts
