"""The combined cost and GPU count of several plans."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from pulumi_accelerators.plan.model import Plan


@dataclass(frozen=True)
class Bill:
    """The totals of the machines in a set of plans."""

    priced: float
    """The cost in USD an hour of the machines that have a price."""
    ceiling: float
    """The hourly cost of the priced machines when every workload runs at `max_replicas`."""
    unpriced: Counter[str]
    gpus: Counter[str]

    @property
    def hourly(self) -> float | None:
        return None if self.unpriced else self.priced


def bill(plans: Iterable[Plan]) -> Bill:
    pools = [pool for plan in plans for pool in plan.pools.values()]
    unpriced, gpus = Counter[str](), Counter[str]()
    for pool in pools:
        if pool.cost(pool.count) is None:
            unpriced[pool.offer.shape.name] += pool.count
        if pool.offer.shape.gpu and pool.count:
            gpus[pool.offer.shape.gpu] += pool.offer.shape.gpu_count * pool.count
    priced = round(sum(pool.cost(pool.count) or 0 for pool in pools), 6)
    return Bill(priced, round(sum(pool.cost(pool.max_count) or 0 for pool in pools), 6), unpriced, gpus)
