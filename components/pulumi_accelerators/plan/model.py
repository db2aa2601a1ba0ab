"""A plan as the code works with it. `plan.storage` turns it into what stack state holds, and back."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from pulumi_accelerators.intent.supply import Prices
from pulumi_accelerators.intent.workload import Capacity
from pulumi_accelerators.plan.limit import Limit
from pulumi_accelerators.plan.offer import Offer, Slot
from pulumi_accelerators.plan.sizing import Part, Sizing


@dataclass(frozen=True)
class Allocation:
    """Some of a workload's replicas, on one kind of slot in one pool."""

    pool: str
    partition: str | None
    """The MIG profile, which tells the pool's kinds of slot apart."""
    replicas: int
    max_replicas: int


@dataclass(frozen=True)
class Placement:
    """Where one workload is planned to run."""

    need: str
    """The digest of what the workload asked of a slot."""
    allocations: tuple[Allocation, ...]
    """In order of preference. There is at least one, and at most one in each pool.

    Several make a chain. A replica may land in any pool of it, so all workloads in those pools have the same.
    """
    first_choice: Capacity | None = None
    """The first of the workload's capacity types, if it lists several."""

    @property
    def preferred(self) -> Allocation:
        return self.allocations[0]

    @property
    def pools(self) -> tuple[str, ...]:
        return tuple(allocation.pool for allocation in self.allocations)

    @property
    def replicas(self) -> int:
        return sum(allocation.replicas for allocation in self.allocations)

    @property
    def max_replicas(self) -> int:
        return sum(allocation.max_replicas for allocation in self.allocations)

    def in_pool(self, pool: str) -> Allocation | None:
        return next((allocation for allocation in self.allocations if allocation.pool == pool), None)


@dataclass(frozen=True)
class Fallback:
    """Another offer that meets all of a pool's workloads, for an update that cannot get the pool's own."""

    offer: Offer
    count: int = 0
    max_count: int = 0
    """With `count`: the machines that would stand in for the whole pool."""
    standby: int = 0
    """The machines that an autoscaler may add at any time, for the replicas above the guarantee."""
    partitions: Mapping[str, str] = field(default_factory=dict)
    """By workload: the MIG profile that it would get, if the offer has several."""

    def slot(self, workload: str) -> Slot:
        shape = self.offer.shape
        return shape.slot(self.partitions[workload]) if workload in self.partitions else shape.slots[0]


@dataclass(frozen=True)
class Pool:
    """A number of machines of one offer: a node pool, an endpoint, or one workload's pods."""

    offer: Offer
    count: int = 0
    """The machines that run at `replicas`."""
    max_count: int = 0
    """The machines that run at `max_replicas`."""
    adopted: str | None = None
    """The cloud's id, for a pool that was running before it was planned."""
    retained: Mapping[str, Allocation] = field(default_factory=dict)
    """By workload: allocations that the workload has left, and that the user has asked to keep running."""
    fallbacks: tuple[Fallback, ...] = ()
    """In the order in which they are tried."""
    disk_gb: int | None = None
    """The boot disk that its workloads' models need, where the usual one is too small. It never shrinks."""

    def cost(self, machines: int) -> float | None:
        if machines == 0:
            return 0.0
        price = self.offer.terms.price
        return None if price is None else round(price.usd * machines, 6)


@dataclass(frozen=True)
class LiveSize:
    """The size of a running pool, in machines."""

    count: int
    """The fewest that it may have."""
    max_count: int
    running: int


@dataclass(frozen=True)
class EarlierPlacement:
    """Where a workload was planned before it was edited or removed."""

    placement: Placement
    until: int
    """The last revision of the plan that had this placement."""
    offer: Offer | None = None
    """The offer that its preferred pool had then, if the pool has since been carved another way."""


@dataclass(frozen=True)
class History:
    """What a plan keeps in order to tell an edit from a revert. None of it is deployed."""

    prices: Mapping[str, Prices] = field(default_factory=dict)
    """The user's own prices."""
    options: str = ""
    """A digest of the component's arguments that offers depend on."""
    replan: str | None = None
    """The value of `replan` in the request."""
    last_replan: str | None = None
    """The last `replan` that was not null, so that restoring it does not replan again."""
    last_full_replan: str | None = None
    """Set while `last_replan` is one under `max_moves`: the last with no limit, or "" if there was none."""
    snapshots: tuple["Plan", ...] = ()
    """Whole plans from before an edit of `replan` or of the options, newest first."""
    earlier: Mapping[str, tuple[EarlierPlacement, ...]] = field(default_factory=dict)
    """By workload, newest first."""
    retired: Mapping[str, Pool] = field(default_factory=dict)
    """The pools that only `earlier` still names."""
    parts: Mapping[str, Part] = field(default_factory=dict)
    """Those of workloads that are no longer split, for as long as `earlier` has their later parts."""
    adopted: tuple[str, ...] = ()
    """The cloud's ids of the pools that have been adopted, so that each is adopted only once."""
    region: str | None = None
    zone: str | None = None
    """The component's only zone, which a pool that must keep to one stays in when `zones` are given."""
    max_fallbacks: int = 0
    builds: Mapping[str, str] = field(default_factory=dict)
    """`Supply.builds`, where a limit or a budget makes it matter that a pool is replaced."""

    @property
    def replan_of_fallbacks(self) -> str | None:
        """A new value takes pools back from their fallbacks. That could move more than `max_moves` allows."""
        return self.last_replan if self.last_full_replan is None else self.last_full_replan or None


@dataclass(frozen=True)
class Departure:
    """The workloads that one change of the plan took off one pool. They may still be running there."""

    pool: str
    until: int
    """The last revision of the plan that had them in the pool."""
    allocations: Mapping[str, Allocation]
    """By workload: what it had in the pool."""
    slots_per_machine: int
    pool_replicas: int
    """The replicas that the pool guaranteed at that revision, over all its workloads."""


@dataclass(frozen=True)
class RolloutLog:
    """The changes of the plan that an update may not have carried out. `rollout.running` keeps it."""

    departures: tuple[Departure, ...] = ()
    """Oldest first."""
    recarved: tuple[str, ...] = ()
    """The pools whose GPU sharing has been changed in place."""
    returns: Mapping[str, int] = field(default_factory=dict)
    """By workload: the revision that last brought it back to a pool that it had left."""


@dataclass(frozen=True)
class Plan:
    revision: int = 1
    """Rises whenever `pools` or `placements` change, so that the last step of a rollout runs again."""
    pools: Mapping[str, Pool] = field(default_factory=dict)
    """By stable id: lower-case letters, digits and hyphens, a letter first, at most 22 characters."""
    placements: Mapping[str, Placement] = field(default_factory=dict)
    """By workload."""
    history: History = field(default_factory=History)
    rollout: RolloutLog = field(default_factory=RolloutLog)
    uncounted_cost: float = 0.0
    """USD an hour that the release which deployed this revision left out of its cost.

    A budget only warns of this part, so that a corrected figure does not block a stack that is not changing.
    """
    limits: tuple[Limit, ...] = ()
    """The quota and the reservations that it was planned under."""
    sizings: Mapping[str, Sizing] = field(default_factory=dict)
    """By workload that has a model or a throughput by hardware."""
    models: Mapping[str, Mapping[str, JsonValue]] = field(default_factory=dict)
    """By `ServedModel.source`: the model's facts, so that later plans need no network."""
    parts: Mapping[str, Part] = field(default_factory=dict)
    """By the name under which each is in `placements`. A workload's first part has the workload's name."""
    former_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By workload or part that has been renamed, oldest first."""

    @property
    def hourly_cost(self) -> float | None:
        """USD at `replicas`. None if a machine in use has no price."""
        return total(pool.cost(pool.count) for pool in self.pools.values())

    @property
    def ceiling_cost(self) -> float | None:
        """USD at `max_replicas`."""
        return total(pool.cost(pool.max_count) for pool in self.pools.values())

    def allocations(self) -> Iterator[tuple[str, Allocation]]:
        """Every allocation, with the name of its workload."""
        for name, placement in sorted(self.placements.items()):
            for allocation in placement.allocations:
                yield name, allocation

    def whole_of(self, name: str) -> str:
        """The workload that is planned under this name, or of which a part is."""
        return self.parts[name].workload if name in self.parts else name

    def first_name(self, name: str) -> str:
        """What a workload's resources, labels and queue are named after. A rename does not change it."""
        return self.former_names.get(name, (name,))[0]

    def parts_of(self, workload: str) -> list[str]:
        """The names under which a workload is planned. One that is not split has only its own."""
        if workload not in self.parts:
            return [workload]
        others = (name for name, part in self.parts.items() if part.workload == workload != name)
        return [workload, *sorted(others, key=lambda name: (len(name), name))]

    def residents(self) -> dict[str, dict[str, Allocation]]:
        """By pool, then by workload: the allocations in that pool."""
        found: dict[str, dict[str, Allocation]] = {pool: {} for pool in self.pools}
        for name, allocation in self.allocations():
            found[allocation.pool][name] = allocation
        return found

    def offer(self, allocation: Allocation) -> Offer:
        return self.pools[allocation.pool].offer

    def slot(self, allocation: Allocation) -> Slot:
        return self.offer(allocation).shape.slot(allocation.partition)


def total(costs: Iterable[float | None]) -> float | None:
    """A sum that is unknown if any part is."""
    parts = list(costs)
    return None if None in parts else round(sum(cost or 0.0 for cost in parts), 6)
