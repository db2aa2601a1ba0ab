"""The part of a plan that needs no search: workloads that stay in existing pools, or go back to them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from pulumi_accelerators.intent.errors import Problem, choices, refuse
from pulumi_accelerators.plan.model import EarlierPlacement, Placement, Plan
from pulumi_accelerators.plan.offer import Offer, Slot
from pulumi_accelerators.planner.availability import in_zones
from pulumi_accelerators.planner.demand import Demand
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.fit import gives, unmet
from pulumi_accelerators.planner.naming import new_id
from pulumi_accelerators.planner.option_edits import has_edited_price, under_new_options
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.planner.runtimes import runtime_in
from pulumi_accelerators.rollout.running import Occupancy

Position = tuple[tuple[str, str | None], ...]
"""The id of each of a workload's pools, in order of preference, with its partition there."""


def _position_of(placement: Placement) -> Position:
    return tuple((each.pool, each.partition) for each in placement.allocations)


class ExistingPools:
    """The pools that the previous plan has, those that it remembers for reverts, and those being adopted."""

    def __init__(self, request: Request, previous: Plan, occupancy: Occupancy) -> None:
        self._request, self.previous, self.occupancy = request, previous, occupancy
        digests = {need: need.digest() for need in {demand.need for demand in request.demands.values()}}
        self.digests = {name: digests[demand.need] for name, demand in request.demands.items()}

        pools = {**previous.history.retired, **previous.pools}
        self.offers = {id: pool.offer for id, pool in pools.items()}
        """By pool id."""
        self.fallbacks = {id: tuple(each.offer for each in pool.fallbacks) for id, pool in pools.items()}
        """By pool id: the offers that it may have fallen back to."""
        self.disks = {id: pool.disk_gb for id, pool in pools.items()}
        """By pool id."""
        # An adopted pool that may be gone is created as a new one, since importing it would fail.
        exists = {pool.adopted: True for pool in previous.pools.values()}
        exists |= {cloud_id: adoption is not None for cloud_id, adoption in request.adopt.items()}
        self.adopted = {
            id: pool.adopted for id, pool in pools.items() if pool.adopted and exists.get(pool.adopted)
        }
        """By pool id: the cloud's id."""
        regions = previous.history.region, request.supply.region
        self.new_region = None not in regions and regions[0] != regions[1]
        self._newly_adopted: dict[str, Position] = {}
        refuse(self._adopt())
        self._restore_carvings()
        self._follow_tenants()

    def reprice(self, *, everything: bool) -> None:
        before, now = self.previous.history.prices, self._request.catalog.own_prices

        def repriced(offer: Offer) -> Offer:
            due = everything or has_edited_price(offer, before, now)
            return offer.priced(self._request.market.price(offer)) if due else offer

        for id in self.offers if everything or before != now else ():
            self._update(id, repriced)

    def _update(self, id: str, updated: Callable[[Offer], Offer]) -> None:
        self.offers[id] = updated(self.offers[id])
        self.fallbacks[id] = tuple(map(updated, self.fallbacks.get(id, ())))

    def drafts(self, *, options_edited: bool = False, only_newly_adopted: bool = False) -> list[Draft]:
        """The pools, with every workload that needs no search.

        A retired pool is among them only if it has one.
        """
        drafts = {
            id: Draft(
                offer,
                id=id,
                closed=self.occupancy.is_closed(id),
                adopted=id in self.adopted,
                disk_gb=self.disks.get(id),
            )
            for id, offer in self.offers.items()
        }
        for name, position in self._positions(only_newly_adopted).items():
            for index, (id, partition) in enumerate(position):
                drafts[id].workloads[name], drafts[id].position = partition, index
        for id, draft in drafts.items():
            self._follow_zones(id, draft)
            if most := self._request.supply.workloads_per_pool:
                # A workload that has left keeps its mark on the pool until the move has finished.
                draft.vacancies = max(most - len(self.occupancy.workloads(id) | draft.workloads.keys()), 0)
        if options_edited:
            return self._under_new_options(drafts)
        if self._request.retain_departed:
            for id, pool in self.previous.pools.items():
                left = (old for name, old in pool.retained.items() if name not in drafts[id].workloads)
                drafts[id].retained = sum((Counter({old.partition: old.replicas}) for old in left), Counter())
        deployed = () if only_newly_adopted else self.previous.pools
        return [draft for id, draft in drafts.items() if draft.workloads or id in deployed]

    def _follow_tenants(self) -> None:
        """A pool stays through an edit of `per_workload` if that is the same for all who may be on it."""
        demands = self._request.demands
        if not (self._request.supply.tenants or any(offer.shape.tenant for offer in self.offers.values())):
            return
        for id in self.offers.keys() - self.adopted.keys():
            names = self.occupancy.workloads(id)
            keys = {demands[name].need.tenant for name in names if name in demands}
            # A pool keeps its runtime, since the images on it may not start on another.
            same_runtime = set(map(runtime_in, keys)) == {runtime_in(self.offers[id].shape.tenant)}
            if len(keys) == 1 and same_runtime and names <= demands.keys():
                self._update(id, partial(Offer.for_tenant, tenant=keys.pop()))

    def _follow_zones(self, id: str, draft: Draft) -> None:
        """Gives a pool the zones of its workloads, or those of any other that could join it."""
        request, tenant = self._request, draft.offer.shape.tenant
        if not draft.adopted and request.market.region:
            zone = self.previous.history.zone
            self._update(
                id, lambda o: in_zones(request, tenant, o, o.terms.zones or ((zone,) if zone else ()))
            )
        draft.offer = self.offers[id]
        draft.fallbacks = self.fallbacks.get(id, ())[: request.supply.max_fallbacks]

    def _under_new_options(self, drafts: Mapping[str, Draft]) -> list[Draft]:
        kept, lost = [], set[str]()
        for id, draft in drafts.items():
            if draft.workloads and (
                offer := under_new_options(draft, self._request, new_region=self.new_region)
            ):
                self.offers[id], self.fallbacks[id] = offer, ()
                kept.append(replace(draft, offer=offer, fallbacks=()))
            else:
                lost.update(draft.workloads)
        # A chain that loses a pool is placed again as a whole.
        return [draft for draft in kept if lost.isdisjoint(draft.workloads)]

    def _positions(self, only_newly_adopted: bool) -> dict[str, Position]:
        """By workload that needs no search. All workloads in a pool of a chain must have that very chain."""
        names = self._newly_adopted if only_newly_adopted else self._request.workloads
        wanted = {name: position for name in names if (position := self._position(name))}
        placements = self.previous.placements

        def pools(name: str) -> tuple[str, ...]:
            return tuple(id for id, _ in wanted[name])

        def moves(name: str) -> bool:
            return name not in placements or placements[name].pools != pools(name)

        found, chain_of = {}, dict[str, tuple[str, ...]]()
        for name in sorted(wanted, key=moves):
            chain = pools(name)
            if all(chain_of.get(id, chain) == chain for id in chain):
                chain_of |= dict.fromkeys(chain, chain)
                found[name] = wanted[name]
        return dict(sorted(found.items()))

    def _position(self, name: str) -> Position | None:
        """Where the workload stays, or goes back to. None if the search has to place it."""
        if name in self._newly_adopted:
            return self._newly_adopted[name]
        placement, demand = self.previous.placements.get(name), self._request.demands[name]
        # The catalog is not asked about an unedited workload, so that a new one can never move it.
        if placement and placement.need == self.digests[name]:
            now = _position_of(placement)
            is_rated_anew = demand.ratings and not demand.ratings.chosen
            if all(demand.throughput(self.offers[id].shape, partition) for id, partition in now) and (
                not (is_rated_anew and now[1:]) or self._suits(name, now)
            ):
                return now
        if (earlier := self._reverted(name)) and self._suits(name, was := _position_of(earlier.placement)):
            return was
        if placement is None:
            return None
        bought_as = self.offers[placement.preferred.pool].terms.bought_as
        if demand.need.first_choice not in (None, bought_as, placement.first_choice):
            # It now prefers another capacity type, which the search tries first.
            return None
        nearest = tuple(
            (id, self._nearest(name, self.offers[id], partition).partition)
            for id, partition in _position_of(placement)
        )
        return nearest if self._suits(name, nearest) else None

    def _suits(self, name: str, position: Position) -> bool:
        request, demand = self._request, self._request.demands[name]
        first = self.offers[position[0][0]]
        if not self._meets(demand, first, position[0][1]):
            return False
        if demand.ratings and position[1:]:
            chosen = demand.rating(first.shape, first.shape.slot(position[0][1]))
            demand = replace(demand, ratings=replace(demand.ratings, chosen=chosen))
        is_one_offer = all(self.offers[id].hardware == first.hardware for id, _ in position)
        return (is_one_offer or request.allows_chain(name)) and all(
            (id in self.adopted or self.offers[id].shape.tenant == demand.need.tenant)
            and request.market.suits(demand.need.tenant, self.offers[id])
            and self._meets(demand, self.offers[id], partition)
            for id, partition in position
        )

    def _reverted(self, name: str) -> EarlierPlacement | None:
        earlier = self.previous.history.earlier.get(name, ())
        return next((one for one in earlier if one.placement.need == self.digests.get(name)), None)

    def _restore_carvings(self) -> None:
        """A revert restores a pool's earlier carving, if that suits every workload that may be on it."""
        residents = self.previous.residents()
        for name in self.previous.history.earlier:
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
                and all(
                    self._meets(self._request.demands[n], old, partition) for n, partition in staying.items()
                )
            ):
                same_size = now.shape.gpu_count == old.shape.gpu_count
                self.offers[id] = old.priced(
                    now.terms.price if same_size else self._request.market.price(old)
                )

    def _meets(self, demand: Demand, offer: Offer, partition: str | None) -> bool:
        slots = (slot for slot in offer.shape.slots if slot.partition == partition)
        return any(demand.is_met_by(offer, slot, self._request.catalog) for slot in slots)

    def _nearest(self, name: str, offer: Offer, preferred: str | None) -> Slot:
        """The preferred slot if it meets the workload, or else the smallest slot that comes nearest."""
        demand = self._request.demands[name]

        def distance(slot: Slot) -> tuple[int, bool, bool, int]:
            lacks = unmet(demand.need, offer, slot, self._request.catalog)
            cannot_run = not demand.throughput(offer.shape, slot.partition)
            return len(lacks), cannot_run, slot.partition != preferred, slot.gpu_memory

        return min(offer.shape.slots, key=distance)

    def _adopt(self) -> Iterator[Problem]:
        workloads, previous = self._request.workloads, self.previous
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
        self._newly_adopted[name] = ((id, slot.partition),)
        if lacks := unmet(demand.need, offer, slot, self._request.catalog):
            return f"it gives {gives(lacks, offer, slot, self._request.catalog)}"
        rated = demand.throughput(offer.shape, slot.partition)
        return None if rated else "it has no rating there. `accelerators size` says why"
