"""Divides pools that have more workloads than `Supply.workloads_per_pool`, which the search does not know."""

from collections.abc import Sequence

import numpy as np

from pulumi_accelerators.planner.blocks import Block
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.ledger import Ledger
from pulumi_accelerators.planner.preferences import Ranking


def divide_crowded(drafts: Sequence[Draft], most: int, block: Block, ledger: Ledger) -> list[Draft]:
    """A deployed pool keeps its workloads, and the newcomers that it has room for. Others get new pools."""
    found, ranking = [], Ranking(block, ledger)
    for draft in drafts:
        newcomers = sorted(name for name in draft.workloads if name in block.fits.row)
        found.append(draft)
        if len(newcomers) <= (most if draft.vacancies is None else draft.vacancies):
            continue
        leaving = newcomers[draft.vacancies or 0 :]
        start = 0
        while start < len(leaving):
            names = leaving[start : start + most]
            names = names if start + most >= len(leaving) else names[: _best_cut(names, block)]
            column, _ = ranking.best(
                names, Draft(draft.offer, {name: draft.workloads[name] for name in names})
            )
            offer = draft.offer if column < 0 else block.table.slots[column][0]
            found.append(Draft(offer, dict.fromkeys(names, offer.shape.slots[0].partition)))
            start += len(names)
        for name in leaving:
            del draft.workloads[name]
    return [draft for draft in found if draft.workloads or draft.id]


def _best_cut(names: Sequence[str], block: Block) -> int:
    """How many of the first workloads leave the least idle in a pool. It is at least half of them."""
    table, fits = block.table, block.fits
    columns = np.flatnonzero(fits.fitting(*names) & table.priced & (table.offer_of >= block.deployed))
    if not len(columns):
        return len(names)
    replicas = np.cumsum(
        [np.broadcast_to(table.replicas(fits.demands[name]), table.count.shape)[columns] for name in names],
        axis=0,
    )
    price, machines = table.prices[columns], replicas / table.count[columns]
    idle_cost = np.round((np.ceil(machines) * price).min(axis=1) - (machines * price).min(axis=1), 6)
    # Of equal cuts the last is taken, which makes the fewest pools.
    return len(names) - int(np.argmin(idle_cost[len(names) // 2 :][::-1]))
