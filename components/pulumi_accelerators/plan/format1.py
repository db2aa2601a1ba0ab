"""Format 1 of a stored plan, and its migration to format 2. Stacks hold it, so its models never change."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pulumi_accelerators.intent.workload import Capacity, Sharing
from pulumi_accelerators.plan import format2, model
from pulumi_accelerators.plan.format2 import Price, Slot, Stored
from pulumi_accelerators.plan.need import Need
from pulumi_accelerators.plan.offer import Details, Terms

_OLD_DIGEST = "format-1:"
_DIGESTED = (
    *("compute_type", "capacity", "reservation", "gpu_direct", "machine", "layout", "partition", "sharing"),
    *("clients", "accelerators", "isolation", "gpus", "gpu_share", "gpu_memory", "memory", "millicpus"),
)


class Offer(Stored):
    name: str
    machine: str
    price: Price | None = None
    slots: tuple[Slot, ...]
    gpu: str | None = None
    gpu_count: int = 0
    layout: tuple[str, ...] = ()
    sharing: Sharing | None = None
    clients: int | None = None
    capacity: Capacity = Capacity.ON_DEMAND
    reservation: str | None = None
    gpu_direct: bool = False
    max_machines: int | None = None
    exclusive: bool = False
    pinned_only: bool = False
    traits: dict[str, str] = {}

    def migrated(self, details: type[Details]) -> format2.Offer:
        own, zones = details.from_format_1(self.traits)
        shape, terms = (
            {name: value for name, value in self if name in part.model_fields}
            for part in (format2.Shape, format2.Terms)
        )
        return format2.Offer.model_validate(
            {"shape": shape | {"details": own}, "terms": terms | {"zones": zones}}
        )


class Placement(Stored):
    pool: str
    partition: str | None = None
    replicas: int = 0
    max_replicas: int = 0
    need: str = ""

    def allocation(self) -> format2.Allocation:
        return format2.Allocation.model_validate(self)

    def migrated(self) -> format2.Placement:
        return format2.Placement(need=_OLD_DIGEST + self.need, allocations=(self.allocation(),))


class Earlier(Placement):
    """Format 1 did not keep its replicas."""

    offer: Offer | None = None
    until: int


class Pool(Stored):
    offer: Offer
    count: int
    max_count: int
    adopted: str | None = None
    superseded: dict[str, Placement] = {}

    def migrated(self, details: type[Details]) -> format2.Pool:
        offer = self.offer.migrated(details)
        # Format 1 counted the machines that were needed. A pool over several zones runs more.
        terms = Terms(capacity=offer.terms.capacity, zones=offer.terms.zones)
        count, max_count = terms.pool_size(self.count, self.max_count)
        retained = {name: placement.allocation() for name, placement in self.superseded.items()}
        return format2.Pool(
            offer=offer, count=count, max_count=max_count, adopted=self.adopted, retained=retained
        )


class Memory(Stored):
    prices: dict[str, float] = {}
    options: str = ""
    replan: str | None = None
    replanned: str | None = None
    before_replan: "Plan | None" = None
    earlier: dict[str, tuple[Earlier, ...]] = {}
    retired: dict[str, Pool] = {}
    adopted: tuple[str, ...] = ()

    def migrated(self, details: type[Details]) -> format2.History:
        def earlier(one: Earlier) -> format2.EarlierPlacement:
            offer = one.offer.migrated(details) if one.offer else None
            return format2.EarlierPlacement(placement=one.migrated(), until=one.until, offer=offer)

        return format2.History(
            prices=self.prices,
            options=self.options,
            replan=self.replan,
            last_replan=self.replanned,
            snapshots=(self.before_replan.migrated(details),) if self.before_replan else (),
            earlier={name: tuple(map(earlier, each)) for name, each in self.earlier.items()},
            retired={id: pool.migrated(details) for id, pool in self.retired.items()},
            adopted=self.adopted,
        )


class Plan(Stored):
    format: int = 1
    revision: int = 1
    pools: dict[str, Pool] = {}
    placements: dict[str, Placement] = {}
    memory: Memory = Memory.model_construct()

    def migrated(self, details: type[Details]) -> format2.Plan:
        pools = {id: pool.migrated(details) for id, pool in self.pools.items()}
        uncounted = sum(
            (pools[id].max_count - pool.max_count) * pool.offer.price.usd
            for id, pool in self.pools.items()
            if pool.offer.price
        )
        return format2.Plan(
            revision=self.revision,
            pools=pools,
            placements={name: placement.migrated() for name, placement in self.placements.items()},
            history=self.memory.migrated(details),
            rollout=format2.RolloutLog(departures=tuple(self._departures()), recarved=self._recarved()),
            uncounted_cost=round(uncounted, 6),
        )

    def _departures(self) -> Iterator[format2.Departure]:
        """Format 1 kept no log of the rollout, but what it kept for reverts shows who has left each pool."""
        before = self.memory.before_replan or Plan()
        pools = before.pools | self.memory.retired | self.pools
        former = [(name, one.until, one) for name, each in self.memory.earlier.items() for one in each]
        left: dict[tuple[int, str], dict[str, format2.Allocation]] = defaultdict(dict)
        for name, until, was in [*former, *((n, before.revision, p) for n, p in before.placements.items())]:
            if was.pool in pools and (name not in self.placements or self.placements[name].pool != was.pool):
                left[until, was.pool][name] = was.allocation()
        for (until, id), allocations in sorted(left.items()):
            slots = sum(slot.count for slot in pools[id].offer.slots)
            yield format2.Departure(pool=id, until=until, allocations=allocations, slots_per_machine=slots)

    def _recarved(self) -> tuple[str, ...]:
        before = self.memory.before_replan or Plan()
        earlier = [(one.pool, one.offer) for each in self.memory.earlier.values() for one in each]
        sharing = {id: (pool.offer.sharing, pool.offer.clients) for id, pool in self.pools.items()}
        recarved = {
            id
            for id, was in [*earlier, *((id, pool.offer) for id, pool in before.pools.items())]
            if was and id in sharing and sharing[id] != (was.sharing, was.clients)
        }
        return tuple(sorted(recarved))


def with_current_digests(plan: model.Plan, needs: Mapping[str, Need]) -> model.Plan:
    """Replaces each digest of format 1 that stands for the need which its workload has now.

    A digest cannot be converted without the need that it was made from. So the others stay as they are, until
    a revert brings their need back.
    """

    def current(name: str, placement: model.Placement) -> model.Placement:
        if (
            placement.need.startswith(_OLD_DIGEST)
            and name in needs
            and placement.need == _digest(needs[name])
        ):
            return replace(placement, need=needs[name].digest())
        return placement

    history = replace(
        plan.history,
        snapshots=tuple(with_current_digests(snapshot, needs) for snapshot in plan.history.snapshots),
        earlier={
            name: tuple(replace(one, placement=current(name, one.placement)) for one in each)
            for name, each in plan.history.earlier.items()
        },
    )
    placements = {name: current(name, placement) for name, placement in plan.placements.items()}
    return replace(plan, placements=placements, history=history)


def _digest(need: Need) -> str | None:
    """None for a need that states a field which format 1 did not have."""
    if not need.stated().keys() <= set(_DIGESTED):
        return None
    text = "\n".join(str(getattr(need, name)) for name in _DIGESTED)
    return _OLD_DIGEST + hashlib.sha256(text.encode()).hexdigest()[:10]
