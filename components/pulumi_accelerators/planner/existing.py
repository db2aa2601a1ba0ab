"""Who stays where: the part of a plan that follows from the previous one, with no search."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pulumi_accelerators.catalog.catalog import Catalog
from pulumi_accelerators.intent.errors import Problem, choices, refuse
from pulumi_accelerators.intent.model import fold
from pulumi_accelerators.planner.describe import gives
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.fit import Need, unmet
from pulumi_accelerators.planner.naming import new_id
from pulumi_accelerators.planner.offer import Market, Offer, Slot
from pulumi_accelerators.planner.option_edits import edited_prices, under_new_options
from pulumi_accelerators.planner.plan import Earlier, Plan, Request


class Known:
    """The pools that need not be searched for: deployed, retired or adopted, as `drafts` by id."""

    def __init__(self, request: Request, previous: Plan, market: Market, catalog: Catalog) -> None:
        self._request, self._previous, self._market, self._catalog = request, previous, market, catalog
        self.needs = {name: Need.of(workload) for name, workload in request.workloads.items()}
        digests = {need: need.digest() for need in set(self.needs.values())}
        self.digests = {name: digests[need] for name, need in self.needs.items()}

        pools = previous.memory.retired | previous.pools
        self.offers = {id: pool.offer for id, pool in pools.items()}
        # A pool that may be gone is made anew, since its import would fail.
        exists = {pool.adopted: True for pool in previous.pools.values()}
        exists |= {cloud_id: adoption is not None for cloud_id, adoption in request.adopt.items()}
        self.adopted = {
            id: pool.adopted for id, pool in pools.items() if pool.adopted and exists.get(pool.adopted)
        }
        self._seeds: dict[str, tuple[str, str | None]] = {}
        refuse(self._adopt())
        self._restore_carvings()

    def reprice(self, *, everything: bool) -> None:
        edited = edited_prices(self._previous.memory.prices, self._catalog.own_prices)
        for id, offer in self.offers.items():
            if everything or fold(offer.name) in edited:
                self.offers[id] = replace(offer, price=self._market.price(offer))

    def drafts(self, *, options_edited: bool, seeds_only: bool = False) -> list[Draft]:
        """With every workload that has a home. Retired pools are among them only if one returns."""
        drafts = {id: Draft(offer, id=id) for id, offer in self.offers.items()}
        for name in self._seeds if seeds_only else self._request.workloads:
            if home := self._home(name):
                drafts[home[0]].homes[name] = home[1]
        if options_edited:
            return [*self._renewed(drafts)]
        if self._request.keep_superseded:
            for id, pool in self._previous.pools.items():
                left = (old for name, old in pool.superseded.items() if name not in drafts[id].homes)
                drafts[id].held = sum((Counter({old.partition: old.replicas}) for old in left), Counter())
        deployed = () if seeds_only else self._previous.pools
        return [draft for id, draft in drafts.items() if draft.homes or id in deployed]

    def _renewed(self, drafts: Mapping[str, Draft]) -> Iterator[Draft]:
        for id, draft in drafts.items():
            residents = [(self._request.workloads[name], kind) for name, kind in draft.homes.items()]
            if residents and (
                offer := under_new_options(draft.offer, residents, self._market, self._catalog)
            ):
                self.offers[id] = offer
                yield replace(draft, offer=offer)

    def _home(self, name: str) -> tuple[str, str | None] | None:
        digest, now = self.digests[name], self._previous.placements.get(name)
        if name in self._seeds:
            return self._seeds[name]
        if now and now.need == digest:
            return now.pool, now.partition
        if (earlier := self._reverted(name)) and self._meets(
            name, self.offers[earlier.pool], earlier.partition
        ):
            return earlier.pool, earlier.partition
        if now:
            partition = self._nearest(name, self.offers[now.pool], now.partition).partition
            return (now.pool, partition) if self._meets(name, self.offers[now.pool], partition) else None
        return None

    def _reverted(self, name: str) -> Earlier | None:
        homes = self._previous.memory.earlier.get(name, ())
        return next((home for home in homes if home.need == self.digests.get(name)), None)

    def _restore_carvings(self) -> None:
        """A pool that an edit carved anew goes back with the revert, if that suits all who stay on it."""
        residents = self._previous.residents()
        for earlier in map(self._reverted, self._previous.memory.earlier):
            if (
                earlier
                and (old := earlier.offer)
                and old.carving != (now := self.offers[earlier.pool]).carving
            ):
                staying = [name for name in residents.get(earlier.pool, ()) if name in self.needs]
                if all(self._meets(name, old, self._previous.placements[name].partition) for name in staying):
                    price = now.price if now.gpu_count == old.gpu_count else self._market.price(old)
                    self.offers[earlier.pool] = replace(old, price=price)

    def _meets(self, name: str, offer: Offer, partition: str | None) -> bool:
        slots = [slot for slot in offer.slots if slot.partition == partition]
        return any(not unmet(self.needs[name], offer, slot, self._catalog) for slot in slots)

    def _nearest(self, name: str, offer: Offer, preferred: str | None) -> Slot:
        """The slot that it has if that will do, or else the smallest that will."""

        def distance(slot: Slot) -> tuple[int, bool, int]:
            lacks = unmet(self.needs[name], offer, slot, self._catalog)
            return len(lacks), slot.partition != preferred, slot.gpu_memory

        return min(offer.slots, key=distance)

    def _adopt(self) -> Iterator[Problem]:
        workloads, previous = self._request.workloads, self._previous
        ids = {cloud_id: id for id, cloud_id in self.adopted.items()}
        for cloud_id, adoption in sorted(self._request.adopt.items()):
            place, taken_in = ("adopt", cloud_id), cloud_id in previous.memory.adopted
            if adoption is None:
                yield from () if taken_in else [Problem(place, "does not exist")]
                continue
            if cloud_id not in ids:
                if taken_in:
                    continue
                id = ids[cloud_id] = new_id(adoption.offer, self.offers, cloud_id)
                self.offers[id], self.adopted[id] = adoption.offer, cloud_id
            if not (taken_in or adoption.workloads):
                yield Problem(place, "names no workload, so the plan would have no use for it")
            offer = self.offers[ids[cloud_id]]
            for name in adoption.workloads:
                if taken_in and (name in previous.placements or name not in workloads):
                    continue
                if name not in workloads:
                    yield Problem(place, f"{name!r} is not a workload. {choices(name, workloads)}")
                elif name in self._seeds:
                    yield Problem(place, f"{name!r} is named twice, and a workload lives in one pool")
                else:
                    slot = self._nearest(name, offer, adoption.partitions.get(name))
                    if lacks := unmet(self.needs[name], offer, slot, self._catalog):
                        yield Problem(place, f"does not meet {name!r}: it gives {gives(lacks, offer, slot)}")
                    self._seeds[name] = ids[cloud_id], slot.partition
