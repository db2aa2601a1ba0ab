"""Pool ids. Resources are named after them, so a pool that keeps its id is updated and not created again."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Container, Sequence
from dataclasses import replace
from itertools import count

from pulumi_accelerators.plan.model import Plan, Pool
from pulumi_accelerators.plan.offer import Offer
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.request import Request
from pulumi_accelerators.rollout.running import Occupancy


def new_id(offer: Offer, taken: Container[str], salt: str = "") -> str:
    """Such as `l4-3f9a`. It depends on the other pools only if one of them has that id already."""
    shape = offer.shape
    words = re.sub(r"[^a-z0-9]+", "-", (shape.gpu or "cpu").lower()).strip("-")
    prefix = (words if words[:1].isalpha() else f"gpu-{words}")[:15].rstrip("-")
    identity = "\n".join(map(str, (*offer.hardware, shape.sharing, shape.clients, salt)))
    ids = (f"{prefix}-{hashlib.sha256(f'{identity}{n}'.encode()).hexdigest()[:4]}" for n in count())
    return next(id for id in ids if id not in taken)


def name_pools(
    drafts: Sequence[Draft],
    request: Request,
    deployed: Plan,
    occupancy: Occupancy,
    reserved: Collection[str],
) -> dict[str, Draft]:
    """The drafts that have workloads, by id. A new draft reuses a deployed pool where it can."""
    named, demands = {draft.id: draft for draft in drafts if draft.id and draft.workloads}, request.demands
    residents = {id: demands.keys() & names for id, names in deployed.residents().items()}
    unclaimed: dict[object, list[str]] = defaultdict(list)
    for id, pool in deployed.pools.items():
        if id not in named:
            unclaimed[_kind(pool.offer, residents[id])].append(id)

    def can_reuse(id: str, draft: Draft) -> bool:
        pool, shape = deployed.pools[id], draft.offer.shape
        if not shape.shares_gpus_like(pool.offer.shape):
            # Carving again would take away the slots that the user has asked to keep.
            allowed = not request.retain_departed and occupancy.may_recarve(id, draft.workloads)
        else:
            # Other slots on the same sharing change nothing in the cloud. But a target counts free room by
            # the plan's slots, which would be wrong for a workload that is still on its way out.
            all_stay = residents[id] <= draft.workloads.keys() and not pool.retained
            allowed = occupancy.admits(id, draft.workloads) and (_same_carving(pool, draft) or all_stay)
        # Pods select a chain by a label, which an adopted pool lacks.
        allowed &= not (pool.adopted and draft.counts)
        # An adopted pool over several zones may need more machines than the search has paid for.
        return allowed and replace(draft, offer=_reused(pool, draft.offer)).size(demands) == draft.size(
            demands
        )

    def closeness(id: str, draft: Draft) -> tuple[bool, int]:
        return _same_carving(deployed.pools[id], draft), len(residents[id] & draft.workloads.keys())

    taken = {*reserved, *named, *deployed.pools, *occupancy.pool_ids}
    for draft in sorted((d for d in drafts if d.workloads and not d.id), key=lambda d: min(d.workloads)):
        ids = unclaimed[_kind(draft.offer, draft.workloads)]
        if reusable := {id: closeness(id, draft) for id in ids if can_reuse(id, draft)}:
            id = max(reusable, key=reusable.__getitem__)
            ids.remove(id)
            draft.offer = _reused(deployed.pools[id], draft.offer)
        else:
            id = new_id(draft.offer, taken, min(draft.workloads) if draft.offer.shape.exclusive else "")
        named[id] = draft
        taken.add(id)
    return dict(sorted(named.items()))


def _kind(offer: Offer, workloads: Collection[str]) -> object:
    """A draft can reuse only a pool of its own kind."""
    return offer.hardware, offer.shape.exclusive and frozenset(workloads)


def _same_carving(pool: Pool, draft: Draft) -> bool:
    return pool.offer.shape.carving == draft.offer.shape.carving


def _reused(pool: Pool, offer: Offer) -> Offer:
    """An adopted pool keeps the details and the zones that it was found with."""
    if not pool.adopted:
        return offer
    found = pool.offer
    return Offer(
        replace(offer.shape, details=found.shape.details), replace(found.terms, price=offer.terms.price)
    )
