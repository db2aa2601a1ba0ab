"""Spreads a sized workload over a chain, where a limit keeps it from taking an earlier capacity type whole.

The search cannot do that by itself, since one Pod spec must suit the whole chain. So the hardware is chosen
first, from what the earlier type has room for, and the workload is then placed as so many replicas.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pulumi_accelerators.planner.blocks import Block, blocks
from pulumi_accelerators.planner.completion import Completion, place_whole
from pulumi_accelerators.planner.draft import Draft
from pulumi_accelerators.planner.ledger import Ledger, drafted
from pulumi_accelerators.planner.ratings import Ratings
from pulumi_accelerators.planner.request import Request


def spread_sized(
    names: Sequence[str],
    request: Request,
    before: Sequence[Draft],
    whole: Completion,
    ledger: Ledger,
    quick: bool,
) -> Completion:
    """`whole` has the workloads `names` added to the pools `before`, each in one pool."""
    homes = {name: draft for draft in whole.drafts for name in draft.workloads}
    free = ledger.free(drafted(whole.drafts, whole.request.demands))

    def rank(name: str) -> int:
        need, offer = request.demands[name].need, homes[name].offer
        is_past_a_limit = any(free[limit] < 0 for limit in ledger.charges(offer))
        return len(need.capacities) if is_past_a_limit else need.rank(offer.terms.bought_as)

    waiting = [n for n in names if request.demands[n].ratings and request.allows_chain(n) and rank(n)]
    others = (draft for draft in whole.drafts if not draft.workloads.keys() <= set(waiting))
    room = ledger.free(drafted(others, whole.request.demands))
    chosen = {
        name: ratings
        for block in blocks(waiting, request, (), ledger)
        for name in block.names
        if (ratings := _on_earlier_type(block, name, rank(name), ledger, room))
    }
    if not chosen:
        return whole
    spread = place_whole(names, request.with_chosen({**request.chosen, **chosen}), before, ledger, quick)
    # Its bound holds only for the hardware that was chosen here.
    return replace(spread, bound=None) if spread.objective < whole.objective else whole


def _on_earlier_type(block: Block, name: str, rank: int, ledger: Ledger, room: list[int]) -> Ratings | None:
    """Chooses the reservation that does most, or else the slot on which the work is cheapest."""
    table, demand = block.table, block.fits.demands[name]
    ranks, speed = block.ranks[block.fits.row[name], block.capacity], table.throughputs(demand) * table.count
    machines = np.array([ledger.room_for(offer, room) for offer in table.offers])[table.offer_of]
    columns = np.flatnonzero(block.fits.fitting(name) & (ranks < rank) & (machines > 0))
    if not (len(columns) and demand.ratings):
        return None
    price = np.where(table.priced, table.prices, np.inf)[columns] / speed[columns]
    merit = np.where(block.prepaid[columns], -machines[columns] * speed[columns], price)
    column = int(columns[np.lexsort((merit, ranks[columns]))[0]])
    offer, slot = table.slots[column]
    needed = -(-demand.replicas_on(offer.shape, slot.partition, ceiling=True) // slot.count)
    ledger.take(offer, min(needed, int(machines[column])), room)
    return replace(demand.ratings, chosen=demand.rating(offer.shape, slot))
