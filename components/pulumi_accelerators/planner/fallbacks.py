"""Gives each pool the offers that an update may take when it cannot get the pool's own.

A pool may be running on a fallback, and the plan does not know. So a fallback stays for as long as it meets
the pool's workloads, and more are looked for only when the pool or `max_fallbacks` is edited.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pulumi_accelerators.plan.model import Allocation, Fallback, Plan, Pool
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.planner.draft import Replicas, pool_size
from pulumi_accelerators.planner.ledger import Ledger, at_ceiling
from pulumi_accelerators.planner.request import Request

Residents = Mapping[str, Allocation]


def with_fallbacks(
    request: Request, plan: Plan, stored: Mapping[str, Sequence[Offer]], deployed: Plan
) -> Plan:
    """`stored` has the fallbacks that pools had before, by pool id."""
    most, residents = request.supply.max_fallbacks, plan.residents()
    # Where a fallback is a pool of its own, it would lose the nodes of retained allocations if it were sized
    # without them.
    retained = {id: pool.retained if request.market.has_standby else {} for id, pool in plan.pools.items()}

    def sized(id: str, offers: Iterable[Offer]) -> list[Fallback]:
        return [each for offer in offers if (each := _sized(request, offer, residents[id], retained[id]))]

    found = {
        id: sized(id, stored.get(id, ()))[:most]
        for id, pool in plan.pools.items()
        if (residents[id] or retained[id]) and not pool.adopted
    }
    ledger, before = Ledger(request.limits), deployed.residents()
    free = ledger.free(at_ceiling(plan))

    def is_edited(id: str) -> bool:
        was, now = deployed.history, request
        return (
            (was.max_fallbacks, was.replan, was.options) != (most, now.replan, now.options_digest)
            or len(found[id]) < len(deployed.pools[id].fallbacks if id in before else ())
            or before.get(id) != residents[id]
            or deployed.limits != plan.limits
            or any(deployed.placements[name].need != plan.placements[name].need for name in residents[id])
        )

    if short := {
        id: residents[id] for id in found if residents[id] and len(found[id]) < most and is_edited(id)
    }:
        # Imported here, because a preview that changes nothing needs no NumPy.
        from pulumi_accelerators.planner.alternatives import alternatives

        for id, offers in alternatives(request, plan, short):
            pool, room = plan.pools[id], list(free)
            ledger.take(pool.offer, -pool.max_count, room)
            within = [
                each for each in sized(id, offers) if each.max_count <= ledger.room_for(each.offer, room)
            ]
            found[id] = _topped_up(request, pool, residents[id], found[id], within)

    if request.market.has_standby:
        for id, fallbacks in found.items():
            held = {**retained[id], **residents[id]}
            found[id] = [_with_standby(each, plan.pools[id], held, ledger, free) for each in fallbacks]
    pools = {id: replace(pool, fallbacks=tuple(found.get(id, ()))) for id, pool in plan.pools.items()}
    return replace(plan, pools=pools)


def _sized(request: Request, offer: Offer, residents: Residents, retained: Residents) -> Fallback | None:
    """The offer as it would hold these allocations, each on its smallest slot. None if it cannot hold one."""
    shape, partitions = offer.shape, {}
    replicas: Replicas = Counter()
    max_replicas: Replicas = Counter()
    for name, allocation in residents.items():
        demand = request.demands[name]
        slots = [slot for slot in shape.slots if demand.is_met_by(offer, slot, request.catalog)]
        if not slots:
            return None
        partition = min(slots, key=lambda slot: slot.gpu_memory).partition
        if len(shape.slots) > 1 and partition:
            partitions[name] = partition
        replicas[partition] += allocation.replicas
        max_replicas[partition] += allocation.max_replicas
    for allocation in retained.values():
        replicas[shape.slots[0].partition] += allocation.replicas
        max_replicas[shape.slots[0].partition] += allocation.max_replicas
    count, max_count = pool_size(offer, replicas, max_replicas)
    too_large = max_count > (offer.terms.max_machines or max_count)
    return None if too_large else Fallback(offer, count, max_count, partitions=partitions)


def _topped_up(
    request: Request, pool: Pool, residents: Residents, kept: list[Fallback], candidates: Sequence[Fallback]
) -> list[Fallback]:
    """Adds the candidates that are least likely to be out of stock together with those before them.

    First comes each later capacity type, then each other model of GPU, and then other sizes of machine.
    `candidates` are cheapest first.
    """
    needs = {request.demands[name].need for name in residents}

    def rank(fallback: Fallback) -> int:
        return max(need.rank(fallback.offer.terms.bought_as) for need in needs)

    chosen, in_order = list(kept), sorted(candidates, key=rank)
    for depth in (1, 2, 3):
        seen = {_stock(offer)[:depth] for offer in (pool.offer, *(each.offer for each in chosen))}
        for candidate in in_order:
            if len(chosen) < request.supply.max_fallbacks and _stock(candidate.offer)[:depth] not in seen:
                seen.add(_stock(candidate.offer)[:depth])
                chosen.append(candidate)
    own = _stock(pool.offer)[:2]
    return sorted(chosen, key=lambda each: (rank(each), _stock(each.offer)[:2] == own, _cost(each)))


def _stock(offer: Offer) -> tuple[str, str, str]:
    """What a stock-out may be of, from the widest to the narrowest."""
    shape = offer.shape
    return offer.terms.bought_as, shape.gpu or shape.machine.partition("-")[0], shape.name


def _cost(fallback: Fallback) -> float:
    price = fallback.offer.terms.price
    return price.usd * (fallback.count or fallback.max_count) if price else float("inf")


def _with_standby(
    fallback: Fallback, pool: Pool, residents: Residents, ledger: Ledger, free: list[int]
) -> Fallback:
    """Takes from `free` the machines for the replicas that the pool has no room for until it grows."""
    held = pool.count * pool.offer.shape.slots[0].count
    beyond = sum(each.max_replicas for each in residents.values()) - held
    needed = -(-max(beyond, 0) // fallback.offer.shape.slots[0].count)
    standby = min(needed, ledger.room_for(fallback.offer, free))
    ledger.take(fallback.offer, standby, free)
    return replace(fallback, standby=standby)
