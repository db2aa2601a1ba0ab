"""The part of a plan that needs no search: workloads that stay in existing pools, or go back to them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pulumi_accelerators.intent.errors import Problem, choices, refuse
from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.plan.model import EarlierPlacement, Plan
from pulumi_accelerators.plan.offer import Offer, Slot
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.fit import gives, unmet
from pulumi_accelerators.planner.naming import new_id
from pulumi_accelerators.planner.option_edits import edited_prices, under_new_options
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.rollout.running import Occupancy

Position = tuple[str, str | None]
"""A pool's id, and a partition in it."""


class ExistingPools:
    """The pools that the previous plan has, those that it remembers for reverts, and those being adopted."""

    def __init__(self, request: Request, previous: Plan, occupancy: Occupancy) -> None:
        self._request, self._previous, self.occupancy = request, previous, occupancy
        digests = {need: need.digest() for need in {demand.need for demand in request.demands.values()}}
        self.digests = {name: digests[demand.need] for name, demand in request.demands.items()}

        pools = {**previous.history.retired, **previous.pools}
        self.offers = {id: pool.offer for id, pool in pools.items()}
        """By pool id."""
        # An adopted pool that may be gone is created as a new one, since importing it would fail.
        exists = {pool.adopted: True for pool in previous.pools.values()}
        exists |= {cloud_id: adoption is not None for cloud_id, adoption in request.adopt.items()}
        self.adopted = {
            id: pool.adopted for id, pool in pools.items() if pool.adopted and exists.get(pool.adopted)
        }
        """By pool id: the cloud's id."""
        self._newly_adopted: dict[str, Position] = {}
        refuse(self._adopt())
        self._restore_carvings()

    def reprice(self, *, everything: bool) -> None:
        edited = edited_prices(self._previous.history.prices, self._request.catalog.own_prices)
        for id, offer in self.offers.items():
            if everything or fold(offer.shape.name) in edited:
                self.offers[id] = offer.priced(self._request.market.price(offer))

    def drafts(self, *, options_edited: bool = False, only_newly_adopted: bool = False) -> list[Draft]:
        """The pools, with every workload that needs no search.

        A retired pool is among them only if it has one.
        """
        drafts = {
            id: Draft(offer, id=id, closed=self.occupancy.is_closed(id)) for id, offer in self.offers.items()
        }
        for name in self._newly_adopted if only_newly_adopted else self._request.workloads:
            if position := self._position(name):
                drafts[position[0]].workloads[name] = position[1]
        if options_edited:
            return [*self._under_new_options(drafts)]
        if self._request.retain_departed:
            for id, pool in self._previous.pools.items():
                left = (old for name, old in pool.retained.items() if name not in drafts[id].workloads)
                drafts[id].retained = sum((Counter({old.partition: old.replicas}) for old in left), Counter())
        deployed = () if only_newly_adopted else self._previous.pools
        return [draft for id, draft in drafts.items() if draft.workloads or id in deployed]

    def _under_new_options(self, drafts: Mapping[str, Draft]) -> Iterator[Draft]:
        for id, draft in drafts.items():
            if draft.workloads and (offer := under_new_options(draft, self._request)):
                self.offers[id] = offer
                yield replace(draft, offer=offer)

    def _position(self, name: str) -> Position | None:
        """Where the workload stays, or goes back to. None if the search has to place it."""
        if name in self._newly_adopted:
            return self._newly_adopted[name]
        placement = self._previous.placements.get(name)
        now = placement.preferred if placement else None
        unedited = placement is not None and placement.need == self.digests[name]
        # The catalog is not asked about an unedited workload, so that a new one can never move it.
        if (
            now
            and unedited
            and self._request.demands[name].throughput(self.offers[now.pool].shape, now.partition)
        ):
            return now.pool, now.partition
        if earlier := self._reverted(name):
            was = earlier.placement.preferred
            if self._meets(name, self.offers[was.pool], was.partition):
                return was.pool, was.partition
        if now:
            partition = self._nearest(name, self.offers[now.pool], now.partition).partition
            return (now.pool, partition) if self._meets(name, self.offers[now.pool], partition) else None
        return None

    def _reverted(self, name: str) -> EarlierPlacement | None:
        earlier = self._previous.history.earlier.get(name, ())
        return next((one for one in earlier if one.placement.need == self.digests.get(name)), None)

    def _restore_carvings(self) -> None:
        """A revert restores a pool's earlier carving, if that suits every workload that may be on it."""
        residents = self._previous.residents()
        for name in self._previous.history.earlier:
            earlier = self._reverted(name)
            if earlier is None or earlier.offer is None:
                continue
            id, old = earlier.placement.preferred.pool, earlier.offer
            now = self.offers[id]
            staying = {n: each.partition for n, each in residents.get(id, {}).items() if n in self.digests}
            harmless = old.shape.shares_gpus_like(now.shape) or self.occupancy.holds_only(
                id, {name, *staying}
            )
            if (
                harmless
                and old.shape.carving != now.shape.carving
                and all(self._meets(each, old, partition) for each, partition in staying.items())
            ):
                same_size = now.shape.gpu_count == old.shape.gpu_count
                self.offers[id] = old.priced(
                    now.terms.price if same_size else self._request.market.price(old)
                )

    def _meets(self, name: str, offer: Offer, partition: str | None) -> bool:
        demand, catalog = self._request.demands[name], self._request.catalog
        return any(
            not unmet(demand.need, offer, slot, catalog) and demand.throughput(offer.shape, partition)
            for slot in offer.shape.slots
            if slot.partition == partition
        )

    def _nearest(self, name: str, offer: Offer, preferred: str | None) -> Slot:
        """The preferred slot if it meets the workload, or else the smallest slot that comes nearest."""
        demand = self._request.demands[name]

        def distance(slot: Slot) -> tuple[int, bool, bool, int]:
            lacks = unmet(demand.need, offer, slot, self._request.catalog)
            cannot_run = not demand.throughput(offer.shape, slot.partition)
            return len(lacks), cannot_run, slot.partition != preferred, slot.gpu_memory

        return min(offer.shape.slots, key=distance)

    def _adopt(self) -> Iterator[Problem]:
        workloads, previous = self._request.workloads, self._previous
        ids = {cloud_id: id for id, cloud_id in self.adopted.items()}
        for cloud_id, adoption in sorted(self._request.adopt.items()):
            place, adopted_before = ("adopt", cloud_id), cloud_id in previous.history.adopted
            if adoption is None:
                yield from () if adopted_before else [Problem(place, "does not exist")]
                continue
            if cloud_id not in ids:
                if adopted_before:
                    continue
                id = ids[cloud_id] = new_id(adoption.offer, self.offers, cloud_id)
                self.offers[id], self.adopted[id] = adoption.offer, cloud_id
            if not (adopted_before or adoption.workloads):
                yield Problem(place, "names no workload, so the plan would have no use for it")
            for name in sorted(adoption.workloads):
                if adopted_before and (name in previous.placements or name not in workloads):
                    continue
                if name not in workloads:
                    yield Problem(place, f"{name!r} is not a workload. {choices(name, workloads)}")
                elif name in self._newly_adopted:
                    yield Problem(place, f"{name!r} is named twice, and a workload lives in one pool")
                elif why := self._adopt_for(name, ids[cloud_id], adoption.partitions.get(name)):
                    yield Problem(place, f"does not meet {name!r}: {why}")

    def _adopt_for(self, name: str, id: str, partition: str | None) -> str | None:
        """Puts a workload on an adopted pool, and returns why the pool does not meet it, if it does not."""
        offer, demand = self.offers[id], self._request.demands[name]
        slot = self._nearest(name, offer, partition)
        self._newly_adopted[name] = id, slot.partition
        if lacks := unmet(demand.need, offer, slot, self._request.catalog):
            return f"it gives {gives(lacks, offer, slot)}"
        return None if demand.throughput(offer.shape, slot.partition) else "its throughput there is not known"
