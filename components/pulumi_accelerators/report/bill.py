"""The combined cost and GPU count of several plans."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from pulumi_accelerators.plan.model import Plan, total
from pulumi_accelerators.planner.budget import dearest_cost


@dataclass(frozen=True)
class Bill:
    """The totals of the machines in a set of plans."""

    priced: float
    """The cost in USD an hour of the machines that have a price."""
    ceiling: float
    """The hourly cost of the priced machines when every workload runs at `max_replicas`."""
    dearest: float | None
    """The same if every pool takes the dearest of its fallbacks. None if one of them has no price."""
    unpriced: Counter[str]
    unpriced_at_ceiling: Counter[str]
    gpus: Counter[str]

    @property
    def hourly(self) -> float | None:
        return None if self.unpriced else self.priced

    @property
    def hourly_at_ceiling(self) -> float | None:
        return None if self.unpriced_at_ceiling else self.ceiling


def bill(plans: Iterable[Plan]) -> Bill:
    plans = list(plans)
    pools = [pool for plan in plans for pool in plan.pools.values()]
    unpriced, unpriced_at_ceiling, gpus = Counter[str](), Counter[str](), Counter[str]()
    for pool in pools:
        if pool.cost(pool.count) is None:
            unpriced[pool.offer.shape.name] += pool.count
        if pool.cost(pool.max_count) is None:
            unpriced_at_ceiling[pool.offer.shape.name] += pool.max_count
        if pool.offer.shape.gpu and pool.count:
            gpus[pool.offer.shape.gpu] += pool.offer.shape.gpu_count * pool.count
    priced = round(sum(pool.cost(pool.count) or 0 for pool in pools), 6)
    ceiling = round(sum(pool.cost(pool.max_count) or 0 for pool in pools), 6)
    dearest = total(map(dearest_cost, plans)) if any(pool.fallbacks for pool in pools) else ceiling
    return Bill(priced, ceiling, dearest, unpriced, unpriced_at_ceiling, gpus)
