"""Turns workloads and open pools into the numbers that the search works on."""

from collections.abc import Mapping, Sequence

import numpy as np

from pulumi_accelerators.planner.demand import Demand
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.search.packing import Mask, Packing
from pulumi_accelerators.planner.slot_table import DemandTable


def packing_of(
    names: Sequence[str],
    demands: Mapping[str, Demand],
    pools: Mapping[int, Draft],
    fits: DemandTable,
    fit: Mask,
    *,
    ceiling: bool,
    least: int,
) -> Packing:
    """The first items are the workloads, with at least `least` replicas. `fit` stands in for `fits.rows`.

    `pools` are by the position of their offer in the table. What one already holds is one more item, which
    fits nowhere else. A machine with no price costs 1.
    """
    table = fits.table
    rows, row = np.unique(np.array([fits.row[name] for name in names], dtype=np.int64), return_inverse=True)
    replicas, factors = [], {}
    for name, its_row in zip(names, row.tolist(), strict=True):
        needed = table.replicas(demands[name], ceiling=ceiling)
        if isinstance(needed, int):
            replicas.append(max(needed, least))
        else:
            replicas.append(1)
            factors[its_row] = np.maximum(needed, least)
    taken = []
    for index, draft in pools.items():
        now, most = (draft.replicas(demands, ceiling=each) for each in (ceiling, True))
        held = [kind for kind in most if most[kind] and now[kind] >= least]
        taken += [(table.column(index, partition), now[partition]) for partition in held]
    fixed = np.zeros((len(taken), len(table.slots)), dtype=bool)
    fixed[np.arange(len(taken)), [column for column, _ in taken]] = True
    # A pool over several zones may grow by a machine in each, which the search sees as one larger machine.
    first = np.searchsorted(table.offer_of, np.arange(len(table.offers)))
    return Packing(
        price=(table.prices * table.steps)[first],
        offer=table.offer_of,
        slots=table.count * table.steps,
        fit=np.concatenate([fit[rows], fixed]),
        row=np.concatenate([row, len(rows) + np.arange(len(taken))]),
        replicas=np.array([*replicas, *(load for _, load in taken)]),
        factors=factors,
    )
