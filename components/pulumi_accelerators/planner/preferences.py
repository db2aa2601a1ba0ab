"""Chooses among offers that cost the same. The search sees only the cost, and this step never raises it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pulumi_accelerators.intent.workload import Isolation, Sharing
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.slot_table import DemandTable

_SHARING = {None: 0, Sharing.TIME_SHARING: 1, Sharing.MPS: 2}


class _Ranking:
    def __init__(self, fits: DemandTable, deployed: int) -> None:
        self.fits, table = fits, fits.table
        self._price = table.prices(unknown=1.0)
        self._for_sale = table.offer_of >= deployed
        self._tie_breakers = np.array(
            [
                (
                    # The price of one more replica. Among machines with no price, the smallest is preferred.
                    round(offer.terms.price.usd / slot.count, 9)
                    if offer.terms.price
                    else offer.shape.gpu_count,
                    _SHARING[offer.shape.sharing],
                    bool(offer.shape.layout),
                )
                for offer, slot in table.slots
            ]
        )

    def best(self, names: Sequence[str], priced: bool) -> tuple[int, float]:
        """The column for these workloads as one new pool, and what that pool costs."""
        table, demands = self.fits.table, [self.fits.demands[name] for name in names]
        columns = np.flatnonzero(self.fits.fitting(*names) & self._for_sale & (table.priced == priced))
        if not len(columns):
            return -1, np.inf
        replicas = sum(table.replicas(demand) for demand in demands)
        ceiling = np.maximum(sum(table.replicas(demand, ceiling=True) for demand in demands), 1)
        machines, at_ceiling = ((-(-load // table.count))[columns] for load in (replicas, ceiling))
        cost, ceiling_cost = (np.round(count * self._price[columns], 6) for count in (machines, at_ceiling))
        growth, sharing, partitioned = self._tie_breakers[columns].T
        first = np.lexsort((partitioned, sharing, machines, growth, ceiling_cost, cost))[0]
        return int(columns[first]), float(cost[first])


def break_ties(pools: Mapping[int, Draft], deployed: int, fits: DemandTable) -> list[Draft]:
    """`pools` are by their offer's position in the table.

    The first `deployed` positions keep their offers.
    """
    table, ranking = fits.table, _Ranking(fits, deployed)
    chosen: dict[object, Draft] = {}
    movable = []
    for index, draft in sorted(pools.items()):
        if index < deployed or len(set(draft.workloads.values())) > 1:
            chosen[index] = draft
        else:
            movable.append(draft)
    for draft in movable:
        for names, column in _regrouped(draft, ranking):
            offer, slot = table.slots[column]
            key = names[0] if offer.shape.exclusive else int(table.offer_of[column])
            chosen.setdefault(key, Draft(offer)).workloads.update(dict.fromkeys(names, slot.partition))
    return list(chosen.values())


def _regrouped(draft: Draft, ranking: _Ranking) -> Iterator[tuple[Sequence[str], int]]:
    names, shape, priced = list(draft.workloads), draft.offer.shape, draft.offer.terms.price is not None
    groups = [[name] for name in names] if shape.exclusive else [names]
    # Time-sharing is preferred to MPS, so workloads that allow it leave an MPS pool if that costs nothing.
    willing = [name for name in names if ranking.fits.demands[name].need.isolation == Isolation.NONE.strength]
    if shape.sharing is Sharing.MPS and 0 < len(willing) < len(names):
        apart = [willing, sorted(set(names) - set(willing))]
        if sum(ranking.best(group, priced)[1] for group in apart) <= ranking.best(names, priced)[1] + 1e-7:
            groups = apart
    for group in groups:
        yield group, ranking.best(group, priced)[0]
