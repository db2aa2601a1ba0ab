"""Chooses among offers that cost the same. The search sees only the cost, and this step never raises it."""

from collections.abc import Iterator, Sequence

import numpy as np

from pulumi_accelerators.intent.workload import Isolation, Sharing
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.planner.blocks import CAPACITIES, Block
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.ledger import Ledger
from pulumi_accelerators.planner.search.packing import Ints


class Ranking:
    """Ranks the offers for a set of workloads by cost, and then by what is preferred."""

    def __init__(self, block: Block, ledger: Ledger) -> None:
        self.fits, table = block.fits, block.table
        self._block, self._ledger = block, ledger
        self._for_sale = table.offer_of >= block.deployed

    def is_limited(self, offer: Offer) -> bool:
        return bool(self._ledger.charges(offer))

    def best(self, names: Sequence[str], draft: Draft) -> tuple[int, float]:
        """The column for these workloads of the draft as one new pool, and what that pool costs."""
        table, demands = self.fits.table, [self.fits.demands[name] for name in names]
        priced = draft.offer.terms.price is not None
        columns = np.flatnonzero(self.fits.fitting(*names) & self._for_sale & (table.priced == priced))
        replicas = sum(table.replicas(demand) for demand in demands)
        ceiling = np.maximum(sum(table.replicas(demand, ceiling=True) for demand in demands), 1)
        if self._block.has_limits:
            columns = self._within_limits(columns, -(-ceiling // table.count), draft)
        if not len(columns):
            return -1, np.inf
        machines, at_ceiling = ((-(-load // table.count))[columns] for load in (replicas, ceiling))
        cost, ceiling_cost = (np.round(count * table.prices[columns], 6) for count in (machines, at_ceiling))
        growth, sharing, partitioned = table.tie_breakers[columns].T
        first = np.lexsort((partitioned, sharing, machines, growth, ceiling_cost, cost))[0]
        return int(columns[first]), float(cost[first])

    def _within_limits(self, columns: Ints, machines: Ints, draft: Draft) -> Ints:
        """The columns of the draft's capacity type that take no more of any limit than it does."""
        block, present = self._block, max(draft.size(self.fits.demands)[1], 1)
        taken = {index: amount * present for index, amount in self._ledger.charges(draft.offer).items()}
        columns = columns[block.capacity[columns] == CAPACITIES.index(draft.offer.terms.bought_as)]
        needs = (self._ledger.charges(block.table.slots[column][0]).items() for column in columns.tolist())
        within = [
            all(amount * count <= taken.get(index, 0) for index, amount in each)
            for each, count in zip(needs, machines[columns].tolist(), strict=True)
        ]
        return np.compress(within, columns)


def break_ties(block: Block, ledger: Ledger) -> list[Draft]:
    """The block's pools. Those that are deployed keep their offers."""
    table, ranking = block.table, Ranking(block, ledger)
    chosen: dict[object, Draft] = {}
    movable = []
    for index, draft in sorted(block.pools.items()):
        if index < block.deployed or len(set(draft.workloads.values())) > 1:
            chosen[index] = draft
        else:
            movable.append(draft)
    for draft in movable:
        for names, column in _regrouped(draft, ranking):
            offer, slot = table.slots[column]
            key = names[0] if offer.shape.exclusive else int(table.offer_of[column])
            chosen.setdefault(key, Draft(offer)).workloads.update(dict.fromkeys(names, slot.partition))
    return list(chosen.values())


def _regrouped(draft: Draft, ranking: Ranking) -> Iterator[tuple[Sequence[str], int]]:
    names, shape = list(draft.workloads), draft.offer.shape
    groups = [[name] for name in names] if shape.exclusive else [names]
    # Time-sharing is preferred to MPS, so workloads that allow it leave an MPS pool if that costs nothing.
    willing = [name for name in names if ranking.fits.demands[name].need.isolation == Isolation.NONE.strength]
    if shape.sharing is Sharing.MPS and 0 < len(willing) < len(names) and not ranking.is_limited(draft.offer):
        apart = [willing, sorted(set(names) - set(willing))]
        if sum(ranking.best(group, draft)[1] for group in apart) <= ranking.best(names, draft)[1] + 1e-7:
            groups = apart
    for group in groups:
        yield group, ranking.best(group, draft)[0]
