"""A pool while it is being planned, before it has its id and its size."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.planner.demand import Demand

Replicas = Counter[str | None]
"""Replicas by partition."""


@dataclass
class Draft:
    offer: Offer
    workloads: dict[str, str | None] = field(default_factory=dict)
    """By workload: the partition of the slots that it gets."""
    id: str | None = None
    """Set for a pool that an earlier plan had."""
    retained: Replicas = field(default_factory=Counter)
    """The slots that retained allocations fill."""
    closed: bool = False
    """True if the rollout lets no other workload join it."""
    vacancies: int | None = None
    """How many more workloads an existing pool can take, under `Supply.workloads_per_pool`."""
    adopted: bool = False
    disk_gb: int | None = None
    fallbacks: tuple[Offer, ...] = ()
    """Those that an earlier plan gave it, which it may be running on."""
    counts: dict[str, tuple[int, int]] | None = None
    """Set for a pool of a chain. By workload: the replicas that are counted here, and their ceiling."""
    position: int = 0
    """Its place in its chain."""

    @property
    def takes_newcomers(self) -> bool:
        only_retained = self.retained and not self.workloads
        is_full = self.vacancies == 0
        return not (self.closed or is_full or self.counts or self.offer.shape.exclusive or only_retained)

    def replicas(self, demands: Mapping[str, Demand], *, ceiling: bool = False) -> Replicas:
        found = self.retained.copy()
        for name, partition in self.workloads.items():
            found[partition] += self.replicas_of(name, demands[name], ceiling=ceiling)
        return found

    def replicas_of(self, name: str, demand: Demand, *, ceiling: bool = False) -> int:
        if self.counts:
            return self.counts[name][ceiling]
        return demand.replicas_on(self.offer.shape, self.workloads[name], ceiling=ceiling)

    def size(self, demands: Mapping[str, Demand]) -> tuple[int, int]:
        return pool_size(self.offer, self.replicas(demands), self.replicas(demands, ceiling=True))

    def overflows(self, demands: Mapping[str, Demand]) -> bool:
        most = self.offer.terms.max_machines
        return most is not None and _machines(self.offer, self.replicas(demands, ceiling=True)) > most


def pool_size(offer: Offer, replicas: Replicas, max_replicas: Replicas) -> tuple[int, int]:
    """The machines that run at the guarantee, and at the ceiling."""
    return offer.terms.pool_size(_machines(offer, replicas), _machines(offer, max_replicas))


def _machines(offer: Offer, replicas: Replicas) -> int:
    return max(-(-replicas[slot.partition] // slot.count) for slot in offer.shape.slots)
