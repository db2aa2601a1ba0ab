"""Turns a cover into a plan: it fixes one pattern at a time, and covers the other items again."""

import random

import numpy as np

from pulumi_accelerators.planner.search.packing import Ints
from pulumi_accelerators.planner.search.patterns.master import WHOLE, Cover, Master, Restriction

_ROUNDS = 2


def dive(
    master: Master,
    restriction: Restriction,
    cover: Cover,
    draw: random.Random,
    *,
    give_up_at: float = np.inf,
    hasty: bool = False,
) -> Ints:
    """By item: its column. A `hasty` dive also fixes every pattern that a cover has whole."""
    packing, paid = master.packing, 0.0
    plan = best = cover.rounded(packing.alone())
    while not cover.is_whole and paid + cover.cost < give_up_at:
        offer, machines, columns = cover.patterns
        cost, is_part = packing.price[offer] * machines, cover.amounts < 1 - WHOLE
        # Costly patterns go first, since cheap ones can fit in around them.
        weight = (cost + WHOLE) ** 0.25 * [1 + draw.random() / 2 for _ in offer]
        for chosen in (int((cover.amounts * weight * is_part).argmax()), *np.flatnonzero(~is_part & hasty)):
            inside = columns[chosen] >= 0
            plan, paid = np.where(inside, columns[chosen], plan), paid + cost[chosen]
            restriction = restriction.without(inside, int(master.type_of[offer[chosen]]), machines[chosen])
        cover = master.cover(restriction, np.inf, rounds=_ROUNDS)
        plan = cover.rounded(plan)
        best = min(best, plan, key=packing.cost)
    return best
