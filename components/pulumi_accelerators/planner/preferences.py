"""Chooses among offers that cost the same. The search sees only cost, and this never raises it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pulumi_accelerators.intent.workload import Isolation, Sharing, Workload
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.slot_table import Fits

_SHARING = {None: 0, Sharing.TIME_SHARING: 1, Sharing.MPS: 2}


class _Ranking:
    def __init__(self, fits: Fits, workloads: Mapping[str, Workload], deployed: int) -> None:
        self._fits, self._workloads, shelf = fits, workloads, fits.shelf
        self._price = np.array([offer.price.usd if offer.price else 1.0 for offer, _ in shelf.slots])
        self._for_sale = shelf.offer_of >= deployed
        self._tastes = np.array(
            [
                (
                    # The cheapest growth. With no price to go by, the smallest machine.
                    round(offer.price.usd / slot.count, 9) if offer.price else offer.gpu_count,
                    _SHARING[offer.sharing],
                    bool(offer.layout),
                )
                for offer, slot in shelf.slots
            ]
        )

    def best(self, names: Sequence[str], priced: bool) -> tuple[int, float]:
        """The column for these workloads as one new pool, and what the pool costs."""
        shelf, workloads = self._fits.shelf, [self._workloads[name] for name in names]
        columns = np.flatnonzero(self._fits.of(*names) & self._for_sale & (shelf.priced == priced))
        if not len(columns):
            return -1, np.inf
        replicas, ceiling = sum(w.replicas for w in workloads), max(sum(w.ceiling for w in workloads), 1)
        machines, at_ceiling = (-(-load // shelf.count[columns]) for load in (replicas, ceiling))
        cost, ceiling_cost = (np.round(count * self._price[columns], 6) for count in (machines, at_ceiling))
        growth, sharing, partitioned = self._tastes[columns].T
        first = np.lexsort((partitioned, sharing, machines, growth, ceiling_cost, cost))[0]
        return int(columns[first]), float(cost[first])


def settle(
    pools: Mapping[int, Draft], deployed: int, fits: Fits, workloads: Mapping[str, Workload]
) -> list[Draft]:
    """`pools` are by their offer's position on the shelf. The first `deployed` keep their offers."""
    shelf, ranking = fits.shelf, _Ranking(fits, workloads, deployed)
    settled: dict[object, Draft] = {}
    loose = []
    for index, draft in sorted(pools.items()):
        if index < deployed or len(set(draft.homes.values())) > 1:
            settled[index] = draft
        else:
            loose.append(draft)
    for draft in loose:
        for names, column in _regrouped(draft, ranking, workloads):
            offer, slot = shelf.slots[column]
            key = names[0] if offer.exclusive else int(shelf.offer_of[column])
            settled.setdefault(key, Draft(offer)).homes.update(dict.fromkeys(names, slot.partition))
    return list(settled.values())


def _regrouped(
    draft: Draft, ranking: _Ranking, workloads: Mapping[str, Workload]
) -> Iterator[tuple[Sequence[str], int]]:
    names, priced = list(draft.homes), draft.offer.price is not None
    groups = [[name] for name in names] if draft.offer.exclusive else [names]
    # Time-sharing is preferred to MPS, so those that may use it leave an MPS pool if that is free.
    willing = [name for name in names if workloads[name].isolation is Isolation.NONE]
    if draft.offer.sharing is Sharing.MPS and 0 < len(willing) < len(names):
        apart = [willing, sorted(set(names) - set(willing))]
        if sum(ranking.best(group, priced)[1] for group in apart) <= ranking.best(names, priced)[1] + 1e-7:
            groups = apart
    for group in groups:
        yield group, ranking.best(group, priced)[0]
