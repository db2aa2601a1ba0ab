"""A pool while it is being planned, before it has an id."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pulumi_accelerators.intent.workload import Workload
from pulumi_accelerators.planner.offer import Offer

Homes = dict[str, str | None]
"""By workload: the partition of its kind of slot."""


@dataclass
class Draft:
    offer: Offer
    homes: Homes = field(default_factory=dict)
    id: str | None = None
    """Set for a pool that an earlier plan had."""
    held: Counter[str | None] = field(default_factory=Counter)
    """By partition: the slots that superseded workloads fill."""

    def loads(self, workloads: Mapping[str, Workload], *, ceiling: bool = False) -> Counter[str | None]:
        loads = self.held.copy()
        for name, partition in self.homes.items():
            loads[partition] += workloads[name].ceiling if ceiling else workloads[name].replicas
        return loads

    def machines(self, workloads: Mapping[str, Workload], *, ceiling: bool = False) -> int:
        return machines_for(self.offer, self.loads(workloads, ceiling=ceiling).items())

    def overflows(self, workloads: Mapping[str, Workload]) -> bool:
        most = self.offer.max_machines
        return most is not None and self.machines(workloads, ceiling=True) > most


def machines_for(offer: Offer, replicas: Iterable[tuple[str | None, int]]) -> int:
    """The fewest that hold so many replicas of each partition."""
    loads: Counter[str | None] = Counter()
    for partition, count in replicas:
        loads[partition] += count
    return max(-(-loads[slot.partition] // slot.count) for slot in offer.slots)
