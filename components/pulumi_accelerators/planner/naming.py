"""Pool ids. Resources are named after them, so a pool that keeps its id is updated, and not made anew."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import replace
from itertools import count

from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.offer import Offer
from pulumi_accelerators.planner.plan import Plan


def new_id(offer: Offer, taken: Container[str], salt: str = "") -> str:
    """Such as `l4-3f9a`. It does not depend on the pool's neighbours, unless one has it already."""
    words = re.sub(r"[^a-z0-9]+", "-", (offer.gpu or "cpu").lower()).strip("-")
    prefix = (words if words[:1].isalpha() else f"gpu-{words}")[:15].rstrip("-")
    identity = "\n".join(map(str, (*offer.hardware, offer.sharing, offer.clients, salt)))
    ids = (f"{prefix}-{hashlib.sha256(f'{identity}{n}'.encode()).hexdigest()[:4]}" for n in count())
    return next(id for id in ids if id not in taken)


def name_pools(drafts: Sequence[Draft], previous: Plan, reserved: Collection[str]) -> dict[str, Draft]:
    """The drafts that have workloads, by id. No new id is among `reserved`."""
    named = {draft.id: draft for draft in drafts if draft.id and draft.homes}
    placed = {name for draft in drafts for name in draft.homes}
    residents = {id: placed.intersection(names) for id, names in previous.residents().items()}
    vacant: dict[object, list[str]] = defaultdict(list)
    for id, pool in previous.pools.items():
        if id not in named:
            vacant[_kind(pool.offer, residents[id])].append(id)

    taken = {*reserved, *named}
    for draft in sorted((d for d in drafts if d.homes and not d.id), key=lambda draft: min(draft.homes)):
        ids = vacant[_kind(draft.offer, draft.homes)]
        if heir_of := _predecessor(draft, ids, previous, residents):
            ids.remove(heir_of)
            # An adopted pool's traits describe it as it was found, and still do.
            old = previous.pools[heir_of]
            traits = {**draft.offer.traits, **old.offer.traits} if old.adopted else draft.offer.traits
            draft.offer = replace(draft.offer, traits=traits)
        id = heir_of or new_id(draft.offer, taken, min(draft.homes) if draft.offer.exclusive else "")
        named[id] = draft
        taken.add(id)
    return dict(sorted(named.items()))


def _kind(offer: Offer, workloads: Collection[str]) -> object:
    return offer.hardware, offer.exclusive and frozenset(workloads)


def _predecessor(
    draft: Draft, ids: Sequence[str], previous: Plan, residents: Mapping[str, set[str]]
) -> str | None:
    """The deployed pool of the same hardware that this one can be, if there is one.

    A pool is carved anew in place only if all its workloads come along. One that moves elsewhere must find
    its old slots whole until its new ones are ready.
    """

    def unchanged(id: str) -> bool:
        return previous.pools[id].offer.carving == draft.offer.carving

    def follows(id: str) -> bool:
        return residents[id] <= draft.homes.keys() and not previous.pools[id].superseded

    able = [id for id in ids if unchanged(id) or follows(id)]
    return max(able, key=lambda id: (unchanged(id), len(residents[id] & draft.homes.keys())), default=None)
