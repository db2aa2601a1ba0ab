"""What patterns are used for: to solve a packing of moderate size, and to finish a large one."""

import random
from itertools import count

import numpy as np

from pulumi_accelerators.planner.search.branching import Solution
from pulumi_accelerators.planner.search.packing import EPSILON, Ints, Mask, Packing
from pulumi_accelerators.planner.search.patterns.diving import dive
from pulumi_accelerators.planner.search.patterns.master import Master, Restriction
from pulumi_accelerators.planner.search.patterns.tree import Tree
from pulumi_accelerators.planner.search.relaxation import Relaxation
from pulumi_accelerators.planner.search.remainder import Remainder
from pulumi_accelerators.planner.search.rounding import Pools, improve

_MOST_ITEMS = 400
_MOST_SLOTS = 5_000
"""Pricing takes time and memory for each slot that one column could be asked for."""
_MOST_WORK, _SPARE_WORK = 330_000_000, 30_000_000
"""For reaching the required gap, and for going on from there. A hundred million take about a second."""
_EXACT = 3e-7
"""The solver's own tolerances do not tell apart costs whose ratio is nearer to 1 than this."""
_FEW_ITEMS = 32
"""Up to this many items, branching soon proves a plan. With more, mostly the dives close the gap."""
_NEAR = 1.002
"""Local search seldom saves more than this on a dive's plan."""
_LOCAL_STEPS, _WORK_OF_A_STEP = 320, 10_000


def _is_tractable(packing: Packing, allowed: Mask) -> bool:
    return bool((packing.sizes * allowed).sum(axis=0).max() <= _MOST_SLOTS)


def branch_and_price(packing: Packing, start: Ints, aim: float, required: float) -> Solution | None:
    """Searches until the best plan is proven within the gap `aim`, or the work is used up.

    It spends more on reaching the wider gap that is `required`. None if the packing is too large.
    """
    if len(start) > _MOST_ITEMS:
        return None
    relaxed = Relaxation(packing)
    allowed = (packing.sizes > 0) & (relaxed.waste() <= packing.cost(start) - relaxed.bound + 100 * EPSILON)
    if not _is_tractable(packing, allowed):
        return None
    aim = max(aim, _EXACT)
    master, draw = Master(packing, start, tolerance=aim / 80), random.Random(0)
    if len(start) > _FEW_ITEMS:
        master.warm_up(Restriction(allowed), relaxed.worth)
    tree = Tree(master, Restriction(allowed), start)
    for turn in count():
        if not tree.may_gain(aim) or master.work > (_MOST_WORK if tree.may_gain(required) else _SPARE_WORK):
            break
        if len(start) > _FEW_ITEMS:
            pools = Pools(packing, relaxed.values, relaxed.least[packing.row])
            plan = dive(master, *tree.lowest, draw, give_up_at=tree.cost * _NEAR)
            tree.offer(improve(pools, plan, steps=_LOCAL_STEPS, enough=0))
            master.work += _LOCAL_STEPS * _WORK_OF_A_STEP
        elif turn % 8 == 0:
            tree.offer(dive(master, *tree.lowest, draw))
        if tree.may_gain(aim):
            tree.branch()
    return Solution(tree.best, tree.cost if tree.bound * (1 + _EXACT) >= tree.cost else tree.bound)


def completed(packing: Packing, partial: Ints) -> Ints | None:
    """Places the items that `partial` has at -1. None if there are none, or too many."""
    free = np.flatnonzero(partial < 0)
    if not 0 < len(free) <= _MOST_ITEMS:
        return None
    rest = Remainder(packing, partial, free)
    root = Restriction(rest.packing.sizes > 0)
    if not _is_tractable(rest.packing, root.allowed):
        return None
    master = Master(rest.packing, rest.packing.alone(), tolerance=0)
    master.warm_up(root, Relaxation(rest.packing).worth)
    return rest.joined(dive(master, root, master.cover(root, np.inf, rounds=4), random.Random(0), hasty=True))
